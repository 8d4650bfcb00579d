"""The study files of a home."""

import shutil
from functools import cache
from pathlib import Path

from ehr_assets.base.documents import NameFaultError
from ehr_assets.base.errors import UserError
from ehr_assets.models.registry import MODELS
from ehr_assets.store import files
from ehr_assets.store.home import Home
from ehr_assets.study.loader import BUNDLED, load_study
from ehr_assets.study.schema import PatientStudy, Study, require_known

SUFFIXES = (".yaml", ".yml")


def read(path: Path) -> Study:
    return load_study(path, _check_models)


@cache
def _bundled() -> dict[str, Study]:
    return {path.stem: read(path) for path in sorted(BUNDLED.glob("*.yaml"))}


def own_files(home: Home) -> list[Path]:
    return sorted(path for path in home.studies.glob("[!.]*") if path.suffix.lower() in SUFFIXES)


def read_all(home: Home) -> tuple[dict[str, Study], set[str], dict[str, UserError]]:
    """The studies by name, which of them are the user's, and the faults of the files that do not load.

    A user's study replaces the bundled one of its name. A faulty file never stops another study.
    """
    studies = dict(_bundled())
    own: dict[str, Path] = {}
    faults = {}
    for path in own_files(home):
        try:
            study = read(path)
            if study.name in own:
                raise UserError(f"{path.name} and {own[study.name].name} are both named '{study.name}'. Rename one.")
            studies[study.name], own[study.name] = study, path
        except UserError as error:
            faults[path.stem] = error
            if path.stem not in own:
                studies.pop(path.stem, None)
    return studies, set(own), faults


def adopt(home: Home, path: Path) -> str:
    """Copies a study file into the home, in place of an earlier copy, and returns the study's name."""
    study = read(path)
    if path.resolve().parent != home.studies:
        target = home.studies / f"{study.name}.yaml"
        if target.exists() and target.read_bytes() != path.read_bytes():
            shutil.copyfile(target, target.with_suffix(".previous"))  # It may hold edits made in the home.
        with files.replacing(target) as draft:
            draft.write_bytes(path.read_bytes())
    return study.name


def _check_models(study: Study) -> None:
    require_known({choice.model for choice in study.models}, "model", list(MODELS))
    shapes = {"table", "series"}
    if isinstance(study, PatientStudy):
        shapes = {"table", "visits"} | ({"series"} if study.features.series else set())
        for title in (study.interpret or ())[:1]:
            require_known(
                {title}, "attention model", [each.title for each in study.models if each.model == "attention"]
            )
    for choice in study.models:
        shape = choice.input or MODELS[choice.model].shape
        if shape not in shapes:
            advice = "Add `series: {measures: [...]}` under features" if shape == "series" else "Remove it"
            raise NameFaultError(
                choice.model, f"{choice.title} needs the {shape} shape, which this study lacks. {advice}"
            )
