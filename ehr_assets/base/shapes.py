"""The three shapes in which features reach a model, and the labelled sample that carries them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from scipy import sparse

from ehr_assets.base import seeds

type Shape = Literal["table", "series", "visits"]


@dataclass(frozen=True)
class Feature:
    name: str
    label: str = ""
    """Its clinical name, for reports."""
    domain: str = ""
    kind: Literal["flag", "count", "value"] = "value"
    """An absent flag or count is zero. An absent value is unknown."""
    is_baseline: bool = False
    """Age, sex, or the last value of the study's main measure."""
    is_extra: bool = False
    """Over a look-back that the study did not ask for, and that only `auto` is given."""


def _align(matrix: sparse.csr_array, have: Sequence[Feature], want: Sequence[Feature]) -> sparse.csr_array:
    position = {feature.name: i for i, feature in enumerate(want)}
    columns = np.array([position.get(feature.name, -1) for feature in have], np.int32)[matrix.indices]
    is_kept = columns >= 0
    offsets = np.concatenate([[0], np.cumsum(is_kept)])[matrix.indptr].astype(matrix.indptr.dtype)
    aligned = sparse.csr_array((matrix.data[is_kept], columns[is_kept], offsets), (matrix.shape[0], len(want)))
    aligned.sort_indices()
    return aligned


@dataclass(frozen=True)
class Table:
    """Rows by features, float32. A value that is really zero is stored, which tells it from an unknown."""

    values: sparse.csr_array
    features: tuple[Feature, ...]

    def __len__(self) -> int:
        return int(self.values.shape[0])

    @classmethod
    def from_dense(cls, values: np.ndarray, features: Sequence[Feature]) -> Self:
        """NaN marks an unknown value."""
        is_value = np.array([feature.kind == "value" for feature in features], bool)
        rows, columns = np.nonzero(~np.isnan(values) & (is_value | (values != 0)))
        data = values[rows, columns].astype(np.float32)
        positions = (rows.astype(np.int32), columns.astype(np.int32))
        return cls(sparse.csr_array((data, positions), values.shape), tuple(features))

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values[rows])

    def align(self, features: Sequence[Feature]) -> Self:
        """Exactly these columns, matched by name; one that we lack is empty."""
        return replace(self, values=_align(self.values, self.features, features), features=tuple(features))


@dataclass(frozen=True)
class Series:
    """Rows by steps by measures, float32, oldest step first. NaN is the missing mask."""

    values: np.ndarray
    features: tuple[Feature, ...]

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values[rows])

    def flatten(self) -> Table:
        """One column for each step and measure, counted back from the last step."""
        n_rows, n_steps, n_measures = self.values.shape
        features = [
            replace(feature, name=f"{feature.name}@-{back}", label=f"{feature.label}, {back} steps back")
            for back in reversed(range(n_steps))
            for feature in self.features
        ]
        return Table.from_dense(self.values.reshape(n_rows, n_steps * n_measures), features)


@dataclass(frozen=True)
class Visits:
    """All rows' visits stacked, oldest first: row `i` owns `offsets[i]:offsets[i + 1]`, which may be empty."""

    values: sparse.csr_array
    """Visits by features; every entry is 1."""
    offsets: np.ndarray
    days_before_cutoff: np.ndarray
    """One float32 for each visit."""
    features: tuple[Feature, ...]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def take(self, rows: np.ndarray) -> Self:
        lengths = np.diff(self.offsets)[rows]
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        visits = np.repeat(self.offsets[rows] - offsets[:-1], lengths) + np.arange(offsets[-1])
        days = self.days_before_cutoff[visits]
        return replace(self, values=self.values[visits], offsets=offsets, days_before_cutoff=days)

    def align(self, features: Sequence[Feature]) -> Self:
        """Exactly these columns, matched by name; one that we lack is empty."""
        return replace(self, values=_align(self.values, self.features, features), features=tuple(features))


@dataclass(frozen=True)
class Inputs:
    """The same rows in each shape that is at hand."""

    table: Table | None = None
    series: Series | None = None
    visits: Visits | None = None

    def shapes(self) -> dict[str, Table | Series | Visits]:
        return {name: shape for name, shape in vars(self).items() if shape is not None}

    def __len__(self) -> int:
        return len(next(iter(self.shapes().values())))

    def take(self, rows: np.ndarray) -> Inputs:
        """The rows at these positions."""
        return Inputs(*(None if shape is None else shape.take(rows) for shape in vars(self).values()))


@dataclass(frozen=True)
class Sample:
    """Labelled rows. A patient may own several."""

    inputs: Inputs
    labels: np.ndarray
    weights: np.ndarray
    patient_ids: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> Sample:
        """The rows at these positions."""
        return Sample(self.inputs.take(rows), self.labels[rows], self.weights[rows], self.patient_ids[rows])

    def inner_folds(self, n_folds: int, seed: int) -> np.ndarray:
        """Each row's fold for tuning or early stopping: by patient, with the cases dealt out evenly."""
        patients, owner = np.unique(self.patient_ids, return_inverse=True)
        is_case = np.bincount(owner, self.labels, len(patients)) > 0
        order = np.lexsort((seeds.hashes(seed, "inner", ids=map(str, patients)), ~is_case))
        folds = np.empty(len(patients), np.int64)
        folds[order] = np.arange(len(patients)) % n_folds
        return folds[owner]
