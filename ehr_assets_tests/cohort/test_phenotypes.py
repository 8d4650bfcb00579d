"""eMERGE's type-2 diabetes, as the bundled study writes it."""

import polars as pl

from ehr_assets.cohort.phenotypes import as_outcome
from ehr_assets_tests.stages import bundled, concept_events, load
from ehr_assets_tests.tables import table

FACTS = table("""
    fact      | domain      | system  | code   | name                  | value
    type 2    | diagnosis   | ICD10CM | E11.9  |                       |
    keto      | diagnosis   | ICD9CM  | 250.10 |                       |
    type 1    | diagnosis   | ICD9CM  | 250.01 |                       |
    insulin   | medication  | RxNorm  | 311034 | Insulin, Regular      |
    metformin | medication  | RxNorm  | 6809   |                       |
    hba1c 6.5 | measurement | LOINC   | 4548-4 |                       | 6.5
    hba1c 6.4 | measurement | LOINC   | 4548-4 |                       | 6.4
    fast 125  | measurement | LOINC   | 1558-6 |                       | 125
    any 199   | measurement | LOINC   | 2339-0 |                       | 199
    any 200   | measurement | LOINC   | 2345-7 |                       | 200
""")


def onsets(con, rows, name="type_2_diabetes"):
    load(con, table(rows).join(FACTS, on="fact").drop("fact"))
    concept_events(con, bundled("pediatric_t2d"), "type_2_diabetes")
    found = con.sql("FROM concept_events").pl().filter(pl.col("concept") == name)
    return {patient: f"{time:%m-%d}" for patient, time in found.select("patient_id", "time").iter_rows()}


def test_both_drugs_with_the_type_2_drug_first(con):
    rows = """
        patient_id | time       | fact
        yes        | 2020-01-01 | metformin
        yes        | 2020-02-01 | insulin
        yes        | 2020-03-01 | type 2
        reversed   | 2020-01-01 | insulin
        reversed   | 2020-02-01 | metformin
        reversed   | 2020-03-01 | type 2
        same day   | 2020-01-01 09:00 | metformin  # not strictly before
        same day   | 2020-01-01 15:00 | insulin
        same day   | 2020-03-01 | type 2
    """
    assert onsets(con, rows) == {"yes": "03-01"}


def test_a_diagnosis_and_a_type_2_drug(con):
    rows = """
        patient_id | time       | fact
        yes        | 2020-01-01 | type 2
        yes        | 2020-02-01 | metformin
        drug alone | 2020-02-01 | metformin
        keto       | 2020-01-01 | keto       # not a type-2 code
        keto       | 2020-02-01 | metformin
    """
    assert onsets(con, rows) == {"yes": "02-01"}


def test_a_diagnosis_and_an_abnormal_result(con):
    rows = """
        patient_id | time       | fact
        hba1c      | 2020-01-01 | type 2
        hba1c      | 2020-02-01 | hba1c 6.5
        fasting    | 2020-01-01 | fast 125
        fasting    | 2020-03-01 | type 2
        normal     | 2020-01-01 | type 2
        normal     | 2020-02-01 | hba1c 6.4
        normal     | 2020-02-01 | any 199
        insulin    | 2020-01-01 | insulin    # this path allows no drug, and one code is too few for the last
        insulin    | 2020-02-01 | type 2
        insulin    | 2020-03-01 | hba1c 6.5
    """
    assert onsets(con, rows) == {"hba1c": "02-01", "fasting": "03-01"}


def test_no_diagnosis_but_a_type_2_drug_and_an_abnormal_result(con):
    rows = """
        patient_id   | time       | fact
        yes          | 2020-01-01 | any 200
        yes          | 2020-02-01 | metformin
        with insulin | 2020-01-01 | insulin
        with insulin | 2020-02-01 | metformin
        with insulin | 2020-03-01 | any 200
        result alone | 2020-01-01 | any 200
        wrong drug   | 2020-01-01 | any 200
        wrong drug   | 2020-02-01 | insulin
    """
    assert onsets(con, rows) == {"yes": "02-01", "with insulin": "03-01"}


def test_insulin_alone_needs_the_diagnosis_on_two_dates(con):
    rows = """
        patient_id | time       | fact
        yes        | 2020-01-01 | type 2
        yes        | 2020-02-01 | insulin
        yes        | 2020-03-01 | type 2
        one date   | 2020-01-01 09:00 | type 2
        one date   | 2020-01-01 15:00 | type 2
        one date   | 2020-02-01 | insulin
        no drug    | 2020-01-01 | type 2
        no drug    | 2020-03-01 | type 2
    """
    assert onsets(con, rows) == {"yes": "03-01"}


def test_onset_is_judged_on_the_records_up_to_its_day(con):
    rows = """
        patient_id    | time       | fact
        type 1 before | 2020-01-01 | type 1
        type 1 before | 2020-02-01 | type 2
        type 1 before | 2020-02-01 | metformin
        type 1 after  | 2020-02-01 | type 2
        type 1 after  | 2020-02-01 | metformin
        type 1 after  | 2020-03-01 | type 1     # changes the label, and not the past
        overturned    | 2020-02-01 09:00 | type 2
        overturned    | 2020-02-01 09:00 | metformin
        overturned    | 2020-02-01 15:00 | insulin
    """
    assert onsets(con, rows, as_outcome("type_2_diabetes")) == {"type 1 after": "02-01"}
    assert onsets(con, rows) == {"type 1 after": "02-01", "overturned": "02-01"}
