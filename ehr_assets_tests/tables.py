"""Small inline tables, and the outside data that some tests read."""

from datetime import date, datetime
from pathlib import Path

import polars as pl
import pytest

SHARED = Path(__file__).parents[2] / "shared"

PARSERS = {
    **dict.fromkeys(["time", "index_time", "cutoff"], (datetime.fromisoformat, pl.Datetime("us"))),
    **dict.fromkeys(["birth_date", "death_date", "start_date", "end_date"], (date.fromisoformat, pl.Date)),
    **dict.fromkeys(["value", "weight", "score"], (float, pl.Float64)),
    **dict.fromkeys(["label", "line", "fold"], (int, pl.Int64)),
}


def table(text):
    """Columns parted by `|`, comments after `#`, an empty cell for null. Types follow the column's name."""
    lines = [line.split("#")[0] for line in text.splitlines()]
    header, *rows = [[cell.strip() for cell in line.split("|")] for line in lines if line.strip()]
    columns = []
    for i, name in enumerate(header):
        parse, dtype = PARSERS.get(name, (str, pl.String))
        columns.append(pl.Series(name, [parse(row[i]) if row[i] else None for row in rows], dtype))
    return pl.DataFrame(columns)


def shared(relative):
    """A path in the folder of outside data beside the checkout. The test is skipped without it."""
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"outside data is absent: shared/{relative}")
    return path
