"""Races MEDS-Tab for windowed counts of every code on each day with an encounter, from the same MEDS files.

MEDS-Tab gets a worker for each core, and is told which days are wanted. Our time includes finding those days
and the leakage check. MEDS-Tab 0.2.0 drops the last event at each time, and counts a code once at each time,
so the two cannot agree with each other: ours is checked against plain SQL, and theirs against the same SQL
over the events that it keeps.
"""

import shutil
from pathlib import Path

import click
import duckdb
import numpy as np
import polars as pl

from benchmarks import meds, peers
from benchmarks.timing import BENCH, emptied, header, run
from ehr_assets.api import Results
from ehr_assets.base.workers import count_cores
from ehr_assets.clinical.measures import MEASURES
from ehr_assets.demo.people import END_DATE

PATIENTS = 2_000
GOAL = 30
WORK = BENCH / "race-meds-tab"
WINDOWS = {"30d": "30d", "365d": "365d", "full": "ever"}
"""MEDS-Tab's name for each look-back, and ours."""
PLAIN_COUNTS = """
    SELECT subject_id, prediction_time, code, look_back, count(*) AS n
    FROM wanted
    JOIN counted USING (subject_id)
    JOIN (VALUES ('30d', 30), ('365d', 365), ('ever', NULL)) AS spans (look_back, days)
        ON days IS NULL OR time > prediction_time - to_days(days)
    WHERE time <= prediction_time
    GROUP BY ALL
"""
OUR_COUNTS = """
    SELECT
        patient_id::BIGINT AS subject_id,
        cutoff AS prediction_time,
        split_part(feature, ':count:', 1) AS code,
        split_part(feature, ':count:', 2) AS look_back,
        value AS n
    FROM counts.features
    WHERE contains(feature, ':count:')
"""


def wanted_days(shard: Path) -> pl.DataFrame:
    """The rows of `tasks/counts.yaml`."""
    time, code = pl.col("time"), pl.col("code")
    death = time.filter(code == "MEDS_DEATH").min().over("subject_id")
    is_wanted = code.str.starts_with("ENCOUNTER") & (time < END_DATE) & (time <= death).fill_null(True)
    days = pl.read_parquet(shard).filter(is_wanted).select("subject_id", prediction_time="time")
    return days.unique(maintain_order=True)


def tabularize(programs: Path, data: Path, folder: Path) -> float:
    emptied(folder)
    for shard in meds.shards(data):
        wanted_days(shard).write_parquet(folder / "labels" / "train" / shard.name, mkdir=True)
    places = f"input_dir='{data / 'data'}'", f"output_dir='{folder / 'out'}'"
    command = [
        programs / "meds-tab-tabularize-time-series",
        *places,
        f"input_label_dir='{folder / 'labels'}'",
        "tabularization.min_code_inclusion_count=1",
        "tabularization.aggs=[code/count]",
        f"tabularization.window_sizes=[{','.join(WINDOWS)}]",
    ]
    describing = run([programs / "meds-tab-describe", *places])
    return describing.seconds + run(*([*command, f"worker={each}"] for each in range(count_cores()))).seconds


def their_counts(data: Path, folder: Path) -> pl.DataFrame:
    features = pl.read_parquet(folder / "out" / "metadata" / "codes.parquet")["code"]
    codes = features.filter(features.str.ends_with("/code")).sort().str.strip_suffix("/code")
    counts = []
    for shard in meds.shards(data):
        for window, look_back in WINDOWS.items():
            path = folder / "out" / "tabularize" / "train" / shard.stem / window / "code" / "count.npz"
            n, rows, columns = np.load(path)["array"].astype(np.int64)
            cells = {"code": codes.gather(columns), "look_back": pl.lit(look_back), "n": n}
            counts.append(wanted_days(shard)[rows].with_columns(**cells))
    return pl.concat(counts)


def our_name(code: str) -> str:
    """A built-in measure's codes make one feature, and an ICD code loses its dot."""
    domain, *system, key = code.split("//")
    measure = next((name for name, each in MEASURES.items() if key in each.loinc), None)
    return ":".join([domain.lower(), *([measure] if measure else [*(system or ["local"]), key.upper()])]).replace(
        ".", ""
    )


def plain_counts(wanted: pl.DataFrame, counted: pl.DataFrame) -> pl.DataFrame:
    with duckdb.connect() as con:
        con.register("wanted", wanted)
        con.register("counted", counted)
        return con.sql(PLAIN_COUNTS).pl()


def check(data: Path, home: Path, folder: Path) -> None:
    wanted = pl.concat(map(wanted_days, meds.shards(data)))
    events = pl.read_parquet(meds.shards(data), columns=["subject_id", "time", "code"]).drop_nulls("time")
    clinical = events.filter(~pl.col("code").str.starts_with("MEDS_"))
    named = clinical.with_columns(pl.col("code").replace({code: our_name(code) for code in clinical["code"].unique()}))
    peers.require_same("counts of ours", Results(home).sql(OUR_COUNTS), plain_counts(wanted, named))
    kept = events.filter(~pl.struct("subject_id", "time").is_last_distinct()).unique()
    peers.require_same("counts of MEDS-Tab", their_counts(data, folder), plain_counts(wanted, kept))


def measure(n_patients: int = PATIENTS) -> None:
    programs = peers.environment("tab", "meds-tab==0.2.0", "meds-tab-describe")
    data, home, folder = meds.hospital(n_patients), WORK / "home", WORK / "meds-tab"
    [theirs] = peers.net_of_start_up(lambda extract: [tabularize(programs, extract, folder)], data)
    ours = peers.time_ours(data, home, [peers.TASKS / "counts.yaml"], "--until", "features")
    check(data, home, folder)
    shutil.rmtree(WORK)
    peer = "MEDS-Tab 0.2.0 (it drops the last event at each time, so each side is checked against plain SQL)"
    peers.report(f"Windowed counts, {n_patients:,} patients", peer, GOAL, theirs, ours)


@click.command(help=__doc__)
@click.option("--patients", default=PATIENTS, show_default=True)
def main(patients: int) -> None:
    header()
    measure(patients)


if __name__ == "__main__":
    main()
