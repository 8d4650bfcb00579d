from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import sparse
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from ehr_assets.base.shapes import Feature, Inputs, Sample, Table
from ehr_assets.models.contract import Budget
from ehr_assets.models.inner import inner_splits
from ehr_assets.models.registry import MODELS

MAKERS = {
    "baseline": ("baseline", {}),
    "l2": ("logistic", {}),
    "l1": ("logistic", {"penalty": "l1"}),
    "forest": ("random_forest", {"n_trees": 25}),
    "lightgbm": ("lightgbm", {}),
}
every_model = pytest.mark.parametrize("kind", MAKERS)
FEATURES = [
    Feature("age", is_baseline=True),
    Feature("male", kind="flag", is_baseline=True),
    Feature("visits", kind="count"),
    Feature("noise"),
]


def make(kind):
    name, settings = MAKERS[kind]
    return MODELS[name].load()(**settings)


def fitted(kind, train):
    model = make(kind)
    model.fit(train, Budget())
    return model


def sample(table, labels):
    n_rows = len(labels)
    return Sample(Inputs(table), labels.astype(np.int8), np.ones(n_rows), np.arange(n_rows).astype(str))


def clinic(n_rows, seed):
    """The columns, the labels and the true risks."""
    rng = np.random.default_rng(seed)
    age, male, visits = rng.uniform(40, 80, n_rows), rng.integers(0, 2, n_rows), rng.poisson(2, n_rows)
    noise = np.where(rng.random(n_rows) < 0.3, np.nan, rng.normal(size=n_rows))
    risks = expit((age - 70) / 8 + 0.5 * male)
    return np.column_stack([age, male, visits, noise]), rng.random(n_rows) < risks, risks


def inputs(columns):
    return Inputs(Table.from_dense(columns, FEATURES))


@pytest.fixture(scope="module", params=MAKERS)
def trained(request):
    columns, labels, _ = clinic(600, 0)
    columns[0, 0] = 1e7  # a mistyped age
    train = sample(Table.from_dense(columns, FEATURES), labels)
    return request.param, fitted(request.param, train), train


def test_risks_come_near_the_truth_despite_an_outlier(trained):
    _, model, _ = trained
    columns, _, risks = clinic(2000, 1)

    assert np.abs(model.predict(inputs(columns)) - risks).mean() < 0.1


def test_a_restored_or_refitted_model_predicts_the_same(trained, tmp_path):
    kind, model, train = trained
    model.save(tmp_path)
    restored = make(kind)
    restored.restore(tmp_path)

    np.testing.assert_array_equal(restored.predict(train.inputs), model.predict(train.inputs))
    np.testing.assert_array_equal(fitted(kind, train).predict(train.inputs), model.predict(train.inputs))


@pytest.mark.parametrize("rows", [[], [7], [9, 3]])
def test_a_score_does_not_depend_on_the_other_rows(trained, rows):
    _, model, train = trained
    rows = np.array(rows, int)

    np.testing.assert_allclose(model.predict(train.inputs.take(rows)), model.predict(train.inputs)[rows])


def test_contributions_name_the_cause_and_account_for_the_score(trained):
    kind, model, train = trained
    scores = model.predict(train.inputs)

    parts = model.contributions(train.inputs)

    assert max(parts, key=lambda name: parts[name].std()) == "age"
    assert np.ptp((scores if kind == "forest" else logit(scores)) - sum(parts.values())) < 1e-6


def test_baseline_is_the_weighted_regression_on_its_own_features():
    columns, labels, _ = clinic(2000, 2)
    weights = np.random.default_rng(0).uniform(1, 5, 2000)
    train = replace(sample(Table.from_dense(columns, FEATURES), labels), weights=weights)
    expected = sm.GLM(labels, sm.add_constant(columns[:, :2]), sm.families.Binomial(), var_weights=weights)

    risks = fitted("baseline", train).predict(train.inputs)

    np.testing.assert_allclose(risks, expected.fit().predict(), atol=2e-4)


@every_model
def test_with_no_columns_the_risk_is_the_weighted_prevalence(kind):
    labels = np.arange(200) < 50
    train = replace(sample(Table.from_dense(np.empty((200, 0)), []), labels), weights=1 + 2.0 * labels)

    np.testing.assert_allclose(fitted(kind, train).predict(train.inputs), 0.5, atol=0.03)


@every_model
def test_an_unknown_value_is_not_a_zero(kind):
    rng = np.random.default_rng(3)
    is_unknown = rng.random(200) < 0.4
    values = np.where(is_unknown, np.nan, rng.integers(-1, 2, 200))[:, None]
    features = [Feature("slope", is_baseline=True)]
    model = fitted(kind, sample(Table.from_dense(values, features), is_unknown))

    unknown, zero = model.predict(Inputs(Table.from_dense(np.array([[np.nan], [0]]), features)))

    assert unknown > 0.8
    assert zero < 0.2


@every_model
@pytest.mark.parametrize("n_cases", [1, 5])
def test_a_handful_of_cases_gives_modest_risks(kind, n_cases):
    columns, _, _ = clinic(120, 4)
    model = fitted(kind, sample(Table.from_dense(columns, FEATURES), np.arange(120) < n_cases))

    risks = model.predict(inputs(clinic(300, 5)[0]))

    assert 0 < risks.mean() < 0.1


@pytest.mark.parametrize("kind", ["l2", "l1", "forest", "lightgbm"])
def test_one_code_is_found_among_fifty_thousand(kind):
    rng = np.random.default_rng(6)
    has_code = rng.random(800) < 0.3
    rare = sparse.random_array((800, 49_999), density=1e-4, rng=rng) > 0
    values = sparse.hstack([sparse.csr_array(has_code[:, None]), rare], format="csr", dtype=np.float32)
    table = Table(values, tuple(Feature(f"code {i}", kind="flag") for i in range(50_000)))
    rows = sample(table, has_code ^ (rng.random(800) < 0.05))

    risks = fitted(kind, rows.take(np.arange(400))).predict(rows.inputs)

    assert roc_auc_score(has_code[400:], risks[400:]) > 0.99


def test_inner_validation_keeps_each_patient_on_one_side():
    columns, labels, _ = clinic(300, 7)
    patients = (np.arange(300) % 60).astype(str)
    train = replace(sample(Table.from_dense(columns, FEATURES), labels), patient_ids=patients)

    splits = inner_splits(train, Budget())

    assert len(splits) == 5
    assert not any(set(patients[rows]) & set(patients[held]) for rows, held in splits)
