"""pyts's time series forest: a random forest on the mean, SD and slope of random intervals."""

import math
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

import numpy as np
import pyts
from pydantic import PositiveInt
from sklearn.ensemble import RandomForestClassifier

from ehr_assets.base.shapes import Inputs, Sample
from ehr_assets.models.contract import Budget, Model
from ehr_assets.models.series_input import GapSettings, Scaler, summarise_intervals, values_of
from ehr_assets.models.trees import Trees


class TimeSeriesForest(Model):
    """pyts's two steps, taken one at a time, since its classifier takes one measure and no sample weights."""

    class Settings(GapSettings):
        n_trees: PositiveInt | None = None
        """By default 150, or 500 under the `paper` profile."""
        min_rows_per_leaf: PositiveInt = 1

    def fit(self, train: Sample, budget: Budget) -> dict[str, float]:
        values = values_of(train.inputs)
        self.scaler = Scaler.learn(values, self.settings.gaps)
        channels = self.scaler.channels(values, self.settings.gaps)
        extractor = _pyts_forest().WindowFeatureExtractor(random_state=budget.seed).fit(channels[:, :, 0])
        summaries = np.dstack([extractor.transform(channel) for channel in np.moveaxis(channels, 2, 0)])
        forest = RandomForestClassifier(
            self.settings.n_trees or (500 if budget.is_thorough else 150),
            criterion="entropy",
            min_samples_leaf=self.settings.min_rows_per_leaf,
            random_state=budget.seed,
        )
        forest.fit(summaries.reshape(len(train), -1), train.labels, train.weights)
        self.intervals, self.trees = extractor.indices_, Trees.from_sklearn(forest)
        return {"trees": forest.n_estimators}

    def predict(self, inputs: Inputs) -> np.ndarray:
        channels = self.scaler.channels(values_of(inputs), self.settings.gaps)
        summaries = summarise_intervals(channels, self.intervals)
        return self.trees.predict(summaries.reshape(len(inputs), math.prod(summaries.shape[1:])))

    def save(self, folder: Path) -> None:
        self.scaler.save(folder)
        np.save(folder / "intervals.npy", self.intervals)
        self.trees.save(folder / "trees.npz")

    def restore(self, folder: Path) -> None:
        self.scaler, self.intervals = Scaler.load(folder), np.load(folder / "intervals.npy")
        self.trees = Trees.load(folder / "trees.npz")


@cache
def _pyts_forest() -> ModuleType:
    """The one module that is needed. Importing its package would first compile all of pyts's classifiers."""
    path = Path(pyts.__file__).parent / "classification" / "_time_series_forest.py"
    spec = spec_from_file_location(path.stem, path)
    assert spec and spec.loader
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
