"""Which rows go into which batch. All batches have one size, so that one compiled step serves them all."""

import numpy as np


def deal(
    rows: np.ndarray, batch_size: int, lengths: np.ndarray | None, rng: np.random.Generator | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Row numbers as batches by `batch_size`, and which of them are real; shuffled if `rng` is given.

    The short batch is filled with repeats, not zeros, which would distort batch normalisation.
    """
    if rng:
        rows = rng.permutation(rows)
    if lengths is not None:
        # Longest first, so that the rows which fill the last batch are short.
        rows = rows[np.argsort(-lengths[rows].astype(np.int64), kind="stable")]
    n_spare = -len(rows) % batch_size
    batches = np.concatenate([rows, np.resize(rows[::-1], n_spare)]).astype(np.int32).reshape(-1, batch_size)
    is_real = np.arange(batches.size).reshape(batches.shape) < len(rows)
    order = rng.permutation(len(batches)) if rng else slice(None)
    return batches[order], is_real[order]
