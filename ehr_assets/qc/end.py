"""Infers the last day that an extract covers, without letting a mistyped year move it."""

from datetime import date, timedelta

import numpy as np

from ehr_assets.base import db

EPOCH = date(1970, 1, 1)
SILENCE_DAYS = 365
GENERATION_DAYS = 30 * 365
N_RECENT_GAPS = 30
TIMES_THE_RECENT_GAPS = 10
TINY_SHARE = 0.01
FEW_ROWS_PER_PATIENT = 5


def infer_end(con: db.Connection) -> date:
    """The last day of `checked_events` that is not a stray. With no events at all, 1 January 1970."""
    days, n_rows = (column.to_numpy() for column in db.frame(con, "qc/event_days"))
    gaps = np.diff(days)
    for i in np.flatnonzero(gaps > SILENCE_DAYS):
        day = EPOCH + timedelta(int(days[i]))
        n_before, n_after = n_rows[: i + 1].sum(), n_rows[i + 1 :].sum()
        is_tiny = n_after <= max(1, TINY_SHARE * (n_before + n_after))
        if gaps[i] > GENERATION_DAYS:
            if is_tiny or (n_after < n_before and _is_scattered(con, day)):
                return day
        elif is_tiny and _breaks_the_rhythm(gaps, int(i)) and _is_scattered(con, day):
            return day
    return EPOCH + timedelta(int(days[-1])) if len(days) else EPOCH


def _breaks_the_rhythm(gaps: np.ndarray, i: int) -> bool:
    """A few dates set no rhythm, and a tail that thins out slowly does not break one."""
    return i >= N_RECENT_GAPS and gaps[i] > TIMES_THE_RECENT_GAPS * gaps[i - N_RECENT_GAPS : i].max()


def _is_scattered(con: db.Connection, day: date) -> bool:
    """Typing errors strike a row here and there. A shift for privacy moves a patient's whole record."""
    return db.frame(con, "qc/rows_per_patient", day=day).item() <= FEW_ROWS_PER_PATIENT
