import numba
import numpy as np
import polars as pl
import pytest

from ehr_assets.features import loess
from ehr_assets_tests.tables import shared


def hat_matrix(x, q):
    rows = []
    for centre in x:
        distance = np.abs(x - centre)
        root_weight = np.clip(1 - (distance / np.sort(distance)[q - 1]) ** 3, 0, None) ** 1.5
        rows.append(np.linalg.pinv(np.c_[root_weight, root_weight * (x - centre)])[0] * root_weight)
    return np.array(rows)


def plain_search(x, y):
    n, candidates = len(x), []
    for q in range(4, int(0.95 * n + 1e-9) + 1):
        hat = hat_matrix(x, q)
        t, rss = np.trace(hat), np.sum((y - hat @ y) ** 2)
        if n - t - 2 > 0:
            candidates.append((np.log(rss / (n - 1)) + 1 + 4 * (t + 1) / (n - t - 2), q))
    return hat_matrix(x, min(candidates)[1]) @ y


def smooth_one(x, y):
    return loess.smooth(x, y, np.array([0, len(x)]))


def test_fixed_spans_match_r():
    folder = shared("oracles/loess")
    series, fitted = pl.read_csv(folder / "series.csv"), pl.read_csv(folder / "fitted.csv.gz")
    fits = pl.read_csv(folder / "fits.csv", infer_schema_length=None)
    fits = fits.filter(fn="loess", degree=1, surface="direct", warnings=0)

    assert len(fits) == 149
    for fit, number, span in fits["fit", "series", "span"].rows():
        points = series.filter(series=number)
        ours = loess.fit(points["x"].to_numpy(), points["y"].to_numpy(), int(span * len(points)))
        np.testing.assert_allclose(ours, fitted.filter(fit=fit)["fitted"], rtol=0, atol=1e-4)


@pytest.mark.parametrize("gaps", [range(1, 400), [365], [1, 1, 2, 3000]], ids=["uneven", "even", "clustered"])
def test_the_search_matches_plain_least_squares(gaps):
    rng = np.random.default_rng(0)
    for n in [11, 12, 13, 15, 20, 21, 30, 40]:
        x = 18_000.0 + rng.choice(gaps, n).cumsum()
        y = 100 + 20 * np.sin(6 * np.arange(n) / n) + rng.normal(0, rng.choice([0.1, 2, 20]), n)
        np.testing.assert_allclose(smooth_one(x, y), plain_search(x, y), rtol=0, atol=1e-6)


def test_series_are_smoothed_alone_and_short_ones_not_at_all():
    rng = np.random.default_rng(1)
    offsets = np.cumsum([0, 0, 1, 10, 11, 0, 25])
    x, y = np.arange(47.0), rng.normal(size=47)

    fitted = loess.smooth(x, y, offsets)

    assert (fitted[:11] == y[:11]).all()
    assert (fitted[11:] != y[11:]).all()
    assert (fitted[11:] == np.r_[smooth_one(x[11:22], y[11:22]), smooth_one(x[22:], y[22:])]).all()


@pytest.mark.parametrize("slope", [0, 0.02])
def test_a_line_of_thousands_of_points_is_its_own_fit(slope):
    x = np.random.default_rng(2).integers(1, 9, 2000).cumsum()

    np.testing.assert_allclose(smooth_one(x, 70 + slope * x), 70 + slope * x, rtol=1e-10)


def test_offsets_past_the_end_are_refused():
    with pytest.raises(ValueError, match="offsets"):
        loess.smooth(np.arange(5), np.arange(5), np.array([0, 20]))


def test_code_compiles_where_there_is_nowhere_to_cache_it():
    fileless = eval("lambda x: x + 1")
    with pytest.raises(RuntimeError, match="cannot cache"):
        numba.njit(fileless, cache=True)

    assert loess._compiled(fileless)(1) == 2
