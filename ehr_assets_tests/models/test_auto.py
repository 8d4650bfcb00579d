import numpy as np
import pytest
import statsmodels.api as sm
from scipy import sparse
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from ehr_assets.base.shapes import Feature, Inputs, Sample, Series, Table, Visits
from ehr_assets.models.auto import Auto, network_trials
from ehr_assets.models.blend import Blend
from ehr_assets.models.contract import Budget

FEATURES = [Feature(name) for name in ("sodium", "age", "noise")]


def sample(inputs, labels):
    return Sample(inputs, labels.astype(np.int8), np.ones(len(labels)), np.arange(len(labels)).astype(str))


def u_shaped(n_rows, seed):
    """The rows and their true risks."""
    rng = np.random.default_rng(seed)
    columns = rng.normal(size=(n_rows, 3))
    risks = expit(1.5 * abs(columns[:, 0]) + columns[:, 1] - 2.5)
    return sample(Inputs(Table.from_dense(columns, FEATURES)), rng.random(n_rows) < risks), risks


def fitted(train, **budget):
    model = Auto()
    return model, model.fit(train, Budget(**budget))


def restored(model, folder):
    model.save(folder)
    copy = Auto()
    copy.restore(folder)
    return copy


@pytest.fixture(scope="module")
def model():
    return fitted(u_shaped(1000, 0)[0])[0]


def test_a_u_shaped_risk_is_learned_and_calibrated(model):
    test, truth = u_shaped(20_000, 1)

    risks = model.predict(test.inputs)

    assert roc_auc_score(test.labels, risks) > roc_auc_score(test.labels, truth) - 0.015
    assert sm.Logit(test.labels, sm.add_constant(logit(risks))).fit(disp=0).params[1] == pytest.approx(1, abs=0.15)


def test_a_restored_model_predicts_the_same(model, tmp_path):
    inputs = u_shaped(50, 2)[0].inputs

    np.testing.assert_array_equal(restored(model, tmp_path).predict(inputs), model.predict(inputs))


def test_contributions_account_for_the_score(model):
    inputs = u_shaped(200, 2)[0].inputs

    parts = model.contributions(inputs)

    assert np.ptp(logit(model.predict(inputs)) - sum(parts.values())) < 1e-6
    assert parts["noise"].std() < parts["sodium"].std() / 3


@pytest.mark.parametrize("n_cases", [1, 5, 12])
def test_a_handful_of_cases_gives_modest_risks(n_cases):
    model, _ = fitted(sample(u_shaped(200, 3)[0].inputs, np.arange(200) < n_cases))

    assert model.predict(u_shaped(500, 4)[0].inputs).mean() == pytest.approx(n_cases / 200, rel=0.3)


def test_with_no_columns_the_risk_is_the_weighted_prevalence():
    labels = np.arange(200) < 50
    train = sample(Inputs(Table.from_dense(np.empty((200, 0)), [])), labels)
    train.weights[labels] = 3

    np.testing.assert_allclose(fitted(train)[0].predict(train.inputs), 0.5, atol=0.03)


def test_the_blend_corrects_an_overconfident_model_and_drops_a_useless_one():
    rng = np.random.default_rng(5)
    truth = rng.normal(-1, 1.5, 20_000)
    scores = {"overconfident": 2 * truth + 1, "useless": rng.normal(size=20_000)}

    blend = Blend.fit(scores, rng.random(20_000) < expit(truth), np.ones(20_000))

    assert blend.weights == pytest.approx({"overconfident": 0.5}, abs=0.02)
    assert blend.intercept == pytest.approx(-0.5, abs=0.05)


def rising_or_falling(n_rows, seed):
    """The table is noise; only the series tells the classes apart."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n_rows, 6, 1)).astype(np.float32)
    inputs = Inputs(u_shaped(n_rows, seed + 100)[0].inputs.table, Series(values, (Feature("bmi"),)))
    return sample(inputs, values[:, -1, 0] - values[:, 0, 0] + rng.normal(0, 0.5, n_rows) > 0)


def test_a_series_is_read_even_in_a_small_study(tmp_path):
    test = rising_or_falling(500, 1)

    model, _ = fitted(rising_or_falling(200, 0))

    assert roc_auc_score(test.labels, restored(model, tmp_path).predict(test.inputs)) > 0.93


def visits(n_rows, n_each):
    values = sparse.csr_array(np.ones((n_rows * n_each, 1), np.float32))
    days = np.zeros(n_rows * n_each, np.float32)
    return Visits(values, np.arange(n_rows + 1) * n_each, days, (Feature("code", kind="flag"),))


@pytest.mark.parametrize(
    ("n_cases", "is_thorough", "n_steps", "expected"),
    [
        (999, False, 10, []),
        (1000, False, 10, ["gru", "tsf_cnn"]),
        (1000, False, 3, ["gru", "attention"]),  # a series that is mostly gaps
        (1000, False, 2, []),
        (250, True, 10, ["gru", "tsf_cnn"]),
    ],
)
def test_networks_are_tried_only_where_they_can_pay(n_cases, is_thorough, n_steps, expected):
    values = np.full((3000, 10, 1), np.nan, np.float32)
    values[:, :n_steps] = 1
    inputs = Inputs(series=Series(values, (Feature("bmi"),)), visits=visits(3000, n_steps))

    trials = network_trials(sample(inputs, np.arange(3000) < n_cases), Budget(is_thorough=is_thorough))

    assert list(trials) == expected
