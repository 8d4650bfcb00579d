"""The GRU's weights and batches. A visit's input is the sum of its features' embeddings, never dense."""

from dataclasses import dataclass

import keras
import numpy as np
import tensorflow as tf
from scipy import sparse

from ehr_assets.models.networks.blueprint import Blueprint, Rows, Tensors
from ehr_assets.models.networks.gru_recurrence import last_states


def as_rows(values: sparse.csr_array, offsets: np.ndarray, n_units: int) -> Rows:
    """A row with no visits is given an empty one: TensorFlow's CSR product crashes on a matrix of no rows."""
    n_visits = np.diff(offsets)
    missing = offsets[:-1][n_visits == 0]
    arrays = {
        "features": values.indices,
        "feature_offsets": np.insert(values.indptr, missing, values.indptr[missing]),
        "visit_offsets": np.append(0, np.cumsum(np.maximum(n_visits, 1))),
        "n_units": np.array([n_units]),
    }
    # Only roughly by length: the sick visit more, and batches of one length would differ in their risk.
    lengths = np.log2(1 + n_visits).astype(np.int32)
    return Rows(len(lengths), {name: array.astype(np.int32) for name, array in arrays.items()}, lengths)


class Network(keras.Model):
    """All zeros until it is given weights. The gates' axis holds update, reset and candidate."""

    def __init__(self, max_features: int, max_units: int, l2: float) -> None:
        super().__init__()
        penalised = {"initializer": "zeros", "regularizer": lambda weight: 2 * l2 * tf.nn.l2_loss(weight)}
        self.embeddings = self.add_weight((max_features, 3, max_units), **penalised)
        self.recurrent = self.add_weight((max_units, 3, max_units), **penalised)
        self.gate_biases = self.add_weight((1, 3, max_units), "zeros")
        self.slopes = self.add_weight((max_units,), **penalised)
        self.intercept = self.add_weight((), "zeros")
        self.built = True

    def project(self, batch: Tensors) -> tf.Tensor:
        """What each visit sends to the gates."""
        sums = _embedding_sums(in_use(self.embeddings, batch), batch)
        return tf.nn.bias_add(sums, in_use(self.gate_biases, batch)[0])

    def log_odds(self, projected: tf.Tensor, batch: Tensors) -> tf.Tensor:
        """Of the packed rows, longest first."""
        n_units = batch["n_units"]
        states = last_states(projected, in_use(self.recurrent, batch)[:n_units], batch["n_active"])
        return tf.reduce_sum(states * self.slopes.value[:n_units], 1) + self.intercept


def in_use(weight: keras.Variable, batch: Tensors) -> tf.Tensor:
    """The three gates side by side, without the spare units."""
    return tf.reshape(tf.slice(weight.value, [0, 0, 0], [-1, -1, batch["n_units"]]), [weight.shape[0], -1])


def _embedding_sums(embeddings: tf.Tensor, batch: Tensors) -> tf.Tensor:
    """By CSR products, which with their gradient take a quarter of the time of `tf.sparse`'s sums."""
    flags = tf.raw_ops.SparseTensorToCSRSparseMatrix(
        indices=batch["entries"],
        values=tf.ones(tf.shape(batch["entries"])[:1]),
        dense_shape=[tf.size(batch["owners"], tf.int64), embeddings.shape[0]],
    )

    def gradient(d_sums: tf.Tensor) -> tf.Tensor:
        transposed = tf.raw_ops.SparseMatrixTranspose(input=flags, type=tf.float32)
        return tf.raw_ops.SparseMatrixMatMul(a=transposed, b=d_sums)

    sums = tf.custom_gradient(lambda matrix: (tf.raw_ops.SparseMatrixMatMul(a=flags, b=matrix), gradient))
    return sums(embeddings)


@dataclass(frozen=True)
class Classifier(Blueprint):
    """Its weights have room to spare, so that vocabularies of about the same size share one trace."""

    uses_xla = False

    max_features: int
    max_units: int
    l2: float

    def build(self) -> keras.Model:
        return Network(self.max_features, self.max_units, self.l2)

    def gather(self, arrays: Tensors, rows: tf.Tensor) -> Tensors:
        """Packs the rows' visits as `last_states` needs them, and lists the (visit, feature) pairs."""
        # A lone row is repeated to fill its batch, and may have thousands of visits.
        rows, copies = tf.unique(rows)
        ends = tf.gather(arrays["visit_offsets"], rows + 1)
        lengths, order = tf.math.top_k(ends - tf.gather(arrays["visit_offsets"], rows), tf.size(rows))
        steps_left = tf.range(lengths[0], 0, -1)[:, None]
        is_active = steps_left <= lengths
        visits = tf.boolean_mask(tf.gather(ends, order) - steps_left, is_active)
        offsets = arrays["feature_offsets"]
        entries = tf.ragged.range(tf.gather(offsets, visits), tf.gather(offsets, visits + 1))
        features = tf.cast(tf.gather(arrays["features"], entries.values), tf.int64)
        return {
            "entries": tf.stack([entries.value_rowids(), features], 1),
            "owners": tf.cast(tf.where(is_active)[:, 1], tf.int32),
            "places": tf.gather(tf.math.invert_permutation(order), copies),
            "n_active": tf.reduce_sum(tf.cast(is_active, tf.int32), 1),
            "n_units": arrays["n_units"][0],
        }

    def outputs(self, model: keras.Model, batch: Tensors, training: bool) -> tf.Tensor:
        return tf.gather(model.log_odds(model.project(batch), batch), batch["places"])


@dataclass(frozen=True)
class Attribution(Classifier):
    """Rows by `max_features`: the log odds' slope in each feature, summed over the visits that have it."""

    def outputs(self, model: keras.Model, batch: Tensors, training: bool) -> tf.Tensor:
        projected = model.project(batch)
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(projected)
            log_odds = model.log_odds(projected, batch)
        visits, features = tf.unstack(tf.cast(batch["entries"], tf.int32), axis=1)
        slopes = tf.gather(tape.gradient(log_odds, projected), visits)
        parts = tf.reduce_sum(slopes * tf.gather(in_use(model.embeddings, batch), features), 1)
        cells = tf.stack([tf.gather(batch["owners"], visits), features], 1)
        return tf.gather(tf.scatter_nd(cells, parts, [tf.size(log_odds), self.max_features]), batch["places"])
