"""A whole study: one on patients, or one on simulated cohorts."""

from difflib import get_close_matches
from functools import cached_property
from keyword import kwlist
from math import ceil, prod
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from ehr_assets.base.documents import NameFaultError
from ehr_assets.base.frozen import Frozen
from ehr_assets.clinical.measures import MEASURES
from ehr_assets.study.analysis import Effort, Experiment, ModelChoice, Models, Profile, Validation
from ehr_assets.study.concepts import BUILT_IN, DERIVED, PATIENT_FACTS, Concept, Phenotype
from ehr_assets.study.designs import YEAR, CaseControl, Cohort
from ehr_assets.study.features import Features
from ehr_assets.study.values import Many, Name, Span, require_exactly_one
from ehr_assets.study.windows import MAX_WINDOWS, Window, WindowSet

MAX_CONDITIONS = 20_000
RESERVED_NAMES = {
    *("main", "temp", "system", "catalog", "information_schema", "pg_catalog"),
    *("index", "refresh", "extract", "raw", "events", "faulty_studies", "rebuild_what_is_stale"),
    *("context", "conf", "config", "meta", "input", "output", "type", "dict", "int", "str", "float", "bool", *kwlist),
}
"""A study's name is also that of a schema in DuckDB, a report, and a job in Dagster."""
USUAL_EFFORT = {
    "quick": {"epochs": 30, "bootstraps": 200, "conditions": 2},
    "paper": {"epochs": 500, "bootstraps": 1_000},
}


def require_known(names: set[str] | tuple[str, ...], kind: str, known: list[str]) -> None:
    for name in sorted(set(names) - set(known)):
        near = get_close_matches(name, known, n=1)
        advice = f"Did you mean '{near[0]}'?" if near else f"Choose from {', '.join(known[:40])}"
        raise NameFaultError(name, f"there is no {kind} '{name}'. {advice}")


class Study(Frozen):
    name: Name
    """By default, the file's name."""
    title: str = ""
    description: str = ""
    seed: int = 0
    models: Models = (ModelChoice.model_construct(model="auto"),)
    validation: Validation = Validation()
    profiles: dict[Profile, Effort] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _names_are_usable(self) -> Self:
        if self.name in RESERVED_NAMES:
            raise ValueError(f"the name '{self.name}' is reserved; choose another")
        titles = [choice.title for choice in self.models]
        if len(set(titles)) < len(titles):
            raise ValueError("a model is listed twice; give each use a name of its own")
        for effort in self.profiles.values():
            require_known(effort.models, "listed model", [*titles, "baseline"])
        return self

    def effort(self, profile: Profile) -> Effort:
        given = self.profiles.get(profile, Effort()).model_dump(exclude_none=True)
        return Effort(**USUAL_EFFORT[profile] | given)

    def models_for(self, profile: Profile) -> tuple[ModelChoice, ...]:
        effort = self.effort(profile)
        chosen = [choice for choice in self.models if choice.title in effort.models or not effort.models]
        return tuple(choice.model_copy(update={"tune": choice.tune and effort.tune}) for choice in chosen)

    def validation_for(self, profile: Profile) -> Validation:
        effort, plan = self.effort(profile), self.validation
        folds = plan.n_folds and (effort.folds or plan.n_folds)
        return plan.model_copy(update={"folds": folds, "repeats": min(effort.repeats or 100, plan.repeats)})


