"""Turns a case-control score into a risk. Matching fixed the prevalence and removed age and sex; this restores them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from ehr_assets.base.shapes import Feature, Table

AGE_AND_SEX = (Feature("age"), Feature("sex=male", kind="flag"))


def age_and_sex(table: Table) -> np.ndarray:
    return table.align(AGE_AND_SEX).values.toarray()


@dataclass(frozen=True)
class Recalibration:
    """A logistic model of the score's log odds, age and sex."""

    coefficients: list[float]
    intercept: float

    @classmethod
    def fit(cls, scores: np.ndarray, people: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Self:
        """The scores must be out of fold: a model is overconfident about the patients it was trained on."""
        model = LogisticRegression(alpha=0.01, solver="newton-cholesky").fit(_terms(scores, people), labels, weights)
        return cls(model.coef_[0].tolist(), float(model.intercept_[0]))

    def risks(self, scores: np.ndarray, people: np.ndarray) -> np.ndarray:
        return np.asarray(expit(_terms(scores, people) @ self.coefficients + self.intercept))


def _terms(scores: np.ndarray, people: np.ndarray) -> np.ndarray:
    decades_from_sixty = (people[:, 0].astype(np.float64) - 60) / 10
    return np.column_stack([logit(np.clip(scores, 1e-4, 1 - 1e-4)), decades_from_sixty, people[:, 1]])
