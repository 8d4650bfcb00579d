"""Parses each source into a DuckDB file of its own, and shows those files as the four raw views."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ehr_assets.base import db
from ehr_assets.base.errors import UserError
from ehr_assets.clinical.systems import SYSTEMS
from ehr_assets.ingest import cells
from ehr_assets.ingest.files import Table, reading
from ehr_assets.ingest.mount import COLUMNS, DATES, TYPES, mount
from ehr_assets.ingest.plan import Plan, Step
from ehr_assets.ingest.settings import FILE_NAME, Settings
from ehr_assets.ingest.sources import Source

__all__ = ["mount", "parse"]

IN_ORDER = {"preserve_insertion_order": True, "disabled_optimizers": "in_clause"}
"""A streamed row's place is its line. DuckDB would plan a long IN list as a join, which reorders rows."""


def parse(con: db.Connection, source: Source, target: Path) -> None:
    """Writes the source's typed rows to `target`, which appears only once it is whole."""
    plan = Plan.model_validate(source.settings)
    table = Table(source.name, source.files[0], plan.steps[0].cells.member)
    with TemporaryDirectory(dir=target.parent, prefix="parse-") as scratch:
        folder = Path(scratch)
        with reading(table), _workspace(con, folder) as work:
            stage = cells.Stage(work, folder)
            _show_lookups(stage, source, plan)
            first_line = _load(stage, table, plan)
            _refuse_numbered_sexes(work, table, plan, first_line)
            _summarise(work, table, plan, first_line)
        (folder / "parsed.duckdb").replace(target)


