import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score
from statsmodels.stats.multitest import multipletests

from ehr_assets.evaluation.comparison import compare
from ehr_assets_tests.evaluation.predictions import simulate
from ehr_assets_tests.tables import shared

SIMPLE = simulate(600, 0, max_rows=1, is_weighted=False)


def run(rows, by="model", reference="good", average_folds=False, n_bootstraps=30, names=("auroc",)):
    return compare(rows, by, reference, average_folds=average_folds, n_bootstraps=n_bootstraps, seed=0, names=names)


def test_delong_matches_proc():
    folder = shared("oracles/delong")
    rows = (
        pl.read_csv(folder / "aSAH.csv")
        .with_row_index("patient_id")
        .unpivot(["wfns", "s100b", "ndka"], index=["patient_id", "outcome"], variable_name="model")
        .with_columns(label=(pl.col("outcome") == "Poor").cast(int), score="value", weight=1.0)
        .with_columns(repeat=0, index_time=0)
    )
    expected = pl.read_csv(folder / "tests.csv").filter("paired")

    found = pl.concat(run(rows, reference=b).filter(model=a) for a, b in expected.select("a", "b").iter_rows())

    assert found["method"].to_list() == ["DeLong"] * 3
    np.testing.assert_allclose(
        found.select("p_value", "low", "high"), expected.select("p", "ci_low", "ci_high"), atol=1e-8, rtol=0
    )


@pytest.mark.parametrize("average_folds", [False, True])
def test_the_paired_bootstrap_agrees_with_delong(average_folds):
    barely_weighted = SIMPLE.with_columns(weight=1 + 1e-9 * pl.col("label"))

    exact, resampled = (
        run(rows, average_folds=average_folds, n_bootstraps=1000).row(0, named=True)
        for rows in (SIMPLE, barely_weighted)
    )

    assert (exact["method"], resampled["method"]) == ("DeLong", "paired bootstrap")
    assert resampled["difference"] == pytest.approx(exact["difference"])
    assert resampled["high"] - resampled["low"] == pytest.approx(exact["high"] - exact["low"], rel=0.07)


def test_a_control_that_serves_twice_is_two_rows_of_one_patient():
    rows = pl.concat([SIMPLE, SIMPLE.filter(patient_id="0")])

    assert run(rows).select("n_rows", "method").row(0) == (601, "paired bootstrap")


def test_windows_are_compared_within_a_model_on_the_rows_they_share():
    rows, number = simulate(200, 1), pl.col("patient_id").cast(int)
    windows = {
        "long": rows.filter(number < 150, model="good"),
        "short": rows.filter(number >= 50, model="noisy"),
        "apart": rows.filter(number >= 150, model="noisy"),
    }
    stacked = pl.concat(each.with_columns(window_key=pl.lit(key), model=pl.lit("m")) for key, each in windows.items())
    good, noisy = rows.filter(number.is_between(50, 149)).partition_by("model")
    areas = [roc_auc_score(each["label"], each["score"], sample_weight=each["weight"]) for each in (good, noisy)]

    apart, short = run(stacked, "window_key", "long").iter_rows(named=True)

    assert (short["n_rows"], short["n_cases"]) == (len(good), good["label"].sum())
    assert short["difference"] == pytest.approx(areas[1] - areas[0])
    assert (apart["difference"], apart["p_adjusted"]) == (None, None)
    assert "no rows" in apart["reason"]
    assert short["p_adjusted"] == short["p_value"]


def test_p_values_are_corrected_within_each_metric():
    good, noisy = SIMPLE.partition_by("model")
    mixes = [
        good.with_columns(model=pl.lit(f"mix {i}"), score=good["score"] * (1 - share) + noisy["score"] * share)
        for i, share in enumerate([0.5, 0.1, 1, 0, 0.3, 0.3, 0.32])
    ]

    found = run(pl.concat([good, *mixes]), names=["auroc", "f1"])

    assert found.filter(model="mix 3")["p_value"].to_list() == [1, 1]
    for family in found.partition_by("metric"):
        np.testing.assert_allclose(family["p_adjusted"], multipletests(family["p_value"], method="fdr_bh")[1])


def test_one_class_gives_a_reason_and_one_model_gives_no_rows():
    assert run(SIMPLE.with_columns(label=0)).select("difference", "reason").row(0) == (
        None,
        "needs both cases and non-cases",
    )
    assert run(SIMPLE.filter(model="good")).is_empty()


def test_row_order_changes_nothing():
    rows = simulate(100, 2)

    assert_frame_equal(run(rows.sample(fraction=1, shuffle=True, seed=0)), run(rows), check_exact=True)
