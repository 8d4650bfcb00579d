"""Concepts, which name sets of events, and phenotypes, which combine them."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, field_validator, model_validator

from ehr_assets.base.frozen import Frozen
from ehr_assets.clinical.measures import MEASURES
from ehr_assets.clinical.systems import DOMAINS, Domain
from ehr_assets.study.values import Many, Name, Text

ANY_SYSTEM = "any"
DERIVED = {"bmi": ("height", "weight")}
"""Each derived measure, and the same-day measures that it needs."""
PATIENT_FACTS = ("death", "growth_outlier")
"""Concepts that are read from the patient table and from QC, and not from events."""


def _by_system(written: Any) -> Any:
    return written if isinstance(written, dict) else {ANY_SYSTEM: written}


type Codes = Annotated[dict[str, Many[Text]], BeforeValidator(_by_system, json_schema_input_type=Any)]


class Concept(Frozen):
    """The events that match any of its codes, names or its measure, and meet all of its limits."""

    label: str = ""
    """What reports call it."""
    domain: Domain | None = None
    """Alone, every event of that domain. Without it, an ICD-9-CM or ICD-10-CM code means a diagnosis."""
    codes: Codes = Field(default_factory=dict)
    """Codes by system. `*` stands for any characters, and in an ICD code a lower-case `x` for one."""
    except_: Codes = Field(default_factory=dict, alias="except")
    names: Many[Text] = ()
    """Whole words, in any letter case, in the name of a drug or code."""
    measure: str | None = None
    """A built-in measure, in its standard unit."""
    derived: Literal["bmi"] | None = None
    """A measure computed from others of the same day, after any smoothing."""
    texts: Many[Text] = ()
    """Results in words that count, such as `yes`."""
    unit: Text | None = None
    at_least: float | None = None
    above: float | None = None
    at_most: float | None = None
    below: float | None = None

    @field_validator("measure")
    @classmethod
    def _known_measure(cls, measure: str | None) -> str | None:
        if measure is not None and measure not in MEASURES:
            raise ValueError(f"'{measure}' is not a built-in measure. Choose from {', '.join(MEASURES)}")
        return measure

    @model_validator(mode="after")
    def _selects_something(self) -> Self:
        if not (self.domain or self.codes or self.names or self.measure or self.derived):
            raise ValueError("say which events it means, with codes, names, measure, derived or domain")
        if self.derived and self.model_dump(exclude_defaults=True).keys() - {"derived", "label"}:
            raise ValueError("a derived measure takes no codes or limits")
        return self


BUILT_IN = {name: Concept.model_construct(measure=name, label=each.label) for name, each in MEASURES.items()} | {
    domain: Concept.model_construct(domain=domain) for domain in DOMAINS
}


class Phenotype(Frozen):
    """Holds once every part that it gives holds. Its one event is its onset, the first such moment."""

    concept: Name | None = None
    dates: PositiveInt = 1
    """The concept must be on this many distinct dates."""
    # Quoted, because `Many` cannot be subscripted with a deferred reference to `Part`.
    all: "Many[Part]" = ()  # noqa: UP037
    any: "Many[Part]" = ()  # noqa: UP037
    none: "Many[Part]" = ()  # noqa: UP037
    before: tuple[Name, Name] | None = None
    """Both are recorded, and the first date of the one is strictly before that of the other."""

    @model_validator(mode="after")
    def _can_begin(self) -> Self:
        if not (self.concept or self.all or self.any or self.before or self.none):
            raise ValueError("give concept, all, any, none or before")
        if self.dates > 1 and not self.concept:
            raise ValueError("dates needs a concept beside it")
        return self

    def leaves(self) -> Iterator[tuple[str, int]]:
        """Each concept that it names, with the number of dates asked of it."""
        if self.concept:
            yield self.concept, self.dates
        yield from ((name, 1) for name in self.before or ())
        for part in (*self.all, *self.any, *self.none):
            yield from part.leaves()


def _wrap_concept_name(written: Any) -> Any:
    return {"concept": written} if isinstance(written, str) else written


type Part = Annotated[Phenotype, BeforeValidator(_wrap_concept_name, json_schema_input_type=str | Phenotype)]
