"""Weights that let the rows with a known label stand for those who were lost."""

import numpy as np


def inverse_censoring_weights(times: np.ndarray, is_censored: np.ndarray) -> np.ndarray:
    """1 / G(t-) at each row's own time, where G is the reverse Kaplan-Meier curve.

    Outcomes win ties: a row that resolves at a time is no longer at risk of being censored then.
    """
    distinct, position = np.unique(times, return_inverse=True)
    n_censored = np.bincount(position, is_censored, len(distinct))
    n_later = len(times) - np.cumsum(np.bincount(position, minlength=len(distinct)))
    uncensored = np.cumprod(1 - n_censored / np.maximum(n_later + n_censored, 1))
    return 1 / np.concatenate([[1.0], uncensored])[position]
