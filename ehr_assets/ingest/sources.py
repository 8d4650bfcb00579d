"""What an extract is made of."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Source:
    """One table's worth of rows. Its name, its files' bytes and its settings decide the parse completely."""

    name: str
    files: tuple[Path, ...]
    """The file to parse, then any that it looks things up in."""
    settings: dict[str, Any]
    """Plain JSON, with no absolute path."""


@dataclass(frozen=True)
class Extract:
    format: str
    sources: tuple[Source, ...]
    end_date: date | None
    is_synthetic: bool
    ignored: tuple[str, ...]
    """The files that are not read."""
