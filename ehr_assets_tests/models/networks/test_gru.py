from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.special import logit
from sklearn.metrics import roc_auc_score

from ehr_assets.base.shapes import Feature, Inputs, Sample, Table, Visits
from ehr_assets.models.contract import Budget
from ehr_assets.models.networks.blueprint import keras, tf
from ehr_assets.models.networks.gru import GRU
from ehr_assets.models.networks.gru_network import Classifier, as_rows
from ehr_assets.models.registry import MODELS


def inputs_of(histories, days=None):
    """Each history is visits by features. The table flags what a row ever had."""
    features = tuple(Feature(f"code_{i}", kind="flag") for i in range(histories[0].shape[1]))
    values = sparse.csr_array(np.vstack(histories), dtype=np.float32)
    offsets = np.cumsum([0, *map(len, histories)])
    days = np.zeros(offsets[-1]) if days is None else days
    flags = Table.from_dense(np.array([each.any(0) for each in histories], float), features)
    return Inputs(table=flags, visits=Visits(values, offsets, days.astype(np.float32), features))


def sample_of(inputs, labels):
    return Sample(inputs, np.array(labels, int), np.ones(len(labels)), np.arange(len(labels)).astype(str))


def noise(lengths, n_features=12, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.random((length, n_features)) < 0.15 for length in lengths]


def ordered(n_rows, seed):
    """Everyone has codes 0 and 1 once each. A case had code 0 first."""
    rng = np.random.default_rng(seed)
    histories, labels = noise(rng.integers(4, 16, n_rows), seed=seed), []
    for history in histories:
        when = rng.choice(len(history), 2, replace=False)
        history[:, :2] = False
        history[when, [0, 1]] = True
        labels.append(when[0] < when[1])
    return sample_of(inputs_of(histories), labels)


def fitted(sample, epochs=8, **settings):
    model = GRU(**settings)
    model.fit(sample, Budget(max_epochs=epochs))
    return model


def auroc(model, sample):
    return roc_auc_score(sample.labels, model.predict(sample.inputs))


@pytest.fixture(scope="module")
def model():
    return fitted(ordered(1500, seed=0))


def test_it_reads_the_order_of_events_and_flags_cannot(model):
    test = ordered(2000, seed=1)

    assert auroc(model, test) > 0.9
    for name in ("logistic", "lightgbm"):
        on_flags = MODELS[name].load()()
        on_flags.fit(ordered(1500, seed=0), Budget())
        assert auroc(on_flags, test) == pytest.approx(0.5, abs=0.04)


def test_shuffled_labels_give_chance():
    sample, rng, scores = ordered(1600, seed=0), np.random.default_rng(0), []
    for _ in range(20):
        shuffled = replace(sample, labels=rng.permutation(sample.labels))
        model = fitted(shuffled.take(np.arange(600)), epochs=3)
        scores.append(auroc(model, shuffled.take(np.arange(600, 1600))))

    assert np.mean(scores) == pytest.approx(0.5, abs=0.02)


def test_outputs_gradients_and_penalty_are_those_of_a_keras_gru():
    n_features, n_units, rng = 12, 5, np.random.default_rng(0)
    histories = noise([3, 7, 1, 7, 2])
    visits = inputs_of(histories).visits
    blueprint = Classifier(max_features=n_features, max_units=n_units, l2=0.001)
    network = blueprint.build()
    network.set_weights([rng.normal(0, 0.5, each.shape) for each in network.weights])
    arrays = {name: tf.constant(a) for name, a in as_rows(visits.values, visits.offsets, n_units).arrays.items()}
    embeddings, recurrent, biases, slopes, intercept = network.get_weights()
    plain = keras.layers.GRU(n_units, unroll=True)
    plain.build((1, 7, n_features))
    both_biases = np.stack([biases.ravel(), np.zeros(biases.size)])
    plain.set_weights([embeddings.reshape(n_features, -1), recurrent.reshape(n_units, -1), both_biases])

    with tf.GradientTape(persistent=True) as tape:
        found = blueprint.outputs(network, blueprint.gather(arrays, tf.range(5)), True)
        states = tf.concat([plain(each[None].astype(np.float32)) for each in histories], 0)
        expected = tf.linalg.matvec(states, slopes) + intercept
        found_loss, expected_loss = tf.nn.l2_loss(found), tf.nn.l2_loss(expected)

    np.testing.assert_allclose(found, expected, atol=1e-5)
    pairs = zip(
        tape.gradient(found_loss, network.weights[:3]),
        tape.gradient(expected_loss, plain.weights),
        strict=True,
    )
    for ours, theirs in pairs:
        np.testing.assert_allclose(np.ravel(ours), np.ravel(theirs[: ours.shape[0]]), atol=1e-5)
    squares = sum((each**2).sum() for each in (embeddings, recurrent, slopes))
    assert float(sum(network.losses)) == pytest.approx(0.001 * squares, rel=1e-5)


