"""Which predictions are of the same cohort row."""

import polars as pl

ROW = ("patient_id", "index_time", "copy")


def number_copies(predictions: pl.DataFrame) -> pl.DataFrame:
    """Adds `copy` to one model's rows: a control may serve two cases that share an index time."""
    ordered = predictions.sort("score", "weight", "label")
    return ordered.with_columns(copy=pl.int_range(pl.len()).over("repeat", "patient_id", "index_time"))


def count_rows(predictions: pl.DataFrame) -> tuple[int, int]:
    """One model's cohort rows and cases, each counted once however many repeats scored it."""
    rows = number_copies(predictions).unique(ROW)
    return len(rows), int(rows["label"].sum())
