"""Applies a stored model, unchanged: to everyone eligible on a date, or to another extract's labelled rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ehr_assets.base import db
from ehr_assets.base.errors import UserError
from ehr_assets.base.shapes import Inputs, Table
from ehr_assets.cohort.case_control import select_population
from ehr_assets.cohort.concepts import find_concepts
from ehr_assets.cohort.eligibility import cut
from ehr_assets.cohort.scoring import as_cohort, select_scorable
from ehr_assets.cohort.selection import Selection, outcome_concept, select_cohort
from ehr_assets.evaluation.drift import drift
from ehr_assets.features.arrays import load_inputs
from ehr_assets.pipeline.evaluating import assess, describe_cohort
from ehr_assets.pipeline.featurizing import inputs_for, passing_features
from ehr_assets.pipeline.modelling import with_rows
from ehr_assets.pipeline.releasing import StoredModel
from ehr_assets.pipeline.step import Task, save
from ehr_assets.pipeline.steps_of_study import shapes_of
from ehr_assets.pipeline.versions import Versions
from ehr_assets.store.objects import Facts

COLUMNS: dict[str, Any] = {
    **{
        "patient_id": pl.String,
        "as_of": pl.Date,
        "index_time": pl.Datetime("us"),
        "cutoff": pl.Datetime("us"),
    },
    **{"risk": pl.Float64, "reason": pl.String, "model": pl.String},
}
CHECKS = {"features_are_stable": "feature", "scores_are_stable": "score", "codes_are_known": "unseen codes"}


@contextmanager
def _with_concepts(task: Task, model: StoredModel) -> Iterator[db.Connection]:
    """The concepts are the model's own, whatever the study file says now."""
    with task.connect() as con:
        find_concepts(con, model.study, model.study.design.get_concept_names())
        db.create(con, "cohort/records")
        yield con


def score(task: Task, model: StoredModel, as_of: date | None = None) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Every patient's risk or the reason for none, and the drift of those who were scored."""
    if as_of and as_of > task.end_date:
        raise UserError(
            f"The extract ends on {task.end_date}, so it cannot say who is eligible on {as_of}. "
            "Give that date or an earlier one."
        )
    if model.card["is_synthetic"] and not task.inputs["events"].facts["is_synthetic"]:
        raise UserError(f"{model.name} was fitted on synthetic patients. Run the study on this extract first.")
    design, window = as_cohort(model.study, model.window)
    with _with_concepts(task, model) as con:
        patients = select_scorable(con, design, window, as_of or task.end_date)
    rows = patients.filter(pl.col("reason").is_null())
    inputs = inputs_for(task, model.study, window, rows)
    scores = model.fitted.predict(inputs)
    risks = rows.select("patient_id", risk=pl.Series(model.risks(scores, inputs)))
    listed = patients.join(risks, on="patient_id", how="left", maintain_order="left")
    listed = listed.with_columns(as_of=as_of or task.end_date, model=pl.lit(model.name)).select(*COLUMNS)
    table, reference_scores = model.reference()
    assert inputs.table is not None
    return listed, drift(table, inputs.table, reference_scores, scores)


def inputs_at(task: Task, model: StoredModel, indexes: pl.DataFrame) -> Inputs:
    """The model's features for each `patient_id` and `index_time`, in their order."""
    indexes = indexes.select(pl.col("patient_id").cast(pl.String), pl.col("index_time").cast(pl.Datetime("us")))
    with task.connect() as con:
        db.keep(con, "indexes", indexes.unique())
        rows = indexes.join(cut(con, model.window), on=indexes.columns, maintain_order="left")
    if len(rows) < len(indexes):
        raise UserError("Some of those rows have no index_time, or a patient who is not in the extract.")
    return inputs_for(task, model.study, model.window, rows)


def score_at_the_end(task: Task, folder: Path) -> Facts:
    home, name = task.session.home, task.study.name
    card = Versions(home, name).in_use()
    if not card or card["is_synthetic"] != task.inputs["events"].facts["is_synthetic"]:
        nobody = Table.from_dense(np.empty((0, 0)), ())
        tables = {
            "risk_scores": pl.DataFrame(schema=COLUMNS),
            "drift": drift(nobody, nobody, np.empty(0), np.empty(0)),
        }
        return save(folder, tables, model=None, checks={})
    model = StoredModel.load(home, name)
    risks, moved = score(task, model)
    drifted = set(moved.filter("has_drifted")["subject"])
    return save(
        folder,
        {"risk_scores": risks, "drift": moved},
        model=model.name,
        n_scored=risks["risk"].count(),
        n_not_scored=risks["risk"].null_count(),
        checks={check: subject not in drifted for check, subject in CHECKS.items()},
    )


def compare_versions(task: Task, *numbers: int) -> pl.DataFrame:
    """Each version's card, and how its risks for today's eligible patients stand to the first's."""
    models = [StoredModel.load(task.session.home, task.study.name, number) for number in numbers]
    risks = [score(task, model)[0].drop_nulls("risk") for model in models]
    rows = []
    for model, own in zip(models, risks, strict=True):
        both = own.join(risks[0], on="patient_id")
        figures = both.select(
            mean_risk=pl.col("risk").mean(),
            mean_change=(pl.col("risk") - pl.col("risk_right")).abs().mean(),
            rank_correlation=pl.corr("risk", "risk_right", method="spearman"),
        )
        card = {key: model.card[key] for key in ("version", "model", "window_key", "end_date", "validation_auroc")}
        rows.append(card | {"scored": task.disclosure.count(len(own))} | figures.row(0, named=True))
    return pl.DataFrame(rows)


def validate_externally(task: Task, model: StoredModel) -> tuple[Selection, dict[str, pl.DataFrame]]:
    """The model's own cohort definition on the task's extract, and how the model does there."""
    study, (design, window) = model.study, as_cohort(model.study, model.window)
    with _with_concepts(task, model) as con:
        if study.case_control:
            selection = select_population(con, study.case_control, outcome_concept(study), model.window, task.end_date)
        else:
            selection = select_cohort(con, design, outcome_concept(study), window, task.end_date)
    with passing_features(task, study, window, selection.cohort) as features:
        inputs = load_inputs(features.folder, study, window, selection.cohort, shapes_of(study))
        described = describe_cohort(task, study, selection.cohort, features)
    scores = model.fitted.predict(inputs)
    fixed = {
        "model": pl.lit(model.card["model"]),
        "repeat": pl.lit(0, pl.Int64),
        "fold": pl.lit("external"),
        "threshold": pl.lit(model.card["threshold"], pl.Float64),
    }
    risks = pl.DataFrame({"row": np.arange(len(scores)), "score": model.risks(scores, inputs)}).with_columns(**fixed)
    table, reference_scores = model.reference()
    assert inputs.table is not None
    tables = assess(task, with_rows(task, risks, selection.cohort))
    return selection, tables | described | {"drift": drift(table, inputs.table, reference_scores, scores)}
