"""A scikit-learn forest as plain arrays, so that it is stored and loaded without pickle."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numba
import numpy as np

LEAF = -1


@dataclass(frozen=True)
class Trees:
    """All trees' nodes, end to end. Every array but `roots` has one entry a node."""

    roots: np.ndarray
    children: np.ndarray
    """The left and the right child."""
    column: np.ndarray
    """The column that the node splits on, or `LEAF`."""
    threshold: np.ndarray
    is_missing_right: np.ndarray
    risk: np.ndarray

    @classmethod
    def from_sklearn(cls, forest: Any) -> Self:
        """From a fitted forest of two classes."""
        trees = [estimator.tree_ for estimator in forest.estimators_]
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])

        def joined(name: str) -> np.ndarray:
            return np.concatenate([getattr(tree, name) for tree in trees])

        children = np.column_stack([joined("children_left"), joined("children_right")])
        return cls(
            roots=roots,
            children=(children + np.repeat(roots, sizes)[:, None]).astype(np.int32),
            column=np.where(children[:, 0] < 0, LEAF, joined("feature")).astype(np.int32),
            threshold=joined("threshold"),
            is_missing_right=joined("missing_go_to_left") == 0,
            risk=joined("value")[:, 0, 1].copy(),
        )

    def predict(self, dense: np.ndarray) -> np.ndarray:
        """Each row's probability of the second class."""
        return self._descend(dense, np.empty((0, 0)))

    def contributions(self, dense: np.ndarray) -> np.ndarray:
        """Rows by columns: the change in risk at each split on a row's paths, credited to its column."""
        changes = np.zeros(dense.shape)
        self._descend(dense, changes)
        return changes / len(self.roots)

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez_compressed(file, **vars(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            return cls(**arrays)

    def _descend(self, dense: np.ndarray, changes: np.ndarray) -> np.ndarray:
        if dense.shape[1] <= self.column.max():
            raise ValueError("The forest was fitted on more columns than it was given.")
        # scikit-learn compares in single precision, which decides values that lie on a threshold.
        rows = np.ascontiguousarray(dense, np.float32)
        nodes = (self.children, self.column, self.threshold, self.is_missing_right, self.risk)
        return _total_risk(rows, changes, self.roots, *nodes) / len(self.roots)


@numba.njit(cache=True)
def _total_risk(
    rows: np.ndarray,
    changes: np.ndarray,
    roots: np.ndarray,
    children: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    is_missing_right: np.ndarray,
    risk: np.ndarray,
) -> np.ndarray:
    """Sums the leaves that each row reaches, and fills `changes` unless it is empty."""
    total = np.zeros(len(rows))
    block = 2048  # One tree and one block of rows stay in the processor's cache together.
    for start in range(0, len(rows), block):
        for root in roots:
            for row in range(start, min(start + block, len(rows))):
                node = root
                while column[node] != LEAF:
                    value = rows[row, column[node]]
                    is_right = is_missing_right[node] if np.isnan(value) else value > threshold[node]
                    child = children[node, np.int64(is_right)]
                    if len(changes):
                        changes[row, column[node]] += risk[child] - risk[node]
                    node = child
                total[row] += risk[node]
    return total
