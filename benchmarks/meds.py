"""Writes the synthetic hospital as MEDS files, for us and a peer to read alike.

The peers have no QC, so the files hold the events that pass ours, in standard units. They have no notion of a
calendar day either, so every time is cut to its date.
"""

from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from benchmarks.timing import BENCH, EHR_ASSETS, emptied, note, run
from ehr_assets.demo.hospital import write_extract
from ehr_assets.demo.people import END_DATE, ID_PREFIX
from ehr_assets.store import catalog
from ehr_assets.store.home import Home

PATIENTS_PER_SHARD = 10_000
MIN_SHARDS = 2
"""So that MEDS-Tab can share its work evenly between two cores."""
CODE = "upper(domain) || '//' || if(domain = 'encounter', '', system || '//') || code"
CODES = f"SELECT {CODE} AS code, min(name) AS description FROM events GROUP BY ALL ORDER BY ALL"
SHARD = f"""
    WITH facts AS (
        SELECT patient_id, time::DATE AS day, {CODE} AS code, value, text, unit FROM events
        UNION ALL BY NAME
        SELECT patient_id, birth_date AS day, 'MEDS_BIRTH' AS code FROM patients
        UNION ALL BY NAME
        SELECT patient_id, death_date AS day, 'MEDS_DEATH' AS code FROM patients WHERE death_date IS NOT NULL
        UNION ALL BY NAME
        SELECT patient_id, 'GENDER//' || sex AS code FROM patients WHERE sex IS NOT NULL
    )
    SELECT DISTINCT
        replace(patient_id, '{ID_PREFIX}', '')::BIGINT AS subject_id,
        day::TIMESTAMP AS time,
        code,
        value::FLOAT AS numeric_value,
        text AS text_value,
        unit
    FROM facts
    WHERE replace(patient_id, '{ID_PREFIX}', '')::BIGINT % $n_shards = $shard
    ORDER BY subject_id, time NULLS FIRST, code, numeric_value
"""


def hospital(n_patients: int) -> Path:
    """The folder of MEDS files, which is written once."""
    folder = BENCH / f"meds-{n_patients}"
    if not (folder / "extract.yaml").exists():
        note(f"Writing {n_patients:,} synthetic patients as MEDS files.")
        emptied(folder)
        with TemporaryDirectory(dir=BENCH) as scratch:
            home = Home.open(scratch)
            write_extract(home.path / "extract", n_patients, seed=0)
            run([*EHR_ASSETS, "run", "hba1c", "--until", "events", "--home", home.path])
            with catalog.connect(home) as con:
                _write(con, folder, max(MIN_SHARDS, ceil(n_patients / PATIENTS_PER_SHARD)))
        (folder / "extract.yaml").write_text(f"synthetic: true\nend_date: {END_DATE}\n")
    return folder


def _write(con: duckdb.DuckDBPyConnection, folder: Path, n_shards: int) -> None:
    con.sql(CODES).pl().write_parquet(folder / "metadata" / "codes.parquet", mkdir=True)
    for shard in range(n_shards):
        rows = con.sql(SHARD, params={"n_shards": n_shards, "shard": shard}).pl()
        rows.write_parquet(folder / "data" / "train" / f"{shard}.parquet", mkdir=True)


def shards(folder: Path) -> list[Path]:
    return sorted((folder / "data" / "train").iterdir())
