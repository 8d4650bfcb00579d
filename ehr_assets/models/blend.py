"""Several models' log-odds combined and calibrated in one regression on their out-of-fold scores."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import optimize
from scipy.special import expit

PRIOR_SD = 0.15
"""How far a weight may lie from an equal share. Few cases give a plain average; many, the best mix."""
MIN_WEIGHT = 0.05
"""A model that adds less is not worth fitting and storing."""


@dataclass(frozen=True)
class Blend:
    weights: dict[str, float]
    intercept: float

    @classmethod
    def fit(cls, log_odds: dict[str, np.ndarray], labels: np.ndarray, row_weights: np.ndarray) -> Self:
        """Weights are never negative. Their sum is free, which corrects the calibration slope."""
        columns = np.array(list(log_odds.values()))
        means = columns.mean(axis=1)
        design = np.vstack([np.ones(len(labels)), columns - means[:, None]])
        prior = np.array([means.mean(), *np.full(len(columns), 1 / len(columns))])
        precision = np.array([1, *np.full(len(columns), PRIOR_SD**-2)])

        def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
            fitted, pull = line @ design, precision * (line - prior)
            total = row_weights @ (np.logaddexp(0, fitted) - labels * fitted) + pull @ (line - prior) / 2
            return total, design @ (row_weights * (expit(fitted) - labels)) + pull

        bounds = [(None, None), *[(0, None)] * len(columns)]
        level, *weights = optimize.minimize(loss, prior, jac=True, method="L-BFGS-B", bounds=bounds).x.tolist()
        if len(weights) > 1 and min(weights) < MIN_WEIGHT:
            weakest = list(log_odds)[np.argmin(weights)]
            return cls.fit({name: each for name, each in log_odds.items() if name != weakest}, labels, row_weights)
        return cls(dict(zip(log_odds, weights, strict=True)), float(level - means @ weights))

    def risks(self, log_odds: dict[str, np.ndarray]) -> np.ndarray:
        return expit(self.intercept + sum(weight * log_odds[name] for name, weight in self.weights.items()))
