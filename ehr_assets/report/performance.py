"""How the models did on held-out rows: discrimination, calibration, thresholds and subgroups."""

from collections.abc import Iterator, Sequence

import polars as pl
from matplotlib.figure import Figure as Canvas

from ehr_assets.base.disclosure import SMALL
from ehr_assets.report import curves, drawing, wording
from ehr_assets.report.findings import Assessment, Findings
from ehr_assets.report.page import Block, Figure, Table, Text
from ehr_assets.report.wording import METRIC_NAMES, capital, estimate, percent

INTERVALS = "In brackets, 95% intervals from resampling patients."
CALIBRATION = ("calibration_slope", "calibration_intercept", "observed_over_expected")


def digits(metric: str) -> int:
    return 2 if metric in CALIBRATION else 3


def _where(found: Findings, assessed: Assessment) -> str:
    if assessed is found.population:
        return " in the unmatched population"
    return " in the matched sample" if found.is_matched else ""


def metric_table(
    found: Findings, assessed: Assessment, metrics: Sequence[str], name: str, caption: str, note: str
) -> Table:
    models = [model for model in found.models if model in assessed.metrics["model"]]
    rows = [
        (model, *(estimate(assessed.estimate(model, metric), digits(metric)) for metric in metrics)) for model in models
    ]
    data = assessed.metrics.filter(pl.col("metric").is_in(metrics))
    if reasons := data["reason"].drop_nulls().unique(maintain_order=True).to_list():
        note += f" Where a figure is missing: {'; '.join(reasons)}."
    header = ["Model", *(METRIC_NAMES[metric] for metric in metrics)]
    return Table(name, caption, header, rows, data, note, marked=found.model)


def discrimination(found: Findings, assessed: Assessment, prefix: str = "") -> Iterator[Block]:
    if assessed.metrics["value"].is_null().all():
        return
    if assessed.is_withheld:
        yield Text(
            f"Only AUROC is shown: {SMALL} or fewer of the patients tested had the outcome, or lacked it, "
            "and other figures would give their number away.",
            is_warning=True,
        )
    note = (
        "AUROC is the chance that a row with the outcome scores above one without: 0.5 is a coin's toss. "
        f"AUPRC is the mean precision, and a lower Brier score is better. {INTERVALS}"
    )
    if len(found.models) > 1:
        note += " The model in bold was chosen in validation."
    names = ("auroc",) if assessed.is_withheld else ("auroc", "auprc", "brier")
    yield metric_table(
        found, assessed, names, f"{prefix}discrimination", f"Discrimination{_where(found, assessed)}", note
    )
    if assessed.roc.is_empty():
        return
    styles = drawing.styles_of(found.models)

    def draw(figure: Canvas) -> None:
        left, right = drawing.panels(figure, 2)
        curves.roc(left, assessed.roc, styles)
        curves.precision_recall(right, assessed.precision_recall, styles)
        drawing.legend(figure, styles, assessed.roc["model"], marker="")

    yield Figure(
        f"{prefix}roc_and_precision_recall",
        f"ROC and precision-recall curves{_where(found, assessed)}",
        drawing.svg(draw, 3.9),
        {f"{prefix}roc": assessed.roc, f"{prefix}precision_recall": assessed.precision_recall},
        "Dotted lines show chance. Held-out rows are pooled, and the curves are binned.",
    )


def as_risks(found: Findings, assessed: Assessment, prefix: str = "") -> Iterator[Block]:
    """All that depends on a score being a risk."""
    if assessed.calibration.is_empty() or assessed.decision.is_empty():
        return
    note = (
        "The ideal is 1, 0 and 1. A slope under 1 means that risks are too extreme, "
        "and a ratio over 1 that they are too low."
    )
    yield metric_table(
        found, assessed, CALIBRATION, f"{prefix}calibration", f"Calibration{_where(found, assessed)}", note
    )
    styles = drawing.styles_of(found.models)

    def draw(figure: Canvas) -> None:
        left, right = drawing.panels(figure, 2)
        curves.calibration(left, assessed.calibration, styles)
        curves.decision(right, assessed.decision, styles)
        drawing.legend(figure, styles, assessed.calibration["model"])

    yield Figure(
        f"{prefix}calibration_and_decision",
        f"Calibration and decision curves{_where(found, assessed)}",
        drawing.svg(draw, 3.9),
        {
            f"{prefix}calibration_curve": curves.coarse(assessed.calibration),
            f"{prefix}decision_curve": assessed.decision,
        },
        "Left: each point is about a tenth of the rows, and the dotted "
        "line is perfect calibration. Right: a model "
        "helps where it lies above both acting on everyone (dotted) and acting on no one (zero).",
    )
    columns = ("share_flagged", "sensitivity", "specificity", "ppv", "npv")
    own = assessed.thresholds.filter(model=found.model).select("threshold", *columns)
    if len(own):
        yield Table(
            f"{prefix}thresholds",
            f"Acting on the {found.model} model at each threshold",
            ["Risk of at least", "Rows flagged", "Sensitivity", "Specificity", "PPV", "NPV"],
            [(f"{100 * risk:g}%", *map(percent, shares)) for risk, *shares in own.iter_rows()],
            assessed.thresholds,
            "PPV and NPV are the positive and negative predictive values. The saved table has every model.",
        )
    if any(assessed.estimate(model, "f1") for model in found.models):
        yield at_best_threshold(found, assessed, prefix)


