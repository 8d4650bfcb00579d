from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats

from ehr_assets.simulation.cohorts import balance, best_auc, simulate
from ehr_assets.simulation.grid import Condition
from ehr_assets.simulation.references import built_in
from ehr_assets_tests.tables import shared

CURVES = list(built_in().values())
COMPLETE = Condition("magnitude", 0.25, 0.6, 0, "none", 1)


def cohort_of(curve=CURVES[0], seed=0, n_controls=2000, **changes):
    return simulate(replace(COMPLETE, **changes), curve, seed, n_controls)


def values_of(cohort):
    return cohort.sample.inputs.series.values[:, :, 0]


def ceiling(cohort):
    is_case = cohort.sample.labels == 1
    cases, controls = cohort.ceiling_scores[is_case], np.sort(cohort.ceiling_scores[~is_case])
    return np.searchsorted(controls, cases).mean() / len(controls)


def test_ceiling_and_overlap_agree_with_the_authors_complete_cohorts():
    theirs = pl.read_csv(shared("oracles/javidi/gaf_cnn_results.csv")).filter(missingness=0)
    settings = theirs.select("kind", "effect", "dispersion").to_dicts()
    ours = [cohort_of(CURVES[i % 9], **setting) for i, setting in enumerate(settings)]

    def rmse(values, column):
        return np.sqrt(np.mean((np.array(values) - theirs[column].to_numpy()) ** 2))

    assert len(ours) == 288
    assert rmse([ceiling(cohort) for cohort in ours], "auc") < 0.015
    assert rmse([best_auc(each["effect"], each["dispersion"]) for each in settings], "auc") < 0.015
    assert rmse([cohort.overlap for cohort in ours], "overlap") < 0.1


@pytest.mark.parametrize("kind", ["magnitude", "shape"])
@pytest.mark.parametrize("curve", CURVES)
def test_the_ceiling_is_the_closed_form_whatever_is_missing(kind, curve):
    cohort = cohort_of(curve, kind=kind, missingness=0.5, irregularity="high", informative_missingness=1)

    assert ceiling(cohort) == pytest.approx(best_auc(0.25, 0.6), abs=0.02)


def test_magnitude_moves_the_whole_curve_by_one_number():
    cohort = cohort_of()
    shifts = values_of(cohort) - CURVES[0]

    assert np.ptp(shifts, axis=1).max() < 1e-5
    for label, mean in [(0, 0), (1, 0.85)]:
        assert stats.kstest(shifts[cohort.sample.labels == label, 0], stats.norm(mean, 0.6).cdf).pvalue > 0.01


def test_shape_moves_the_largest_term_but_the_intercept():
    steps = np.arange(16) - 7.5
    bend = steps**2 - np.mean(steps**2)
    curve = 100 + 0.1 * steps + bend
    cohort = cohort_of(curve, kind="shape")
    moves, direction = values_of(cohort) - curve, bend / np.linalg.norm(bend)

    np.testing.assert_allclose(moves, np.outer(moves @ direction, direction), atol=1e-4)
    assert (moves @ direction)[cohort.sample.labels == 1].mean() == pytest.approx(0.85, abs=0.05)


def test_with_noise_the_score_is_the_ratio_of_two_multivariate_normals():
    cohort = cohort_of(n_controls=10, missingness=0.5, irregularity="moderate", noise=0.8)

    for series, score in zip(values_of(cohort), cohort.ceiling_scores, strict=True):
        seen = (series - CURVES[0])[~np.isnan(series)]
        density = stats.multivariate_normal(cov=0.6**2 + 0.8**2 * np.eye(len(seen))).logpdf
        assert score == pytest.approx(density(seen - 0.85) - density(seen), abs=1e-5)


def test_the_score_stays_a_true_log_odds_when_missingness_follows_the_values():
    cohort = cohort_of(n_controls=20_000, noise=1.5, informative_missingness=0.9)
    n_missing, labels = np.isnan(values_of(cohort)).sum(axis=1), cohort.sample.labels
    surprise = labels - 1 / (1 + np.exp(-cohort.ceiling_scores))

    assert n_missing[labels == 0].mean() > n_missing[labels == 1].mean() + 1
    assert n_missing.max() < 16
    for rows in (n_missing <= 4, n_missing >= 9):
        assert surprise[rows].mean() == pytest.approx(0, abs=0.015)


@pytest.mark.parametrize(
    ("missingness", "irregularity", "counts", "mean"),
    [
        (0.1, "none", {2}, 2),
        (0.5, "none", {8}, 8),
        (0, "moderate", {0, 1, 2, 3}, 1),
        (0.25, "high", {6, 7, 8, 9}, 8),
    ],
)
def test_how_many_points_are_dropped(missingness, irregularity, counts, mean):
    is_missing = np.isnan(values_of(cohort_of(missingness=missingness, irregularity=irregularity)))

    assert set(is_missing.sum(axis=1)) == counts
    assert is_missing.mean(axis=0) == pytest.approx(mean / 16, abs=0.03)


def test_a_cohort_follows_its_seed_and_each_reference_has_its_own_draw():
    scores = cohort_of().ceiling_scores

    assert np.array_equal(scores, cohort_of().ceiling_scores)
    assert not np.allclose(scores, cohort_of(seed=1).ceiling_scores)
    assert not np.allclose(scores, cohort_of(CURVES[1]).ceiling_scores)


def test_balancing_keeps_every_training_case_and_as_many_controls():
    labels = cohort_of(imbalance=0.25).sample.labels
    training = np.arange(700, 2500)
    kept = balance(labels, training, 0)

    assert np.bincount(labels).tolist() == [2000, 500]
    assert np.bincount(labels[kept]).tolist() == [labels[training].sum()] * 2
    assert len(np.intersect1d(kept, training)) == len(kept)
    assert np.array_equal(kept, balance(labels, training[::-1], 0))
