"""Paired differences between models, or between windows, on the rows that they share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from scipy import stats

from ehr_assets.evaluation.bootstrap import NO_INTERVAL, Bootstrap, number_patients, split_folds
from ehr_assets.evaluation.estimates import UNDEFINED_BECAUSE
from ehr_assets.evaluation.rows import ROW, count_rows, number_copies

RESULT_COLUMNS = (
    {"reference": str, "metric": str, "n_rows": int, "n_cases": int}
    | dict.fromkeys(["difference", "low", "high", "p_value", "p_adjusted"], float)
    | {"method": str, "reason": str}
)
USUAL_METRICS = ("auroc", "auprc", "accuracy", "f1")

type Result = dict[str, Any]


def compare(
    predictions: pl.DataFrame,
    by: str,
    reference: str,
    *,
    average_folds: bool,
    n_bootstraps: int,
    seed: int,
    names: Sequence[str] = USUAL_METRICS,
) -> pl.DataFrame:
    """One row per level of `by` and metric: that level minus the reference, with a 95% interval.

    Windows are compared within each model, and models within each window. AUROC is tested by DeLong's method
    where rows are unweighted and one a patient; all else by paired patient bootstrap. `p_adjusted` is
    Benjamini and Hochberg's correction over the levels.
    """
    within = [column for column in ("window_key", "model") if column != by and column in predictions.columns]
    keys = [*within, by]
    results = []
    for key in predictions.select(keys).unique().sort(keys).iter_rows(named=True):
        if key[by] == reference:
            continue
        one, other = _shared(predictions.filter(**key), predictions.filter(**key | {by: reference}))
        n_rows, n_cases = count_rows(one)
        found = _differences(one, other, names, average_folds, Bootstrap(one["patient"].n_unique(), n_bootstraps, seed))
        facts = key | {"reference": reference, "n_rows": n_rows, "n_cases": n_cases}
        results += [facts | {"metric": name} | found[name] for name in names]
    frame = pl.DataFrame(results, pl.Schema(dict.fromkeys(keys, str) | RESULT_COLUMNS))
    return frame.with_columns(p_adjusted=_adjusted(pl.col("p_value"), family=[*within, "metric"]))


def _shared(one: pl.DataFrame, other: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Both sides' common rows, in the same order."""
    one, other, key = number_copies(one), number_copies(other), ["repeat", *ROW]
    return (
        number_patients(one.join(other, key, "semi").sort(key)),
        number_patients(other.join(one, key, "semi").sort(key)),
    )


def _differences(
    one: pl.DataFrame, other: pl.DataFrame, names: Sequence[str], average_folds: bool, bootstrap: Bootstrap
) -> dict[str, Result]:
    if one.is_empty():
        return {name: {"reason": "no rows are shared with the reference"} for name in names}
    found = {}
    if "auroc" in names and (result := _delong(one, other, average_folds)):
        found["auroc"] = result
    if rest := [name for name in names if name not in found]:
        first, second = (bootstrap.run(side, rest, average_folds=average_folds) for side in (one, other))
        for name in rest:
            differences = first[name] - second[name]
            resampled = bootstrap.usable(differences[1:])
            error = np.nan if resampled is None else resampled.std(ddof=1)
            is_defined = np.isfinite(differences[0])
            undefined = {"reason": UNDEFINED_BECAUSE[name]}
            found[name] = _test(differences[0], error, "paired bootstrap") if is_defined else undefined
    return found


def _delong(one: pl.DataFrame, other: pl.DataFrame, average_folds: bool) -> Result | None:
    """None where the test does not apply. Folds hold different patients, so their variances add."""
    is_weighted = one["weight"].n_unique() > 1 or other["weight"].n_unique() > 1
    if is_weighted or one["patient"].is_duplicated().any() or (one["label"] != other["label"]).any():
        return None
    differences, variances = [], []
    for fold in split_folds(one.with_columns(other=other["score"]), average_folds=average_folds):
        is_case = fold["label"].to_numpy() == 1
        if min(is_case.sum(), (~is_case).sum()) < 2:
            return None
        gaps = _placements(fold["score"].to_numpy(), is_case) - _placements(fold["other"].to_numpy(), is_case)
        differences.append(gaps[is_case].mean())
        variances.append(sum(side.var(ddof=1) / len(side) for side in (gaps[is_case], gaps[~is_case])))
    return _test(float(np.mean(differences)), np.sqrt(sum(variances)) / len(variances), "DeLong")


def _placements(scores: np.ndarray, is_case: np.ndarray) -> np.ndarray:
    """For each row, the share of the other class that scores lower, with ties counting half."""
    placements = stats.rankdata(scores).astype(np.float64)
    for side in (is_case, ~is_case):
        placements[side] = (placements[side] - stats.rankdata(scores[side])) / (~side).sum()
    return placements


def _test(difference: float, error: float, method: str) -> Result:
    """A normal test. Counting resamples could not reach the small p-values that many windows call for."""
    result = {"difference": float(difference), "method": method}
    if np.isnan(error) or (error == 0 and difference != 0):
        return result | {"reason": NO_INTERVAL}
    margin = stats.norm.isf(0.025) * error
    p_value = 2 * stats.norm.sf(abs(difference) / error) if error else 1.0
    return result | {"low": difference - margin, "high": difference + margin, "p_value": p_value}


def _adjusted(p_value: pl.Expr, family: list[str]) -> pl.Expr:
    scaled = p_value * p_value.count() / p_value.rank("max")
    return scaled.cum_min(reverse=True).over(family, order_by=p_value)
