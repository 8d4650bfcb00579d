"""The attention model's training time, on synthetic series like those of Kurasawa et al.

Run from the checkout: python -m benchmarks.attention. It times one origin with a year of history. Then, with
five years, it compares ours with the same layers on the whole weekly grid under plain `keras.fit`: the same
rows, batch size, phases and epochs. Each fit has a new process; times include tracing, but not imports.
"""

import argparse
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from sklearn.metrics import roc_auc_score

from ehr_assets.base.shapes import Feature, Inputs, Sample, Series
from ehr_assets.base.workers import count_cores
from ehr_assets.models.contract import Budget
from ehr_assets.models.networks.attention import Attention
from ehr_assets.models.networks.attention_network import Network, squared_errors
from ehr_assets.models.networks.blueprint import keras, tf
from ehr_assets.models.networks.layers import sinusoids

TESTS_PER_YEAR, WEEKS_PER_YEAR, N_TEST_PATIENTS = 7.7, 52, 150


def origin(n_patients: int, n_years: int, seed: int) -> Sample:
    """A row for each HbA1c test in one year. The label is a result of 8% or more in the year after it."""
    rng, n_weeks = np.random.default_rng(seed), -(-365 * n_years // 7)
    grid = (n_patients, n_weeks + 2 * WEEKS_PER_YEAR)
    years, periods = np.arange(grid[1]) / WEEKS_PER_YEAR, rng.uniform(3, 10, (n_patients, 1))
    swings = 0.25 * np.sin(2 * np.pi * (years / periods + rng.random((n_patients, 1))))
    results = 5 + np.exp(rng.normal(0.65, 0.27, (n_patients, 1)) + swings) + rng.normal(0, 0.4, grid)
    results[rng.random(grid) > TESTS_PER_YEAR / WEEKS_PER_YEAR] = np.nan
    patients, weeks = np.nonzero(~np.isnan(results[:, n_weeks:-WEEKS_PER_YEAR]))
    spans = results[patients[:, None], weeks[:, None] + 1 + np.arange(n_weeks + WEEKS_PER_YEAR)]
    series = Series(spans[:, :n_weeks, None].astype(np.float32), (Feature("hba1c"),))
    labels = (spans[:, n_weeks:] >= 8).any(1).astype(int)
    return Sample(Inputs(series=series), labels, np.ones(len(labels)), patients.astype(str))


def ours(train: Sample, test: Sample, n_epochs: int) -> tuple[float, np.ndarray]:
    start, model = time.perf_counter(), Attention(epochs_per_phase=n_epochs, patience=n_epochs)
    model.fit(train, Budget())
    return time.perf_counter() - start, model.predict(test.inputs)


class OnTheGrid(keras.Model):
    """One phase of the model, fed every week, missing or not."""

    def __init__(self, network: Network, is_pretraining: bool) -> None:
        super().__init__()
        self.network, self.is_pretraining = network, is_pretraining
        for layer in network.layers:
            layer.trainable = (layer in (network.scores, network.hidden, network.risk)) != is_pretraining

    def call(self, values: tf.Tensor) -> tf.Tensor:
        positions = tf.tile(sinusoids(values.shape[1], self.network.width)[None, ::-1], [tf.shape(values)[0], 1, 1])
        batch = {"values": values, "positions": positions}
        if self.is_pretraining:
            return self.network.next_values(batch)
        return self.network.classify(self.network.encode(batch)[0], batch)[0][:, None]


def next_observed(values: np.ndarray) -> np.ndarray:
    """At each observed week, the next observed value. NaN elsewhere."""
    rows, weeks, _ = np.nonzero(~np.isnan(values))
    has_next = np.flatnonzero(rows[:-1] == rows[1:])
    targets = np.full_like(values, np.nan)
    targets[rows[has_next], weeks[has_next]] = values[rows[has_next], weeks[has_next + 1]]
    return targets


def plain(train: Sample, test: Sample, n_epochs: int) -> tuple[float, np.ndarray]:
    tf.config.threading.set_intra_op_parallelism_threads(count_cores())
    tf.config.threading.set_inter_op_parallelism_threads(count_cores())
    keras.utils.set_random_seed(0)
    start, settings, values = time.perf_counter(), Attention().settings, train.inputs.series.values
    mean, scale = np.nanmean(values), np.nanstd(values)
    x, is_held_out = (values - mean) / scale, train.inner_folds(settings.validation_folds, 0) == 0
    network = Network(1, settings.width, settings.n_heads, settings.n_layers)
    for is_pretraining, y, loss in [
        (True, next_observed(x), lambda targets, forecasts: squared_errors(forecasts, targets)),
        (False, train.labels, keras.losses.BinaryCrossentropy(from_logits=True)),
    ]:
        model = OnTheGrid(network, is_pretraining)
        model.compile(keras.optimizers.Adam(settings.learning_rate), loss)
        fitted, validation = (x[~is_held_out], y[~is_held_out]), (x[is_held_out], y[is_held_out])
        model.fit(*fitted, settings.batch_size, n_epochs, verbose=0, validation_data=validation)
    seconds = time.perf_counter() - start
    return seconds, model.predict((test.inputs.series.values - mean) / scale, verbose=0)


def timed(fit, n_patients: int, n_years: int, n_epochs: int) -> float:
    train, test = (
        origin(n_patients, n_years, seed=0),
        origin(min(n_patients, N_TEST_PATIENTS), n_years, seed=1),
    )
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        seconds, scores = pool.submit(fit, train, test, n_epochs).result()
    print(
        f"{fit.__name__}: {n_patients} patients, {len(train)} rows, {n_years}-year history, "
        f"{n_epochs} epochs a phase: {seconds:.1f} s, test AUROC {roc_auc_score(test.labels, scores):.3f}",
        flush=True,
    )
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, default=7800, help="for the one-year origin")
    parser.add_argument("--compared-patients", type=int, default=1000, help="for the five-year comparison")
    parser.add_argument("--compared-epochs", type=int, default=2)
    options = parser.parse_args()
    print(f"synthetic; plain on {count_cores()} cores, ours on 1")
    timed(ours, options.patients, n_years=1, n_epochs=5)
    our_seconds, plain_seconds = (
        timed(fit, options.compared_patients, 5, options.compared_epochs) for fit in (ours, plain)
    )
    print(f"ratio {plain_seconds / our_seconds:.1f}")


if __name__ == "__main__":
    main()
