"""How figures and settings are put into words."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from ehr_assets.base.disclosure import SMALL, Disclosure
from ehr_assets.study.schema import PatientStudy

NOTHING = "\N{EN DASH}"
METRIC_NAMES = {
    "auroc": "AUROC",
    "auprc": "AUPRC",
    "brier": "Brier score",
    "accuracy": "Accuracy",
    "f1": "F1",
    "precision": "Precision",
    "recall": "Recall",
    "specificity": "Specificity",
    "calibration_slope": "Slope",
    "calibration_intercept": "Intercept",
    "observed_over_expected": "Observed / expected",
}


def number(value: float | None, digits: int = 3, sign: str = "") -> str:
    return NOTHING if value is None else f"{value:{sign}z,.{digits}f}".replace("-", "\N{MINUS SIGN}")


def percent(share: float | None) -> str:
    return NOTHING if share is None else f"{share:.1%}"


def p_value(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else number(p)


def interval(row: Mapping[str, Any], digits: int = 3) -> str:
    return "" if row["low"] is None else f"{number(row['low'], digits)} to {number(row['high'], digits)}"


def estimate(row: Mapping[str, Any] | None, digits: int = 3, lead: str = "") -> str:
    """A `value` or a `difference`, with its interval if it has one."""
    if row is None:
        return NOTHING
    figure = number(row["difference"], digits, "+") if "difference" in row else number(row["value"], digits)
    return f"{figure} ({lead}{interval(row, digits)})" if interval(row) else figure


def remainder(disclosure: Disclosure, total: int, part: int) -> str:
    """One count less another, from the rounded counts, so that it gives neither away."""
    whole, some = disclosure.rounded(total), disclosure.rounded(part)
    if whole is None:
        return disclosure.count(total)
    if some is None:
        return f"all but {disclosure.count(part)}"
    return disclosure.count(whole - some if disclosure.is_exact or not whole else max(whole - some, SMALL))


def listed(items: Iterable[str], joint: str = "and") -> str:
    *first, last = list(items) or [""]
    return f"{', '.join(first)} {joint} {last}" if first else last


def plural(n: int, noun: str) -> str:
    """For things other than patients and rows, whose counts need no masking."""
    return f"{n:,} {noun}{'s' * (n != 1)}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def printable(text: str) -> str:
    """XML has no place for control characters."""
    return "".join(each if each.isprintable() else " " for each in text)


def labelled(rule: str, study: PatientStudy) -> str:
    """A rule with each concept under its label. A name counts only where a rule may have one."""
    names = "|".join(study.design.get_concept_names())
    pattern = rf"((?:\bHas|\bNo|\b[Ff]irst|(?:day|event) with) )({names})\b"
    return re.sub(pattern, lambda match: match[1] + study.label(match[2]), rule)


def horizon(study: PatientStudy) -> str:
    assert study.cohort
    design = study.cohort
    return f"within {design.horizon}" if design.horizon else f"before age {design.until_age}"


def baseline(study: PatientStudy) -> str:
    measure = study.features.main_measure
    return f"age, sex and the last {study.label(measure)}" if measure else "age and sex"
