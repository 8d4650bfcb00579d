"""Which output is current, for each step and partition."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from ehr_assets.store import files
from ehr_assets.store.home import Home

WHOLE = "_"
"""Stands for the partition of a step that has none."""


@dataclass(frozen=True)
class Pointer:
    fingerprint: str
    basis: str
    """The digest of its inputs and settings, without the code. Results stay readable after an upgrade."""
    profile: Literal["quick", "paper"]


@dataclass(frozen=True)
class Pointers:
    home: Home

    @property
    def root(self) -> Path:
        return self.home.store / "current"

    def read(self, step: str, partition: str | None) -> Pointer | None:
        stored = files.read_json(self._path(step, partition))
        return Pointer(**stored) if stored else None

    def write(self, step: str, partition: str | None, pointer: Pointer) -> None:
        with self.home.lock("pointers"):
            if self.read(step, partition) != pointer:
                files.write_json(self._path(step, partition), asdict(pointer))

    def partitions(self, step: str) -> set[str]:
        return {path.stem for path in (self.root / step).glob("*.json")}

    def any_study(self) -> bool:
        """Whether any study's step has ever been materialized."""
        return any(self.root.glob("*/*/*.json"))

    def fingerprints(self) -> set[str]:
        return {files.read_json(path)["fingerprint"] for path in self.root.rglob("*.json")}

    def _path(self, step: str, partition: str | None) -> Path:
        return self.root / step / f"{partition or WHOLE}.json"


@dataclass(frozen=True)
class TrialPointers(Pointers):
    """Kept in memory, for work that must not change the home's current results."""

    _held: dict[tuple[str, str | None], Pointer] = field(default_factory=dict)

    def read(self, step: str, partition: str | None) -> Pointer | None:
        return self._held.get((step, partition))

    def write(self, step: str, partition: str | None, pointer: Pointer) -> None:
        self._held[step, partition] = pointer

    def partitions(self, step: str) -> set[str]:
        return {partition or WHOLE for name, partition in self._held if name == step}
