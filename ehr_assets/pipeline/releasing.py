"""The chosen model, refitted on all labelled rows and stored with all that scoring needs."""

import json
import shutil
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import sparse

from ehr_assets.base.errors import UserError
from ehr_assets.base.shapes import Feature, Inputs, Table
from ehr_assets.models.fitted import Fitted
from ehr_assets.models.recalibration import Recalibration, age_and_sex
from ehr_assets.models.splits import Split
from ehr_assets.pipeline.evaluating import at_reference
from ehr_assets.pipeline.featurizing import inputs_for
from ehr_assets.pipeline.modelling import stored_sample
from ehr_assets.pipeline.step import Task
from ehr_assets.pipeline.validating import Trial, validate
from ehr_assets.pipeline.versions import Versions
from ehr_assets.store import files, fingerprints
from ehr_assets.store.home import Home
from ehr_assets.store.objects import Facts, Objects, Output
from ehr_assets.study.schema import PatientStudy
from ehr_assets.study.windows import Window

MAX_REFERENCE_ROWS = 20_000


def fit_final(task: Task, folder: Path) -> Facts:
    task = at_reference(task)
    study, chosen = task.study, task.inputs["comparison"].facts
    choice = next((each for each in study.models_for(task.profile) if each.title == chosen["model"]), None)
    population = task.inputs.get("population")
    recalibration = population and population.facts["recalibrations"].get(chosen["model"])
    if not choice or (population and not recalibration):
        return {"card": None}

    rows, sample = stored_sample(task)
    # Drift is judged against the people who get risks: for a case-control model, the unmatched cohort.
    usual = population.read("cohort") if population else rows
    usual = usual.gather_every(-(-len(usual) // MAX_REFERENCE_ROWS))
    reference = inputs_for(task, study, task.window, usual)
    others = {"reference": (reference, np.arange(len(usual)))}
    results = validate(task, [Trial(sample, Split("all", np.arange(len(rows))), [choice], others=others)])
    fit = task.session.objects.read(results.fits["fit"].item())
    shutil.copytree(fit.folder, folder / "fitted")
    files.write_text(folder / "study.json", study.model_dump_json(exclude_unset=True, by_alias=True))
    table = reference.table
    assert table is not None
    sparse.save_npz(folder / "reference.npz", table.values)
    np.save(folder / "reference_scores.npy", results.scores["score"].to_numpy())
    files.write_json(folder / "reference.json", [asdict(feature) for feature in table.features])

    clean = task.inputs["events"].facts
    definition = fingerprints.of(
        study.model_dump(mode="json", exclude={"title", "description", "profiles"}), task.profile
    )
    card = {
        "identity": fingerprints.of(fit.fingerprint, definition, clean["origin"], recalibration),
        "definition": definition,
        "profile": task.profile,
        "threshold": None if recalibration else results.fits["threshold"].item(),
        "recalibration": recalibration,
        "n_rows": len(rows),
        "n_cases": rows["label"].sum(),
        **{key: chosen[key] for key in ("model", "window_key", "validation_auroc")},
        **{key: clean[key] for key in ("origin", "is_synthetic", "end_date")},
    }
    return {
        "card": card,
        "model": choice.title,
        "window_key": task.partition,
        "n_rows": len(rows),
        "uses": results.uses,
    }


def register(task: Task, output: Output) -> None:
    if card := output.facts["card"]:
        Versions(task.session.home, task.study.name).add(card | {"fingerprint": output.fingerprint})


@dataclass(frozen=True)
class StoredModel:
    """One version of a study's model, with the study as it was then. Loading it runs no stored code."""

    card: dict[str, Any]
    folder: Path

    @classmethod
    def load(cls, home: Home, study: str, version: int | None = None) -> Self:
        card = Versions(home, study).card(version)
        output = Objects(home).find(card["fingerprint"])
        if not output:
            raise UserError(f"Version {card['version']} of {study} was removed by `ehr-assets clean`.")
        return cls(card, output.folder)

    @cached_property
    def study(self) -> PatientStudy:
        return PatientStudy.model_validate_json((self.folder / "study.json").read_bytes())

    @cached_property
    def fitted(self) -> Fitted:
        return Fitted.load(self.folder / "fitted")

    @property
    def window(self) -> Window:
        return self.study.window_by_key[self.card["window_key"]]

    @property
    def name(self) -> str:
        return f"{self.study.name} v{self.card['version']} ({self.card['model']})"

    def risks(self, scores: np.ndarray, inputs: Inputs) -> np.ndarray:
        """A case-control model's scores become risks; any other's are risks already."""
        if not self.card["recalibration"]:
            return scores
        assert inputs.table is not None
        return Recalibration(**self.card["recalibration"]).risks(scores, age_and_sex(inputs.table))

    def predict(self, inputs: Inputs) -> np.ndarray:
        return self.risks(self.fitted.predict(inputs), inputs)

    def reference(self) -> tuple[Table, np.ndarray]:
        """Training rows and their scores, against which drift is measured."""
        features = tuple(Feature(**each) for each in json.loads((self.folder / "reference.json").read_bytes()))
        values = sparse.csr_array(sparse.load_npz(self.folder / "reference.npz"))
        return Table(values, features), np.load(self.folder / "reference_scores.npy")
