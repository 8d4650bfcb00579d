"""The four standard curves, each drawn on one panel."""

import polars as pl
from matplotlib.axes import Axes

from ehr_assets.report.drawing import GUIDE, INK, Styles, as_percent, lines

MIN_DECISION_RANGE = 0.05


def roc(axes: Axes, rows: pl.DataFrame, styles: Styles) -> None:
    axes.plot([0, 1], [0, 1], **GUIDE)
    lines(axes, rows, "false_positive_rate", "sensitivity", styles, marker="")
    axes.set(title="ROC", xlabel="1 \N{MINUS SIGN} specificity", ylabel="Sensitivity")
    axes.set(xlim=(0, 1), ylim=(0, 1.01))


def precision_recall(axes: Axes, rows: pl.DataFrame, styles: Styles) -> None:
    axes.axhline(rows["precision"][-1], **GUIDE)  # With everyone flagged, precision is the prevalence.
    lines(axes, rows, "recall", "precision", styles, marker="")
    axes.set(title="Precision-recall", xlabel="Sensitivity (recall)", ylabel="Positive predictive value")
    axes.set(xlim=(0, 1), ylim=(0, min(1.01, 1.1 * rows["precision"].to_numpy().max())))


def calibration(axes: Axes, rows: pl.DataFrame, styles: Styles) -> None:
    top = min(1.02, 1.08 * rows.select("predicted", "observed").to_numpy().max())
    axes.plot([0, top], [0, top], **GUIDE)
    lines(axes, coarse(rows), "predicted", "observed", styles, linewidth=1.1)
    axes.set(title="Calibration", xlabel="Predicted risk", ylabel="Observed risk")
    axes.set(xlim=(0, top), ylim=(0, top))
    as_percent(axes.xaxis, axes.yaxis)


def coarse(calibration: pl.DataFrame) -> pl.DataFrame:
    """An observed share in full would give back a bin's exact counts."""
    return calibration.with_columns(pl.col("observed").round_sig_figs(2))


def decision(axes: Axes, rows: pl.DataFrame, styles: Styles) -> None:
    """Drawn as far as some model keeps a twentieth of the greatest benefit."""
    best = max(rows.select("net_benefit", "treat_all").to_numpy().max(), 1e-3)
    useful = rows.filter(pl.col("net_benefit") > best / 20)["threshold"]
    reach = min(1, max([MIN_DECISION_RANGE, *(1.15 * useful)]))
    everyone = rows.unique("threshold", keep="first").sort("threshold")
    axes.axhline(0, color=INK, linewidth=0.8)
    axes.plot(everyone["threshold"], everyone["treat_all"], ":", color=INK, linewidth=1.2)
    lines(axes, rows, "threshold", "net_benefit", styles, marker="")
    axes.set(title="Decision curve", xlabel="Risk at which one would act", ylabel="Net benefit")
    axes.set(xlim=(0, reach), ylim=(-0.15 * best, 1.08 * best))
    as_percent(axes.xaxis)
