"""The one way from events to features: sql/features/sightings.sql."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from ehr_assets.base import db

EVENTS_PER_BATCH = 8_000_000


def feature_rows(rows: pl.DataFrame) -> pl.DataFrame:
    """One row per patient and cutoff, however many cohort rows share them."""
    distinct = rows.select("patient_id", "cutoff", "start").unique().sort("patient_id", "cutoff")
    return distinct.with_columns(row_id=pl.int_range(pl.len(), dtype=pl.Int32))


def batches(con: db.Connection, rows: pl.DataFrame, has_curves: bool = False) -> Iterator[int]:
    """Shows one run of feature rows after another as `batch_sightings` and `visible_events`, and yields its number."""
    db.keep(con, "feature_rows", rows)
    db.create(con, "features/row_spans")
    db.view(con, "features/item_events")
    db.create(con, "features/sightings")
    if has_curves:
        db.insert(con, "sightings", "features/curve_sightings")
    loads = db.frame(con, "features/row_loads")["n_events"].to_numpy()
    firsts = [0, *(np.flatnonzero(np.diff(np.cumsum(loads) // EVENTS_PER_BATCH)) + 1).tolist()]
    for number, (first, end) in enumerate(zip(firsts, [*firsts[1:], len(rows)], strict=True)):
        con.execute("SET VARIABLE first_row = ?", [first])
        con.execute("SET VARIABLE last_row = ?", [end - 1])
        db.view(con, "features/batch_sightings")
        db.create(con, "features/visible_events")
        yield number
