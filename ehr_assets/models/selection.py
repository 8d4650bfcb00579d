"""Which features a model is given. Only its training rows decide."""

import numpy as np
from scipy.special import entr

from ehr_assets.base.shapes import Feature, Sample, Table, Visits


def seen(shape: Table | Visits) -> tuple[Feature, ...]:
    """The vocabulary: features that occur in these rows."""
    return tuple(shape.features[i] for i in np.flatnonzero(np.bincount(shape.values.indices, minlength=1)))


def information_gain(table: Table, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """What each feature tells of the label, in nats: by its presence, or for a value by being above its mean."""
    values = table.values
    n_features = values.shape[1]
    n_present = np.bincount(values.indices, minlength=n_features)
    means = np.bincount(values.indices, values.data, n_features) / np.maximum(n_present, 1)
    is_value = np.array([feature.kind == "value" for feature in table.features], bool)
    is_on = values.copy()
    is_on.data = (values.data > np.where(is_value, means, 0)[values.indices]).astype(np.float64)

    by_class = np.stack([weights * (labels == 0), weights * (labels == 1)]) / weights.sum()
    on = by_class @ is_on
    off = np.maximum(by_class.sum(1, keepdims=True) - on, 0)
    remaining = sum(entr(side).sum(0) - entr(side.sum(0)) for side in (on, off))
    return entr(by_class.sum(1)).sum() - remaining


def most_informative(train: Sample, n_features: int) -> set[str]:
    table = train.inputs.table
    assert table is not None
    gains = information_gain(table, train.labels, train.weights).round(12)
    return {table.features[i].name for i in np.argsort(-gains, kind="stable")[:n_features]}
