"""What the nine networks share: their input, their last layer, fitting, tuning and storage."""

from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar

import keras
import numpy as np
from pydantic import Field
from scipy.special import expit

from ehr_assets.base import seeds
from ehr_assets.base.shapes import Inputs, Sample
from ehr_assets.models.contract import Budget, Model
from ehr_assets.models.networks import engine
from ehr_assets.models.networks.blueprint import Blueprint, Rows
from ehr_assets.models.series_input import GapSettings, Scaler, draw_intervals, summarise_intervals, values_of

type Rate = Annotated[float, Field(ge=0, lt=1)]

# The paper's search space.
FILTERS = (32, 64, 128, 256)
KERNELS = (3, 5, 8)
DENSE_UNITS = (32, 64, 128, 512)
LSTM_UNITS = (4, 8, 16, 32, 64, 128)
DROPOUTS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
BATCH_SIZES = (64, 128, 256, 512)


class NetworkSettings(engine.Training, GapSettings):
    pass


class SeriesNetwork(Model):
    Settings: ClassVar[type[NetworkSettings]]
    choices: ClassVar[dict[str, tuple[Any, ...]]]
    """What a search may try for each setting, or for each element of it."""
    uses_xla: ClassVar[bool] = True
    """False where it takes longer to compile than it saves."""

    @staticmethod
    @abstractmethod
    def body(x: keras.KerasTensor, settings: Any) -> keras.KerasTensor:
        """Every layer but the last."""

    def transform(self, channels: np.ndarray) -> np.ndarray:
        """The network's input, from rows by steps by channels."""
        return channels

    def learn_input(self, values: np.ndarray, seed: int) -> None:
        self.scaler = Scaler.learn(values, self.settings.gaps)

    def prepare(self, inputs: Inputs) -> tuple[Blueprint, Rows]:
        x = self.transform(self.scaler.channels(values_of(inputs), self.settings.gaps))
        return _Classifier(type(self), self.settings, x.shape[1:]), Rows(len(x), {"x": x})

    def fit(self, train: Sample, budget: Budget) -> dict[str, float]:
        self.learn_input(values_of(train.inputs), budget.seed)
        trained = engine.train(*self.prepare(train.inputs), train, self.settings, budget)
        self.weights = trained.weights
        return {"epochs": trained.epochs, "loss": min(trained.losses)}

    def predict(self, inputs: Inputs) -> np.ndarray:
        blueprint, rows = self.prepare(inputs)
        return expit(engine.predict(blueprint, self.weights, rows, self.settings.batch_size).astype(float))

    def tune(self, train: Sample, budget: Budget, checkpoints: Path) -> dict[str, Any]:
        from ehr_assets.models.networks.hyperband import search

        return search(self, {**self.choices, "batch_size": BATCH_SIZES}, train, budget, checkpoints)

    def save(self, folder: Path) -> None:
        self.scaler.save(folder)
        engine.save_weights(self.weights, folder / "weights.npz")

    def restore(self, folder: Path) -> None:
        self.scaler, self.weights = Scaler.load(folder), engine.load_weights(folder / "weights.npz")


class IntervalNetwork(SeriesNetwork):
    """Reads the summaries of random intervals, as a time series forest does."""

    def learn_input(self, values: np.ndarray, seed: int) -> None:
        super().learn_input(values, seed)
        self.intervals = draw_intervals(values.shape[1], seeds.derive(seed, "intervals"))

    def transform(self, channels: np.ndarray) -> np.ndarray:
        return summarise_intervals(channels, self.intervals)

    def save(self, folder: Path) -> None:
        super().save(folder)
        np.save(folder / "intervals.npy", self.intervals)

    def restore(self, folder: Path) -> None:
        super().restore(folder)
        self.intervals = np.load(folder / "intervals.npy")


@dataclass(frozen=True)
class _Classifier(Blueprint):
    network: type[SeriesNetwork]
    settings: NetworkSettings
    row_shape: tuple[int, ...]

    @property
    def uses_xla(self) -> bool:
        return self.network.uses_xla

    def build(self) -> keras.Model:
        x = keras.Input(self.row_shape, name="x")
        scores = keras.layers.Dense(2)(self.network.body(x, self.settings))
        # The log odds of a softmax over two classes.
        return keras.Model({"x": x}, scores[:, 1] - scores[:, 0])
