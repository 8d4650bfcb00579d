"""The `case_control` design: cases, their matched sets, and the unmatched cohort that tests them."""

from datetime import date

import numpy as np
import polars as pl

from ehr_assets.base import db
from ehr_assets.cohort import eligibility
from ehr_assets.cohort.attrition import Funnel
from ehr_assets.cohort.matching import Pool, numeric_calipers, shift
from ehr_assets.cohort.selection import Selection, everyone, select_cohort
from ehr_assets.study.designs import CaseControl, Cohort, FollowUp, Index, Rule
from ehr_assets.study.windows import Window

CONFIRMED = "confirmed onset"


def describe_people(con: db.Connection, design: CaseControl, outcome: str) -> pl.DataFrame:
    db.create(con, "cohort/reaching", concept=outcome, dates=design.confirm.dates)
    return db.frame(
        con,
        "cohort/people",
        outcome=outcome,
        encounters=design.encounters,
        confirm_within=design.confirm.within.param,
        grace=design.grace.param,
        same=[name.lower() for name in design.controls.same],
        numeric=list(numeric_calipers(design)),
    )


def find_cases(con: db.Connection, people: pl.DataFrame, design: CaseControl, end_date: date) -> Funnel:
    coded = people.filter(pl.col("first_code").is_not_null())
    known_by = pl.max_horizontal(
        shift("first_code", design.confirm.within), shift("first_code", design.controls.outcome_free)
    )
    rules = {
        f"Age {design.age} at onset": pl.col("onset_age").is_between(design.age.from_, design.age.to),
        f"First {design.encounters} at least {design.washout} before onset": pl.col("first_encounter")
        <= shift("first_code", design.washout, -1),
        "The extract runs long enough after onset": known_by <= end_date,
    }
    if design.confirm.dates > 1:
        rules[f"Confirmed on {design.confirm.dates} dates within {design.confirm.within}"] = pl.col("is_confirmed")
    funnel = Funnel(coded, f"Has {design.outcome}", everyone(con).attrition)
    for rule, passes in rules.items():
        funnel.keep(rule, "selection", coded.select(passes).to_series())
    return funnel


def match(con: db.Connection, design: CaseControl, outcome: str, end_date: date, seed: int) -> dict[str, pl.DataFrame]:
    """The matched sets, how the cases were found, and the step at which each would-be case failed."""
    people = describe_people(con, design, outcome)
    funnel = find_cases(con, people, design, end_date)
    controls = Pool(con, people, design).draw(funnel.rows["patient_id"].filter(funnel.is_kept), seed)
    funnel.keep("Has a control", "selection", funnel.rows["patient_id"].is_in(controls["match_set"].implode()))
    onsets = funnel.verdicts.select(
        "patient_id", "failed_step", index_time=pl.col("first_code").cast(pl.Datetime("us"))
    )
    cases = onsets.filter(funnel.is_kept).select("index_time", match_set="patient_id")
    members = pl.concat([cases.select("match_set", patient_id="match_set"), controls]).join(cases, on="match_set")
    matches = members.with_columns(label=(pl.col("patient_id") == pl.col("match_set")).cast(pl.Int32))
    return {"matches": matches, "case_attrition": funnel.attrition, "onsets": onsets}


def select_matched(con: db.Connection, design: CaseControl, window: Window) -> Selection:
    """Filters the matched sets in the view `matches`. A dropped case takes its controls with it."""
    con.execute("CREATE OR REPLACE TABLE indexes AS FROM matches")
    rows = eligibility.cut(con, window)
    earlier = con.sql("FROM case_attrition ORDER BY step").pl()
    funnel = Funnel(rows, f"Cases with up to {design.controls.per_case} controls each", earlier)
    for rule, passes in eligibility.verdicts(con, design.eligibility, window):
        funnel.keep(rule, "eligibility", passes)
    for rule, label in (("The set's case is still in", 1), ("The set still has a control", 0)):
        sets = rows.filter(funnel.is_kept).filter(pl.col("label") == label)["match_set"]
        funnel.keep(rule, "follow-up", rows["match_set"].is_in(sets.implode()))
    return Selection.of(funnel, rows["label"], np.ones(funnel.is_kept.sum()), rows["match_set"])


def unmatched(design: CaseControl, window: Window) -> tuple[Cohort, Window]:
    """The same question asked of a population each 1 January. The gap becomes part of the horizon."""
    rules = (
        Rule(age=design.age),
        Rule(lacks=design.outcome),
        Rule(has=design.encounters, before=design.washout),
    )
    cohort = Cohort(
        index=Index(yearly=True),
        eligibility=rules + design.eligibility,
        outcome=design.outcome,
        horizon=window.gap + design.horizon,
        follow_up=FollowUp(grace=design.grace),
    )
    return cohort, Window(window.observation)


def select_population(
    con: db.Connection, design: CaseControl, outcome: str, window: Window, end_date: date
) -> Selection:
    confirmed = describe_people(con, design, outcome).filter("is_confirmed")
    con.register("confirmed", confirmed.select("patient_id", concept=pl.lit(CONFIRMED), time="first_code"))
    con.execute("CREATE TEMP VIEW concept_events AS FROM memory.concept_events UNION ALL BY NAME FROM confirmed")
    cohort, seen = unmatched(design, window)
    return select_cohort(con, cohort, CONFIRMED, seen, end_date, margin=design.confirm.within)
