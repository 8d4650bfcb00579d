"""Our own layout, and a site's tables that `extract.yaml` maps onto it."""

from dataclasses import replace
from fnmatch import fnmatchcase

from ehr_assets.base.errors import UserError
from ehr_assets.ingest.files import Table, plain
from ehr_assets.ingest.headers import Header, read_header
from ehr_assets.ingest.plan import Layout, Output, Reading, Scan, Step, place
from ehr_assets.ingest.settings import FILE_NAME, Settings, SiteTable, TableName

AGES = ("age_years", "age_months", "age_days")
RESULT = "system name unit comparator"

LAYOUTS: dict[TableName, Layout] = {
    "patients": Layout("patient_id birth_date sex", "death_date"),
    "encounters": Layout("patient_id time", "type"),
    "diagnoses": Layout("patient_id time system code", "name"),
    "procedures": Layout("patient_id time system code", "name"),
    "medications": Layout("patient_id time", "system code name"),
    "measurements": Layout("patient_id time code value", RESULT),
    "social_history": Layout("patient_id time code value", RESULT),
    "observation_periods": Layout("patient_id start_date end_date"),
    "code_groups": Layout("system code group"),
    "drug_classes": Layout("class", "system code name"),
}
DOMAINS = {
    "encounters": "encounter",
    "diagnoses": "diagnosis",
    "procedures": "procedure",
    "medications": "medication",
    "measurements": "measurement",
    "social_history": "social",
}
OUTPUTS: dict[str, Output] = {
    "patients": "patients",
    "observation_periods": "periods",
    "code_groups": "code_links",
    "drug_classes": "code_links",
}
QUERY_COLUMNS: dict[Output, list[str]] = {
    "events": ["time", *AGES, "type", "code", "value", *RESULT.split()],
    "patients": ["birth_date"],
    "periods": [],
    "code_links": ["class", "group", "name"],
}
CCS_NAME = "ccs_multi_dx"
CCS = Layout("icd_9_cm_code ccs_lvl_1 ccs_lvl_1_label ccs_lvl_2 ccs_lvl_2_label ccs_lvl_3 ccs_lvl_3_label")


def read(tables: list[Table], settings: Settings) -> list[Reading]:
    """A file that `extract.yaml` names is read as it says; any other, by its own name."""
    declared: dict[Table, list[tuple[TableName, SiteTable]]] = {}
    for name, entries in settings.tables.items():
        for entry in entries:
            for table in _matching(tables, name, entry):
                declared.setdefault(table, []).append((name, entry))
    readings = []
    for table in tables:
        uses = declared.get(table) or _by_name(table, settings)
        if uses:
            steps = [
                _step(table, name, entry, settings, any(use in DOMAINS for use, _ in uses)) for name, entry in uses
            ]
            readings.append(Reading(table, steps))
        elif table.is_named(CCS_NAME):
            readings.append(Reading.of(table, CCS, {"code_links": "own/ccs"}))
    return readings


def _matching(tables: list[Table], name: str, entry: SiteTable) -> list[Table]:
    found = []
    for pattern in entry.files:
        glob = pattern.lower().replace("[", "[[]")
        if not (matches := [table for table in tables if fnmatchcase(table.name.lower(), glob)]):
            raise UserError(f"{FILE_NAME}: tables.{name}: no file matches {pattern}. Correct the name.")
        found += matches
    return list(dict.fromkeys(found))


def _by_name(table: Table, settings: Settings) -> list[tuple[TableName, SiteTable]]:
    for candidate in (replace(table, name=table.name.rpartition("/")[2]), table):
        for name, layout in LAYOUTS.items():
            if candidate.is_named(name):
                entries = [each for each in settings.tables.get(name, ()) if not each.files]
                is_sheet = table.kind == "xlsx" and not table.name.endswith(table.path.name)
                return (
                    []
                    if is_sheet and not entries and _is_notes(table, layout)
                    else [(name, entry) for entry in entries or [SiteTable()]]
                )
    return []


def _is_notes(sheet: Table, layout: Layout) -> bool:
    """A workbook's cover sheet, or a spare one."""
    try:
        return not set(layout.names).intersection(read_header(sheet, layout.names).columns)
    except UserError:
        return True


def _layout(name: TableName, entry: SiteTable, settings: Settings) -> Layout:
    """The table's columns, less those that the settings stand in for."""
    layout = LAYOUTS[name]
    ages = AGES if name in DOMAINS else ()
    known = (*layout.names, *ages)
    for column in entry.columns:
        if column not in known and (name != "patients" or column != plain(column)):
            raise UserError(f"{FILE_NAME}: tables.{name}: {column} is not our column. Use {', '.join(known)}.")
    if entry.wide and "value" not in layout.names:
        raise UserError(f"{FILE_NAME}: tables.{name} cannot be wide. List the file under measurements.")
    has_age = any(age in entry.columns for age in ages)
    if has_age and not settings.birth_date:
        raise UserError(
            f"{FILE_NAME}: tables.{name} gives ages, which need a birth date to count from. "
            "Add `birth_date: 2000-01-01`, which everyone is then given."
        )
    spared = {
        "time": has_age,
        "birth_date": settings.birth_date,
        "system": entry.system,
        "code": entry.wide,
        "value": entry.wide,
    }
    required = [each for each in layout.required.split() if not spared.get(each)]
    required += [each for each in entry.columns if each not in required]
    return Layout(" ".join(required), " ".join(each for each in layout.names if each not in required))


def _step(table: Table, name: TableName, entry: SiteTable, settings: Settings, is_shared: bool) -> Step:
    layout = _layout(name, entry, settings)
    theirs = {ours: plain(entry.columns.get(ours, ours)) for ours in layout.names}
    header = read_header(table, theirs.values())
    required = layout.required.split()
    places = {ours: place(table, header, [theirs[ours]], ours in required) for ours in theirs}
    if name in ("medications", "drug_classes"):
        place(table, header, [theirs["name"], theirs["code"]])
    output = OUTPUTS.get(name, "events")
    cells = Scan.of(
        table,
        header,
        columns=dict.fromkeys(QUERY_COLUMNS[output]) | places,
        constants={
            "domain": DOMAINS.get(name),
            "table_system": entry.system,
            "nominal_birth_date": settings.birth_date and settings.birth_date.isoformat(),
        },
        attributes=_attributes(header, places, is_shared) if name == "patients" else {},
        wide=tuple((place(table, header, [plain(column)]), code) for column, code in entry.wide.items()),
    )
    return Step(
        output=output,
        query="own/wide" if entry.wide else f"own/{output}",
        cells=cells,
        is_row_for_row=not entry.wide and output != "code_links",
        fixed=_fixed(name, places) if output == "events" else {},
    )


def _attributes(header: Header, places: dict[str, int | None], is_shared: bool) -> dict[str, int]:
    """The renamed columns and all others, unless the table also holds events, whose columns those are."""
    others = {column: i for i, column in enumerate(header.columns) if column and i not in places.values()}
    renamed = {ours: i for ours, i in places.items() if ours not in LAYOUTS["patients"].names and i is not None}
    return renamed if is_shared else others | renamed


def _fixed(name: TableName, places: dict[str, int | None]) -> dict[str, str | None]:
    absent = ["name"] if places.get("name") is None else []
    if "value" not in places:
        absent += ["value", "comparator", "unit", *([] if name == "medications" else ["text"])]
    return {"domain": DOMAINS[name], **dict.fromkeys(absent)}
