"""Who the hospital's patients are and when they come. Times are decimal years, such as 2015.5."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

FIRST_YEAR = 2006
END_YEAR = 2025
END_DATE = date(END_YEAR - 1, 12, 31)
DAYS_PER_YEAR = 365.25
ID_PREFIX = "demo"

PATIENT_COLUMNS = ("patient_id", "birth_date", "sex", "death_date", "clinic", "race")
RACES = {"white": 0.62, "black": 0.19, "asian": 0.07, "other": 0.08, None: 0.04}


def to_days(years: np.ndarray) -> np.ndarray:
    """Days since 1970. The quarter day centres the leap cycle, so that a whole year falls on 1 January."""
    return np.floor((years - 1970) * DAYS_PER_YEAR + 0.25).astype(np.int32)


@dataclass(frozen=True)
class People:
    """One element for each patient."""

    numbers: np.ndarray
    born: np.ndarray
    is_male: np.ndarray
    clinic: np.ndarray
    joins: np.ndarray
    moves_away: np.ndarray
    dies: np.ndarray

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def leaves(self) -> np.ndarray:
        return np.minimum(np.minimum(self.moves_away, self.dies), END_YEAR)

    def table(self, rng: np.random.Generator) -> pl.DataFrame:
        """The hospital does not hear of the deaths of those who have moved away."""
        race = rng.choice(len(RACES), len(self), p=list(RACES.values()))
        death_date = pl.Series(to_days(self.leaves)).cast(pl.Date)
        return pl.select(
            patient_id=ID_PREFIX + pl.Series(self.numbers).cast(pl.String),
            birth_date=pl.Series(to_days(self.born)).cast(pl.Date),
            sex=pl.Series(["female", "male"]).gather(self.is_male.astype(int)),
            death_date=pl.when(pl.Series(self.dies == self.leaves)).then(death_date),
            clinic=pl.Series(self.clinic),
            race=pl.Series(list(RACES)).gather(race),
        )


@dataclass(frozen=True)
class Visits:
    """One element for each planned visit. Those outside the patient's time at the hospital never happen."""

    patient: np.ndarray
    year: np.ndarray
    types: Mapping[str, float]
    """The chance of each type of encounter."""


OFFICE = {"office": 1.0}


def visits_at(years: np.ndarray, types: Mapping[str, float] = OFFICE) -> Visits:
    """One visit for each patient; an infinite year means none."""
    return Visits(np.arange(len(years)), years, types)


def visits_between(
    starts: np.ndarray,
    ends: np.ndarray,
    per_year: np.ndarray | float,
    rng: np.random.Generator,
    types: Mapping[str, float] = OFFICE,
) -> Visits:
    """Visits at random times, at each patient's own rate."""
    lengths = ends - np.minimum(starts, ends)
    patient = np.repeat(np.arange(len(starts)), rng.poisson(lengths * per_year))
    return Visits(patient, starts[patient] + lengths[patient] * rng.random(len(patient)), types)


def for_some(years: np.ndarray, chance: np.ndarray | float, rng: np.random.Generator) -> np.ndarray:
    """Each patient's year with this chance, and otherwise never."""
    return np.where(rng.random(len(years)) < chance, years, np.inf)
