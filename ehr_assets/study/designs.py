"""The two designs, which say who gets a row, when, and with what label."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator

from ehr_assets.base.frozen import Frozen
from ehr_assets.study.values import MAX_YEARS, Duration, Length, Many, Name, Span, Text, require_exactly_one

type Age = Annotated[int, Field(ge=0, le=MAX_YEARS)]
YEAR = Span(days=365)
DATE_CALIPERS = ("birth_date", "first_encounter")


class Ages(Frozen):
    """Completed years, both ends included."""

    from_: Age = Field(0, alias="from")
    to: Age = MAX_YEARS

    @model_validator(mode="after")
    def _validate_range(self) -> Self:
        if self.from_ > self.to:
            raise ValueError("from must not be above to")
        return self

    def __str__(self) -> str:
        return f"{self.from_} or older" if self.to == MAX_YEARS else f"{self.from_} to {self.to}"


class Rule(Frozen):
    """One condition of eligibility, which must be known at the cutoff."""

    age: Ages | None = None
    """Age at the index."""
    where: dict[str, Many[Text]] = Field(default_factory=dict)
    """Allowed values of `sex` or of any other patient attribute."""
    has: Name | None = None
    lacks: Name | None = None
    covers: Name | None = None
    """The concept is in both the first and the last year of the window."""
    dates: PositiveInt = 1
    """For `has` and `lacks`: on at least this many distinct dates."""
    within: Length | None = None
    """For `has` and `lacks`: how far back to look. By default, ever."""
    before: Duration = Span()
    """For `has` and `lacks`: end the search this long before the cutoff."""

    @model_validator(mode="after")
    def _validate_kind(self) -> Self:
        require_exactly_one(self, "age", "where", "has", "lacks", "covers")
        if not (self.has or self.lacks) and (self.dates > 1 or self.within or self.before):
            raise ValueError("dates, within and before go with has or lacks")
        return self

    @property
    def concept(self) -> str | None:
        return self.has or self.lacks or self.covers

    def __str__(self) -> str:
        if self.age:
            return f"Age {self.age}"
        if self.where:
            return "; ".join(f"{key} is {' or '.join(values)}" for key, values in self.where.items())
        if self.covers:
            return f"Has {self.covers} in the window's first and last year"
        dates = f" on {self.dates} dates" if self.dates > 1 else ""
        span = f"in the {self.within} up to" if self.within else "by"
        end = f"{self.before} before the cutoff" if self.before else "the cutoff"
        return f"{'Has' if self.has else 'No'} {self.concept}{dates} {span} {end}"


class Index(Frozen):
    """The moment from which the outcome is awaited."""

    age: Age | None = None
    """That birthday."""
    first: Name | None = None
    """A concept's first event."""
    each: Name | None = None
    """Each of a concept's events."""
    per: Literal["day", "event"] = "day"
    """For `each`: one row a day, at the day's last event, or one at every distinct time."""
    yearly: bool = False
    """Each 1 January after the patient's first record."""

    @model_validator(mode="after")
    def _validate_kind(self) -> Self:
        if sum([self.age is not None, bool(self.first), bool(self.each), self.yearly]) != 1:
            raise ValueError("give exactly one of age, first, each, yearly")
        return self

    @property
    def concept(self) -> str | None:
        return self.first or self.each

    def __str__(self) -> str:
        if self.concept:
            return f"first {self.first}" if self.first else f"each {self.per} with {self.each}"
        return "each 1 January" if self.yearly else f"the birthday at age {self.age}"


class FollowUp(Frozen):
    """What a row needs for its label to be known. These rules look past the cutoff by design."""

    grace: Duration = YEAR
    """Without a recorded observation period, follow-up ends this long after the last event."""
    needs: Name | None = None
    """Ask everyone for this concept in the horizon, in place of censoring weights."""
    from_age: Age | None = None
    """With `needs`: at this age or older, rather than in the horizon."""
    free_of: Many[Name] = ()
    """Leave out a row with any of these by the index."""

    @model_validator(mode="after")
    def _validate_from_age(self) -> Self:
        if self.from_age is not None and not self.needs:
            raise ValueError("from_age goes with needs")
        return self


class Design(Frozen):
    outcome: Name
    eligibility: Many[Rule] = ()

    def get_concept_names(self) -> set[str]:
        return {self.outcome} | {rule.concept for rule in self.eligibility if rule.concept}

    @property
    def density_rule(self) -> Rule | None:
        """The rule that a density experiment varies: the last that counts dates within a span."""
        return next((rule for rule in reversed(self.eligibility) if rule.has and rule.within), None)


class Cohort(Design):
    index: Index
    horizon: Length | None = None
    until_age: Age | None = None
    """In place of `horizon`: up to, but not on, that birthday."""
    unless: Name | None = None
    """The label is 0 if this concept is ever recorded."""
    follow_up: FollowUp = FollowUp()

    @model_validator(mode="after")
    def _validate_horizon(self) -> Self:
        require_exactly_one(self, "horizon", "until_age")
        return self

    def get_concept_names(self) -> set[str]:
        named = (self.index.concept, self.unless, self.follow_up.needs, *self.follow_up.free_of)
        return super().get_concept_names() | {name for name in named if name}


class Confirmation(Frozen):
    dates: PositiveInt = 1
    within: Duration = Span()
    """Counted from the onset, whose date is included."""

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.dates > self.within.approximate_days + 1:
            raise ValueError("give a span under within that can hold that many dates")
        return self


class Controls(Frozen):
    per_case: PositiveInt = 10
    same: Many[str] = ("sex",)
    """Attributes to match exactly. Two unknown values match."""
    within: dict[str, Duration | NonNegativeFloat] = Field(default_factory=dict)
    """Calipers: a duration for `birth_date` and `first_encounter`, a number for a numeric attribute."""
    active_within: Duration | None = None
    """An encounter this near the case's onset. Without it, a control need only be under follow-up."""
    outcome_free: Duration = Span()
    """No outcome code until this long after the case's onset."""

    @model_validator(mode="after")
    def _validate_calipers(self) -> Self:
        for name, caliper in self.within.items():
            if caliper and isinstance(caliper, Span) != (name in DATE_CALIPERS):
                raise ValueError(
                    f"the caliper for {name} must be a {'number' if isinstance(caliper, Span) else 'duration'}"
                )
        return self


class CaseControl(Design):
    confirm: Confirmation = Confirmation()
    age: Ages = Ages()
    """A case's age at onset."""
    encounters: Name = "encounter"
    """The concept whose events count as encounters."""
    washout: Duration = Span()
    """The first encounter is at least this long before the onset."""
    controls: Controls = Controls()
    horizon: Length = YEAR
    """In the unmatched cohort, the outcome is awaited for the gap and then this long."""
    grace: Duration = YEAR

    def get_concept_names(self) -> set[str]:
        return super().get_concept_names() | {self.encounters}
