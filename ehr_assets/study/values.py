"""The kinds of value that a study file holds: durations, names and lists."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    GetJsonSchemaHandler,
    GetPydanticSchema,
    PlainSerializer,
    PlainValidator,
    WithJsonSchema,
)

MAX_YEARS = 150
_UNITS = {
    "year": (12, 0, 0),
    "month": (1, 0, 0),
    "week": (0, 7, 0),
    "day": (0, 1, 0),
    "hour": (0, 0, 3600),
    "minute": (0, 0, 60),
}
_DURATION = rf"(\d{{1,9}}) *({'|'.join(_UNITS)})s?"


@dataclass(frozen=True)
class Span:
    """A length of time. Months are calendar months; `seconds` is set only for hours and minutes."""

    months: int = 0
    days: int = 0
    seconds: int = 0

    def __bool__(self) -> bool:
        return bool(self.months or self.days or self.seconds)

    def __add__(self, other: Span) -> Span:
        return Span(self.months + other.months, self.days + other.days, self.seconds + other.seconds)

    def _get_components(self) -> list[tuple[int, str]]:
        months = (self.months, "month") if self.months % 12 else (self.months // 12, "year")
        seconds = (self.seconds // 60, "minute") if self.seconds % 3600 else (self.seconds // 3600, "hour")
        return [part for part in (months, (self.days, "day"), seconds) if part[0]] or [(0, "day")]

    def __str__(self) -> str:
        return " and ".join(f"{n} {unit}{'s' * (n != 1)}" for n, unit in self._get_components())

    @property
    def key(self) -> str:
        """A short form for names, such as `365d` or `18mo`."""
        return "".join(f"{n}{unit[:2] if unit[0] == 'm' else unit[0]}" for n, unit in self._get_components())

    @property
    def approximate_days(self) -> float:
        return self.months * 365.25 / 12 + self.days + self.seconds / 86_400

    @property
    def param(self) -> dict[str, int]:
        """The form that the SQL macros take."""
        return {"months": self.months, "days": self.days, "seconds": self.seconds}

    def scale_duration(self, fraction: float) -> Span:
        """About that much of it: in whole days, or in minutes where this span is itself exact or short."""
        days = self.approximate_days * fraction
        if self.seconds or days < 1:
            return Span(seconds=60 * max(1, round(days * 1440)))
        return Span(days=round(days))


NO_TIME = Span()


def parse_span(written: Any) -> Span:
    if isinstance(written, Span):
        return written
    if str(written) == "0":
        return Span()
    match = re.fullmatch(_DURATION, str(written).strip().lower())
    if not match:
        raise ValueError(
            f"'{written}' is not a duration. Write a whole number and its unit in full, "
            "such as '48 hours', '365 days' or '18 months'"
        )
    span = Span(*(int(match[1]) * size for size in _UNITS[match[2]]))
    if span.approximate_days > MAX_YEARS * 366:
        raise ValueError(f"a duration may be {MAX_YEARS} years at most")
    return span


def _validate_positive_span(span: Span) -> Span:
    if not span:
        raise ValueError("this duration must be longer than zero")
    return span


def _validate_name(written: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,59}", written):
        raise ValueError(
            f"'{written}' cannot be a name. Use up to 60 lower-case letters, digits and _, and start with a letter"
        )
    return written


def _build_item_or_list_schema(schema: Any, describe: GetJsonSchemaHandler) -> dict[str, Any]:
    listed = describe(schema)
    return {"anyOf": [listed["items"], listed]}


def _wrap_in_list(written: Any) -> Any:
    return written if isinstance(written, list | tuple) else [written]


type Duration = Annotated[
    Span,
    PlainValidator(parse_span),
    PlainSerializer(str, return_type=str),
    WithJsonSchema({"type": ["string", "integer"], "pattern": f"^{_DURATION}$", "examples": ["365 days"]}),
]
type Length = Annotated[Duration, AfterValidator(_validate_positive_span)]
type Name = Annotated[str, AfterValidator(_validate_name)]
type Text = Annotated[str, WithJsonSchema({"type": ["string", "number"]})]

# Under a `type` statement, pydantic would give a limit on the list as minLength in the JSON Schema, not minItems.
T = TypeVar("T")
Many = Annotated[
    tuple[T, ...],
    BeforeValidator(_wrap_in_list),
    GetPydanticSchema(get_pydantic_json_schema=_build_item_or_list_schema),
]
"""A list, or one item without the brackets."""


def require_exactly_one(settings: Any, *keys: str) -> None:
    if sum(getattr(settings, key) not in (None, (), {}, False) for key in keys) != 1:
        raise ValueError(f"give exactly one of {', '.join(keys)}")
