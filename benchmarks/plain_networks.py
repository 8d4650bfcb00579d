"""The nine networks in stock Keras layers, as Javidi et al. describe them.

They are the baseline for the engine's speed, and in the tests the oracle for its layers.
"""

import keras
import numpy as np
from keras import layers


def mlp(x):
    x = layers.Flatten()(x)
    for rate in (0.1, 0.2, 0.3):
        x = layers.Dense(500, "relu")(layers.Dropout(rate)(x))
    return x


def normalised_convolution(x, filters, size):
    return layers.BatchNormalization(momentum=0.9)(layers.Conv1D(filters, size, padding="same", use_bias=False)(x))


def fcnn(x):
    for filters, size in ((128, 8), (256, 5), (128, 3)):
        x = layers.ReLU()(normalised_convolution(x, filters, size))
    return layers.GlobalAveragePooling1D()(x)


def resnet(x):
    for block in range(3):
        y = layers.ReLU()(normalised_convolution(x, 64, 8))
        y = layers.ReLU()(normalised_convolution(y, 64, 5))
        y = normalised_convolution(y, 64, 3)
        shortcut = layers.BatchNormalization(momentum=0.9)(x) if block else normalised_convolution(x, 64, 1)
        x = layers.ReLU()(y + shortcut)
    return layers.GlobalAveragePooling1D()(x)


def pooled_cnn(x, convolution, pooling):
    for number, filters in enumerate((32, 32, 32, 32, 64, 128), 1):
        x = convolution(filters, 3, padding="same", activation="relu")(x)
        if number in (2, 4):
            x = pooling(2, padding="same")(x)
    return x


def tsf_cnn(x):
    return layers.GlobalAveragePooling1D()(pooled_cnn(x, layers.Conv1D, layers.MaxPooling1D))


def gaf_cnn(x):
    return layers.GlobalAveragePooling2D()(pooled_cnn(x, layers.Conv2D, layers.MaxPooling2D))


def rnn_fcn(x):
    remembered = layers.Dropout(0.8)(layers.LSTM(8)(x))
    return layers.Concatenate()([fcnn(x), remembered])


def c_rnn(x):
    x = layers.Conv1D(32, 5, padding="same", activation="relu")(x)
    x = layers.Conv1D(64, 3, padding="same", activation="relu")(x)
    return layers.Dropout(0.5)(layers.LSTM(64)(layers.Dropout(0.1)(x)))


def transformer(x):
    angles = np.outer(np.arange(x.shape[1]), 10000 ** -np.linspace(0, 1, 8, endpoint=False))
    x = layers.Dense(16)(x) + np.stack([np.sin(angles), np.cos(angles)], 2).reshape(-1, 16).astype("float32")
    for _ in range(4):
        x = layers.LayerNormalization()(x + layers.Dropout(0.1)(layers.MultiHeadAttention(2, 8)(x, x)))
        x = layers.LayerNormalization()(x + layers.Dropout(0.1)(layers.Dense(16)(layers.Dense(32, "relu")(x))))
    return layers.GlobalAveragePooling1D()(x)


BODIES = {
    "mlp": mlp,
    "tsf_mlp": mlp,
    "fcnn": fcnn,
    "tsf_cnn": tsf_cnn,
    "gaf_cnn": gaf_cnn,
    "resnet": resnet,
    "rnn_fcn": rnn_fcn,
    "c_rnn": c_rnn,
    "transformer": transformer,
}


def build(name, row_shape):
    x = keras.Input(row_shape)
    return keras.Model(x, layers.Dense(2, "softmax")(BODIES[name](x)))
