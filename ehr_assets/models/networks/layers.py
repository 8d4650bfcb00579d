"""Keras layers with the weights and results of the stock ones, arranged for speed on short series.

Between `steps_first` and pooling, tensors are steps (one axis or two) by rows by channels.
"""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from ehr_assets.models.networks.convolution import convolve

type Shape = tuple[int, ...]


def steps_first(x: keras.KerasTensor) -> keras.KerasTensor:
    return keras.ops.moveaxis(x, 0, -2)


def average_steps(x: keras.KerasTensor) -> keras.KerasTensor:
    """Global average pooling."""
    return keras.ops.mean(x, tuple(range(x.ndim - 2)))


class Convolution(keras.Layer):
    """With "same" padding and no bias, over however many axes of steps it is given."""

    def __init__(self, n_filters: int, size: int) -> None:
        super().__init__()
        self.n_filters, self.size = n_filters, size

    def build(self, shape: Shape) -> None:
        sizes = [self.size] * (len(shape) - 2)
        self.kernel = self.add_weight((*sizes, shape[-1], self.n_filters), "glorot_uniform")

    def compute_output_shape(self, shape: Shape) -> Shape:
        return (*shape[:-1], self.n_filters)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return convolve(x, tf.convert_to_tensor(self.kernel))


class Bias(keras.Layer):
    def build(self, shape: Shape) -> None:
        self.bias = self.add_weight(shape[-1:], "zeros")

    def compute_output_shape(self, shape: Shape) -> Shape:
        return shape

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return tf.nn.bias_add(x, self.bias)


class BatchNormalization(keras.layers.BatchNormalization):
    """With its gradient written out, which takes half the passes over the batch."""

    def __init__(self) -> None:
        # Keras's momentum of 0.99 needs hundreds of steps, which a small cohort or a quick fit does not have.
        super().__init__(momentum=0.9)

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        if not training:
            return super().call(x, training=False)
        flat = tf.reshape(x, (-1, x.shape[-1]))
        mean, variance = map(tf.stop_gradient, tf.nn.moments(flat, [0]))
        for average, value in ((self.moving_mean, mean), (self.moving_variance, variance)):
            average.assign(self.momentum * average + (1 - self.momentum) * value)
        inverse_sd = tf.math.rsqrt(variance + self.epsilon)

        @tf.custom_gradient
        def normalise(flat: tf.Tensor, gamma: tf.Tensor, beta: tf.Tensor) -> Any:
            z = (flat - mean) * inverse_sd

            def gradient(d_out: tf.Tensor) -> tuple[tf.Tensor, ...]:
                d_gamma, d_beta = tf.reduce_sum(d_out * z, 0), tf.reduce_sum(d_out, 0)
                share = 1 / tf.cast(tf.shape(z)[0], z.dtype)
                d_in = (d_out - share * d_beta - z * (share * d_gamma)) * (gamma * inverse_sd)
                return d_in, d_gamma, d_beta

            return z * gamma + beta, gradient

        return tf.reshape(normalise(flat, *map(tf.convert_to_tensor, (self.gamma, self.beta))), tf.shape(x))


class MaxPooling(keras.Layer):
    """Halves each axis of steps, rounding up."""

    def compute_output_shape(self, shape: Shape) -> Shape:
        return (*(-(-n // 2) for n in shape[:-2]), *shape[-2:])

    def call(self, x: tf.Tensor) -> tf.Tensor:
        for axis, n in enumerate(x.shape[:-2]):
            if n % 2:
                x = tf.gather(x, [*range(n), n - 1], axis=axis)
            pairs = tf.reshape(x, (*x.shape[:axis], -1, 2, *x.shape[axis + 1 :]))
            x = tf.maximum(*tf.unstack(pairs, axis=axis + 1))
        return x


class Dropout(keras.Layer):
    """Draws its mask from a hash of each unit's position, which costs far less than a random generator."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self.seed_generator = keras.random.SeedGenerator()

    def compute_output_shape(self, shape: Shape) -> Shape:
        return shape

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        if not training or not self.rate:
            return x
        seed, n_calls = tf.unstack(tf.cast(self.seed_generator.next(), tf.uint32))
        bits = _mix(tf.cast(tf.range(tf.size(x)), tf.uint32) + _mix(_mix(seed) + n_calls))
        is_kept = tf.reshape(bits >= np.uint32(self.rate * 2**32), tf.shape(x))
        return x * (tf.cast(is_kept, x.dtype) / (1 - self.rate))


def _mix(bits: tf.Tensor) -> tf.Tensor:
    """The MurmurHash3 finaliser, but for its last step, which changes only the low bits."""
    for shift, multiplier in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        bits = (bits ^ tf.bitwise.right_shift(bits, shift)) * np.uint32(multiplier)
    return bits


class LSTM(keras.Layer):
    """The last step's output, from TensorFlow's fused kernel, which XLA cannot compile."""

    def __init__(self, n_units: int) -> None:
        super().__init__()
        self.n_units = n_units

    def build(self, shape: Shape) -> None:
        n = self.n_units
        self.kernel = self.add_weight((shape[-1], 4 * n), "glorot_uniform")
        self.recurrent_kernel = self.add_weight((n, 4 * n), "orthogonal")
        self.bias = self.add_weight((4 * n,), "zeros")
        self.bias.assign(np.repeat([0, 1, 0, 0], n))  # The forget gate starts open.

    def compute_output_shape(self, shape: Shape) -> Shape:
        return (shape[1], self.n_units)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        zeros, no_peephole = tf.zeros((tf.shape(x)[1], self.n_units)), tf.zeros(self.n_units)
        states = tf.raw_ops.BlockLSTMV2(
            seq_len_max=x.shape[0],
            x=x,
            cs_prev=zeros,
            h_prev=zeros,
            w=tf.concat([self.kernel, self.recurrent_kernel], 0),
            wci=no_peephole,
            wcf=no_peephole,
            wco=no_peephole,
            b=self.bias,
        )
        return states.h[-1]


def sinusoids(n_steps: int, width: int) -> np.ndarray:
    """Steps by width: each step's place, as the sines and cosines of Vaswani et al."""
    column = np.arange(width)
    angles = np.arange(n_steps)[:, None] / 10000 ** (column // 2 * 2 / width)
    return np.where(column % 2, np.cos(angles), np.sin(angles)).astype(np.float32)
