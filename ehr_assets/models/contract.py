"""What a model must do. Splitting, vocabulary, feature selection and caching are done for it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ehr_assets.base.frozen import Frozen
from ehr_assets.base.shapes import Inputs, Sample


@dataclass(frozen=True)
class Budget:
    """How hard a fit tries. The same sample, settings and budget always give the same model."""

    seed: int = 0
    max_epochs: int = 500
    is_thorough: bool = False
    """True under the `paper` profile: more trees, trials and inner folds."""


class Model(ABC):
    """A classifier with its own scaling and imputation.

    It is handed the shapes that the registry declares for it. Columns at `predict` are those at `fit`.
    """

    Settings: ClassVar[type[Frozen]] = Frozen
    """What a study file may set under `settings`."""

    def __init__(self, **settings: Any) -> None:
        self.settings: Any = self.Settings(**settings)

    @abstractmethod
    def fit(self, train: Sample, budget: Budget) -> dict[str, float]:
        """Learns from weighted rows of both classes, and returns facts about the fit, such as `epochs`."""

    @abstractmethod
    def predict(self, inputs: Inputs) -> np.ndarray:
        """Each row's probability of the outcome. It never depends on the other rows."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Writes what was learned into an existing folder, in formats that run no code on loading."""

    @abstractmethod
    def restore(self, folder: Path) -> None:
        """Reads what `save` wrote into a model that was made with the same settings."""

    def tune(self, train: Sample, budget: Budget, checkpoints: Path) -> dict[str, Any]:
        """Settings that a search prefers. A stopped search resumes from `checkpoints`."""
        return {}

    def contributions(self, inputs: Inputs) -> dict[str, np.ndarray]:
        """For each named feature or step, what it adds to each row's score. Empty if the model cannot say."""
        return {}
