"""Times raw CSV to features for the three studies, one window each, at two sizes of the synthetic hospital.

Memory is the largest sum of resident sizes in the process tree, sampled five times a second. The yardstick is
DuckDB copying the smaller extract's files, as text and unchecked, into a database file and into memory.
"""

import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import duckdb
import psutil

from benchmarks.timing import BENCH, EHR_ASSETS, header, note, require, row, run, verdict
from ehr_assets.api import Results
from ehr_assets.demo.hospital import SETTINGS_FILE, write_extract

SMALL, LARGE = 100_000, 1_000_000
WINDOWS = {"hba1c": "obs365d-gap0d", "heart_failure": "obs730d-gap365d", "pediatric_t2d": "age03-12"}
MAX_GROWTH, MAX_GB, MAX_MINUTES, MAX_COPIES = 1.2, 8, 20, 6
"""Ten times the patients may take twelve times as long."""


@dataclass(frozen=True)
class Build:
    seconds: float
    peak_gb: float
    n_rows: int

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s and {self.peak_gb:.1f} GB for {self.n_rows:,} rows"


def hospital(n_patients: int) -> Path:
    folder = BENCH / f"csv-{n_patients}"
    if not (folder / SETTINGS_FILE).exists():
        note(f"Writing {n_patients:,} synthetic patients as CSV.")
        write_extract(folder, n_patients, seed=0)
    return folder


def build(extract: Path) -> Build:
    sizes = [0]

    def watch(process: psutil.Process) -> None:
        with suppress(psutil.NoSuchProcess):
            sizes.append(sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))

    with TemporaryDirectory(dir=BENCH) as home:
        options = "--until", "features", "--partitions", ",".join(WINDOWS.values())
        done = run([*EHR_ASSETS, "run", *WINDOWS, *options, "--extract", extract, "--home", home], watch=watch)
        results = Results(home)
        n_rows = int(results.sql("SELECT sum(n_rows) FROM quality").item())
        for study in WINDOWS:
            counts = (
                f"SELECT count(*) FROM (SELECT DISTINCT patient_id, cutoff FROM {study}.{view})"
                for view in ("cohort", "features")
            )
            n_wanted, n_found = (results.sql(query).item() for query in counts)
            require(0 < n_wanted == n_found, f"{study} has {n_wanted:,} rows, and features for {n_found:,}.")
    n_lines = sum(map(_n_data_lines, extract.glob("*.csv")))
    require(n_rows == n_lines, f"QC accounts for {n_rows:,} rows, and the files hold {n_lines:,}.")
    note(f"Steps for {extract.name}, in seconds: {done.step_seconds}")
    return Build(done.seconds, max(sizes) / 1e9, n_rows)


def _n_data_lines(path: Path) -> int:
    with path.open("rb") as file:
        return sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 24), b"")) - 1


def time_copy(extract: Path, database: Path | str, n_rows: int) -> float:
    n_copied, started = 0, time.perf_counter()
    with duckdb.connect(database, config={"preserve_insertion_order": False}) as con:
        con.execute("SET enable_progress_bar = false")
        for path in extract.glob("*.csv"):
            copy = f"CREATE TABLE {path.stem} AS FROM read_csv(?, all_varchar = true, header = true)"
            n_copied += con.execute(copy, [str(path)]).fetchall()[0][0]
    seconds = time.perf_counter() - started
    require(n_copied == n_rows, f"DuckDB copied {n_copied:,} rows, and we read {n_rows:,}.")
    return seconds


def measure(small: int = SMALL, large: int = LARGE, keep: bool = False) -> None:
    job = "Raw CSV to features for the three studies, {:,} patients".format
    try:
        extract = hospital(small)
        base = build(extract)
        with TemporaryDirectory(dir=BENCH) as scratch:
            for kind, database in (
                ("a database file", Path(scratch) / "copy.duckdb"),
                ("memory", ":memory:"),
            ):
                seconds = time_copy(extract, database, base.n_rows)
                ratio = base.seconds / seconds
                against = f"DuckDB copying the files into {kind}: {seconds:.1f} s"
                measured = f"{base}: **{ratio:.1f}x**"
                row(job(small), against, f"at most {MAX_COPIES}x", measured, verdict(ratio <= MAX_COPIES))
        if large:
            big = build(hospital(large))
            ratio, limit = big.seconds / base.seconds, MAX_GROWTH * large / small
            goal = f"at most {limit:.3g}x, {MAX_GB} GB and {MAX_MINUTES} minutes"
            is_met = ratio <= limit and big.peak_gb <= MAX_GB and big.seconds <= 60 * MAX_MINUTES
            against = f"itself at {small:,}: {base.seconds:.1f} s"
            row(job(large), against, goal, f"{big}: **{ratio:.1f}x**", verdict(is_met))
    finally:
        for n_patients in () if keep else (small, large):
            shutil.rmtree(BENCH / f"csv-{n_patients}", ignore_errors=True)


@click.command(help=__doc__)
@click.option("--small", default=SMALL, show_default=True, help="Patients.")
@click.option("--large", default=LARGE, show_default=True, help="Patients, or 0 to leave this size out.")
@click.option("--keep", is_flag=True, help="Keep the CSV files for the next run.")
def main(small: int, large: int, keep: bool) -> None:
    header()
    measure(small, large, keep)


if __name__ == "__main__":
    main()
