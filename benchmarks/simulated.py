"""Simulated cohorts, split as Javidi et al. split them, for the benchmarks of the networks."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_auc_score

from ehr_assets.base.shapes import Sample
from ehr_assets.models.registry import MODELS
from ehr_assets.simulation.cohorts import balance, simulate
from ehr_assets.simulation.references import built_in

NETWORKS = [name for name, entry in MODELS.items() if entry.is_network and name not in ("gru", "attention")]


@dataclass(frozen=True)
class Split:
    train: Sample
    test: Sample
    ceiling_auc: float

    def auc(self, scores):
        return float(roc_auc_score(self.test.labels, scores))


def split(condition, number):
    """70/30, with the training controls cut to match the cases. The number picks the reference and seed."""
    references = list(built_in().values())
    cohort = simulate(condition, references[number % len(references)], seed=number)
    sample = cohort.sample
    is_test = sample.inner_folds(10, number) < 3
    train = sample.take(balance(sample.labels, np.flatnonzero(~is_test), number))
    ceiling_auc = roc_auc_score(sample.labels[is_test], cohort.ceiling_scores[is_test])
    return Split(train, sample.take(np.flatnonzero(is_test)), float(ceiling_auc))
