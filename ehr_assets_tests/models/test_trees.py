import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from ehr_assets.models.trees import Trees


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(3000, 4)).round(1)
    labels = rows[:, 0] + rng.normal(size=3000) > 0.5
    rows[rng.random(rows.shape) < 0.1] = np.nan
    rows[:, 3] = 1
    forest = RandomForestClassifier(10, min_samples_leaf=3, random_state=0)
    return forest.fit(rows[:400], labels[:400], rng.uniform(1, 3, 400)), rows


def test_a_stored_forest_gives_scikit_learns_probabilities(fitted, tmp_path):
    forest, rows = fitted
    Trees.from_sklearn(forest).save(tmp_path / "forest")

    risks = Trees.load(tmp_path / "forest").predict(rows)

    np.testing.assert_allclose(risks, forest.predict_proba(rows)[:, 1], atol=1e-12)


def test_contributions_lead_from_the_average_to_the_prediction(fitted):
    forest, rows = fitted
    average = np.mean([tree.tree_.value[0, 0, 1] for tree in forest.estimators_])

    parts = Trees.from_sklearn(forest).contributions(rows)

    np.testing.assert_allclose(average + parts.sum(axis=1), forest.predict_proba(rows)[:, 1], atol=1e-12)
    assert not parts[:, 3].any()


def test_too_few_columns_are_refused(fitted):
    forest, rows = fitted
    with pytest.raises(ValueError, match="more columns"):
        Trees.from_sklearn(forest).predict(rows[:, :1])
