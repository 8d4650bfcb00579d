"""Reference curves: the 16 yearly values around which a simulated cohort varies."""

import numpy as np
import polars as pl

from ehr_assets.base import seeds
from ehr_assets.base.errors import UserError

N_YEARS = 16
CURVES_PER_MEASURE = 3


def built_in() -> dict[str, np.ndarray]:
    """Nine courses that a clinician would recognise. They are formulas, and describe no real patient."""
    year = np.arange(N_YEARS, dtype=float)

    def step(at_year: float, width_years: float) -> np.ndarray:
        return 1 / (1 + np.exp((at_year - year) / width_years))

    def wave(period_years: float) -> np.ndarray:
        return np.sin(2 * np.pi * year / period_years)

    curves = {
        "bmi_1": 24 + 0.4 * year + 0.5 * wave(4.5),  # steady gain
        "bmi_2": 41 + 0.5 * year - 13 * step(7, 0.5) + 0.4 * wave(3.3),  # surgery, then regain
        "bmi_3": 29 + 0.1 * year + 1.8 * wave(6.5),  # repeated diets
        "glucose_1": 92 + 55 * step(11, 1.5) + 4 * wave(3.7),  # late diabetes
        "glucose_2": 105 + 70 * step(5, 1) - 50 * step(9, 0.8) + 6 * wave(2.9),  # diabetes, then treatment
        "glucose_3": 95 + 5 * wave(5.2) + 3 * wave(2.6),  # normal, and variable
        "systolic_1": 116 + 0.1 * year**2 + 3 * wave(3.4),  # rising with age
        "systolic_2": 150 + 0.6 * year - 26 * step(5, 0.7) + 3 * wave(4.2),  # hypertension, then treatment
        "systolic_3": 128 + 16 * step(3, 1) - 22 * step(12, 1.2) + 4 * wave(3.1),  # a fall in late life
    }
    return {name: _standardise(curve) for name, curve in curves.items()}


def from_patients(yearly: pl.DataFrame, seed: int) -> dict[str, np.ndarray]:
    """Three curves for each measure, from (patient_id, measure, year, value) rows, named `<measure>_1` on."""
    means = (
        yearly.filter(pl.col("value").is_finite())
        .group_by("measure", "patient_id", "year")
        .agg(pl.col("value").sort().mean())
    )
    curves: dict[str, np.ndarray] = {}
    for measure in yearly["measure"].unique().sort():
        drawn = _draw(means.filter(pl.col("measure") == measure), seeds.derive(seed, "reference", measure))
        if len(drawn) < CURVES_PER_MEASURE:
            raise _too_few(measure)
        curves |= {f"{measure}_{number}": curve for number, curve in enumerate(drawn, 1)}
    if not curves:
        raise _too_few("any measure")
    return curves


def _too_few(measure: str) -> UserError:
    return UserError(
        f"Too few patients have {N_YEARS} years of {measure}, with no gap longer than a year, to draw "
        "reference curves from. Use the built-in curves, or an extract that covers more years."
    )


def _draw(means: pl.DataFrame, seed: int) -> list[np.ndarray]:
    histories = (
        means.group_by("patient_id")
        .agg(pl.col("year", "value").sort_by("year"))
        .filter(pl.col("year").list.max() - pl.col("year").list.min() >= N_YEARS - 1)
    )
    drawn = []
    for row in np.argsort(seeds.hashes(seed, ids=histories["patient_id"].cast(pl.String))):
        _, years, values = histories.row(int(row))
        curve = _first_curve(np.array(years), np.array(values))
        if curve is not None:
            drawn.append(curve)
        if len(drawn) == CURVES_PER_MEASURE:
            break
    return drawn


def _first_curve(years: np.ndarray, values: np.ndarray) -> np.ndarray | None:
    """The earliest 16 years that are not constant, and in which each gap has both of its neighbours."""
    for first_year in years:
        span = first_year + np.arange(N_YEARS)
        is_filled = np.isin(span, years) | (np.isin(span - 1, years) & np.isin(span + 1, years))
        curve = np.interp(span, years, values)
        if is_filled.all() and np.ptp(curve) > 0:
            return _standardise(curve)
    return None


def _standardise(curve: np.ndarray) -> np.ndarray:
    return (curve - np.median(curve)) / curve.std()
