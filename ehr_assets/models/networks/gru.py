"""The GRU of Chen et al.: one layer over a row's visits, and logistic regression on its last state."""

from pathlib import Path

import numpy as np
from pydantic import Field
from scipy import sparse
from scipy.special import expit, logit

from ehr_assets.base import seeds
from ehr_assets.base.shapes import Inputs, Sample, Visits
from ehr_assets.models.contract import Budget, Model
from ehr_assets.models.inner import named_columns
from ehr_assets.models.networks import engine
from ehr_assets.models.networks.blueprint import Rows
from ehr_assets.models.networks.gru_network import Attribution, Classifier, as_rows

SIZE_STEP = 128
"""The network's room for features and units grows by this much at a time."""
GAP_LIMITS_DAYS = (2, 7, 14, 30, 60, 120, 240, 480)
EXPLAINED_ROWS_AT_ONCE = 2048


class GRUSettings(engine.Training):
    max_units: int = Field(256, ge=1)
    """With fewer features than this, there is one unit for each."""
    l2: float = Field(0.001, ge=0)
    """The penalty on the sum of the squared weights, biases aside."""
    uses_time: bool = False
    """Tells each visit how long it is until the next one, or the cutoff. The paper uses order alone."""
    learning_rate: float = Field(0.003, gt=0)
    patience: int = Field(3, ge=1)


class GRU(Model):
    Settings = GRUSettings

    def fit(self, train: Sample, budget: Budget) -> dict[str, float]:
        visits = _visits_of(train.inputs)
        blueprint, start = Classifier(*self._sizes(visits)), self._first_weights(train, budget)
        trained = engine.train(blueprint, self._rows(visits), train, self.settings, budget, start)
        self.fitted = trained.weights
        return {"epochs": trained.epochs, "units": self._n_units(visits)}

    def predict(self, inputs: Inputs) -> np.ndarray:
        return expit(self._outputs(Classifier, _visits_of(inputs)).astype(np.float64))

    def contributions(self, inputs: Inputs) -> dict[str, np.ndarray]:
        """Gradient times input: to first order, the log odds that a row would lose without the feature.

        The network is not linear, so these do not add up to the score.
        """
        visits = _visits_of(inputs)
        if not len(visits):
            return {}
        chunks = np.array_split(np.arange(len(visits)), -(-len(visits) // EXPLAINED_ROWS_AT_ONCE))
        parts = [sparse.csr_array(self._outputs(Attribution, visits.take(rows))) for rows in chunks]
        return named_columns(sparse.vstack(parts, "csr")[:, : len(visits.features)], visits.features)

    def save(self, folder: Path) -> None:
        engine.save_weights(self.fitted, folder / "weights.npz")

    def restore(self, folder: Path) -> None:
        self.fitted = engine.load_weights(folder / "weights.npz")

    def _outputs(self, blueprint: type[Classifier], visits: Visits) -> np.ndarray:
        rows = self._rows(visits)
        return engine.predict(blueprint(*self._sizes(visits)), self.fitted, rows, self.settings.batch_size)

    def _rows(self, visits: Visits) -> Rows:
        values = visits.values
        if self.settings.uses_time:
            values = sparse.hstack([values, _gaps(visits)], "csr")
        return as_rows(values, visits.offsets, self._n_units(visits))

    def _n_units(self, visits: Visits) -> int:
        return int(np.clip(len(visits.features), 1, self.settings.max_units))

    def _n_inputs(self, visits: Visits) -> int:
        return len(visits.features) + (len(GAP_LIMITS_DAYS) + 1 if self.settings.uses_time else 0)

    def _sizes(self, visits: Visits) -> tuple[int, int, float]:
        room = SIZE_STEP * max(1, -(-self._n_inputs(visits) // SIZE_STEP))
        return room, min(room, self.settings.max_units), self.settings.l2

    def _first_weights(self, train: Sample, budget: Budget) -> engine.Weights:
        """Spare weights start at zero, where they stay and cost no penalty."""
        rng = np.random.default_rng(seeds.derive(budget.seed, "gru"))
        visits = _visits_of(train.inputs)
        max_features, max_units, _ = self._sizes(visits)
        n_inputs, n_units = self._n_inputs(visits), self._n_units(visits)
        embeddings, recurrent, biases = (np.zeros((n, 3, max_units)) for n in (max_features, max_units, 1))
        slopes = np.zeros(max_units)
        spread = n_units**-0.5
        embeddings[:n_inputs, :, :n_units] = rng.normal(0, spread, (n_inputs, 3, n_units))
        recurrent[:n_units, :, :n_units] = rng.normal(0, spread / 2, (n_units, 3, n_units))
        slopes[:n_units] = rng.normal(0, spread, n_units)
        # Units start with memories from one visit to a long history (after Tallec and Ollivier, 2018).
        # With zero biases each would forget half at every visit, and take epochs to notice early ones.
        biases[0, 0, :n_units] = rng.uniform(0, np.log1p(np.quantile(np.diff(visits.offsets), 0.9)), n_units)
        intercept = logit(np.average(train.labels, weights=train.weights))
        return [np.asarray(each, np.float32) for each in (embeddings, recurrent, biases, slopes, intercept)]


def _visits_of(inputs: Inputs) -> Visits:
    assert inputs.visits is not None, "The registry gives this model visits."
    return inputs.visits


def _gaps(visits: Visits) -> sparse.csr_array:
    """Visits by bands of the time until the row's next visit or, from its last, until the cutoff."""
    days = visits.days_before_cutoff
    next_days = np.roll(days, -1)
    next_days[visits.offsets[1:][np.diff(visits.offsets) > 0] - 1] = 0
    bands = np.digitize(days - next_days, GAP_LIMITS_DAYS)
    return sparse.eye_array(len(GAP_LIMITS_DAYS) + 1, dtype=np.float32, format="csr")[bands]