class PatientStudy(Study):
    concepts: dict[Name, Concept] = Field(default_factory=dict)
    phenotypes: dict[Name, Phenotype] = Field(default_factory=dict)
    cohort: Cohort | None = None
    case_control: CaseControl | None = None
    windows: Many[WindowSet] = Field((WindowSet.model_construct(observation=(YEAR,)),), min_length=1)
    reference_window: str | None = None
    """The window that the report leads with and that scores patients. By default, the best in validation."""
    features: Features = Features()
    experiments: dict[Name, Experiment] = Field(default_factory=dict)
    interpret: tuple[Name, Name] | None = None
    """An `attention` model and a comparator, whose agreements and disagreements the report examines."""

    @property
    def design(self) -> Cohort | CaseControl:
        design = self.cohort or self.case_control
        assert design
        return design

    @property
    def lag_years(self) -> int:
        """For rolling origin: by default, every training label is known when the test year begins."""
        if self.case_control:
            wait = max(
                self.case_control.confirm.within.approximate_days,
                self.case_control.controls.outcome_free.approximate_days,
            )
        else:
            assert self.cohort
            years = (self.cohort.until_age or 0) - (self.cohort.index.age or 0)
            wait = (self.cohort.horizon or Span(months=12 * years)).approximate_days
        return self.validation.lag_years or 1 + ceil(wait / 365.25)

    @cached_property
    def window_by_key(self) -> dict[str, Window]:
        return {window.key: window for each in self.windows for window in each.windows()}

    def concept(self, name: str) -> Concept | None:
        """The study's concept or the built-in one; None for a phenotype or a patient fact."""
        return None if name in self.phenotypes else self.concepts.get(name) or BUILT_IN.get(name)

    def label(self, name: str) -> str:
        concept = self.concept(name)
        return (concept and concept.label) or name.replace("_", " ")

    def parts_of(self, name: str) -> tuple[str, ...]:
        """The concepts that a phenotype or a derived measure is made from."""
        if name in self.phenotypes:
            return tuple(leaf for leaf, _ in self.phenotypes[name].leaves())
        concept = self.concept(name)
        return DERIVED[concept.derived] if concept and concept.derived else ()

    def with_parts(self, names: set[str]) -> set[str]:
        found = set(names)
        while more := {part for name in found for part in self.parts_of(name)} - found:
            found |= more
        return found

    def windows_for(self, profile: Profile) -> tuple[str, ...]:
        keys = tuple(self.window_by_key)
        chosen = {
            *(self.effort(profile).windows or keys[: 5 if profile == "quick" else None]),
            self.reference_window,
        }
        return tuple(key for key in keys if key in chosen)

    def models_for(self, profile: Profile) -> tuple[ModelChoice, ...]:
        """Every result stands beside `baseline`."""
        chosen = super().models_for(profile)
        has_baseline = any(choice.title == "baseline" for choice in chosen)
        return chosen if has_baseline else (ModelChoice(model="baseline"), *chosen)

    @model_validator(mode="after")
    def _concepts_exist(self) -> Self:
        require_exactly_one(self, "cohort", "case_control")
        known = [*self.concepts, *BUILT_IN, *PATIENT_FACTS]
        for name, phenotype in self.phenotypes.items():
            if name in known:
                raise ValueError(f"'{name}' names both a concept and a phenotype")
            require_known({leaf for leaf, _ in phenotype.leaves()}, "concept or earlier phenotype", known)
            known.append(name)
        require_known(self.design.get_concept_names() | self.features.get_concept_names(), "concept", known)
        for source in self.features.sources:
            concept = self.concept(source.concept or "")
            has_own = concept and concept.measure and MEASURES[concept.measure].levels
            if "level" in source.wanted and not (source.levels or has_own or source.domain):
                raise ValueError(f"give the normal range of {source.concept} under levels")
            if source.concept in self.curves and source.look_back != "window":
                raise ValueError(f"{source.concept} is smoothed or derived within the window, so takes no look_back")
        return self

    @property
    def curves(self) -> set[str]:
        """The measures that are computed for each row after the cut."""
        derived = {name for name in self.features.get_concept_names() if self.concept(name) and self.parts_of(name)}
        return derived | set(self.features.smooth)

    @model_validator(mode="after")
    def _windows_suit_the_design(self) -> Self:
        if sum(map(len, self.windows)) > MAX_WINDOWS:
            raise ValueError(f"a study has {MAX_WINDOWS:,} windows at most")
        index_age = self.cohort.index.age if self.cohort else None
        grid = self.features.series
        for window in self.window_by_key.values():
            if window.ages and window.end_age.months > 12 * (index_age or 0):
                raise ValueError("windows of ages need a cohort indexed at an age that they do not pass")
            if self.case_control and not window.gap:
                raise ValueError("a case_control study needs a gap above zero in each of its windows")
            if grid and grid.step == "year of age" and not window.ages:
                raise ValueError("a series by year of age needs windows of ages")
        named = {key for effort in self.profiles.values() for key in effort.windows}
        require_known(named | {self.reference_window or ""} - {""}, "window", list(self.window_by_key))
        return self

    @model_validator(mode="after")
    def _analyses_are_possible(self) -> Self:
        require_known(self.interpret or (), "listed model", [choice.title for choice in self.models])
        families = ["demographics", *(source.family_name for source in self.features.sources)]
        for experiment in self.experiments.values():
            require_known({name for names in experiment.domains for name in names}, "feature family", families)
            if experiment.density and not self.design.density_rule:
                raise ValueError("a density experiment needs an eligibility rule with has and within")
        return self


class Grid(Frozen):
    """The levels of each factor. Every combination is one condition."""

    kind: Many[Literal["magnitude", "shape"]] = ("magnitude", "shape")
    effect: Many[NonNegativeFloat]
    dispersion: Many[PositiveFloat]
    missingness: Many[Annotated[float, Field(ge=0, le=0.6)]] = (0.0,)
    irregularity: Many[Literal["none", "moderate", "high"]] = ("none",)
    imbalance: Many[Annotated[float, Field(gt=0, le=1)]] = (1.0,)
    """Cases per control."""
    noise: Many[NonNegativeFloat] = (0.0,)
    """The SD of noise on each point."""
    informative_missingness: Many[Annotated[float, Field(ge=0, le=1)]] = (0.0,)
    """The chance that a point is skipped after a very low result."""

    @model_validator(mode="after")
    def _is_bounded(self) -> Self:
        if not 0 < prod(len(levels) for _, levels in self) <= MAX_CONDITIONS:
            raise ValueError(f"a simulation has from 1 to {MAX_CONDITIONS:,} conditions")
        return self


class SimulationStudy(Study):
    simulation: Grid
    references: Literal["built_in", "extract"] = "built_in"
    """With `extract`, the curves are drawn once from its patients, and never shown."""
    controls: Annotated[int, Field(ge=50, le=1_000_000)] = 2_000
    validation: Validation = Validation(hold_out=0.3, folds=3)

    @model_validator(mode="after")
    def _has_a_test_set(self) -> Self:
        if not self.validation.hold_out:
            raise ValueError("a simulation needs a hold_out under validation")
        return self
