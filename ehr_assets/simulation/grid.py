"""The conditions of the simulation study, in an order that can be stopped anywhere."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from math import prod
from typing import Any, Literal

type Kind = Literal["magnitude", "shape"]
Irregularity = Literal["none", "moderate", "high"]


@dataclass(frozen=True)
class Condition:
    kind: Kind
    effect: float
    dispersion: float
    missingness: float
    """The share of each series' points that is dropped at random."""
    irregularity: Irregularity
    imbalance: float
    """Cases per control."""
    noise: float = 0.0
    """The SD of independent error on each point."""
    informative_missingness: float = 0.0
    """From 0 to 1: the chance that a point is skipped after a very low result."""

    @property
    def key(self) -> str:
        """A name for partitions and files, such as `shape_e0.25_d0.6_m0.5_high_c1`."""
        parts = [self.kind, f"e{self.effect:.12g}", f"d{self.dispersion:.12g}", f"m{self.missingness:.12g}"]
        parts += [self.irregularity, f"c{self.imbalance:.12g}"]
        if self.noise:
            parts.append(f"noise{self.noise:.12g}")
        if self.informative_missingness:
            parts.append(f"skip{self.informative_missingness:.12g}")
        return "_".join(parts)


FACTORS = tuple(field.name for field in fields(Condition))


def conditions(levels: Mapping[str, Sequence[Any]]) -> tuple[Condition, ...]:
    """Every combination of the levels, ordered so that any leading run is a balanced sample.

    The first is the paper's hardest case: a difference in shape, with the heaviest missingness.
    """
    factors = {
        name: sorted(set(levels[name]), reverse=name in ("kind", "missingness"))
        for name in sorted(levels, key=FACTORS.index)
    }
    return tuple(
        Condition(**{name: values[i] for (name, values), i in zip(factors.items(), run, strict=True)})
        for run in _balanced_runs([len(values) for values in factors.values()])
    )


def _balanced_runs(sizes: Sequence[int]) -> Iterator[tuple[int, ...]]:
    """Factor by factor, a run takes the level used least, then the one least paired with its others."""
    n_used = [[0] * size for size in sizes]
    n_paired = [[[[0] * size for _ in range(other)] for other in sizes] for size in sizes]
    n_started: Counter[tuple[int, ...]] = Counter()
    n_endings = [prod(sizes[factor + 1 :]) for factor in range(len(sizes))]
    for _ in range(prod(sizes)):
        run: tuple[int, ...] = ()
        for factor, size in enumerate(sizes):
            pairings = [n_paired[factor][earlier][level] for earlier, level in enumerate(run)]
            costs = zip(n_used[factor], map(sum, zip([0] * size, *pairings, strict=True)), range(size), strict=True)
            level = next(level for *_, level in sorted(costs) if n_started[*run, level] < n_endings[factor])
            run += (level,)
            n_started[run] += 1
            n_used[factor][level] += 1
            for counts in pairings:
                counts[level] += 1
        yield run
