"""The multilayer perceptron of Wang et al., on the series or on summaries of its intervals."""

from typing import ClassVar

import keras
from pydantic import PositiveInt

from ehr_assets.models.networks.layers import Dropout
from ehr_assets.models.networks.network import (
    DENSE_UNITS,
    DROPOUTS,
    IntervalNetwork,
    NetworkSettings,
    Rate,
    SeriesNetwork,
)


class MLP(SeriesNetwork):
    class Settings(NetworkSettings):
        units: tuple[PositiveInt, PositiveInt, PositiveInt] = (500, 500, 500)
        dropout: tuple[Rate, Rate, Rate] = (0.1, 0.2, 0.3)
        """Before each hidden layer."""

    choices: ClassVar = {"units": DENSE_UNITS, "dropout": DROPOUTS}
    uses_xla = False

    @staticmethod
    def body(x: keras.KerasTensor, settings: Settings) -> keras.KerasTensor:
        x = keras.layers.Flatten()(x)
        for n_units, rate in zip(settings.units, settings.dropout, strict=True):
            x = keras.layers.Dense(n_units, "relu")(Dropout(rate)(x))
        return x


class TsfMLP(IntervalNetwork, MLP):
    pass
