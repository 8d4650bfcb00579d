"""Finds a table's header, which may lie under a title."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import duckdb

from ehr_assets.base import db
from ehr_assets.base.errors import UserError
from ehr_assets.ingest import delimited
from ehr_assets.ingest.files import Table, attach, empty, plain, reading

DELIMITERS = ",\t;|"
MAX_HEADER_LINE = 50
MAX_COLUMNS = 2_000


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...]
    """As written."""
    line: int = 0
    delimiter: str = ","

    @property
    def columns(self) -> list[str]:
        return [plain(name) for name in self.names]


def read_header(table: Table, wanted: Collection[str] = ()) -> Header:
    """The first row with the most of the wanted names in it, or else with the most cells."""
    with reading(table):
        candidates = [each for each in _candidates(table) if any(name.strip() for name in each.names)]
    if not candidates:
        raise empty(table)
    names = set(wanted)

    def rank(each: Header) -> tuple[int, int, int]:
        columns = each.columns
        return len(names.intersection(columns)), sum(map(bool, columns)), -each.line

    header = max(candidates, key=rank)
    if len(header.names) > MAX_COLUMNS:
        raise UserError(f"{table.name} has more than {MAX_COLUMNS:,} columns. Export only those you need.")
    return header


def _candidates(table: Table) -> Iterator[Header]:
    if table.kind == "text":
        head = list(delimited.lines(table, MAX_HEADER_LINE))
        for delimiter in DELIMITERS:
            if delimiter == "," or any(delimiter in line for line in head):
                for line, cells in delimited.rows(iter(head), delimiter):
                    yield Header(tuple(cells), line, delimiter)
    elif table.kind == "xlsx":
        yield from (Header(tuple(cells), line) for line, cells in sheet_rows(table, MAX_HEADER_LINE))
    elif table.kind == "Parquet":
        import pyarrow.parquet

        yield Header(tuple(pyarrow.parquet.read_schema(table.path).names))
    else:
        with duckdb.connect(config=db.OFFLINE) as con:
            yield Header(tuple(con.sql(f"FROM {attach(con, table)}").columns))


def sheet_rows(table: Table, limit: int | None = None) -> Iterator[delimited.Row]:
    import fastexcel

    book = fastexcel.read_excel(table.path)
    sheet = book.load_sheet(table.member or 0, header_row=None, skip_rows=0, dtypes="string")
    frame = sheet.to_polars().fill_null("")
    for line, cells in enumerate(frame[:limit].iter_rows(), 1):
        yield line, list(cells)
