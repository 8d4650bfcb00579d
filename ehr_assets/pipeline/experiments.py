"""Sweeps that leave the window as it is: domains, density, training size and feature selection."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ehr_assets.base import seeds
from ehr_assets.base.shapes import Inputs, Sample
from ehr_assets.cohort.eligibility import count_dates
from ehr_assets.evaluation.metrics import metrics
from ehr_assets.models.fitted import aligned, columns_of
from ehr_assets.models.registry import MODELS
from ehr_assets.models.splits import Split
from ehr_assets.pipeline.evaluating import at_reference, resampling
from ehr_assets.pipeline.featurizing import inputs_for
from ehr_assets.pipeline.modelling import as_sample, splits_of, stored_sample
from ehr_assets.pipeline.selecting import select
from ehr_assets.pipeline.step import Task, save
from ehr_assets.pipeline.validating import Trial, held_out, validate
from ehr_assets.store.objects import Facts
from ehr_assets.study.analysis import ModelChoice

POINT_COLUMNS = {
    **{"experiment": pl.String, "domains": pl.String, "density": pl.Int64, "training_share": pl.Float64},
    **{"select": pl.String, "n_rows": pl.Int64, "n_training_rows": pl.Int64, "trial": pl.Int64},
}


@dataclass(frozen=True)
class Point:
    """None leaves a setting as the main analysis has it."""

    experiment: str
    domains: tuple[str, ...] | None
    density: int | None
    training_share: float | None
    select: int | str | None


def run_experiments(task: Task, folder: Path) -> Facts:
    task = at_reference(task)
    study, effort = task.study, task.study.effort(task.profile)
    points = list(_points(task))
    cohorts = {density: _cohort(task, density) for density in {point.density for point in points}}

    trials, described = [], []
    for number, point in enumerate(points):
        rows, sample = cohorts[point.density]
        sample = replace(sample, inputs=_of_domains(sample.inputs, point.domains))
        splits = [_thinned(split, sample, point, study.seed) for split in splits_of(task, rows) if len(split.test)]
        choices = list(_choices(study.models_for(task.profile), point, sample.inputs))
        trials += [Trial(sample, split, choices, number) for split in splits[: effort.experiment_splits]]
        n_training = round(np.mean([len(split.train) for split in splits])) if splits else 0
        settings = (
            point.domains and " + ".join(point.domains),
            point.density,
            point.training_share,
            point.select and str(point.select),
        )
        described.append((point.experiment, *settings, len(rows), n_training, number))
    results = validate(task, trials)

    scores = held_out(results.fits, results.scores, bool(study.validation.hold_out))
    measured = []
    for number, point in enumerate(points):
        rows = cohorts[point.density][0].with_columns(row=pl.int_range(pl.len()))
        predictions = scores.filter(pl.col("trial") == number).join(rows, on="row", maintain_order="left")
        areas = metrics(
            predictions,
            average_folds=study.validation.averages_folds,
            names=("auroc", "auprc"),
            **resampling(task),
        )
        measured.append(areas.with_columns(trial=pl.lit(number, pl.Int64)))
    table = pl.DataFrame(described, POINT_COLUMNS, orient="row")
    table = table.join(pl.concat(measured), on="trial", how="left", maintain_order="left")
    return save(folder, {"experiments": table.drop("trial"), "density": _density(task)}, uses=results.uses)


def _points(task: Task) -> Iterator[Point]:
    n_points = task.study.effort(task.profile).experiment_points
    for name, each in task.study.experiments.items():
        lists = (_spread(values, n_points) for values in (each.domains, each.density, each.training_share))
        settings: Any = product(*lists, each.select or [None])
        yield from (Point(name, *values) for values in settings)


def _spread[T](values: Sequence[T], n_points: int | None) -> list[T | None]:
    if not values:
        return [None]
    positions = np.linspace(len(values) - 1, 0, min(n_points or len(values), len(values))).round().astype(int)
    return [values[position] for position in sorted(positions)]


def _with_density(task: Task, density: int) -> Any:
    design = task.study.design
    rules = [
        rule.model_copy(update={"dates": density}) if rule is design.density_rule else rule
        for rule in design.eligibility
    ]
    return design.model_copy(update={"eligibility": tuple(rules)})


def _cohort(task: Task, density: int | None) -> tuple[pl.DataFrame, Sample]:
    rule = task.study.design.density_rule
    if density is None or (rule and rule.dates == density):
        return stored_sample(task)
    with task.connect() as con:
        rows = select(con, task, _with_density(task, density), task.window).cohort
    return rows, as_sample(rows, inputs_for(task, task.study, task.window, rows))


def _density(task: Task) -> pl.DataFrame:
    """How many rows of each label have each number of dates, where the rule asks for only one."""
    rule = task.study.design.density_rule
    if not rule:
        return pl.DataFrame(schema={"dates": pl.Int64, "label": pl.Int32, "n_rows": pl.UInt32})
    with task.connect() as con:
        selection = select(con, task, _with_density(task, 1), task.window)
        counted = selection.verdicts.select("patient_id", "index_time", dates=count_dates(con, rule)).unique()
    rows = selection.cohort.join(counted, on=["patient_id", "index_time"])
    return rows.group_by("dates", "label").agg(n_rows=pl.len()).sort("dates", "label")


def _of_domains(inputs: Inputs, domains: tuple[str, ...] | None) -> Inputs:
    if domains is None:
        return inputs
    columns = {
        name: [each for each in features if each.domain in domains] for name, features in columns_of(inputs).items()
    }
    series = inputs.series
    if series is not None:
        kept = [i for i, feature in enumerate(series.features) if feature.domain in domains]
        series = (
            replace(series, values=series.values[:, :, kept], features=tuple(series.features[i] for i in kept))
            if kept
            else None
        )
    return replace(aligned(inputs, columns), series=series)


def _thinned(split: Split, sample: Sample, point: Point, seed: int) -> Split:
    """The same share of the patients with the outcome and of those without, so their ratio stays."""
    if point.training_share is None:
        return split
    patients, owner = np.unique(sample.patient_ids[split.train], return_inverse=True)
    is_case = np.bincount(owner, sample.labels[split.train], len(patients)) > 0
    lots = pl.DataFrame({"is_case": is_case, "lot": seeds.uniform(seed, "training share", ids=patients)})
    is_kept = lots.select((pl.col("lot").rank("ordinal") <= (pl.len() * point.training_share).round()).over("is_case"))
    return replace(split, train=split.train[is_kept.to_series().to_numpy()[owner]])


def _choices(choices: Sequence[ModelChoice], point: Point, inputs: Inputs) -> Iterator[ModelChoice]:
    for choice in choices:
        if choice.model != "baseline" and (choice.input or MODELS[choice.model].shape) in inputs.shapes():
            select = None if point.select == "all" else point.select or choice.select
            yield choice.model_copy(update={"select": select})
