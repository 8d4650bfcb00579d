"""The leakage check, the model in use, and drift."""

from collections.abc import Iterator

import polars as pl

from ehr_assets.report import wording
from ehr_assets.report.findings import Assessment, Findings
from ehr_assets.report.page import Block, Table, Text
from ehr_assets.report.wording import number, plural

N_FEATURES = 6
FORWARD_PHASES = {"selection": "Who is a case", "follow-up": "Which rows are kept"}


def leakage(found: Findings) -> Iterator[Block]:
    checked = found.tables["leakage_check"].filter(pl.col("n_rows") > 0, part="QC")
    if checked.is_empty():
        yield Text("There was no row to check.", "Not run")
    else:
        yield Text(
            f"For {found.disclosure.count(int(checked['n_rows'].sum()))} sampled "
            f"rows in {plural(len(checked), 'window')}, "
            "the patient's raw record was cut at the cutoff, and quality "
            "control, eligibility and features were "
            "built again. Nothing differed. A difference stops the run before any model is fitted.",
            "Passed",
        )
    study, rows = found.study, _forward(found, found.main)
    if study.cohort and study.cohort.unless:
        rows.append([f"No {study.label(study.cohort.unless)} at any time", "Who is a case"])
    if found.population:
        rows.append(["Followed, and free of the outcome, around the case's onset", "Who may be a control"])
        rows += [["In the unmatched population"], *_forward(found, found.population)]
    note = "These serve the label alone. They give no feature, and play no part in scoring a new patient."
    caption = "Rules that look past the cutoff by design"
    yield Table("forward_rules", caption, ["Rule", "What it decides"], rows, note=note, text_columns=2)


def _forward(found: Findings, assessed: Assessment) -> list[list[str]]:
    return [
        [wording.labelled(rule, found.study), FORWARD_PHASES[phase]]
        for rule, phase in assessed.attrition.select("rule", "phase").iter_rows()
        if phase in FORWARD_PHASES
    ]


def model_in_use(found: Findings) -> Iterator[Block]:
    card, count = found.card, found.disclosure.count
    if not card:
        yield Text("No model is in use for this study, so no patient has been scored.")
        return
    window = found.study.window_by_key.get(card["window_key"], card["window_key"])
    text = (
        f"Version {card['version']} is in use: {card['model']} on {window}, "
        f"refitted on all {count(card['n_rows'])} "
        f"labelled rows ({count(card['n_cases'])} with the outcome) under the {card['profile']} profile"
        f"{', and recalibrated to the population' * bool(card['recalibration'])}. "
        f"It scored the {count(found.n_scored)} patients who were eligible at the extract's end."
    )
    yield Text(text)
    if card["identity"] != found.identity:
        yield Text(
            "The model in use is not the one that this report evaluates. New data alone never replaces it: "
            f"see “ehr-assets models list {found.study.name}”.",
            is_warning=True,
        )
    yield from drift(found)


def drift(found: Findings) -> Iterator[Block]:
    every = found.table("drift")
    if every.is_empty():
        return
    is_feature = pl.col("subject") == "feature"
    features = every.filter(is_feature).sort(-pl.col("statistic") / pl.col("limit"), "name")
    shown = pl.concat([every.filter(~is_feature), features.head(N_FEATURES)])
    rows = [
        (
            wording.capital(label or "A feature whose name is withheld"),
            number(size),
            number(limit),
            "Review" if has_drifted else "Stable",
        )
        for label, size, limit, has_drifted in shown.select("label", "statistic", "limit", "has_drifted").iter_rows()
    ]
    note = (
        f"Features beyond their limit: {features['has_drifted'].sum():,} of {len(features):,}; "
        "those that moved most are shown. "
        "The statistic is the population stability index, or for new codes "
        "their share. Each limit allows for chance."
    )
    if found.study.case_control:
        note += " The training rows were matched, so they differ from any population by design."
    yield Table("drift", "Drift from the training data", ["Check", "Statistic", "Limit", "Verdict"], rows, every, note)
