"""Runs the queries in `sql/`. Values always travel as parameters."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import duckdb

if TYPE_CHECKING:
    import polars as pl

Connection = duckdb.DuckDBPyConnection

PACKAGE = Path(__file__).parents[1]
SQL = PACKAGE / "_sql" if (PACKAGE / "_sql").is_dir() else PACKAGE.parent / "sql"
OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


@contextmanager
def connect(scratch: Path | None = None, memory_gb: float = 4, has_macros: bool = True) -> Iterator[Connection]:
    """An in-memory database with our macros, which spills into `scratch` past `memory_gb`."""
    with TemporaryDirectory(dir=scratch, prefix="spill-") as spill:
        config = OFFLINE | {"temp_directory": spill, "memory_limit": f"{memory_gb}GB"}
        with duckdb.connect(config=config) as con:
            con.execute("SET enable_progress_bar = false; SET preserve_insertion_order = false")
            if has_macros:
                con.execute(text("base/macros"))
            yield con


@cache
def text(name: str) -> str:
    """The query in `sql/<name>.sql`."""
    return (SQL / f"{name}.sql").read_text(encoding="utf-8")


def _used(statement: str, params: dict[str, Any]) -> dict[str, Any]:
    named = set(re.findall(r"\$([a-z_]+)", statement))
    return {key: value for key, value in params.items() if key in named}


def _execute(con: Connection, statement: str, params: dict[str, Any]) -> None:
    con.execute(statement, _used(statement, params))


def frame(con: Connection, name: str, /, **params: Any) -> pl.DataFrame:
    """The result of a query."""
    return con.sql(text(name), params=_used(text(name), params) or None).pl()


def create(con: Connection, name: str, /, **params: Any) -> None:
    """Keeps the result of a query as a table named after its file."""
    _execute(con, f"CREATE OR REPLACE TABLE {identifier(Path(name).name)} AS\n{text(name)}", params)


def insert(con: Connection, table: str, name: str, /, **params: Any) -> None:
    """Adds the result of a query to a table, matching columns by name."""
    _execute(con, f"INSERT INTO {identifier(table)} BY NAME\n{text(name)}", params)


def keep(con: Connection, table: str, rows: pl.DataFrame) -> None:
    """Copies a frame into a table, where the planner can see its size."""
    con.register("incoming", rows)
    con.execute(f"CREATE OR REPLACE TABLE {identifier(table)} AS FROM incoming")
    con.unregister("incoming")


def view(con: Connection, name: str, /) -> None:
    """Defines a query without parameters as a view named after its file."""
    con.execute(f"CREATE OR REPLACE VIEW {identifier(Path(name).name)} AS\n{text(name)}")


def write(con: Connection, name: str, target: Path, /, **params: Any) -> None:
    """Streams the result of a query into a Parquet file."""
    _execute(con, f"COPY (\n{text(name)}\n) TO {literal(target)} (FORMAT parquet)", params)


def mount(con: Connection, table: str, path: Path) -> None:
    """Shows a Parquet file, or a folder of them, as a view."""
    con.execute(f"CREATE OR REPLACE VIEW {identifier(table)} AS FROM {parquet(path)}")


def parquet(path: Path) -> str:
    """The SQL that scans a Parquet file or a folder of them, whatever characters the path holds."""
    pattern = re.sub(r"[*?\[]", r"[\g<0>]", str(path)) + ("/*.parquet" if path.is_dir() else "")
    return f"read_parquet({literal(pattern)}, hive_partitioning = false)"


def scan(path: Path) -> pl.LazyFrame:
    """The same for Polars."""
    import polars as pl

    return pl.scan_parquet(sorted(path.iterdir()) if path.is_dir() else path, glob=False, hive_partitioning=False)


def identifier(name: str) -> str:
    """Quotes a name, for the places where SQL takes no parameter."""
    return '"' + name.replace('"', '""') + '"'


def literal(value: str | Path) -> str:
    """Quotes a text, for the places where SQL takes no parameter."""
    return "'" + str(value).replace("'", "''") + "'"
