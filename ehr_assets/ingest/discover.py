"""Recognises an extract's format and lists its sources, from names and headers alone."""

from collections.abc import Callable
from pathlib import Path

from ehr_assets.base.errors import UserError
from ehr_assets.ingest.files import OTHER_KINDS, Table, list_tables
from ehr_assets.ingest.plan import Reading
from ehr_assets.ingest.readers import fhir, meds, mimic, omop, own, synthea
from ehr_assets.ingest.settings import FILE_NAME, is_settings, read_settings
from ehr_assets.ingest.sources import Extract

OWN_FORMAT = "ehr-assets"

READERS: dict[str, Callable[[list[Table]], list[Reading]]] = {
    "OMOP": omop.read,
    "MEDS": meds.read,
    "MIMIC-IV": mimic.read,
    "Synthea": synthea.read,
    "FHIR": fhir.read,
}
"""Each gives nothing for an extract in another format."""


def discover(path: Path) -> Extract:
    """Tables in our own layout are also read beside those of a standard format."""
    everything = list_tables(path)
    settings = read_settings(path if path.is_dir() else path.parent)
    tables = [table for table in everything if table.kind]
    name, readings = (OWN_FORMAT, []) if "patients" in settings.tables else standard_format(tables)
    readings += own.read([table for table in _unread(tables, readings) if table.kind != "NDJSON"], settings)
    _refuse_other_kinds(everything, tables)
    outputs = {step.output for reading in readings for step in reading.steps}
    for output, needed in [("patients", "patients table"), ("events", "table of events")]:
        if output not in outputs:
            raise UserError(
                f"The extract at {path} has no {needed}. It needs patients and at least one of "
                f"{', '.join(own.DOMAINS)}, as CSV, TSV, xlsx or Parquet. Rename the files, or map them in "
                f"{FILE_NAME} (`ehr-assets check` proposes one)."
            )
    return Extract(
        format=name,
        sources=tuple(each.source(settings) for each in sorted(readings, key=lambda each: each.table.name)),
        end_date=settings.end_date,
        is_synthetic=settings.synthetic,
        ignored=tuple(table.name for table in _unread(everything, readings) if not is_settings(table.name)),
    )


def standard_format(tables: list[Table]) -> tuple[str, list[Reading]]:
    """The format that recognises these tables and what it reads; our own, with nothing read, if none does."""
    found = ((name, readings) for name, read in READERS.items() if (readings := read(tables)))
    return next(found, (OWN_FORMAT, []))


def _refuse_other_kinds(everything: list[Table], readable: list[Table]) -> None:
    """A table that we cannot read would otherwise go missing, unless a readable copy lies beside it."""
    copies = {table.name.split(".")[0] for table in readable}
    for table in everything:
        is_table = table.name.lower().endswith(OTHER_KINDS) and any(map(table.is_named, own.LAYOUTS))
        if is_table and table.name.split(".")[0] not in copies:
            raise UserError(
                f"{table.name} is not a kind of file that we read. Save it as CSV (gzipped if you like), "
                "xlsx or Parquet, or move it out of the extract."
            )


def _unread(tables: list[Table], readings: list[Reading]) -> list[Table]:
    read = {table for reading in readings for table in reading.tables()}
    return [table for table in tables if table not in read]
