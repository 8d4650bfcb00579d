"""Public extracts load with no settings, account for every row, and agree across formats."""

import csv
import gzip
import json

import polars as pl
import pytest

from ehr_assets_tests.tables import shared

PATIENTS = "SELECT patient_id, birth_date, sex, death_date FROM raw_patients ORDER BY ALL"
HBA1C = "SELECT patient_id, time, value, unit FROM raw_events WHERE code = '4548-4' ORDER BY ALL"


def count_rows(path):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return sum(1 for _ in file) if ".ndjson" in path.name else sum(1 for _ in csv.reader(file)) - 1


@pytest.fixture
def accounted(ingest, con):
    """Loads an extract, and checks that each row of each file that is read has a line in the raw views."""

    def load_and_count(name, expected_format):
        extract = ingest(shared(f"extracts/{name}"))
        views = " UNION ".join(f"SELECT source, line FROM raw_{view}" for view in ("patients", "events", "periods"))
        found = dict(con.sql(f"SELECT source, count(*) FROM ({views}) GROUP BY ALL").fetchall())
        assert extract.format == expected_format
        assert found == {source.name: count_rows(source.files[0]) for source in extract.sources}
        assert str(shared("")) not in json.dumps([source.settings for source in extract.sources])
        return dict(con.sql("SELECT fault, count(*) FROM raw_events WHERE fault IS NOT NULL GROUP BY ALL").fetchall())

    return load_and_count


@pytest.mark.parametrize(
    ("name", "expected_format", "n_patients", "faults"),
    [
        ("olmsted", "ehr-assets", 17_549, {"no time": 18}),
        ("omop-synthea", "OMOP", 28, {}),
        ("mimic-iv-demo-omop", "OMOP", 100, {}),
        ("synthea-csv", "Synthea", 27, {}),
    ],
)
def test_an_extract_loads_whole(accounted, con, name, expected_format, n_patients, faults):
    assert accounted(name, expected_format) == faults

    assert con.sql("SELECT count(sex) FROM raw_patients WHERE fault IS NULL").fetchall() == [(n_patients,)]
    keys = con.sql("SELECT DISTINCT unnest(map_keys(attributes)) FROM raw_patients").fetchall()
    assert {key for (key,) in keys} <= {"race", "ethnicity", "marital_status", "clinic"}


def test_mimic_is_the_same_in_its_own_files_and_as_meds(accounted, ingest, con):
    diagnoses = "SELECT patient_id, time, system, code FROM raw_events WHERE domain = 'diagnosis' ORDER BY ALL"
    assert accounted("mimic-iv-demo", "MIMIC-IV") == {}
    native = [con.sql(query).fetchall() for query in (PATIENTS, HBA1C, diagnoses)]

    extract = ingest(shared("extracts/mimic-iv-demo-meds"))

    meds = [con.sql(query).fetchall() for query in (PATIENTS, HBA1C, diagnoses)]
    assert len(native[0]) == 100
    assert native[1]
    assert meds == native
    shards = pl.concat(pl.read_parquet(source.files[0], columns=["code"]) for source in extract.sources)
    n_events = shards.filter(~pl.col("code").str.contains("^(MEDS_BIRTH|MEDS_DEATH|GENDER)")).height
    assert con.sql("SELECT count(DISTINCT (source, line)) FROM raw_events").fetchall() == [(n_events,)]


def test_synthea_is_the_same_as_csv_and_as_fhir(accounted, con):
    type_2 = "SELECT patient_id, time::DATE FROM raw_events WHERE code = '44054006' ORDER BY ALL"
    encounters = "SELECT patient_id, time, code FROM raw_events WHERE domain = 'encounter' ORDER BY ALL"
    queries = (PATIENTS, HBA1C, type_2, encounters)
    assert accounted("synthea-r4-csv", "Synthea") == {}
    as_csv = [con.sql(query).fetchall() for query in queries]

    assert accounted("synthea-r4-fhir", "FHIR") == {}

    assert all(as_csv)
    assert [con.sql(query).fetchall() for query in queries] == as_csv
