"""How results change with the window: its gap, its length, or its range of ages."""

from collections.abc import Iterator
from typing import Any

import polars as pl
from matplotlib.figure import Figure as Canvas

from ehr_assets.report import drawing, wording
from ehr_assets.report.comparisons import how_tested
from ehr_assets.report.diagram import SOFT, WASH, WIDTH, Diagram
from ehr_assets.report.findings import Findings
from ehr_assets.report.page import Block, Figure, Table, Text
from ehr_assets.report.wording import capital, estimate, number, p_value

SWEEPS = {"gap": "observation", "observation": "gap"}
"""What varies, and what is held as the leading window has it."""
UNITS = {"years": 365.25, "months": 365.25 / 12, "days": 1, "hours": 1 / 24}
MAX_AGE_FIGURES = 3


def windows(found: Findings) -> Iterator[Block]:
    study, sizes = found.study, found.table("window_sizes")
    if len(study.window_by_key) < 2:
        return
    why = "as the study file asks" if study.reference_window else "which did best in validation"
    text = f"Finished: {len(sizes)} of the study's {len(study.window_by_key):,} windows."
    if found.model and len(sizes) > 1:
        text += f" This report leads with {found.window}, {why}."
    if len(sizes) < len(study.window_by_key):
        text += " The others have not been run."
    yield Text(text)
    for (reason,), own in sizes.drop_nulls("reason").group_by("reason", maintain_order=True):
        names = "; ".join(str(study.window_by_key[key]) for key in own["window_key"])
        yield Text(f"Not fitted, for {reason}. This applies to {names}.", is_warning=True)
    if len(sizes) < 2:
        return
    results = _results(found)
    if found.model and all(study.window_by_key[key].ages for key in sizes["window_key"]):
        others = [model for model in found.models if model not in ("baseline", found.model)]
        for model in [found.model, *others][:MAX_AGE_FIGURES]:
            yield _age_ranges(found, model, results)
    else:
        yield from _sweeps(found, results)
        yield _table(found, results)


def _results(found: Findings) -> pl.DataFrame:
    """A row for each finished window and model."""
    keys = ["window_key", "model"]
    areas = found.tables["window_metrics"].filter(metric="auroc").select(*keys, "value", "low", "high")
    differences = found.tables["window_differences"].select(
        *keys,
        "p_adjusted",
        n_shared_cases="n_cases",
        change="difference",
        change_low="low",
        change_high="high",
    )
    return (
        found.tables["window_sizes"]
        .join(areas, on="window_key", maintain_order="left_right")
        .join(found.tables["comparison"], on=keys, how="left", maintain_order="left")
        .join(differences, on=keys, how="left", maintain_order="left")
    )


def _table(found: Findings, results: pl.DataFrame) -> Table:
    count, rows = found.disclosure.count, []
    for row in results.filter(model=found.model or "baseline").iter_rows(named=True):
        change = {"difference": row["change"], "low": row["change_low"], "high": row["change_high"]}
        rows.append(
            (
                capital(str(found.study.window_by_key[row["window_key"]])),
                *(count(row["n_rows"]), count(row["n_cases"]), estimate(row)),
                *(estimate(change), p_value(row["p_adjusted"])),
            )
        )
    note = "Each difference is from the window in bold, on the rows that the two share. "
    return Table(
        "windows",
        f"The {found.model} model in each window" if found.model else "The cohort in each window",
        ["Window", "Rows", "Cases", "AUROC", "Paired difference", "p"],
        rows,
        results,
        note + how_tested(found.tables["window_differences"]),
        marked=capital(str(found.window)),
    )


