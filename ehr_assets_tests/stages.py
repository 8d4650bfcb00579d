"""Calls the cohort and feature stages on inline tables, with no files and no store."""

from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import dedent

import polars as pl

from ehr_assets.base import db
from ehr_assets.cohort.concepts import find_concepts
from ehr_assets.cohort.selection import outcome_concept, select_cohort
from ehr_assets.pipeline import studies
from ehr_assets.study.loader import BUNDLED

TEXT = pl.String
PATIENTS = {"patient_id": TEXT, "birth_date": pl.Date, "sex": TEXT, "death_date": pl.Date}
EVENTS = {
    **{"patient_id": TEXT, "time": pl.Datetime("us"), "value": pl.Float64},
    **dict.fromkeys(["domain", "system", "code", "name", "comparator", "unit", "text"], TEXT),
}
LINKS = dict.fromkeys(["system", "code", "relation", "parent_system", "parent_code", "parent_name"], TEXT)
PERIODS = {"patient_id": TEXT, "start_date": pl.Date, "end_date": pl.Date}


def study(text):
    with TemporaryDirectory() as folder:
        path = Path(folder) / "trial.yaml"
        path.write_text(dedent(text))
        return studies.read(path)


def bundled(name):
    return studies.read(BUNDLED / f"{name}.yaml")


def _filled(frame, columns, **defaults):
    frame = pl.concat([pl.DataFrame(schema=columns), *([] if frame is None else [frame])], how="diagonal")
    return frame.with_columns(pl.col(name).fill_null(value) for name, value in defaults.items())


def load(con, events, patients=None, periods=None, links=None):
    """By default an event is a local diagnosis, and a patient is a woman born on 1960-01-01."""
    events = _filled(events, EVENTS, domain="diagnosis", system="local", patient_id="1")
    patients = events.select("patient_id").unique() if patients is None else patients
    patients = _filled(patients, PATIENTS, birth_date=date(1960, 1, 1), sex="female")
    extras = [name for name in patients.columns if name not in PATIENTS]
    tables = {"events": events, "wide_patients": patients, "periods": _filled(periods, PERIODS)}
    tables |= {
        "code_links": _filled(links, LINKS),
        "growth_outliers": events.select("patient_id", "time").clear(),
    }
    for name, frame in tables.items():
        db.keep(con, name, frame)
    con.execute(f"""
        CREATE OR REPLACE TABLE patients AS
        SELECT {", ".join(PATIENTS)}, MAP({extras}::VARCHAR[], [{", ".join(extras)}]::VARCHAR[]) AS attributes
        FROM wide_patients;
        CREATE OR REPLACE TABLE codes AS
        SELECT domain, system, code, name, count(*) AS n_events FROM events GROUP BY ALL
    """)
    db.create(con, "cohort/records")


def concept_events(con, definition, name):
    find_concepts(con, definition, {name})
    return con.sql("FROM concept_events WHERE concept = $name ORDER BY ALL", params={"name": name}).pl()


def select(con, definition, end_date=date(2030, 1, 1), window_key=None):
    find_concepts(con, definition, definition.design.get_concept_names())
    window = definition.window_by_key[window_key or next(iter(definition.window_by_key))]
    return select_cohort(con, definition.cohort, outcome_concept(definition), window, end_date)
