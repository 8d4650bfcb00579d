"""Small homes to run the whole pipeline in."""

import subprocess
import sys
from datetime import datetime, timedelta
from textwrap import dedent

import numpy as np
import polars as pl
from click.testing import CliRunner

from ehr_assets.api import Results
from ehr_assets.cli import main
from ehr_assets.pipeline.graph import each_partition
from ehr_assets.pipeline.publishing import publish
from ehr_assets.pipeline.session import Session
from ehr_assets.store.home import Home

COMMAND = [sys.executable, "-m", "ehr_assets.cli"]
ID_PREFIX = "zq"
"""Every generated id starts with this, so that one is easy to find where it must not be."""

STUDY = """
    concepts:
      enrolment: {domain: encounter, codes: [enrolment]}
      stroke: {codes: {ICD10CM: [I63*]}}
    cohort:
      index: {first: enrolment}
      eligibility: [{lacks: stroke}]
      outcome: stroke
      horizon: 365 days
    windows: {observation: [365 days, 730 days]}
    features:
      main_measure: hba1c
      sources: [hba1c, diagnosis, medication]
      series: {measures: [hba1c], step: 90 days}
    models: [logistic]
    validation: {folds: 2}
    profiles: {quick: {bootstraps: 20, windows: [obs365d-gap0d]}}
"""
WINDOW, OTHER_WINDOW = "obs365d-gap0d", "obs730d-gap0d"


def clinic(n_patients=240, seed=0):
    """Tables in which high HbA1c before enrolment foretells a stroke in the next year."""
    rng = np.random.default_rng(seed)
    tables = {name: [] for name in ("patients", "encounters", "diagnoses", "measurements", "medications")}
    for number in range(n_patients):
        who, level = {"patient_id": f"{ID_PREFIX}{number:04}"}, rng.normal(7, 1)
        enrolled = datetime(2015, 1, 1) + timedelta(days=int(rng.integers(1400)))

        def at(low, high, who=who, enrolled=enrolled):
            return who | {"time": enrolled + timedelta(days=int(rng.integers(low, high + 1)))}

        born = f"{rng.integers(1940, 1975)}-03-04"
        tables["patients"].append(who | {"birth_date": born, "sex": "FM"[number % 2], "death_date": None})
        tables["encounters"] += [
            at(0, 0) | {"type": "enrolment"},
            at(0 if number % 9 == 0 else 400, 800) | {"type": "office"},
        ]
        for _ in range(6):
            result = {"code": "4548-4", "value": round(level + rng.normal(0, 0.3), 1), "unit": "%"}
            tables["measurements"].append(at(-700, 200) | result)
        tables["diagnoses"].append(at(-300, 100) | {"system": "ICD10CM", "code": rng.choice(["I10", "E78.5"])})
        tables["medications"].append(at(-300, 100) | {"name": rng.choice(["Metformin", "Aspirin"])})
        if rng.random() < 1 / (1 + np.exp(2 * (7.6 - level))):
            tables["diagnoses"].append(at(-30, 365) | {"system": "ICD10CM", "code": "I63.9"})
    return {name: pl.DataFrame(rows, infer_schema_length=None) for name, rows in tables.items()}


def write_tables(folder, tables):
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        table.write_csv(folder / f"{name}.csv")
    return folder


def make_home(folder, tables=None, study=STUDY, **settings):
    """A home with its own extract and one study, `trial`."""
    home = Home.open(folder)
    write_tables(home.path / "extract", tables or clinic())
    write_study(home, study)
    home.save(**settings)
    return home


def write_study(home, text, name="trial"):
    (home.studies / f"{name}.yaml").write_text(dedent(text))


def build(home, name="trial", until="metrics", keys=None, without=()):
    """Runs a study without Dagster, and returns the ids of the steps that had work to do."""
    session = Session(home)
    steps = [step for step in session.graph.chain(name, until) if step.name not in without]
    outcomes = list(session.sweep(each_partition(steps, keys or session.graph.usual_partitions(name, "quick"))))
    publish(session)
    for outcome in outcomes:
        if outcome.error:
            raise outcome.error
    return [outcome.step.id for outcome in outcomes if outcome.was_built]


def query(home, sql):
    return Results(home.path).sql(sql)


def contents(home, name="trial", views=("cohort", "attrition", "features", "predictions", "metrics")):
    return {view: query(home, f"FROM {name}.{view} ORDER BY ALL").rows() for view in views}


def fits(home):
    """The fingerprints of all fitted models in the store."""
    return {path.parent.name for path in (home.store / "objects").glob("*/fitted.json")}


def cli(home, *arguments):
    # Dagster resets logging, and TensorFlow's handler would then close pytest's stand-in for stderr.
    if absl := sys.modules.get("absl.logging"):
        absl.get_absl_handler().python_handler.stream = sys.__stderr__
    return CliRunner().invoke(main, [*map(str, arguments), "--home", str(home.path)], catch_exceptions=False)


def spawn(home, *arguments, **options):
    command = [*COMMAND, *map(str, arguments), "--home", str(home.path)]
    return subprocess.Popen(command, **{"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True} | options)
