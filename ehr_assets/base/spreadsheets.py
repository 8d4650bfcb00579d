"""Keeps text from turning into a formula when a CSV file is opened in a spreadsheet."""

import re
from typing import Any

_FORMULA = re.compile(r"(?![+-]?[\d.]+$)[=+\-@\t\r]")


def as_text(cell: Any) -> Any:
    """A negative number, such as some systems' patient ids, is no formula and stays as it is."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
