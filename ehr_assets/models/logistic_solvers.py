"""Solvers that minimise the weighted sum of log losses plus `strength` times a penalty on the slopes."""

import warnings
from abc import ABC, abstractmethod

import numpy as np
from scipy import sparse
from scipy.special import logit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm._base import _fit_liblinear

type Matrix = sparse.csr_array | np.ndarray
type Coefficients = tuple[np.ndarray, float]
"""The slopes and the intercept."""


class Solver(ABC):
    def fit_coefficients(
        self, strength: float, matrix: Matrix, labels: np.ndarray, weights: np.ndarray
    ) -> Coefficients:
        """`matrix` must hold finite float64 values in row-major order."""
        if not matrix.shape[1]:
            return np.empty(0), float(logit(np.average(labels, weights=weights)))
        # A weak penalty on separable rows converges slowly, and its held-out loss then rules it out.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            slopes, intercepts = self._minimise_loss(strength, matrix, labels, weights)
        return slopes[0], float(intercepts[0])

    @abstractmethod
    def _minimise_loss(
        self, strength: float, matrix: Matrix, labels: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Returns arrays in the shapes of scikit-learn's `coef_` and `intercept_`."""


class L2Solver(Solver):
    """The penalty is half the sum of squared slopes. Each call starts from the previous call's solution."""

    def __init__(self, tolerance: float) -> None:
        self.estimator = LogisticRegression(solver="newton-cg", tol=tolerance, warm_start=True)

    def _minimise_loss(
        self, strength: float, matrix: Matrix, labels: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        self.estimator.set_params(alpha=strength).fit(matrix, labels, weights)
        return self.estimator.coef_, self.estimator.intercept_


class L1Solver(Solver):
    """The penalty is the sum of absolute slopes.

    It calls liblinear through the binding that `LinearSVC` uses, because `LogisticRegression` deprecates that solver.
    The suggested replacements, `newton-cd` and `newton-cd-gram`, give different coefficients, and take two to three
    times as long on tables that mix sparse codes with correlated values.
    """

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def _minimise_loss(
        self, strength: float, matrix: Matrix, labels: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        slopes, intercepts, _ = _fit_liblinear(
            matrix,
            labels,
            sample_weight=weights,
            loss="logistic_regression",
            penalty="l1",
            C=1 / strength,
            fit_intercept=True,
            intercept_scaling=20,  # liblinear penalises the intercept too, divided by this value.
            class_weight=None,
            dual=False,
            tol=1e-2,
            max_iter=100,
            random_state=self.seed,
            verbose=0,
        )
        return slopes, intercepts
