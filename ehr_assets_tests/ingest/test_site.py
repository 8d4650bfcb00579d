"""A site's own tables, through `extract.yaml`."""

import csv
import gzip
from datetime import date
from pathlib import Path

import pytest

from ehr_assets.base.errors import UserError
from ehr_assets.ingest.propose import propose
from ehr_assets_tests.tables import shared

SITE = {
    "Demographics.csv": "MRN,DOB,Gender,Site\n1,1950-01-01,F,North\n",
    "labs_2020.csv": "MRN,Drawn,Test,Result,Units\n1,2020-01-01,A1C,7.5,PCT\n1,2020-01-02,WT,154,\n",
    "vitals.csv": "MRN,Visit Date,SBP,Pulse\n1,2020-01-03,120,70\n1,2020-01-04,NA,72\n1,2020-01-05,,\n",
}
NO_EVENTS = "patient_id,time\n"


def test_a_site_maps_its_files_columns_codes_and_units(write, ingest, rows):
    settings = """
        end_date: 2021-01-31
        synthetic: true
        tables:
          patients:
            files: demographics.csv
            columns: {patient_id: MRN, birth_date: DOB, sex: Gender, clinic: Site}
          measurements:
            - files: labs_*.csv
              columns: {patient_id: MRN, time: Drawn, code: Test, value: Result, unit: Units}
            - files: vitals.csv
              columns: {patient_id: MRN, time: Visit Date}
              wide: {SBP: {code: 8480-6, unit: mmHg}, Pulse: 8867-4}
          diagnoses: {system: ICD9}
        codes: {a1c: 4548-4, WT: {code: 29463-7, unit: lb}, 250.10: elsewhere}
        units: {PCT: "%"}
    """
    diagnoses = "patient_id,time,code\n1,2014-01-01,250.10\n"

    extract = ingest(write(SITE | {"extract.yaml": settings, "diagnoses.csv": diagnoses}))

    assert (extract.end_date, extract.is_synthetic, extract.ignored) == (date(2021, 1, 31), True, ())
    assert rows("patient_id, sex, attributes", "raw_patients") == ["1 | female | {clinic=North}"]
    assert rows("line, system, code, value, unit, fault") == [
        "2 | ICD9CM | 250.10 |  |  | ",
        "2 | LOINC | 4548-4 | 7.5 | % | ",
        "3 | LOINC | 29463-7 | 154.0 | lb | ",
        "2 | LOINC | 8480-6 | 120.0 | mmHg | ",
        "2 | LOINC | 8867-4 | 70.0 |  | ",
        "3 | LOINC | 8867-4 | 72.0 |  | ",
        "4 | local |  |  |  | no value in any measure",
    ]


def test_the_manuals_example_loads(write, ingest, rows):
    example = (Path(__file__).parents[2] / "docs/extracts.md").read_text().split("```")[1].removeprefix("yaml")

    ingest(write(SITE | {"extract.yaml": example}))

    assert rows("code") == ["4548-4", "29463-7", "8480-6", "8867-4", "8867-4", ""]


def test_the_proposal_loads_as_it_stands(write, ingest, rows):
    folder = write(SITE | {"lab_dump.csv": "SECRET,Mary,x\nSECRET,Ann,y\n"})
    proposal = propose(folder)
    (folder / "extract.yaml").write_text(proposal)

    extract = ingest(folder)

    assert "SECRET" not in proposal
    assert extract.ignored == ("lab_dump.csv",)
    assert rows("code, value")[:4] == ["A1C | 7.5", "WT | 154.0", "8480-6 | 120.0", "8867-4 | 70.0"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("synthetic: true\ndate_ordr: day_first", "line 2: 'date_ordr' is not a setting.*date_order"),
        ("tables:\n  encounters:\n    colums: {}", "line 3: .*not a setting.*columns"),
        ("tables:\n  labs: {files: x.csv}", "line 2: .*measurements"),
        ("timezone: Chicago", "line 1: .*America/Chicago"),
        ("end_date: 31/01/2024", "line 1: .*year-month-day"),
        ("end_date: 2020-01-01\nend_date: 2021-01-01", "line 2: 'end_date' is given twice"),
        ("tables:\n\tencounters: x", "line 2: this is not YAML"),
        ("codes: &a {x: *a}", "nested 20 deep"),
        ("codes: " + "[" * 3000, "nested 20 deep"),
        ("#" * 1_000_001, "over the limit"),
        ("tables: {encounters: {files: visits.csv}}", "no file matches visits.csv"),
        ("tables: {encounters: {columns: {when: time}}}", "when is not our column"),
        ("tables: {encounters: {columns: {age_days: time}}}", "birth_date"),
    ],
    ids=lambda value: value[:24],
)
def test_bad_settings_name_the_place_and_the_fix(load, settings, message):
    with pytest.raises(UserError, match=f"extract.yaml.*{message}"):
        load({"encounters.csv": NO_EVENTS, "extract.yaml": settings})


