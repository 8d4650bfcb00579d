"""Delimited text, line by line: for headers, and for the files that DuckDB's strict reader turns down."""

import csv
import gzip
import io
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import IO, cast

from charset_normalizer import from_bytes

from ehr_assets.base.errors import UserError
from ehr_assets.ingest.files import Table, wrong_kind

BLOCK_BYTES = 1 << 18
MAX_LINE_LENGTH = 100_000
MAX_LINES_IN_ROW = 200
NOT_ASCII = bytes(range(128, 256))

type Row = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""


def _open(table: Table) -> IO[bytes]:
    return cast(IO[bytes], (gzip.open if table.path.suffix.lower() == ".gz" else open)(table.path, "rb"))


def blocks(table: Table) -> Iterator[bytes]:
    with _open(table) as file:
        yield from iter(partial(file.read, BLOCK_BYTES), b"")


def count_lines(table: Table) -> int:
    """The number of the last line that holds anything."""
    n_breaks = last = 0
    for block in blocks(table):
        n_breaks += block.count(b"\n")
        if end := len(block.rstrip(b"\r\n")):
            last = n_breaks - block.count(b"\n", end) + 1
    return last


def lines(table: Table, limit: int | None = None) -> Iterator[str]:
    """The file's lines, or its first few."""
    sample = next((block for block in islice(blocks(table), limit and 1) if not block.isascii()), b"")
    text = from_bytes(sample.rstrip(NOT_ASCII), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=9).best()
    if text is None:
        raise wrong_kind(table)
    with io.TextIOWrapper(_open(table), text.encoding, errors="replace") as file:
        for number, line in enumerate(islice(iter(partial(file.readline, MAX_LINE_LENGTH + 1), ""), limit), 1):
            if number == 1 and "\0" in line:
                raise wrong_kind(table)
            if len(line) > MAX_LINE_LENGTH:
                raise UserError(
                    f"{table.name}, line {number} is longer than {MAX_LINE_LENGTH:,} characters. "
                    "Export the table with one row to a line, and without long notes."
                )
            yield line.lstrip("\ufeff")


def rows(text: Iterator[str], delimiter: str, width: int | None = None) -> Iterator[Row]:
    """Quotes that do not enclose whole cells are part of the text, so a stray one swallows no later row."""
    ahead: deque[str] = deque()

    def onwards(first: str) -> Iterator[str]:
        yield first
        for i in range(MAX_LINES_IN_ROW):
            if i == len(ahead):
                ahead.append(next(text, ""))
            yield ahead[i]

    number = 0
    while line := (ahead.popleft() if ahead else next(text, "")):
        number += 1
        cells, n_more = line.rstrip("\n").split(delimiter), 0
        if '"' in line:
            reader = csv.reader(onwards(line), delimiter=delimiter, skipinitialspace=True, strict=True)
            try:
                quoted = next(reader)
                if reader.line_num == 1 or width in (None, len(quoted)):
                    cells, n_more = quoted, reader.line_num - 1
            except csv.Error:
                pass
        yield number, cells
        for _ in range(n_more):
            ahead.popleft()
        number += n_more
