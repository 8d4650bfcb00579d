"""A group of patients' visits, and everything written down at them."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date

import numpy as np
import polars as pl

from ehr_assets.demo import codes
from ehr_assets.demo.people import People, Visits, to_days

COLUMNS = {
    "encounters": ("type",),
    "diagnoses": ("system", "code"),
    "procedures": ("system", "code"),
    "medications": ("system", "code", "name"),
    "measurements": ("system", "code", "value", "unit"),
    "social_history": ("code", "name", "value"),
}
"""Each event table's columns, after `patient_id` and `time`."""

ENCOUNTER_TYPES = ("office", "telephone", "emergency", "inpatient")
FIRST_ICD10_DAY = (date(2015, 10, 1) - date(1970, 1, 1)).days
SHARE_IN_OTHER_UNITS = 0.2
CLINIC_MINUTES = (8 * 60, 18 * 60)


class Chart:
    """Every array has one element for each visit, in order of patient and time.

    A method records something at each visit for which `where` holds, with the given chance.
    """

    def __init__(self, people: People, planned: Sequence[Visits], rng: np.random.Generator) -> None:
        patient = np.concatenate([visits.patient for visits in planned])
        year = np.concatenate([visits.year for visits in planned])
        kind = np.concatenate([_draw_types(visits, rng) for visits in planned])
        kept = np.flatnonzero((year >= people.joins[patient]) & (year < people.leaves[patient]))
        # A patient has one visit a day at most: the first planned.
        _, first_of_day = np.unique(patient[kept] * 2**16 + to_days(year[kept]), return_index=True)
        kept = kept[first_of_day]

        self.people, self.rng = people, rng
        self.patient, self.year = patient[kept], year[kept]
        self.age = self.year - people.born[self.patient]
        self.is_type = {name: kind[kept] == i for i, name in enumerate(ENCOUNTER_TYPES)}
        self.is_in_person = ~self.is_type["telephone"]
        self._day = to_days(self.year)
        self._entries: dict[str, list[pl.DataFrame]] = defaultdict(list)
        for name, where in self.is_type.items():
            self._add("encounters", np.flatnonzero(where), type=name)

    def since(self, years: np.ndarray) -> np.ndarray:
        """The visits from each patient's year on."""
        return self.year >= years[self.patient]

    def first(self, where: np.ndarray) -> np.ndarray:
        """Each patient's first such visit."""
        visits = np.flatnonzero(where)
        is_first = np.zeros_like(where)
        is_first[visits] = np.diff(self.patient[visits], prepend=-1) > 0
        return is_first

    def some(self, where: np.ndarray, chance: float) -> np.ndarray:
        """A random share of these visits."""
        is_chosen = np.zeros_like(where)
        is_chosen[self._choose(where, chance)] = True
        return is_chosen

    def first_and_some(self, where: np.ndarray, chance: float) -> np.ndarray:
        """How a lasting condition is recorded: when it is found, and now and then afterwards."""
        return self.first(where) | self.some(where, chance)

    def noise(self, sd: np.ndarray | float) -> np.ndarray:
        return sd * self.rng.standard_normal(len(self.year))

    def diagnose(self, diagnosis: codes.Diagnosis, where: np.ndarray, chance: float = 1) -> None:
        visits = self._choose(where, chance)
        is_icd10 = self._day[visits] >= FIRST_ICD10_DAY
        self._add("diagnoses", visits[~is_icd10], system="ICD9CM", code=diagnosis.icd9)
        self._add("diagnoses", visits[is_icd10], system="ICD10CM", code=diagnosis.icd10)

    def prescribe(self, drug: codes.Drug, where: np.ndarray, chance: float = 1) -> None:
        self._add("medications", self._choose(where, chance), system="RxNorm", code=drug.rxnorm, name=drug.name)

    def perform(self, snomed: str, where: np.ndarray, chance: float = 1) -> None:
        self._add("procedures", self._choose(where, chance), system="SNOMED", code=snomed)

    def note_smoking(self, status: str, where: np.ndarray) -> None:
        self._add("social_history", np.flatnonzero(where), code=codes.SMOKING_STATUS, name="Smoking", value=status)

    def measure(self, measure: codes.Measure, values: np.ndarray, where: np.ndarray, chance: float = 1) -> None:
        visits = self._choose(where & self.is_in_person, chance)
        is_other = self.rng.random(len(visits)) < SHARE_IN_OTHER_UNITS
        for unit, written in [(measure[0], visits[~is_other]), (measure[-1], visits[is_other])]:
            value = np.round(unit.factor * values[written] + unit.offset, unit.decimals)
            self._add("measurements", written, system="LOINC", code=unit.loinc, value=value, unit=unit.name)

    def tables(self) -> dict[str, pl.DataFrame]:
        """The patients, and each event table that has entries, in order of visit."""
        patients = self.people.table(self.rng)
        clock = pl.Series([f" {minute // 60:02}:{minute % 60:02}:00" for minute in range(*CLINIC_MINUTES)])
        # Times are put together from ready-made text, since formatting each would be most of the work.
        calendar = pl.Series(np.arange(self._day.max(initial=0) + 1, dtype=np.int32)).cast(pl.Date)
        minutes = self.rng.integers(len(clock), size=len(self.year))
        times = calendar.cast(pl.String).gather(self._day) + clock.gather(minutes)
        visits = pl.DataFrame({"patient_id": patients["patient_id"].gather(self.patient), "time": times})
        tables = {"patients": patients}
        for name, entries in self._entries.items():
            events = pl.concat(entries).sort("visit", maintain_order=True)
            tables[name] = visits[events["visit"]].hstack(events.select(COLUMNS[name]))
        return tables

    def _choose(self, where: np.ndarray, chance: float) -> np.ndarray:
        visits = np.flatnonzero(where)
        return visits if chance == 1 else visits[self.rng.random(len(visits)) < chance]

    def _add(self, table: str, visits: np.ndarray, **columns: str | np.ndarray) -> None:
        literals = {name: pl.lit(value) for name, value in columns.items()}
        self._entries[table].append(pl.DataFrame({"visit": visits}).with_columns(**literals))


def _draw_types(visits: Visits, rng: np.random.Generator) -> np.ndarray:
    chances = [visits.types.get(name, 0) for name in ENCOUNTER_TYPES]
    return rng.choice(len(ENCOUNTER_TYPES), len(visits.year), p=chances)
