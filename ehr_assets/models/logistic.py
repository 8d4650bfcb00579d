"""Penalised logistic regression, and the baseline that every result stands beside."""

from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
from scipy import sparse
from scipy.special import expit

from ehr_assets.base.frozen import Frozen
from ehr_assets.base.shapes import Inputs, Sample, Table
from ehr_assets.models.contract import Budget
from ehr_assets.models.encoding import Encoding
from ehr_assets.models.inner import (
    SelfTuning,
    Split,
    held_out,
    log_loss,
    n_rarer,
    named_columns,
    table_of,
    with_unit_weights,
)
from ehr_assets.models.logistic_solvers import L1Solver, L2Solver, Solver

N_STRENGTHS = 12
MIN_GAIN = 0.0003
CLEAR_LOSS = 0.005
"""The search ends when two steps each cut the loss by under `MIN_GAIN` of itself, or one adds this share."""


class LogisticSettings(Frozen):
    penalty: Literal["l2", "l1"] = "l2"
    """`l2` shrinks every coefficient; `l1` sets most to zero. Inner validation chooses the strength."""


class Logistic(SelfTuning):
    Settings: ClassVar[type[Frozen]] = LogisticSettings
    has_bends = False
    strength = 1.0

    def search(self, train: Sample, splits: list[Split], budget: Budget) -> np.ndarray:
        """Weakens the penalty step by step, until the held-out loss stops falling."""
        table = self._table(train.inputs)
        matrix = Encoding.fit(table, has_bends=self.has_bends).apply(table)
        folds = [(self._create_solver(budget), _compact(matrix[rows]), rows, matrix[held]) for rows, held in splits]
        best_loss, best_log_odds, n_idle = np.inf, np.empty(0), 0
        for strength in self._strengths(n_rarer(train)):
            parts = []
            for solver, fitting, rows, held in folds:
                slopes, intercept = solver.fit_coefficients(strength, fitting, train.labels[rows], train.weights[rows])
                parts.append(held @ slopes + intercept)
            loss = log_loss(train, held_out(splits), np.concatenate(parts))
            # A penalty that still admits no feature says nothing about weaker ones.
            n_idle = n_idle + 1 if loss > (1 - MIN_GAIN) * best_loss and slopes.any() else 0
            if loss < best_loss:
                best_loss, best_log_odds, self.strength = loss, np.concatenate(parts), strength
            if n_idle == 2 or loss > (1 + CLEAR_LOSS) * best_loss:
                break
        return best_log_odds

    def finish(self, train: Sample, budget: Budget) -> dict[str, float]:
        table = self._table(train.inputs)
        encoding = Encoding.fit(table, has_bends=self.has_bends)
        matrix = _compact(encoding.apply(table))
        solver = self._create_solver(budget)
        slopes, self.intercept = solver.fit_coefficients(self.strength, matrix, train.labels, train.weights)
        used = np.flatnonzero(slopes)
        self.encoding, self.slopes = encoding.take(used), slopes[used]
        return {"penalty_strength": self.strength, "coefficients": len(used)}

    def predict(self, inputs: Inputs) -> np.ndarray:
        return expit(self.encoding.apply(self._table(inputs)) @ self.slopes + self.intercept)

    def contributions(self, inputs: Inputs) -> dict[str, np.ndarray]:
        """Log-odds, against a patient with average values and no codes."""
        table = self._table(inputs)
        terms = self.encoding.apply(table) @ sparse.diags_array(self.slopes)
        return named_columns(terms @ self.encoding.by_source(len(table.features)), table.features)

    def save(self, folder: Path) -> None:
        self.encoding.save(folder)
        np.savez(folder / "coefficients.npz", slopes=self.slopes, intercept=self.intercept)

    def restore(self, folder: Path) -> None:
        self.encoding = Encoding.load(folder)
        with np.load(folder / "coefficients.npz") as arrays:
            self.slopes, self.intercept = arrays["slopes"], float(arrays["intercept"])

    def _table(self, inputs: Inputs) -> Table:
        return table_of(inputs)

    def _strengths(self, n_cases: int) -> np.ndarray:
        """From a penalty that leaves little standing. The evidence for a coefficient grows with the cases."""
        if self.settings.penalty == "l1":
            return 2 * np.sqrt(n_cases) / 1.8 ** np.arange(N_STRENGTHS)
        return 10 * np.sqrt(n_cases) / 2.5 ** np.arange(N_STRENGTHS)

    def _create_solver(self, budget: Budget) -> Solver:
        return L1Solver(budget.seed) if self.settings.penalty == "l1" else L2Solver(tolerance=1e-5)


class Additive(Logistic):
    """Logistic regression in which each value's effect may bend, as a U-shaped risk does."""

    has_bends = True


class Baseline(Logistic):
    """Age, sex and the main measure's last value, with only enough penalty to keep a separated fit finite."""

    Settings = Frozen

    def fit(self, train: Sample, budget: Budget) -> dict[str, float]:
        self.strength = 0.1
        return self.finish(with_unit_weights(train), budget)

    def _table(self, inputs: Inputs) -> Table:
        table = table_of(inputs)
        return table.align([feature for feature in table.features if feature.is_baseline])

    def _create_solver(self, budget: Budget) -> Solver:
        return L2Solver(tolerance=1e-8)


def _compact(matrix: sparse.csr_array) -> sparse.csr_array | np.ndarray:
    """Dense where that is no larger, since its products are several times quicker."""
    return matrix.toarray() if 3 * matrix.nnz > 2 * np.prod(matrix.shape) else matrix