def test_time_between_visits_is_read_only_when_asked_for():
    def timed(seed):
        """A case's second visit came within a week of the first, and a control's two months after it."""
        labels = np.random.default_rng(seed).random(600) < 0.5
        days = np.stack([np.where(labels, 205, 265), *np.full((2, 600), [[200], [100]])], 1).ravel()
        return sample_of(inputs_of(noise([3] * 600, seed=seed), days), labels)

    assert auroc(fitted(timed(0), uses_time=True), timed(1)) > 0.95
    assert auroc(fitted(timed(0)), timed(1)) < 0.6


def test_a_prediction_does_not_depend_on_its_batch(model):
    inputs = inputs_of(noise([0, 0, 3000, *range(70), 0]))

    alone = [model.predict(inputs.take(np.array([row])))[0] for row in range(len(inputs))]

    np.testing.assert_allclose(model.predict(inputs), alone, atol=1e-6, rtol=0)


@pytest.mark.parametrize(
    ("lengths", "n_features"),
    [([0] * 40 + [3] * 57 + [2000, 3000, 2500], 12), ([0] * 100, 12), ([2] * 100, 0)],
    ids=["empty and very long rows", "no visits at all", "no features"],
)
@pytest.mark.parametrize("uses_time", [False, True])
def test_awkward_cohorts_fit(lengths, n_features, uses_time):
    sample = sample_of(inputs_of(noise(lengths, n_features)), np.arange(100) % 4 == 0)

    model = fitted(sample, epochs=1, uses_time=uses_time)

    assert np.median(model.predict(sample.inputs)) == pytest.approx(0.25, abs=0.1)
    assert all(np.isfinite(part).all() for part in model.contributions(sample.inputs).values())


def test_contributions_approach_the_effect_of_removing_a_feature(model):
    # Small embeddings make the network nearly linear in them, so that the first order is almost exact.
    faint = GRU()
    faint.fitted = [model.fitted[0] / 100, *model.fitted[1:]]
    histories = noise([5, 0, 9, 2, 14])
    inputs = inputs_of(histories)

    parts = faint.contributions(inputs)

    for i in (0, 1):
        without = inputs_of([each & (np.arange(12) != i) for each in histories])
        effect = logit(faint.predict(inputs)) - logit(faint.predict(without))
        np.testing.assert_allclose(parts[f"code_{i}"], effect, atol=0.05 * abs(effect).max())


def test_contributions_name_the_codes_that_carry_the_label(model):
    assert set(list(model.contributions(ordered(300, seed=1).inputs))[:2]) == {"code_0", "code_1"}


def test_another_size_of_cohort_or_vocabulary_is_not_traced_again(model, monkeypatch):
    monkeypatch.setattr(Classifier, "gather", lambda *_: pytest.fail("Only a new trace calls this."))
    sample = sample_of(inputs_of(noise(range(70), n_features=30)), np.arange(70) % 2)

    assert GRU().fit(sample, Budget(max_epochs=1))["units"] == 30


def test_a_fit_repeats_exactly_and_survives_saving(model, tmp_path):
    inputs = ordered(50, seed=1).inputs
    fitted(ordered(1500, seed=0)).save(tmp_path)
    restored = GRU()
    restored.restore(tmp_path)

    assert restored.predict(inputs).tolist() == model.predict(inputs).tolist()
    assert restored.predict(inputs.take(np.arange(0))).shape == (0,)
