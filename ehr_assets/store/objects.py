"""Outputs, each written once under its fingerprint."""

import json
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING, Any

from ehr_assets.base import db
from ehr_assets.store import files, fingerprints
from ehr_assets.store.home import Home

if TYPE_CHECKING:
    import polars as pl

MANIFEST = "manifest.json"
type Facts = dict[str, Any]


@dataclass(frozen=True)
class Output:
    """A folder of tables and other files, with what its maker had to say about them."""

    folder: Path
    digests: dict[str, str] = field(default_factory=dict)
    n_rows: dict[str, int] = field(default_factory=dict)
    facts: Facts = field(default_factory=dict)
    """Under `uses`, the fingerprints of other outputs that this one cannot do without."""
    seconds: float = 0
    """How long it took to build."""

    @property
    def fingerprint(self) -> str:
        return self.folder.name

    def path(self, table: str) -> Path:
        return self.folder / table if (self.folder / table).is_dir() else self.folder / f"{table}.parquet"

    def scan(self, table: str) -> pl.LazyFrame:
        return db.scan(self.path(table))

    def read(self, table: str) -> pl.DataFrame:
        return self.scan(table).collect()

    def mount(self, con: db.Connection, *tables: str) -> None:
        for table in tables:
            db.mount(con, table, self.path(table))


@dataclass(frozen=True)
class Objects:
    home: Home

    @property
    def root(self) -> Path:
        return self.home.store / "objects"

    def find(self, fingerprint: str) -> Output | None:
        return self.read(fingerprint) if (self.root / fingerprint / MANIFEST).exists() else None

    def read(self, fingerprint: str) -> Output:
        return Output(self.root / fingerprint, **json.loads((self.root / fingerprint / MANIFEST).read_bytes()))

    def get(self, fingerprint: str, build: Callable[[Path], Facts]) -> Output:
        """The output, built first if it does not exist. It appears whole or not at all."""
        if found := self.find(fingerprint):
            return found
        with self.home.lock(fingerprint):  # A second run waits, rather than repeat the work.
            if not self.find(fingerprint):
                self._build(fingerprint, build)
        return self.read(fingerprint)

    def _build(self, fingerprint: str, build: Callable[[Path], Facts]) -> None:
        draft = Path(mkdtemp(dir=self.home.scratch, prefix="draft-"))
        try:
            draft.chmod(self.home.scratch.stat().st_mode)
            started = time.perf_counter()
            facts = build(draft)
            files.write_json(
                draft / MANIFEST,
                self._describe(draft) | {"facts": facts, "seconds": time.perf_counter() - started},
            )
            for path in draft.rglob("*"):
                if path.is_file():
                    files.sync(path)
            self.root.mkdir(exist_ok=True)
            draft.rename(self.root / fingerprint)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def _describe(self, draft: Path) -> dict[str, Any]:
        tables = [path for path in sorted(draft.iterdir()) if path.suffix == ".parquet" or any(path.glob("*.parquet"))]
        described = {}
        if tables:
            with db.connect(self.home.scratch, has_macros=False) as con:
                described = {path.stem: fingerprints.of_table(con, path) for path in tables}
        return {
            "digests": {name: digest for name, (digest, _) in described.items()},
            "n_rows": {name: n_rows for name, (_, n_rows) in described.items()},
        }