def at_best_threshold(found: Findings, assessed: Assessment, prefix: str) -> Table:
    caption = "At the threshold with the best F1 in training"
    names = ("recall", "specificity", "precision", "accuracy", "f1")
    return metric_table(found, assessed, names, f"{prefix}classification", caption, "")


def population(found: Findings) -> Iterator[Block]:
    assert found.population
    both = found.table("population_metrics")
    if both.is_empty():
        return
    if found.population.estimate(found.model, "auroc"):
        yield Text(
            "The matched models were applied to everyone eligible each "
            "1 January, then recalibrated with age and "
            f"sex on training patients. These results are from the {found.population_hold_out:.0%} "
            "of patients held out of both steps."
        )
    cells = {
        (row["model"], row["metric"], row["is_recalibrated"]): estimate(row, digits(row["metric"]))
        for row in both.iter_rows(named=True)
    }
    columns = [(metric, is_after) for metric in ("auroc", CALIBRATION[-1]) for is_after in (False, True)]
    rows = [
        (
            model,
            estimate(found.main.estimate(model, "auroc")),
            *(cells.get((model, *each), wording.NOTHING) for each in columns),
        )
        for model in found.models
    ]
    header = [
        "Model",
        "AUROC, matched",
        "AUROC, population",
        "AUROC, recalibrated",
        "O/E, population",
        "O/E, recalibrated",
    ]
    note = (
        "The population columns are before recalibration. "
        f"O/E is observed over expected outcomes, and should be 1. {INTERVALS}"
    )
    caption = "From the matched sample to the population"
    yield Table("matched_and_population", caption, header, rows, both, note, marked=found.model)
    yield from discrimination(found, found.population, "population_")
    yield from as_risks(found, found.population, "population_")


def subgroups(found: Findings) -> Iterator[Block]:
    assessed = found.population if found.population and len(found.population.subgroups) else found.main
    every, count = assessed.subgroups, found.disclosure.count
    varied = every.filter(pl.col("level").n_unique().over("attribute") > 1) if len(every) else every
    if not found.model or varied.filter(model=found.model).is_empty():
        return
    wanted = [(found.model, "auroc"), (found.model, CALIBRATION[0]), (found.model, CALIBRATION[-1])]
    header = ["Group", "Rows", "Cases", "AUROC", "Calibration slope", "Observed / expected"]
    if found.model != "baseline" and "baseline" in every["model"]:
        wanted.insert(1, ("baseline", "auroc"))
        header.insert(4, "Baseline AUROC")
    rows: list[Sequence[str]] = []
    for (attribute,), levels in varied.group_by("attribute", maintain_order=True):
        rows.append([capital(str(attribute).replace("_", " "))])
        for (level,), own in levels.group_by("level", maintain_order=True):
            cells = {(row["model"], row["metric"]): row for row in own.iter_rows(named=True)}
            has_both = 0 < own["n_cases"][0] < own["n_rows"][0]
            figures = (estimate(cells.get(key) if has_both else None, 2) for key in wanted)
            rows.append([capital(str(level)), count(own["n_rows"][0]), count(own["n_cases"][0]), *figures])
    note = f"{INTERVALS} A dash marks a group with too few cases or non-cases."
    if not found.disclosure.is_exact:
        note += f" A group of {SMALL} or fewer patients is not listed."

    yield Table(
        "subgroups",
        f"The {found.model} model by subgroup{_where(found, assessed)}",
        header,
        rows,
        every,
        note,
    )
