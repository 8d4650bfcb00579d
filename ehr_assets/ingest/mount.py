"""Shows parsed files as the four raw views, and settles what only the whole extract can."""

from collections.abc import Sequence
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

from ehr_assets.base import db
from ehr_assets.base.errors import UserError

COLUMNS = {
    "patients": "source line patient_id birth_date sex death_date attributes fault",
    "events": "source line patient_id time domain system code name value comparator unit text fault",
    "periods": "source line patient_id start_date end_date fault",
    "code_links": "system code relation parent_system parent_code parent_name",
}
DATES = ("time", "birth_date", "death_date", "start_date", "end_date")
"""Each is stored beside `<name>_order`, which says in what order its day and month were written."""
TYPES = {
    **dict.fromkeys(DATES, "DATE"),
    "time": "TIMESTAMP",
    "line": "BIGINT",
    "value": "DOUBLE",
    "attributes": "MAP(VARCHAR, VARCHAR)",
}
FIX = "Add `date_order: day_first` or `date_order: month_first` to extract.yaml."


class Summary(NamedTuple):
    database: str
    source: str
    outputs: list[str]
    first_line: int
    fixed: dict[str, str | None]
    day_first_line: int | None
    month_first_line: int | None
    either_line: int | None


def mount(con: db.Connection, parsed: Sequence[Path]) -> None:
    """Defines `raw_patients`, `raw_events`, `raw_periods` and `raw_code_links`."""
    summaries = [_attach(con, path) for path in parsed]
    is_month_first = _is_month_first(summaries)
    for output, names in COLUMNS.items():
        queries = [_select(each, output, is_month_first) for each in summaries if output in each.outputs]
        nulls = [f'NULL::{TYPES.get(name, "VARCHAR")} AS "{name}"' for name in names.split()]
        union = " UNION ALL ".join([f"SELECT {', '.join(nulls)} WHERE false", *queries])
        distinct = "DISTINCT" if output == "code_links" else ""
        con.execute(f"CREATE OR REPLACE VIEW raw_{output} AS SELECT {distinct} * FROM ({union})")


def _attach(con: db.Connection, path: Path) -> Summary:
    database = "source_" + blake2b(bytes(path.resolve()), digest_size=8).hexdigest()
    con.execute(f"ATTACH IF NOT EXISTS {db.literal(path)} AS {database} (READ_ONLY, TYPE duckdb)")
    return Summary(database, *con.execute(f"FROM {database}.summary").fetchall()[0])


def _is_month_first(summaries: list[Summary]) -> bool:
    def first(field: str) -> str | None:
        places = sorted((each.source, line) for each in summaries if (line := getattr(each, field)))
        return "{}, line {}".format(*places[0]) if places else None

    day_first, month_first, either = map(first, ["day_first_line", "month_first_line", "either_line"])
    if day_first and month_first:
        raise UserError(
            f"{day_first} has a date with the day first, and {month_first} one with the month first. "
            f"{FIX} Dates that cannot be in that order are then rejected."
        )
    if either and not (day_first or month_first):
        raise UserError(f"{either}: nothing in the extract says whether the day or the month is first. {FIX}")
    return month_first is not None


def _select(summary: Summary, output: str, is_month_first: bool) -> str:
    """A date that could be in either order is stored as if the day came first."""
    derived = {"source": db.literal(summary.source)}
    derived |= {name: db.literal(value) if value else "NULL" for name, value in summary.fixed.items()}
    if summary.first_line:
        derived["line"] = f"rowid + {summary.first_line}"
    if is_month_first and summary.either_line:
        for name in DATES:
            swapped = f"make_date(year({name}), day({name}), month({name}))"
            swapped += " + time::TIME" if name == "time" else ""
            derived[name] = f"CASE WHEN {name}_order = 'either' THEN {swapped} ELSE {name} END"
    columns = [derived.get(name, name) for name in COLUMNS[output].split()]
    return f"SELECT {', '.join(columns)} FROM {summary.database}.{output}"
