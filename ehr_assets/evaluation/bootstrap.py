"""The patient bootstrap: a patient's rows are drawn together, since they are not independent."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from ehr_assets.base import seeds
from ehr_assets.evaluation.estimates import Estimates, Estimator
from ehr_assets.evaluation.ranking import ratio

CELLS_AT_ONCE = 250_000
MIN_DEFINED_SHARE = 0.9
"""Below this share of resamples with a value, the rest say little about the spread."""
NO_INTERVAL = "too few patients or cases for an interval"


@dataclass(frozen=True)
class Bootstrap:
    """The same seed and patients give the same resamples, so two models' results can be paired."""

    n_patients: int
    n_bootstraps: int
    seed: int

    def run(self, rows: pl.DataFrame, names: Collection[str], *, average_folds: bool) -> Estimates:
        """For one model's rows, from `number_patients`: each metric as observed, then in each resample."""
        rows = rows.sort("patient", "score", "label", "weight")
        folds = split_folds(rows, average_folds=average_folds)
        estimators = [(Estimator(fold, names), fold["patient"].to_numpy().astype(np.intp)) for fold in folds]
        blocks = []
        for draws in self._draws(widest=max(self.n_patients, *map(len, folds))):
            found = [estimator(draws.take(patients, axis=1)) for estimator, patients in estimators]
            values = np.array([[each[name] for name in names] for each in found])
            blocks.append(ratio(np.nansum(values, axis=0), np.isfinite(values).sum(axis=0)))
        return dict(zip(names, np.concatenate(blocks, axis=1), strict=True))

    def usable(self, resampled: np.ndarray) -> np.ndarray | None:
        """The resamples that have a value, or None where they cannot support an interval."""
        defined = resampled[np.isfinite(resampled)]
        is_enough = self.n_patients > 1 and len(defined) >= max(MIN_DEFINED_SHARE * len(resampled), 2)
        return defined if is_enough else None

    def _draws(self, widest: int) -> Iterator[np.ndarray]:
        """How often each patient is drawn, a few resamples at a time so that memory stays bounded."""
        n, rng = self.n_patients, np.random.default_rng(seeds.derive(self.seed, "bootstrap"))
        yield np.ones((1, n), np.uint8)
        step = max(CELLS_AT_ONCE // widest, 1)
        for start in range(0, self.n_bootstraps, step):
            block = range(min(step, self.n_bootstraps - start))
            yield np.array([np.bincount(rng.integers(n, size=n), minlength=n) for _ in block], np.uint8)


def number_patients(rows: pl.DataFrame) -> pl.DataFrame:
    """Adds `patient`, from 0 in the order of the ids, so that the order of the rows changes nothing."""
    ids = rows.select(pl.col("patient_id").unique().sort()).with_row_index("patient")
    return rows.join(ids, on="patient_id", maintain_order="left")


def split_folds(rows: pl.DataFrame, *, average_folds: bool) -> list[pl.DataFrame]:
    if not average_folds:
        return [rows]
    return rows.sort("repeat", "fold", maintain_order=True).partition_by("repeat", "fold")
