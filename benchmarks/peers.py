"""What the races against ACES and MEDS-Tab share: the peers' environments, our side, and the verdict."""

import os
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import polars as pl

from benchmarks import meds
from benchmarks.timing import BENCH, EHR_ASSETS, Net, emptied, note, require, row, run, verdict

TASKS = Path(__file__).parent / "tasks"
TINY_PATIENTS = 20
"""The input on which a command's time is taken to be its start-up."""
PEER_PYTHON = ">=3.11,<3.14"
"""Both peers parse their arguments with Hydra 1.3, which raises ValueError on Python 3.14."""


def environment(name: str, requirement: str, program: str) -> Path:
    """The folder of a peer's programs. Each has its own environment, since both need Polars 1."""
    programs = BENCH / name / "bin"
    if not (programs / program).exists():
        note(f"Installing {requirement}.")
        uv = shutil.which("uv", path=os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]))
        require(uv, "The peers are installed with uv. Run `make install` first.")
        run([uv, "venv", "--clear", "--no-project", "--python", PEER_PYTHON, programs.parent])
        run([uv, "pip", "install", "--compile-bytecode", "--python", programs.parent, requirement])
    return programs


def net_of_start_up(job: Callable[[Path], Sequence[float]], data: Path) -> list[Net]:
    """The time of each of the job's stages. The job runs on `data` last, so those are the results left."""
    tiny = meds.hospital(TINY_PATIENTS)
    start_ups = map(min, job(tiny), job(tiny), strict=True)
    return list(map(Net, job(data), start_ups, strict=True))


def time_ours(data: Path, home: Path, studies: Sequence[object], *options: str) -> tuple[Net, Net]:
    """Our time from the files in an empty home, and our time once the extract is loaded."""

    def job(extract: Path) -> list[float]:
        command = [*EHR_ASSETS, "run", *studies, "--home", emptied(home), "--extract", extract]
        runs = [run([*command, "--until", "events"]), run([*command, *options])]
        if extract == data:
            note(f"Our steps, in seconds: {runs[0].step_seconds | runs[1].step_seconds}")
        return [each.seconds for each in runs]

    loading, studying = net_of_start_up(job, data)
    return loading + studying, studying


def require_same(what: str, found: pl.DataFrame, expected: pl.DataFrame) -> None:
    require(len(expected), f"There are no {what} to compare. Ask for more patients.")
    found = found.select(expected.columns).cast(expected.schema)
    n_extra, n_missing = (
        len(left.join(right, on=expected.columns, how="anti")) for left, right in ((found, expected), (expected, found))
    )
    require(
        len(found) == len(expected) and not n_extra and not n_missing,
        f"The {what} differ: {len(found):,} against {len(expected):,}, "
        f"with {n_extra:,} extra and {n_missing:,} missing.",
    )
    note(f"All {len(expected):,} {what} agree.")


def report(job: str, peer: str, goal: int, theirs: Net, ours: tuple[Net, Net]) -> None:
    for start, net in zip(("from the MEDS files, with QC", "extract already loaded"), ours, strict=True):
        cells = f"{job}; {start}", f"{peer}: {theirs}", f"{goal}x faster"
        if min(net.seconds, theirs.seconds) <= 0:
            row(*cells, str(net), "too small to tell from start-up")
        else:
            ratio = theirs.seconds / net.seconds
            row(*cells, f"{net}: **{ratio:.1f}x**", verdict(ratio >= goal))
