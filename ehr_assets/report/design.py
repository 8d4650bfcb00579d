"""The drawing of a study's time windows, and the flow of patients through its rules."""

from collections.abc import Iterator
from textwrap import wrap
from typing import Any

import polars as pl

from ehr_assets.base.disclosure import Disclosure
from ehr_assets.report import wording
from ehr_assets.report.diagram import SOFT, WASH, WIDTH, Diagram
from ehr_assets.report.drawing import GREY, INK, short
from ehr_assets.report.findings import Assessment, Findings
from ehr_assets.report.page import Block, Figure, Text

PERIODS = {
    "Observation": ("#cfe4f3", "features are read here"),
    "Gap": ("#eceef1", "not read"),
    "Horizon": ("#fbe2c4", "the outcome is awaited here"),
}
PHASES = {"selection": "Case selection", "eligibility": "Eligibility", "follow-up": "Follow-up"}
LINE_PIXELS = 17

type Period = tuple[str, str, float, str]
"""Its kind, its length in words and in days, and the name of the moment at which it ends."""


def time_windows(found: Findings) -> Iterator[Block]:
    study, window = found.study, found.window
    outcome = study.label(study.design.outcome)
    length = str(window if window.ages else window.observation)
    seen = ("Observation", length, window.length.approximate_days, "Cutoff")
    lanes: dict[str, list[Period]] = {}
    if design := study.cohort:
        gap, gap_days = str(window.gap), window.gap.approximate_days
        if window.ages:
            gap_days = (12 * (design.index.age or 0) - window.end_age.months) * 365.25 / 12
            gap = f"until age {design.index.age}"
        years = (design.until_age or 0) - (design.index.age or 0)
        days = design.horizon.approximate_days if design.horizon else 365.25 * years
        before = [seen, ("Gap", gap, gap_days, "Index")] if gap_days else [(*seen[:3], "Cutoff and index")]
        lanes[""] = [*before, ("Horizon", str(design.horizon or f"until age {design.until_age}"), days, "")]
        index = wording.labelled(str(design.index), study)
        yield Text(f"The index is {index}. The outcome is {outcome} {wording.horizon(study)}.")
    elif matched := study.case_control:
        span = window.gap + matched.horizon
        if found.is_matched:
            gap_period = ("Gap", str(window.gap), window.gap.approximate_days, "Index: the case's onset")
            lanes["Matched cases and controls"] = [seen, gap_period]
            yield Text(f"Each case is indexed at the onset of {outcome}, and its controls share that date.")
        lanes["Unmatched population"] = [
            (*seen[:3], "Cutoff: each 1 January"),
            ("Horizon", str(span), span.approximate_days, ""),
        ]
    further = [
        f"{study.label(str(source.concept or source.domain))} ({source.look_back})"
        for source in study.features.sources
        if source.look_back != "window"
    ]
    note = "No feature sees past the cutoff."
    note += f" These have a look-back of their own: {wording.listed(further)}." if further else ""
    yield Figure("time_windows", "The time windows", _timeline(lanes), note=f"{note} Not to scale.")


def _timeline(lanes: dict[str, list[Period]]) -> str:
    """Each period has room for its words, and the rest of the width goes by length."""
    drawn, top, least = Diagram(), 4, 170
    longest = max(sum(days for _, _, days, _ in lane) for lane in lanes.values())
    per_day = (WIDTH - least * max(map(len, lanes.values()))) / longest
    for title, lane in lanes.items():
        if title:
            drawn.text(0, top + 8, title, is_bold=True)
            top += 24
        left = 0.0
        for kind, length, days, _ in lane:
            width, (colour, meaning) = least + per_day * days, PERIODS[kind]
            drawn.box(left, top, width, 54, colour)
            drawn.text(left + width / 2, top + 18, f"{kind}: {length}", "middle", is_bold=True)
            drawn.text(left + width / 2, top + 37, meaning, "middle", SOFT)
            left += width
        left = 0.0
        for _, _, days, moment in lane:
            left += least + per_day * days
            if moment:
                drawn.line(left, top - 3, left, top + 62, INK, 2)
                drawn.text(left, top + 73, moment, "middle")
        top += 88
    return drawn.svg(top)


def flow(found: Findings, assessed: Assessment, name: str, caption: str) -> Figure:
    disclosure, rules = found.disclosure, assessed.attrition["rule"]
    steps = assessed.attrition.with_columns(rule=pl.Series([wording.labelled(each, found.study) for each in rules]))
    drawn, left, width, top = Diagram(), 110, 520, 1
    middle, before = left + width / 2, None
    for step in steps.iter_rows(named=True):
        if before:
            drawn.arrow_down(middle, top, top + 20)
            if lost := _lost(before, step, disclosure):
                drawn.line(middle, top + 9, left + width + 14, top + 9, "#c3c9d0")
                drawn.text(left + width + 20, top + 9, lost, colour=SOFT, size=12)
            top += 20
        lines = wrap(short(step["rule"], 200), 52)
        height = 11 + LINE_PIXELS * max(len(lines), 1 + (step["n_rows"] != step["n_patients"]))
        drawn.box(left, top, width, height, WASH, GREY)
        for i, line in enumerate(lines):
            drawn.text(left + 10, top + height / 2 + LINE_PIXELS * (i - (len(lines) - 1) / 2), line)
        drawn.text(
            left + width - 10,
            top + 14,
            f"{disclosure.count(step['n_patients'])} patients",
            "end",
            is_bold=True,
        )
        if step["n_rows"] != step["n_patients"]:
            drawn.text(left + width - 10, top + 31, f"{disclosure.count(step['n_rows'])} rows", "end", SOFT)
        if before and step["phase"] != before["phase"] and step["phase"] in PHASES:
            drawn.text(left - 12, top + height / 2, PHASES[step["phase"]], "end", SOFT, is_bold=True, size=12)
        top, before = top + height, step
        if not step["n_rows"]:
            break
    if assessed.n_rows:
        sides = {
            f"{disclosure.count(assessed.n_cases)} with the outcome": PERIODS["Horizon"][0],
            f"{disclosure.count(assessed.n_rows - assessed.n_cases)} without": PERIODS["Observation"][0],
        }
        for x, (text, colour) in zip((left, middle + 10), sides.items(), strict=True):
            drawn.arrow_down(x + 125, top, top + 20)
            drawn.box(x, top + 20, 250, 30, colour, GREY)
            drawn.text(x + 125, top + 35, text, "middle", is_bold=True)
        top += 50
    note = "Each box holds those who pass its rule and all above it. A row is one prediction for one patient."
    if not disclosure.is_exact:
        note += " Counts are rounded to 5, so they may not add up; <=10 stands for a smaller one."
    return Figure(name, caption, drawn.svg(top + 2), {name: steps}, note)


def _lost(before: dict[str, Any], after: dict[str, Any], disclosure: Disclosure) -> str:
    """A step that starts new rows loses patients at most. Matching adds them."""
    is_by_patient = after["phase"] == "start" or all(s["n_rows"] == s["n_patients"] for s in (before, after))
    unit = "patients" if is_by_patient else "rows"
    total, kept = before[f"n_{unit}"], after[f"n_{unit}"]
    return "" if kept > total else f"{wording.remainder(disclosure, total, kept)} {unit} left out"
