"""Dates the onset of composite phenotypes, on the records up to each moment."""

import polars as pl

from ehr_assets.base import db
from ehr_assets.study.concepts import Phenotype


def as_outcome(name: str) -> str:
    """The concept under which a phenotype's onset is kept once the whole day's records are in."""
    return f"{name}/by day"


def add_onsets(con: db.Connection, name: str, phenotype: Phenotype) -> None:
    """Adds each patient's onset to `concept_events`.

    Eligibility and features may not wait for the end of the day, so they get the first moment at which
    the phenotype holds. A label gets the first moment that the rest of that day does not overturn.
    """
    leaves = {f"{concept} {dates}": _first_reached(con, concept, dates) for concept, dates in set(phenotype.leaves())}
    firsts = pl.concat(times.with_columns(leaf=pl.lit(leaf)) for leaf, times in leaves.items())
    by_patient = firsts.group_by("patient_id").agg(
        pl.col("time").filter(pl.col("leaf") == leaf).first().alias(leaf) for leaf in leaves
    )
    # A phenotype can only begin to hold at a moment when one of its parts does.
    moments = firsts.select("patient_id", "time").join(by_patient, on="patient_id")
    holds_now = _holds(phenotype, pl.col("time"))
    holds_that_night = _holds(phenotype, pl.col("time").dt.truncate("1d") + pl.duration(days=1, microseconds=-1))
    onsets = pl.concat(
        moments.filter(holds).group_by("patient_id").agg(pl.col("time").min(), concept=pl.lit(concept))
        for concept, holds in ((name, holds_now), (as_outcome(name), holds_now & holds_that_night))
    )
    con.register("onsets", onsets)
    con.execute("INSERT INTO concept_events BY NAME FROM onsets")


def _first_reached(con: db.Connection, concept: str, dates: int) -> pl.DataFrame:
    db.create(con, "cohort/reaching", concept=concept, dates=dates)
    return db.frame(con, "cohort/first_reached")


def _holds(phenotype: Phenotype, moment: pl.Expr) -> pl.Expr:
    parts = [_holds(part, moment) for part in phenotype.all] + [~_holds(part, moment) for part in phenotype.none]
    if phenotype.any:
        parts.append(pl.any_horizontal(_holds(part, moment) for part in phenotype.any))
    if phenotype.concept:
        parts.append(pl.col(f"{phenotype.concept} {phenotype.dates}") <= moment)
    if phenotype.before:
        earlier, later = (pl.col(f"{concept} 1") for concept in phenotype.before)
        parts.append((earlier.dt.date() < later.dt.date()) & (later <= moment))
    return pl.all_horizontal(part.fill_null(False) for part in parts)
