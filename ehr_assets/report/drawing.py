"""One look for every figure, and its way into SVG and PNG."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import StringIO
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib as mpl
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from ehr_assets.report.wording import printable

WIDTH_INCHES = 8.6
LEGEND_CHARACTERS = 120
INK, GREY, FAINT = "#1c2530", "#77808a", "#e6e9ed"
BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"
COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, INK)
"""Okabe and Ito's colours, which colour-blind readers can tell apart. Markers differ too, for grey print."""
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 1.1, "linestyle": ":", "zorder": 1}
SETTINGS: Any = {
    "font.family": "sans-serif",
    "font.sans-serif": ["Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 9.5,
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "ehr-assets",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.formatter.useoffset": False,
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "lines.markersize": 4.5,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 5,
    "ytick.major.pad": 5,
    "figure.constrained_layout.wspace": 0.05,
    "xtick.labelsize": 9,
    "ytick.labelsize": 9,
} | dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], INK)

type Styles = Mapping[str, dict[str, Any]]
type Draw = Callable[[Figure], None]


def styles_of(names: Sequence[str]) -> Styles:
    """Each name keeps its colour and marker throughout a report. `baseline` is always grey."""
    others = [name for name in names if name != "baseline"]
    looks = zip(others, cycle(COLOURS), cycle("osD^vPX<>"), strict=False)
    found = {name: {"color": colour, "marker": marker} for name, colour, marker in looks}
    return {name: found.get(name, {"color": GREY, "marker": "x", "linestyle": "--"}) for name in names}


def svg(draw: Draw, height_inches: float) -> str:
    text = StringIO()
    with _figure(draw, WIDTH_INCHES, height_inches) as figure:
        figure.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return text.getvalue()[text.getvalue().index("<svg") :]


def png(draw: Draw, height_inches: float, path: Path) -> None:
    with _figure(draw, WIDTH_INCHES, height_inches) as figure:
        figure.savefig(path, format="png", dpi=80, metadata={"Software": None})


@contextmanager
def _figure(draw: Draw, *inches: float) -> Iterator[Figure]:
    with mpl.rc_context(SETTINGS), warnings.catch_warnings():
        # The browser sets the text, in its own fonts, and the warning would quote a code's name.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(inches[0], inches[1]), layout="constrained")
        draw(figure)
        yield figure


def panels(figure: Figure, n: int, per_row: int = 3, **shared: Any) -> list[Axes]:
    columns = min(n, per_row)
    grid = list(figure.subplots(-(-n // columns), columns, squeeze=False, **shared).flat)
    for axes in grid[n:]:
        axes.remove()
    for axes in grid[:n]:
        axes.locator_params(nbins=6, steps=[1, 2, 5, 10])
    return grid[:n]


def legend(figure: Figure, styles: Styles, names: pl.Series | None = None, **overrides: Any) -> None:
    """One legend above the panels, of the `names` that were drawn."""
    shown = {name: style for name, style in styles.items() if names is None or name in names}
    handles = [Line2D([], [], **style | overrides) for style in shown.values()]
    n_lines = max(1, -(-sum(len(name) + 8 for name in shown) // LEGEND_CHARACTERS))
    figure.legend(handles, shown, loc="outside upper center", ncols=-(-len(shown) // n_lines), columnspacing=1.4)


def each(rows: pl.DataFrame, styles: Styles, by: str = "model") -> list[tuple[pl.DataFrame, dict[str, Any]]]:
    """The rows of each name that has any, with its style."""
    parts = rows.partition_by(by, as_dict=True)
    return [(parts[name,], style) for name, style in styles.items() if (name,) in parts]


def lines(axes: Axes, rows: pl.DataFrame, x: str, y: str, styles: Styles, **overrides: Any) -> None:
    for own, style in each(rows, styles):
        axes.plot(own[x], own[y], **style | overrides)


def trend(axes: Axes, rows: pl.DataFrame, x: str, styles: Styles) -> None:
    """`value` against `x`, with intervals. Models stand a little apart, so that their intervals show."""
    parts, places = each(rows.sort(x), styles), rows[x].unique().sort().to_numpy()
    step = 0.011 * ((places[-1] - places[0]) or 1)
    for i, (own, style) in enumerate(parts):
        at = own[x].to_numpy() + (i - (len(parts) - 1) / 2) * step
        axes.vlines(at, own["low"], own["high"], color=style["color"], linewidth=0.9, alpha=0.7)
        axes.plot(at, own["value"], **style)
    axes.set_xticks(places[:: -(-len(places) // 11)])
    axes.xaxis.set_major_formatter("{x:g}")
    if len(places) == 1:
        axes.set_xlim(places[0] - 15 * step, places[0] + 15 * step)


def forest(axes: Axes, rows: pl.DataFrame, y: str, labels: Sequence[str], styles: Styles) -> None:
    """`value` with its interval, in a band for each of `labels`, which `y` holds."""
    parts = each(rows, styles)
    for i, (own, style) in enumerate(parts):
        at = [labels.index(label) + (i - (len(parts) - 1) / 2) * 0.7 / len(parts) for label in own[y]]
        axes.hlines(at, own["low"], own["high"], color=style["color"], linewidth=1.1)
        axes.plot(own["value"], at, style["marker"], color=style["color"])
    for i in range(0, len(labels), 2):
        axes.axhspan(i - 0.5, i + 0.5, color="#f3f6f9", zorder=0, linewidth=0)
    name_rows(axes, labels)


def name_rows(axes: Axes, labels: Sequence[str]) -> None:
    axes.set_yticks(range(len(labels)), [short(label) for label in labels])
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.grid(False, axis="y")


def short(label: str, width: int = 64) -> str:
    """Long names lose their middle, since the end says which summary of the code it is."""
    text = printable(label)
    return text if len(text) <= width else f"{text[: width - 21]}…{text[-20:]}"


def as_percent(*sides: Any) -> None:
    for axis in sides:
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
