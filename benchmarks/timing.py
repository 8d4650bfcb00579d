"""Times whole commands, and prints the rows of the speed table."""

import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import psutil

BENCH = Path(__file__).parents[1] / ".bench"
EHR_ASSETS = (sys.executable, "-m", "ehr_assets.cli")
POLL_SECONDS = 0.2

type Command = Sequence[object]


@dataclass(frozen=True)
class Run:
    seconds: float
    output: str

    @property
    def step_seconds(self) -> dict[str, float]:
        """What `ehr-assets run` says of each step."""
        return {step: float(took) for step, took in re.findall(r"^(\S+).*: ([\d.]+) s$", self.output, re.M)}


@dataclass(frozen=True)
class Net:
    """A job's wall time, and that of the same commands on a tiny input."""

    gross: float
    start_up: float

    @property
    def seconds(self) -> float:
        return self.gross - self.start_up

    def __add__(self, other: Net) -> Net:
        return Net(self.gross + other.gross, self.start_up + other.start_up)

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s ({self.gross:.1f} less {self.start_up:.1f})"


def run(*commands: Command, watch: Callable[[psutil.Process], None] | None = None) -> Run:
    """Runs the commands side by side. `watch` is called with the first, again and again until it ends."""
    with TemporaryFile("w+") as log:
        started = time.perf_counter()
        processes = [subprocess.Popen(list(map(str, each)), stdout=log, stderr=log) for each in commands]
        while watch and processes[0].poll() is None:
            watch(psutil.Process(processes[0].pid))
            time.sleep(POLL_SECONDS)
        codes = [process.wait() for process in processes]
        seconds = time.perf_counter() - started
        log.seek(0)
        output = log.read()
    require(not any(codes), f"{' '.join(map(str, commands[0]))} failed:\n{output[-4000:]}")
    return Run(seconds, output)


def require(holds: object, fault: str) -> None:
    if not holds:
        raise SystemExit(fault)


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def verdict(is_met: bool) -> str:
    return "met" if is_met else "**missed**"


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def header() -> None:
    row("Job", "Against", "Goal", "Measured", "Verdict")
    row(*["---"] * 5)


def note(text: str) -> None:
    """Progress and detail go to stderr, so that stdout is the table alone."""
    print(text, file=sys.stderr, flush=True)
