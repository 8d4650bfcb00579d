"""How often the 95% intervals hold the true value, over simulated studies with several rows a patient.

Run from the checkout: python -m benchmarks.intervals. It fails unless each lies from 92 to 98%.
"""

import sys

import polars as pl

from ehr_assets.evaluation.comparison import compare
from ehr_assets.evaluation.metrics import metrics
from ehr_assets_tests.evaluation.predictions import simulate

N_STUDIES = 1000
N_PATIENTS = 500
N_BOOTSTRAPS = 200
POPULATION = 300_000


def estimates(n_patients: int, seed: int, n_bootstraps: int, average_folds: bool) -> pl.DataFrame:
    predictions = simulate(n_patients, seed)
    options = {"average_folds": average_folds, "n_bootstraps": n_bootstraps, "seed": seed}
    alone = metrics(predictions.filter(model="noisy"), **options)
    paired = compare(predictions, "model", "good", **options).with_columns(
        metric=pl.col("metric") + " difference", value="difference"
    )
    return pl.concat(each.select("metric", "value", "low", "high") for each in (alone, paired))


def main() -> int:
    truth = estimates(POPULATION, N_STUDIES, 0, average_folds=False).select("metric", truth="value")
    table = truth
    for name, average_folds in {"pooled": False, "fold average": True}.items():
        studies = pl.concat(estimates(N_PATIENTS, seed, N_BOOTSTRAPS, average_folds) for seed in range(N_STUDIES))
        is_covered = pl.col("truth").is_between("low", "high").fill_null(False)
        coverage = studies.join(truth, "metric").group_by("metric").agg(is_covered.mean().alias(name))
        table = table.join(coverage, "metric", maintain_order="left")
    with pl.Config(tbl_rows=-1, float_precision=3):
        print(table)
    return int(not table.drop("metric", "truth").unpivot()["value"].is_between(0.92, 0.98).all())


if __name__ == "__main__":
    sys.exit(main())
