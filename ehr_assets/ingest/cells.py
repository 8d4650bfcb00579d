"""Shows any kind of table to SQL in one way: trimmed text, with each row's true line."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

import duckdb

from ehr_assets.base import db
from ehr_assets.ingest import delimited
from ehr_assets.ingest.files import Table, attach
from ehr_assets.ingest.headers import sheet_rows
from ehr_assets.ingest.plan import Scan

MAX_RESOURCE_BYTES = 16_000_000
NOT_A_ROW = re.compile(r"\(\d+ rows?( affected)?\)|\(\d+ row\(s\) affected\)|Completion time: .*|-{2,}|\x1a|")
"""What database clients print around a result."""
UNTIDY = (duckdb.InvalidInputException, duckdb.ConversionException, duckdb.IOException)
"""How the strict reader turns a file down."""


def select(scan: Scan, rows: str) -> str:
    """The columns that a query expects, from rows whose columns are `line`, `fault`, `c0`, `c1`...

    NDJSON has no columns, and gives each line as `json`.
    """

    if scan.name and not scan.width:
        return f"SELECT line, fault, json FROM ({rows})"

    def constant(value: str | None) -> str:
        return "NULL::VARCHAR" if value is None else db.literal(value)

    def cell(place: int | None) -> str:
        if place is None:
            return constant(None)
        return f"c{place}" if scan.is_typed else f"trimmed(c{place})"

    columns = {name: cell(place) for name, place in scan.columns.items()}
    ids = [db.identifier(name) for name in columns if name.endswith(("id", "patient")) and not scan.is_typed]
    columns |= {name: constant(value) for name, value in scan.constants.items()}
    pairs = ", ".join(f"{db.literal(name)}: {cell(place)}" for name, place in scan.attributes.items())
    columns["attributes"] = f"MAP {{{pairs}}}::MAP(VARCHAR, VARCHAR)"
    results = [
        f"{{value: {cell(place)}, code: {constant(each.code)}, system: {constant(each.system)}, "
        f"unit: {constant(each.unit)}}}"
        for place, each in scan.wide
    ]
    columns["results"] = f"[{', '.join(results)}]"
    listed = ", ".join(f"{sql} AS {db.identifier(name)}" for name, sql in columns.items())
    # A macro repeats its argument, so ids are made whole in a step of their own.
    wholes = ", ".join(["line AS line", *(f"whole({name}) AS {name}" for name in ids)])
    return f"SELECT * REPLACE ({wholes}) FROM (SELECT line, fault, {listed} FROM ({rows}))"


def strict_rows(table: Table, scan: Scan) -> str:
    """A tidy text file's rows, read in parallel and so without lines. Check them with `is_every_line`."""
    cells = [f"c{i}" for i in range(scan.width)]
    return f"""
        SELECT NULL::BIGINT AS line, NULL::VARCHAR AS fault, *
        FROM {_read_csv(table.path, cells, scan.delimiter, scan.header_line)}
        WHERE CASE
            WHEN c0 >= '0' AND {cells[min(1, scan.width - 1)]} >= '0' THEN true
            ELSE NOT regexp_full_match(trim(coalesce(c0, '')), {db.literal(NOT_A_ROW.pattern)})
                OR trim(concat({", ".join(cells)}), '- ') != '' AND c0 IS NULL
        END"""


def is_every_line(con: db.Connection, loaded: str, table: Table, scan: Scan) -> bool:
    """Whether each line under the header gave one row, so that a row's place tells its line."""
    [(n_rows,)] = con.execute(f"SELECT count(*) FROM {loaded}").fetchall()
    return bool(n_rows == delimited.count_lines(table) - scan.header_line)


