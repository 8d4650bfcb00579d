"""Finds the events that may be duplicates, without sorting or grouping the events themselves."""

import math

import numpy as np
import polars as pl

from ehr_assets.base import db

ROWS_PER_PASS = 64_000_000
"""Half a gigabyte of hashes."""


def repeated_hashes(con: db.Connection, n_rows: int) -> pl.DataFrame:
    """Each `fact_hash` that occurs more than once among the `n_rows` of `converted_events`."""
    n_buckets = max(1, math.ceil(n_rows / ROWS_PER_PASS))
    repeated = []
    for bucket in range(n_buckets):
        hashes = db.frame(con, "qc/fact_hashes", bucket=bucket, n_buckets=n_buckets).to_series()
        ordered = hashes.to_numpy(writable=True)
        del hashes
        ordered.sort()
        repeated.append(np.unique(ordered[1:][ordered[1:] == ordered[:-1]]))
    return pl.DataFrame({"fact_hash": np.concatenate(repeated)})
