"""Results within each sex, age band, race, clinic or test year."""

from collections.abc import Sequence

import polars as pl

from ehr_assets.base.disclosure import Disclosure
from ehr_assets.evaluation.metrics import metrics
from ehr_assets.evaluation.rows import count_rows

SCHEMA = pl.Schema(
    {"model": str, "attribute": str, "level": str, "n_rows": int, "n_cases": int}
    | {"metric": str, "value": float, "low": float, "high": float, "reason": str}
)
USUAL_METRICS = ("auroc", "auprc", "brier", "calibration_slope", "observed_over_expected")
WITHHELD = "withheld: too few cases or non-cases"


def by_group(
    predictions: pl.DataFrame,
    columns: Sequence[str],
    *,
    n_bootstraps: int,
    seed: int,
    disclosure: Disclosure,
    names: Sequence[str] = USUAL_METRICS,
) -> pl.DataFrame:
    """One row per model, level of each column, and metric, with folds pooled.

    Null is the level `unknown`, and a column that is null throughout is left out. Where a count of cases or
    non-cases is too small to show, the metrics are withheld, since they would give it away.
    """
    results: list[tuple[object, ...]] = []
    for column in columns:
        if predictions[column].is_null().all():
            continue
        levels = predictions.with_columns(level=pl.col(column).cast(pl.String).fill_null("unknown"))
        for (model, level), rows in sorted(levels.partition_by("model", "level", as_dict=True).items()):
            n_rows, n_cases = count_rows(rows)
            group = (model, column, level, n_rows, n_cases)
            if None in (disclosure.rounded(n_cases), disclosure.rounded(n_rows - n_cases)):
                results += [(*group, name, None, None, None, WITHHELD) for name in names]
            else:
                found = metrics(rows, average_folds=False, n_bootstraps=n_bootstraps, seed=seed, names=names)
                results += [(*group, *row) for row in found.drop("model").iter_rows()]
    return pl.DataFrame(results, SCHEMA, orient="row")
