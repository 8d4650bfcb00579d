"""Measures every speed goal, and prints the table. All data is synthetic. Run it on a quiet machine."""

import platform
import re
import sys
import time
from argparse import ArgumentParser
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil

from benchmarks import aces, meds, meds_tab, scale
from benchmarks.peers import TINY_PATIENTS
from benchmarks.timing import BENCH, EHR_ASSETS, header, note, require, row, run, verdict
from ehr_assets.base.workers import count_cores

DEMO_STUDIES = ("pediatric_t2d", "heart_failure", "hba1c", "simulation")
DEMO_SECONDS, FIRST_REPORT_SECONDS = 300, 60
N_STARTS = 5
LOAD_DEFINITIONS = (
    "import os, sys; os.environ['EHR_ASSETS_HOME'] = sys.argv[1]; "
    "from ehr_assets.definitions import defs; defs().get_repository_def().load_all_definitions()"
)


def against_limit(job: str, limit: float, seconds: float) -> None:
    row(job, "", f"{limit:g} s", f"**{seconds:.{2 if seconds < 10 else 0}f} s**", verdict(seconds <= limit))


def demo() -> None:
    with TemporaryDirectory(dir=BENCH) as home:
        reports = [Path(home, "reports", f"{study}.html") for study in DEMO_STUDIES]
        seen: list[float] = []

        def watch(_: object) -> None:
            if not seen and any(report.exists() for report in reports):
                seen.append(time.perf_counter() - started)

        started = time.perf_counter()
        done = run([*EHR_ASSETS, "run", *DEMO_STUDIES, "--home", home], watch=watch)
        require(all(report.exists() for report in reports), "The demo left a study without its report.")
    note(done.output)
    against_limit("`make demo`, once installed", DEMO_SECONDS, done.seconds)
    against_limit("Its first report", FIRST_REPORT_SECONDS, min([*seen, done.seconds]))


def start_up() -> None:
    with TemporaryDirectory(dir=BENCH) as home:
        extract = meds.hospital(TINY_PATIENTS)
        run([*EHR_ASSETS, "run", "hba1c", "--until", "cohort", "--extract", extract, "--home", home])
        for job, limit, command in (
            ("`--help`", 0.5, [*EHR_ASSETS, "--help"]),
            ("`sql`", 1, [*EHR_ASSETS, "sql", "SELECT count(*) FROM events", "--home", home]),
            ("Loading the Dagster definitions", 3, [sys.executable, "-c", LOAD_DEFINITIONS, home]),
        ):
            seconds = median(run(command).seconds for _ in range(N_STARTS))
            against_limit(f"{job}, median of {N_STARTS}", limit, seconds)


def hardware() -> str:
    cpu_info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpu_info.read_text()) if cpu_info.exists() else None
    return (
        f"{count_cores()} cores of {named[1] if named else platform.machine()}, "
        f"{psutil.virtual_memory().total / 1e9:.0f} GB, {platform.system()}, "
        f"Python {platform.python_version()}"
    )


ROWS = {
    "aces": aces.measure,
    "meds_tab": meds_tab.measure,
    "scale": scale.measure,
    "demo": demo,
    "start_up": start_up,
}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=ROWS, default=list(ROWS))
    names = parser.parse_args().only
    BENCH.mkdir(exist_ok=True)
    header()
    for name in names:
        ROWS[name]()
    print(f"\nSynthetic data, on {hardware()}. A time in brackets is the wall time less the start-up.")


if __name__ == "__main__":
    main()
