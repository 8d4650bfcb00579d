"""The one training loop of every network: Adam, a falling rate, early stopping, and the best weights kept."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tensorflow as tf
from pydantic import Field

from ehr_assets.base import seeds
from ehr_assets.base.errors import UserError
from ehr_assets.base.frozen import Frozen
from ehr_assets.base.shapes import Sample
from ehr_assets.models.contract import Budget
from ehr_assets.models.networks.batches import deal
from ehr_assets.models.networks.blueprint import Blueprint, Rows, Tensors
from ehr_assets.models.networks.compiled import ADAM_BETA_1, ADAM_BETA_2, TURN, compiled

type Weights = list[np.ndarray]
"""A fitted network, in the order of Keras's `get_weights`."""


class Training(Frozen):
    """The schedule of Javidi et al. Each network's settings extend these."""

    batch_size: int = Field(64, ge=1)
    learning_rate: float = Field(0.001, gt=0)
    rate_decay: float = Field(0.92, gt=0, le=1)
    rate_patience: int = Field(3, ge=1)
    """The rate decays after this many epochs without a better training loss."""
    patience: int = Field(15, ge=1)
    """Training stops after this many epochs without a better validation loss."""
    validation_folds: int | None = Field(5, ge=2)
    """One patient in this many is kept for validation. With null, the training loss is watched instead."""


@dataclass(frozen=True)
class Trained:
    weights: Weights
    """Those of the best epoch."""
    losses: list[float]
    """The watched loss after each epoch."""

    @property
    def epochs(self) -> int:
        return len(self.losses)


def train(
    blueprint: Blueprint,
    rows: Rows,
    sample: Sample,
    training: Training,
    budget: Budget,
    start: Weights | None = None,
) -> Trained:
    """Fits a network to `rows`, the sample's inputs prepared, from fresh weights or from `start`."""
    is_held_out = np.zeros(len(sample), bool)
    if training.validation_folds:
        is_held_out = sample.inner_folds(training.validation_folds, budget.seed) == 0
    fitted, held_out = np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)
    if not len(fitted):
        raise UserError("No patient is left to train a network on. Use a larger cohort.")
    labels, size = sample.labels.astype(np.float32), training.batch_size

    def feed(part: np.ndarray, total: float, rng: np.random.Generator | None = None) -> list[np.ndarray]:
        """Batches, their labels, and their weights scaled to this total."""
        batches, is_real = deal(part, size, rows.lengths, rng)
        weights = sample.weights[batches] * is_real * (total / sample.weights[part].sum())
        return [batches, labels[batches], weights.astype(np.float32)]

    n_batches = -(-len(fitted) // size)
    validation = feed(held_out, 1) if len(held_out) else None
    rng = np.random.default_rng(seeds.derive(budget.seed, "batches"))
    arrays = _tensors(rows)
    rate, plateau, stop = training.learning_rate, _Patience(), _Patience()
    best, losses = None, []
    with TURN:
        network = compiled(blueprint, rows, size)
        network.reset(seeds.derive(budget.seed, "weights"))
        if start is not None:
            network.model.set_weights(start)
        for epoch in range(budget.max_epochs):
            steps = epoch * n_batches + np.arange(1, n_batches + 1)
            rates = (rate * np.sqrt(1 - ADAM_BETA_2**steps) / (1 - ADAM_BETA_1**steps)).astype(np.float32)
            loss = float(network.train_epoch(arrays, *feed(fitted, n_batches, rng), rates)) / n_batches
            if plateau.wait(loss) == training.rate_patience:
                rate, plateau.n_epochs = rate * training.rate_decay, 0
            losses.append(float(network.total_loss(arrays, *validation)) if validation else loss)
            if stop.wait(losses[-1]) == 0:
                best = network.model.get_weights()
            elif stop.n_epochs == training.patience:
                break
    if best is None:
        raise UserError("A network's loss was never finite. Lower `learning_rate` in the model's settings.")
    return Trained(best, losses)


def predict(blueprint: Blueprint, weights: Weights, rows: Rows, batch_size: int) -> np.ndarray:
    """Each row's outputs, in the rows' order. The batch size of training saves compiling again."""
    if not rows.n_rows:
        return np.empty(0, np.float32)
    batches, _ = deal(np.arange(rows.n_rows), batch_size, rows.lengths)
    with TURN:
        network = compiled(blueprint, rows, batch_size)
        network.model.set_weights(weights)
        outputs: np.ndarray = network.outputs(_tensors(rows), batches).numpy()
    return outputs[np.argsort(batches.ravel()[: rows.n_rows])]


def save_weights(weights: Weights, path: Path) -> None:
    np.savez(path, *weights)


def load_weights(path: Path) -> Weights:
    with np.load(path) as stored:
        return list(stored.values())


def _tensors(rows: Rows) -> Tensors:
    return {name: tf.constant(array) for name, array in rows.arrays.items()}


@dataclass
class _Patience:
    best: float = np.inf
    n_epochs: int = 0

    def wait(self, loss: float) -> int:
        """Notes an epoch's loss, and returns the number of epochs since the best."""
        self.best, self.n_epochs = (loss, 0) if loss < self.best else (self.best, self.n_epochs + 1)
        return self.n_epochs
