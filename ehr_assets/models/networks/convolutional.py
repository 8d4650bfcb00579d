"""The four convolutional networks of Javidi et al."""

from typing import Annotated, ClassVar

import keras
import numpy as np
from pydantic import Field, PositiveInt

from ehr_assets.models.networks.layers import (
    BatchNormalization,
    Bias,
    Convolution,
    MaxPooling,
    average_steps,
    steps_first,
)
from ehr_assets.models.networks.network import (
    FILTERS,
    KERNELS,
    IntervalNetwork,
    NetworkSettings,
    SeriesNetwork,
)
from ehr_assets.models.series_input import angular_field, shorten

type Three = tuple[PositiveInt, PositiveInt, PositiveInt]
type Six = Annotated[tuple[PositiveInt, ...], Field(min_length=6, max_length=6)]

MAX_IMAGE_STEPS = 32
"""A longer series is averaged down, since an image grows with the square of its length."""


class FCNN(SeriesNetwork):
    class Settings(NetworkSettings):
        filters: Three = (128, 256, 128)
        kernels: Three = (8, 5, 3)

    choices: ClassVar = {"filters": FILTERS, "kernels": KERNELS}

    @staticmethod
    def body(x: keras.KerasTensor, settings: Settings) -> keras.KerasTensor:
        x = steps_first(x)
        for n_filters, size in zip(settings.filters, settings.kernels, strict=True):
            x = keras.ops.relu(_normalised_convolution(x, n_filters, size))
        return average_steps(x)


class ResNet(SeriesNetwork):
    class Settings(NetworkSettings):
        filters: PositiveInt = 64
        kernels: Three = (8, 5, 3)
        """Within each of the three blocks."""

    choices: ClassVar = {"filters": FILTERS, "kernels": KERNELS}

    @staticmethod
    def body(x: keras.KerasTensor, settings: Settings) -> keras.KerasTensor:
        x = steps_first(x)
        for _ in range(3):
            shortcut = x
            for i, size in enumerate(settings.kernels):
                x = _normalised_convolution(keras.ops.relu(x) if i else x, settings.filters, size)
            if shortcut.shape[-1] != settings.filters:
                shortcut = Convolution(settings.filters, 1)(shortcut)
            x = keras.ops.relu(x + BatchNormalization()(shortcut))
        return average_steps(x)


class _PooledCNN(SeriesNetwork):
    class Settings(NetworkSettings):
        filters: Six = (32, 32, 32, 32, 64, 128)
        kernel: PositiveInt = 3

    choices: ClassVar = {"filters": FILTERS, "kernel": KERNELS}

    @staticmethod
    def body(x: keras.KerasTensor, settings: Settings) -> keras.KerasTensor:
        x = steps_first(x)
        for number, n_filters in enumerate(settings.filters, 1):
            x = Convolution(n_filters, settings.kernel)(x)
            # Pooling before the bias and the ReLU gives the same result from fewer values.
            x = keras.ops.relu(Bias()(MaxPooling()(x) if number in (2, 4) else x))
        return average_steps(x)


class TsfCNN(IntervalNetwork, _PooledCNN):
    pass


class GafCNN(_PooledCNN):
    def transform(self, channels: np.ndarray) -> np.ndarray:
        low, high = self.scaler.low, self.scaler.high
        z, masks = np.split(shorten(channels, MAX_IMAGE_STEPS), [len(low)], axis=2)
        shares = np.clip((z - low) / np.where(high > low, high - low, 1), 0, 1).astype(np.float32)
        if self.settings.gaps == "filled":
            return angular_field(2 * shares - 1)
        # On [-1, 1] a series and its negative have one field, so a centred series would lose its sign.
        return np.concatenate([angular_field(shares), masks[:, :, None] * masks[:, None]], axis=3)


def _normalised_convolution(x: keras.KerasTensor, n_filters: int, size: int) -> keras.KerasTensor:
    """It has no bias, which the normalisation would subtract again."""
    return BatchNormalization()(Convolution(n_filters, size)(x))
