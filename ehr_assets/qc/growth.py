"""Judges children's heights and weights against the growth charts, never looking at a later record."""

import math

import numpy as np
import polars as pl

from ehr_assets.base import db
from ehr_assets.clinical import growth

ROWS_PER_PASS = 2_000_000
MEASURES = pl.Enum(["height", "weight"])
SEXES = pl.Enum(["female", "male"])
RECORD = ["patient_id", "time", "measure", "value"]
COUNTERPART = ["patient_id", "other_time", "other_measure", "other_value"]


def check_growth(con: db.Connection) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The implausible records among `held_events` with their reasons, and the BMIs of those that are left."""
    n_buckets = max(1, math.ceil(len(con.table("held_events")) / ROWS_PER_PASS))
    dropped, bmis = zip(
        *(
            _judge(db.frame(con, "qc/growth_records", bucket=bucket, n_buckets=n_buckets))
            for bucket in range(n_buckets)
        ),
        strict=True,
    )
    return pl.concat(dropped), pl.concat(bmis).sort("patient_id", "time")


def _judge(records: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    records = records.cast({"patient_id": pl.Categorical, "measure": MEASURES, "sex": SEXES})
    by_measure = ((name, records.filter(measure=name)) for name in MEASURES.categories)
    records = pl.concat(rows.with_columns(is_odd=_is_odd(name, rows, "value")) for name, rows in by_measure)
    pairs = _pairs(records.filter(~pl.col("is_odd")))
    pairs = pairs.with_columns(is_odd=_is_odd("bmi", pairs, "bmi"))

    # Where several counterparts share a time, one that gives a plausible BMI clears the record.
    odd_pairs = pairs.group_by(RECORD).agg(pl.col("is_odd").all()).filter("is_odd")
    dropped = pl.concat(
        [
            records.filter("is_odd").select(*RECORD, reason=pl.col("measure").cast(pl.String) + " implausible for age"),
            odd_pairs.select(*RECORD, reason=pl.lit("height and weight give a BMI implausible for age")),
        ]
    )
    kept_pairs = pairs.filter(~pl.col("is_odd")).join(dropped, left_on=COUNTERPART, right_on=RECORD, how="anti")
    as_text = pl.col(pl.Categorical, MEASURES).cast(pl.String)
    return dropped.with_columns(as_text), _classify(kept_pairs).with_columns(as_text)


def _chart(measure: str, rows: pl.DataFrame) -> growth.Chart:
    """Each sex and day of age is interpolated once, however many rows have it."""
    n_days, sexes = growth.CHARTED_DAYS.stop, pl.Series([*SEXES.categories, None])
    sex, day = np.divmod(np.arange(len(sexes) * n_days), n_days)
    months = np.where(day >= growth.CHARTED_DAYS.start, day / growth.DAYS_PER_MONTH, np.nan)
    own_sex = rows["sex"].to_physical().cast(pl.Int64).fill_null(len(sexes) - 1)
    return growth.chart(measure, sexes.gather(sex), months).take((own_sex * n_days + rows["age_days"]).to_numpy())


def _is_odd(measure: str, rows: pl.DataFrame, column: str) -> pl.Series:
    """False where there is no z-score."""
    z = _chart(measure, rows).modified_z(rows[column].to_numpy())
    lowest, highest = growth.MODIFIED_Z_LIMITS[measure]
    return pl.Series((z < lowest) | (z > highest))


def _pairs(records: pl.DataFrame) -> pl.DataFrame:
    """Each record beside the latest of the other measure on the same day, at or before its own time."""
    is_height = pl.col("measure") == "height"
    others = records.select(pl.col(old).alias(new) for old, new in zip(RECORD, COUNTERPART, strict=True))
    value, other = pl.col("value"), pl.col("other_value")
    return (
        records.with_columns(
            other_measure=pl.when(is_height).then(pl.lit("weight")).otherwise(pl.lit("height")).cast(MEASURES)
        )
        .sort("time")
        .join_asof(
            others.drop("other_value").sort("other_time"),
            left_on="time",
            right_on="other_time",
            by=["patient_id", "other_measure"],
            check_sortedness=False,
        )
        .filter(pl.col("other_time").dt.date() == pl.col("time").dt.date())
        .join(others, on=["patient_id", "other_time", "other_measure"])
        .with_columns(bmi=1e4 * pl.when(is_height).then(other / value**2).otherwise(value / other**2))
    )


def _classify(pairs: pl.DataFrame) -> pl.DataFrame:
    """One row per child and time. Several pairs give their median, which no order of rows can change."""
    rows = pairs.group_by("patient_id", "time", "sex", "age_days").agg(pl.col("bmi").median())
    bmi, chart = rows["bmi"].to_numpy(), _chart("bmi", rows)
    return rows.select(
        "patient_id",
        "time",
        "bmi",
        bmi_percentile=pl.Series(chart.percentile(bmi), nan_to_null=True),
        bmi_class=growth.bmi_class(bmi, chart),
        reason=pl.when(pl.col("age_days") < growth.CHARTED_DAYS.start)
        .then(pl.lit("younger than 2 years"))
        .when(pl.col("sex").is_null())
        .then(pl.lit("sex is not recorded")),
    )
