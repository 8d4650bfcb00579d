"""The two networks of Javidi et al. that pair convolutions with an LSTM."""

from typing import ClassVar

import keras
from pydantic import PositiveInt

from ehr_assets.models.networks.convolutional import FCNN
from ehr_assets.models.networks.layers import LSTM, Bias, Convolution, Dropout, steps_first
from ehr_assets.models.networks.network import (
    DROPOUTS,
    FILTERS,
    KERNELS,
    LSTM_UNITS,
    NetworkSettings,
    Rate,
    SeriesNetwork,
)


class RnnFCN(SeriesNetwork):
    """An LSTM beside the FCNN. The paper gives no size for it; these are those of Karim et al. 2018."""

    class Settings(FCNN.Settings):
        lstm_units: PositiveInt = 8
        dropout: Rate = 0.8

    choices: ClassVar = {**FCNN.choices, "lstm_units": LSTM_UNITS, "dropout": DROPOUTS}

    @staticmethod
    def body(x: keras.KerasTensor, settings: Settings) -> keras.KerasTensor:
        # The stock layer, since the convolutions gain more from XLA than this small LSTM does from fusing.
        remembered = Dropout(settings.dropout)(keras.layers.LSTM(settings.lstm_units, use_cudnn=False)(x))
        return keras.ops.concatenate([FCNN.body(x, settings), remembered], axis=1)


class CRNN(SeriesNetwork):
    class Settings(NetworkSettings):
        filters: tuple[PositiveInt, PositiveInt] = (32, 64)
        kernels: tuple[PositiveInt, PositiveInt] = (5, 3)
        lstm_units: PositiveInt = 64
        dropout: tuple[Rate, Rate] = (0.1, 0.5)
        """Before the LSTM and after it."""

    choices: ClassVar = {
        "filters": FILTERS,
        "kernels": KERNELS,
        "lstm_units": LSTM_UNITS,
        "dropout": DROPOUTS,
    }
    uses_xla = False

    @staticmethod
    def body(x: keras.KerasTensor, settings: Settings) -> keras.KerasTensor:
        x = steps_first(x)
        for n_filters, size in zip(settings.filters, settings.kernels, strict=True):
            x = keras.ops.relu(Bias()(Convolution(n_filters, size)(x)))
        before, after = settings.dropout
        return Dropout(after)(LSTM(settings.lstm_units)(Dropout(before)(x)))
