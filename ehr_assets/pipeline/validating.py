"""Fits models on splits and collects their scores. Real and simulated cohorts both come this way."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from ehr_assets.base import seeds
from ehr_assets.base.shapes import Inputs, Sample
from ehr_assets.evaluation.metrics import auroc, best_f1_threshold
from ehr_assets.models.contract import Budget
from ehr_assets.models.fitted import aligned, columns_of, prepared, shaped
from ehr_assets.models.splits import Split
from ehr_assets.pipeline import executors, fits
from ehr_assets.pipeline.step import Task
from ehr_assets.study.analysis import ModelChoice

MIN_PATIENTS = 5
"""A fit needs this many training patients with the outcome, and as many without."""
MAX_EXPLAINED = 500
FIT_COLUMNS = {
    **{"trial": pl.Int64, "model": pl.String, "repeat": pl.Int64, "fold": pl.String, "fit": pl.String},
    **dict.fromkeys(("threshold", "train_auroc", "validation_auroc", "epochs", "seconds"), pl.Float64),
}
SCORE_COLUMNS = {
    **{"trial": pl.Int64, "model": pl.String, "repeat": pl.Int64, "fold": pl.String, "role": pl.String},
    **{"row": pl.Int64, "score": pl.Float64},
}
RELIANCE_COLUMNS = {"model": pl.String, "feature": pl.String, "size": pl.Float64}


@dataclass(frozen=True)
class Trial:
    """Some models on one split of one sample. `number` tells apart the samples of one step."""

    sample: Sample
    split: Split
    choices: Sequence[ModelChoice]
    number: int = 0
    others: Mapping[str, tuple[Inputs, np.ndarray]] = field(default_factory=dict)
    """Rows of another cohort to score too, by role."""
    is_explained: bool = False


@dataclass(frozen=True)
class Results:
    fits: pl.DataFrame
    scores: pl.DataFrame
    reliance: pl.DataFrame
    uses: list[str]


def can_fit(sample: Sample, rows: np.ndarray) -> bool:
    labels, patients = sample.labels[rows], sample.patient_ids[rows]
    return all(len(set(patients[labels == label])) >= MIN_PATIENTS for label in (0, 1))


def budget(task: Task, *purpose: object) -> Budget:
    study = task.step.study
    assert study
    epochs = study.effort(task.profile).epochs or Budget.max_epochs
    return Budget(seeds.derive(study.seed, "fit", *purpose), epochs, is_thorough=task.profile == "paper")


def validate(task: Task, trials: Sequence[Trial]) -> Results:
    """A split with too few cases to train on is passed over."""
    pairs = [
        (trial, choice)
        for trial in trials
        if can_fit(trial.sample, trial.split.train)
        for choice in trial.choices
        if trial.split.repeat < (choice.repeats or np.inf)
    ]
    tuned = [(trial, choice) for trial, choice in pairs if choice.tune]
    searches = executors.run(task.session, (_search(task, *pair) for pair in tuned), len(tuned))
    found = iter(searches)
    pairs = [
        (
            trial,
            choice.model_copy(update={"settings": next(found).facts["settings"] | choice.settings})
            if choice.tune
            else choice,
        )
        for trial, choice in pairs
    ]
    outputs = executors.run(task.session, _jobs(task, pairs), len(pairs))

    rows, scores, reliance = [], [pl.DataFrame(schema=SCORE_COLUMNS)], [pl.DataFrame(schema=RELIANCE_COLUMNS)]
    for (trial, choice), output in zip(pairs, outputs, strict=True):
        sample, split, answers = trial.sample, trial.split, fits.answers(output)
        keys = {"trial": trial.number, "model": choice.title, "repeat": split.repeat, "fold": split.name}
        train, held = (
            (sample.labels[at], answers[role], sample.weights[at])
            for role, at in (("train", split.train), ("validation", split.validation))
        )
        figures = {
            "threshold": best_f1_threshold(*train),
            "train_auroc": auroc(*train),
            "validation_auroc": auroc(*held) if len(split.validation) else None,
        }
        rows.append(keys | figures | {name: output.facts[name] for name in ("fit", "epochs", "seconds")})
        roles = {"validation": split.validation, "test": split.test} | {
            role: at for role, (_, at) in trial.others.items()
        }
        for role, at in roles.items():
            scored = pl.DataFrame({"row": at, "score": answers[role]}).with_columns(
                pl.lit(value).alias(key) for key, value in (keys | {"role": role}).items()
            )
            scores.append(scored.select(*SCORE_COLUMNS).cast(pl.Schema(SCORE_COLUMNS)))
        if trial.is_explained:
            sizes = {
                "model": [choice.title] * len(answers["size"]),
                "feature": answers["feature"],
                "size": answers["size"],
            }
            reliance.append(pl.DataFrame(sizes, RELIANCE_COLUMNS))
    uses = sorted({output.fingerprint for output in (*searches, *outputs)})
    return Results(pl.DataFrame(rows, FIT_COLUMNS), pl.concat(scores), pl.concat(reliance), uses)


def _search(task: Task, trial: Trial, choice: ModelChoice) -> fits.Job:
    return fits.Job(
        choice,
        prepared(choice, trial.sample.take(trial.split.tuning)),
        budget(task, "search"),
        is_search=True,
    )


def _jobs(task: Task, pairs: Sequence[tuple[Trial, ModelChoice]]) -> Iterator[fits.Job]:
    taken = None
    for trial, choice in pairs:
        split, inputs = trial.split, trial.sample.inputs
        if trial is not taken:
            taken, rows = trial, trial.sample.take(split.train)
            asked = {role: (fits.scores, inputs.take(getattr(split, role))) for role in ("validation", "test")}
            asked |= {role: (fits.scores, other.take(at)) for role, (other, at) in trial.others.items()}
            if trial.is_explained:
                asked[""] = (
                    fits.reliance,
                    inputs.take(split.test[:: -(-len(split.test) // MAX_EXPLAINED) or 1]),
                )
        train = prepared(choice, rows)
        columns = columns_of(train.inputs)
        questions = {
            role: (question, aligned(shaped(choice, each), columns)) for role, (question, each) in asked.items()
        }
        job = fits.Job(choice, train, budget(task, split.repeat, split.name))
        yield replace(job, questions=questions | {"train": (fits.scores, train.inputs)})


def held_out(fitted: pl.DataFrame, scores: pl.DataFrame, has_hold_out: bool, role: str = "test") -> pl.DataFrame:
    """Test scores with their thresholds. Under a hold-out, both are the mean over the fold models."""
    keys = ["trial", "model", "repeat", "fold"]
    tested = scores.filter(pl.col("role") == role).join(fitted.select(*keys, "threshold"), on=keys).sort(*keys, "row")
    if has_hold_out:
        means = tested.group_by("trial", "model", "row", maintain_order=True).agg(pl.col("score", "threshold").mean())
        tested = means.with_columns(repeat=pl.lit(0, pl.Int64), fold=pl.lit("test"))
    return tested.select(*keys, "row", "score", "threshold")
