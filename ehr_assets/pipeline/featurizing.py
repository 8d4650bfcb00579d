"""From rows to their features. Training, the leakage check and scoring all come this way."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from ehr_assets.base import db
from ehr_assets.base.shapes import Inputs
from ehr_assets.cohort.concepts import find_concepts
from ehr_assets.features.arrays import load_inputs
from ehr_assets.features.build import build_features
from ehr_assets.features.curves import build_curves
from ehr_assets.features.gate import feature_rows
from ehr_assets.features.items import Extras
from ehr_assets.pipeline.step import Task, save
from ehr_assets.pipeline.steps_of_study import shapes_of
from ehr_assets.store.objects import Facts, Output
from ehr_assets.study.schema import PatientStudy
from ehr_assets.study.windows import Window


def smooth(task: Task, folder: Path) -> Facts:
    study, rows = task.study, feature_rows(task.inputs["cohort"].read("cohort"))
    with task.session.connect() as con:
        _find_events(con, task.inputs["events"], study, study.curves, rows)
        return save(folder, {"smoothed": build_curves(con, study, rows), "rows": rows})


def featurize(task: Task, folder: Path) -> Facts:
    with task.session.connect() as con:
        rows = task.inputs["cohort"].read("cohort")
        ungrouped = write_features(
            con, task.inputs["events"], task.study, task.window, rows, folder, task.inputs.get("smoothed")
        )
    return {"shown": "table", "share_of_codes_ungrouped": ungrouped}


def write_features(
    con: db.Connection,
    clean: Output,
    study: PatientStudy,
    window: Window,
    cohort: pl.DataFrame,
    folder: Path,
    smoothed: Output | None = None,
) -> dict[str, float]:
    rows, shapes = feature_rows(cohort), shapes_of(study)
    names = study.features.get_concept_names()
    _find_events(con, clean, study, names - study.curves if smoothed else names, rows)
    if smoothed:
        db.mount(con, "curves", smoothed.path("smoothed"))
    elif study.curves:
        db.keep(con, "curves", build_curves(con, study, rows))
    return build_features(con, study, window, rows, Extras("visits" in shapes, "extras" in shapes), folder)


@contextmanager
def passing_features(task: Task, study: PatientStudy, window: Window, rows: pl.DataFrame) -> Iterator[Output]:
    """The features of rows that have none stored."""
    with TemporaryDirectory(dir=task.session.home.scratch) as folder:
        with task.session.connect() as con:
            write_features(con, task.inputs["events"], study, window, rows, Path(folder))
        yield Output(Path(folder))


def inputs_for(task: Task, study: PatientStudy, window: Window, rows: pl.DataFrame) -> Inputs:
    with passing_features(task, study, window, rows) as features:
        return load_inputs(features.folder, study, window, rows, shapes_of(study))


def _find_events(con: db.Connection, clean: Output, study: PatientStudy, names: set[str], rows: pl.DataFrame) -> None:
    clean.mount(con, "patients", "codes", "code_links", "growth_outliers")
    db.mount(con, "all_events", clean.path("events"))
    db.keep(con, "featured_patients", rows.select("patient_id").unique())
    db.view(con, "pipeline/events")
    find_concepts(con, study, names)
