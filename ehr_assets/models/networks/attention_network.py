"""The attention model's layers, and what each of its phases asks of them.

Only observed steps are fed in. A masked step would get weight zero and change nothing, so this is the same
model as one on the whole grid. There is no layer normalisation, which would blur a value's size.
"""

from dataclasses import dataclass

import keras
import tensorflow as tf

from ehr_assets.models.networks.blueprint import Blueprint, Tensors

MASKED = -1e30


class Linear(keras.layers.Layer):
    """A dense layer for matrices, which traces several times faster than Keras's own."""

    def __init__(self, n_inputs: int, n_outputs: int, gain: float = 1.0) -> None:
        super().__init__()
        spread = keras.initializers.RandomNormal(stddev=gain * n_inputs**-0.5)
        self.kernel = self.add_weight((n_inputs, n_outputs), spread)
        self.bias = self.add_weight((n_outputs,), "zeros")
        self.built = True

    def of(self, matrix: tf.Tensor) -> tf.Tensor:
        return tf.nn.bias_add(tf.matmul(matrix, self.kernel.value), self.bias.value)


class Block(keras.layers.Layer):
    """Self-attention and a feed-forward layer, each added to its input. It starts close to the identity."""

    def __init__(self, width: int, n_heads: int) -> None:
        super().__init__()
        self.width, self.n_heads = width, n_heads
        self.query, self.key, self.content = (Linear(width, width) for _ in range(3))
        self.mix = Linear(width, width, gain=0.1)
        self.hidden, self.back = Linear(width, width), Linear(width, width, gain=0.1)
        self.built = True

    def of(self, states: tf.Tensor, mask: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """New states, and weights as rows by heads by querying steps by steps."""
        head_width = self.width // self.n_heads
        by_head = [tf.shape(mask)[0], -1, self.n_heads, head_width]
        queries, keys, contents = (
            tf.transpose(tf.reshape(layer.of(states), by_head), [0, 2, 1, 3])
            for layer in (self.query, self.key, self.content)
        )
        weights = tf.nn.softmax(tf.matmul(queries * head_width**-0.5, keys, transpose_b=True) + mask)
        states += self.mix.of(tf.reshape(tf.transpose(weights @ contents, [0, 2, 1, 3]), [-1, self.width]))
        return states + self.back.of(tf.nn.relu(self.hidden.of(states))), weights


class Network(keras.Model):
    """A batch holds `values` (rows by steps by measures, NaN if missing) and the steps' `positions`."""

    def __init__(self, n_measures: int, width: int, n_heads: int, n_layers: int) -> None:
        super().__init__()
        self.n_measures, self.width, self.n_heads = n_measures, width, n_heads
        self.embedding = Linear(2 * n_measures, width)
        self.blocks = [Block(width, n_heads) for _ in range(n_layers)]
        self.forecast = Linear(width, n_measures, gain=0.1)
        # A head's query is the same for every row, so it and the keys' projection make one vector.
        self.scores = Linear(width, n_heads, gain=0.1)
        self.hidden = Linear(n_heads * width, width)
        self.risk = Linear(width, 1, gain=0.1)
        self.built = True

    def encode(self, batch: Tensors) -> tuple[tf.Tensor, list[tf.Tensor]]:
        """Each step's state, from it and the observed steps before it; and each layer's weights."""
        values = tf.reshape(batch["values"], [-1, self.n_measures])
        is_missing = tf.math.is_nan(values)
        inputs = tf.concat([tf.where(is_missing, 0.0, values), tf.cast(is_missing, tf.float32)], 1)
        states = self.embedding.of(inputs) + tf.reshape(batch["positions"], [-1, self.width])
        steps = tf.range(tf.shape(batch["values"])[1])
        is_seen = is_observed(batch)[:, None, None, :] & (steps <= steps[:, None])
        mask, weights = tf.where(is_seen, 0.0, MASKED), []
        for block in self.blocks:
            states, layer_weights = block.of(states, mask)
            weights.append(layer_weights)
        return states, weights

    def next_values(self, batch: Tensors) -> tf.Tensor:
        """At each step, a forecast of the next observed one."""
        return tf.reshape(self.forecast.of(self.encode(batch)[0]), tf.shape(batch["values"]))

    def classify(self, states: tf.Tensor, batch: Tensors) -> tuple[tf.Tensor, tf.Tensor]:
        """Log odds, and cross-attention as rows by heads by steps. An empty row attends to nothing."""
        n_rows, is_seen = tf.shape(batch["values"])[0], is_observed(batch)[:, None, :]
        scores = tf.transpose(tf.reshape(self.scores.of(states), [n_rows, -1, self.n_heads]), [0, 2, 1])
        weights = tf.nn.softmax(scores + tf.where(is_seen, 0.0, MASKED)) * tf.cast(is_seen, tf.float32)
        pooled = weights @ tf.reshape(states, [n_rows, -1, self.width])
        hidden = tf.nn.relu(self.hidden.of(tf.reshape(pooled, [-1, self.n_heads * self.width])))
        return tf.reshape(self.risk.of(hidden), [-1]), weights

    def label_variables(self) -> list[keras.Variable]:
        return [*self.scores.weights, *self.hidden.weights, *self.risk.weights]

    def next_value_variables(self) -> list[keras.Variable]:
        layers: list[keras.layers.Layer] = [self.embedding, *self.blocks, self.forecast]
        return [each for layer in layers for each in layer.weights]


def is_observed(batch: Tensors) -> tf.Tensor:
    """Rows by steps: whether any measure has a value."""
    return ~tf.reduce_all(tf.math.is_nan(batch["values"]), 2)


def squared_errors(forecasts: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
    """Each row's mean over the targets that are known, or zero if none is."""
    is_unknown = tf.math.is_nan(targets)
    is_known = tf.cast(~is_unknown, tf.float32)
    errors = tf.square(forecasts - tf.where(is_unknown, 0.0, targets)) * is_known
    return tf.reduce_sum(errors, [1, 2]) / tf.maximum(tf.reduce_sum(is_known, [1, 2]), 1.0)


@dataclass(frozen=True)
class Classifier(Blueprint):
    """The second phase: cross-attention learns the label, and self-attention stays as it was."""

    uses_xla = False

    n_measures: int
    width: int
    n_heads: int
    n_layers: int

    def build(self) -> keras.Model:
        return Network(self.n_measures, self.width, self.n_heads, self.n_layers)

    def gather(self, arrays: Tensors, rows: tf.Tensor) -> Tensors:
        """Each row's observed steps, then as much of the arrays' last, empty step as evens the rows out."""
        starts, ends = (
            tf.gather(arrays["offsets"], rows)[:, None],
            tf.gather(arrays["offsets"], rows + 1)[:, None],
        )
        slots = starts + tf.range(tf.maximum(tf.reduce_max(ends - starts), 1))
        slots = tf.where(slots < ends, slots, tf.size(arrays["steps"]) - 1)
        steps = tf.gather(arrays["steps"], slots)
        return {
            "values": tf.gather(arrays["values"], slots),
            "positions": tf.gather(arrays["positions"], steps),
            "n_steps": tf.shape(arrays["positions"])[0],
        }

    def outputs(self, model: keras.Model, batch: Tensors, training: bool) -> tf.Tensor:
        return model.classify(model.encode(batch)[0], batch)[0]

    def trained(self, model: keras.Model) -> list[keras.Variable]:
        return list(model.label_variables())


@dataclass(frozen=True)
class Forecaster(Classifier):
    """The first phase: self-attention learns the next observed value. It never reads the label."""

    def outputs(self, model: keras.Model, batch: Tensors, training: bool) -> tf.Tensor:
        return model.next_values(batch)

    def losses(self, outputs: tf.Tensor, batch: Tensors, labels: tf.Tensor) -> tf.Tensor:
        return squared_errors(outputs[:, :-1], batch["values"][:, 1:])

    def trained(self, model: keras.Model) -> list[keras.Variable]:
        return list(model.next_value_variables())


@dataclass(frozen=True)
class Weigher(Classifier):
    """Rows by steps by 2: the self- and cross-attention of each row's first observed step, its second, ..."""

    def outputs(self, model: keras.Model, batch: Tensors, training: bool) -> tf.Tensor:
        states, layers = model.encode(batch)
        is_query = tf.cast(is_observed(batch), tf.float32)[:, :, None]
        received = tf.reduce_sum(tf.reduce_mean(tf.concat(layers, 1), 1) * is_query, 1)
        received /= tf.maximum(tf.reduce_sum(is_query, 1), 1.0)
        weights = tf.stack([received, tf.reduce_mean(model.classify(states, batch)[1], 1)], 2)
        return tf.pad(weights, [[0, 0], [0, batch["n_steps"] - tf.shape(weights)[1]], [0, 0]])
