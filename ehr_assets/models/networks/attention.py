"""After Kurasawa et al.: self-attention learns a series' next value, then cross-attention the label."""

from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field, model_validator
from scipy.special import expit

from ehr_assets.base.shapes import Inputs, Sample
from ehr_assets.models.contract import Budget, Model
from ehr_assets.models.networks import engine
from ehr_assets.models.networks.attention_network import Classifier, Forecaster, Weigher
from ehr_assets.models.networks.blueprint import Rows
from ehr_assets.models.networks.layers import sinusoids

MAX_Z_SCORE = 10


class AttentionSettings(engine.Training):
    width: int = Field(64, ge=2, multiple_of=2)
    n_heads: int = Field(4, ge=1)
    n_layers: int = Field(2, ge=1)
    epochs_per_phase: int | None = Field(None, ge=1)
    """The most that each phase may take. The profile's limit holds too."""
    learning_rate: float = Field(0.003, gt=0)
    patience: int = Field(5, ge=1)

    @model_validator(mode="after")
    def _heads_share_the_width(self) -> Self:
        if self.width % self.n_heads:
            raise ValueError("`width` must be a multiple of `n_heads`")
        return self


class Attention(Model):
    Settings = AttentionSettings

    def fit(self, train: Sample, budget: Budget) -> dict[str, float]:
        values = _values_of(train.inputs)
        known = [column[~np.isnan(column)] for column in np.moveaxis(values, 2, 0)]
        self.means = np.array([each.mean(dtype=np.float64) if each.size else 0 for each in known])
        self.scales = np.array([each.std(dtype=np.float64) or 1 if each.size else 1 for each in known])
        rows, settings = self._rows(values), self.settings
        if settings.epochs_per_phase:
            budget = replace(budget, max_epochs=min(budget.max_epochs, settings.epochs_per_phase))
        first = engine.train(self._blueprint(Forecaster), rows, train, settings, budget)
        second = engine.train(self._blueprint(Classifier), rows, train, settings, budget, first.weights)
        self.fitted = second.weights
        return {"epochs": second.epochs, "pretraining_epochs": first.epochs}

    def predict(self, inputs: Inputs) -> np.ndarray:
        return expit(self._outputs(Classifier, _values_of(inputs)).astype(np.float64))

    def weights(self, inputs: Inputs) -> dict[str, np.ndarray]:
        """The `self_attention` and `cross_attention` that each step receives, as rows by steps.

        Both are means over heads, and the first also over layers and querying steps, so it leans to early
        steps, which more queries can see. A missing step gets zero, and a row with any value sums to 1.
        """
        values = _values_of(inputs)
        is_observed = _is_observed(values)
        weights = np.zeros((*is_observed.shape, 2), np.float32)
        if is_observed.any():
            is_filled = np.arange(values.shape[1]) < is_observed.sum(1, keepdims=True)
            weights[is_observed] = self._outputs(Weigher, values)[is_filled]
        return {"self_attention": weights[..., 0], "cross_attention": weights[..., 1]}

    def contributions(self, inputs: Inputs) -> dict[str, np.ndarray]:
        """Cross-attention by step. It says where the model looked, and not which way that moved the risk."""
        latest_first = self.weights(inputs)["cross_attention"].T[::-1]
        return {f"attention {back} steps back": weights for back, weights in enumerate(latest_first)}

    def save(self, folder: Path) -> None:
        engine.save_weights([self.means, self.scales, *self.fitted], folder / "weights.npz")

    def restore(self, folder: Path) -> None:
        self.means, self.scales, *self.fitted = engine.load_weights(folder / "weights.npz")

    def _outputs(self, kind: type[Classifier], values: np.ndarray) -> np.ndarray:
        return engine.predict(self._blueprint(kind), self.fitted, self._rows(values), self.settings.batch_size)

    def _blueprint(self, kind: type[Classifier]) -> Classifier:
        return kind(len(self.means), self.settings.width, self.settings.n_heads, self.settings.n_layers)

    def _rows(self, values: np.ndarray) -> Rows:
        """The observed steps end to end, and one empty step after them."""
        is_observed = _is_observed(values)
        lengths = is_observed.sum(1)
        z_scores = np.clip((values[is_observed] - self.means) / self.scales, -MAX_Z_SCORE, MAX_Z_SCORE)
        arrays = {
            "values": np.vstack([z_scores, np.full(len(self.means), np.nan)], dtype=np.float32),
            "steps": np.append(np.nonzero(is_observed)[1], 0).astype(np.int32),
            "offsets": np.append(0, np.cumsum(lengths)).astype(np.int32),
            "positions": sinusoids(values.shape[1], self.settings.width)[::-1].copy(),  # Counted from the last.
        }
        return Rows(len(values), arrays, lengths)


def _values_of(inputs: Inputs) -> np.ndarray:
    assert inputs.series is not None, "The registry gives this model a series."
    return inputs.series.values


def _is_observed(values: np.ndarray) -> np.ndarray:
    return np.asarray(~np.isnan(values).all(2))