@contextmanager
def _workspace(con: db.Connection, folder: Path) -> Iterator[db.Connection]:
    """A connection whose new tables go to the parsed file in order, and whose views vanish with it."""
    before = {name: con.execute("SELECT current_setting(?)", [name]).fetchall()[0][0] for name in IN_ORDER}
    try:
        with con.cursor() as work:
            for name in ("parsed", "scratch"):
                work.execute(f"ATTACH {db.literal(folder / f'{name}.duckdb')} AS {name} (STORAGE_VERSION 'latest')")
            _configure(work, IN_ORDER)
            work.execute("SET search_path = 'parsed,memory'; SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            work.execute(db.text("ingest/macros") + db.text("ingest/format_macros"))
            yield work
            work.execute("CHECKPOINT parsed")
    finally:
        con.execute("DETACH DATABASE IF EXISTS parsed; DETACH DATABASE IF EXISTS scratch")
        _configure(con, before)


def _configure(con: db.Connection, settings: dict[str, Any]) -> None:
    for name, value in settings.items():
        con.execute(f"SET {name} = ?", [value])


def _show(con: db.Connection, view: str, query: str) -> None:
    con.execute(f"CREATE OR REPLACE TEMP VIEW {view} AS\n{query}")


def _show_lookups(stage: cells.Stage, source: Source, plan: Plan) -> None:
    for view, scans in plan.lookups.items():
        queries = []
        for scan in scans:
            table = Table(scan.name, source.files[scan.file], scan.member)
            with reading(table):
                rows = stage.rows(table, [scan]) if scan.name else "SELECT 0 AS line, '' AS fault LIMIT 0"
            queries.append(f"{cells.select(scan, rows)} WHERE fault IS NULL")
        _show(stage.con, view, " UNION ALL ".join(queries))


def _load(stage: cells.Stage, table: Table, plan: Plan) -> int:
    """Fills the parsed file. Gives the first row's line, for rows that streamed in without their own."""
    con, first = stage.con, plan.steps[0]
    site = Settings.model_validate({key: value for key, value in plan.site.items() if value})
    can_stream = table.kind == "text" and len(plan.steps) == 1 and first.is_row_for_row
    if can_stream:
        try:
            _type_rows(con, plan, cells.strict_rows(table, first.cells), site)
            if cells.is_every_line(con, first.output, table, first.cells):
                return first.cells.header_line + 1
        except cells.UNTIDY:
            pass
    _type_rows(con, plan, stage.rows(table, [step.cells for step in plan.steps], can_stream), site)
    return 0


def _type_rows(con: db.Connection, plan: Plan, rows: str, site: Settings) -> None:
    params, steps = _parameters(site) | {"fixed": list(plan.fixed)}, plan.steps
    for helper in plan.helpers:
        query = _over_cells(helper, steps[0], rows)
        con.execute(f"CREATE TEMP TABLE {helper.rpartition('/')[2]} AS {query}")
    for output in dict.fromkeys(step.output for step in steps):
        facts = [_facts(con, step, rows) for step in steps if step.output == output]
        _show(con, "facts", " UNION ALL ".join(facts))
        db.create(con, f"ingest/{output}", **params)
        # 1,234 is read once the whole file has shown which mark is its decimal one.
        if output == "events" and not site.decimal_mark and con.sql("FROM events WHERE has_comma LIMIT 1").fetchall():
            [(mark,)] = con.execute(db.text("ingest/decimal_mark")).fetchall()
            db.create(con, "ingest/events", **params | {"decimal_mark": mark})


def _over_cells(query: str, step: Step, rows: str) -> str:
    text = db.text(f"ingest/{query}")
    return f"WITH cells AS NOT MATERIALIZED ({cells.select(step.cells, rows)}) FROM (\n{text}\n)"


def _facts(con: db.Connection, step: Step, rows: str) -> str:
    """The step's query as text, but for a ready-made time, with a null for each column that it leaves out."""
    query = _over_cells(step.query, step, rows)
    described = con.sql(query)
    given = dict(zip(described.columns, map(str, described.types), strict=True))
    types = dict.fromkeys(COLUMNS[step.output].split(), "VARCHAR")
    types |= {name: TYPES[name] for name in ("line", "attributes") if name in types}
    if given.get("time") == "TIMESTAMP" and "time" in types:
        types["time"] = "TIMESTAMP"
    columns = [f'{name if name in given else "NULL"}::{kind} AS "{name}"' for name, kind in types.items()]
    return f"SELECT {', '.join(columns)} FROM ({query})"


def _parameters(site: Settings) -> dict[str, Any]:
    return {
        "date_order": site.date_order,
        "timezone": site.timezone,
        "decimal_mark": site.decimal_mark,
        "spellings": list(SYSTEMS),
        "systems": list(SYSTEMS.values()),
        "site_codes": [code.lower() for code in site.codes],
        "our_codes": [code.code for code in site.codes.values()],
        "our_systems": [code.system for code in site.codes.values()],
        "default_units": [code.unit for code in site.codes.values()],
        "site_units": list(site.units),
        "our_units": list(site.units.values()),
        "site_sexes": [sex.lower() for sex in site.sex],
        "our_sexes": list(site.sex.values()),
    }


def _refuse_numbered_sexes(con: db.Connection, table: Table, plan: Plan, first_line: int) -> None:
    if any(step.output == "patients" for step in plan.steps):
        query = "SELECT min(coalesce(line, rowid + ?)) FROM patients WHERE is_sex_a_number"
        [(line,)] = con.execute(query, [first_line]).fetchall()
        if line:
            raise UserError(
                f"{table.name}, line {line}: sex is a number, and sites number the sexes differently. "
                f"Say what each means in {FILE_NAME}, as in `sex: {{1: male, 2: female, 9: unknown}}`."
            )


def _summarise(con: db.Connection, table: Table, plan: Plan, first_line: int) -> None:
    """Keeps all that `mount` needs in one row, with the first line that shows each order of day and month."""
    outputs = sorted({step.output for step in plan.steps})
    dated = [
        f"SELECT line, rowid AS place, {column}_order AS date_order FROM {output}"
        for output in outputs
        for column in DATES
        if column in COLUMNS[output].split()
    ]
    _show(con, "dated", " UNION ALL ".join(dated) or "SELECT 0 AS line, 0 AS place, '' AS date_order")
    db.create(
        con,
        "ingest/summary",
        source=table.name,
        outputs=outputs,
        first_line=first_line,
        fixed=list(plan.fixed),
        fixed_values=list(plan.fixed.values()),
    )
