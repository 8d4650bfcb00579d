"""`hba1c.cohort`, from CSV files, against a plain reading of its definition."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from ehr_assets_tests.homes import build, make_home, query

END = date(2021, 6, 30)
CODES = {
    "250.00": True,
    "25002": True,
    "250.10": False,
    "250.01": False,
    "E11.65": True,
    "E11.10": False,
    "E10.9": False,
}
RESULTS = [
    (7.9, "%"),
    (8.0, "%"),
    (6.1, "%"),
    (63, "mmol/mol"),
    (64, "mmol/mol"),
    (26, "%"),
    (2.9, "%"),
    (9, "furlongs"),
]


def generate(seed):
    """Visits 0, 1 or about 365 days apart, so that most rows stand on some boundary."""
    rng = np.random.default_rng(seed)
    results, diagnoses = [], []
    for patient in map(str, range(150)):
        days = [END - timedelta(int(rng.choice([0, 1, 364, 365])))]
        for _ in range(7):
            days.append(days[-1] - timedelta(int(rng.choice([0, 1, 100, 364, 365, 366]))))
        times = [datetime(day.year, day.month, day.day, rng.choice([0, 9, 23])) for day in days]
        loinc = rng.choice(["4548-4", "17856-6", "59261-8", "2345-7"], 8, p=[0.5, 0.2, 0.2, 0.1])
        results += [(patient, time, code, *RESULTS[rng.integers(8)]) for time, code in zip(times, loinc, strict=True)]
        for code in rng.choice(list(CODES), 2):
            time = times[rng.integers(3, 8)] + timedelta(minutes=int(rng.integers(2)))
            diagnoses.append((patient, time, "ICD10CM" if code[0] == "E" else "ICD9CM", code))
    return results, diagnoses


def plain_cohort(results, diagnoses):
    percent = {"%": lambda value: value, "mmol/mol": lambda value: 0.09148 * value + 2.152}
    valid = [
        (who, time, percent[unit](value))
        for who, time, code, value, unit in results
        if code != "2345-7" and unit in percent
    ]
    rows = set()
    for patient in {who for who, *_ in valid}:
        own = [(time, value) for who, time, value in valid if who == patient and 3 <= value <= 25]
        for day in {time.date() for time, _ in own}:
            index = max(time for time, _ in own if time.date() == day)
            future = [value for time, value in own if time > index and (time.date() - day).days <= 365]
            if (
                any(who == patient and CODES[code] and time <= index for who, time, _, code in diagnoses)
                and any(1 <= (day - time.date()).days <= 365 for time, _ in own)
                and future
                and day + timedelta(365) <= END
            ):
                rows.add((patient, index, index, int(max(future) >= 8), 1.0))
    return rows


@pytest.mark.parametrize("seed", range(3))
def test_the_cohort_equals_a_plain_reading(tmp_path, seed):
    results, diagnoses = generate(seed)
    tables = {
        "patients": pl.DataFrame({"patient_id": range(150), "birth_date": "1950-01-01", "sex": "F"}),
        "measurements": pl.DataFrame(
            results,
            {"patient_id": str, "time": datetime, "code": str, "value": float, "unit": str},
            orient="row",
        ),
        "diagnoses": pl.DataFrame(diagnoses, ["patient_id", "time", "system", "code"], orient="row"),
    }
    home = make_home(tmp_path, tables)
    (home.path / "extract" / "extract.yaml").write_text(f"end_date: {END}")

    build(home, "hba1c", until="cohort", keys=["obs365d-gap0d", "obs1825d-gap0d"])

    expected = plain_cohort(results, diagnoses)
    assert len(expected) > 30
    for rows in query(home, "FROM hba1c.cohort").partition_by("window_key"):
        assert sorted(rows["patient_id", "index_time", "cutoff", "label", "weight"].rows()) == sorted(expected)
