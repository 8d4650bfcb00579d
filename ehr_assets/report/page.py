"""A report as sections of blocks, and how it is written to a folder."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import polars as pl

from ehr_assets.base.disclosure import Disclosure
from ehr_assets.base.spreadsheets import as_text
from ehr_assets.report.templating import fill


@dataclass(frozen=True)
class Text:
    kind: ClassVar = "text"
    text: str
    lead: str = ""
    """A few words in bold before it."""
    is_warning: bool = False


@dataclass(frozen=True)
class Table:
    kind: ClassVar = "table"
    name: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    """A row of one cell heads the rows below it."""
    data: pl.DataFrame | None = None
    """What is saved, with its `n_` columns masked. By default, the cells as they are shown."""
    note: str = ""
    text_columns: int = 1
    """How many columns, from the left, hold words and not figures."""
    marked: str | None = None
    """The first cell of the row to set in bold."""


@dataclass(frozen=True)
class Figure:
    kind: ClassVar = "figure"
    name: str
    caption: str
    svg: str
    data: dict[str, pl.DataFrame] = field(default_factory=dict)
    """The tables behind it, saved with their `n_` columns masked."""
    note: str = ""


type Block = Text | Table | Figure


@dataclass(frozen=True)
class Page:
    title: str
    description: str
    kind: str
    """What sort of study this is, shown above the title."""
    is_synthetic: bool
    answer: Sequence[str]
    """Plain sentences. The first stands alone in the index."""
    highlights: Sequence[tuple[str, str, str]]
    """Each is what it measures, a figure, and a remark."""
    warnings: Sequence[str]
    sections: Mapping[str, Iterable[Block]]
    """By heading. One with no blocks is left out."""


def write(page: Page, disclosure: Disclosure, folder: Path) -> dict[str, Any]:
    """Writes `report.html` and `files/`, and returns the report's card for the index."""
    sections = {title: blocks for title, each in page.sections.items() if (blocks := list(each))}
    files = folder / "files"
    files.mkdir(parents=True)
    if page.is_synthetic:
        (files / "SYNTHETIC.txt").write_text("These tables and figures describe no real patient.\n")
    for block in (block for blocks in sections.values() for block in blocks):
        if isinstance(block, Figure):
            (files / f"{block.name}.svg").write_text(block.svg, encoding="utf-8")
            for name, data in block.data.items():
                _save(files / f"{name}.csv", data.columns, _masked(data, disclosure))
        elif isinstance(block, Table) and block.data is not None:
            _save(files / f"{block.name}.csv", block.data.columns, _masked(block.data, disclosure))
        elif isinstance(block, Table):
            _save(files / f"{block.name}.csv", block.header, block.rows)
    html = fill("report.html", page=page, sections=sections)
    (folder / "report.html").write_text(html, encoding="utf-8")
    return {
        "title": page.title,
        "kind": page.kind,
        "answer": page.answer[0],
        "is_synthetic": page.is_synthetic,
    }


def _masked(data: pl.DataFrame, disclosure: Disclosure) -> Iterable[list[Any]]:
    def cell(column: str, value: Any) -> Any:
        if column.startswith("n_") and value is not None:
            return disclosure.count(value).replace(",", "")
        # A share written out in full would give back the two counts that made it.
        return float(f"{value:.4g}") if isinstance(value, float) else value

    return ([cell(*each) for each in row.items()] for row in data.iter_rows(named=True))


def _save(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        padded = ([*row, *[""] * (len(header) - len(row))] for row in (header, *rows))
        csv.writer(file).writerows(map(as_text, row) for row in padded)
