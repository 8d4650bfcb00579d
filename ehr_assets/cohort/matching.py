"""The controls that a case may have, and the seeded draw among them."""

from datetime import date

import numpy as np
import polars as pl

from ehr_assets.base import db, seeds
from ehr_assets.study.designs import DATE_CALIPERS, CaseControl
from ehr_assets.study.values import Span

DAYS_PER_PATIENT = 4_000_000
EPOCH_DAY = date(1970, 1, 1).toordinal() - 1
NEVER = np.iinfo(np.int32).max


def shift(column: str, span: Span, sign: int = 1) -> pl.Expr:
    """A date moved by a span, clamped to the month's end."""
    return pl.col(column).dt.offset_by(f"{'-' * (sign < 0)}{span.months}mo{span.days + span.seconds // 86_400}d")


def numeric_calipers(design: CaseControl) -> dict[str, float]:
    within = design.controls.within.items()
    return {
        name.lower(): 0.0 if isinstance(limit, Span) else limit for name, limit in within if name not in DATE_CALIPERS
    }


class Pool:
    """Everyone who could be a control, sorted so that a case's stratum and birth caliper are one slice."""

    def __init__(self, con: db.Connection, people: pl.DataFrame, design: CaseControl) -> None:
        self.design = design
        self.people = (
            people.filter(pl.col("first_encounter").is_not_null())
            .with_columns(group=pl.col("stratum").rank("dense").cast(pl.Int64))
            .sort("group", "birth_date", "patient_id")
            .with_columns(position=pl.int_range(pl.len()))
        )
        self._days = {
            name: self.people[name].cast(pl.Int32).fill_null(NEVER).to_numpy()
            for name in ("birth_date", "first_encounter", "first_code", "death_date", "follow_up_end")
        }
        self._order = self.people["group"].to_numpy() * DAYS_PER_PATIENT + self._days["birth_date"]
        self._calipers = list(numeric_calipers(design).values())
        self._numbers = [self.people["numbers"].list.get(i).to_numpy() for i in range(len(self._calipers))]
        if design.controls.active_within is not None:
            con.register("pool", self.people.select("patient_id", "position"))
            days = db.frame(
                con, "cohort/encounter_days", encounters=design.encounters, days_per_patient=DAYS_PER_PATIENT
            )
            self._encounters = np.append(np.sort(days["key"].to_numpy()), np.iinfo(np.int64).max)

    def limits(self, case_ids: pl.Series) -> pl.DataFrame:
        """Each case's inclusive limits on a control, as day numbers."""
        controls = self.design.controls
        limits = {
            "onset": pl.col("first_code"),
            "washed_out": shift("first_code", self.design.washout, -1),
            "outcome_free": shift("first_code", controls.outcome_free),
        }
        spans = {name: controls.within.get(name) for name in DATE_CALIPERS} | {"first_code": controls.active_within}
        for name, span in spans.items():
            for end, sign in (("low", -1), ("high", 1)):
                unbounded = pl.lit(sign * DAYS_PER_PATIENT // 4)
                limits[f"{name}_{end}"] = shift(name, span, sign) if isinstance(span, Span) else unbounded
        cases = self.people.filter(pl.col("patient_id").is_in(case_ids.implode()))
        return cases.select("position", "group", **{name: limit.cast(pl.Int64) for name, limit in limits.items()})

    def similar(self, case: dict[str, int]) -> np.ndarray:
        """The positions of those who meet every rule but the one on activity."""
        base = case["group"] * DAYS_PER_PATIENT
        first, last = np.searchsorted(self._order, [base + case["birth_date_low"], base + case["birth_date_high"] + 1])
        days = {name: values[first:last] for name, values in self._days.items()}
        fits = (
            (days["first_encounter"] >= case["first_encounter_low"])
            & (days["first_encounter"] <= min(case["first_encounter_high"], case["washed_out"]))
            & (days["first_code"] > case["outcome_free"])
            & (days["death_date"] >= case["onset"])
        )
        for numbers, caliper in zip(self._numbers, self._calipers, strict=True):
            fits &= np.abs(numbers[first:last] - numbers[case["position"]]).round(9) <= caliper
        return first + np.flatnonzero(fits)

    def active(self, case: dict[str, int], positions: np.ndarray) -> np.ndarray:
        """Those of them who were in care around the case's onset."""
        if self.design.controls.active_within is None:
            return positions[self._days["follow_up_end"][positions] >= case["onset"]]
        base = positions * DAYS_PER_PATIENT + EPOCH_DAY
        next_encounter = self._encounters[np.searchsorted(self._encounters, base + case["first_code_low"])]
        return positions[next_encounter <= base + case["first_code_high"]]

    def draw(self, case_ids: pl.Series, seed: int) -> pl.DataFrame:
        """One row per case and control. Each pair has its own lot, so a new patient moves nobody else."""
        ids = self.people["patient_id"]
        case_hashes, control_hashes = (seeds.hashes(seed, "match", role, ids=ids) for role in ("case", "control"))
        cases, controls = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        for case in self.limits(case_ids).iter_rows(named=True):
            similar = self.similar(case)
            controls.append(
                self._lowest_active(case, similar, seeds.pair(case_hashes[case["position"]], control_hashes[similar]))
            )
            cases.append(np.full(len(controls[-1]), case["position"]))
        return pl.DataFrame({"match_set": ids[np.concatenate(cases)], "patient_id": ids[np.concatenate(controls)]})

    def _lowest_active(self, case: dict[str, int], similar: np.ndarray, lots: np.ndarray) -> np.ndarray:
        """Activity is the costly rule, so it is checked among the lowest lots first."""
        n_wanted = n_tried = self.design.controls.per_case
        while True:
            n_tried *= 4
            lowest = np.argpartition(lots, n_tried)[:n_tried] if n_tried < len(lots) else np.arange(len(lots))
            active = self.active(case, similar[lowest[np.argsort(lots[lowest])]])
            if len(active) >= n_wanted or n_tried >= len(lots):
                return active[:n_wanted]
