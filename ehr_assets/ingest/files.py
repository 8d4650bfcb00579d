"""The tables that a folder, a workbook or a DuckDB file holds."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import duckdb

from ehr_assets.base import db
from ehr_assets.base.errors import UserError

KINDS = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt", ".psv"], "text"),
    **dict.fromkeys([".ndjson", ".jsonl"], "NDJSON"),
    **dict.fromkeys([".duckdb", ".ddb", ".db"], "DuckDB"),
    ".parquet": "Parquet",
    ".xlsx": "xlsx",
}
OTHER_KINDS = (".xls", ".ods", ".zip", ".bz2", ".xz", ".zst", ".sas7bdat", ".dta", ".sav", ".rds", ".json")
"""Files that hold tables, but that we do not read."""
CLUTTER = (".", "~$", "__MACOSX", "Thumbs.db")


@dataclass(frozen=True)
class Table:
    name: str
    """Relative to the extract. A sheet or a database's table is named as if its file were a folder."""
    path: Path
    member: str | None = None
    """The sheet, or the table in a database."""

    @property
    def kind(self) -> str | None:
        return KINDS.get(PurePosixPath(self.path.name.lower().removesuffix(".gz")).suffix)

    def is_named(self, name: str, suffix: str = r"(_.*)?") -> bool:
        """Whether the file, or else its folder, has this name, perhaps followed by a delivery's."""
        parts = PurePosixPath(self.name).parts[-2:]
        return any(re.fullmatch(name + suffix, plain(part.split(".")[0])) for part in parts)


def plain(name: str) -> str:
    """A name in lower case with its words joined by underscores, so that `Patient ID` is `patient_id`."""
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def named(tables: list[Table], name: str) -> list[Table]:
    """A standard format's table, which may come in numbered or dated parts."""
    return [table for table in tables if table.kind != "NDJSON" and table.is_named(name, r"(_(part_?)?\d.*)?")]


def list_tables(path: Path) -> list[Table]:
    """Everything in the extract, in order of name, but for hidden files and other clutter."""
    if not path.exists():
        raise UserError(f"There is no extract at {path}. Give a folder of tables, or one DuckDB file.")
    root = path if path.is_dir() else path.parent
    files = _files(path, set()) if path.is_dir() else [path]
    return [table for file in files for table in _members(Table(file.relative_to(root).as_posix(), file))]


def _files(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Follows links, as a large table is often kept elsewhere, but enters no folder twice."""
    seen.add(folder.resolve())
    with reading(Table(folder.name, folder)):
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith(CLUTTER))
    for path in paths:
        if not path.is_dir():
            yield path
        elif path.resolve() not in seen:
            yield from _files(path, seen)


def _members(file: Table) -> list[Table]:
    with reading(file):
        if file.kind == "xlsx":
            import fastexcel

            names = fastexcel.read_excel(file.path).sheet_names
            if len(names) == 1:
                return [Table(file.name, file.path, names[0])]
        elif file.kind == "DuckDB":
            with duckdb.connect(config=db.OFFLINE) as con:
                attach(con, file)
                listed = con.execute("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'main'")
                names = sorted(name for (name,) in listed.fetchall())
        else:
            return [file]
    return [Table(f"{file.name}/{name}", file.path, name) for name in names]


def attach(con: db.Connection, table: Table) -> str:
    """Opens a DuckDB file as `site`, and gives the table's name in SQL."""
    con.execute(f"ATTACH {db.literal(table.path)} AS site (READ_ONLY, TYPE duckdb)")
    return f"site.main.{db.identifier(table.member or '')}"


@contextmanager
def reading(table: Table) -> Iterator[None]:
    """Turns a failure to read into a message. The libraries' own may quote a cell, so they are dropped."""
    import fastexcel

    try:
        yield
    except PermissionError, FileNotFoundError:
        raise UserError(f"{table.name} cannot be opened. Check that it exists and that you may read it.") from None
    except EOFError, zlib.error:
        raise UserError(f"{table.name} is cut off or damaged. Copy or export it again.") from None
    except duckdb.OutOfMemoryException, duckdb.InterruptException:
        raise
    except (duckdb.Error, fastexcel.FastExcelError, OSError, ValueError) as error:
        if "No space left" in str(error) or "Could not write" in str(error):
            raise UserError(f"The disk filled up while {table.name} was read. Free some space.") from None
        if "Could not set lock" in str(error):
            raise UserError(f"{table.name} is open for writing in another program. Close it there.") from None
        raise wrong_kind(table) from None


def wrong_kind(table: Table) -> UserError:
    if table.path.stat().st_size == 0:
        return empty(table)
    kind = f"gzipped {table.kind}" if table.path.suffix.lower() == ".gz" else table.kind
    return UserError(
        f"{table.name} cannot be read as the {kind} file that its name promises: it is damaged, or of "
        "another kind. Export it again, or give it the right extension."
    )


def empty(table: Table) -> UserError:
    return UserError(f"{table.name} is empty. Export it again with its header, or remove it.")
