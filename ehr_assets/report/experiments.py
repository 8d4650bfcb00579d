"""The leading window refitted with other data domains, densities and training sizes."""

from collections.abc import Iterator

import polars as pl
from matplotlib.figure import Figure as Canvas

from ehr_assets.report import drawing, wording
from ehr_assets.report.findings import Findings
from ehr_assets.report.page import Block, Figure, Text

SETTINGS = ("training_share", "density", "domains", "select")
"""The first that an experiment sets runs along its axis, and the others make its panels."""
BAND, LAST_BAND = 5, 50


def experiments(found: Findings) -> Iterator[Block]:
    if "experiments" not in found.tables:
        return
    every = found.tables["experiments"]
    for (name,), rows in every.group_by("experiment", maintain_order=True):
        title = str(name).replace("_", " ")
        if rows["density"].count():
            yield from _density(found)
        if rows["value"].count():
            yield _experiment(found, str(name), title, rows)
        else:
            yield Text(f"The experiment on {title} had too few cases to fit.", is_warning=True)


def _experiment(found: Findings, name: str, title: str, every: pl.DataFrame) -> Figure:
    scaled = every.with_columns(pl.col("training_share") * 100)
    rows = scaled.filter(metric="auroc").drop_nulls("value")
    along, *others = [each for each in SETTINGS if rows[each].count()] or ["experiment"]
    parts = rows.partition_by(others, as_dict=True) if others else {(): rows}
    styles, is_numeric = drawing.styles_of(found.models), along in SETTINGS[:2]
    labels = rows[along].unique(maintain_order=True).to_list()

    def draw(figure: Canvas) -> None:
        grid = drawing.panels(figure, len(parts), 2, sharey=True)
        for axes, (key, own) in zip(grid, parts.items(), strict=True):
            axes.set_title(wording.capital(", ".join(map(_panel_name, others, key, strict=True))))
            if is_numeric:
                drawing.trend(axes, own, along, styles)
                axes.set_xlabel(_axis_name(found, along))
            else:
                drawing.forest(axes, own, along, labels, styles)
                axes.set_xlabel("AUROC")
        for axes in grid[::2] if is_numeric else ():
            axes.set_ylabel("AUROC")
        drawing.legend(figure, styles, rows["model"], **{} if is_numeric else {"linestyle": ""})

    height = 2.9 if is_numeric else 0.6 + len(labels) * (0.15 + 0.09 * rows["model"].n_unique())
    note = "Lines through the points are 95% intervals."
    if is_numeric and rows[along].n_unique() > 1:
        sizes = rows.sort(along)["n_training_rows"]
        first, last = (found.disclosure.count(sizes[i]) for i in (0, -1))
        note += f" The models were trained on {first} rows at the left, and {last} at the right."
    if unfitted := [each for each in scaled[along].unique(maintain_order=True) if each not in labels]:
        note += f" Too few cases to fit: {wording.listed(f'{each:g}' if is_numeric else each for each in unfitted)}."
    svg = drawing.svg(draw, 0.4 + height * -(-len(parts) // 2))
    return Figure(f"experiment_{name}", f"Experiment: {title}", svg, {f"experiment_{name}": every}, note)


def _panel_name(setting: str, value: object) -> str:
    if setting == "select":
        return "all features" if value == "all" else f"the best {value} features"
    return f"at least {value} dates" if setting == "density" else f"{value} only"


def _axis_name(found: Findings, setting: str) -> str:
    rule = found.study.design.density_rule
    if setting == "density" and rule:
        return drawing.short(f"Least number of dates with {found.study.label(str(rule.has))}")
    return "Training patients used (%)"


def _density(found: Findings) -> Iterator[Block]:
    """Dates are pooled in bands, with an open last one, so that no one patient's number shows."""
    rule, counts = found.study.design.density_rule, found.tables["density"]
    start = (pl.col("dates") // BAND * BAND).clip(upper_bound=LAST_BAND)
    bands = counts.group_by(start.alias("dates_from"), "label").agg(pl.col("n_rows").sum()).sort("dates_from", "label")
    shown = bands.with_columns(
        shown=pl.Series([found.disclosure.rounded(n) or 0 for n in bands["n_rows"]], dtype=pl.Int64)
    )
    if not rule or not shown["shown"].sum():
        return
    concept = found.study.label(str(rule.has))
    sides = {1: ("With the outcome", drawing.INK), 0: ("Without", "#aab2bb")}

    def draw(figure: Canvas) -> None:
        left, right = drawing.panels(figure, 2)
        for label, (_, colour) in sides.items():
            own = shown.filter(label=label)
            starts, shares = own["dates_from"], own["shown"] / max(own["shown"].sum(), 1)
            left.bar(starts + 0.4 + 2.1 * (1 - label), shares, 2.1, align="edge", color=colour)
            right.plot([0, *(starts + BAND)], [0, *shares.cum_sum()], color=colour, marker="o")
        for axes, title in ((left, "Share of rows"), (right, "Cumulative share")):
            axes.set(title=title, xlabel=drawing.short(f"Dates with {concept}"), xlim=(0, None), ylim=(0, None))
            drawing.as_percent(axes.yaxis)
        drawing.legend(figure, {name: {"color": colour} for name, colour in sides.values()}, linewidth=6)

    note = f"In the {rule.within} up to the cutoff, in bands of {BAND}; any band at {LAST_BAND} holds all above it."
    note += " Shares are of rounded counts, and a very small band is not drawn." * (not found.disclosure.is_exact)
    yield Figure("density", "How dense the records are", drawing.svg(draw, 3), {"density": bands}, note)
