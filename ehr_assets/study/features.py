"""What a model may know about a row."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, model_validator

from ehr_assets.base.frozen import Frozen
from ehr_assets.clinical.systems import DOMAINS, Domain
from ehr_assets.study.values import Length, Many, Name, require_exactly_one

Summary = Literal["flag", "count", "last", "mean", "min", "max", "slope", "recency", "level", "category", "missing"]
OF_VALUES: tuple[Summary, ...] = ("count", "last", "mean", "min", "max", "slope", "recency")
USUAL_SUMMARIES: dict[str | None, tuple[Summary, ...]] = {
    "encounter": ("count", "recency"),
    "diagnosis": ("flag", "count"),
    "procedure": ("flag", "count"),
    "medication": ("flag", "count"),
    "social": ("category", "last"),
}


class Source(Frozen):
    """One concept, or every code of a domain, each as features of its own."""

    concept: Name | None = None
    domain: Domain | None = None
    summaries: Many[Summary] = ()
    look_back: Literal["window", "ever"] | Length = "window"
    group: bool = False
    """Diagnoses by CCS group, and drugs by class or ingredient."""
    levels: tuple[float, float] | None = None
    """For `level`: the lowest and highest normal value. Built-in vitals have their own."""
    family: Name | None = None
    """Its name in an experiment on domains. By default, its domain or concept."""

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        require_exactly_one(self, "concept", "domain")
        if self.group and self.domain not in ("diagnosis", "medication"):
            raise ValueError("group goes with the diagnosis and medication domains")
        if self.domain and "missing" in self.summaries:
            raise ValueError("missing needs a concept, since a domain's codes are not known in advance")
        return self

    @property
    def wanted(self) -> tuple[Summary, ...]:
        return self.summaries or USUAL_SUMMARIES.get(self.domain, OF_VALUES)

    @property
    def family_name(self) -> str:
        return str(self.family or self.domain or self.concept)


def _bare_source(written: Any) -> Any:
    return {"domain" if written in DOMAINS else "concept": written} if isinstance(written, str) else written


class SeriesGrid(Frozen):
    measures: Many[Name]
    step: Literal["week", "year of age"] | Length = "week"
    """Monday-to-Sunday weeks, years of age, or equal steps counted back from the cutoff."""
    interpolate: bool = False
    """Fill inner gaps with a straight line."""


class Features(Frozen):
    main_measure: Name | None = None
    """Its last value joins age and sex in `baseline`."""
    attributes: Many[str] = ()
    """Patient attributes to use besides age and sex, such as `race`."""
    sources: Many[Annotated[Source, BeforeValidator(_bare_source, json_schema_input_type=str | Source)]] = tuple(
        Source.model_construct(domain=domain) for domain in DOMAINS
    )
    """By default, every code of every domain."""
    smooth: Many[Name] = ()
    """Measures to smooth by local regression, for each row, after the cut."""
    series: SeriesGrid | None = None

    def get_concept_names(self) -> set[str]:
        named = (self.main_measure, *self.smooth, *(source.concept for source in self.sources))
        return {name for name in named if name} | set(self.series.measures if self.series else ())