class Stage:
    """Gives tables' rows with their lines, through a scratch database and folder."""

    def __init__(self, con: db.Connection, folder: Path) -> None:
        self.con, self.folder = con, folder
        self.n_tables = 0

    def rows(self, table: Table, scans: list[Scan], is_untidy: bool = False) -> str:
        """The SQL for the columns of one table that these scans use."""
        scan = scans[0]
        places = {place for each in scans for place in _places(each)}
        used = "".join(f", c{place}" for place in sorted(places))
        self.n_tables += 1
        staged = f"scratch.t{self.n_tables}"
        if table.kind == "NDJSON":
            return _json_lines(table.path)
        if table.kind == "Parquet":
            return self._as_text(db.parquet(table.path), "file_row_number + 1", scans)
        if table.kind == "DuckDB":
            rows = self._as_text(attach(self.con, table), "row_number() OVER ()", scans)
            try:
                self.con.execute(f"CREATE TABLE {staged} AS {rows}")
            finally:
                self.con.execute("DETACH site")
            return f"FROM {staged}"
        if table.kind == "text" and not is_untidy:
            try:
                self.con.execute(f"CREATE TABLE {staged} AS SELECT fault{used} FROM ({strict_rows(table, scan)})")
                if is_every_line(self.con, staged, table, scan):
                    return f"SELECT rowid + {scan.header_line + 1} AS line, * FROM {staged}"
            except UNTIDY:
                pass
        tidy = self.folder / f"{self.n_tables}.csv"
        with tidy.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(_tidied(table, scan))
        names = ["line", "fault", *(f"c{i}" for i in range(scan.width))]
        return f"SELECT line::BIGINT AS line, fault{used} FROM {_read_csv(tidy, names, ',', 0)}"

    def _as_text(self, relation: str, line: str, scans: list[Scan]) -> str:
        names = self.con.sql(f"FROM {relation}").columns
        columns = [f"{line} AS line", "NULL::VARCHAR AS fault"]
        for place in sorted({place for each in scans for place in _places(each)}):
            column = db.identifier(names[place])
            columns.append(f"{column}{'' if scans[0].is_typed else '::VARCHAR'} AS c{place}")
        return f"SELECT {', '.join(columns)} FROM {relation}"


def _places(scan: Scan) -> list[int]:
    places = [*scan.columns.values(), *scan.attributes.values(), *(place for place, _ in scan.wide)]
    return [place for place in places if place is not None]


def _tidied(table: Table, scan: Scan) -> Iterator[list[object]]:
    """Each row under the header at the header's width, after its line and its fault."""
    if table.kind == "xlsx":
        rows = sheet_rows(table)
    else:
        rows = delimited.rows(delimited.lines(table), scan.delimiter, scan.width)
    for line, cells in rows:
        if line <= scan.header_line:
            continue
        if NOT_A_ROW.fullmatch(cells[0].strip()) and not "".join(cells[1:]).strip("- \t"):
            continue
        fault = None
        if len(cells) != scan.width:
            if len(cells) < scan.width:
                fault = "fewer cells than the header"
            elif "".join(cells[scan.width :]).strip():
                fault = "more cells than the header"
            cells = (cells + [""] * scan.width)[: scan.width]
        yield [line, fault, *cells]


def _pattern(path: Path) -> str:
    return db.literal(re.sub(r"[*?\[]", r"[\g<0>]", str(path)))


def _json_lines(path: Path) -> str:
    """Read as one column of text, since DuckDB's JSON reader does not count blank lines."""
    return f"""
        SELECT line, CASE WHEN json IS NULL THEN 'line is not JSON' END AS fault, json
        FROM (
            SELECT ordinality AS line, text, try_cast(text AS JSON) AS json
            FROM read_csv(
                {_pattern(path)}, columns = {{text: 'VARCHAR'}}, delim = chr(1), quote = '', escape = '',
                header = false, auto_detect = false, hive_partitioning = false, strict_mode = false,
                max_line_size = {MAX_RESOURCE_BYTES}, buffer_size = {2 * MAX_RESOURCE_BYTES}
            ) WITH ORDINALITY
        )
        WHERE ltrim(text) != ''
    """


def _read_csv(path: Path, names: list[str], delimiter: str, skip: int) -> str:
    columns = ", ".join(f"{name}: 'VARCHAR'" for name in names)
    return f"""read_csv(
        {_pattern(path)}, columns = {{{columns}}}, delim = {db.literal(delimiter)}, skip = {skip},
        quote = '"', escape = '"', header = false, auto_detect = false, hive_partitioning = false,
        max_line_size = {delimited.MAX_LINE_LENGTH * (1 if skip else 20)}, buffer_size = 8000000)"""
