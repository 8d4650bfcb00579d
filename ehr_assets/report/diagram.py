"""Figures made of boxes and words, which need no axes."""

from typing import Any

from ehr_assets.report.drawing import GREY, INK
from ehr_assets.report.templating import fill
from ehr_assets.report.wording import printable

WIDTH = 830
SOFT, WASH = "#56616e", "#f3f6f9"


class Diagram:
    """Places are in pixels from the top left. A text's `y` is its middle."""

    def __init__(self) -> None:
        self._shapes: list[tuple[str, dict[str, Any], str]] = []

    def box(self, x: float, y: float, width: float, height: float, colour: str, edge: str | None = None) -> None:
        self._add("rect", x=x, y=y, width=width, height=height, rx=2, fill=colour, stroke=edge)

    def line(self, x1: float, y1: float, x2: float, y2: float, colour: str = GREY, width: float = 1) -> None:
        self._add("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=colour, stroke_width=width)

    def arrow_down(self, x: float, top: float, bottom: float) -> None:
        self.line(x, top, x, bottom)
        self._add("path", d=f"M{x},{bottom}l-4,-6h8z", fill=GREY)

    def text(
        self,
        x: float,
        y: float,
        text: str,
        anchor: str = "start",
        colour: str = INK,
        is_bold: bool = False,
        size: int = 13,
    ) -> None:
        look = {"fill": colour, "font_size": size, "font_weight": "bold" if is_bold else None}
        self._add("text", printable(text), x=x, y=y + 0.35 * size, text_anchor=anchor, **look)

    def svg(self, height: float) -> str:
        return fill("diagram.svg", width=WIDTH, height=round(height), shapes=self._shapes)

    def _add(self, tag: str, text: str = "", **attributes: Any) -> None:
        written = {
            name.replace("_", "-"): round(value, 1) if isinstance(value, float) else value
            for name, value in attributes.items()
        }
        self._shapes.append((tag, written, text))
