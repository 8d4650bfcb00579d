"""Smoothed and derived measures. Each row's are made from what the gate passed for that row."""

import numpy as np
import polars as pl

from ehr_assets.base import db
from ehr_assets.features import gate
from ehr_assets.features.items import Plan
from ehr_assets.study.schema import PatientStudy

FORMULAS = {"bmi": pl.col("weight") / (pl.col("height") / 100) ** 2}
COLUMNS = ("row_id", "concept", "time", "value")


def build_curves(con: db.Connection, study: PatientStudy, rows: pl.DataFrame) -> pl.DataFrame:
    """One value per feature row, measure and day. Needs `concept_events` for `study.curves`."""
    formulas = {
        name: FORMULAS[concept.derived] for name in study.curves if (concept := study.concept(name)) and concept.derived
    }
    plan = Plan(con, study)
    for name in sorted(study.with_parts(study.curves) - set(formulas)):
        plan.add(plan.concept_item(name, is_raw=True), "curve")
    plan.register()

    parts = []
    for _ in gate.batches(con, rows):
        daily = _smooth(db.frame(con, "features/daily_means"), set(study.features.smooth))
        derived = pl.concat(
            [
                daily.clear(),
                *(_derive(daily, name, study.parts_of(name), formula) for name, formula in formulas.items()),
            ]
        )
        parts += [
            daily.filter(pl.col("concept").is_in(study.features.get_concept_names())),
            _smooth(derived, set(study.features.smooth)),
        ]
    return pl.concat(parts).select(COLUMNS)


def _smooth(daily: pl.DataFrame, names: set[str]) -> pl.DataFrame:
    is_smoothed = pl.col("concept").is_in(names)
    points = daily.filter(is_smoothed)
    if points.is_empty():
        return daily
    from ehr_assets.features.loess import smooth  # Compiled code, which other studies need not load.

    points = points.sort("row_id", "concept", "day")
    lengths = points.select(pl.struct("row_id", "concept").rle().struct.field("len")).to_series().to_numpy()
    offsets = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
    fitted = smooth(points["day"].cast(pl.Int32).cast(pl.Float64).to_numpy(), points["value"].to_numpy(), offsets)
    return pl.concat([daily.filter(~is_smoothed), points.with_columns(value=fitted)])


def _derive(daily: pl.DataFrame, name: str, inputs: tuple[str, ...], formula: pl.Expr) -> pl.DataFrame:
    first, *others = (
        daily.filter(pl.col("concept") == each).select("row_id", "day", **{each: "value", f"{each}_time": "time"})
        for each in inputs
    )
    for other in others:
        first = first.join(other, on=["row_id", "day"])
    time = pl.max_horizontal(f"{each}_time" for each in inputs)
    return first.with_columns(concept=pl.lit(name), time=time, value=formula).select(daily.columns)
