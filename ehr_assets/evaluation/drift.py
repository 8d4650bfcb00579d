"""Whether the patients being scored still look like those that a model was trained on."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy import stats

from ehr_assets.base.disclosure import SMALL
from ehr_assets.base.shapes import Table

SCHEMA = pl.Schema({"subject": str, "name": str, "label": str, "statistic": float, "limit": float})
N_BINS = 10
MATERIAL_INDEX = 0.2
"""The usual mark of a population stability index that calls for a review."""
MATERIAL_UNSEEN_SHARE = 0.05
FALSE_ALARM_RATE = 0.01
"""The most that sampling noise may add, over all features together."""


def drift(reference: Table, current: Table, reference_scores: np.ndarray, current_scores: np.ndarray) -> pl.DataFrame:
    """A row for the score, one for unseen codes, and one a feature; none if either table is empty.

    Each limit is a material change plus what chance could give at these sample sizes. Both tables should
    hold all of their own columns, not only a model's.
    """
    rows = []
    if len(reference) and len(current):
        sizes = len(reference), len(current)
        tallies = [("score", "score", "Risk score", _tally(reference_scores, current_scores, sizes))]
        tallies += _feature_tallies(reference, current)
        n_bins = np.array([tally.shape[1] for *_, tally in tallies])
        # With no drift, the index is chi-squared times 1/n + 1/m.
        chance = stats.chi2.isf(FALSE_ALARM_RATE / len(tallies), np.maximum(n_bins - 1, 1))
        limits = MATERIAL_INDEX + chance * (1 / sizes[0] + 1 / sizes[1])
        rows = [(*about, _index(tally), limit) for (*about, tally), limit in zip(tallies, limits, strict=True)]
        rows.insert(1, ("unseen codes", "unseen_codes", "Codes never seen in training", *_unseen(reference, current)))
    frame = pl.DataFrame(rows, SCHEMA, orient="row")
    return frame.with_columns(has_drifted=pl.col("statistic") > pl.col("limit"))


def _feature_tallies(reference: Table, current: Table) -> Iterator[tuple[str, str, str, np.ndarray]]:
    before, after = reference.values.tocsc(), current.align(reference.features).values.tocsc()
    n_before, n_after = np.diff(before.indptr), np.diff(after.indptr)
    # A feature that a handful of patients have cannot show drift, and naming it would point to them.
    for i in np.flatnonzero((n_before > 0) & (np.maximum(n_before, n_after) > SMALL)):
        old, new = (columns.data[columns.indptr[i] : columns.indptr[i + 1]] for columns in (before, after))
        feature = reference.features[i]
        tally = _tally(old, new, (len(reference), len(current)))
        yield "feature", feature.name, feature.label or feature.name, tally


def _tally(old: np.ndarray, new: np.ndarray, sizes: tuple[int, int]) -> np.ndarray:
    """Each sample's rows in each bin. The last bin is for no entry: an unknown value, or an absent code."""
    edges = np.quantile(old, np.arange(1, N_BINS) / N_BINS, method="lower")
    # A value that is several deciles at once gets a bin to itself, so that a move either way is seen.
    tied = edges[1:][np.diff(edges) == 0]
    edges = np.union1d(edges, np.nextafter(tied, -np.inf))
    counts = np.array(
        [
            [*np.bincount(np.searchsorted(edges, values), minlength=len(edges) + 1), size - len(values)]
            for values, size in zip((old, new), sizes, strict=True)
        ]
    )
    return counts[:, counts.any(axis=0)]


def _index(tally: np.ndarray) -> float:
    """The population stability index. Half a row in each bin keeps an empty one finite."""
    old, new = (tally + 0.5) / (tally + 0.5).sum(axis=1, keepdims=True)
    return float((new - old) @ np.log(new / old))


def _unseen(reference: Table, current: Table) -> tuple[float, float]:
    """The share of current flags and counts that the reference never had, and its limit."""
    old, new = _entries_by_code(reference), _entries_by_code(current)
    n_old, n_new = max(sum(old.values()), 1), max(sum(new.values()), 1)
    share = sum(n for name, n in new.items() if not old.get(name)) / n_new
    # Codes that were seen once tell how often a new one turns up anyway (Good and Turing's estimate).
    expected = min((sum(n == 1 for n in old.values()) + 1) / n_old, 1)
    return share, MATERIAL_UNSEEN_SHARE + stats.binom.isf(FALSE_ALARM_RATE, n_new, expected) / n_new


def _entries_by_code(table: Table) -> dict[str, int]:
    counts = table.values.count_nonzero(axis=0).tolist()
    return {each.name: n for each, n in zip(table.features, counts, strict=True) if each.kind != "value"}
