from datetime import date, datetime, timedelta

import polars as pl
import pytest

from ehr_assets_tests.qc.raw import run
from ehr_assets_tests.tables import shared

START = datetime(2010, 1, 1)
BUSY = [(day % 10, day) for day in range(2000)]


def run_on(events):
    patients = events.select("patient_id", birth_date=date(1900, 1, 1)).unique()
    return run(patients, events.with_row_index("value").cast({"value": float}))


@pytest.mark.parametrize(
    ("sound", "strays"),
    [
        pytest.param(BUSY, [(1, 3000)], id="a mistyped year"),
        pytest.param(BUSY, [(1, 5000), (2, 5001), (3, 30_000), (4, 2_900_000)], id="several strays"),
        pytest.param(BUSY, [(1, 2_900_000)] * 15, id="one patient's placeholder dates"),
        pytest.param([(1, 0), (1, 3000), (1, 3500)], [(1, 32_000), (1, 2_900_000)], id="strays in a tiny extract"),
        pytest.param([(1, 0), (1, 1), (1, 6000)], [], id="a tiny extract with events years apart"),
        pytest.param(BUSY + [(99, 4000 + day) for day in range(15)], [], id="one patient's shifted record"),
        pytest.param(BUSY + [(i, 4000) for i in range(100)], [], id="a delivery after a pause"),
        pytest.param(BUSY + [(1, 2000 + 2**i) for i in range(12)], [], id="a thinning tail"),
    ],
)
def test_only_strays_fall_after_the_end(sound, strays):
    rows = [(str(patient), START + timedelta(day)) for patient, day in sound + strays]

    result = run_on(pl.DataFrame(rows, ["patient_id", "time"], orient="row"))

    assert result.end == START.date() + timedelta(max(day for _, day in sound))
    assert list(result.reasons.values()) == ["after the extract's end"] * len(strays)


@pytest.mark.parametrize(
    ("file", "patient", "time"),
    [
        ("olmsted/encounters.csv.gz", "patient_id", "time"),
        ("mimic-iv-demo/hosp/labevents.csv.gz", "subject_id", "charttime"),
    ],
)
def test_real_tails_are_left_alone(file, patient, time):
    rows = pl.read_csv(shared(f"extracts/{file}"), columns=[patient, time], infer_schema=False)
    events = rows.select(patient_id=patient, time=pl.col(time).str.to_datetime(time_unit="us"))

    assert run_on(events).end == events["time"].max().date()
