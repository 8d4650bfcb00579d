"""One live copy of a network, with its traced loops. Fits take turns at it, and each first resets it."""

import random
import threading
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from ehr_assets.models.networks.blueprint import Blueprint, Rows, Tensors

ADAM_BETA_1, ADAM_BETA_2, ADAM_EPSILON = 0.9, 0.999, 1e-7

# TensorFlow takes the first trace of each new architecture for the same function traced again, and warns.
tf.get_logger().addFilter(lambda record: "retracing" not in record.getMessage())

TURN = threading.RLock()
"""Held while a live copy is in use."""


def compiled(blueprint: Blueprint, rows: Rows, batch_size: int) -> Compiled:
    layout = tuple((name, array.shape[1:], array.dtype) for name, array in sorted(rows.arrays.items()))
    return _cached(blueprint, layout, batch_size)


def _build(blueprint: Blueprint, seed: int) -> keras.Model:
    """Keras draws the seeds of initialisers and dropout from Python's own generator."""
    state = random.getstate()
    random.seed(seed)
    try:
        return blueprint.build()
    finally:
        random.setstate(state)


class Compiled:
    def __init__(self, blueprint: Blueprint, layout: tuple[Any, ...], batch_size: int) -> None:
        self.blueprint = blueprint
        self.model = _build(blueprint, seed=0)
        self._arrays = {name: tf.TensorSpec((None, *shape), dtype) for name, shape, dtype in layout}
        self._batches = tf.TensorSpec((None, batch_size), tf.int32)
        self._per_row = tf.TensorSpec((None, batch_size), tf.float32)
        self._trained = [variable.value for variable in blueprint.trained(self.model)]
        self._infer = self._kernel(lambda batch: blueprint.outputs(self.model, batch, False))

    def reset(self, seed: int) -> None:
        """Fresh weights, dropout streams and optimiser state."""
        for variable, fresh in zip(self.model.variables, _build(self.blueprint, seed).variables, strict=True):
            variable.assign(fresh.value)
        for pair in self._moments:
            for moment in pair:
                moment.assign(np.zeros(moment.shape, np.float32))

    @cached_property
    def train_epoch(self) -> Callable[..., tf.Tensor]:
        """Takes an Adam step for each batch, and returns the sum of the batches' losses."""
        gradients_of = self._kernel(self._gradients)
        moments = self._moments

        def epoch(
            arrays: Tensors, batches: tf.Tensor, labels: tf.Tensor, weights: tf.Tensor, rates: tf.Tensor
        ) -> tf.Tensor:
            def step(i: tf.Tensor, total: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
                batch = self.blueprint.gather(arrays, tf.gather(batches, i))
                loss, gradients = gradients_of(batch, tf.gather(labels, i), tf.gather(weights, i))
                # The rates already hold Adam's correction for bias, so its powers are zero.
                numbers = map(tf.constant, (0.0, 0.0, ADAM_BETA_1, ADAM_BETA_2, ADAM_EPSILON))
                names = ("beta1_power", "beta2_power", "beta1", "beta2", "epsilon")
                adam = dict(zip(names, numbers, strict=True), lr=tf.gather(rates, i))
                for variable, (m, v), gradient in zip(self._trained, moments, gradients, strict=True):
                    tf.raw_ops.ResourceApplyAdam(var=variable.handle, m=m.handle, v=v.handle, grad=gradient, **adam)
                return i + 1, total + loss

            return _for_each(batches, step, tf.constant(0.0))

        return self._trace(epoch, self._per_row, self._per_row, tf.TensorSpec([None], tf.float32))

    @cached_property
    def total_loss(self) -> Callable[..., tf.Tensor]:
        """The weighted sum of the rows' losses, without dropout."""

        def total_loss(arrays: Tensors, batches: tf.Tensor, labels: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
            def step(i: tf.Tensor, total: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
                batch = self.blueprint.gather(arrays, tf.gather(batches, i))
                losses = self.blueprint.losses(self._infer(batch), batch, tf.gather(labels, i))
                return i + 1, total + tf.reduce_sum(losses * tf.gather(weights, i))

            return _for_each(batches, step, tf.constant(0.0))

        return self._trace(total_loss, self._per_row, self._per_row)

    @cached_property
    def outputs(self) -> Callable[..., tf.Tensor]:
        """The outputs of all batches, end to end."""

        def outputs(arrays: Tensors, batches: tf.Tensor) -> tf.Tensor:
            def step(i: tf.Tensor, done: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
                return i + 1, done.write(i, self._infer(self.blueprint.gather(arrays, tf.gather(batches, i))))

            return _for_each(batches, step, tf.TensorArray(tf.float32, tf.shape(batches)[0])).concat()

        return self._trace(outputs)

    @cached_property
    def _moments(self) -> list[tuple[tf.Variable, ...]]:
        return [tuple(tf.Variable(np.zeros(each.shape, np.float32)) for _ in "mv") for each in self._trained]

    def _gradients(self, batch: Tensors, labels: tf.Tensor, weights: tf.Tensor) -> tuple[tf.Tensor, list[tf.Tensor]]:
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(self._trained)
            losses = self.blueprint.losses(self.blueprint.outputs(self.model, batch, True), batch, labels)
            loss = tf.add_n([tf.reduce_sum(losses * weights), *self.model.losses])
        return loss, [tf.convert_to_tensor(gradient) for gradient in tape.gradient(loss, self._trained)]

    def _kernel(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """XLA needs fixed shapes. It gets one batch, so that a cohort of a new size compiles nothing."""
        traced: Callable[..., Any] = tf.function(function, autograph=False, jit_compile=self.blueprint.uses_xla)
        return traced

    def _trace(self, function: Callable[..., tf.Tensor], *more: tf.TensorSpec) -> Callable[..., tf.Tensor]:
        signature = (self._arrays, self._batches, *more)
        traced: Callable[..., tf.Tensor] = tf.function(function, signature, autograph=False)
        return traced


def _for_each(batches: tf.Tensor, step: Callable[..., Any], start: Any) -> Any:
    n_batches = tf.shape(batches)[0]
    return tf.while_loop(lambda i, _: i < n_batches, step, (0, start), parallel_iterations=1)[1]


# A search tries many architectures, and each holds its graphs in memory.
_cached = lru_cache(maxsize=32)(Compiled)
