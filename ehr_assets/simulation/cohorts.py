"""Simulated cohorts. Each series is a curve moved along one direction by one random number, its shift."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from ehr_assets.base import seeds
from ehr_assets.base.shapes import Feature, Inputs, Sample, Series
from ehr_assets.simulation.grid import Condition, Irregularity, Kind

POLYNOMIAL_DEGREE = 9


@dataclass(frozen=True)
class Cohort:
    sample: Sample
    ceiling_scores: np.ndarray
    """Each series' true log likelihood ratio, given its observed points. No model can rank better."""
    overlap: float
    """The share of series whose shift lies in the range common to both classes."""


def simulate(condition: Condition, reference: np.ndarray, seed: int, n_controls: int = 2000) -> Cohort:
    """Shifts are N(0, d^2) in controls and N(e + d, d^2) in cases, for effect `e` and dispersion `d`."""
    rng = np.random.default_rng(seeds.derive(seed, "simulate", condition.key, reference.round(6).tolist()))
    n_cases = max(1, round(n_controls * condition.imbalance))
    labels = rng.permutation(np.repeat([0, 1], [n_controls, n_cases]))
    case_shift = condition.effect + condition.dispersion
    shifts = rng.normal(labels * case_shift, condition.dispersion)

    curve, direction = _curve_and_direction(condition.kind, reference)
    values = curve + np.outer(shifts, direction) + rng.normal(0, condition.noise, (len(labels), len(curve)))
    is_seen = _observed_points(condition, values, rng)

    # The mask depends on observed values alone, so it cancels from the ratio and the Gaussian form is exact.
    projection = (is_seen * (values - curve)) @ direction
    information = is_seen @ direction**2
    variance = condition.dispersion**2 * information + condition.noise**2
    ceiling_scores = case_shift * (projection - case_shift * information / 2) / variance

    gappy = np.where(is_seen, values, np.nan).astype(np.float32)
    series = Series(gappy[:, :, None], (Feature("value", "Simulated measure"),))
    sample = Sample(Inputs(series=series), labels, np.ones(len(labels)), np.arange(len(labels)).astype(str))
    return Cohort(sample, ceiling_scores, _overlap(shifts, labels))


def best_auc(effect: float, dispersion: float) -> float:
    """The ceiling in closed form. Without noise, one point gives the shift away, whatever else is missing."""
    return float(ndtr((1 + effect / dispersion) / np.sqrt(2)))


def balance(labels: np.ndarray, rows: np.ndarray, seed: int) -> np.ndarray:
    """These row positions, sorted, with the controls cut at random to the number of cases."""
    cases, controls = rows[labels[rows] == 1], rows[labels[rows] == 0]
    order = np.argsort(seeds.hashes(seed, "balance", ids=map(str, controls)))
    return np.sort(np.concatenate([cases, controls[order[: len(cases)]]]))


def _curve_and_direction(kind: Kind, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if kind == "magnitude":
        return reference, np.ones_like(reference)
    powers = np.vander(np.linspace(-1, 1, len(reference)), POLYNOMIAL_DEGREE + 1, increasing=True)
    basis, triangle = np.linalg.qr(powers)
    basis *= np.sign(np.diag(triangle))
    coefficients = reference @ basis
    most_influential = 1 + np.argmax(np.abs(coefficients[1:]))
    return basis @ coefficients, basis[:, most_influential]


def _observed_points(condition: Condition, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    n_series, n_steps = values.shape
    n_dropped = round(n_steps * condition.missingness) + _n_irregular(condition.irregularity, n_series, rng)
    places = rng.permuted(np.broadcast_to(np.arange(n_steps), values.shape), axis=1)
    is_seen = places >= np.minimum(n_dropped, n_steps - 1)[:, None]

    # As in a clinic, a reassuring result makes the next test less likely. The first is never skipped.
    last_seen = np.full(n_series, np.inf)
    for step in range(n_steps):
        is_seen[:, step] &= rng.random(n_series) >= condition.informative_missingness * ndtr(-last_seen)
        last_seen = np.where(is_seen[:, step], values[:, step], last_seen)
    return is_seen


def _n_irregular(irregularity: Irregularity, n_series: int, rng: np.random.Generator) -> np.ndarray:
    if irregularity == "moderate":
        return np.round(3 * rng.beta(2, 4, n_series))
    if irregularity == "high":
        return 2 + np.round(3 * rng.beta(4, 2, n_series))
    return np.zeros(n_series)


def _overlap(shifts: np.ndarray, labels: np.ndarray) -> float:
    controls, cases = shifts[labels == 0], shifts[labels == 1]
    low, high = max(controls.min(), cases.min()), min(controls.max(), cases.max())
    return float(np.mean((shifts >= low) & (shifts <= high)))
