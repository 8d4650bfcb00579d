"""Series made fit for a model: gaps handled, one scale for all rows, and the paper's two transforms."""

from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Literal, Self

import numpy as np

from ehr_assets.base.frozen import Frozen
from ehr_assets.base.shapes import Inputs

type Gaps = Literal["aware", "filled"]


class GapSettings(Frozen):
    gaps: Gaps = "aware"
    """`aware` centres each step on its training mean and passes the mask. `filled` fills forwards, then
    backwards, as Javidi et al. did."""


def values_of(inputs: Inputs) -> np.ndarray:
    assert inputs.series is not None, "The registry gives these models a series."
    return inputs.series.values


@dataclass(frozen=True)
class Scaler:
    """Z-scores for each measure, shared by all rows: scaling each row alone would erase its magnitude."""

    centre: np.ndarray
    """Steps by measures."""
    sd: np.ndarray
    low: np.ndarray
    high: np.ndarray
    """Each measure's range of z-scores in training."""

    @classmethod
    def learn(cls, values: np.ndarray, gaps: Gaps) -> Self:
        values = (values if gaps == "aware" else fill(values)).astype(np.float64)
        centre = np.broadcast_to(_mean(values, (0, 1), 0), values.shape[1:])
        if gaps == "aware":
            centre = _mean(values, (0,), centre)
        sd = np.sqrt(_mean((values - centre) ** 2, (0, 1), 0))
        sd[sd == 0] = 1
        z = np.nan_to_num((values - centre) / sd)
        return cls(centre, sd, z.min((0, 1)), z.max((0, 1)))

    def channels(self, values: np.ndarray, gaps: Gaps) -> np.ndarray:
        """Each measure's z-score, zero where unknown; if `aware`, then each measure's mask."""
        z = ((values if gaps == "aware" else fill(values)) - self.centre) / self.sd
        masks = [~np.isnan(z)] if gaps == "aware" else []
        return np.concatenate([np.nan_to_num(z), *masks], axis=2, dtype=np.float32)

    def save(self, folder: Path) -> None:
        np.savez(folder / "scaler.npz", **vars(self))

    @classmethod
    def load(cls, folder: Path) -> Self:
        with np.load(folder / "scaler.npz") as arrays:
            return cls(**arrays)


def fill(values: np.ndarray) -> np.ndarray:
    """Carries each value forwards, and the first backwards. A measure never seen in a row stays unknown."""
    is_seen = ~np.isnan(values)
    steps = np.arange(values.shape[1])[:, None]
    latest = np.maximum.accumulate(np.where(is_seen, steps, is_seen.argmax(1, keepdims=True)), axis=1)
    return np.take_along_axis(values, latest, axis=1)


def draw_intervals(n_steps: int, seed: int) -> np.ndarray:
    """Distinct (start, end) pairs, with the end excluded. The first is the whole series."""
    shortest = max(2, n_steps // 5)
    spans = combinations(range(n_steps + 1), 2)
    others = [(start, end) for start, end in spans if shortest <= end - start < n_steps]
    drawn = np.random.default_rng(seed).permutation(len(others))[: round(np.sqrt(n_steps)) - 1]
    return np.array([(0, n_steps), *sorted(others[i] for i in drawn)])


def summarise_intervals(channels: np.ndarray, intervals: np.ndarray) -> np.ndarray:
    """Rows by summaries by channels: the mean, SD and slope of each interval in turn."""
    summaries = []
    for start, end in intervals:
        part = channels[:, start:end].astype(np.float64)
        time = np.arange(end - start) - (end - start - 1) / 2
        summaries += [part.mean(1), part.std(1), time @ part / (time @ time or 1)]
    return np.stack(summaries, axis=1, dtype=np.float32)


def angular_field(cosines: np.ndarray) -> np.ndarray:
    """Rows by steps by steps by channels: the cosine of the sum of two steps' angles."""
    angles = np.arccos(cosines)
    field: np.ndarray = np.cos(angles[:, :, None] + angles[:, None])
    return field


def shorten(channels: np.ndarray, max_steps: int) -> np.ndarray:
    """The means of consecutive runs of steps."""
    runs = np.array_split(channels, min(max_steps, channels.shape[1]), axis=1)
    return np.stack([run.mean(1) for run in runs], axis=1)


def _mean(values: np.ndarray, axes: tuple[int, ...], if_unseen: np.ndarray | float) -> np.ndarray:
    n_seen = (~np.isnan(values)).sum(axes)
    return np.where(n_seen > 0, np.nansum(values, axes) / np.maximum(n_seen, 1), if_unseen)
