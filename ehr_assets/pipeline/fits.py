"""One fit as a job: a worker makes what the store lacks, so no finished fit is ever repeated."""

import json
import shutil
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from ehr_assets.base.errors import UserError
from ehr_assets.base.shapes import Inputs, Sample
from ehr_assets.models.contract import Budget
from ehr_assets.models.fitted import Fitted, unfitted
from ehr_assets.pipeline.faults import without_data
from ehr_assets.store import fingerprints
from ehr_assets.store.home import Home
from ehr_assets.store.objects import Facts, Objects, Output
from ehr_assets.study.analysis import ModelChoice

type Arrays = dict[str, np.ndarray]
type Question = Callable[[Fitted, Inputs], Arrays]
ANSWERS = "answers.npz"
_one_at_a_time = threading.Lock()
"""A Dask worker may have several threads, and networks share their traced functions."""


def scores(fitted: Fitted, inputs: Inputs) -> Arrays:
    return {"": fitted.predict(inputs)}


def reliance(fitted: Fitted, inputs: Inputs) -> Arrays:
    """Each feature's mean absolute contribution to the scores."""
    parts = fitted.model.contributions(fitted.inputs(inputs)) if len(inputs) else {}
    return {
        "feature": np.array(list(parts), str),
        "size": np.array([np.abs(part).mean() for part in parts.values()]),
    }


def attention(fitted: Fitted, inputs: Inputs) -> Arrays:
    return dict(fitted.model.weights(fitted.inputs(inputs)))  # type: ignore[attr-defined]


def code() -> str:
    return fingerprints.of_code("models")


@dataclass(frozen=True)
class Job:
    """A fit and what is asked of it, or with `is_search` the search for its settings."""

    choice: ModelChoice
    train: Sample
    budget: Budget
    questions: Mapping[str, tuple[Question, Inputs]] = field(default_factory=dict)
    is_search: bool = False
    stored: str | None = None
    """The fingerprint of a fit that has been made already."""

    @cached_property
    def fit(self) -> str:
        """A fit's fingerprint holds its own arrays, settings and code, and nothing else."""
        settings = self.choice.model, self.choice.input, self.choice.settings, self.budget, self.is_search
        return self.stored or fingerprints.of(settings, self.train, code())

    @cached_property
    def fingerprint(self) -> str:
        asked = {name: (question.__name__, inputs) for name, (question, inputs) in self.questions.items()}
        return self.fit if self.is_search else fingerprints.of(self.fit, asked, code())


def execute(home: Home, expected_code: str, job: Job) -> None:
    if code() != expected_code:
        raise UserError("A worker runs other code or library versions than this run. Install the same on both.")
    if not home.settings_file.exists():
        raise UserError(f"A worker cannot see the home {home.path}. It must be on shared storage, at the same path.")
    objects = Objects(home)
    with _one_at_a_time, without_data(f"Fitting {job.choice.title}"), threadpool_limits(1):
        if job.is_search:
            objects.get(job.fit, lambda _: _search(job, home.store / "searches" / job.fit))
        else:
            fit = objects.get(job.fit, lambda folder: _fit(job, folder))
            objects.get(job.fingerprint, lambda folder: _answer(job, fit, folder))


def _search(job: Job, checkpoints: Path) -> Facts:
    checkpoints.mkdir(parents=True, exist_ok=True)
    settings = unfitted(job.choice).tune(job.train, job.budget, checkpoints)
    shutil.rmtree(checkpoints)
    return {"settings": json.loads(json.dumps(settings))}


def _fit(job: Job, folder: Path) -> Facts:
    unfitted(job.choice)  # Loading its libraries is no part of a fit's time.
    started = time.perf_counter()
    fitted, facts = Fitted.fit(job.choice, job.train, job.budget)
    seconds = time.perf_counter() - started
    fitted.save(folder)
    return {"epochs": facts.get("epochs"), "seconds": seconds}


def _answer(job: Job, fit: Output, folder: Path) -> Facts:
    """Always from the stored model, so that what is evaluated is what a user loads."""
    fitted = Fitted.load(fit.folder)
    answers = {
        name + part: array
        for name, (question, inputs) in job.questions.items()
        for part, array in question(fitted, inputs).items()
    }
    np.savez(folder / ANSWERS, allow_pickle=False, **answers)
    return fit.facts | {"fit": fit.fingerprint, "uses": [fit.fingerprint]}


def answers(output: Output) -> Arrays:
    with np.load(output.folder / ANSWERS) as stored:
        return dict(stored)
