from dataclasses import dataclass, replace

import numpy as np
import pytest

from ehr_assets.base.errors import UserError
from ehr_assets.base.shapes import Inputs, Sample
from ehr_assets.models.contract import Budget
from ehr_assets.models.networks import engine
from ehr_assets.models.networks.batches import deal
from ehr_assets.models.networks.blueprint import Blueprint, Rows, keras, tf
from ehr_assets.models.networks.compiled import compiled
from ehr_assets.models.networks.engine import Training
from ehr_assets.models.networks.layers import Dropout


@dataclass(frozen=True)
class Small(Blueprint):
    """With `is_noisy`, it has every kind of state: dropout streams and moving averages."""

    is_noisy: bool = True

    def build(self):
        x = keras.Input((3,), name="x")
        hidden = keras.layers.Dense(4, "tanh", kernel_regularizer=keras.regularizers.L2(0.01))(x)
        if self.is_noisy:
            hidden = Dropout(0.2)(keras.layers.Dropout(0.2)(keras.layers.BatchNormalization()(hidden)))
        return keras.Model({"x": x}, keras.layers.Dense(1)(hidden)[:, 0])


@dataclass(frozen=True)
class RaggedSum(Blueprint):
    """Regresses the label on the sum of a row's values, by the slope alone."""

    uses_xla = False

    def build(self):
        return keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])

    def gather(self, arrays, rows):
        ragged = tf.RaggedTensor.from_row_splits(arrays["values"], arrays["offsets"], validate=False)
        return {"values": tf.gather(ragged, rows).to_tensor()}

    def outputs(self, model, batch, training):
        return model(tf.reduce_sum(batch["values"], 1, keepdims=True))[:, 0]

    def losses(self, outputs, batch, labels):
        return (outputs - labels) ** 2

    def trained(self, model):
        return [model.layers[0].kernel]


def sample_of(labels):
    return Sample(Inputs(), labels, np.ones(len(labels)), np.arange(len(labels)).astype(str))


def cohort(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n_rows, 3)).astype(np.float32)
    return Rows(n_rows, {"x": x}), sample_of((x[:, 0] + rng.normal(size=n_rows) > 0).astype(int))


def fit(data, seed=0, epochs=3, **settings):
    return engine.train(Small(), *data, Training(**settings), Budget(seed, epochs))


def flat(trained):
    return np.concatenate([weight.ravel() for weight in trained.weights]).tolist()


def test_a_fit_depends_on_its_seed_and_not_on_what_ran_before():
    first = fit(cohort(150))
    other_seed = fit(cohort(150), seed=1)
    fit(cohort(333, seed=2), seed=2)

    assert flat(fit(cohort(150))) == flat(first) != flat(other_seed)


def test_cohorts_of_any_size_share_one_trace():
    for n_rows in (20, 200):
        fit(cohort(n_rows))

    assert compiled(Small(), cohort(1)[0], 64).train_epoch.experimental_get_tracing_count() == 1


def test_steps_and_schedule_match_keras_fit():
    rows, sample = cohort(64)
    sample = replace(sample, weights=np.tile([0.5, 1.5], 32))
    blueprint = Small(is_noisy=False)
    keras.utils.set_random_seed(0)
    model = blueprint.build()
    start = model.get_weights()
    model.compile(keras.optimizers.Adam(0.9), keras.losses.BinaryCrossentropy(from_logits=True, axis=[]))
    plateau = keras.callbacks.ReduceLROnPlateau("loss", factor=0.5, patience=2, min_delta=0)
    history = model.fit(
        rows.arrays, sample.labels, 64, 15, verbose=0, callbacks=[plateau], sample_weight=sample.weights
    ).history
    training = Training(learning_rate=0.9, rate_decay=0.5, rate_patience=2, validation_folds=None)

    trained = engine.train(blueprint, rows, sample, training, Budget(max_epochs=15), start)

    assert history["learning_rate"][-1] < 0.5
    assert trained.losses == pytest.approx(history["loss"], rel=1e-3)


def test_it_stops_when_patience_ends_and_keeps_the_best_validation_loss():
    rows, sample = cohort(100)

    trained = fit((rows, sample), epochs=500, patience=4, learning_rate=0.1)

    log_odds = engine.predict(Small(), trained.weights, rows, 64)
    losses = np.logaddexp(0, log_odds) - sample.labels * log_odds
    assert trained.epochs == np.argmin(trained.losses) + 1 + 4
    assert losses[sample.inner_folds(5, 0) == 0].mean() == pytest.approx(min(trained.losses), rel=1e-5)


def test_rows_of_no_weight_teach_nothing():
    rows, sample = cohort(100)
    sample = replace(sample, weights=np.arange(100) % 2.0)
    flipped = replace(sample, labels=np.where(sample.weights, sample.labels, 1 - sample.labels))

    assert flat(fit((rows, sample), validation_folds=None)) == flat(fit((rows, flipped), validation_folds=None))


def test_ragged_rows_a_custom_loss_and_frozen_variables():
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 9, 100)
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    values = rng.normal(size=offsets[-1]).astype(np.float32)
    rows = Rows(100, {"values": values, "offsets": offsets}, lengths)
    targets = 2 * np.add.reduceat(values, offsets[:-1]) + 5
    start = [np.zeros((1, 1)), np.array([5.0])]
    training = Training(batch_size=16, learning_rate=0.1)

    trained = engine.train(RaggedSum(), rows, sample_of(targets), training, Budget(max_epochs=40), start)

    assert trained.weights[1] == [5]
    assert engine.predict(RaggedSum(), trained.weights, rows, 16) == pytest.approx(targets, abs=0.01)


def test_a_loss_that_is_never_finite_is_an_error():
    rows, sample = cohort(50)
    rows.arrays["x"][:] = np.nan

    with pytest.raises(UserError, match="learning_rate"):
        fit((rows, sample))


def test_one_patient_cannot_both_train_and_validate():
    with pytest.raises(UserError, match="larger cohort"):
        fit(cohort(1))


def test_batches_hold_each_row_once_and_group_by_length():
    lengths = np.array([1, 9, 1, 9, 5, 5, 1])

    batches, is_real = deal(np.arange(7), 2, lengths, np.random.default_rng(0))

    assert sorted(batches[is_real]) == list(range(7))
    assert sorted(lengths[batches].tolist()) == [[1, 1], [1, 1], [5, 5], [9, 9]]
