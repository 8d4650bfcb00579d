"""ROC, precision-recall, calibration and decision curves, binned so that no patient can be read off them."""

from bisect import bisect_left
from itertools import pairwise

import numpy as np
import polars as pl

from ehr_assets.base.disclosure import SMALL, Disclosure
from ehr_assets.evaluation.bootstrap import number_patients
from ehr_assets.evaluation.ranking import ratio
from ehr_assets.evaluation.rows import count_rows

TABLE_THRESHOLDS = np.array([1, 2, 5, 10, 20, 30, 50, 100, 150, *range(200, 1000, 100)]) / 1000
DECISION_THRESHOLDS = np.array([*range(1, 10), *range(10, 1000, 10)]) / 1000
N_STEPS = 100
N_CALIBRATION_BINS = 10

COLUMNS: dict[str, dict[str, type]] = {
    "roc": dict.fromkeys(["false_positive_rate", "sensitivity"], float),
    "precision_recall": dict.fromkeys(["recall", "precision"], float),
    "calibration": {"predicted": float, "observed": float, "n_rows": int},
    "decision": dict.fromkeys(["threshold", "net_benefit", "treat_all"], float),
    "thresholds": dict.fromkeys(["threshold", "sensitivity", "specificity", "ppv", "npv", "share_flagged"], float),
}


def curves(predictions: pl.DataFrame, disclosure: Disclosure) -> dict[str, pl.DataFrame]:
    """The tables in `COLUMNS`, each with a `model` column, with folds and repeats pooled.

    All of a model's tables cut its rows at the same places, each more than 10 patients from the next, so that
    setting one table against another reveals no more. A threshold that would cut closer is left out.
    """
    tables = {name: [pl.DataFrame(schema={"model": str} | columns)] for name, columns in COLUMNS.items()}
    ordered = number_patients(predictions).sort("score", "patient", "label", "weight", descending=True)
    for (model,), rows in sorted(ordered.partition_by("model", as_dict=True).items()):
        steps = _Steps(rows, min_patients=1 if disclosure.is_exact else SMALL + 1)
        if steps.is_enough(0, len(rows)):
            for name, frame in steps.tables().items():
                tables[name].append(frame.select(pl.lit(model).alias("model"), *COLUMNS[name]))
    return {name: pl.concat(frames).fill_nan(None) for name, frames in tables.items()}


class _Steps:
    """One model's rows from the highest score down. A cut is the number of rows flagged."""

    def __init__(self, rows: pl.DataFrame, min_patients: int) -> None:
        self.rows, self.min_patients, self.patients = rows, min_patients, rows["patient"].to_numpy()
        labels, scores, weights = rows.select("label", "score", "weight").cast(pl.Float64).to_numpy().T
        self.negated_scores = -scores
        shares = weights / weights.sum()
        self.true, self.false, self.expected = (
            np.cumulative_sum(shares * each, include_initial=True) for each in (labels, 1 - labels, scores)
        )
        # Even steps among cases too, since a rare outcome's curve is drawn by the top few rows.
        even = [each[:: max(len(each) // N_STEPS, 1)] for each in (scores[labels == 1], scores)]
        deciles = np.quantile(scores, np.arange(1, N_CALIBRATION_BINS) / N_CALIBRATION_BINS)
        self.cuts = self._spaced(np.concatenate([TABLE_THRESHOLDS, deciles, DECISION_THRESHOLDS, *even]))

    def is_enough(self, start: int, end: int) -> bool:
        between = self.patients[start:end]
        return any(len(np.unique(some)) >= self.min_patients for some in (between[:200], between))

    def tables(self) -> dict[str, pl.DataFrame]:
        steps = self._at(self.cuts)
        if not (self.true[-1] and self.false[-1]):
            steps = steps.clear()
        odds = pl.col("threshold") / (1 - pl.col("threshold"))
        return {
            "roc": steps.with_columns(false_positive_rate=1 - pl.col("specificity")),
            "precision_recall": steps[1:].rename({"sensitivity": "recall", "ppv": "precision"}),
            "calibration": self._calibration(),
            "decision": self._at_thresholds(DECISION_THRESHOLDS).with_columns(
                net_benefit=pl.col("true") - pl.col("false") * odds,
                treat_all=float(self.true[-1]) - float(self.false[-1]) * odds,
            ),
            "thresholds": self._at_thresholds(TABLE_THRESHOLDS).filter(
                pl.col("cut").is_between(0, len(self.rows), closed="none")
            ),
        }

    def _flagged(self, thresholds: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.negated_scores, -thresholds, "right")

    def _spaced(self, thresholds: np.ndarray) -> np.ndarray:
        """The cuts that leave enough patients on both sides; an earlier threshold has the first claim."""
        cuts = [0, len(self.rows)]
        for cut in self._flagged(thresholds):
            at = bisect_left(cuts, cut)
            if cuts[at] != cut and self.is_enough(cuts[at - 1], cut) and self.is_enough(cut, cuts[at]):
                cuts.insert(at, cut)
        return np.array(cuts)

    def _at(self, cuts: np.ndarray) -> pl.DataFrame:
        true, false, cases, controls = self.true[cuts], self.false[cuts], self.true[-1], self.false[-1]
        return pl.DataFrame(
            {
                "cut": cuts,
                "true": true,
                "false": false,
                "sensitivity": ratio(true, cases),
                "specificity": ratio(controls - false, controls),
                "ppv": ratio(true, true + false),
                "npv": ratio(controls - false, (controls - false) + (cases - true)),
                "share_flagged": true + false,
            }
        )

    def _at_thresholds(self, thresholds: np.ndarray) -> pl.DataFrame:
        kept = thresholds[np.isin(self._flagged(thresholds), self.cuts)]
        return self._at(self._flagged(kept)).with_columns(threshold=kept)

    def _calibration(self) -> pl.DataFrame:
        """Bins at the cuts nearest to each tenth of the rows, from the lowest risk up."""
        tenths = np.linspace(0, len(self.rows), N_CALIBRATION_BINS + 1)
        edges = np.unique(self.cuts[abs(self.cuts - tenths[:, None]).argmin(axis=1)])
        sizes = np.diff((self.true + self.false)[edges])
        return pl.DataFrame(
            {
                "predicted": ratio(np.diff(self.expected[edges]), sizes),
                "observed": ratio(np.diff(self.true[edges]), sizes),
                "n_rows": [count_rows(self.rows[start:end])[0] for start, end in pairwise(edges)],
            }
        ).reverse()
