"""The errors that real extracts hold, planted for quality control to find."""

import numpy as np
import polars as pl

from ehr_assets.demo.people import ID_PREFIX

SHARE_OF_ROWS = 0.0004
"""For each kind of mistake."""

IN_ANY_TABLE = {
    "an exact duplicate": pl.col("patient_id"),
    "an unknown patient": pl.lit(f"{ID_PREFIX}0").alias("patient_id"),
    "a placeholder date, before birth": pl.lit("1900-01-01 00:00:00").alias("time"),
    "a day that does not exist": pl.col("time").str.replace(r"-\d\d-\d\d", "-02-30"),
}
IN_MEASUREMENTS = {
    "a slipped decimal point": (pl.col("value") * 100).round(),
    "a unit that means nothing": pl.lit("units").alias("unit"),
    "words in place of a number": pl.lit("see note").alias("value"),
}


def draw(name: str, table: pl.DataFrame, rng: np.random.Generator) -> list[pl.DataFrame]:
    """Spoilt copies of a few rows. As in a real record, a wrong entry stays beside the right one."""
    kinds = IN_ANY_TABLE | (IN_MEASUREMENTS if name == "measurements" else {})
    return [
        table[rng.choice(len(table), rng.binomial(len(table), SHARE_OF_ROWS), replace=False)].with_columns(spoil)
        for spoil in kinds.values()
    ]