def test_ages_stand_in_for_dates(write, ingest, con):
    content = shared("extracts/berkeley-growth/berkeley.csv").read_text()
    folder = write({"berkeley.csv": content})
    (folder / "extract.yaml").write_text(propose(folder) + "sex: {1: male, 2: female}\n")
    source = [row for row in csv.DictReader(content.splitlines()) if row["height"]]

    ingest(folder)

    heights = con.sql("""
        SELECT patient_id, age_years(DATE '2000-01-01', time), time::DATE - DATE '2000-01-01', value
        FROM raw_events WHERE code = '8302-2' ORDER BY line
    """).fetchall()
    assert [(id_, years, value) for id_, years, _, value in heights] == [
        (row["id"], int(float(row["age"])), float(row["height"])) for row in source
    ]
    assert [days for _, _, days, _ in heights] == pytest.approx([float(row["age"]) * 365.25 for row in source], abs=1)
    assert len(con.sql("SELECT DISTINCT patient_id, birth_date, sex, attributes FROM raw_patients").fetchall()) == 136


def test_ages_in_days_are_exact(write, ingest, con):
    content = gzip.decompress(shared("extracts/syngrowth/syngrowth.csv.gz").read_bytes()).decode()
    lines = content.splitlines()[:500]
    folder = write({"syngrowth.csv": "\n".join(lines)})
    (folder / "extract.yaml").write_text(propose(folder) + "sex: {0: male, 1: female}\n")

    ingest(folder)

    found = con.sql("SELECT patient_id, time::DATE - DATE '2000-01-01', code FROM raw_events ORDER BY line")
    assert found.fetchall() == [(row["subjid"], int(row["agedays"]), row["param"]) for row in csv.DictReader(lines)]


def test_groups_classes_and_periods(load, rows):
    load(
        {
            "encounters.csv": NO_EVENTS,
            "code_groups.tsv": 'system\tcode\tgroup\nICD10\tE119\tNA\nlocal\tc\t"mini" cuff\n',
            "drug_classes.csv": "name,class\nFurosemide,Loop diuretics\n",
            "observation_periods.csv": """
                patient_id,start_date,end_date
                1,2010-01-01,2020-01-01
                1,2010-01-01,
            """,
        }
    )

    assert rows("system, code, relation, parent_name", "raw_code_links") == [
        "ICD10CM | E11.9 | class | NA",
        "ICD10CM | E119 | class | NA",
        'local | c | class | "mini" cuff',
        "local | furosemide | class | Loop diuretics",
    ]
    assert rows("line, end_date, fault", "raw_periods") == ["2 | 2020-01-01 | ", "3 |  | no end date"]


def test_ccs_gives_the_finest_of_three_levels(load, con):
    ccs = shared("reference/ccs_multi_dx_tool_2015.csv.gz")
    source = [
        [cell.strip("' ") for cell in row]
        for row in csv.reader(gzip.decompress(ccs.read_bytes()).decode().splitlines())
    ]

    load({ccs.name: ccs.read_bytes(), "encounters.csv": NO_EVENTS})

    groups = dict(con.sql("SELECT code, parent_code FROM raw_code_links").fetchall())
    assert {code: group for code, group in groups.items() if "." not in code} == {
        row[0]: row[5] or row[3] or row[1] for row in source[1:]
    }
    assert (groups["428.0"], groups["E849.0"]) == (groups["4280"], groups["E8490"])
    assert con.sql("SELECT parent_name FROM raw_code_links WHERE code = '010.00'").fetchall() == [("Tuberculosis",)]
