from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError
from sklearn.metrics import roc_auc_score

from ehr_assets.base.shapes import Feature, Inputs, Sample, Series
from ehr_assets.models.contract import Budget
from ehr_assets.models.networks.attention import Attention
from ehr_assets.models.networks.attention_network import Network
from ehr_assets.models.networks.blueprint import tf
from ehr_assets.models.networks.layers import sinusoids

N_WEEKS = 53
SIX_TO_NINE_MONTHS = slice(N_WEEKS - 40, N_WEEKS - 26)


def sample_of(values, labels):
    values = np.atleast_3d(values).astype(np.float32)
    series = Series(values, tuple(Feature(f"measure_{i}") for i in range(values.shape[2])))
    return Sample(Inputs(series=series), labels.astype(int), np.ones(len(labels)), np.arange(len(labels)))


def middle_weeks(n_rows, seed):
    """Independent values, 85% missing. The label is whether those of 6 to 9 months back average over 7."""
    rng = np.random.default_rng(seed)
    is_observed = rng.random((n_rows, N_WEEKS)) < 0.13
    is_observed[np.arange(n_rows), rng.choice(np.arange(N_WEEKS)[SIX_TO_NINE_MONTHS], n_rows)] = True
    values = np.where(is_observed, rng.normal(7, 1, is_observed.shape), np.nan)
    return sample_of(values, np.nanmean(values[:, SIX_TO_NINE_MONTHS], 1) > 7)


def noisy_levels(n_rows, seed):
    """Each row scatters, with an SD of 0.5, around its own level."""
    rng = np.random.default_rng(seed)
    levels = rng.normal(7, 1, n_rows)
    values = levels[:, None] + rng.normal(0, 0.5, (n_rows, N_WEEKS))
    return sample_of(np.where(rng.random(values.shape) < 0.15, values, np.nan), levels > 7.5)


def fitted(sample, epochs=10, **settings):
    model = Attention(**settings)
    model.fit(sample, Budget(max_epochs=epochs))
    return model


def on_the_grid(model, values):
    """The fitted network, and a batch with every week in it, missing or not."""
    network = Network(n_measures=1, width=64, n_heads=4, n_layers=2)
    network.set_weights(model.fitted)
    positions = np.tile(sinusoids(N_WEEKS, 64)[::-1], (len(values), 1, 1))
    return network, {"values": ((values - model.means) / model.scales).astype("f4"), "positions": positions}


@pytest.fixture(scope="module")
def model():
    return fitted(middle_weeks(1500, seed=0))


@pytest.fixture(scope="module")
def inputs():
    """The first row has no value, the second one, and the third all."""
    sample = middle_weeks(70, seed=1)
    values = sample.inputs.series.values
    values[0], values[1, :-1], values[1, -1], values[2] = np.nan, np.nan, 9, 6.5
    return sample.inputs


def test_it_learns_from_six_to_nine_months_back_and_attends_there(model):
    test = middle_weeks(1000, seed=1)
    is_observed = ~np.isnan(test.inputs.series.values[..., 0])
    even_share = (is_observed[:, SIX_TO_NINE_MONTHS].sum(1) / is_observed.sum(1)).mean()

    share = model.weights(test.inputs)["cross_attention"][:, SIX_TO_NINE_MONTHS].sum(1).mean()

    assert roc_auc_score(test.labels, model.predict(test.inputs)) > 0.9
    assert share > 1.5 * even_share


def test_a_missing_week_has_weight_exactly_zero(model, inputs):
    is_missing = np.isnan(inputs.series.values[..., 0])

    for weights in model.weights(inputs).values():
        assert (weights[is_missing] == 0).all()
        np.testing.assert_allclose(weights.sum(1), [0] + [1] * 69, atol=1e-5)


def test_skipping_missing_weeks_is_the_same_as_masking_them(model, inputs):
    network, batch = on_the_grid(model, inputs.series.values)
    is_observed = ~np.isnan(inputs.series.values[..., 0])

    states, layers = network.encode(batch)
    log_odds, cross = network.classify(states, batch)

    found = model.weights(inputs)
    np.testing.assert_allclose(model.predict(inputs), tf.sigmoid(log_odds), atol=1e-5)
    np.testing.assert_allclose(found["cross_attention"], np.mean(cross, 1), atol=1e-5)
    for row in range(1, 70):
        by_query = np.array([layer.numpy()[row][:, is_observed[row]] for layer in layers])
        assert (by_query[..., ~is_observed[row]] == 0).all()
        np.testing.assert_allclose(found["self_attention"][row], by_query.mean((0, 1, 2)), atol=1e-5)