def _sweeps(found: Findings, results: pl.DataFrame) -> Iterator[Block]:
    styles, sweeps = drawing.styles_of(found.models), {}
    for varied, held in SWEEPS.items():
        days = {
            key: getattr(window, varied).approximate_days
            for key, window in found.study.window_by_key.items()
            if not window.ages and getattr(window, held) == getattr(found.window, held)
        }
        rows = results.drop_nulls("value").filter(pl.col("window_key").is_in(list(days)))
        if rows["window_key"].n_unique() > 1:
            sweeps[varied] = rows.with_columns(days=pl.col("window_key").replace_strict(days))
    if not sweeps:
        return

    def draw(figure: Canvas) -> None:
        grid = drawing.panels(figure, len(sweeps), sharey=True)
        for axes, (varied, rows) in zip(grid, sweeps.items(), strict=True):
            longest = rows["days"].to_numpy().max()
            unit = next((name for name, days in UNITS.items() if longest > 3.1 * days), "hours")
            drawing.trend(axes, rows.with_columns(x=(pl.col("days") / UNITS[unit]).round(1)), "x", styles)
            held = f"{SWEEPS[varied]} of {getattr(found.window, SWEEPS[varied])}"
            axes.set(title=f"By {varied} ({held})", xlabel=f"{capital(varied)} ({unit})")
        grid[0].set_ylabel("AUROC")
        drawing.legend(figure, styles, results["model"])

    caption = f"Discrimination by {wording.listed(sweeps)}"
    yield Figure("windows", caption, drawing.svg(draw, 3.5), note="Upright lines are 95% intervals.")


def _age_ranges(found: Findings, model: str, results: pl.DataFrame) -> Figure:
    rows = results.filter(model=model).sort("window_key").rows(named=True)
    ranges = [found.study.window_by_key[row["window_key"]].ages or (0, 0) for row in rows]
    youngest, oldest = min(ranges)[0], max(last for _, last in ranges)
    left, per_year = 62, 270 / (oldest - youngest + 1)
    step, colour = (24 if len(rows) < 25 else 17), drawing.styles_of(found.models)[model]["color"]
    columns = {
        385: ("", "Cases"),
        490: ("Validation", "AUROC (SD)"),
        665: ("Test AUROC", "(95% interval)"),
        740: ("Shared", "cases"),
        WIDTH - 6: ("Corrected", "p"),
    }
    drawn = Diagram()
    drawn.text(left + 135, 10, "Year of age", "middle", is_bold=True)
    drawn.text(6, 27, "Ages", is_bold=True)
    for age in range(youngest, oldest + 1, 1 + (oldest - youngest) // 14):
        drawn.text(left + per_year * (age - youngest + 0.5), 27, str(age), "middle", SOFT)
    for x, lines in columns.items():
        for height, line in zip((10, 27), lines, strict=True):
            drawn.text(x, height, line, "end", is_bold=True)
    drawn.line(0, 39, WIDTH, 39, drawing.INK)
    for i, (row, (first, last)) in enumerate(zip(rows, ranges, strict=True)):
        y, is_leading = 41 + step * (i + 0.5), row["window_key"] == found.window.key
        if i % 2:
            drawn.box(0, y - step / 2, WIDTH, step, WASH)
        drawn.text(6, y, f"{first} to {last}", is_bold=is_leading)
        fill = "#c3c9d0" if row["reason"] else colour
        drawn.box(left + per_year * (first - youngest), y - 5, per_year * (last - first + 1), 10, fill)
        for x, cell in zip(columns, _cells(found, row, is_leading), strict=True):
            drawn.text(x, y, cell, "end", is_bold=is_leading)
    note = (
        "Each bar is the ages that the model saw. Each window is compared with the "
        "one in bold, on the test patients that the two share. "
    )
    return Figure(
        f"age_ranges_{model}",
        f"The {model} model for each range of ages",
        drawn.svg(43 + step * len(rows)),
        {"windows": results},
        note + how_tested(found.tables["window_differences"].filter(model=model)),
    )


def _cells(found: Findings, row: dict[str, Any], is_leading: bool) -> tuple[str, ...]:
    cases, shared = found.disclosure.count(row["n_cases"]), row["n_shared_cases"]
    if row["reason"]:
        return cases, "", "not fitted", "", ""
    spread = "" if row["validation_sd"] is None else f" ({number(row['validation_sd'])})"
    return (
        cases,
        number(row["validation_auroc"]) + spread,
        estimate(row),
        "" if shared is None else found.disclosure.count(shared),
        "reference" if is_leading else p_value(row["p_adjusted"]),
    )
