"""Figures of many models over many conditions: the critical-difference plot, and grids of means."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import polars as pl
from matplotlib import colormaps
from matplotlib.colors import to_hex

from ehr_assets.report.diagram import SOFT, WIDTH, Diagram
from ehr_assets.report.drawing import BLUE, INK, VERMILION, short

ROW_PIXELS, GAP_PIXELS = 20, 10


LEAST_SPREAD = 0.1
"""Of a colour scale, so that trifling differences in AUC do not look large."""


@dataclass(frozen=True)
class Grid:
    title: str
    rows: Sequence[str]
    columns: Sequence[str]
    values: Mapping[tuple[str, str], float | None]


def cliques(ranks: Sequence[float], critical: float) -> list[tuple[int, int]]:
    """The longest runs of sorted ranks that span less than the critical difference, as first and last."""
    ends = [max(j for j, other in enumerate(ranks) if other - rank < critical) for rank in ranks]
    return [(i, end) for i, end in enumerate(ends) if end > i and (i == 0 or end > ends[i - 1])]


def critical_difference(ranked: pl.DataFrame, groups: Sequence[tuple[int, int]], simple: Sequence[str]) -> str:
    """Each model hangs from its mean rank, and a bar joins each of `groups`."""
    drawn, n, ranks = Diagram(), len(ranked), ranked["mean_rank"].to_list()
    left, right, axis = 210, WIDTH - 210, 44

    def x(rank: float) -> float:
        return left + (right - left) * (rank - 1) / (n - 1)

    drawn.text(WIDTH / 2, 8, "Mean rank (1 is best)", "middle", is_bold=True)
    drawn.line(left, axis, right, axis, INK)
    for rank in range(1, n + 1):
        drawn.line(x(rank), axis - 5, x(rank), axis, INK)
        drawn.text(x(rank), axis - 14, str(rank), "middle", SOFT, size=11)
    top, n_left = axis + 22 + 8 * len(groups), -(-n // 2)
    for i, (model, rank) in enumerate(zip(ranked["model"], ranks, strict=True)):
        y = top + ROW_PIXELS * (i if i < n_left else n - 1 - i)
        end, anchor, margin = (left - 12, "end", -6) if i < n_left else (right + 12, "start", 6)
        colour = VERMILION if model in simple else BLUE
        drawn.line(x(rank), axis, x(rank), y, colour)
        drawn.line(x(rank), y, end, y, colour)
        drawn.text(end + margin, y, f"{short(model, 24)} ({rank:.1f})", anchor, is_bold=model in simple)
    for i, (first, last) in enumerate(groups):
        drawn.line(x(ranks[first]) - 3, axis + 12 + 8 * i, x(ranks[last]) + 3, axis + 12 + 8 * i, INK, 3.5)
    return drawn.svg(top + ROW_PIXELS * n_left - 6)


def _natural_cell(grid: Grid) -> float:
    return max(36, 8 + 6 * max(map(len, grid.columns)), 7.5 * len(grid.title) / len(grid.columns))


def heat_grids(grids: Sequence[Grid], write: Callable[[float], str]) -> str:
    """Grids side by side, wrapped to the page. Those on one line share its row names. Darker is higher."""
    values = [value for grid in grids for value in grid.values.values() if value is not None]
    least = min(values, default=0)
    spread = max(max(values, default=0) - least, LEAST_SPREAD)
    margin = 14 + 7 * min(24, max(len(name) for grid in grids for name in grid.rows))
    drawn, left, top, rows = Diagram(), float(WIDTH), 0, grids[0].rows[:0]
    natural = sum(_natural_cell(grid) * len(grid.columns) for grid in grids)
    stretch = min(max((WIDTH - margin - GAP_PIXELS * len(grids)) / natural, 1), 4)
    for grid in grids:
        cell = stretch * _natural_cell(grid)
        if left + cell * len(grid.columns) > WIDTH or grid.rows != rows:
            left, top, rows = margin, top + (ROW_PIXELS * len(rows) + 52 if rows else 0), grid.rows
            for i, name in enumerate(rows):
                drawn.text(margin - 8, top + 48 + ROW_PIXELS * i, short(name, 24), "end", size=12)
        cell = min(cell, (WIDTH - margin) / len(grid.columns))
        drawn.text(left, top + 9, grid.title, is_bold=True)
        for j, column in enumerate(grid.columns):
            middle = left + cell * (j + 0.5)
            drawn.text(middle, top + 28, column, "middle", SOFT, size=11)
            for i, name in enumerate(rows):
                y, value = top + 38 + ROW_PIXELS * i, grid.values.get((name, column))
                depth = 0 if value is None else (value - least) / spread
                colour = "#f7f7f7" if value is None else to_hex(colormaps["Blues"](0.04 + 0.54 * depth))
                drawn.box(middle - cell / 2, y, cell - 1, ROW_PIXELS - 1, colour)
                if value is not None:
                    drawn.text(middle, y + 9.5, write(value), "middle", size=11)
        left += cell * len(grid.columns) + GAP_PIXELS
    return drawn.svg(top + ROW_PIXELS * len(rows) + 40)
