"""Which models are fitted, how they are validated, and how hard each profile tries."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from ehr_assets.base.frozen import Frozen
from ehr_assets.study.values import Many, Name

type Profile = Literal["quick", "paper"]
type Folds = Annotated[int, Field(ge=2, le=100)]
type Repeats = Annotated[int, Field(ge=1, le=100)]


class ModelChoice(Frozen):
    model: Name
    name: Name | None = None
    """Needed to use one model twice."""
    input: Literal["series"] | None = None
    """Give a table model the series, flattened."""
    select: PositiveInt | None = None
    """Keep this many features, by information gain in the training rows."""
    tune: bool = False
    """Search a network's settings by Hyperband."""
    repeats: Repeats | None = None
    """Fit only this many of the validation's repeats."""
    settings: dict[str, Any] = Field(default_factory=dict)

    @property
    def title(self) -> str:
        return self.name or self.model


def _bare_model(written: Any) -> Any:
    return {"model": written} if isinstance(written, str) else written


type Models = Many[Annotated[ModelChoice, BeforeValidator(_bare_model, json_schema_input_type=str | ModelChoice)]]


class Validation(Frozen):
    """Folds, a hold-out, both, or rolling origin. Five folds if it says nothing."""

    hold_out: Annotated[float, Field(gt=0, lt=1)] | None = None
    folds: Folds | None = None
    repeats: Repeats = 1
    rolling_origin: bool = False
    """Test on each calendar year, after training on an earlier one."""
    lag_years: PositiveInt | None = None
    """How much earlier. By default, the least at which every training label is known in time."""

    @model_validator(mode="after")
    def _one_scheme(self) -> Self:
        if self.rolling_origin and (self.hold_out or self.folds):
            raise ValueError("rolling_origin takes no hold_out or folds")
        if self.lag_years and not self.rolling_origin:
            raise ValueError("lag_years goes with rolling_origin")
        if self.repeats > 1 and not self.n_folds:
            raise ValueError("repeats goes with folds")
        return self

    @property
    def n_folds(self) -> int | None:
        return self.folds or (None if self.hold_out or self.rolling_origin else 5)

    @property
    def averages_folds(self) -> bool:
        return not (self.hold_out or self.rolling_origin)


class Experiment(Frozen):
    """Refits the reference window for every combination of what it lists."""

    domains: Many[Many[Name]] = ()
    """Sets of feature families, such as `[demographics, diagnosis]`."""
    density: Many[PositiveInt] = ()
    """Numbers of dates, each replacing that of the last `has ... within` rule."""
    training_share: Many[Annotated[float, Field(gt=0, le=1)]] = ()
    select: Many[PositiveInt | Literal["all"]] = ()
    """Replaces every model's `select`."""


class Effort(Frozen):
    """What a profile runs. It never changes a definition."""

    windows: Many[str] = ()
    """Window keys. By default `quick` runs the first five, and `paper` all."""
    conditions: PositiveInt | None = None
    """How many simulation conditions, from the first. By default two for `quick`, and all for `paper`."""
    references: PositiveInt | None = None
    """How many reference curves for each condition, in rotation."""
    models: Many[Name] = ()
    folds: Folds | None = None
    repeats: Repeats | None = None
    origins: PositiveInt | None = None
    """How many test years of rolling origin, from the last."""
    epochs: PositiveInt | None = None
    """At most. By default 30 for `quick`, and 500 for `paper`."""
    tune: bool = True
    bootstraps: Annotated[int, Field(ge=20, le=100_000)] | None = None
    """By default 200 for `quick`, and 1,000 for `paper`."""
    experiment_points: PositiveInt | None = None
    """How many values of each experiment's lists, evenly spread."""
    experiment_splits: PositiveInt | None = None
    """How many of the validation's splits each experiment, and a simulated cohort, is fitted on."""
