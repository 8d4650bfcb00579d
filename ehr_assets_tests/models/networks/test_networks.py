from itertools import product

import numpy as np
import pytest

from ehr_assets.base.shapes import Feature, Inputs, Sample, Series
from ehr_assets.base.workers import local_pool
from ehr_assets.models.contract import Budget
from ehr_assets.models.networks import layers
from ehr_assets.models.networks.blueprint import keras, tf
from ehr_assets.models.networks.convolution import convolve
from ehr_assets.models.registry import MODELS

NINE = ["mlp", "tsf_mlp", "fcnn", "tsf_cnn", "gaf_cnn", "resnet", "rnn_fcn", "c_rnn", "transformer"]


def cohort(n_rows, n_steps=16, n_measures=1, seed=0):
    """Cases lie three SDs higher, and a third of the points are missing."""
    rng = np.random.default_rng(seed)
    labels = np.arange(n_rows) % 2
    values = rng.normal(3 * labels[:, None, None], 1, (n_rows, n_steps, n_measures)).astype(np.float32)
    values[rng.random(values.shape) < 1 / 3] = np.nan
    series = Series(values, tuple(Feature(f"m{i}") for i in range(n_measures)))
    return Sample(Inputs(series=series), labels, np.ones(n_rows), np.arange(n_rows).astype(str))


def built(name, sample, **settings):
    model = MODELS[name].load()(**settings)
    model.learn_input(sample.inputs.series.values, seed=0)
    blueprint, rows = model.prepare(sample.inputs)
    return blueprint.build(), rows.arrays["x"]


def gradients(function, *arguments):
    """Of a sum with arbitrary weights, since a plain sum of normalised values has none."""
    with tf.GradientTape() as tape:
        tape.watch(arguments)
        result = function(*arguments)
        loss = tf.reduce_sum(result * np.random.default_rng(0).normal(size=result.shape).astype(np.float32))
    return [each.numpy() for each in (result, *tape.gradient(loss, arguments))]


@pytest.mark.parametrize("name", NINE)
@pytest.mark.parametrize(("n_steps", "n_measures", "gaps"), [(16, 1, "filled"), (2, 3, "aware")])
def test_each_network_is_the_papers_in_stock_layers(name, n_steps, n_measures, gaps):
    from benchmarks import plain_networks

    keras.utils.set_random_seed(0)
    ours, x = built(name, cohort(4, n_steps, n_measures), gaps=gaps)
    stock = plain_networks.build(name, x.shape[1:])
    rng = np.random.default_rng(0)
    weights = [each + rng.normal(0, 0.02, each.shape) for each in stock.get_weights()]
    stock.set_weights(weights)
    ours.set_weights([each.reshape(slot.shape) for each, slot in zip(weights, ours.weights, strict=True)])

    controls, cases = stock(x).numpy().T
    assert ours({"x": x}).numpy() == pytest.approx(np.log(cases / controls), rel=1e-3, abs=1e-5)
    assert np.ptp(np.log(cases / controls)) > 2e-4


@pytest.mark.parametrize(
    ("steps", "size"), [*product([(1,), (2,), (7,), (16,), (65,), (5, 5)], [1, 2, 3, 5, 8]), ((9, 6), 3)]
)
def test_convolution_and_its_gradients_match_tensorflows(steps, size):
    rng = np.random.default_rng(0)
    x = tf.constant(rng.normal(size=(*steps, 3, 16)), tf.float32)
    kernel = tf.constant(rng.normal(size=(*[size] * len(steps), 16, 2)), tf.float32)

    def stock(x, kernel):
        return keras.ops.moveaxis(keras.ops.conv(keras.ops.moveaxis(x, -2, 0), kernel, padding="same"), 0, -2)

    for ours, expected in zip(gradients(convolve, x, kernel), gradients(stock, x, kernel), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-3)


def test_batch_normalisation_trains_as_keras_does():
    x = tf.constant(np.random.default_rng(0).normal(2, 3, (5, 4, 3)), tf.float32)
    results = []
    for layer in (layers.BatchNormalization(), keras.layers.BatchNormalization(momentum=0.9)):
        layer.build(x.shape)
        layer.set_weights(np.arange(1.0, 13).reshape(4, 3))
        learned = (layer.gamma.value, layer.beta.value)
        found = gradients(lambda x, *_, layer=layer: layer(x, training=True), x, *learned)
        results.append(np.concatenate([*found, *layer.get_weights()], axis=None))

    assert results[0] == pytest.approx(results[1], abs=1e-4)


def test_dropout_is_unbiased_and_independent_across_units_and_steps():
    keras.utils.set_random_seed(0)
    dropout, ones = layers.Dropout(0.3), tf.ones(40_000)

    first, second = (dropout(ones, training=True).numpy() for _ in range(2))

    assert (np.mean(first == 0), first.mean()) == pytest.approx((0.3, 1), abs=0.01)
    others = [second, *(np.roll(first, lag) for lag in (1, 2, 64, 500))]
    assert np.abs(np.corrcoef(first, others)[0, 1:]).max() < 0.02
    assert dropout(ones).numpy().min() == 1


@pytest.mark.parametrize("name", NINE)
def test_each_network_learns_and_is_restored(name, tmp_path):
    sample, unseen = cohort(160, n_steps=5, n_measures=2), cohort(50, n_steps=5, n_measures=2, seed=1)
    model, restored = (MODELS[name].load()(batch_size=16) for _ in range(2))

    facts = model.fit(sample, Budget(max_epochs=3))
    model.save(tmp_path)
    restored.restore(tmp_path)

    risks = restored.predict(unseen.inputs)
    assert facts["epochs"] == 3
    assert np.mean(risks[1::2, None] > risks[::2]) > 0.95
    assert model.predict(unseen.inputs.take(np.array([7, 3]))) == pytest.approx(risks[[7, 3]], abs=1e-6)
    assert restored.predict(unseen.inputs.take(np.arange(0))).shape == (0,)


def test_two_fits_of_one_architecture_stay_apart():
    sample = cohort(160, n_steps=5, n_measures=2)
    first, second = (MODELS["mlp"].load()(batch_size=16) for _ in range(2))
    first.fit(sample, Budget(0, 1))
    before = first.predict(sample.inputs).tolist()

    second.fit(sample, Budget(1, 1))

    assert second.predict(sample.inputs).tolist() != before == first.predict(sample.inputs).tolist()


def test_a_worker_fits_the_same_model():
    sample, budget = cohort(160, n_steps=5, n_measures=2), Budget(max_epochs=2)
    model = MODELS["tsf_cnn"].load()(batch_size=16)

    with local_pool(1) as pool:
        assert pool.submit(model.fit, sample, budget).result() == model.fit(sample, budget)


def test_a_long_series_makes_a_bounded_image():
    _, x = built("gaf_cnn", cohort(4, n_steps=261))

    assert x.shape == (4, 32, 32, 2)
