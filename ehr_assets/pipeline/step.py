"""A step: one cached unit of work, which the UI shows as one or more assets."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ehr_assets.base import db
from ehr_assets.base.disclosure import Disclosure
from ehr_assets.store.objects import Facts, Output
from ehr_assets.study.analysis import Profile
from ehr_assets.study.schema import PatientStudy, SimulationStudy, Study
from ehr_assets.study.windows import Window

if TYPE_CHECKING:
    import polars as pl

    from ehr_assets.pipeline.session import Session

type Milestone = Literal["events", "cohort", "features", "metrics", "report"]
MILESTONES: tuple[Milestone, ...] = ("events", "cohort", "features", "metrics", "report")
CLEAN_TABLES = (
    "patients",
    "events",
    "periods",
    "codes",
    "code_links",
    "growth",
    "growth_outliers",
    "coverage",
)
"""What studies read of QC's output. Line numbers are not among them, so reordering a file rebuilds nothing."""


@dataclass(frozen=True)
class Step:
    name: str
    build: str
    """`module:function` in this package, taking a Task and a folder. It is imported only when there is work."""
    assets: Mapping[str, str]
    """Each asset's description. An asset shows the table of its own name."""
    milestone: Milestone
    stages: tuple[str, ...]
    """The packages whose code decides the output."""
    needs: Mapping[str, tuple[str, ...] | None] = field(default_factory=dict)
    """Upstream steps, each with the tables that are read. None stands for all of its output."""
    settings: Callable[[Task], Any] = lambda _: None
    views: Mapping[str, str] = field(default_factory=dict)
    """Catalog views, each a query with `{table}` where a table of the output is read."""
    checks: Mapping[str, str] = field(default_factory=dict)
    """Descriptions of the checks on the first asset. The build reports them under `checks`."""
    blocking_checks: tuple[str, ...] = ()
    n_feeding: int = 1
    """How many of its assets, from the first, later steps read."""
    then: str | None = None
    """`module:function`, taking the Task and the Output once that is current."""
    study: Study | None = None
    partitions: tuple[str, ...] | None = None

    @property
    def id(self) -> str:
        return f"{self.study.name}/{self.name}" if self.study else self.name

    @property
    def partition_column(self) -> str:
        return "condition" if isinstance(self.study, SimulationStudy) else "window_key"


@dataclass(frozen=True)
class Task:
    """One partition of one step, with what it reads."""

    session: Session
    step: Step
    partition: str | None
    profile: Profile
    inputs: Mapping[str, Output] = field(default_factory=dict)
    gathered: Mapping[str, Mapping[str, Output]] = field(default_factory=dict)
    """For a summary: each partitioned upstream step's current partitions."""

    @property
    def study(self) -> PatientStudy:
        assert isinstance(self.step.study, PatientStudy)
        return self.step.study

    @property
    def simulation(self) -> SimulationStudy:
        assert isinstance(self.step.study, SimulationStudy)
        return self.step.study

    @property
    def window(self) -> Window:
        return self.study.window_by_key[str(self.partition)]

    @property
    def end_date(self) -> date:
        return date.fromisoformat(self.inputs["events"].facts["end_date"])

    @property
    def disclosure(self) -> Disclosure:
        return Disclosure(self.session.settings.exact_counts)

    def stacked(self, step: str, table: str) -> pl.DataFrame:
        """One table from every current partition of an upstream step."""
        import polars as pl

        parts = self.gathered[step].items()
        return pl.concat(
            each.read(table).select(pl.lit(key).alias(self.step.partition_column), pl.all()) for key, each in parts
        )

    @contextmanager
    def connect(self) -> Iterator[db.Connection]:
        """A database that shows the clean tables, and the concepts if the step reads them."""
        with self.session.connect() as con:
            for name, tables in (("events", CLEAN_TABLES), ("phenotypes", ("concept_events", "records"))):
                if name in self.inputs:
                    self.inputs[name].mount(con, *tables)
            yield con


def save(folder: Path, tables: Mapping[str, Any], **facts: Any) -> Facts:
    """Writes Polars frames as an output's tables, and returns its facts."""
    for name, table in tables.items():
        table.write_parquet(folder / f"{name}.parquet")
    return facts
