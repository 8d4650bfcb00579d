"""The page that lists a home's reports."""

from collections.abc import Mapping
from typing import Any

from ehr_assets.report.templating import fill


def render_index(cards: Mapping[str, Mapping[str, Any]]) -> str:
    """`cards` holds each report's card, with `is_current`, under its study's name."""
    return fill("index.html", cards=sorted(cards.items()))
