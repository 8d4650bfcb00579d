"""Writes a window's features in each shape, as long Parquet tables."""

from math import ceil
from pathlib import Path
from typing import Any, get_args

import polars as pl

from ehr_assets.base import db
from ehr_assets.base.errors import UserError
from ehr_assets.features import gate
from ehr_assets.features.items import Extras, Plan
from ehr_assets.features.tallies import tallies
from ehr_assets.study.features import SeriesGrid, Summary
from ehr_assets.study.schema import PatientStudy
from ehr_assets.study.values import Span
from ehr_assets.study.windows import Window

MAX_STEPS = 20_000
LONG_TABLES = ("table", "series", "visits")


def build_features(
    con: db.Connection, study: PatientStudy, window: Window, rows: pl.DataFrame, extras: Extras, folder: Path
) -> dict[str, float]:
    """Writes `rows`, `dictionary` and the long tables, and returns each grouped domain's share of ungrouped codes.

    Needs `concept_events` for the study's features, and `curves` if it has any.
    """
    grid = study.features.series
    plan = Plan(con, study)
    plan.add_table(window, extras)
    for measure in grid.measures if grid else ():
        plan.add(plan.concept_item(measure), "series")
    plan.register(extras.has_visits)
    for table in LONG_TABLES:
        (folder / table).mkdir()

    wanted = set(con.table("use_summaries").pl()["summary"])
    wants = {f"wants_{summary}": summary in wanted for summary in get_args(Summary)}

    dictionaries = []
    for number in gate.batches(con, rows, has_curves=bool(study.curves)):
        db.keep(con, "tallies", tallies(db.frame(con, "features/tally_changes", **wants)))
        for step in ("summaries", "table_cells", "visit_cells", "named_features"):
            db.create(con, f"features/{step}", **wants)
        db.write(con, "features/table", folder / "table" / f"{number}.parquet")
        db.write(con, "features/visits", folder / "visits" / f"{number}.parquet")
        db.write(con, "features/series_cells", folder / "series" / f"{number}.parquet", **steps(grid, window))
        dictionaries.append(con.sql("SELECT * EXCLUDE (use_id, summary, detail) FROM named_features").pl())

    attributes = list(dict.fromkeys(["sex", *(name.lower() for name in study.features.attributes if name != "age")]))
    demographics = db.frame(con, "features/demographics", attributes=attributes)
    demographics.drop("kind").write_parquet(folder / "table" / "demographics.parquet")
    dictionaries.append(_describe_demographics(demographics).select(dictionaries[0].columns))
    dictionary = pl.concat(dictionaries).sort("feature", "label").unique("feature", keep="first", maintain_order=True)
    dictionary.write_parquet(folder / "dictionary.parquet")
    rows.select("row_id", "patient_id", "cutoff").write_parquet(folder / "rows.parquet")
    return plan.ungrouped


def steps(grid: SeriesGrid | None, window: Window) -> dict[str, Any]:
    """The kind, size and number of a series' steps."""
    step = grid.step if grid else "week"
    if step == "year of age":
        return {"step": step, "size": 1, "n_steps": window.length.months // 12}
    span = step if isinstance(step, Span) else Span(days=7)
    unit, size = next((unit, size) for unit, size in span.param.items() if size)
    n_steps = ceil(round(window.length.approximate_days / span.approximate_days, 6))
    if grid and n_steps > MAX_STEPS:
        raise UserError(f"A series has {MAX_STEPS:,} steps at most. Lengthen features.series.step.")
    return {"step": unit if isinstance(step, Span) else step, "size": size, "n_steps": n_steps}


def _describe_demographics(demographics: pl.DataFrame) -> pl.DataFrame:
    feature = pl.col("feature")
    return demographics.unique("feature").with_columns(
        label=feature.str.replace("=", ": ").str.replace_all("_", " "),
        family=pl.lit("demographics"),
        is_baseline=(feature == "age") | feature.str.starts_with("sex="),
        is_extra=False,
    )
