"""A table as the finite, scaled numbers that a linear model or a forest needs. It stays sparse."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from scipy import sparse

from ehr_assets.base.shapes import Table

VALUE_SD = 0.5
"""The spread of an even flag, so that one penalty weighs values and flags alike."""
BASELINE_GAIN = 3.0
"""Age, sex and the main measure are known to matter, so they are shrunk less than the rest."""
BEND_QUANTILES = (0.2, 0.5, 0.8)
MIN_VALUES_TO_BEND = 50

type Term = tuple[int, float, float, float, float]
"""Source column, low, high, centre and gain."""


@dataclass(frozen=True)
class Encoding:
    """Column `i` is `(clip(x, low, high) - centre) * gain` of column `source[i]`, or 0 without an entry.

    So an unknown value takes the mean, and a column clipped to [1, 1] says whether it was known.
    """

    source: np.ndarray
    low: np.ndarray
    high: np.ndarray
    centre: np.ndarray
    gain: np.ndarray

    @classmethod
    def fit(cls, table: Table, *, has_bends: bool = False) -> Self:
        """`has_bends` adds piecewise-linear terms, for risks that are not a straight line in a value."""
        columns = _logged(table).tocsc()
        terms: list[Term] = []
        patterns: set[bytes] = set()
        for i, feature in enumerate(table.features):
            entries = slice(columns.indptr[i], columns.indptr[i + 1])
            values = columns.data[entries]
            gain = BASELINE_GAIN if feature.is_baseline else 1.0
            if not len(values):
                continue
            if feature.kind != "value":
                terms.append((i, 0, values.max(), 0, gain / max(values.mean(), 1)))
                continue
            terms += _value_terms(i, values, gain, has_bends)
            # A measure's summaries are known together, and one indicator serves them all.
            pattern = columns.indices[entries].tobytes()
            if len(values) < len(table) and pattern not in patterns:
                patterns.add(pattern)
                terms.append((i, 1, 1, 0, 1))
        source, *rest = np.array(terms, np.float64).reshape(-1, 5).T
        return cls(source.astype(np.int64), *rest)

    def apply(self, table: Table) -> sparse.csr_array:
        matrix = _logged(table)[:, self.source]
        matrix.sort_indices()
        at = matrix.indices
        matrix.data = (np.clip(matrix.data, self.low[at], self.high[at]) - self.centre[at]) * self.gain[at]
        positions = sparse.safely_cast_index_arrays(matrix, np.int32)
        return sparse.csr_array((matrix.data, *positions), matrix.shape)

    def take(self, columns: np.ndarray) -> Self:
        """Only these output columns."""
        return type(self)(*(array[columns] for array in vars(self).values()))

    def by_source(self, n_features: int) -> sparse.csr_array:
        """The matrix that adds output columns up by the feature that they came from."""
        n_terms = len(self.source)
        return sparse.csr_array((np.ones(n_terms), (np.arange(n_terms), self.source)), (n_terms, n_features))

    def save(self, folder: Path) -> None:
        np.savez(folder / "encoding.npz", **vars(self))

    @classmethod
    def load(cls, folder: Path) -> Self:
        with np.load(folder / "encoding.npz") as arrays:
            return cls(**arrays)


def _logged(table: Table) -> sparse.csr_array:
    """Counts on a log scale: the tenth visit says less than the first."""
    matrix = table.values.astype(np.float64)
    is_count = np.array([feature.kind == "count" for feature in table.features], bool)
    np.log1p(matrix.data, out=matrix.data, where=is_count[matrix.indices])
    return matrix


def _value_terms(column: int, values: np.ndarray, gain: float, has_bends: bool) -> list[Term]:
    # A mistyped result must not set the scale. For a normal measure the fences lie 3.8 SD out.
    bottom, top, *bends = np.quantile(values, [0.1, 0.9, *BEND_QUANTILES])
    low, high = (2 * bottom - top, 2 * top - bottom) if top > bottom else (values.min(), values.max())
    values = values.clip(low, high)
    least, most = values.min(), values.max()
    if least == most:
        return []
    unit = VALUE_SD / values.std()
    terms = [(column, low, high, values.mean(), gain * unit)]
    if has_bends and len(values) >= MIN_VALUES_TO_BEND:
        for bend in sorted({bend for bend in bends if least < bend < most}):
            ends = (low, bend) if bend < bends[1] else (bend, high)
            terms.append((column, *ends, values.clip(*ends).mean(), unit))
    return terms
