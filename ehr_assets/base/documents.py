"""Reads a YAML file of settings. Every value is read as text, so that the code 250.10 never becomes 250.1."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from ehr_assets.base.errors import UserError

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 200_000

type Location = tuple[str | int, ...]


class NameFaultError(ValueError):
    """A fault that is about one name, so that the message can give the line on which it is written."""

    def __init__(self, name: str, message: str) -> None:
        super().__init__(message)
        self.name = name


class Document:
    """A YAML file as plain values, remembering the line of each."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lines: dict[Location, int] = {(): 1}
        self.words: dict[str, int] = {}
        self.values = self._read()

    def validate[Model: BaseModel](self, model: type[Model], **defaults: Any) -> Model:
        """The settings, or one message that names each fault's line and fix."""
        try:
            return model.model_validate(defaults | self.values)
        except ValidationError as error:
            faults = dict(self._explain(fault, model) for fault in reversed(error.errors()))
            messages = [str(self.refusal(line, message)) for line, message in sorted(faults.items())]
            raise UserError("\n".join(messages[:10])) from None

    def refusal(self, line: int, message: str) -> UserError:
        return UserError(f"{self.path.name}, line {line}: {message}")

    def line_of(self, error: object) -> int:
        return self.words.get(error.name, 1) if isinstance(error, NameFaultError) else 1

    def _read(self) -> dict[str, Any]:
        if self.path.stat().st_size > MAX_BYTES:
            raise UserError(f"{self.path.name} is over the limit of {MAX_BYTES:,} bytes. Keep only settings in it.")
        try:
            raw = self.path.read_bytes()
            depth = 0
            for event in yaml.parse(raw, yaml.BaseLoader):
                depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
                self._require_bounded(depth, event.start_mark.line + 1 if event.start_mark else 1)
            root = yaml.compose(raw, yaml.BaseLoader)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            advice = "Use plain spaces, not tabs or no-break ones. Quote a value that starts with * or holds a colon."
            raise self.refusal(line, f"this is not YAML ({error.problem}). {advice}") from None
        except yaml.YAMLError:
            raise UserError(f"{self.path.name} is not UTF-8 text. Save it as UTF-8.") from None
        if root is None:
            return {}
        if not isinstance(root, yaml.MappingNode):
            raise self.refusal(1, "the file must be a list of 'key: value' lines.")
        return dict(self._plain(root, ()))

    def _require_bounded(self, depth: int, line: int) -> None:
        if depth > MAX_DEPTH or len(self.lines) > MAX_VALUES:
            raise self.refusal(line, f"the file may hold {MAX_VALUES:,} values, nested {MAX_DEPTH} deep, at most.")

    def _plain(self, node: yaml.Node, at: Location) -> Any:
        line = self.lines.setdefault(at, node.start_mark.line + 1)
        self._require_bounded(len(at), line)
        if isinstance(node, yaml.ScalarNode):
            self.words.setdefault(node.value, node.start_mark.line + 1)
            return node.value.strip()
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(item, (*at, i)) for i, item in enumerate(node.value)]
        mapping = {}
        for key, value in node.value:
            place = (*at, str(key.value))
            if place in self.lines:
                raise self.refusal(key.start_mark.line + 1, f"'{key.value}' is given twice. Keep one.")
            self.lines[place] = key.start_mark.line + 1
            if value.value not in ("", "null", "~"):
                mapping[place[-1]] = self._plain(value, place)
        return mapping

    def _explain(self, fault: ErrorDetails, model: type[BaseModel]) -> tuple[int, str]:
        """The line of a fault, and what to tell its author."""
        at: Location = ()
        for part in fault["loc"]:  # Skips what pydantic adds: a union's arm, a lone item's position.
            at = (*at, part) if (*at, part) in self.lines else at
        cause = fault.get("ctx", {}).get("error")
        line = self.lines[at] if at else self.line_of(cause)
        key = next((part for part in reversed(at) if isinstance(part, str)), "the file")
        if fault["type"] == "extra_forbidden":
            schema = model.model_json_schema()
            keys = {name for each in (schema, *schema["$defs"].values()) for name in each.get("properties", ())}
            near = get_close_matches(key.lower(), sorted(keys - {key}), n=1)
            advice = f"Did you mean '{near[0]}'?" if near and key not in keys else "Remove it, or check its indent."
            return line, f"'{key}' is not a setting here. {advice}"
        if fault["type"] == "missing":
            return line, f"{key} needs '{fault['loc'][-1]}'. Add it."
        if fault["type"] in ("model_type", "dict_type"):
            return line, f"{key} takes 'key: value' settings, not a bare value or a list."
        if fault["type"].startswith("date"):
            return line, f"{key}: write the date as year-month-day, as in 2024-01-31."
        reason = str(cause or fault["msg"])
        return line, f"{key}: {reason}" if at else reason
