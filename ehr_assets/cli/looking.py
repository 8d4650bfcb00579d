"""Commands that read results: `sql`, `explain` and `export`."""

import csv
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ehr_assets.base.errors import UserError
from ehr_assets.base.spreadsheets import as_text
from ehr_assets.cli.options import home_option, open_home

if TYPE_CHECKING:
    import polars as pl

ROWS_AT_ONCE = 10_000


def write_csv(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([as_text(cell) for cell in row] for row in rows)


def show(title: str, table: pl.DataFrame) -> None:
    from rich.console import Console
    from rich.table import Table

    def cell(value: Any) -> str:
        text = f"{value:.4g}" if isinstance(value, float) else "" if value is None else str(value)
        return re.sub(r"[\x00-\x1f\x7f]| 00:00:00$|\.999999$", "", text)

    columns = [name for name in table.columns if table[name].null_count() < len(table)]
    grid = Table(*columns, box=None, padding=(0, 2, 0, 0))
    for row in table.select(columns).iter_rows():
        grid.add_row(*map(cell, row))
    console = Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 200)
    console.print(title, style="bold")
    console.print(grid if len(table) else "None.", "")


@click.command()
@click.argument("query")
@home_option
def sql(query: str, home: Path | None) -> None:
    """Query the catalog, and write CSV. `SHOW ALL TABLES` lists the views."""
    import duckdb

    from ehr_assets.store import catalog

    opened = open_home(home)
    if not catalog.is_in_place(opened):
        from ehr_assets.pipeline.publishing import publish
        from ehr_assets.pipeline.session import Session

        publish(Session(opened))
    with catalog.connect(opened) as con:
        try:
            con.execute(query)
            columns = [name for name, *_ in con.description or ()]
            write_csv(columns, (row for rows in iter(lambda: con.fetchmany(ROWS_AT_ONCE), []) for row in rows))
        except (duckdb.ParserException, duckdb.BinderException) as error:
            raise UserError(str(error)) from None
        except duckdb.CatalogException as error:
            raise UserError(f"{error}\nA view exists once `ehr-assets run` has made its result.") from None
        except duckdb.Error as error:
            kind = str(error).split(":")[0]
            raise UserError(
                f"{kind}. DuckDB's message is withheld, as it may quote patient data. "
                "The catalog is read-only, and TRY_CAST avoids failed casts."
            ) from None


@click.command()
@click.argument("study")
@click.argument("patient")
@click.option("--window", metavar="KEY", help="[default: the chosen window]")
@click.option("--model", help="The model whose score to break down.  [default: the chosen model]")
@home_option
def explain(study: str, patient: str, window: str | None, model: str | None, home: Path | None) -> None:
    """Show why one patient is in or out, and what drove the score."""
    from ehr_assets.api import Results

    for title, table in Results(open_home(home).path).explain(study, patient, window, model).items():
        show(title, table)


@click.command()
@click.argument("study")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@home_option
def export(study: str, folder: Path, home: Path | None) -> None:
    """Write a study's labels and predictions in the MEDS schemas."""
    from ehr_assets.pipeline.exporting import export_meds
    from ehr_assets.pipeline.session import Session

    for path in export_meds(Session(open_home(home)), study, folder):
        click.echo(path)
