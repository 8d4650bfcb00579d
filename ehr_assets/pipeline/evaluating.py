"""From held-out predictions to metrics, and from all windows' metrics to a choice."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from ehr_assets.base import db
from ehr_assets.base.disclosure import SMALL
from ehr_assets.evaluation.comparison import compare
from ehr_assets.evaluation.curves import curves
from ehr_assets.evaluation.metrics import METRICS, metrics
from ehr_assets.evaluation.subgroups import by_group
from ehr_assets.pipeline.step import Task, save
from ehr_assets.report.drawing import styles_of
from ehr_assets.report.thumbnails import roc_and_calibration
from ehr_assets.store.objects import Facts, Output
from ehr_assets.study.schema import PatientStudy

SUBGROUPS = ("sex", "age_band", "race", "clinic")
PER_YEAR = ("auroc", "auprc", "accuracy", "f1")


def resampling(task: Task) -> dict[str, Any]:
    return {"n_bootstraps": task.study.effort(task.profile).bootstraps, "seed": task.study.seed}


def assess(task: Task, predictions: pl.DataFrame, average_folds: bool = False) -> dict[str, pl.DataFrame]:
    """Metrics, curves and subgroups: what every set of predictions gets."""
    first_repeat = predictions.filter(pl.col("repeat") == 0)
    return {
        "metrics": metrics(predictions, average_folds=average_folds, **resampling(task)),
        "subgroups": by_group(first_repeat, SUBGROUPS, disclosure=task.disclosure, **resampling(task)),
        **curves(first_repeat, task.disclosure),
    }


def evaluate(task: Task, folder: Path) -> Facts:
    study, fitted = task.study, task.inputs["models"].facts
    predictions, plan = task.inputs["predictions"].read("predictions"), study.validation
    tables = assess(task, predictions, plan.averages_folds)
    tables["metrics"] = _with_unfitted(tables["metrics"], fitted["models"], fitted["reason"])
    by_year = predictions if plan.rolling_origin else predictions.clear()
    tables["years"] = by_group(by_year, ["fold"], names=PER_YEAR, disclosure=task.disclosure, **resampling(task))

    pairs = [("baseline", predictions)]
    if study.interpret:
        pairs.append((study.interpret[1], predictions.filter(pl.col("model").is_in(study.interpret))))
    tables["model_differences"] = pl.concat(
        compare(rows, "model", reference, average_folds=plan.averages_folds, names=PER_YEAR, **resampling(task))
        for reference, rows in pairs
    )
    if predictions.filter(label=1)["patient_id"].n_unique() > SMALL:
        plot = folder / "roc_and_calibration.png"
        roc_and_calibration(tables["roc"], tables["calibration"], plot, styles_of(fitted["models"]))
    areas = tables["metrics"].filter(pl.col("metric") == "auroc").drop_nulls("value")
    return save(
        folder,
        tables | describe_cohort(task, study, task.inputs["cohort"].read("cohort"), task.inputs["features"]),
        auroc={model: round(value, 3) for model, value in areas.select("model", "value").iter_rows()},
    )


def _with_unfitted(measured: pl.DataFrame, models: Sequence[str], reason: str | None) -> pl.DataFrame:
    unfitted = [model for model in models if model not in measured["model"]]
    rows = [
        {"model": model, "metric": name, "reason": reason or "no held-out rows"}
        for model in unfitted
        for name in METRICS
    ]
    return pl.concat([measured, pl.DataFrame(rows, measured.schema)])


def describe_cohort(task: Task, study: PatientStudy, cohort: pl.DataFrame, features: Output) -> dict[str, pl.DataFrame]:
    matched_on = study.case_control.controls.same if study.case_control else ()
    described = {name.lower() for name in ("race", "clinic", *matched_on)} - {
        name.lower() for name in study.features.attributes
    }
    with task.connect() as con:
        db.keep(con, "cohort", cohort)
        for view, table in (
            ("feature_rows", "rows"),
            ("feature_values", "table"),
            ("dictionary", "dictionary"),
        ):
            db.mount(con, view, features.path(table))
        return {
            "characteristics": db.frame(con, "evaluation/characteristics", attributes=sorted(described)),
            "bmi_classes": db.frame(con, "evaluation/bmi_classes"),
        }


def compare_windows(task: Task, folder: Path) -> Facts:
    """The choice reads validation scores alone, which come from training patients."""
    study, area = task.study, pl.col("validation_auroc")
    fitted = task.stacked("models", "models")
    comparison = (
        fitted.group_by("window_key", "model", maintain_order=True)
        .agg(validation_auroc=area.mean(), validation_sd=area.std())
        .sort(area.round(9), descending=True, nulls_last=True, maintain_order=True)
    )
    candidates = comparison.filter(pl.col("window_key").eq_missing(study.reference_window))
    choice = (candidates if len(candidates) else comparison).head(1)
    # With nothing fitted there is still a window whose attrition the report can show.
    window_key = choice["window_key"].first() or next(iter(task.gathered["models"]))
    model = choice["model"].first()

    predictions = task.stacked("predictions", "predictions")
    differences = compare(
        predictions,
        "window_key",
        str(window_key),
        average_folds=study.validation.averages_folds,
        names=("auroc",),
        **resampling(task),
    )
    chosen = pl.DataFrame(
        [(window_key, model, choice["validation_auroc"].first())],
        {"window_key": pl.String, "model": pl.String, "validation_auroc": pl.Float64},
        orient="row",
    )
    tables = {"comparison": comparison, "choice": chosen, "window_differences": differences}
    windows = f"{len(task.gathered['models'])} of {len(study.window_by_key)}"
    return save(folder, tables, **chosen.row(0, named=True), windows_finished=windows)


def at_reference(task: Task) -> Task:
    """A summary's task, as if it were one for the chosen window."""
    key = task.inputs["comparison"].facts["window_key"]
    return replace(
        task,
        partition=key,
        inputs={**task.inputs, **{name: each[key] for name, each in task.gathered.items()}},
    )
