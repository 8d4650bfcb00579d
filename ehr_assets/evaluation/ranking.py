"""Measures that depend only on the order of the scores. One sort serves any number of reweightings."""

import numpy as np


class Ranking:
    """Rows from the highest score down. Methods take weightings by rows, and give NaN if undefined."""

    def __init__(self, labels: np.ndarray, scores: np.ndarray) -> None:
        order = np.argsort(-scores, kind="stable")
        self.cases, self.controls = order[labels[order] > 0], order[labels[order] == 0]
        cases, controls = -scores[self.cases], -scores[self.controls]
        self._controls_above = np.searchsorted(controls, cases, "left")
        self._controls_flagged = np.searchsorted(controls, cases, "right")
        self._cases_flagged = np.searchsorted(cases, cases, "right")

    def areas(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """AUROC, in which a tie counts half, and AUPRC as average precision."""
        cases, true, false = self._totals(weights)
        flagged_true = true.take(self._cases_flagged, axis=1)
        flagged_false = false.take(self._controls_flagged, axis=1)
        outranking = (false.take(self._controls_above, axis=1) + flagged_false) / 2
        precision = flagged_true / np.maximum(flagged_true + flagged_false, np.finfo(float).tiny)
        roc = 1 - ratio(np.vecdot(cases, outranking), true[:, -1] * false[:, -1])
        return roc, np.where(np.isnan(roc), np.nan, ratio(np.vecdot(cases, precision), true[:, -1]))

    def f1_at_each_case(self, weights: np.ndarray) -> np.ndarray:
        """F1 when the threshold is each of `cases`' scores in turn."""
        _, true, false = self._totals(weights)
        found = true[:, self._cases_flagged]
        return ratio(2 * found, found + false[:, self._controls_flagged] + true[:, -1:])

    def _totals(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The cases' weights, and running totals from zero for cases and for controls."""
        cases, controls = weights.take(self.cases, axis=1), weights.take(self.controls, axis=1)
        true, false = (np.cumulative_sum(each, axis=1, dtype=float, include_initial=True) for each in (cases, controls))
        return cases, true, false


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """NaN where there is nothing to divide by."""
    return top / np.where(bottom > 0, bottom, np.nan)
