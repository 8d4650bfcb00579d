"""Children's height, weight and BMI against the CDC 2000 growth charts."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import ndtr, ndtri

DAYS_PER_MONTH = 30.4375
CHARTED_DAYS = range(730, 7305)
"""The ages that the charts cover: from the second birthday until the twentieth."""

MODIFIED_Z_LIMITS = {"weight": (-5, 8), "height": (-5, 4), "bmi": (-4, 8)}
"""CDC's limits of biological plausibility. A score on a limit is plausible."""

BMI_CLASSES = ("underweight", "healthy weight", "overweight", "obesity", "severe obesity")


@dataclass(frozen=True)
class Chart:
    """The L, M and S of one measure, for each of many children. NaN where there is no chart."""

    power: np.ndarray
    median: np.ndarray
    variation: np.ndarray

    def take(self, places: np.ndarray) -> Chart:
        return Chart(self.power[places], self.median[places], self.variation[places])

    def value_at(self, z: float) -> np.ndarray:
        return self.median * (1 + self.power * self.variation * z) ** (1 / self.power)

    def percentile(self, values: np.ndarray) -> np.ndarray:
        return 100 * ndtr(((values / self.median) ** self.power - 1) / (self.power * self.variation))

    def modified_z(self, values: np.ndarray) -> np.ndarray:
        """Distance from the median, in halves of the distance to z = 2 on the same side.

        The ordinary z-score flattens out in the upper tail, and so cannot tell an error from obesity.
        """
        two_sd = np.where(values > self.median, self.value_at(2), self.value_at(-2))
        return (values - self.median) / (np.abs(two_sd - self.median) / 2)


@cache
def _tables() -> dict[tuple[str, ...], pl.DataFrame]:
    tables = pl.read_csv(Path(__file__).with_name("cdc_growth.csv").read_bytes(), comment_prefix="#")
    return tables.partition_by("measure", "sex", as_dict=True)


def chart(measure: str, sex: pl.Series, age_months: np.ndarray) -> Chart:
    """The chart of `height`, `weight` or `bmi` at these ages, interpolated linearly."""
    parameters = np.full((3, len(age_months)), np.nan)
    for each in ("female", "male"):
        table, rows = _tables()[measure, each], sex.eq_missing(each).to_numpy()
        for parameter, column in zip(parameters, ("power", "median", "variation"), strict=True):
            parameter[rows] = np.interp(age_months[rows], table["age_months"], table[column], np.nan, np.nan)
    return Chart(*parameters)


def bmi_class(bmi: np.ndarray, bmi_chart: Chart) -> pl.Series:
    """One of `BMI_CLASSES` for each value, or null where there is no chart."""
    p5, p85, p95 = (bmi_chart.value_at(ndtri(share)) for share in (0.05, 0.85, 0.95))
    rank = np.select([bmi >= np.minimum(1.2 * p95, 35), bmi >= p95, bmi >= p85, bmi >= p5], [4, 3, 2, 1], 0)
    return pl.Series([*BMI_CLASSES, None]).gather(np.where(np.isnan(p95), len(BMI_CLASSES), rank))
