"""Carries case-control models into an unmatched cohort, where a score must become a risk."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import polars as pl

from ehr_assets.base.shapes import Sample
from ehr_assets.cohort.case_control import select_population, unmatched
from ehr_assets.cohort.selection import outcome_concept
from ehr_assets.evaluation.metrics import best_f1_threshold, metrics
from ehr_assets.models.recalibration import Recalibration, age_and_sex
from ehr_assets.pipeline import validating
from ehr_assets.pipeline.evaluating import assess, at_reference, resampling
from ehr_assets.pipeline.featurizing import inputs_for
from ehr_assets.pipeline.modelling import as_sample, splits_of, stored_sample, with_rows
from ehr_assets.pipeline.selecting import describe
from ehr_assets.pipeline.step import Task, save
from ehr_assets.store.objects import Facts
from ehr_assets.study.analysis import Validation

HOLD_OUT = 0.3
OUT_OF_FOLD, HELD_OUT = "population out of fold", "population held out"


def validate(task: Task, folder: Path) -> Facts:
    task = at_reference(task)
    study, design = task.study, task.study.case_control
    assert design
    with task.connect() as con:
        selection = select_population(con, design, outcome_concept(study), task.window, task.end_date)
    rows = selection.cohort
    everyone = as_sample(rows, inputs_for(task, study, unmatched(design, task.window)[1], rows))
    matched_rows, matched = stored_sample(task)

    # A patient's side depends on their id alone, so both cohorts share one split.
    usual = study.validation_for(task.profile)
    plan = Validation(hold_out=usual.hold_out or HOLD_OUT, folds=usual.n_folds or 5)
    trials = [
        validating.Trial(
            matched,
            split,
            study.models_for(task.profile),
            others={
                OUT_OF_FOLD: (everyone.inputs, theirs.validation),
                HELD_OUT: (everyone.inputs, theirs.test),
            },
        )
        for split, theirs in zip(splits_of(task, matched_rows, plan), splits_of(task, rows, plan), strict=True)
    ]
    results = validating.validate(task, trials)
    scores = validating.held_out(results.fits, results.scores, True, HELD_OUT).drop("trial")
    risks, recalibrations = _recalibrate(everyone, results.scores.filter(pl.col("role") == OUT_OF_FOLD), scores)

    predictions = with_rows(task, risks, rows)
    tables = {
        "cohort": rows,
        "attrition": selection.attrition,
        "predictions": predictions,
        **assess(task, predictions),
    }
    unchanged = metrics(with_rows(task, scores, rows), average_folds=False, **resampling(task))
    tables["metrics"] = pl.concat(
        [tables["metrics"].with_columns(is_recalibrated=True), unchanged.with_columns(is_recalibrated=False)]
    )
    facts = describe(selection)
    if len(results.fits) and not recalibrations:
        facts["notes"].append("The unmatched cohort has too few cases to recalibrate in, so there are no risk scores.")
    return save(
        folder,
        tables,
        **facts,
        shown="metrics",
        recalibrations=recalibrations,
        hold_out=plan.hold_out,
        uses=results.uses,
    )


def _recalibrate(everyone: Sample, out_of_fold: pl.DataFrame, scores: pl.DataFrame) -> tuple[pl.DataFrame, Facts]:
    assert everyone.inputs.table is not None
    people, risks, recalibrations = age_and_sex(everyone.inputs.table), [scores.clear()], {}
    for (model,), training in out_of_fold.partition_by("model", as_dict=True).items():
        at, held = training["row"].to_numpy(), scores.filter(pl.col("model") == model)
        if validating.can_fit(everyone, at):
            seen, labels, weights = training["score"].to_numpy(), everyone.labels[at], everyone.weights[at]
            recalibration = Recalibration.fit(seen, people[at], labels, weights)
            threshold = best_f1_threshold(labels, recalibration.risks(seen, people[at]), weights)
            risk = recalibration.risks(held["score"].to_numpy(), people[held["row"].to_numpy()])
            risks.append(held.with_columns(score=np.asarray(risk), threshold=pl.lit(threshold, pl.Float64)))
            recalibrations[str(model)] = asdict(recalibration)
    return pl.concat(risks), recalibrations
