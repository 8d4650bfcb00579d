"""Small plots for the assets in the UI."""

from pathlib import Path

import polars as pl
from matplotlib.figure import Figure

from ehr_assets.report import curves, drawing


def roc_and_calibration(
    roc: pl.DataFrame, calibration: pl.DataFrame, path: Path, styles: drawing.Styles | None = None
) -> None:
    """Writes nothing where there is no curve. `styles` gives the models the colours of their report."""
    if roc.is_empty():
        return
    looks = styles or drawing.styles_of(roc["model"].unique().sort().to_list())

    def draw(figure: Figure) -> None:
        left, right = drawing.panels(figure, 2)
        curves.roc(left, roc, looks)
        curves.calibration(right, calibration, looks)
        drawing.legend(figure, looks, roc["model"])

    drawing.png(draw, 3.6, path)
