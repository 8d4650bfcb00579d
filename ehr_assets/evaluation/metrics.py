"""Each model's discrimination, calibration and accuracy, with 95% intervals by patient bootstrap."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ehr_assets.evaluation.bootstrap import NO_INTERVAL, Bootstrap, number_patients
from ehr_assets.evaluation.estimates import UNDEFINED_BECAUSE
from ehr_assets.evaluation.ranking import Ranking

METRICS = tuple(UNDEFINED_BECAUSE)
SCHEMA = pl.Schema(
    {"model": str, "metric": str, "value": float, "low": float, "high": float, "reason": str},
)

type Summary = tuple[float | None, float | None, float | None, str | None]


def metrics(
    predictions: pl.DataFrame,
    *,
    average_folds: bool,
    n_bootstraps: int,
    seed: int,
    names: Sequence[str] = METRICS,
) -> pl.DataFrame:
    """One row per model and metric. `reason` says why a value, or only its interval, is null.

    `average_folds` takes the mean over the folds of every repeat in which the metric is defined; otherwise
    rows are pooled. A row is flagged when its score is at or above its threshold.
    """
    rows = number_patients(predictions)
    bootstrap = Bootstrap(rows["patient"].n_unique(), n_bootstraps, seed)
    results = []
    for model in rows["model"].unique().sort():
        found = bootstrap.run(rows.filter(model=model), names, average_folds=average_folds)
        results += [(model, name, *_summary(name, found[name], bootstrap)) for name in names]
    return pl.DataFrame(results, SCHEMA, orient="row")


def auroc(labels: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> float | None:
    """None unless there are both cases and non-cases."""
    (area,), _ = Ranking(labels, scores).areas(weights[None])
    return None if np.isnan(area) else float(area)


def best_f1_threshold(labels: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> float:
    """The score at and above which flagging gives the best F1: the highest of equals, and 1 with no cases."""
    ranking = Ranking(labels, scores)
    if not len(ranking.cases):
        return 1.0
    return float(scores[ranking.cases[ranking.f1_at_each_case(weights[None]).argmax()]])


def _summary(name: str, values: np.ndarray, bootstrap: Bootstrap) -> Summary:
    if np.isnan(values[0]):
        return None, None, None, UNDEFINED_BECAUSE[name]
    resampled = bootstrap.usable(values[1:])
    if resampled is None:
        return values[0], None, None, NO_INTERVAL if bootstrap.n_bootstraps else None
    # The usual quantile rule would give a 94% interval from 200 resamples; this one does not narrow.
    low, high = np.quantile(resampled, [0.025, 0.975], method="weibull")
    return values[0], low, high, None
