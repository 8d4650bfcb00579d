"""Validation inside the training rows, by patient, for the models that tune themselves."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from ehr_assets.base.shapes import Feature, Inputs, Sample, Table
from ehr_assets.models.contract import Budget, Model

N_FOLDS = 5
ENOUGH_HELD_OUT_CASES = 1000
MAX_EXPLAINED_FEATURES = 1000

type Split = tuple[np.ndarray, np.ndarray]
"""Positions of the rows to fit on, and of the rows held out."""


class SelfTuning(Model):
    """A table model that is first tuned on inner splits and then fitted on every row."""

    @abstractmethod
    def search(self, train: Sample, splits: list[Split], budget: Budget) -> np.ndarray:
        """Chooses its complexity, and returns the log-odds that this gives `held_out(splits)`."""

    @abstractmethod
    def finish(self, train: Sample, budget: Budget) -> dict[str, float]:
        """Fits at the complexity that `search` chose, or at a cautious one if there was no search."""

    def fit(self, train: Sample, budget: Budget) -> dict[str, float]:
        train = with_unit_weights(train)
        with threadpool_limits(1):
            if splits := inner_splits(train, budget):
                self.search(train, splits, budget)
            return self.finish(train, budget)


def inner_splits(train: Sample, budget: Budget) -> list[Split]:
    """As many of five folds as hold out enough cases: all in a small study, one in a large one."""
    folds = train.inner_folds(N_FOLDS, budget.seed)
    splits = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(N_FOLDS)]
    usable = [(rows, held) for rows, held in splits if len(held) and len(np.unique(train.labels[rows])) == 2]
    wanted = ENOUGH_HELD_OUT_CASES * (5 if budget.is_thorough else 1)
    return usable[: int(np.ceil(N_FOLDS * wanted / n_rarer(train)))]


def held_out(splits: list[Split]) -> np.ndarray:
    return np.concatenate([held for _, held in splits])


def n_rarer(train: Sample) -> int:
    """Rows of the rarer class, which is what limits how much can be learned."""
    n_cases = int(np.count_nonzero(train.labels))
    return min(n_cases, len(train) - n_cases)


def with_unit_weights(train: Sample) -> Sample:
    """Weights that average 1, so that penalties mean the same whatever their scale."""
    return replace(train, weights=train.weights / train.weights.mean(dtype=np.float64))


def log_loss(train: Sample, rows: np.ndarray, log_odds: np.ndarray) -> float:
    losses = np.logaddexp(0, log_odds) - train.labels[rows] * log_odds
    return float(np.average(losses, weights=train.weights[rows]))


def table_of(inputs: Inputs) -> Table:
    assert inputs.table is not None, "The registry gives these models a table."
    return inputs.table


def named_columns(parts: sparse.csr_array, features: Sequence[Feature]) -> dict[str, np.ndarray]:
    """Rows-by-features contributions by name. Of a very wide table, those that matter most to these rows."""
    sizes = abs(parts).sum(axis=0)
    largest = np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), MAX_EXPLAINED_FEATURES)]
    return dict(zip((features[i].name for i in largest), parts[:, largest].T.toarray(), strict=True))
