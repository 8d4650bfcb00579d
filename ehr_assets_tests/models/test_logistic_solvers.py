"""Each solver against statsmodels, so that a library's change to the meaning of its penalty is detected."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import sparse
from scipy.special import expit, logit

from ehr_assets.models.logistic_solvers import L1Solver, L2Solver
from ehr_assets.models.recalibration import Recalibration


@pytest.mark.parametrize("convert_matrix", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("strength", [5, 40])
@pytest.mark.parametrize(("l1_ratio", "tolerance"), [(0, 1e-4), (1, 0.01)])
def test_coefficients_match_statsmodels(l1_ratio, tolerance, strength, convert_matrix):
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(400, 4))
    labels = (rng.random(400) < expit(matrix @ [1, -0.6, 0.3, 0] - 0.5)).astype(np.int8)
    weights = rng.integers(1, 4, 400)
    design = sm.add_constant(matrix).repeat(weights, axis=0)
    # statsmodels penalises the mean loss, and has one penalty for each column.
    intercept_penalty = l1_ratio / 20
    expected = sm.GLM(labels.repeat(weights), design, sm.families.Binomial()).fit_regularized(
        alpha=np.array([intercept_penalty, 1, 1, 1, 1]) * strength / len(design), L1_wt=l1_ratio
    )
    solver = L1Solver(seed=0) if l1_ratio else L2Solver(tolerance=1e-8)

    slopes, intercept = solver.fit_coefficients(strength, convert_matrix(matrix), labels, weights.astype(float))

    np.testing.assert_allclose([intercept, *slopes], expected.params, atol=tolerance)
    assert (slopes == 0).tolist() == (expected.params[1:] == 0).tolist()


def test_recalibration_is_almost_unpenalised():
    rng = np.random.default_rng(1)
    scores, ages, is_male = rng.uniform(0.05, 0.95, 500), rng.uniform(40, 80, 500), rng.integers(0, 2, 500)
    labels = rng.random(500) < expit(logit(scores) + (ages - 70) / 10 + is_male)
    age_and_sex, weights = np.column_stack([ages, is_male]), rng.uniform(1, 3, 500)
    design = sm.add_constant(np.column_stack([logit(scores), age_and_sex]))
    expected = sm.GLM(labels, design, sm.families.Binomial(), var_weights=weights).fit().predict()

    risks = Recalibration.fit(scores, age_and_sex, labels, weights).risks(scores, age_and_sex)

    np.testing.assert_allclose(risks, expected, atol=2e-4)
