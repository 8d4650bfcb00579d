"""Who can be scored on a date. Eligibility alone decides: no outcome or follow-up is needed."""

from datetime import date, datetime, time

import polars as pl

from ehr_assets.base import db
from ehr_assets.cohort import eligibility
from ehr_assets.cohort.attrition import Funnel
from ehr_assets.cohort.case_control import unmatched
from ehr_assets.cohort.selection import ROW_COLUMNS
from ehr_assets.study.designs import Cohort
from ehr_assets.study.schema import PatientStudy
from ehr_assets.study.windows import Window


def as_cohort(study: PatientStudy, window: Window) -> tuple[Cohort, Window]:
    """The cohort in which the study's model gives risks."""
    if study.case_control:
        return unmatched(study.case_control, window)
    assert study.cohort
    return study.cohort, window


def select_scorable(con: db.Connection, design: Cohort, window: Window, as_of: date) -> pl.DataFrame:
    """One row for every patient, with the `reason` why they cannot be scored, or null if they can."""
    until = datetime.combine(as_of, time.max)
    eligibility.find_indexes(con, design.index, until)
    db.create(con, "cohort/latest_indexes", is_yearly=design.index.yearly, until=until, gap=window.gap.param)
    con.execute("CREATE OR REPLACE TABLE indexes AS FROM latest_indexes")
    rows = eligibility.cut(con, window)
    deaths = con.sql("SELECT patient_id, death_date FROM patients").pl()
    died = rows.join(deaths, on="patient_id", how="left", maintain_order="left")["death_date"] < as_of

    funnel = Funnel(rows, "Has an index")
    funnel.keep("The window has ended by that date", "eligibility", rows["cutoff"] <= until)
    funnel.keep("Alive on that date", "eligibility", ~died.fill_null(False))
    for rule, passes in eligibility.verdicts(con, design.eligibility, window):
        funnel.keep(rule, "eligibility", passes)
    rules = funnel.attrition.select(failed_step="step", reason="Does not meet: " + pl.col("rule"))
    judged = funnel.verdicts.join(rules, on="failed_step", how="left").select(*ROW_COLUMNS, "reason")
    unindexed = deaths.join(judged, on="patient_id", how="anti").select(
        "patient_id", reason=pl.lit(f"No index by that date: {design.index}")
    )
    return pl.concat([judged, unindexed], how="diagonal").sort("patient_id")
