"""Gradient-boosted trees, sized to the number of cases and stopped by inner validation."""

from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
from pydantic import Field, PositiveInt
from scipy import sparse

from ehr_assets.base.frozen import Frozen
from ehr_assets.base.shapes import Inputs, Sample
from ehr_assets.models.contract import Budget
from ehr_assets.models.inner import SelfTuning, Split, n_rarer, named_columns, table_of

KNOWN_ZERO = 1e-30
"""LightGBM is told that zero means unknown, which keeps the table sparse. A true zero becomes this."""
PATIENCE_TREES = 30
MAX_COLUMNS = 3000
"""LightGBM's set-up costs rows times columns, and a code rarer than all of these seldom wins a split."""


class BoostingSettings(Frozen):
    n_leaves: int | None = Field(None, ge=2, le=4096)
    """By default from 4 to 48, growing with the number of cases."""
    learning_rate: float | None = Field(None, gt=0, le=1)
    """By default from 0.06 to 0.2, growing with the number of cases; half that under the `paper` profile."""
    max_trees: PositiveInt | None = None
    """By default 600, or 3,000 under the `paper` profile. Inner validation usually stops well before."""
    feature_share: float = Field(0.4, gt=0, le=1)
    """The share of features that each split may choose from."""
    has_random_cuts: bool = False
    """Cuts each feature at a random point, which gives smoother effects."""


class LightGBM(SelfTuning):
    Settings = BoostingSettings
    n_trees = 20

    def search(self, train: Sample, splits: list[Split], budget: Budget) -> np.ndarray:
        """Grows all folds in step, until their mean held-out loss stops falling."""
        matrix = _matrix(train.inputs)
        result: dict[str, Any] = lightgbm.cv(
            self._parameters(train, budget),
            _dataset(train),
            self._max_trees(budget),
            folds=splits,
            callbacks=[lightgbm.early_stopping(PATIENCE_TREES, verbose=False, min_delta=1e-5)],
            return_cvbooster=True,
        )
        self.n_trees = len(result["valid binary_logloss-mean"])
        pairs = zip(result["cvbooster"].boosters, splits, strict=True)
        options: dict[str, Any] = {"num_iteration": self.n_trees, "raw_score": True, "num_threads": 1}
        return np.concatenate([booster.predict(matrix[held], **options) for booster, (_, held) in pairs])

    def finish(self, train: Sample, budget: Budget) -> dict[str, float]:
        # All the rows support a few more trees than a fold's four fifths did.
        n_trees = min(round(1.1 * self.n_trees), self._max_trees(budget))
        self.booster = lightgbm.train(self._parameters(train, budget), _dataset(train), n_trees)
        return {"trees": self.booster.num_trees()}

    def predict(self, inputs: Inputs) -> np.ndarray:
        if not len(inputs):
            return np.empty(0)
        return np.asarray(self.booster.predict(_matrix(inputs), num_threads=1))

    def contributions(self, inputs: Inputs) -> dict[str, np.ndarray]:
        """Shapley values in log-odds, against the training average."""
        features = table_of(inputs).features
        parts = self.booster.predict(_matrix(inputs), pred_contrib=True, num_threads=1)
        return named_columns(sparse.csr_array(parts)[:, : len(features)], features)

    def save(self, folder: Path) -> None:
        (folder / "booster.txt").write_text(self.booster.model_to_string(), encoding="utf-8")

    def restore(self, folder: Path) -> None:
        self.booster = lightgbm.Booster(model_str=(folder / "booster.txt").read_text(encoding="utf-8"))

    def _max_trees(self, budget: Budget) -> int:
        return self.settings.max_trees or (3000 if budget.is_thorough else 600)

    def _parameters(self, train: Sample, budget: Budget) -> dict[str, Any]:
        return {
            "objective": "binary",
            "num_leaves": self.settings.n_leaves or usual_leaves(train),
            "learning_rate": self.settings.learning_rate or usual_learning_rate(train, budget),
            "feature_fraction_bynode": self.settings.feature_share,
            "extra_trees": self.settings.has_random_cuts,
            "min_data_in_leaf": int(np.clip(len(train) // 30, 2, 20)),
            # With a rare outcome a small leaf has almost no curvature, and would leap without this.
            "lambda_l2": 5.0,
            "bagging_fraction": 0.7,
            "bagging_freq": 1,
            "max_bin": 63,
            "zero_as_missing": True,
            "seed": budget.seed,
            "deterministic": True,
            "force_row_wise": True,
            "num_threads": 1,
            "verbosity": -1,
        }


def usual_leaves(train: Sample) -> int:
    return int(np.clip(np.sqrt(n_rarer(train)) / 3, 4, 48))


def usual_learning_rate(train: Sample, budget: Budget) -> float:
    """Many cases make each tree reliable, so fewer and longer steps lose little."""
    return float(np.clip(np.sqrt(n_rarer(train)) / 800, 0.06, 0.2)) / (2 if budget.is_thorough else 1)


def _dataset(train: Sample) -> lightgbm.Dataset:
    """The commonest columns. The rest are emptied and keep their places."""
    matrix = _matrix(train.inputs).copy()
    rarest = np.argsort(-matrix.count_nonzero(axis=0), kind="stable")[MAX_COLUMNS:]
    matrix.data[np.isin(matrix.indices, rarest)] = 0
    matrix.eliminate_zeros()
    return lightgbm.Dataset(matrix, train.labels, weight=train.weights)


def _matrix(inputs: Inputs) -> sparse.csr_matrix:
    table = table_of(inputs)
    values = table.values
    is_value = np.array([feature.kind == "value" for feature in table.features], bool)
    data = np.where((values.data == 0) & is_value[values.indices], np.float32(KNOWN_ZERO), values.data)
    # LightGBM refuses a table with no columns.
    return sparse.csr_matrix((data, values.indices, values.indptr), (len(table), max(values.shape[1], 1)))
