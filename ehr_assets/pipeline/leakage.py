"""The leakage check: what a row knows must not change when its patient's future is taken away."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from ehr_assets.base import db, seeds
from ehr_assets.base.errors import UserError
from ehr_assets.cohort import eligibility
from ehr_assets.cohort.concepts import find_concepts
from ehr_assets.features.build import LONG_TABLES
from ehr_assets.pipeline.featurizing import write_features
from ehr_assets.pipeline.loading import mount_raw
from ehr_assets.pipeline.step import CLEAN_TABLES, Task, save
from ehr_assets.qc.clean import clean
from ehr_assets.store.objects import Facts, Output

N_SAMPLED = 60
"""Patients from each of the cases, the other kept rows, and the rows that failed eligibility."""
TOLERANCE = 1e-6


def check(task: Task, folder: Path) -> Facts:
    sampled = _sample(task)
    differing: list[str] = []
    if len(sampled):
        with TemporaryDirectory(dir=task.session.home.scratch) as scratch:
            cut = _clean_cut_records(task, sampled, Path(scratch) / "clean")
            differing = _differences(task, sampled, cut, Path(scratch) / "features")
    if differing:
        raise UserError(
            f"The leakage check failed for {task.study.name}, window {task.partition}: with the records cut at "
            f"the cutoff, these differ: {', '.join(differing[:10])}. No model was fitted."
        )
    parts = pl.DataFrame(
        {"part": ["QC", "eligibility", "features"], "n_rows": [len(sampled)] * 2 + [sampled["is_kept"].sum()]}
    )
    return save(folder, {"leakage_check": parts}, n_checked=len(sampled))


def _sample(task: Task) -> pl.DataFrame:
    """One row for each sampled patient, with the eligibility rule that it failed, if any."""
    selection = task.inputs["cohort"]
    rules = (
        selection.read("attrition")
        .filter(pl.col("phase") == "eligibility")
        .select(failed_step="step", failed_rule="rule")
    )
    kept = selection.read("cohort").with_columns(is_kept=True)
    failed = selection.read("verdicts").join(rules, on="failed_step").with_columns(is_kept=False)
    groups = [kept.filter(pl.col("label") == 1), kept.filter(pl.col("label") == 0), failed]
    rng = np.random.default_rng(seeds.derive(task.study.seed, "leakage", task.partition))
    drawn = [group.sort("patient_id", "index_time")[rng.permutation(len(group))[:N_SAMPLED]] for group in groups]
    sampled = pl.concat(drawn, how="diagonal").unique("patient_id", keep="first").sort("patient_id")
    return sampled.select("patient_id", "index_time", "cutoff", "start", "is_kept", "failed_rule")


def _clean_cut_records(task: Task, sampled: pl.DataFrame, folder: Path) -> Output:
    with task.session.connect() as con:
        mount_raw(con, task.session, task.inputs["events"].facts["uses"])
        db.keep(con, "sampled", sampled)
        for table in ("patients", "events"):
            db.create(con, f"pipeline/cut_{table}")
            con.execute(f"DROP VIEW raw_{table}; CREATE VIEW raw_{table} AS FROM cut_{table}")
        clean(con, folder, task.end_date)
    return Output(folder)


def _differences(task: Task, sampled: pl.DataFrame, cut: Output, folder: Path) -> list[str]:
    study, design = task.study, task.study.design
    with task.session.connect() as con:
        cut.mount(con, *(table for table in CLEAN_TABLES if table != "coverage"))
        db.mount(con, "whole_events", task.inputs["events"].path("events"))
        db.keep(con, "sampled", sampled)
        differing = ["the events that pass QC"] if db.frame(con, "pipeline/cut_differences").item() else []

        find_concepts(con, study, {rule.concept for rule in design.eligibility if rule.concept})
        db.keep(con, "indexes", sampled.select("patient_id", "index_time"))
        if len(eligibility.cut(con, task.window)) < len(sampled):
            return [*differing, "the patients who pass QC"]
        is_in = np.ones(len(sampled), bool)
        for rule, passes in eligibility.verdicts(con, design.eligibility, task.window):
            if not np.array_equal(is_in & ~passes, is_in & sampled["failed_rule"].eq_missing(rule).to_numpy()):
                differing.append(f'the rule "{rule}"')
            is_in &= passes

        rows = sampled.filter("is_kept")
        folder.mkdir()
        write_features(con, cut, study, task.window, rows, folder)
    rebuilt = Output(folder)
    return differing + [
        name for table in LONG_TABLES for name in _changed(task.inputs["features"], rebuilt, rows, table)
    ]


def _changed(stored: Output, rebuilt: Output, rows: pl.DataFrame, table: str) -> list[str]:
    """The kinds of feature that differ. A category's value could identify someone, so it is left off."""

    def cells(output: Output) -> pl.DataFrame:
        owners = output.read("rows").join(rows, on=["patient_id", "cutoff"], how="semi")
        found = output.scan(table).filter(pl.col("row_id").is_in(owners["row_id"].implode())).collect()
        found = found.join(owners, on="row_id").drop("row_id").rename({"measure": "feature"}, strict=False)
        return found if "value" in found.columns else found.with_columns(value=1.0)

    before, after = cells(stored), cells(rebuilt)
    both = before.join(after, on=[name for name in before.columns if name != "value"], how="full", coalesce=True)
    is_same = pl.col("value").is_close(pl.col("value_right"), abs_tol=TOLERANCE, rel_tol=TOLERANCE).fill_null(False)
    names = both.filter(~is_same)["feature"].str.extract("^([^:=]*)").unique().sort()
    return [f"{name} in the {table} shape" for name in names]
