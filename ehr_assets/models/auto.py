"""The default model: linear, boosted and sequence models, each tuned, then combined and calibrated."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import logit
from threadpoolctl import threadpool_limits

from ehr_assets.base.shapes import Inputs, Sample
from ehr_assets.models.blend import Blend
from ehr_assets.models.boosting import usual_learning_rate, usual_leaves
from ehr_assets.models.contract import Budget, Model
from ehr_assets.models.inner import (
    SelfTuning,
    Split,
    held_out,
    inner_splits,
    n_rarer,
    table_of,
    with_unit_weights,
)
from ehr_assets.models.logistic import Additive
from ehr_assets.models.registry import MODELS

MIN_CASES_TO_BLEND = 10
MIN_CASES_FOR_DEEP_TREES = 100
MIN_CASES_FOR_NETWORKS = 1000
"""With fewer, a network seldom adds to the table models. The `paper` profile tries from a quarter of this."""
MIN_STEPS_FOR_NETWORKS = 3


@dataclass(frozen=True)
class Trial:
    model: str
    settings: dict[str, Any] = field(default_factory=dict)
    is_on_grid: bool = False
    """A table model that is given the flattened series."""

    def build(self) -> Model:
        return (Additive if self.model == "additive" else MODELS[self.model].load())(**self.settings)

    def view(self, inputs: Inputs) -> Inputs:
        return Inputs(inputs.series.flatten()) if self.is_on_grid and inputs.series is not None else inputs


class Auto(Model):
    def fit(self, train: Sample, budget: Budget) -> dict[str, float]:
        train = with_unit_weights(train)
        splits = inner_splits(train, budget)
        if n_rarer(train) < MIN_CASES_TO_BLEND or not splits:
            # So few cases cannot tell models apart, nor calibrate one.
            self.trials, self.blend = {"ridge": Trial("logistic")}, Blend({"ridge": 1.0}, 0.0)
            self.members = {"ridge": self.trials["ridge"].build()}
            self.members["ridge"].fit(train, budget)
            return {"trials": 1, "weight_ridge": 1.0}
        trials = table_trials(train, budget) | network_trials(train, budget)
        models = {name: trial.build() for name, trial in trials.items()}
        samples = {name: replace(train, inputs=trial.view(train.inputs)) for name, trial in trials.items()}
        with threadpool_limits(1):
            scores = {name: _out_of_fold(models[name], samples[name], splits, budget) for name in trials}
            self.blend = _blend(scores, train, held_out(splits))
            self.trials = {name: trials[name] for name in self.blend.weights}
            self.members = {name: models[name] for name in self.trials}
            for name, model in self.members.items():
                (model.finish if isinstance(model, SelfTuning) else model.fit)(samples[name], budget)
        return {"trials": len(trials)} | {f"weight_{name}": each for name, each in self.blend.weights.items()}

    def predict(self, inputs: Inputs) -> np.ndarray:
        risks = {name: model.predict(self.trials[name].view(inputs)) for name, model in self.members.items()}
        return self.blend.risks({name: _log_odds(each) for name, each in risks.items()})

    def contributions(self, inputs: Inputs) -> dict[str, np.ndarray]:
        """Log-odds, from the members that read the table. What a sequence adds is not shared out."""
        total: dict[str, np.ndarray] = {}
        for name, model in self.members.items():
            if isinstance(model, SelfTuning) and not self.trials[name].is_on_grid:
                for feature, part in model.contributions(inputs).items():
                    total[feature] = total.get(feature, 0) + self.blend.weights[name] * part
        return total

    def save(self, folder: Path) -> None:
        plan = {
            "blend": asdict(self.blend),
            "trials": {name: asdict(each) for name, each in self.trials.items()},
        }
        (folder / "auto.json").write_text(json.dumps(plan), encoding="utf-8")
        for name, model in self.members.items():
            (folder / name).mkdir(exist_ok=True)
            model.save(folder / name)

    def restore(self, folder: Path) -> None:
        plan = json.loads((folder / "auto.json").read_text(encoding="utf-8"))
        self.blend = Blend(**plan["blend"])
        self.trials = {name: Trial(**trial) for name, trial in plan["trials"].items()}
        self.members = {name: trial.build() for name, trial in self.trials.items()}
        for name, model in self.members.items():
            model.restore(folder / name)


def table_trials(train: Sample, budget: Budget) -> dict[str, Trial]:
    """Models that err in different ways. Each also searches its own penalty or number of trees."""
    features = set(table_of(train.inputs).features)
    pace = {"learning_rate": max(usual_learning_rate(train, budget), 0.05 if budget.is_thorough else 0.1)}
    trials = {
        "ridge": Trial("logistic"),
        "lasso": Trial("logistic", {"penalty": "l1"}),
        "boosted": Trial("lightgbm"),
    }
    if any(feature.kind == "value" for feature in features):
        trials["additive"] = Trial("additive")
        trials["smooth_boosted"] = Trial("lightgbm", pace | {"has_random_cuts": True})
    if n_rarer(train) >= MIN_CASES_FOR_DEEP_TREES:
        deep = {"n_leaves": 4 * usual_leaves(train), "feature_share": 0.7}
        trials["deep_boosted"] = Trial("lightgbm", pace | deep)
    if budget.is_thorough:
        trials["shallow_boosted"] = Trial("lightgbm", {"n_leaves": 3, "learning_rate": 0.06})
    series = train.inputs.series
    if series is not None and features.isdisjoint(series.take(np.arange(0)).flatten().features):
        trials["grid_boosted"] = Trial("lightgbm", pace, is_on_grid=True)
        trials["grid_ridge"] = Trial("logistic", is_on_grid=True)
    return trials


def network_trials(train: Sample, budget: Budget) -> dict[str, Trial]:
    """Sequence models, where there are enough cases and the typical row has a sequence to read."""
    if n_rarer(train) < MIN_CASES_FOR_NETWORKS / (4 if budget.is_thorough else 1):
        return {}
    names = []
    visits, series = train.inputs.visits, train.inputs.series
    if visits is not None and np.median(np.diff(visits.offsets)) >= MIN_STEPS_FOR_NETWORKS:
        names.append("gru")
    if series is not None:
        is_observed = ~np.isnan(series.values).all(axis=2)
        if np.median(is_observed.sum(axis=1)) >= MIN_STEPS_FOR_NETWORKS:
            names.append("attention" if is_observed.mean() < 0.5 else "tsf_cnn")
    return {name: Trial(name) for name in names}


def _out_of_fold(model: Model, train: Sample, splits: list[Split], budget: Budget) -> np.ndarray:
    """Log-odds of the held-out rows. A network is dear, so a quick fit tries it on the first split alone."""
    if isinstance(model, SelfTuning):
        return model.search(train, splits, budget)
    risks = []
    for rows, held in splits if budget.is_thorough else splits[:1]:
        fresh = type(model)()
        fresh.fit(train.take(rows), budget)
        risks.append(fresh.predict(train.inputs.take(held)))
    return _log_odds(np.concatenate(risks))


def _blend(scores: dict[str, np.ndarray], train: Sample, held: np.ndarray) -> Blend:
    """On the rows that every member scored; then again on more rows, if those that scored fewer drop out."""
    n_rows = min(map(len, scores.values()))
    rows = held[:n_rows]
    blend = Blend.fit({name: each[:n_rows] for name, each in scores.items()}, train.labels[rows], train.weights[rows])
    if min(len(scores[name]) for name in blend.weights) > n_rows:
        return _blend({name: each for name, each in scores.items() if len(each) > n_rows}, train, held)
    return blend


def _log_odds(risks: np.ndarray) -> np.ndarray:
    return logit(risks.astype(np.float64).clip(1e-9, 1 - 1e-9))
