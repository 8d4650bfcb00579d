"""Hyperband (Li et al. 2018): keras-tuner proposes the trials, and each is an ordinary fit."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import keras_tuner
import numpy as np
from keras_tuner.engine.base_tuner import BaseTuner

from ehr_assets.base import seeds
from ehr_assets.base.shapes import Sample
from ehr_assets.models.contract import Budget, Model

MAX_EPOCHS = 30
FACTOR = 3
ONE_PATIENT_IN = 5

type Choices = dict[str, tuple[Any, ...]]


def search(model: Model, choices: Choices, train: Sample, budget: Budget, checkpoints: Path) -> dict[str, Any]:
    """The settings with the lowest validation loss, or none if the model's own do as well.

    Settings that the user gave are left alone. The proposals follow from the seed and the losses so far, so a
    stopped search resumes by replaying the losses that it kept in `checkpoints`.
    """
    given = model.settings.model_dump(exclude_unset=True)
    defaults = {name: getattr(model.settings, name) for name in choices if name not in given}
    if not defaults:
        return {}
    folds = train.inner_folds(ONE_PATIENT_IN, seeds.derive(budget.seed, "hyperband"))
    sample = train.take(np.flatnonzero(folds == 0))
    max_epochs = min(MAX_EPOCHS, budget.max_epochs)
    checkpoints.mkdir(parents=True, exist_ok=True)

    def loss_of(settings: dict[str, Any], n_epochs: int) -> float:
        trial = json.dumps([type(model).__name__, given | settings, n_epochs, budget.seed], sort_keys=True)
        path = checkpoints / f"{hashlib.sha256(trial.encode()).hexdigest()[:16]}.txt"
        if not path.exists():
            facts = type(model)(**given, **settings).fit(sample, replace(budget, max_epochs=n_epochs))
            draft = path.with_suffix(".draft")
            draft.write_text(repr(facts["loss"]))
            draft.replace(path)
        return float(path.read_text())

    best, best_loss = {}, loss_of({}, max_epochs)
    oracle = keras_tuner.oracles.HyperbandOracle(
        keras_tuner.Objective("loss", "min"),
        max_epochs,
        FACTOR,
        seed=seeds.derive(budget.seed, "trials") or 1,
        hyperparameters=_space(choices, defaults),
    )
    oracle.verbose = 0
    with TemporaryDirectory(dir=checkpoints) as scratch:
        BaseTuner(oracle, directory=scratch)  # Gives the oracle its folder.
        while (trial := oracle.create_trial("only")).status == "RUNNING":
            drawn = trial.hyperparameters.values
            settings = {name: _assemble(name, default, drawn) for name, default in defaults.items()}
            loss = loss_of(settings, drawn["tuner/epochs"])
            oracle.update_trial(trial.trial_id, {"loss": loss})
            trial.status = "COMPLETED"
            oracle.end_trial(trial)
            if loss < best_loss:
                best, best_loss = settings, loss
    return best


def _space(choices: Choices, defaults: dict[str, Any]) -> keras_tuner.HyperParameters:
    """A setting with one value a layer is drawn for each layer."""
    space = keras_tuner.HyperParameters()
    for name, default in defaults.items():
        for layer in range(np.size(default)):
            space.Choice(f"{name}.{layer}", choices[name])
    return space


def _assemble(name: str, default: Any, drawn: dict[str, Any]) -> Any:
    values = [drawn[f"{name}.{layer}"] for layer in range(np.size(default))]
    return values if isinstance(default, tuple) else values[0]
