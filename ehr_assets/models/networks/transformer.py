"""A Transformer encoder. Steps are projected first: normalising a single channel would erase its value."""

from typing import ClassVar

import keras
import numpy as np
import tensorflow as tf
from pydantic import PositiveInt

from ehr_assets.models.networks.layers import Dropout, Shape, sinusoids
from ehr_assets.models.networks.network import DENSE_UNITS, DROPOUTS, NetworkSettings, Rate, SeriesNetwork

N_LAYERS = 4


class Transformer(SeriesNetwork):
    class Settings(NetworkSettings):
        width: PositiveInt = 16
        heads: PositiveInt = 2
        head_size: PositiveInt = 8
        feed_forward_units: PositiveInt = 32
        dropout: Rate = 0.1

    choices: ClassVar = {
        "heads": (1, 2, 4, 8),
        "head_size": (1, 2, 4, 8),
        "feed_forward_units": DENSE_UNITS,
        "dropout": DROPOUTS,
        "learning_rate": (0.0001, 0.001, 0.01),
    }
    uses_xla = False

    @staticmethod
    def body(x: keras.KerasTensor, settings: Settings) -> keras.KerasTensor:
        n_steps = x.shape[1]
        x = keras.layers.Dense(settings.width)(x) + sinusoids(n_steps, settings.width)
        # With one line for each row and step, every dense layer is a single matrix product.
        x = keras.ops.reshape(x, (-1, settings.width))
        for _ in range(N_LAYERS):
            attended = SelfAttention(n_steps, settings.heads, settings.head_size)(x)
            x = LayerNormalization()(x + Dropout(settings.dropout)(attended))
            fed = keras.layers.Dense(settings.width)(keras.layers.Dense(settings.feed_forward_units, "relu")(x))
            x = LayerNormalization()(x + Dropout(settings.dropout)(fed))
        return keras.ops.mean(keras.ops.reshape(x, (-1, n_steps, settings.width)), 1)


class SelfAttention(keras.Layer):
    """Keras's `MultiHeadAttention` with the same weights, on (row, step) by width."""

    def __init__(self, n_steps: int, n_heads: int, head_size: int) -> None:
        super().__init__()
        self.n_steps, self.n_heads, self.head_size = n_steps, n_heads, head_size

    def build(self, shape: Shape) -> None:
        inner = self.n_heads * self.head_size
        self.projections = [keras.layers.Dense(inner) for _ in ("query", "key", "value")]
        for projection in self.projections:
            projection.build(shape)
        self.merge = keras.layers.Dense(shape[-1])
        self.merge.build((None, inner))

    def compute_output_shape(self, shape: Shape) -> Shape:
        return shape

    def call(self, x: tf.Tensor) -> tf.Tensor:
        by_head = (-1, self.n_steps, self.n_heads, self.head_size)
        query, key, value = (
            tf.transpose(tf.reshape(projection(x), by_head), (0, 2, 1, 3)) for projection in self.projections
        )
        attention = tf.nn.softmax(tf.matmul(query * self.head_size**-0.5, key, transpose_b=True))
        heads = tf.transpose(attention @ value, (0, 2, 1, 3))
        return self.merge(tf.reshape(heads, (-1, self.n_heads * self.head_size)))


class LayerNormalization(keras.layers.LayerNormalization):
    """Means over a narrow width are faster as matrix products than as a reduction and a broadcast."""

    def call(self, x: tf.Tensor) -> tf.Tensor:
        width = x.shape[-1]
        mean = np.full((width, width), 1 / width, np.float32)
        centred = x @ (np.eye(width, dtype=np.float32) - mean)
        z = centred * tf.math.rsqrt((centred * centred) @ mean + self.epsilon)
        return tf.nn.bias_add(z @ tf.linalg.diag(self.gamma), self.beta)
