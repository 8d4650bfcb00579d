"""Local linear regression with tricube weights, for many series at once.

The tricube is a polynomial: (1 - u^3)^3 = 1 - 3 u^3 + 3 u^6 - u^9, with u the distance over the radius. So
running sums over a point's neighbours, nearest first, give its fit at every span in one sweep, and the whole
span search takes n^2 steps, not n^3.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

LONGEST_LEFT_ALONE = 10
FEWEST_NEIGHBOURS = 4


def smooth(x: np.ndarray, y: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Fitted values, at the span that minimises each series' corrected AIC, as defined by R's `loess.as`.

    Series `i` is `offsets[i]:offsets[i + 1]`, and its `x` increases strictly. One of ten points or fewer
    stays as it is.
    """
    if len(x) != len(y) or offsets[0] != 0 or offsets[-1] != len(x) or (np.diff(offsets) < 0).any():
        raise ValueError("offsets must rise from 0 to the length of x and y")
    fitted = np.array(y, np.float64)
    _smooth_in_place(np.array(x, np.float64), fitted, np.array(offsets, np.int64))
    return fitted


def fit(x: np.ndarray, y: np.ndarray, n_neighbours: int) -> np.ndarray:
    """Fitted values of one series over each point's `n_neighbours` nearest, itself included."""
    if not 2 <= n_neighbours <= len(x) == len(y):
        raise ValueError("n_neighbours must be from 2 to the length of x and y")
    return y + _best_shifts(np.array(x, np.float64), np.array(y, np.float64), n_neighbours, n_neighbours)


def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Numba caches beside the source or else in the user's home, and refuses if it can write to neither."""
    try:
        return numba.njit(function, cache=True, nogil=True, error_model="numpy")
    except RuntimeError:
        return numba.njit(function, nogil=True, error_model="numpy")


@_compiled
def _smooth_in_place(x: np.ndarray, y: np.ndarray, offsets: np.ndarray) -> None:
    for series in range(len(offsets) - 1):
        start, stop = offsets[series], offsets[series + 1]
        if stop - start > LONGEST_LEFT_ALONE:
            most = 95 * (stop - start) // 100
            for i, shift in enumerate(_best_shifts(x[start:stop], y[start:stop], FEWEST_NEIGHBOURS, most)):
                y[start + i] += shift


@_compiled
def _best_shifts(x: np.ndarray, y: np.ndarray, fewest: int, most: int) -> np.ndarray:
    """Fit minus value at each point, for the best number of neighbours, or the most if none can be scored."""
    n = len(x)
    lefts = np.arange(n) - 1
    work = np.zeros((25, n))
    sums, dx, dy, shifts, leverages, best = work[:20], work[20], work[21], work[22], work[23], work[24]
    lowest = np.inf
    for q in range(2, most + 1):
        for i in range(n):
            left, right = lefts[i], lefts[i] + q
            is_nearer = x[i] - x[max(left, 0)] <= x[min(right, n - 1)] - x[i]
            is_left = (right == n) | ((left >= 0) & is_nearer)
            nearest = left if is_left else right
            lefts[i] -= is_left
            dx[i], dy[i] = x[nearest] - x[i], y[nearest] - y[i]

        # The q-th nearest point sets the radius and so has no weight: it joins the sums after the fit.
        if q >= fewest:
            _fit_lines(sums, dx, shifts, leverages)
            criterion = _corrected_aic(shifts, leverages)
            if criterion < lowest or lowest == np.inf:
                lowest = criterion
                for i in range(n):
                    best[i] = shifts[i]
        _add_neighbours(sums, dx, dy)
    return best


@_compiled
def _add_neighbours(sums: np.ndarray, dx: np.ndarray, dy: np.ndarray) -> None:
    """Sums 1, dx, dx^2, dy and dx dy in five rows, for each of distance to the powers 0, 3, 6 and 9."""
    for power in range(4):
        row = 5 * power
        for i in range(len(dx)):
            cube = abs(dx[i]) * dx[i] * dx[i]
            factor = (cube if power > 0 else 1) * (cube if power > 1 else 1) * (cube if power > 2 else 1)
            sums[row, i] += factor
            sums[row + 1, i] += factor * dx[i]
            sums[row + 2, i] += factor * dx[i] * dx[i]
            sums[row + 3, i] += factor * dy[i]
            sums[row + 4, i] += factor * dx[i] * dy[i]


@_compiled
def _fit_lines(sums: np.ndarray, radii: np.ndarray, shifts: np.ndarray, leverages: np.ndarray) -> None:
    """Weighted least squares about each point, which is at the origin with weight 1."""

    def weighted(row: int, i: int, u: float) -> float:
        return sums[row, i] - u * (3 * sums[row + 5, i] - u * (3 * sums[row + 10, i] - u * sums[row + 15, i]))

    for i in range(len(radii)):
        u = 1 / (abs(radii[i]) * radii[i] * radii[i])
        w, wx, wxx = 1 + weighted(0, i, u), weighted(1, i, u), weighted(2, i, u)
        wy, wxy = weighted(3, i, u), weighted(4, i, u)
        determinant = w * wxx - wx * wx
        inverse = 1 / determinant
        shifts[i] = (wxx * wy - wx * wxy) * inverse if determinant > 0 else 0
        leverages[i] = wxx * inverse if determinant > 0 else 1


@_compiled
def _corrected_aic(residuals: np.ndarray, leverages: np.ndarray) -> float:
    n, squares, trace = len(residuals), 0.0, 0.0
    for i in range(n):
        squares += residuals[i] * residuals[i]
        trace += leverages[i]
    freedom = n - trace - 2
    return np.log(squares / (n - 1)) + 1 + 4 * (trace + 1) / freedom if freedom > 0 else np.inf
