"""Which rows train, validate and test each fit. A patient's side depends on the seed and their id alone."""

from dataclasses import dataclass, field

import numpy as np

from ehr_assets.base import seeds
from ehr_assets.study.analysis import Validation

CHOICE = "choice"
"""The split that only serves to choose a model or window, where there are no folds to do it."""
CHOICE_SHARE = 0.25


def _no_rows() -> np.ndarray:
    return np.empty(0, np.int64)


@dataclass(frozen=True)
class Split:
    """Row positions. `validation` rows are training patients' rows that this fit does not see."""

    name: str
    train: np.ndarray
    validation: np.ndarray = field(default_factory=_no_rows)
    test: np.ndarray = field(default_factory=_no_rows)
    repeat: int = 0

    @property
    def tuning(self) -> np.ndarray:
        """The rows on which settings may be searched. Folds under one hold-out share a search."""
        return np.union1d(self.train, self.validation)


def make_splits(
    plan: Validation,
    patient_ids: np.ndarray,
    years: np.ndarray,
    seed: int,
    lag_years: int = 2,
    origins: int | None = None,
) -> list[Split]:
    patients, owner = np.unique(patient_ids, return_inverse=True)

    def lots(*purpose: object) -> np.ndarray:
        return seeds.uniform(seed, *purpose, ids=patients)[owner]

    def choice(rows: np.ndarray) -> Split:
        is_held = lots(CHOICE)[rows] < CHOICE_SHARE
        return Split(CHOICE, rows[~is_held], rows[is_held])

    if plan.rolling_origin:
        tested = np.intersect1d(years, years + lag_years)[-origins if origins else 0 :]
        splits = [
            Split(str(year), np.flatnonzero(years == year - lag_years), test=np.flatnonzero(years == year))
            for year in tested
        ]
        return [*splits, choice(max((split.train for split in splits), key=len))] if splits else []

    is_test = lots("hold-out") < (plan.hold_out or 0)
    test = np.flatnonzero(is_test)
    if not plan.n_folds:
        return [Split("test", np.flatnonzero(~is_test), test=test), choice(np.flatnonzero(~is_test))]
    splits = []
    for repeat in range(plan.repeats):
        folds = (lots("split", repeat) * plan.n_folds).astype(int)
        for fold in range(plan.n_folds):
            train, held = (
                np.flatnonzero(~is_test & (folds != fold)),
                np.flatnonzero(~is_test & (folds == fold)),
            )
            validation, tested = (held, test) if plan.hold_out else (_no_rows(), held)
            splits.append(Split(str(fold + 1), train, validation, tested, repeat))
    return splits
