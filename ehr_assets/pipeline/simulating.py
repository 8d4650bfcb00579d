"""The simulation study's work. Its cohorts are fitted and scored by the same code as real ones."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import polars as pl

from ehr_assets.base import db, seeds
from ehr_assets.base.shapes import Feature, Inputs, Sample, Series
from ehr_assets.clinical.measures import MEASURES
from ehr_assets.evaluation.metrics import auroc, metrics
from ehr_assets.models.splits import make_splits
from ehr_assets.pipeline.step import Task, save
from ehr_assets.pipeline.steps_of_simulation import condition_by_key
from ehr_assets.pipeline.validating import Trial, held_out, validate
from ehr_assets.simulation import references
from ehr_assets.simulation.analysis import summarise
from ehr_assets.simulation.cohorts import balance, simulate
from ehr_assets.store import files
from ehr_assets.store.objects import Facts

REFERENCE_MEASURES = ("bmi", "glucose", "systolic")
MEASURED = {
    "auroc": "auc",
    "precision": "precision",
    "recall": "recall",
    "specificity": "specificity",
    "f1": "f1",
}


def draw_references(task: Task, folder: Path) -> Facts:
    curves = _from_patients(task) if task.simulation.references == "extract" else references.built_in()
    table = pl.DataFrame({"reference": list(curves), "curve": [list(curve) for curve in curves.values()]})
    return save(folder, {"reference_curves": table})


def _from_patients(task: Task) -> dict[str, np.ndarray]:
    """Frozen once drawn, so that a new delivery does not void thousands of finished conditions."""
    study, origin = task.simulation, task.inputs["events"].facts["origin"]
    frozen = task.session.home.store / "references" / f"{origin}-{study.seed}.json"
    if not frozen.exists():
        codes = [(name, code) for name in REFERENCE_MEASURES for code in MEASURES[name].loinc]
        with task.connect() as con:
            db.keep(con, "measure_codes", pl.DataFrame(codes, ["measure", "code"], orient="row"))
            drawn = references.from_patients(db.frame(con, "pipeline/yearly_values"), study.seed)
        files.write_json(frozen, {name: curve.tolist() for name, curve in drawn.items()})
    return {name: np.array(curve) for name, curve in files.read_json(frozen).items()}


def simulate_cohorts(task: Task, folder: Path) -> Facts:
    study, key = task.simulation, str(task.partition)
    curves = task.inputs["reference_curves"].read("reference_curves").rows()
    first = seeds.derive(study.seed, "reference", key) % len(curves)
    cohorts = []
    for name, curve in (curves[first:] + curves[:first])[: study.effort(task.profile).references]:
        cohort = simulate(condition_by_key(study.simulation)[key], np.array(curve), study.seed, study.controls)
        sample, series = cohort.sample, cohort.sample.inputs.series
        assert series is not None
        columns = {
            "patient_id": sample.patient_ids,
            "label": sample.labels,
            "series": series.values[:, :, 0],
            "ceiling_score": cohort.ceiling_scores,
        }
        cohorts.append(pl.DataFrame(columns).with_columns(reference=pl.lit(name), overlap=cohort.overlap))
    return save(folder, {"cohorts": pl.concat(cohorts)})


def _cohorts(task: Task) -> list[pl.DataFrame]:
    return task.inputs["cohorts"].read("cohorts").partition_by("reference")


def fit_models(task: Task, folder: Path) -> Facts:
    study, trials = task.simulation, []
    for number, cohort in enumerate(_cohorts(task)):
        series = Series(cohort["series"].to_numpy()[:, :, None], (Feature("value", "Simulated measure"),))
        sample = Sample(
            Inputs(series=series),
            cohort["label"].to_numpy(),
            np.ones(len(cohort)),
            cohort["patient_id"].to_numpy(),
        )
        splits = make_splits(study.validation_for(task.profile), sample.patient_ids, np.zeros(len(cohort)), study.seed)
        # Controls are cut once, before the folds, so that the folds share one search.
        kept = balance(sample.labels, splits[0].tuning, study.seed)
        for split in [split for split in splits if len(split.test)][: study.effort(task.profile).experiment_splits]:
            balanced = replace(
                split,
                train=np.intersect1d(split.train, kept),
                validation=np.intersect1d(split.validation, kept),
            )
            trials.append(Trial(sample, balanced, study.models_for(task.profile), number))
    results = validate(task, trials)
    return save(
        folder,
        {"models": results.fits, "scores": held_out(results.fits, results.scores, True)},
        uses=results.uses,
    )


def evaluate(task: Task, folder: Path) -> Facts:
    condition = condition_by_key(task.simulation.simulation)[str(task.partition)]
    fitted, scores = (task.inputs["models"].read(table) for table in ("models", "scores"))
    tables = []
    for number, cohort in enumerate(_cohorts(task)):
        rows = cohort.drop("series").with_columns(
            row=pl.int_range(pl.len()), weight=1.0, index_time=pl.lit(0).cast(pl.Datetime("us"))
        )
        predictions = scores.filter(pl.col("trial") == number).join(rows, on="row", maintain_order="left")
        tested = predictions.unique("row", maintain_order=True)
        ceiling = (
            auroc(*(tested[name].to_numpy() for name in ("label", "ceiling_score", "weight"))) if len(tested) else None
        )
        measured = metrics(predictions, average_folds=False, n_bootstraps=0, seed=0, names=list(MEASURED))
        wide = measured.group_by("model").agg(
            pl.col("value").filter(pl.col("metric") == metric).first().alias(name) for metric, name in MEASURED.items()
        )
        means = (
            fitted.filter(pl.col("trial") == number)
            .group_by("model", maintain_order=True)
            .agg(pl.col("train_auroc").mean().alias("train_auc"), pl.col("epochs", "seconds").mean())
        )
        fixed = asdict(condition) | {"reference": cohort["reference"][0], "overlap": cohort["overlap"][0]}
        table = means.join(wide, on="model", maintain_order="left").with_columns(
            ceiling_auc=pl.lit(ceiling, pl.Float64)
        )
        tables.append(pl.DataFrame([fixed]).join(table, how="cross"))
    table = pl.concat(tables)
    return save(
        folder,
        {"metrics": table},
        auroc={
            model: round(auc, 3)
            for model, auc in table.group_by("model", maintain_order=True)
            .agg(pl.col("auc").mean())
            .drop_nulls()
            .iter_rows()
        },
    )


def rank(task: Task, folder: Path) -> Facts:
    measured = task.stacked("metrics", "metrics")
    finished, total = len(task.gathered["metrics"]), len(condition_by_key(task.simulation.simulation))
    return save(folder, summarise(measured) | {"metrics": measured}, conditions_finished=finished, conditions=total)
