"""What the engine needs to know about a network, and the rows that it is given."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import keras
import numpy as np
import tensorflow as tf

type Tensors = dict[str, tf.Tensor]


@dataclass(frozen=True)
class Rows:
    """A network's input, prepared."""

    n_rows: int
    arrays: dict[str, np.ndarray]
    """Whatever `Blueprint.gather` reads. Arrays that differ only in their first dimension share a trace."""
    lengths: np.ndarray | None = None
    """If given, each batch holds rows of about the same length."""


@dataclass(frozen=True)
class Blueprint(ABC):
    """A network and its loss. Subclasses are frozen dataclasses, and equal blueprints share their traces.

    Training in phases takes one blueprint a phase, each with the same `build`. All methods but `build` are
    traced without AutoGraph: use `tf.while_loop` and `tf.cond` on tensors.
    """

    @property
    def uses_xla(self) -> bool:
        """XLA compiles `outputs` and `losses` anew for each shape of batch, which takes a second or more."""
        return True

    @abstractmethod
    def build(self) -> keras.Model:
        """A model with all its weights made. Leave seeds unset: the engine seeds initialisers and dropout."""

    def gather(self, arrays: Tensors, rows: tf.Tensor) -> Tensors:
        """One batch, made outside XLA. `rows` is int32, always of the full batch size, and may repeat."""
        return {name: tf.gather(array, rows) for name, array in arrays.items()}

    def outputs(self, model: keras.Model, batch: Tensors, training: bool) -> tf.Tensor:
        """Rows first; by default, each row's log odds. For `predict`, the other dimensions must be fixed."""
        return model(batch, training=training)

    def losses(self, outputs: tf.Tensor, batch: Tensors, labels: tf.Tensor) -> tf.Tensor:
        """One loss a row. The engine weighs them, and in training adds the layers' regularisers."""
        return tf.nn.softplus(outputs) - labels * outputs

    def trained(self, model: keras.Model) -> list[keras.Variable]:
        """The variables that may change. The loss must depend on each."""
        return list(model.trainable_variables)
