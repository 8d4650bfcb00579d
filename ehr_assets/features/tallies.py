"""Counts and recency as running totals, which Polars computes far faster than SQL's window functions."""

import polars as pl


def tallies(changes: pl.DataFrame) -> pl.DataFrame:
    """How many events of an item are in sight, and the latest.

    One row per use, unit and run of feature rows with no change; nothing in sight, no row. Every event leaves
    sight again, so one total can run through all the items.
    """
    row, unit = pl.col("row_id"), pl.col("unit").cast(pl.Categorical).to_physical()
    place = pl.col("use_id").cast(pl.Int64) * 2**32 + row
    return (
        changes.sort(unit, place)
        .select(
            "use_id",
            "unit",
            first_row=row,
            last_row=row.shift(-1) - 1,
            count=pl.col("change").cum_sum(),
            latest=pl.col("time").forward_fill(),
        )
        .filter(pl.col("count") > 0)
    )
