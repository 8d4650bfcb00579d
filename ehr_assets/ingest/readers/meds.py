"""The Medical Event Data Standard, 0.3 and 0.4. Each shard holds all the rows of its subjects."""

from dataclasses import replace
from pathlib import PurePosixPath

from ehr_assets.ingest.files import Table, named
from ehr_assets.ingest.plan import Layout, Output, Reading
from ehr_assets.ingest.readers.mimic import ITEMS

DATA = Layout("subject=subject_id|patient_id time code", "numeric_value text_value unit", is_typed=True)
CODES = Layout("code", "description parent_codes")
QUERIES: dict[Output, str] = {"patients": "meds/patients", "events": "meds/events"}
HELPERS = ("meds/meanings",)
"""As a table its size is known, so the join hashes the codes and streams the events."""


def read(tables: list[Table]) -> list[Reading]:
    parquet = [table for table in tables if table.kind == "Parquet"]
    shards = [table for table in parquet if "data" in PurePosixPath(table.name).parts[:-1]]
    if not shards or any(table.is_named("patients") for table in tables) or not DATA.fits(shards[0]):
        return []
    codes = (CODES, [table for table in named(parquet, "codes") if table not in shards])
    readings = [
        replace(Reading.of(shard, DATA, QUERIES), helpers=HELPERS).looking_up(code_metadata=codes) for shard in shards
    ]
    return [replace(reading, codes=ITEMS) for reading in readings] if _is_mimic(shards[0]) else readings


def _is_mimic(shard: Table) -> bool:
    """MIMIC's own metadata gives no LOINC code for its vital signs."""
    root = shard.path.parents[shard.path.parts[::-1].index("data")]
    metadata = root / "metadata" / "dataset.json"
    return metadata.is_file() and b"mimic" in metadata.read_bytes().lower()
