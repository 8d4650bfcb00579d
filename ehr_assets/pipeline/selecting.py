"""From clean tables to a study's rows."""

from pathlib import Path

import polars as pl

from ehr_assets.base import db
from ehr_assets.cohort import case_control, concepts
from ehr_assets.cohort.selection import Selection, outcome_concept, select_cohort
from ehr_assets.pipeline.step import Task, save
from ehr_assets.store.objects import Facts
from ehr_assets.study.designs import CaseControl, Cohort
from ehr_assets.study.windows import Window


def find_phenotypes(task: Task, folder: Path) -> Facts:
    study = task.study
    with task.connect() as con:
        concepts.find_concepts(con, study, study.design.get_concept_names())
        counts = concepts.count_patients(con, study, study.design.get_concept_names())
        con.table("concept_events").write_parquet(str(folder / "concept_events.parquet"))
        db.write(con, "cohort/records", folder / "records.parquet")
    return save(folder, {"phenotypes": counts}, notes=counts["advice"].drop_nulls().to_list())


def match_cases(task: Task, folder: Path) -> Facts:
    study = task.study
    assert study.case_control
    with task.connect() as con:
        tables = case_control.match(con, study.case_control, outcome_concept(study), task.end_date, study.seed)
    sets = tables["matches"].group_by("match_set").agg(controls=pl.len() - 1)
    tables["set_sizes"] = sets.group_by("controls").agg(n_cases=pl.len()).sort("controls")
    n_before, n_after = tables["case_attrition"]["n_patients"][-2:]
    return save(folder, tables, n_matched_cases=n_after, n_unmatched_cases=n_before - n_after)


def select(con: db.Connection, task: Task, design: Cohort | CaseControl, window: Window) -> Selection:
    if isinstance(design, Cohort):
        return select_cohort(con, design, outcome_concept(task.study), window, task.end_date)
    task.inputs["matches"].mount(con, "matches", "case_attrition")
    return case_control.select_matched(con, design, window)


def select_rows(task: Task, folder: Path) -> Facts:
    with task.connect() as con:
        selection = select(con, task, task.study.design, task.window)
    return save(folder, vars(selection), **describe(selection))


def describe(selection: Selection) -> Facts:
    rows, emptied = selection.cohort, selection.attrition.filter(pl.col("n_rows") == 0)["rule"]
    return {
        "n_rows": len(rows),
        "n_patients": rows["patient_id"].n_unique(),
        "n_cases": rows["label"].sum(),
        "largest_weight": rows["weight"].max(),
        "notes": [f'Nobody is left after the rule "{rule}".' for rule in emptied[:1]],
    }
