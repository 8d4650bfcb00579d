from ehr_assets.cohort.concepts import count_patients, find_concepts
from ehr_assets_tests.stages import concept_events, load, study
from ehr_assets_tests.tables import table

DESIGN = "cohort: {index: {age: 50}, outcome: it, horizon: 1 year}\n"


def matched(con, concept, rows, links=None):
    events = table(rows)
    load(con, events.with_columns(time=table("time\n2020-01-01")["time"][0]), links=links)
    return concept_events(con, study(f"{DESIGN}concepts:\n  it: {concept}"), "it")["patient_id"].to_list()


def test_a_code_belongs_to_its_system_and_its_dot_is_optional(con):
    rows = """
        patient_id | domain    | system  | code
        a          | diagnosis | ICD9CM  | 04280  # 042.80
        b          | diagnosis | ICD9CM  | 4280
        c          | diagnosis | ICD9CM  | 428.0
        d          | procedure | ICD9CM  | 42.80
        e          | diagnosis | local   | 428.0
        f          | diagnosis | ICD9CM  | 42.80  # 042.80 again
        g          | diagnosis | ICD9CM  | 428.01
    """
    assert matched(con, "{codes: {icd-9: [428.0]}}", rows) == ["b", "c"]


def test_wildcards_and_exceptions(con):
    rows = """
        patient_id | system  | code
        a          | ICD9CM  | 250.00
        b          | ICD9CM  | 25042
        c          | ICD9CM  | 250.10  # excepted
        d          | ICD9CM  | 250.01  # type 1
        e          | ICD9CM  | 250.0   # no fifth digit
        f          | ICD10CM | e11.9
        g          | ICD10CM | E11.10  # excepted
    """
    concept = "{codes: {ICD9CM: [250.x0, 250.x2], ICD10CM: E11*}, except: {ICD9CM: 250.10, ICD10CM: E11.1*}}"
    assert matched(con, concept, rows) == ["a", "b", "f"]


def test_names_match_whole_words(con):
    rows = """
        patient_id | domain     | code | name
        a          | medication | 1    | METFORMIN HCl 500 MG
        b          | medication | 2    | glipizide/metformin
        c          | medication | 3    | notmetformin
        d          | diagnosis  | 4    | metformin poisoning
    """
    assert matched(con, "{domain: medication, names: [metformin]}", rows) == ["a", "b"]


def test_a_bound_meets_a_limit_only_if_all_its_values_do(con):
    rows = """
        patient_id | domain      | system | code    | value | comparator
        a          | measurement | LOINC  | 4548-4  | 8.0   |
        b          | measurement | LOINC  | 17856-6 | 14    | >
        c          | measurement | LOINC  | 4548-4  | 7.9   |
        d          | measurement | LOINC  | 4548-4  | 10    | <   # may be 6
        e          | measurement | LOINC  | 4548-4  |       |     # text
    """
    assert matched(con, "{measure: hba1c, at_least: 8}", rows) == ["a", "b"]
    assert matched(con, "{measure: hba1c, below: 10}", rows) == ["a", "c", "d"]


def test_a_code_answers_to_its_ancestors(con):
    links = table("""
        system | code | relation | parent_system | parent_code
        SNOMED | 1    | is_a     | SNOMED        | 44054006
    """)
    rows = """
        patient_id | system | code
        a          | SNOMED | 1
        b          | SNOMED | 2
    """
    assert matched(con, "{codes: {SNOMED: [44054006]}}", rows, links) == ["a"]


def test_sql_in_a_code_stays_text(con):
    rows = """
        patient_id | code
        a          | x'); DROP TABLE events; --
        b          | x
    """
    assert matched(con, """{codes: ["x'); DROP TABLE events; --"]}""", rows) == ["a"]


def test_a_misspelt_code_is_named_with_near_ones(con):
    load(
        con, table("time | system | code" + "\n 2020-01-01 | ICD10CM | I50.9" * 11 + "\n 2020-01-01 | ICD10CM | I51.9")
    )
    definition = study(DESIGN + "concepts: {it: {codes: {ICD10CM: [I5O.9]}}}")
    find_concepts(con, definition, {"it"})

    [(_, n_patients, advice)] = count_patients(con, definition, {"it"}).rows()

    assert n_patients == 0
    assert "'it' matches no event" in advice
    assert advice.endswith(": I50.9 (ICD10CM)."), "the rare code must not be named"
