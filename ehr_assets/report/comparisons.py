"""Paired differences between models, and results in each test year."""

from collections.abc import Iterator

import polars as pl
from matplotlib.figure import Figure as Canvas

from ehr_assets.report import drawing
from ehr_assets.report.findings import Findings
from ehr_assets.report.page import Block, Figure, Table
from ehr_assets.report.performance import INTERVALS
from ehr_assets.report.wording import METRIC_NAMES, estimate, listed, p_value

COMPARED = ("auroc", "auprc", "accuracy", "f1")
POOLED = "Pooled"


def models(found: Findings) -> Iterator[Block]:
    every = found.table("model_differences")
    if every.is_empty() or every["difference"].is_null().all():
        return
    cells = {(row["reference"], row["model"], row["metric"]): row for row in every.iter_rows(named=True)}
    rows = []
    for reference in every["reference"].unique(maintain_order=True):
        rows.append([f"Compared with {reference}"])
        for model in (model for model in found.models if (reference, model, "auroc") in cells):
            first, *others = (estimate(cells[reference, model, metric]) for metric in COMPARED)
            rows.append([model, first, p_value(cells[reference, model, "auroc"]["p_adjusted"]), *others])
    header = ["Model", "AUROC", "p", *(METRIC_NAMES[metric] for metric in COMPARED[1:])]
    note = (
        f"Differences on the same held-out rows, with 95% intervals; above zero favours the model. {how_tested(every)}"
    )
    caption = "Paired differences between models" + " in the matched sample" * found.is_matched
    yield Table("model_differences", caption, header, rows, every, note, marked=found.model)


def how_tested(differences: pl.DataFrame) -> str:
    methods = differences.filter(metric="auroc")["method"].drop_nulls().unique().sort()
    names = listed(("DeLong's test" if each == "DeLong" else f"a {each}" for each in methods), "or")
    return f"p is for AUROC, by {names}, with Benjamini and Hochberg's correction." if names else ""


def years(found: Findings) -> Iterator[Block]:
    yearly, count = found.table("years"), found.disclosure.count
    if yearly.is_empty() or not found.main.estimate(found.model, "auroc"):
        return
    pooled = found.main.metrics.filter(pl.col("metric").is_in(COMPARED)).with_columns(level=pl.lit(POOLED))
    every = pl.concat([yearly.drop("attribute"), pooled], how="diagonal").rename({"level": "year"})
    labels, styles = [*yearly["level"].unique().sort(), POOLED], drawing.styles_of(found.models)

    drawn = [year for year in labels if every.filter(year=year)["value"].count()]

    def draw(figure: Canvas) -> None:
        for axes, metric in zip(drawing.panels(figure, 4, 4, sharey=True), COMPARED, strict=True):
            drawing.forest(axes, every.filter(metric=metric).drop_nulls("value"), "year", drawn, styles)
            axes.set_title(METRIC_NAMES[metric])
            axes.locator_params(axis="x", nbins=4)
        drawing.legend(figure, styles, every["model"], linestyle="")

    height = min(9.0, 0.9 + len(drawn) * (0.15 + 0.1 * len(styles)))
    note = "Each year is tested with models trained on an earlier one. Lines are 95% intervals."
    yield Figure("test_years", "Results in each test year, and pooled", drawing.svg(draw, height), note=note)

    own = {(row["year"], row["metric"]): row for row in every.filter(model=found.model).iter_rows(named=True)}
    rows = [
        (
            year,
            *("" if year == POOLED else count(own[year, "auroc"][name]) for name in ("n_rows", "n_cases")),
            *(estimate(own.get((year, metric))) for metric in COMPARED),
        )
        for year in labels
        if (year, "auroc") in own
    ]
    header = ["Year", "Rows", "Cases", *(METRIC_NAMES[metric] for metric in COMPARED)]
    caption, note = (
        f"The {found.model} model by test year",
        f"{INTERVALS} A dash marks too few cases. The saved table has every model.",
    )
    yield Table("test_years", caption, header, rows, every, note, marked=POOLED)
