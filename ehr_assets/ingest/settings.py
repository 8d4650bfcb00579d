"""`extract.yaml`: a site's own names for tables, columns, codes and units."""

from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import available_timezones

from pydantic import BeforeValidator, field_validator

from ehr_assets.base.documents import Document
from ehr_assets.base.frozen import Frozen
from ehr_assets.study.values import Many

FILE_NAME = "extract.yaml"

type TableName = Literal[
    "patients",
    "encounters",
    "diagnoses",
    "procedures",
    "medications",
    "measurements",
    "social_history",
    "observation_periods",
    "code_groups",
    "drug_classes",
]


class Code(Frozen):
    code: str
    system: str | None = None
    unit: str | None = None
    """The unit of the rows that state none."""


type CodeOrText = Annotated[Code, BeforeValidator(lambda v: {"code": v} if isinstance(v, str) else v)]


class SiteTable(Frozen):
    files: Many[str] = ()
    """Names relative to the extract, in which `*` stands for any text. By default, our own names."""
    columns: Mapping[str, str] = {}
    """Our name for a column, and the site's."""
    system: str | None = None
    """The code system, where no column holds it."""
    wide: Mapping[str, CodeOrText] = {}
    """The site's columns that each hold one measure."""


class Settings(Frozen):
    date_order: Literal["day_first", "month_first"] | None = None
    decimal_mark: Literal[".", ","] | None = None
    timezone: str | None = None
    end_date: date | None = None
    birth_date: date | None = None
    """Everyone's nominal birth date, in an extract that gives ages in place of dates."""
    synthetic: bool = False
    tables: Mapping[TableName, Many[SiteTable]] = {}
    codes: Mapping[str, CodeOrText] = {}
    units: Mapping[str, str] = {}
    sex: Mapping[str, Literal["female", "male", "unknown"]] = {}

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str | None) -> str | None:
        if name not in available_timezones():
            raise ValueError("write a zone's full name, such as America/Chicago")
        return name


def is_settings(name: str) -> bool:
    return name.lower() in (FILE_NAME, "extract.yml")


def read_settings(folder: Path) -> Settings:
    """The settings beside the tables."""
    path = next((each for each in sorted(folder.iterdir()) if is_settings(each.name)), None)
    return Document(path).validate(Settings) if path else Settings()
