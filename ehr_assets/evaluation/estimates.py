"""Every metric of one set of rows, however often each row is drawn."""

from collections.abc import Collection

import numpy as np
import polars as pl
from scipy import optimize
from scipy.special import expit, logit

from ehr_assets.evaluation.ranking import Ranking, ratio

ONE_CLASS = "needs both cases and non-cases"
UNDEFINED_BECAUSE = {
    "auroc": ONE_CLASS,
    "auprc": ONE_CLASS,
    "brier": "there are no rows",
    "accuracy": "there are no rows",
    "f1": "there are no cases, and nobody is flagged",
    "precision": "nobody is flagged",
    "recall": "there are no cases",
    "specificity": "there are no non-cases",
    "calibration_slope": "needs cases and non-cases whose scores overlap",
    "calibration_intercept": ONE_CLASS,
    "observed_over_expected": "every score is zero",
}
AT_THRESHOLD = {"accuracy", "f1", "precision", "recall", "specificity"}
SCORE_LIMIT = 1e-6
"""Scores are kept this far from 0 and 1, where the log-odds are infinite."""

type Estimates = dict[str, np.ndarray]


class Estimator:
    """Does the sorting and fitting once. Beyond the ranking, each metric is a function of weighted sums."""

    def __init__(self, rows: pl.DataFrame, names: Collection[str]) -> None:
        self.names = names
        labels, scores, self.weights = rows.select("label", "score", "weight").cast(pl.Float64).to_numpy().T
        self.ranking = Ranking(labels, scores)
        terms = {"cases": labels, "controls": 1 - labels, "expected": scores, "error": (scores - labels) ** 2}
        if AT_THRESHOLD.intersection(names):
            flagged = (rows["score"] >= rows["threshold"]).to_numpy()
            terms |= {"true": flagged * labels, "false": flagged * (1 - labels)}
        log_odds = logit(scores.clip(SCORE_LIMIT, 1 - SCORE_LIMIT))
        if "calibration_intercept" in names:
            self.intercept = _intercept(labels, log_odds, self.weights)
            risks = expit(self.intercept + log_odds)
            terms |= {"shift_gradient": labels - risks, "shift_curvature": risks * (1 - risks)}
        if "calibration_slope" in names:
            level, self.slope = _line(labels, log_odds, self.weights)
            risks = expit(level + self.slope * log_odds)
            terms |= {f"gradient_{k}": (labels - risks) * log_odds**k for k in range(2)}
            terms |= {f"curvature_{k}": risks * (1 - risks) * log_odds**k for k in range(3)}
        self.term_names, self.terms = list(terms), np.array(list(terms.values()))

    def __call__(self, draws: np.ndarray) -> Estimates:
        """From resamples by rows of how often each was drawn: a value a resample, NaN if undefined."""
        weights = draws * self.weights
        sums = dict(zip(self.term_names, self.terms @ weights.T, strict=True))
        found = {
            "brier": ratio(sums["error"], sums["cases"] + sums["controls"]),
            "observed_over_expected": ratio(sums["cases"], sums["expected"]),
        }
        if "auroc" in self.names or "auprc" in self.names:
            found["auroc"], found["auprc"] = self.ranking.areas(weights)
        if "true" in sums:
            found |= _at_threshold(sums["true"], sums["false"], sums["cases"], sums["controls"])
        found |= self._calibration(sums)
        return {name: found[name] for name in self.names}

    def _calibration(self, sums: Estimates) -> Estimates:
        """One Newton step from the fit to all rows: a refit to first order, which cannot diverge."""
        found = {}
        if "calibration_intercept" in self.names:
            step = ratio(sums["shift_gradient"], sums["shift_curvature"])
            found["calibration_intercept"] = self.intercept + step
        if "calibration_slope" in self.names:
            h0, h1, h2 = (sums[f"curvature_{k}"] for k in range(3))
            step = ratio(h0 * sums["gradient_1"] - h1 * sums["gradient_0"], h0 * h2 - h1**2)
            found["calibration_slope"] = self.slope + step
        has_both = (sums["cases"] > 0) & (sums["controls"] > 0)
        return {name: np.where(has_both, values, np.nan) for name, values in found.items()}


def _at_threshold(true: np.ndarray, false: np.ndarray, cases: np.ndarray, controls: np.ndarray) -> Estimates:
    return {
        "accuracy": ratio(true + controls - false, cases + controls),
        "f1": ratio(2 * true, true + false + cases),
        "precision": ratio(true, true + false),
        "recall": ratio(true, cases),
        "specificity": 1 - ratio(false, controls),
    }


def _intercept(labels: np.ndarray, log_odds: np.ndarray, weights: np.ndarray) -> float:
    """Calibration in the large: the shift in log-odds that makes the expected cases equal the observed."""
    if labels.min() == labels.max():
        return np.nan
    return float(optimize.brentq(lambda shift: weights @ (labels - expit(shift + log_odds)), -50, 50))


def _line(labels: np.ndarray, log_odds: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The logistic regression of the outcome on the scores' log-odds."""
    cases, controls = log_odds[labels == 1], log_odds[labels == 0]
    if not (len(cases) and len(controls) and cases.min() < controls.max() and controls.min() < cases.max()):
        return np.nan, np.nan
    centre, spread = log_odds.mean(), log_odds.std()
    design = np.array([np.ones_like(log_odds), (log_odds - centre) / spread])
    shares = weights / weights.sum()

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        fitted = line @ design
        gradient = design @ (shares * (expit(fitted) - labels))
        return shares @ (np.logaddexp(0, fitted) - labels * fitted), gradient

    def curvature(line: np.ndarray) -> np.ndarray:
        risks = expit(line @ design)
        return design * (shares * risks * (1 - risks)) @ design.T

    options = {"gtol": 1e-7}
    fit = optimize.minimize(loss, [centre, spread], jac=True, hess=curvature, method="trust-exact", options=options)
    return fit.x[0] - fit.x[1] * centre / spread, fit.x[1] / spread
