"""Applies rules in order, and remembers which rule each row first failed."""

from typing import Literal, Self

import numpy as np
import polars as pl

type Phase = Literal["start", "selection", "eligibility", "follow-up"]
COLUMNS = {
    "step": pl.Int32,
    "rule": pl.String,
    "phase": pl.String,
    "n_patients": pl.Int64,
    "n_rows": pl.Int64,
}


class Funnel:
    """Rows on their way through a study's rules."""

    def __init__(
        self, rows: pl.DataFrame, rule: str, earlier: pl.DataFrame | None = None, phase: Phase = "start"
    ) -> None:
        self.rows = rows
        self.is_kept = np.ones(len(rows), bool)
        self._failed_step = np.full(len(rows), -1, np.int32)
        self._patients = rows["patient_id"].rank("dense").to_numpy()
        self._steps = [] if earlier is None else earlier.rows()
        self.keep(rule, phase, self.is_kept)

    def keep(self, rule: str, phase: Phase, passes: np.ndarray | pl.Series) -> Self:
        passes = passes.fill_null(False).to_numpy() if isinstance(passes, pl.Series) else passes
        self._failed_step[self.is_kept & ~passes] = len(self._steps)
        self.is_kept = self.is_kept & passes
        n_patients = np.count_nonzero(np.bincount(self._patients[self.is_kept]))
        self._steps.append((len(self._steps), rule, phase, int(n_patients), int(self.is_kept.sum())))
        return self

    @property
    def attrition(self) -> pl.DataFrame:
        """What is left after each rule."""
        return pl.DataFrame(self._steps, COLUMNS, orient="row")

    @property
    def verdicts(self) -> pl.DataFrame:
        """Every row, with the step that it failed, or null."""
        return self.rows.with_columns(failed_step=pl.Series(self._failed_step).replace(-1, None))
