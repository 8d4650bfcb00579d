"""What a report is written from. Counts are exact here, and are masked on their way to the page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import polars as pl

from ehr_assets.base.disclosure import Disclosure
from ehr_assets.study.analysis import Profile
from ehr_assets.study.schema import PatientStudy, SimulationStudy
from ehr_assets.study.windows import Window

CURVES = ("roc", "precision_recall", "calibration", "decision", "thresholds")


@dataclass(frozen=True)
class Extract:
    origin: str
    is_synthetic: bool
    format: str
    end_date: date
    is_end_inferred: bool
    ignored: Sequence[str]
    quality: pl.DataFrame


@dataclass(frozen=True)
class Assessment:
    """One cohort, and how the models did on its held-out rows."""

    attrition: pl.DataFrame
    n_rows: int
    n_patients: int
    n_cases: int
    largest_weight: float | None
    metrics: pl.DataFrame
    roc: pl.DataFrame
    precision_recall: pl.DataFrame
    calibration: pl.DataFrame
    decision: pl.DataFrame
    thresholds: pl.DataFrame
    subgroups: pl.DataFrame
    sizes: pl.DataFrame
    """Held-out n_patients, n_case_patients and n_other_patients, by `attribute` (or `all`) and `level`."""
    is_withheld: bool = False
    """So few cases were tested that only AUROC is shown."""

    def estimate(self, model: str | None, metric: str) -> dict[str, Any] | None:
        rows = self.metrics.filter(pl.col("model").eq_missing(model), metric=metric).drop_nulls("value")
        return rows.row(0, named=True) if len(rows) else None


@dataclass(frozen=True)
class Findings:
    """A study on patients, at the window that its report leads with."""

    study: PatientStudy
    profile: Profile
    disclosure: Disclosure
    extract: Extract
    window: Window
    model: str | None
    """The model that did best in validation, if any was fitted."""
    main: Assessment
    fingerprints: Mapping[str, str]
    population: Assessment | None = None
    """For a matched design: the unmatched cohort, after recalibration."""
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    """The other tables by name. Those of analyses that the study lacks are absent."""
    notes: Sequence[str] = ()
    share_ungrouped: Mapping[str, float] = field(default_factory=dict)
    n_unmatched_cases: int = 0
    population_hold_out: float | None = None
    steps_per_bin: int = 1
    card: Mapping[str, Any] | None = None
    """The stored model that is in use, or that is being validated."""
    identity: str | None = None
    """That of the model which these results describe, once it is refitted."""
    n_scored: int = 0
    is_external: bool = False

    @property
    def is_matched(self) -> bool:
        return bool(self.study.case_control) and not self.is_external

    @property
    def models(self) -> list[str]:
        if self.is_external:
            return [str(self.model)]
        return [choice.title for choice in self.study.models_for(self.profile)]

    def table(self, name: str) -> pl.DataFrame:
        return self.tables.get(name, pl.DataFrame())


@dataclass(frozen=True)
class SimulationFindings:
    study: SimulationStudy
    profile: Profile
    tables: Mapping[str, pl.DataFrame]
    n_finished: int
    n_conditions: int
    simple_models: Sequence[str]
    """Those that are not networks."""
    fingerprints: Mapping[str, str]
