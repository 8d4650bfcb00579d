"""A GRU's recurrence over packed visits, so that no work or memory goes on padding.

Rows are sorted longest first and all end at the last step, so each step's rows are the first so many. The
visits are stacked step by step, and `n_active` holds each step's number of rows.
"""

from collections.abc import Callable
from typing import Any

import tensorflow as tf


def last_states(inputs: tf.Tensor, kernel: tf.Tensor, n_active: tf.Tensor) -> tf.Tensor:
    """Each row's state after its last visit.

    `inputs` is visits by 3 x units, already projected: update gate, reset gate and candidate, as in Keras.
    The gradient is written out, which lets the kernel's be one large product and not a small one each step.
    """
    n_units, n_steps = tf.shape(kernel)[0], tf.size(n_active)
    starts = tf.cumsum(n_active, exclusive=True)

    def part(matrix: tf.Tensor, start: tf.Tensor | int, n_rows: tf.Tensor) -> tf.Tensor:
        return tf.slice(matrix, [start, 0], [n_rows, -1])

    @tf.custom_gradient
    def run(inputs: tf.Tensor, kernel: tf.Tensor) -> tuple[tf.Tensor, Callable[..., Any]]:
        def forward(step: tf.Tensor, state: tf.Tensor, kept: list[tf.TensorArray]) -> tuple[Any, ...]:
            n_rows = tf.gather(n_active, step)
            state = tf.pad(state, [[0, n_rows - tf.shape(state)[0]], [0, 0]])
            update, reset, candidate = tf.split(part(inputs, tf.gather(starts, step), n_rows), 3, 1)
            past_update, past_reset, past = tf.split(state @ kernel, 3, 1)
            update, reset = tf.sigmoid(update + past_update), tf.sigmoid(reset + past_reset)
            candidate = tf.tanh(candidate + reset * past)
            values = (state, update, reset, past, candidate)
            kept = [store.write(step, value) for store, value in zip(kept, values, strict=True)]
            return step + 1, candidate + update * (state - candidate), kept

        last, kept = _loop(forward, n_steps, tf.zeros([0, n_units]), n_stores=5)

        def gradients(d_last: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            transposed = tf.transpose(kernel)

            def backward(n_done: tf.Tensor, d_state: tf.Tensor, found: list[tf.TensorArray]) -> Any:
                step = n_steps - 1 - n_done
                state, update, reset, past, candidate = (store.read(step) for store in kept)
                d_state = part(d_state, 0, tf.gather(n_active, step))
                d_carried = d_state * update
                d_candidate = tf.raw_ops.TanhGrad(y=candidate, dy=d_state - d_carried)
                d_update = tf.raw_ops.SigmoidGrad(y=update, dy=d_state * (state - candidate))
                d_reset = tf.raw_ops.SigmoidGrad(y=reset, dy=d_candidate * past)
                d_input = tf.concat([d_update, d_reset, d_candidate], 1)
                d_product = tf.concat([d_update, d_reset, d_candidate * reset], 1)
                found = [found[0].write(step, d_input), found[1].write(step, d_product)]
                return n_done + 1, d_carried + d_product @ transposed, found

            _, (d_inputs, d_products) = _loop(backward, n_steps, d_last, n_stores=2)
            return d_inputs.concat(), tf.matmul(kept[0].concat(), d_products.concat(), transpose_a=True)

        return last, gradients

    return run(inputs, kernel)


def _loop(body: Callable[..., Any], n_steps: tf.Tensor, start: tf.Tensor, n_stores: int) -> Any:
    """Carries a matrix of changing height through the steps, and keeps `n_stores` matrices from each."""
    matrix = tf.TensorShape([None, None])
    options = {"element_shape": matrix, "infer_shape": False, "clear_after_read": False}
    stores = [tf.TensorArray(tf.float32, n_steps, **options) for _ in range(n_stores)]
    shapes = (tf.TensorShape([]), matrix, [tf.TensorShape(None)] * n_stores)
    return tf.while_loop(lambda i, *_: i < n_steps, body, (0, start, stores), shapes, 1)[1:]
