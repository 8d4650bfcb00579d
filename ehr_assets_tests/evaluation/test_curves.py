import numpy as np
import polars as pl
import pytest
from dcurves import dca
from polars.testing import assert_frame_equal
from sklearn import metrics as sk

from ehr_assets.base.disclosure import Disclosure
from ehr_assets.evaluation.curves import curves
from ehr_assets_tests.evaluation.predictions import simulate

EXACT = Disclosure(is_exact=True)
ROWS = simulate(300, 0).filter(model="noisy").with_columns(pl.col("score").round(3), pl.col("weight").round())
LABELS, SCORES, WEIGHTS = (ROWS[name].to_numpy() for name in ("label", "score", "weight"))


def test_net_benefit_matches_dcurves_on_rows_copied_by_their_weight():
    found = curves(ROWS, EXACT)["decision"].gather_every(7)
    copies = ROWS[np.repeat(np.arange(len(ROWS)), WEIGHTS.astype(int))].select("label", "score").to_pandas()

    expected = dca(copies, "label", ["score"], found["threshold"].to_list()).groupby("model")["net_benefit"]

    np.testing.assert_allclose(found["net_benefit"], expected.get_group("score"), atol=1e-12)
    np.testing.assert_allclose(found["treat_all"], expected.get_group("all"), atol=1e-12)


@pytest.mark.parametrize("disclosure", [EXACT, Disclosure()])
def test_points_lie_on_scikit_learns_curves(disclosure):
    found = curves(ROWS, disclosure)
    expected = {
        "roc": sk.roc_curve(LABELS, SCORES, sample_weight=WEIGHTS, drop_intermediate=False)[:2],
        "precision_recall": sk.precision_recall_curve(LABELS, SCORES, sample_weight=WEIGHTS)[1::-1],
    }

    for name, curve in expected.items():
        points = found[name].drop("model").to_numpy()
        assert len(points) > 30
        assert abs(points[:, None] - np.transpose(curve)).sum(axis=2).min(axis=1).max() < 1e-12


def test_the_table_of_thresholds_matches_the_confusion_matrix():
    tn, fp, fn, tp = sk.confusion_matrix(LABELS, SCORES >= 0.2, sample_weight=WEIGHTS, normalize="all").ravel()

    found = curves(ROWS, Disclosure())["thresholds"].filter(threshold=0.2).drop("model", "threshold")

    assert found.row(0) == pytest.approx((tp / (tp + fn), tn / (tn + fp), tp / (tp + fp), tn / (tn + fn), tp + fp))


def test_calibration_bins_are_weighted_means_over_tenths():
    found = curves(ROWS, Disclosure())["calibration"]
    bins = np.split(np.argsort(SCORES), found["n_rows"].cum_sum()[:-1])

    assert len(found) == 10
    for name, values in {"predicted": SCORES, "observed": LABELS}.items():
        np.testing.assert_allclose(found[name], [np.average(values[i], weights=WEIGHTS[i]) for i in bins])


@pytest.mark.parametrize("n_repeats", [1, 12])
def test_no_two_points_of_any_tables_are_within_ten_patients(n_repeats):
    rows = simulate(400, 1, max_rows=1, is_weighted=False).filter(model="good")
    n_cases = rows["label"].sum()

    found = curves(pl.concat(rows.with_columns(repeat=i) for i in range(n_repeats)), Disclosure())

    n_flagged = [
        *(found["roc"]["sensitivity"] * n_cases + found["roc"]["false_positive_rate"] * (400 - n_cases)),
        *(found["precision_recall"]["recall"] * n_cases / found["precision_recall"]["precision"]),
        *(found["thresholds"]["share_flagged"] * 400),
        *((rows["score"] >= threshold).sum() for threshold in found["decision"]["threshold"]),
        *found["calibration"]["n_rows"].reverse().cum_sum(),
    ]
    assert np.diff(np.unique(np.round(n_flagged))).min() > 10


def test_ten_patients_give_no_curves():
    assert all(frame.is_empty() for frame in curves(simulate(10, 2), Disclosure()).values())


def test_with_no_cases_there_is_no_roc_curve():
    found = curves(ROWS.with_columns(label=0), Disclosure())

    assert found["roc"].is_empty()
    assert found["thresholds"]["sensitivity"].unique().to_list() == [None]


def test_row_order_changes_nothing():
    rows = simulate(100, 3)
    shuffled = curves(rows.sample(fraction=1, shuffle=True, seed=0), Disclosure())

    for name, expected in curves(rows, Disclosure()).items():
        assert_frame_equal(shuffled[name], expected, check_exact=True)
