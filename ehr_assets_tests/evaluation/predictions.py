"""Simulated held-out predictions whose true risks are known."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
from scipy.special import expit


def simulate(n_patients, seed, *, max_rows=5, is_weighted=True):
    """Model `good` scores the true risk and `noisy` blurs it. A patient's rows are much alike."""
    rng = np.random.default_rng(seed)
    patient = np.repeat(np.arange(n_patients), rng.integers(1, max_rows + 1, n_patients))
    n_rows = len(patient)
    log_odds = -1.2 + rng.normal(0, 1.2, n_patients)[patient] + rng.normal(0, 0.4, n_rows)
    luck = np.where(rng.random(n_rows) < 0.8, rng.random(n_patients)[patient], rng.random(n_rows))
    rows = pl.DataFrame(
        {
            "patient_id": patient,
            "fold": patient % 3,
            "label": (luck < expit(log_odds)).astype(np.int8),
            "weight": rng.uniform(1, 3, n_rows) if is_weighted else np.ones(n_rows),
            "sex": np.array(["female", "male"])[patient % 2],
        }
    ).with_columns(
        pl.col("patient_id", "fold").cast(pl.String),
        repeat=0,
        index_time=datetime(2020, 1, 1) + timedelta(days=30) * pl.int_range(pl.len()).over("patient_id"),
        threshold=0.3,
    )
    scores = {"good": log_odds, "noisy": log_odds + rng.normal(0, 1, n_patients)[patient]}
    return pl.concat(rows.with_columns(model=pl.lit(name), score=expit(each)) for name, each in scores.items())
