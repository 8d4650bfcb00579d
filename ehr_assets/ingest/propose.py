"""Proposes an `extract.yaml` from the names of files and columns. No cell is ever shown."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from ehr_assets.base.errors import UserError
from ehr_assets.ingest.discover import OWN_FORMAT, standard_format
from ehr_assets.ingest.files import Table, list_tables, plain
from ehr_assets.ingest.headers import read_header
from ehr_assets.ingest.readers.own import AGES, CCS_NAME, LAYOUTS
from ehr_assets.ingest.settings import TableName

TABLE_WORDS: dict[TableName, str] = {
    "observation_periods": "observation_period|enrol|coverage",
    "drug_classes": "drug_class",
    "code_groups": "code_group",
    "diagnoses": "diag|dx|problem|condition",
    "procedures": "proc|px|surg",
    "medications": "med(s|ic|$|_)|drug|rx|prescri|pharm",
    "measurements": "meas|lab|vital|result|observ|growth",
    "social_history": "social|smok|tobacco",
    "encounters": "enc|visit|admis|appoint|contact",
    "patients": "patient|person|people|demog|subject|member",
}
COLUMN_PATTERNS = {
    "patient_id": [
        r"(pat|patient|pt|person|subj|subject|member|study)_?(id|key|no|num|number)|(pat_)?mrn",
        "id",
    ],
    "birth_date": [r"dob|.*birth.*|born"],
    "death_date": [r"dod|.*death.*|died"],
    "sex": [r".*(sex|gender).*"],
    "start_date": [r".*(start|from|begin).*"],
    "end_date": [r".*(end|stop|until).*|to"],
    "time": [r".*(date|time).*|.*_(dt|dttm|at|on)|drawn|taken|start"],
    "age_days": [r"age_?(in_)?days?"],
    "age_months": [r"age_?(in_)?mo(nth)?s?"],
    "age_years": [r"age(_?(in_)?y(ea)?rs?)?"],
    "system": [r".*(system|vocab|version|code_type).*"],
    "unit": [r".*(units?|uom)"],
    "code": [r".*(code|icd\d*|loinc|cpt|ndc|rxcui|_cd)", r"param|test.*|analyte|item_?id|component.*|dx"],
    "value": [r".*(value|result|measurement)(_num)?"],
    "name": [r".*(name|description)|drug|medication"],
    "type": [r".*(type|class)"],
}
MEASURE_PATTERNS = {
    "4548-4": r"(hb_?)?a1c.*",
    "8302-2": r"(height|ht)(_.*|cm)?",
    "29463-7": r"(weight|wt)(_.*|kg)?",
    "39156-5": r"bmi",
    "8480-6": r"sbp|.*systolic.*",
    "8462-4": r"dbp|.*diastolic.*",
    "8867-4": r"pulse|heart_rate|hr",
}
HEADER_WORDS = ("patient_id", "id", "mrn", "pat_id", "person_id", "subject_id", "date", "sex", "code")
OPTIONS = """\
# date_order: day_first      # or month_first, if nothing settles a date such as 03/04/2020
# timezone: America/Chicago  # moves the times that have an offset into this zone
# end_date: 2024-12-31       # the last day that the extract covers
# sex: {1: male, 2: female}  # if sex is a number
# codes: {A1C: 4548-4}       # the site's code, and the LOINC code that it stands for
# units: {PCT: "%"}          # the site's spelling, and a usual one
"""


def propose(path: Path) -> str:
    """A file to review and save beside the tables. What the names leave open is a comment."""
    tables = [table for table in list_tables(path) if table.kind]
    name, _ = standard_format(tables)
    if name != OWN_FORMAT:
        return f"# This extract is in the {name} format, whose tables need no mapping.\n{OPTIONS}"
    entries: dict[TableName, list[str]] = {}
    notes, has_ages = [], False
    for table in (table for table in tables if table.kind != "NDJSON" and not table.is_named(CCS_NAME)):
        names = _names(table)
        kinds = _kinds(table, names) if names else []
        for kind in kinds:
            columns = _match(kind, names)
            has_ages |= any(age in columns for age in AGES)
            entries.setdefault(kind, []).extend(_entry(kind, table, names, columns))
        if not kinds:
            notes.append(f"# {_quoted(table.name)} has no header that looks like one of our tables.")
    lines = ["# Proposed from the headers alone: check each line, then save it as extract.yaml.", *notes]
    if has_ages:
        lines.append("birth_date: 2000-01-01  # everyone's nominal birth date, from which the ages count")
    if entries:
        lines.append("tables:")
    for kind in (kind for kind in LAYOUTS if kind in entries):
        lines += [f"  {kind}:", *entries[kind]]
    return "\n".join([*lines, OPTIONS])


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _names(table: Table) -> tuple[str, ...]:
    """The header's names. None if we know none of them, since the row could then be a patient's."""
    try:
        names = tuple(name.strip() for name in read_header(table, HEADER_WORDS).names if plain(name))
    except UserError:
        return ()
    is_header = any(_find(ours, names) for ours in ("patient_id", "code", "class"))
    return names if is_header and not any(name[0].isdigit() for name in names) else ()


def _kinds(table: Table, names: tuple[str, ...]) -> list[TableName]:
    """The tables that a file holds: by its name, or else by its columns."""
    has = {ours for ours in COLUMN_PATTERNS if _find(ours, names)}
    words = plain(table.name.rsplit(".", 1)[0])
    kinds = [kind for kind, pattern in TABLE_WORDS.items() if re.search(rf"(^|_)({pattern})", words)][:1]
    if not kinds and "patient_id" in has and ("value" in has or any(map(_loinc, names))):
        kinds = ["measurements"]
    if "patients" not in kinds and {"patient_id", "sex"} <= has and has & {"birth_date", *AGES}:
        kinds.append("patients")
    return kinds


def _find(ours: str, names: tuple[str, ...]) -> str | None:
    patterns = [ours, *COLUMN_PATTERNS.get(ours, [])]
    return next((name for pattern in patterns for name in names if re.fullmatch(pattern, plain(name))), None)


def _loinc(name: str) -> str | None:
    return next((code for code, words in MEASURE_PATTERNS.items() if re.fullmatch(words, plain(name))), None)


def _match(kind: TableName, names: tuple[str, ...]) -> dict[str, str]:
    """Our columns and the site's, each used once."""
    wanted = LAYOUTS[kind].names
    if "time" in wanted:
        names = tuple(name for name in names if name != _find("birth_date", names))
        wanted += () if _find("time", names) else AGES
    columns = {ours: name for ours in wanted for name in names if plain(name) == ours}
    for ours in (ours for ours in COLUMN_PATTERNS if ours in wanted and ours not in columns):
        if found := _find(ours, tuple(name for name in names if name not in columns.values())):
            columns[ours] = found
    return columns


def _entry(kind: TableName, table: Table, names: tuple[str, ...], columns: dict[str, str]) -> Iterator[str]:
    is_wide = kind == "measurements" and "value" not in columns
    yield f"    - files: {_quoted(table.name)}"
    if renamed := {ours: name for ours, name in columns.items() if plain(name) != ours or ours in AGES}:
        yield "      columns:"
        yield from (f"        {ours}: {_quoted(name)}" for ours, name in renamed.items())
    spared = {"code", "value"} if is_wide else set()
    if any(_find(age, names) for age in AGES):
        spared |= {"time", "birth_date"}
    for ours in LAYOUTS[kind].required.split():
        if ours == "system" and ours not in columns:
            yield "      # system: ICD10CM  # needed: no column gives the code system"
        elif ours not in {*columns, *spared}:
            yield f"      # needed under columns: {ours}, one of {', '.join(map(_quoted, names))}"
    if is_wide:
        yield "      wide:  # add each unit, as in {code: 29463-7, unit: kg}"
        for name in names:
            if name not in columns.values() and name not in (_find("sex", names), _find("birth_date", names)):
                yield f"        {_quoted(name)}: {{code: {_loinc(name) or _quoted(plain(name))}}}"
