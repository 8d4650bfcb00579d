"""A random forest whose leaves are large enough to estimate a risk."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import PositiveInt
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier

from ehr_assets.base.frozen import Frozen
from ehr_assets.base.shapes import Inputs, Sample
from ehr_assets.models.contract import Budget, Model
from ehr_assets.models.encoding import Encoding
from ehr_assets.models.inner import n_rarer, named_columns, table_of
from ehr_assets.models.trees import LEAF, Trees

MAX_DENSE_CELLS = 30_000_000
MAX_ROWS_A_TREE = 20_000


class ForestSettings(Frozen):
    n_trees: PositiveInt | None = None
    """By default 150, or 500 under the `paper` profile."""
    min_rows_per_leaf: PositiveInt | None = None
    """By default from 3 to 30: more in a large study, or with a rare outcome."""


class RandomForest(Model):
    Settings = ForestSettings

    def fit(self, train: Sample, budget: Budget) -> dict[str, float]:
        table = table_of(train.inputs)
        min_rows = self.settings.min_rows_per_leaf or _usual_leaf(train)
        encoding = Encoding.fit(table)
        matrix = encoding.apply(table).astype(np.float32)
        # A code too rare to fill a leaf would only crowd out the columns that can split.
        usable = np.flatnonzero(matrix.count_nonzero(axis=0) >= min_rows)
        matrix = matrix[:, usable] if len(usable) else sparse.csr_array((len(train), 1), dtype=np.float32)
        forest = RandomForestClassifier(
            self.settings.n_trees or (500 if budget.is_thorough else 150),
            criterion="entropy",
            min_samples_leaf=min_rows,
            max_samples=min(len(train), MAX_ROWS_A_TREE * (5 if budget.is_thorough else 1)),
            random_state=budget.seed,
        )
        is_small = np.prod(matrix.shape) <= MAX_DENSE_CELLS
        forest.fit(matrix.toarray(order="F") if is_small else matrix, train.labels, train.weights)
        trees = Trees.from_sklearn(forest)
        used = np.unique(trees.column[trees.column != LEAF])
        renumbered = np.where(trees.column == LEAF, LEAF, np.searchsorted(used, trees.column))
        self.encoding = encoding.take(usable[used])
        self.trees = replace(trees, column=renumbered.astype(np.int32))
        return {"trees": len(trees.roots)}

    def predict(self, inputs: Inputs) -> np.ndarray:
        return np.concatenate([self.trees.predict(block) for block in self._blocks(inputs)])

    def contributions(self, inputs: Inputs) -> dict[str, np.ndarray]:
        """Changes in risk from the training average."""
        features = table_of(inputs).features
        terms = sparse.vstack([sparse.csr_array(self.trees.contributions(x)) for x in self._blocks(inputs)])
        return named_columns(terms @ self.encoding.by_source(len(features)), features)

    def save(self, folder: Path) -> None:
        self.encoding.save(folder)
        self.trees.save(folder / "trees.npz")

    def restore(self, folder: Path) -> None:
        self.encoding, self.trees = Encoding.load(folder), Trees.load(folder / "trees.npz")

    def _blocks(self, inputs: Inputs) -> Iterator[np.ndarray]:
        matrix = self.encoding.apply(table_of(inputs)).astype(np.float32)
        n_rows = MAX_DENSE_CELLS // max(matrix.shape[1], 1)
        for start in range(0, max(len(inputs), 1), n_rows):
            yield matrix[start : start + n_rows].toarray()


def _usual_leaf(train: Sample) -> int:
    rows_per_case = len(train) / n_rarer(train)
    return int(np.clip(max(rows_per_case, np.sqrt(len(train)) / 6), 3, 30))
