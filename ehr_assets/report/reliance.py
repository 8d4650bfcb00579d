"""What the models rely on: their features, and where an attention model looks."""

import re
from collections.abc import Iterator

import polars as pl
from matplotlib.figure import Figure as Canvas

from ehr_assets.clinical.measures import MEASURES
from ehr_assets.report import drawing, wording
from ehr_assets.report.findings import Findings
from ehr_assets.report.page import Block, Figure, Text
from ehr_assets.study.features import SeriesGrid

N_FEATURES = 15


def features(found: Findings) -> Iterator[Block]:
    every = found.table("reliance")
    if every.is_empty() or (every := every.filter(pl.col("size") > 0)).is_empty():
        return
    every = every.with_columns(share=pl.col("size") / pl.col("size").sum().over("model"))
    every = every.with_columns(label=pl.Series([_named(label, found) for label in every["label"]]))
    every = every.sort("model", -pl.col("share"), "feature")
    ranked = found.tables["comparison"].filter(pl.col("model") != "baseline", window_key=found.window.key)
    model: str = next(str(name) for name in (found.model, *ranked["model"], *every["model"]) if name in every["model"])
    if model != found.model:
        yield Text(f"The {found.model} model gives no contributions by feature. These are from {model}.")
    top = every.filter(model=model).head(N_FEATURES)

    def draw(figure: Canvas) -> None:
        (axes,) = drawing.panels(figure, 1)
        axes.barh(range(len(top)), top["share"], 0.65, color=drawing.styles_of(found.models)[model]["color"])
        drawing.name_rows(axes, [wording.capital(label) for label in top["label"]])
        drawing.as_percent(axes.xaxis)
        axes.set_xlabel("Share of the mean absolute contribution to a score")

    note = "From the held-out rows of one split. This describes the model, and not what causes the outcome."
    svg = drawing.svg(draw, 0.7 + 0.23 * len(top))
    yield Figure("reliance", f"The features that move the {model} model's scores most", svg, {"reliance": every}, note)


def _step(grid: SeriesGrid) -> str:
    return {"week": "week", "year of age": "year"}.get(str(grid.step), "step")


def _named(label: str, found: Findings) -> str:
    """A series model's contributions are by step, counted back from the cutoff."""
    grid = found.study.features.series
    if not grid:
        return label
    measures = wording.listed(map(found.study.label, grid.measures))
    label = re.sub(r"^step@-(\d+)$", lambda step: f"{measures}, {step[1]} steps back", label)
    return re.sub(r"(\d+) steps back$", lambda step: f"{wording.plural(int(step[1]), _step(grid))} back", label)


def attention(found: Findings) -> Iterator[Block]:
    study, means = found.study, found.table("interpretation")
    if not study.interpret or not study.features.series or not found.model:
        return
    by_model = drawing.styles_of(found.models)
    styles = {
        "Both true positive": {"color": drawing.INK, "marker": ""},
        "Both true negative": {"color": drawing.GREY, "marker": "", "linestyle": "--"},
    } | {f"Case caught only by {model}": by_model.get(model, {}) | {"markersize": 3} for model in study.interpret}
    if absent := [name for name in styles if means.is_empty() or name not in means["group"]]:
        yield Text(f"Too few patients to draw attention for: {wording.listed(name.lower() for name in absent)}.")
    if means.is_empty():
        return
    grid = study.features.series
    concept = study.concept(grid.measures[0])
    unit = f" ({MEASURES[concept.measure].unit})" if concept and concept.measure else ""
    step = f"{_step(grid)}s"
    titles = {
        "value": drawing.short(f"Mean {study.label(grid.measures[0])}{unit}", 34),
        "self_attention": "Mean self-attention",
        "cross_attention": "Mean cross-attention",
    }

    def draw(figure: Canvas) -> None:
        for axes, (column, title) in zip(drawing.panels(figure, 3), titles.items(), strict=True):
            for own, style in drawing.each(means.sort("steps_back"), styles, "group"):
                axes.plot(own["steps_back"], own[column], linewidth=1.2, **style)
            axes.set(title=title, xlabel=f"{wording.capital(step)} before the cutoff")
            axes.invert_xaxis()
        drawing.legend(figure, styles, means["group"])

    sizes = means.unique("group", maintain_order=True).select("group", "n_group_rows").iter_rows()
    rows = "; ".join(f"{group.lower()}, {found.disclosure.count(n)}" for group, n in sizes)
    yield Figure(
        "attention",
        f"Where {study.interpret[0]} looks, when it agrees with {study.interpret[1]} and when it does not",
        drawing.svg(draw, 3.5),
        {"attention": means},
        f"Means over the {step} with a value, in bins of {found.steps_per_bin}. "
        "Self-attention serves to predict the "
        f"next value, and cross-attention the outcome. Held-out rows: {rows}.",
    )
