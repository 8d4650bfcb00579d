"""From a window's features to fitted models and their held-out predictions."""

from pathlib import Path

import numpy as np
import polars as pl

from ehr_assets.base import db
from ehr_assets.base.shapes import Inputs, Sample
from ehr_assets.evaluation.metrics import auroc
from ehr_assets.features.arrays import load_inputs
from ehr_assets.models.splits import Split, make_splits
from ehr_assets.pipeline.step import Task, save
from ehr_assets.pipeline.steps_of_study import shapes_of
from ehr_assets.pipeline.validating import MIN_PATIENTS, Trial, held_out, validate
from ehr_assets.store.objects import Facts
from ehr_assets.study.analysis import Validation


def as_sample(rows: pl.DataFrame, inputs: Inputs) -> Sample:
    return Sample(inputs, *(rows[name].to_numpy() for name in ("label", "weight", "patient_id")))


def stored_sample(task: Task) -> tuple[pl.DataFrame, Sample]:
    rows = task.inputs["cohort"].read("cohort")
    inputs = load_inputs(task.inputs["features"].folder, task.study, task.window, rows, shapes_of(task.study))
    return rows, as_sample(rows, inputs)


def splits_of(task: Task, rows: pl.DataFrame, plan: Validation | None = None) -> list[Split]:
    study = task.study
    ids, years = rows["patient_id"].to_numpy(), rows["index_time"].dt.year().to_numpy()
    origins = study.effort(task.profile).origins
    return make_splits(plan or study.validation_for(task.profile), ids, years, study.seed, study.lag_years, origins)


def fit_models(task: Task, folder: Path) -> Facts:
    study, (rows, sample) = task.study, stored_sample(task)
    splits, choices = splits_of(task, rows), study.models_for(task.profile)
    explained = max(splits, key=lambda split: (len(split.test) > 0, len(split.train)), default=None)
    results = validate(task, [Trial(sample, split, choices, is_explained=split is explained) for split in splits])
    fitted = results.fits
    if study.validation.averages_folds:  # With no other test set, the held-out folds are the validation.
        aurocs = [
            auroc(sample.labels[at := fold["row"].to_numpy()], fold["score"].to_numpy(), sample.weights[at])
            if len(fold)
            else None
            for fold in _folds(fitted, results.scores)
        ]
        fitted = fitted.with_columns(validation_auroc=pl.Series(aurocs, dtype=pl.Float64))

    reason = None
    if fitted.is_empty():
        reason = (
            f"too few cases: a fit needs {MIN_PATIENTS} training patients with the outcome and {MIN_PATIENTS} without"
        )
        if len(rows) and not splits:
            reason = f"too few years: rolling origin needs rows indexed {study.lag_years} years apart"
    notes = [f"Not fitted, for {reason}."] if reason else []
    if skipped := reason is None and len(splits) - fitted.select("repeat", "fold").n_unique():
        notes.append(f"{skipped} of {len(splits)} splits had too few training cases, and were not fitted.")
    tables = {"models": fitted, "scores": results.scores, "reliance": _named(results.reliance, sample)}
    return save(
        folder,
        tables,
        uses=results.uses,
        models=[choice.title for choice in choices],
        reason=reason,
        notes=notes,
    )


def _folds(fitted: pl.DataFrame, scores: pl.DataFrame) -> list[pl.DataFrame]:
    by_fit = scores.partition_by("model", "repeat", "fold", as_dict=True)
    return [by_fit.get(key, scores.clear()) for key in fitted.select("model", "repeat", "fold").iter_rows()]


def _named(reliance: pl.DataFrame, sample: Sample) -> pl.DataFrame:
    """Adds each feature's clinical name, and how many rows have it: a rare one must not be shown."""
    table, series = sample.inputs.table, sample.inputs.series
    assert table is not None
    steps = () if series is None else series.take(np.arange(0)).flatten().features
    labels = {feature.name: feature.label for feature in (*table.features, *steps)}
    owners = np.repeat(np.unique(sample.patient_ids, return_inverse=True)[1], np.diff(table.values.indptr))
    holders = (
        pl.DataFrame({"column": table.values.indices, "owner": owners})
        .group_by("column")
        .agg(pl.col("owner").n_unique())
    )
    n_patients = {table.features[column].name: n for column, n in holders.iter_rows()}
    feature = pl.col("feature")
    return reliance.with_columns(
        label=feature.replace(labels),
        n_patients=feature.replace_strict(n_patients, default=len(set(sample.patient_ids)), return_dtype=pl.Int64),
    )


def with_rows(task: Task, scores: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Scores beside their rows' labels and subgroups: the frame that evaluation takes."""
    with task.session.connect() as con:
        task.inputs["events"].mount(con, "patients")
        db.keep(con, "cohort", rows.with_columns(row=pl.int_range(pl.len())))
        described = db.frame(con, "pipeline/described_rows")
    return scores.join(described, on="row", maintain_order="left").drop("row")


def gather_predictions(task: Task, folder: Path) -> Facts:
    models = task.inputs["models"]
    scores = held_out(models.read("models"), models.read("scores"), bool(task.study.validation.hold_out))
    return save(folder, {"predictions": with_rows(task, scores.drop("trial"), task.inputs["cohort"].read("cohort"))})
