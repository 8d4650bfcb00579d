import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from polars.testing import assert_frame_equal
from scipy.special import logit
from sklearn import metrics as sk

from ehr_assets.base.disclosure import Disclosure
from ehr_assets.evaluation import bootstrap
from ehr_assets.evaluation.estimates import Estimator
from ehr_assets.evaluation.metrics import METRICS, auroc, best_f1_threshold, metrics
from ehr_assets.evaluation.subgroups import by_group
from ehr_assets_tests.evaluation.predictions import simulate
from ehr_assets_tests.tables import table

# Rounding makes ties, and puts some scores on the threshold.
ROWS = simulate(300, 0).filter(model="noisy").with_columns(pl.col("score").round(2).clip(0.01, 0.99))


def arrays(rows):
    return (rows[name].to_numpy() for name in ("label", "score", "weight"))


def oracle(rows):
    labels, scores, weights = arrays(rows)
    flagged, by_weight = scores >= 0.3, {"sample_weight": weights}
    glm = {"family": sm.families.Binomial(), "var_weights": weights}
    return {
        "auroc": sk.roc_auc_score(labels, scores, **by_weight),
        "auprc": sk.average_precision_score(labels, scores, **by_weight),
        "brier": sk.brier_score_loss(labels, scores, **by_weight),
        "accuracy": sk.accuracy_score(labels, flagged, **by_weight),
        "f1": sk.f1_score(labels, flagged, **by_weight),
        "precision": sk.precision_score(labels, flagged, **by_weight),
        "recall": sk.recall_score(labels, flagged, **by_weight),
        "specificity": sk.recall_score(labels, flagged, pos_label=0, **by_weight),
        "calibration_slope": sm.GLM(labels, sm.add_constant(logit(scores)), **glm).fit().params[1],
        "calibration_intercept": sm.GLM(labels, scores * 0 + 1, offset=logit(scores), **glm).fit().params[0],
        "observed_over_expected": weights @ labels / (weights @ scores),
    }


def run(rows, average_folds=False, n_bootstraps=40, **options):
    return metrics(rows, average_folds=average_folds, n_bootstraps=n_bootstraps, seed=0, **options)


def column(frame, name):
    return dict(frame.select("metric", name).iter_rows())


def test_pooled_values_match_scikit_learn_and_statsmodels():
    assert column(run(ROWS), "value") == pytest.approx(oracle(ROWS), abs=1e-7)


def test_folds_of_each_repeat_are_averaged():
    again = ROWS.with_columns(repeat=1, fold=pl.col("patient_id").cast(int).mod(2).cast(str))
    rows = pl.concat([ROWS, again])
    expected = pl.DataFrame([oracle(fold) for fold in rows.partition_by("repeat", "fold")]).mean()

    assert column(run(rows, True), "value") == pytest.approx(expected.row(0, named=True), abs=1e-7)


def test_reweighting_gives_what_copying_the_drawn_rows_would():
    draws = np.random.default_rng(0).poisson(1, len(ROWS))
    expected = oracle(ROWS[np.repeat(np.arange(len(ROWS)), draws)])

    found = Estimator(ROWS, METRICS)(draws[None])

    for name in METRICS:
        assert found[name][0] == pytest.approx(expected[name], abs=0.01 if "calibration" in name else 1e-12)


def test_the_interval_matches_the_cluster_robust_standard_error():
    labels, scores, weights = arrays(ROWS)
    patients = {"groups": ROWS["patient_id"].cast(int).to_numpy()}
    mean = sm.WLS((scores - labels) ** 2, np.ones(len(ROWS)), weights).fit("pinv", "cluster", patients)

    found = run(ROWS, n_bootstraps=2000, names=["brier"])

    assert found.select("low", "high").row(0) == pytest.approx(mean.conf_int()[0], abs=0.15 * mean.bse[0] * 2)


def test_repeating_a_patients_rows_does_not_narrow_the_interval():
    assert_frame_equal(run(pl.concat([ROWS] * 3)), run(ROWS))


def test_row_order_other_models_and_block_size_change_nothing(monkeypatch):
    both = simulate(100, 1)
    expected = run(both, True).filter(model="noisy")

    shuffled = both.filter(model="noisy").sample(fraction=1, shuffle=True, seed=0)
    assert_frame_equal(run(shuffled, True), expected, check_exact=True)
    monkeypatch.setattr(bootstrap, "CELLS_AT_ONCE", 1)
    assert_frame_equal(run(shuffled, True), expected)


def inline(text):
    return table(text).with_columns(model=pl.lit("m"), weight=1.0, threshold=0.7)


def test_with_no_cases_the_undefined_are_null_with_a_reason():
    found = run(
        inline("""
            patient_id | label | score
            1          | 0     | 0.1
            2          | 0     | 0.2
            3          | 0     | 0.6
        """)
    )

    defined = {"brier": 0.41 / 3, "accuracy": 1, "specificity": 1, "observed_over_expected": 0}
    assert column(found.drop_nulls("value"), "value") == pytest.approx(defined)
    assert found["reason"].is_null().to_list() == found["value"].is_not_null().to_list()


def test_one_separated_case_gives_no_slope_and_no_interval():
    found = run(
        inline("""
            patient_id | label | score
            1          | 0     | 0
            2          | 0     | 0.2
            3          | 1     | 1
        """)
    )

    assert column(found, "value")["calibration_slope"] is None
    assert found.filter(metric="auroc").row(0)[2:] == (1, None, None, bootstrap.NO_INTERVAL)


def test_no_predictions_give_an_empty_table():
    assert run(ROWS.clear()).schema == run(ROWS).schema


def test_plain_auroc():
    labels, scores, weights = arrays(ROWS)

    assert auroc(labels, scores, weights) == pytest.approx(oracle(ROWS)["auroc"])
    assert auroc(labels * 0, scores, weights) is None


def test_the_threshold_has_the_best_f1():
    labels, scores, weights = arrays(ROWS)
    precision, recall, thresholds = sk.precision_recall_curve(labels, scores, sample_weight=weights)

    assert (
        best_f1_threshold(labels, scores, weights) == thresholds[np.argmax(precision * recall / (precision + recall))]
    )


def grouped(rows, columns, is_exact=False):
    return by_group(rows, columns, n_bootstraps=20, seed=0, disclosure=Disclosure(is_exact), names=["auroc"])


def test_groups_count_a_row_once_and_name_the_unknown():
    rows = ROWS.with_columns(pl.col("sex").replace("male", None), race=None)
    men = ROWS.filter(sex="male")

    found = grouped(pl.concat([rows, rows.with_columns(repeat=1)]), ["sex", "race"])

    assert found["level"].to_list() == ["female", "unknown"]
    expected = (len(men), men["label"].sum(), oracle(men)["auroc"])
    assert found.select("n_rows", "n_cases", "value").row(1) == pytest.approx(expected)


@pytest.mark.parametrize(("n_cases", "is_exact", "is_shown"), [(10, False, False), (11, False, True), (10, True, True)])
def test_a_small_groups_metrics_are_withheld(n_cases, is_exact, is_shown):
    rows = pl.concat([ROWS.filter(label=0), ROWS.filter(label=1).head(n_cases)])

    assert (grouped(rows, ["repeat"], is_exact)["value"].item() is not None) == is_shown
