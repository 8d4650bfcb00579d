"""Observation windows. Each is one partition."""

from dataclasses import dataclass
from typing import Self

from pydantic import Field, model_validator

from ehr_assets.base.frozen import Frozen
from ehr_assets.study.designs import Ages
from ehr_assets.study.values import NO_TIME, Duration, Length, Many, Span, require_exactly_one

MAX_WINDOWS = 1_000


@dataclass(frozen=True)
class Window:
    """Either a span that ends `gap` before the index, or the years of age `ages`, both included."""

    observation: Span = NO_TIME
    gap: Span = NO_TIME
    ages: tuple[int, int] | None = None
    end_age: Span = NO_TIME
    """For `ages`: the cutoff is the last moment before this age."""

    @property
    def key(self) -> str:
        if self.ages:
            return f"age{self.ages[0]:02}-{self.ages[1]:02}"
        return f"obs{self.observation.key}-gap{self.gap.key}"

    @property
    def length(self) -> Span:
        return Span(months=12 * (self.ages[1] - self.ages[0] + 1)) if self.ages else self.observation

    def __str__(self) -> str:
        if self.ages:
            return f"ages {self.ages[0]} to {self.ages[1]}"
        return f"{self.observation} of history" + (f", {self.gap} ahead" if self.gap else "")


class WindowSet(Frozen):
    """Every pairing of its observations and gaps, or every range of two or more years within `ages`."""

    observation: Many[Length] = Field((), max_length=MAX_WINDOWS)
    gap: Many[Duration] = Field((NO_TIME,), min_length=1, max_length=MAX_WINDOWS)
    ages: Ages | None = None
    until: Length | None = None
    """With `ages`: no window passes this age."""

    @model_validator(mode="after")
    def _validate_kind(self) -> Self:
        require_exactly_one(self, "observation", "ages")
        if (self.ages and any(self.gap)) or (self.until and not self.ages):
            raise ValueError("gap goes with observation, and until with ages")
        if self.ages and self.until and self.until.months <= 12 * self.ages.to:
            raise ValueError("until must be in months or years, and inside the last year of age")
        if not 0 < len(self) <= MAX_WINDOWS:
            raise ValueError(f"a study has from 1 to {MAX_WINDOWS:,} windows")
        return self

    def __len__(self) -> int:
        n_years = self.ages.to - self.ages.from_ + 1 if self.ages else 0
        return n_years * (n_years - 1) // 2 + len(self.observation) * len(self.gap)

    def windows(self) -> list[Window]:
        if not self.ages:
            return [Window(observation, gap) for observation in self.observation for gap in self.gap]
        limit = self.until.months if self.until else 12 * (self.ages.to + 1)
        return [
            Window(ages=(first, last), end_age=Span(months=min(12 * (last + 1), limit)))
            for first in range(self.ages.from_, self.ages.to)
            for last in range(first + 1, self.ages.to + 1)
        ]
