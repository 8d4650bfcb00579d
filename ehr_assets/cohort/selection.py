"""The `cohort` design: from indexes through eligibility and follow-up to labelled rows."""

from dataclasses import dataclass
from datetime import date, datetime, time

import numpy as np
import polars as pl

from ehr_assets.base import db
from ehr_assets.cohort import eligibility
from ehr_assets.cohort.attrition import Funnel
from ehr_assets.cohort.censoring import inverse_censoring_weights
from ehr_assets.cohort.phenotypes import as_outcome
from ehr_assets.study.designs import Cohort
from ehr_assets.study.schema import PatientStudy
from ehr_assets.study.values import Span
from ehr_assets.study.windows import Window

ROW_COLUMNS = ("patient_id", "index_time", "cutoff", "start")


@dataclass(frozen=True)
class Selection:
    cohort: pl.DataFrame
    attrition: pl.DataFrame
    verdicts: pl.DataFrame
    """Every candidate row, with the step that it failed."""

    @classmethod
    def of(cls, funnel: Funnel, label: pl.Series, weight: np.ndarray, match_set: pl.Series | None = None) -> Selection:
        """`weight` has one value for each kept row, and the others one for each candidate."""
        rows = funnel.rows.select(
            *ROW_COLUMNS, label=label.cast(pl.Int32), match_set=pl.lit(match_set, pl.String)
        ).filter(funnel.is_kept)
        rows = rows.insert_column(-1, pl.Series("weight", weight, pl.Float64))
        cohort = rows.sort("patient_id", "index_time", "match_set")
        return cls(cohort, funnel.attrition, funnel.verdicts.select(*ROW_COLUMNS, "failed_step"))


def everyone(con: db.Connection) -> Funnel:
    return Funnel(con.sql("SELECT patient_id FROM patients").pl(), "In the extract")


def outcome_concept(study: PatientStudy) -> str:
    outcome = study.design.outcome
    return as_outcome(outcome) if outcome in study.phenotypes else outcome


def select_cohort(
    con: db.Connection,
    design: Cohort,
    outcome: str,
    window: Window,
    end_date: date,
    margin: Span | None = None,
) -> Selection:
    """`margin` is how much further than the horizon the extract must run."""
    eligibility.find_indexes(con, design.index, datetime.combine(end_date, time.max))
    funnel = Funnel(eligibility.cut(con, window), f"Index: {design.index}", everyone(con).attrition)
    for rule, passes in eligibility.verdicts(con, design.eligibility, window):
        funnel.keep(rule, "eligibility", passes)

    follow_up = design.follow_up
    futures = db.frame(
        con,
        "cohort/futures",
        outcome=outcome,
        unless=design.unless,
        horizon=(design.horizon or Span()).param,
        until_age=design.until_age,
        needs=follow_up.needs,
        needs_from_age=follow_up.from_age,
        grace=follow_up.grace.param,
        margin=(margin or Span()).param,
        end_date=end_date,
    )
    if window.gap or window.ages:
        funnel.keep("Alive at the index", "follow-up", eligibility.mask(con, "cohort/is_alive", at_index=True))
    for concept in follow_up.free_of:
        funnel.keep(f"No {concept} by the index", "follow-up", ~eligibility.has(con, concept, "by the index"))
    if design.until_age:
        funnel.keep(f"Younger than {design.until_age} at the index", "follow-up", futures["has_horizon"])
    funnel.keep("The horizon ends within the extract", "follow-up", futures["is_in_extract"])

    if follow_up.needs:
        when = "in the horizon" if follow_up.from_age is None else f"at {follow_up.from_age} or older"
        funnel.keep(f"Has {follow_up.needs} {when}", "follow-up", futures["has_needed"])
        weight = np.ones(funnel.is_kept.sum())
    else:
        weight = _drop_censored(funnel, futures, is_exact=bool(design.horizon and design.horizon.seconds))
    return Selection.of(funnel, futures["outcome_time"].is_not_null(), weight)


def _drop_censored(funnel: Funnel, futures: pl.DataFrame, is_exact: bool) -> np.ndarray:
    """Returns the weights of the rows that stay."""
    if not is_exact:
        futures = futures.with_columns(pl.col(pl.Datetime).dt.truncate("1d"))
    death_time = pl.col("death_time").dt.truncate("1d")
    is_known = (
        pl.col("outcome_time").is_not_null()
        | (death_time <= pl.col("horizon_end")).fill_null(False)
        | (pl.col("follow_up_end") >= pl.col("horizon_end"))
    )
    resolved = pl.min_horizontal("outcome_time", death_time, "horizon_end")
    elapsed = pl.when(is_known).then(resolved).otherwise("follow_up_end") - pl.col("index_time")
    ends = futures.select(is_known=is_known, elapsed=elapsed.dt.total_microseconds().clip(0))

    at_risk = ends.filter(funnel.is_kept)
    is_censored = ~at_risk["is_known"].to_numpy()
    funnel.keep("Not censored: the outcome, death or follow-up to the horizon's end", "follow-up", ends["is_known"])
    return inverse_censoring_weights(at_risk["elapsed"].to_numpy(), is_censored)[~is_censored]
