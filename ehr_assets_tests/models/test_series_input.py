from importlib import import_module
from unittest.mock import patch

import numba
import numpy as np
import pytest

from ehr_assets.base.shapes import Feature, Inputs, Sample, Series
from ehr_assets.models.contract import Budget
from ehr_assets.models.series_input import (
    Scaler,
    angular_field,
    draw_intervals,
    fill,
    shorten,
    summarise_intervals,
)
from ehr_assets.models.time_series_forest import TimeSeriesForest

NAN = np.nan


def uncompiled(module):
    """pyts compiles for half a minute on import. As plain Python it gives the same numbers at once."""
    with patch.object(numba.config, "DISABLE_JIT", 1):
        return import_module(module)


def one_measure(*rows):
    return np.array(rows, np.float32)[:, :, None]


def sample_of(values, labels, weights=None):
    series = Series(values.astype(np.float32), tuple(Feature(f"m{i}") for i in range(values.shape[2])))
    weights = np.ones(len(labels)) if weights is None else weights
    return Sample(Inputs(series=series), labels, weights, np.arange(len(labels)).astype(str))


def test_gaps_are_filled_forwards_and_then_backwards():
    filled = fill(one_measure([NAN, 1, NAN, 3, NAN], [NAN] * 5))

    np.testing.assert_array_equal(filled, one_measure([1, 1, 1, 3, 3], [NAN] * 5))


def test_aware_input_is_centred_on_each_step_and_carries_the_mask():
    scaler = Scaler.learn(one_measure([0, 10, NAN], [4, 14, NAN]), "aware")

    channels = scaler.channels(one_measure([6, NAN, 9]), "aware")

    # The step means are 2 and 12, and the SD about them is 2. The unseen step takes the overall mean, 7.
    assert channels[0].tolist() == [[2, 1], [0, 0], [1, 1]]


def test_filled_input_has_one_scale_for_all_rows_and_steps():
    scaler = Scaler.learn(one_measure([1, NAN], [5, 5]), "filled")

    channels = scaler.channels(one_measure([NAN, 7], [1, 3], [NAN, NAN]), "filled")

    np.testing.assert_array_equal(channels, one_measure([2, 2], [-1, 0], [0, 0]))


@pytest.mark.parametrize("gaps", ["aware", "filled"])
@pytest.mark.parametrize("value", [3, NAN])
def test_a_constant_or_unseen_measure_scales_to_zero(gaps, value):
    values = np.full((4, 3, 1), value)

    assert not Scaler.learn(values, gaps).channels(values, gaps)[:, :, 0].any()


@pytest.mark.parametrize(("n_steps", "n_intervals", "shortest"), [(2, 1, 2), (3, 2, 2), (16, 4, 3), (53, 7, 10)])
def test_intervals_are_distinct_and_include_the_whole_series(n_steps, n_intervals, shortest):
    for seed in range(20):
        intervals = draw_intervals(n_steps, seed)

        assert len(intervals) == len(np.unique(intervals, axis=0)) == n_intervals
        assert intervals[0].tolist() == [0, n_steps] == [intervals.min(), intervals.max()]
        assert np.diff(intervals).min() >= shortest


def test_interval_summaries_match_pyts():
    values = np.random.default_rng(0).normal(size=(5, 16, 2))
    extractor = uncompiled("pyts.classification._time_series_forest").WindowFeatureExtractor(40, 1, 0)
    expected = np.dstack([extractor.fit_transform(values[:, :, measure]) for measure in (0, 1)])

    assert summarise_intervals(values, extractor.indices_) == pytest.approx(expected, abs=1e-6)


def test_the_angular_field_matches_pyts():
    values = np.random.default_rng(0).uniform(-1, 1, (5, 16, 2))
    field = uncompiled("pyts.image").GramianAngularField(8, sample_range=None, method="summation")
    expected = np.stack([field.fit_transform(values[:, :, measure]) for measure in (0, 1)], axis=3)

    assert angular_field(shorten(values, 8)) == pytest.approx(expected)


def test_the_forest_matches_pyts_after_a_save(tmp_path):
    values = np.random.default_rng(0).normal(size=(120, 8, 1))
    sample = sample_of(values, (values[:, 5, 0] > values[:, 2, 0]).astype(int))
    train, test = sample.take(np.arange(80)), sample.take(np.arange(80, 120))
    model, restored = (TimeSeriesForest(gaps="filled", n_trees=200) for _ in range(2))
    model.fit(train, Budget(seed=3))
    model.save(tmp_path)
    restored.restore(tmp_path)
    scaled = model.scaler.channels(sample.inputs.series.values, "filled")[:, :, 0]
    oracle = uncompiled("pyts.classification").TimeSeriesForest(200, random_state=3).fit(scaled[:80], train.labels)

    assert restored.intervals.tolist() == oracle.indices_.tolist()
    # With sample weights scikit-learn draws other bootstrap samples, so the votes differ by chance.
    assert restored.predict(test.inputs) == pytest.approx(oracle.predict_proba(scaled[80:])[:, 1], abs=0.15)


def test_the_forest_follows_the_weights_and_reads_every_measure():
    rng = np.random.default_rng(0)
    values = np.where(rng.random((400, 4, 2)) < 0.2, NAN, rng.normal(size=(400, 1, 2)))
    truth, is_trusted = np.nan_to_num(values[:, :, 1]).sum(1) > 0, np.arange(400) % 4 == 0
    sample = sample_of(values, (truth == is_trusted).astype(int), np.where(is_trusted, 1, 1e-6))
    model = TimeSeriesForest(n_trees=20)

    model.fit(sample.take(np.arange(300)), Budget())

    assert np.mean((model.predict(sample.inputs) > 0.5)[300:] == truth[300:]) > 0.9
