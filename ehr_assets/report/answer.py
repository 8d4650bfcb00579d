"""The opening of a report: what was found, in plain sentences."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from ehr_assets.report import wording
from ehr_assets.report.findings import Assessment, Findings
from ehr_assets.report.wording import estimate, interval, number

FEW_CASES = 100
"""The usual least number of cases for a validation to be relied on."""
FAIR_RATIO = (0.8, 1.25)


def answer(found: Findings, where: str) -> list[str]:
    """`where` names the rows on which the model was tested."""
    study, area = found.study, found.main.estimate(found.model, "auroc")
    if not area:
        return [_why_nothing(found)]
    figure, outcome = estimate(area, lead="95% interval "), study.label(study.design.outcome)
    if found.is_matched:
        first = f"separated future cases of {outcome} from their matched controls, {found.window.gap} ahead,"
    else:
        when = wording.horizon(study) if study.cohort else "in an unmatched cohort"
        first = f"predicted {outcome} {when}"
    against = _against_baseline(found, found.main, f"a baseline of {wording.baseline(study)}")
    sentences = [f"In {where}, the {found.model} model {first} with an AUROC of {figure}{against}."]
    if not found.is_matched:
        return [*sentences, *_gain(found), *_calibration(found.main, found.model)]

    sentences.append("A case-control score is not a risk, since matching removes what it matches on.")
    if found.population and (unmatched := found.population.estimate(found.model, "auroc")):
        against = _against_baseline(found, found.population, "the baseline")
        sentences.append(
            f"In an unmatched population, once recalibrated, its AUROC was {estimate(unmatched)}{against}."
        )
        return [*sentences, *_calibration(found.population, found.model)]
    return [*sentences, "It could not be tested in an unmatched population, so it gives no risks."]


def _why_nothing(found: Findings) -> str:
    emptied = found.main.attrition.filter(n_rows=0)["rule"]
    if len(emptied):
        return f"There is no result: nobody is left after the rule “{wording.labelled(emptied[0], found.study)}”."
    reasons = found.main.metrics.filter(metric="auroc")["reason"].drop_nulls()
    return f"There is no result ({reasons[0]})." if len(reasons) else "There is no result: no row was tested."


def _against_baseline(found: Findings, assessed: Assessment, baseline: str) -> str:
    area = assessed.estimate("baseline", "auroc")
    if found.model == "baseline" or not area:
        return ""
    return f", against {number(area['value'])} for {baseline}"


def _gain(found: Findings) -> Iterator[str]:
    if "model_differences" not in found.tables:
        return
    if found.model == "baseline" and len(found.models) > 1:
        yield f"It uses only {wording.baseline(found.study)}, and no other model beat it in validation."
    rows = found.tables["model_differences"].filter(model=found.model, reference="baseline", metric="auroc")
    for row in rows.drop_nulls("low").head(1).iter_rows(named=True):
        if row["low"] > 0:
            verdict = "is more than chance would explain"
        else:
            verdict = "favours the baseline" if row["high"] < 0 else "could be chance"
        yield f"The difference, {estimate(row)}, {verdict}."


def _calibration(assessed: Assessment, model: str | None) -> Iterator[str]:
    ratio, slope = (assessed.estimate(model, name) for name in ("observed_over_expected", "calibration_slope"))
    if not ratio:
        return
    level = _verdict(ratio, "too high", "too low") or "about right"
    yield (f"On average its risks were {level}, with {round(100 * ratio['value']):,} outcomes for every 100 expected.")
    if slope and (spread := _verdict(slope, "too extreme", "too close together")):
        yield f"Individual risks were {spread} (calibration slope {number(slope['value'], 2)})."


def _verdict(ratio: dict[str, Any], if_low: str, if_high: str) -> str | None:
    """For a figure that should be 1. None if it is near enough."""
    if FAIR_RATIO[0] <= ratio["value"] <= FAIR_RATIO[1]:
        return None
    is_sure = ratio["low"] is not None and not ratio["low"] <= 1 <= ratio["high"]
    return ("" if is_sure else "perhaps ") + (if_low if ratio["value"] < 1 else if_high)


def highlights(found: Findings) -> list[tuple[str, str, str]]:
    main, count = found.main, found.disclosure.count
    cohorts = {"AUROC": main}
    if found.population:
        cohorts = {"AUROC, matched": main, "AUROC, population": found.population}
    wanted = [(title, each, found.model, "auroc", 3) for title, each in cohorts.items()]
    if not found.population and found.model != "baseline":
        wanted.append(("Baseline AUROC", main, "baseline", "auroc", 3))
    wanted.append(("Observed / expected", found.population or main, found.model, "observed_over_expected", 2))
    shown = [
        (title, number(row["value"], digits), interval(row, digits))
        for title, assessed, model, metric, digits in wanted
        if (row := assessed.estimate(model, metric))
    ]
    remark = f"{count(main.n_cases)} with the outcome"
    if main.n_rows != main.n_patients:
        remark = f"{count(main.n_rows)} rows, {remark}"
    return [*shown, ("Matched patients" if found.is_matched else "Patients", count(main.n_patients), remark)]


def warnings(found: Findings) -> Iterator[str]:
    """What a reader must know before trusting the answer."""
    if "phenotypes" in found.tables:
        for name in found.tables["phenotypes"].filter(n_patients=0)["concept"]:
            yield (f"No record in the extract matches “{found.study.label(name)}”. Check its definition under Methods.")
    if found.model:  # Otherwise the answer has said why nothing was fitted.
        yield from found.notes
    tested = found.main.sizes.filter(attribute="all")["n_case_patients"].sum()
    if found.main.estimate(found.model, "auroc") and tested < FEW_CASES:
        yield (
            f"Only {found.disclosure.count(int(tested))} of the patients tested had the outcome, "
            "so these estimates are uncertain."
        )
    if "drift" in found.tables and found.tables["drift"].select(pl.col("has_drifted").any()).item():
        yield "The patients scored differ in some ways from those in training: see the table of drift."
