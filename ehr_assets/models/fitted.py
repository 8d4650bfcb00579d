"""A model together with everything between a study's features and its inputs."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import ValidationError

from ehr_assets.base.errors import UserError
from ehr_assets.base.shapes import Feature, Inputs, Sample
from ehr_assets.models import selection
from ehr_assets.models.contract import Budget, Model
from ehr_assets.models.registry import MODELS
from ehr_assets.study.analysis import ModelChoice

CARD = "fitted.json"


def unfitted(choice: ModelChoice) -> Model:
    model = MODELS[choice.model].load()
    try:
        return model(**choice.settings)
    except ValidationError as error:
        fault, known = error.errors()[0], ", ".join(model.Settings.model_fields) or "none"
        where = ".".join(map(str, fault["loc"]))
        raise UserError(f"The setting '{where}' of {choice.title}: {fault['msg']}. It takes: {known}.") from None


def shaped(choice: ModelChoice, inputs: Inputs) -> Inputs:
    """Only the shapes that the model takes."""
    entry = MODELS[choice.model]
    if entry.shape == "table" and inputs.series is not None and (choice.input or inputs.table is None):
        inputs = replace(inputs, table=inputs.series.flatten())
    taken = (entry.shape, *entry.also_takes)
    return replace(inputs, **dict.fromkeys(inputs.shapes().keys() - set(taken)))


def prepared(choice: ModelChoice, train: Sample) -> Sample:
    """The training rows as the model is given them, so a feature that it never sees cannot cause a refit."""
    inputs = shaped(choice, train.inputs)
    kept = {}
    for name, shape in (("table", inputs.table), ("visits", inputs.visits)):
        if shape is not None:
            kept[name] = [feature for feature in selection.seen(shape) if _is_offered(choice, feature)]
    if choice.select and kept:
        table = train.inputs.table if inputs.table is None else inputs.table
        assert table is not None
        candidates = Inputs(table=table.align(kept.get("table") or kept.get("visits", ())))
        best = selection.most_informative(replace(train, inputs=candidates), choice.select)
        kept = {name: [each for each in features if each.name in best] for name, features in kept.items()}
    return replace(train, inputs=aligned(inputs, kept))


def _is_offered(choice: ModelChoice, feature: Feature) -> bool:
    if choice.model == "baseline":
        return feature.is_baseline
    return not feature.is_extra or MODELS[choice.model].takes_extras


def aligned(inputs: Inputs, columns: dict[str, list[Feature]]) -> Inputs:
    return replace(inputs, **{name: getattr(inputs, name).align(features) for name, features in columns.items()})


def columns_of(inputs: Inputs) -> dict[str, list[Feature]]:
    return {name: list(shape.features) for name, shape in inputs.shapes().items() if name != "series"}


@dataclass(frozen=True)
class Fitted:
    choice: ModelChoice
    columns: dict[str, list[Feature]]
    model: Model

    @classmethod
    def fit(cls, choice: ModelChoice, train: Sample, budget: Budget) -> tuple[Self, dict[str, float]]:
        """`train` comes from `prepared`."""
        model = unfitted(choice)
        facts = model.fit(train, budget)
        return cls(choice, columns_of(train.inputs), model), facts

    def inputs(self, inputs: Inputs) -> Inputs:
        """A study's features as this model takes them. Codes that it never saw are left out."""
        return aligned(shaped(self.choice, inputs), self.columns)

    def predict(self, inputs: Inputs) -> np.ndarray:
        return np.asarray(self.model.predict(self.inputs(inputs)), np.float64) if len(inputs) else np.empty(0)

    def save(self, folder: Path) -> None:
        columns = {name: [asdict(feature) for feature in features] for name, features in self.columns.items()}
        card = {"choice": self.choice.model_dump(mode="json"), "columns": columns}
        (folder / CARD).write_text(json.dumps(card), encoding="utf-8")
        (folder / "model").mkdir()
        self.model.save(folder / "model")

    @classmethod
    def load(cls, folder: Path) -> Self:
        card = json.loads((folder / CARD).read_bytes())
        choice = ModelChoice.model_validate(card["choice"])
        model = unfitted(choice)
        model.restore(folder / "model")
        columns = {name: [Feature(**each) for each in features] for name, features in card["columns"].items()}
        return cls(choice, columns, model)
