"""Smoothing with span search, against a loop over patients that calls scikit-misc's LOESS for each span.

That library wraps the same Fortran as R's `loess`, and returns the smoother's trace with each fit. Both sides
use one core and smooth the same synthetic weights; compiling is not timed.
"""

import argparse
import itertools
import time

import numpy as np
from skmisc.loess import loess

from ehr_assets.features.loess import smooth


def synthetic_weights(n_series: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    lengths = rng.integers(11, 31, n_series)
    days = np.concatenate([730.0 + np.sort(rng.choice(3800, n, replace=False)) for n in lengths])
    weights_kg = 10 * np.exp(days / 3000) * np.repeat(rng.lognormal(0, 0.1, n_series), lengths)
    return days, weights_kg * rng.lognormal(0, 0.03, len(days)), np.concatenate([[0], lengths.cumsum()])


def library_search(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    n, lowest, best = len(x), np.inf, y
    for q in range(4, 95 * n // 100 + 1):
        model = loess(x, y, span=(q + 0.5) / n, degree=1, surface="direct", statistics="approximate")
        model.fit()
        fitted, trace = model.outputs.fitted_values, model.outputs.trace_hat
        if n - trace - 2 > 0:
            criterion = np.log(np.sum((y - fitted) ** 2) / (n - 1)) + 1 + 4 * (trace + 1) / (n - trace - 2)
            if criterion < lowest:
                lowest, best = criterion, fitted.copy()
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=10_000)
    x, y, offsets = synthetic_weights(parser.parse_args().series)
    smooth(x[: offsets[1]], y[: offsets[1]], offsets[:2])

    start = time.process_time()
    ours = smooth(x, y, offsets)
    middle = time.process_time()
    theirs = np.concatenate([library_search(x[a:b], y[a:b]) for a, b in itertools.pairwise(offsets)])
    our_seconds, their_seconds = middle - start, time.process_time() - middle

    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-6)
    print(f"{len(offsets) - 1:,} series of 11 to 30 points; differing by {np.abs(ours - theirs).max():.1e}")
    print(f"library loop {their_seconds:.3f} CPU s, ehr-assets {our_seconds:.3f} CPU s")
    print(f"ratio {their_seconds / our_seconds:.1f}")


if __name__ == "__main__":
    main()
