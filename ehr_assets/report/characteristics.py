"""Who is in the cohort: Table 1, how well a matched one is balanced, and children's BMI classes."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from ehr_assets.base.disclosure import SMALL
from ehr_assets.clinical.growth import BMI_CLASSES
from ehr_assets.report import wording
from ehr_assets.report.findings import Findings
from ehr_assets.report.page import Block, Table, Text
from ehr_assets.report.withholding import SIDES
from ehr_assets.report.wording import capital, number

N_DEMOGRAPHICS, N_OTHERS = 24, 20
BALANCED = 0.1
"""The usual limit of a negligible standardised difference."""
_SIZE = pl.col("standardised_difference").abs()


def table_one(found: Findings) -> Iterator[Block]:
    every, main, count = found.table("characteristics"), found.main, found.disclosure.count
    if every.is_empty():
        return
    is_demographic = pl.col("family") == "demographics"
    commonest = every.sort(-(pl.col("n_cases") + pl.col("n_others")), "feature").filter(is_demographic)
    widest = every.filter(~is_demographic).sort(-_SIZE, "feature", nulls_last=True)
    shown = pl.concat([commonest.head(N_DEMOGRAPHICS), widest.head(N_OTHERS)])
    rows: list[list[str]] = []
    for (family,), own in shown.sort(~is_demographic, "family", "label").group_by("family", maintain_order=True):
        rows.append([capital(found.study.label(str(family)))])
        rows += [
            [
                capital(row["label"]),
                *(_cell(found, row, side) for side in SIDES),
                number(row["standardised_difference"], 2),
            ]
            for row in own.iter_rows(named=True)
        ]
    sides = ("Cases", "Controls") if found.is_matched else ("With the outcome", "Without")
    sizes = (main.n_cases, main.n_rows - main.n_cases)
    header = [f"{side}, n\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{count(n)}" for side, n in zip(sides, sizes, strict=True)]
    note = "Rows (%), or mean (SD) among the rows with a value; unweighted."
    if len(shown) < len(every):
        note += (
            f" Of {len(every):,} features, these are the demographics and those "
            "that differ most; the saved table has all."
        )
    if not found.disclosure.is_exact:
        note += f" A feature of {SMALL} or fewer patients is not listed, and a figure from so few is withheld."
    columns = ["Characteristic", *header, "Standardised difference"]
    yield Table("characteristics", "The cohort at the cutoff", columns, rows, every, note)


def _cell(found: Findings, row: dict[str, Any], side: str) -> str:
    (n_rows, n_patients), mean, sd = (
        (row[name] for name in SIDES[side]),
        row[f"{side}_mean"],
        row[f"{side}_sd"],
    )
    if mean is None:
        return "withheld" if n_patients else wording.NOTHING
    if row["kind"] == "flag":
        return f"{found.disclosure.count(n_rows)} ({wording.percent(mean)})"
    digits = 1 if max(abs(row["case_mean"] or 0), abs(row["other_mean"] or 0)) >= 10 else 2
    return f"{number(mean, digits)} ({number(sd, digits)})"


def matching(found: Findings) -> Iterator[Block]:
    design, sizes, count = found.study.case_control, found.table("set_sizes"), found.disclosure.count
    if not design or sizes.is_empty():
        return
    n_matched = int(sizes["n_cases"].sum())
    n_full = int(sizes.filter(controls=design.controls.per_case)["n_cases"].sum())
    text = (
        f"Of the {count(n_matched)} matched cases, {count(n_full)} had the "
        f"full {design.controls.per_case} controls. "
        f"Another {count(found.n_unmatched_cases)} found no control, and were left out."
    )
    n_cases, n_controls = map(found.disclosure.rounded, (found.main.n_cases, found.main.n_rows - found.main.n_cases))
    if n_cases and n_controls:
        text += f" After the eligibility rules there are {n_controls / n_cases:.1f} controls a case."
    yield Text(" ".join([text, *_balance(found)]), "Matching")


def _balance(found: Findings) -> Iterator[str]:
    assert found.study.case_control
    controls, every = found.study.case_control.controls, found.tables["characteristics"]
    names = ["age" if name == "birth_date" else name.lower() for name in (*controls.same, *controls.within)]
    matched = every.with_columns(name=pl.col("feature").str.extract("^([^=]*)")).filter(pl.col("name").is_in(names))
    widest = matched.group_by("name").agg(size=_SIZE.max()).drop_nulls().sort("name")
    if len(widest):
        figures = wording.listed(f"{number(size, 2)} for {name}" for name, size in widest.iter_rows())
        yield f"The largest standardised differences in what was matched on are {figures};"
        yield f"under {BALANCED} is usually taken as balanced."


def bmi_classes(found: Findings) -> Iterator[Block]:
    classes, main, disclosure = found.table("bmi_classes"), found.main, found.disclosure
    if not found.window.ages or classes.is_empty():
        return
    counts = {(name, label): n for name, label, n in classes.iter_rows()}

    def cell(n: int, total: int) -> str:
        return f"{disclosure.count(n)} ({disclosure.percent(n, total)})"

    rows = [
        (
            capital(name),
            cell(cases := counts.get((name, 1), 0), main.n_cases),
            cell(others := counts.get((name, 0), 0), main.n_rows - main.n_cases),
            disclosure.percent(cases, cases + others),
        )
        for name in BMI_CLASSES
        if name in classes["bmi_class"]
    ]
    header = ["CDC class", "With the outcome", "Without", "Share of the class with the outcome"]
    yield Table("bmi_classes", "Children by their last BMI in the window", header, rows, classes)
