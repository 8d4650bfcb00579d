"""A home: one extract's settings, studies, results and Dagster instance, in one folder."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from filelock import FileLock
from pydantic import PositiveFloat, PositiveInt, ValidationError

from ehr_assets.base.errors import UserError
from ehr_assets.base.frozen import Frozen
from ehr_assets.store import files

FORMAT_VERSION = 1
HOME_VARIABLE = "EHR_ASSETS_HOME"
DAGSTER_SETTINGS = """\
# Telemetry loads a script from outside, so it stays off. One run at a time has all the cores.
telemetry: {enabled: false}
nux: {enabled: false}
concurrency: {runs: {max_concurrent_runs: 1}}
"""


class Tls(Frozen):
    ca_file: str
    cert: str
    key: str


class Settings(Frozen):
    format_version: int = FORMAT_VERSION
    extract: str | None = None
    """By default the home's `extract/`, or the synthetic demo extract if that is empty."""
    profile: Literal["quick", "paper"] = "quick"
    studies: tuple[str, ...] = ()
    """The active studies. By default those in `studies/`, or the bundled ones if there are none."""
    exact_counts: bool = False
    """Show small counts in reports and metadata."""
    private: bool = True
    """Keep the home readable by its owner alone."""
    memory_gb: PositiveFloat = 4
    """What DuckDB may use before it spills to disk."""
    workers: PositiveInt | None = None
    """Processes for fits. By default, one a core."""
    scheduler: str | None = None
    """The address of a Dask scheduler that takes the fits."""
    tls: Tls | None = None
    sensor_seconds: PositiveInt = 60
    """How often the extract is looked at, and how long a file must have been still."""
    schedule: str = "0 2 * * *"
    """The nightly refresh, in cron form and UTC."""


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def open(cls, path: Path | str | None = None) -> Self:
        """Creates the home if need be."""
        home = cls(Path(path or os.environ.get(HOME_VARIABLE) or "data").expanduser().resolve())
        if home.path.is_file():
            raise UserError(f"The home {home.path} is a file. Give a folder.")
        for folder in (home.studies, home.scratch, home.reports, home.dagster):
            folder.mkdir(parents=True, exist_ok=True)
        if not home.settings_file.exists():
            home.save()
        settings = home.settings()
        if settings.private and home.path.stat().st_mode & 0o077:
            home.path.chmod(0o700)
        if not (home.dagster / "dagster.yaml").exists():
            files.write_text(home.dagster / "dagster.yaml", DAGSTER_SETTINGS)
        return home

    @property
    def settings_file(self) -> Path:
        return self.path / "settings.yaml"

    @property
    def studies(self) -> Path:
        return self.path / "studies"

    @property
    def store(self) -> Path:
        return self.path / "store"

    @property
    def scratch(self) -> Path:
        return self.store / "scratch"

    @property
    def reports(self) -> Path:
        return self.path / "reports"

    @property
    def dagster(self) -> Path:
        return self.path / "dagster"

    @property
    def catalog(self) -> Path:
        return self.path / "catalog.duckdb"

    def lock(self, name: str) -> FileLock:
        """The system releases it if its holder dies."""
        return FileLock(self.store / "locks" / f"{name}.lock")

    @contextmanager
    def working(self, alone: bool = False) -> Iterator[None]:
        """Any number of steps may hold this together. `clean` holds it alone, or raises BlockingIOError."""
        with (self.store / "working.lock").open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB if alone else fcntl.LOCK_SH)
            yield

    def settings(self) -> Settings:
        try:
            written = yaml.safe_load(self.settings_file.read_bytes()) if self.settings_file.exists() else {}
            if isinstance(written, dict) and written.get("format_version", 1) not in range(1, FORMAT_VERSION + 1):
                raise UserError(f"{self.path} was made by a newer ehr-assets. Upgrade to open it.")
            return Settings.model_validate(written or {})
        except yaml.YAMLError as error:
            raise UserError(f"{self.settings_file} is not YAML: {error}") from None
        except ValidationError as error:
            fault = error.errors()[0]
            keys = ", ".join(Settings.model_fields)
            where = ".".join(map(str, fault["loc"]))
            raise UserError(f"{self.settings_file}, {where}: {fault['msg']}. The settings are {keys}.") from None

    def save(self, **changes: Any) -> None:
        with self.lock("settings"):
            settings = Settings.model_validate(self.settings().model_dump() | changes)
            files.write_text(self.settings_file, yaml.safe_dump(settings.model_dump(mode="json"), sort_keys=False))

    def extract(self, settings: Settings) -> Path | None:
        """The user's extract, or None if they have given none."""
        chosen, own = settings.extract, self.path / "extract"
        if chosen:
            return self.path / Path(chosen).expanduser()
        return own if own.is_dir() and any(own.iterdir()) else None
