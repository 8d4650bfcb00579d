"""Writes the synthetic hospital as an extract in our own layout."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

import numpy as np

from ehr_assets.base import seeds
from ehr_assets.base.errors import UserError
from ehr_assets.demo import adults, children, diabetes_clinic, mistakes
from ehr_assets.demo.chart import COLUMNS, Chart
from ehr_assets.demo.people import END_DATE, ID_PREFIX, PATIENT_COLUMNS

DEMO_PATIENTS = 6000
"""Enough for every bundled study."""

PATIENTS_PER_CHUNK = 5000
POPULATIONS = {"adults": (adults, 0.61), "children": (children, 0.305), "diabetes": (diabetes_clinic, 0.085)}

HEADERS = {"patients": PATIENT_COLUMNS} | {name: ("patient_id", "time", *rest) for name, rest in COLUMNS.items()}
SETTINGS_FILE = "extract.yaml"
NOTICE = "# A synthetic hospital, written by ehr-assets. It describes no real person.\n"
UNFINISHED = ".unfinished"


def write_extract(folder: Path, n_patients: int, seed: int) -> None:
    """Replaces an earlier synthetic extract, and nothing else. A stopped run leaves no half-written table."""
    if n_patients < 1:
        raise UserError("A synthetic extract needs at least one patient. Ask for more.")
    _refuse_other_files(folder)
    folder.mkdir(parents=True, exist_ok=True)

    with ExitStack() as stack:
        files = {name: stack.enter_context((folder / f".{name}{UNFINISHED}").open("wb")) for name in HEADERS}
        for name, file in files.items():
            file.write(f"{','.join(HEADERS[name])}\n".encode())
        for chart in _charts(n_patients, seed):
            for name, table in chart.tables().items():
                spoilt = mistakes.draw(name, table, chart.rng) if name in COLUMNS else []
                for rows in (table, *spoilt):
                    rows.write_csv(files[name], include_header=False)

    (folder / SETTINGS_FILE).write_text(f"{NOTICE}synthetic: true\nend_date: {END_DATE}\n", "utf-8")
    for name in HEADERS:
        (folder / f".{name}{UNFINISHED}").replace(folder / f"{name}.csv")


def _charts(n_patients: int, seed: int) -> Iterator[Chart]:
    shares = [share for _, share in POPULATIONS.values()]
    edges = 1 + np.round(n_patients * np.cumsum([0, *shares])).astype(int)
    for (name, (population, _)), start, stop in zip(POPULATIONS.items(), edges[:-1], edges[1:], strict=True):
        for first in range(start, stop, PATIENTS_PER_CHUNK):
            numbers = np.arange(first, min(first + PATIENTS_PER_CHUNK, stop))
            yield population.draw(numbers, np.random.default_rng(seeds.derive(seed, "demo", name, first)))


def _refuse_other_files(folder: Path) -> None:
    if folder.exists() and not (folder.is_dir() and all(map(_is_ours_or_hidden, folder.iterdir()))):
        raise UserError(
            f"{folder} holds something other than a synthetic extract, and synthetic patients must never "
            "replace or mix with real ones. Choose a new or empty folder."
        )


def _is_ours_or_hidden(path: Path) -> bool:
    """A table is judged by its rows: somebody may have filled a copy of the demo with their own."""
    if path.name.startswith("."):
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        if path.name == SETTINGS_FILE:
            return file.readline().strip() == NOTICE.strip().encode()
        is_table = path.suffix == ".csv" and path.stem in HEADERS
        first_rows = islice(file, 1, None if path.stem == "patients" else 2)
        return is_table and all(line.startswith(ID_PREFIX.encode()) for line in first_rows)
