"""Races ACES for the `hba1c` cohort and the heart-failure cases, from the same MEDS files.

ACES gets shards, exact lists of codes in place of patterns, and a process for each task, side by side. It
cannot say that a year of the extract must follow the index, so that rule is applied to its rows afterwards,
untimed. `tasks/heart_failure_cases.yaml` says how the cases differ from the bundled study's.
"""

import shutil
from datetime import timedelta
from pathlib import Path

import click
import polars as pl
import yaml

from benchmarks import meds, peers
from benchmarks.timing import BENCH, Command, emptied, header, run
from ehr_assets.api import Results
from ehr_assets.demo.people import END_DATE

PATIENTS = 100_000
GOAL = 5
WORK = BENCH / "race-aces"
OUR_ROWS = {
    "hba1c": "SELECT patient_id, index_time, label FROM hba1c.cohort",
    "heart_failure_cases": "SELECT patient_id, index_time FROM heart_failure_cases.matches WHERE label = 1",
}


def write_task(task: str, data: Path, folder: Path) -> None:
    config = yaml.safe_load((peers.TASKS / f"aces_{task}.yaml").read_bytes())
    codes = pl.read_parquet(data / "metadata" / "codes.parquet")["code"]
    for predicate in config["predicates"].values():
        if "code" in predicate:
            predicate["code"] = {"any": codes.filter(codes.str.contains(predicate["code"]["regex"])).to_list()}
    (folder / f"{task}.yaml").write_text(yaml.safe_dump(config, sort_keys=False))


def aces_command(programs: Path, task: str, data: Path, folder: Path) -> Command:
    return [
        programs / "aces-cli",
        "--multirun",
        f"cohort_dir='{folder}'",
        f"cohort_name={task}",
        "data=sharded",
        "data.standard=meds",
        f"data.root='{data / 'data'}'",
        "data.shard=" + ",".join(f"train/{shard.stem}" for shard in meds.shards(data)),
    ]


def their_rows(folder: Path) -> pl.DataFrame:
    rows = pl.read_parquet(folder / "train").select(
        patient_id=pl.col("subject_id").cast(pl.String),
        index_time="prediction_time",
        label=pl.col("^boolean_value$"),
    )
    return rows.filter(pl.col("index_time") + timedelta(days=365) <= END_DATE)


def measure(n_patients: int = PATIENTS) -> None:
    programs = peers.environment("aces", "es-aces==0.7.3", "aces-cli")
    data, home, folder = meds.hospital(n_patients), WORK / "home", emptied(WORK / "aces")
    for task in OUR_ROWS:
        write_task(task, data, folder)

    def job(extract: Path) -> list[float]:
        return [run(*(aces_command(programs, task, extract, folder) for task in OUR_ROWS)).seconds]

    [theirs] = peers.net_of_start_up(job, data)
    studies = ["hba1c", peers.TASKS / "heart_failure_cases.yaml"]
    ours = peers.time_ours(data, home, studies, "--until", "cohort")
    for task, query in OUR_ROWS.items():
        peers.require_same(f"rows of {task}", their_rows(folder / task), Results(home).sql(query))
    shutil.rmtree(WORK)
    title = f"The `hba1c` cohort and the heart-failure cases, {n_patients:,} patients"
    peers.report(title, "ACES 0.7.3", GOAL, theirs, ours)


@click.command(help=__doc__)
@click.option("--patients", default=PATIENTS, show_default=True)
def main(patients: int) -> None:
    header()
    measure(patients)


if __name__ == "__main__":
    main()
