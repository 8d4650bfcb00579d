"""FHIR R4 as a bulk export writes it: NDJSON, with one type of resource in each file."""

import re

from ehr_assets.ingest import delimited
from ehr_assets.ingest.files import Table, reading, wrong_kind
from ehr_assets.ingest.plan import Layout, Output, Reading

RESOURCE = Layout("", "json")
QUERIES: dict[str, tuple[Output, str]] = {
    "Patient": ("patients", "fhir/patients"),
    "Encounter": ("events", "fhir/encounters"),
    "Condition": ("events", "fhir/conditions"),
    "Procedure": ("events", "fhir/procedures"),
    "Observation": ("events", "fhir/observations"),
    "MedicationRequest": ("events", "fhir/medications"),
    "MedicationStatement": ("events", "fhir/medications"),
    "MedicationAdministration": ("events", "fhir/medications"),
}
LOOKUPS = {"fhir/conditions": "Encounter", "fhir/medications": "Medication"}


def read(tables: list[Table]) -> list[Reading]:
    types = {table: _resource_type(table) for table in tables if table.kind == "NDJSON"}
    if "Patient" not in types.values():
        return []
    readings = []
    for table, resource_type in types.items():
        if resource_type in QUERIES:
            output, query = QUERIES[resource_type]
            referenced = [other for other, its in types.items() if its == LOOKUPS.get(query)]
            readings.append(Reading.of(table, RESOURCE, {output: query}).looking_up(referenced=(RESOURCE, referenced)))
    return readings


def _resource_type(table: Table) -> str:
    """Servers name their files as they like, so the first resource tells."""
    with reading(table):
        start = next(delimited.blocks(table), b"")
    types = re.findall(rb'"resourceType"\s*:\s*"(\w+)"', start.lstrip().partition(b"\n")[0])
    if not types and any(table.is_named(name.lower()) for name in QUERIES):
        raise wrong_kind(table)
    # A resource may contain others, and may write them before its own type.
    names = [name.decode() for name in types]
    return "" if "Bundle" in names else next((name for name in names if name in QUERIES), "".join(names[:1]))