def test_what_a_missing_week_holds_changes_nothing(model, inputs):
    # A missing value is NaN and so cannot differ. Its position is added to it, so junk can go in there.
    network, batch = on_the_grid(model, inputs.series.values)
    junk = batch | {"positions": np.where(np.isnan(batch["values"]), np.float32(99), batch["positions"])}

    clean, spoilt = (network.classify(network.encode(each)[0], each)[0].numpy() for each in (batch, junk))

    assert clean.tolist() == spoilt.tolist()


def test_a_later_week_cannot_change_an_earlier_output(model, inputs):
    values = inputs.series.values
    changed = values.copy()
    changed[:, 30:] = 12
    network, batch = on_the_grid(model, values)

    before = network.next_values(batch).numpy()
    after = network.next_values(on_the_grid(model, changed)[1]).numpy()

    is_earlier = ~np.isnan(values) & (np.arange(N_WEEKS) < 30)[:, None]
    assert before[is_earlier].tolist() == after[is_earlier].tolist()
    assert (before[:, 30:] != after[:, 30:]).all()


def test_pretraining_beats_carrying_the_last_value_forward():
    model, values = (
        fitted(noisy_levels(1000, seed=0), epochs=5),
        noisy_levels(200, seed=1).inputs.series.values,
    )
    network, batch = on_the_grid(model, values)
    forecasts = network.next_values(batch).numpy() * model.scales + model.means

    errors, carried = [], []
    for row, forecast in zip(values, forecasts, strict=True):
        known, forecast = row[~np.isnan(row)], forecast[~np.isnan(row)]
        errors.extend(known[1:] - forecast[:-1])
        carried.extend(np.diff(known))

    # Carrying forward errs by twice the noise's variance, and knowing the level by once.
    assert 0.5**2 < np.mean(np.square(errors)) < 0.8 * np.mean(np.square(carried))


def test_a_prediction_does_not_depend_on_its_batch(model, inputs):
    alone = [model.predict(inputs.take(np.array([row])))[0] for row in range(len(inputs))]

    np.testing.assert_allclose(model.predict(inputs), alone, atol=1e-6, rtol=0)


def test_several_measures_each_with_its_own_gaps():
    def sample(seed):
        """The second measure carries the label. The third is constant, and the fourth never measured."""
        rng = np.random.default_rng(seed)
        labels, values = rng.random(500) < 0.5, rng.normal(100, 10, (500, 6, 4))
        values[..., 1] += 20 * labels[:, None]
        values[..., 2:] = 1, np.nan
        return sample_of(np.where(rng.random(values.shape) < 0.4, np.nan, values), labels)

    model, test = fitted(sample(0), epochs=4), sample(1)

    assert roc_auc_score(test.labels, model.predict(test.inputs)) > 0.9


def test_a_single_step_has_no_next_value_but_still_fits():
    values = np.random.default_rng(0).normal(size=(400, 1))
    sample = sample_of(values, values[:, 0] > 0)

    assert roc_auc_score(sample.labels, fitted(sample, epochs=3).predict(sample.inputs)) > 0.9


def test_pretraining_never_reads_the_label():
    sample = noisy_levels(200, seed=0)
    models = [fitted(each, 1, validation_folds=None) for each in (sample, replace(sample, labels=1 - sample.labels))]

    first, second = (each.weights(sample.inputs) for each in models)

    assert first["self_attention"].tolist() == second["self_attention"].tolist()
    assert first["cross_attention"].tolist() != second["cross_attention"].tolist()


def test_contributions_are_cross_attention_counted_back(model, inputs):
    parts, weights = model.contributions(inputs), model.weights(inputs)["cross_attention"]

    assert parts["attention 0 steps back"].tolist() == weights[:, -1].tolist()
    assert parts["attention 52 steps back"].tolist() == weights[:, 0].tolist()


@pytest.mark.parametrize(("setting", "limit"), [(2, 10), (10, 2)])
def test_a_phase_stops_at_the_lower_of_the_setting_and_the_budget(setting, limit):
    facts = Attention(epochs_per_phase=setting).fit(noisy_levels(100, seed=0), Budget(max_epochs=limit))

    assert facts == {"epochs": 2, "pretraining_epochs": 2}


def test_heads_must_divide_the_width():
    with pytest.raises(ValidationError, match="multiple of `n_heads`"):
        Attention(n_heads=5)


def test_a_saved_model_predicts_the_same(model, inputs, tmp_path):
    model.save(tmp_path)
    restored = Attention()
    restored.restore(tmp_path)

    assert restored.predict(inputs).tolist() == model.predict(inputs).tolist()
    assert restored.weights(inputs.take(np.arange(0)))["self_attention"].shape == (0, N_WEEKS)
