"""Which model to trust under which conditions, from whichever fits are finished."""

from itertools import combinations
from typing import get_args

import numpy as np
import polars as pl
from scipy import stats

from ehr_assets.simulation.grid import FACTORS, Irregularity

ALPHA = 0.05
COHORT = ("condition", "reference")
OVERLAP_BANDS = [f"{low}-{low + 10}%" for low in range(0, 100, 10)]

FRIEDMAN_SCHEMA = pl.Schema(
    dict.fromkeys(["statistic", "p", "critical_difference"], float)
    | dict.fromkeys(["n", "n_models", "n_conditions"], int)
    | {"reason": str}
)
PAIRS_SCHEMA = pl.Schema({"model": str, "other": str, "rank_difference": float, "p": float, "is_significant": bool})

_MEANS = (
    pl.len().alias("n_fits"),
    pl.col("auc", "ceiling_auc").mean(),
    (pl.col("ceiling_auc") - pl.col("auc")).mean().alias("distance_to_ceiling"),
)


def summarise(metrics: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """Tidy tables from one row for each condition, reference and model.

    Means are over the fits that have an AUC. Ranks are over the cohorts on which every model has one.
    """
    scored = metrics.filter(pl.col("auc").cast(pl.Float64).is_finite()).sort(*COHORT, "model")
    ranks = scored.filter(pl.len().over(COHORT) == pl.col("model").n_unique()).with_columns(
        rank=pl.col("auc").rank(descending=True).over(COHORT)
    )
    mean_ranks = ranks.group_by("model").agg(mean_rank=pl.col("rank").mean()).sort("mean_rank", "model")
    friedman = _friedman(ranks, mean_ranks)
    return {
        "ranking": _ranking(metrics, scored, mean_ranks),
        "by_factor": pl.concat(_by(scored, factor) for factor in (*FACTORS, "overlap") if factor in scored),
        "by_effect_and_dispersion": _means(scored, "kind", "missingness", "effect", "dispersion"),
        "friedman": friedman,
        "pairs": _pairs(mean_ranks, friedman),
    }


def _ranking(metrics: pl.DataFrame, scored: pl.DataFrame, mean_ranks: pl.DataFrame) -> pl.DataFrame:
    """A row for each model, best first. One that never gave an AUC is listed last, with nulls."""
    means = scored.group_by("model").agg(
        *_MEANS,
        pl.col("precision", "recall", "specificity", "f1").mean(),
        (pl.col("train_auc") - pl.col("auc")).mean().alias("train_test_gap"),
        pl.col("epochs", "seconds").mean(),
    )
    return (
        metrics.select(pl.col("model").unique())
        .join(mean_ranks, on="model", how="left")
        .join(means, on="model", how="left")
        .with_columns(pl.col("n_fits").fill_null(0))
        .sort("mean_rank", "distance_to_ceiling", "model", nulls_last=True)
    )


def _means(scored: pl.DataFrame, *columns: str) -> pl.DataFrame:
    return scored.group_by(*columns, "model").agg(*_MEANS).sort(*columns, "model")


def _by(scored: pl.DataFrame, factor: str) -> pl.DataFrame:
    """A row for each kind, level and model, with the levels as text and in their natural order."""
    level = pl.col(factor)
    if factor == "overlap":
        band = (10 * level).floor().clip(0, 9).cast(int)
        level = band.replace_strict(dict(enumerate(OVERLAP_BANDS)), return_dtype=pl.Enum(OVERLAP_BANDS))
    elif factor == "irregularity":
        level = level.cast(pl.Enum(get_args(Irregularity)))
    means = _means(scored.with_columns(level=level), "kind", "level")
    return means.select(pl.lit(factor).alias("factor"), pl.all()).cast({"level": pl.String})


def _friedman(ranks: pl.DataFrame, mean_ranks: pl.DataFrame) -> pl.DataFrame:
    """Friedman's test, corrected for ties, and Nemenyi's critical difference in mean rank."""
    n, k = ranks.n_unique(COHORT), len(mean_ranks)
    row: dict[str, object] = {"n": n, "n_models": k, "n_conditions": ranks["condition"].n_unique()}
    spread = np.sum((ranks["rank"].to_numpy() - (k + 1) / 2) ** 2)
    if n < 2:
        row["reason"] = "fewer than two cohorts have an AUC from every model"
    elif k < 2:
        row["reason"] = "there is only one model"
    elif spread == 0:
        row["reason"] = "the models tie on every cohort"
    else:
        statistic = (k - 1) * n**2 * np.sum((mean_ranks["mean_rank"].to_numpy() - (k + 1) / 2) ** 2) / spread
        row["statistic"], row["p"] = statistic, stats.chi2.sf(statistic, k - 1)
        row["critical_difference"] = stats.studentized_range.isf(ALPHA, k, np.inf) * _rank_error(n, k)
    return pl.DataFrame([row], FRIEDMAN_SCHEMA)


def _pairs(mean_ranks: pl.DataFrame, friedman: pl.DataFrame) -> pl.DataFrame:
    """Nemenyi's test of each pair, the better model first. It counts only once Friedman's test rejects."""
    n, k, overall_p = friedman.select("n", "n_models", "p").row(0)
    rows = []
    if overall_p is not None:
        for (model, rank), (other, other_rank) in combinations(mean_ranks.rows(), 2):
            p = float(stats.studentized_range.sf((other_rank - rank) / _rank_error(n, k), k, np.inf))
            rows.append((model, other, other_rank - rank, p, max(p, overall_p) < ALPHA))
    return pl.DataFrame(rows, PAIRS_SCHEMA, orient="row")


def _rank_error(n_cohorts: int, n_models: int) -> float:
    return float(np.sqrt(n_models * (n_models + 1) / (12 * n_cohorts)))
