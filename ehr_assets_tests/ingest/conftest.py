import json
from itertools import count
from textwrap import dedent

import pytest

from ehr_assets.ingest.discover import discover
from ehr_assets.ingest.parse import mount, parse

PATIENTS = "patient_id,birth_date,sex\n1,1950-01-01,F\n"


@pytest.fixture
def write(tmp_path):
    """Writes files into a new folder: text, bytes, or a list of JSON lines."""
    numbers = count()

    def write_files(files):
        folder = tmp_path / f"extract [{next(numbers)}] o'clock"
        for name, content in files.items():
            if isinstance(content, list):
                content = "".join(json.dumps(each) + "\n" for each in content)
            if isinstance(content, str):
                content = dedent(content).removeprefix("\n").rstrip(" ").encode()
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return folder

    return write_files


@pytest.fixture
def ingest(con, tmp_path):
    """Parses and mounts an extract, or only its sources whose names hold one of some words."""
    numbers = count()

    def ingest_folder(path, only=("",)):
        extract = discover(path)
        parsed = []
        for source in extract.sources:
            if any(word in source.name for word in only):
                parsed.append(tmp_path / f"parsed-{next(numbers)}.duckdb")
                parse(con, source, parsed[-1])
        mount(con, parsed)
        return extract

    return ingest_folder


@pytest.fixture
def load(write, ingest):
    """Ingests files in our layout. A stand-in patients table is added, and not parsed, if they lack one."""

    def load_files(files):
        stand_in = {} if any("patients" in name for name in files) else {"patients.csv": PATIENTS}
        return ingest(write(stand_in | files), only=list(files))

    return load_files


@pytest.fixture
def rows(con):
    """Some columns of a raw view as text, in the order of the source."""

    def select(columns, view="raw_events"):
        order = "ALL" if view == "raw_code_links" else "source, line, shown"
        shown = " || ' | ' || ".join(f"coalesce(({each})::VARCHAR, '')" for each in columns.split(", "))
        return [row for (row,) in con.sql(f"SELECT {shown} AS shown FROM {view} ORDER BY {order}").fetchall()]

    return select
