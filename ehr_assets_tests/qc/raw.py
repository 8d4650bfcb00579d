"""Runs QC on raw tables that a test writes inline."""

from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import polars as pl

from ehr_assets.base import db
from ehr_assets.qc.clean import clean
from ehr_assets_tests.tables import table

COLUMNS = {
    "patients": "patient_id | birth_date | sex | death_date | clinic | race",
    "events": "patient_id | time | domain | system | code | name | value | comparator | unit | text",
    "periods": "patient_id | start_date | end_date",
}
DEFAULTS = {"patient_id": "1", "domain": "measurement", "system": "LOINC", "code": "0000-0"}
LINKS = "system | code | relation | parent_system | parent_code | parent_name"
ADULT = "patient_id | birth_date | sex \n 1 | 1950-01-01 | female"
HEIGHT, WEIGHT = "8302-2", "29463-7"


def _raw(kind, rows):
    """Lines count from 1, and columns that a test leaves out get a default."""
    empty = table(f"source | line | {COLUMNS[kind]} | fault")
    rows = empty if rows is None else table(rows) if isinstance(rows, str) else rows
    defaults = {name: pl.lit(DEFAULTS.get(name), dtype) for name, dtype in empty.schema.items()}
    defaults |= {"source": pl.lit(f"{kind}.csv"), "line": pl.int_range(1, pl.len() + 1)}
    missing = {name: default for name, default in defaults.items() if name not in rows.columns}
    return rows.with_columns(**missing).select(empty.columns)


def run(patients=ADULT, events=None, periods=None, links=LINKS, end_date=None):
    """Every table that QC writes, with `end` and with `reasons`, the rejected events' reasons by line."""
    raw = {"people": _raw("patients", patients), "raw_events": _raw("events", events)}
    raw |= {"raw_periods": _raw("periods", periods)}
    with db.connect() as con, TemporaryDirectory() as folder:
        for name, rows in (raw | {"raw_code_links": table(links)}).items():
            con.from_arrow(rows.to_arrow()).create(name)
        con.execute("""
            CREATE VIEW raw_patients AS
            SELECT * EXCLUDE (clinic, race), map_from_entries(list_filter(
                [{'k': 'race', 'v': race}, {'k': 'clinic', 'v': clinic}], lambda entry: entry.v IS NOT NULL
            )) AS attributes
            FROM people
        """)
        end = clean(con, Path(folder), end_date)
        result = SimpleNamespace(**{path.stem: pl.read_parquet(path) for path in Path(folder).iterdir()})

    assert result.quality["n_rows"].sum() == sum(map(len, raw.values()))
    for kind in COLUMNS:
        assert result.quality.filter(kind=kind, outcome="kept")["n_rows"].sum() == len(getattr(result, kind))
    assert result.quality.filter(outcome="rejected")["n_rows"].sum() == len(result.rejected_rows)
    result.end = end
    result.reasons = dict(result.rejected_rows.filter(source="events.csv").select("line", "reason").rows())
    return result
