"""Reads a study file."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from ehr_assets.base.documents import Document
from ehr_assets.study.schema import PatientStudy, SimulationStudy, Study

BUNDLED = Path(__file__).parents[1] / "studies"


def load_study(path: Path, check: Callable[[Study], None] = lambda _: None) -> Study:
    """The validated study, or one message that names the line and the fix.

    `check` may raise ValueError about what this layer cannot know, such as the names of models.
    """
    document, name = Document(path), re.sub(r"\W", "_", path.stem.lower())
    if not document.values:
        raise document.refusal(1, "a study file is a list of 'key: value' lines. `ehr-assets init` writes one.")
    kind: type[Study] = SimulationStudy if "simulation" in document.values else PatientStudy
    study = document.validate(kind, name=name)
    try:
        check(study)
    except ValueError as error:
        raise document.refusal(document.line_of(error), str(error)) from None
    return study


def json_schema() -> dict[str, Any]:
    """For editors."""
    schema = TypeAdapter(PatientStudy | SimulationStudy).json_schema()
    for kind in ("PatientStudy", "SimulationStudy"):
        schema["$defs"][kind]["required"].remove("name")
    return schema
