from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from ehr_assets.features.loess import smooth
from ehr_assets.qc import growth
from ehr_assets_tests.qc.raw import HEIGHT, WEIGHT, run
from ehr_assets_tests.tables import shared, table

BORN = datetime(1940, 1, 1)
CHILDREN = """
    patient_id | birth_date | sex
    1          | 2010-01-01 | male
    2          | 2010-01-01 |
"""
ODD_BMI = "height and weight give a BMI implausible for age"


def coded(events):
    return events.with_columns(code=pl.col("unit").replace({"cm": HEIGHT, "kg": WEIGHT}))


def test_each_dropped_record_has_its_reason():
    # At ten, 160 cm and 22 kg are each plausible, but a BMI of 8.6 is not.
    events = table(f"""
        patient_id | time             | value | unit | expected
        1          | 2020-01-01       | 160   | cm   | {ODD_BMI}  # one time: both go
        1          | 2020-01-01       | 22    | kg   | {ODD_BMI}
        1          | 2020-01-01       | 22    | kg   | {ODD_BMI}
        1          | 2020-01-02 09:00 | 160   | cm   |            # it was sound when it was written
        1          | 2020-01-02 09:05 | 22    | kg   | {ODD_BMI}
        1          | 2020-01-03       | 22    | kg   |            # no height that day
        1          | 2020-01-04       | 160   | cm   |            # one of its two weights fits
        1          | 2020-01-04       | 22    | kg   | {ODD_BMI}
        1          | 2020-01-04       | 64    | kg   |
        1          | 2020-01-05       | 190   | cm   | height implausible for age
        1          | 2020-01-05       | 30    | kg   |            # a dropped height is no counterpart
        1          | 2020-01-06       | 150   | kg   | weight implausible for age
        1          | 2020-01-07 08:00 | 160   | cm   |
        1          | 2020-01-07 09:00 | 125   | cm   |
        1          | 2020-01-07 10:00 | 25    | kg   |            # pairs with the latest height
        1          | 2011-01-01       | 80    | cm   |
        1          | 2011-01-01       | 32    | kg   |            # before the charts
        1          | 2030-01-01       | 100   | cm   |            # after them
        1          | 2030-01-01       | 300   | kg   |
        2          | 2020-01-01       | 200   | cm   |            # no sex, so no chart
        2          | 2020-01-01       | 20    | kg   |
    """)

    result = run(CHILDREN, coded(events), end_date=date(2030, 1, 1))

    assert [result.reasons.get(line + 1) for line in range(len(events))] == events["expected"].to_list()
    assert result.growth_outliers["time"].dt.day().to_list() == [1, 2, 4, 5, 6]
    assert result.growth.drop("bmi_percentile").rows() == [
        ("1", datetime(2011, 1, 1), pytest.approx(50), None, "younger than 2 years"),
        ("1", datetime(2020, 1, 4), pytest.approx(25), "obesity", None),
        ("1", datetime(2020, 1, 7, 10), pytest.approx(16), "healthy weight", None),
        ("2", datetime(2020, 1, 1), pytest.approx(5), None, "sex is not recorded"),
    ]
    assert result.growth["bmi_percentile"].is_null().to_list() == [True, False, False, True]


def test_no_verdict_depends_on_a_later_record(monkeypatch):
    rng, n = np.random.default_rng(0), 1500
    is_height = rng.random(n) < 0.5
    patients = pl.DataFrame({"patient_id": list(map(str, range(100)))})
    patients = patients.with_columns(birth_date=date(2010, 1, 1), sex=pl.lit("female"))
    events = pl.DataFrame(
        {
            "line": range(n),
            "patient_id": rng.choice(patients["patient_id"], n),
            "time": [datetime(2020, 1, 1, hour) for hour in rng.integers(0, 12, n)],
            "value": np.where(is_height, rng.uniform(95, 180, n), rng.uniform(10, 110, n)).round(),
            "unit": np.where(is_height, "cm", "kg"),
        }
    ).pipe(coded)
    whole = run(patients, events)
    monkeypatch.setattr(growth, "ROWS_PER_PASS", 400)

    assert list(whole.reasons.values()).count(ODD_BMI) > 100
    for hour in (2, 6, 9):
        is_seen = pl.col("time") <= datetime(2020, 1, 1, hour)
        cut = run(patients, events.filter(is_seen).reverse(), end_date=whole.end)
        for name in ("events", "growth", "growth_outliers"):
            assert_frame_equal(getattr(cut, name), getattr(whole, name).filter(is_seen), check_row_order=False)


def berkeley():
    wide = pl.read_csv(shared("extracts/berkeley-growth/berkeley.csv"), infer_schema_length=None)
    rows = wide.unpivot(["height", "weight"], index=["id", "sex", "age"]).drop_nulls()
    return rows.select(
        "value",
        patient_id=pl.col("id").cast(str),
        sex=pl.col("sex").replace_strict({1: "male", 2: "female"}),
        days=(365.25 * pl.col("age")).round().cast(int),
        unit=pl.col("variable").replace({"height": "cm", "weight": "kg"}),
    )


def syngrowth():
    return pl.read_csv(shared("extracts/syngrowth/syngrowth.csv.gz")).select(
        value="measurement",
        patient_id="subjid",
        sex=pl.col("sex").replace_strict({0: "male", 1: "female"}),
        days="agedays",
        unit=pl.col("param").replace({"HEIGHTCM": "cm", "WEIGHTKG": "kg"}),
    )


def clean_and_smooth(records):
    """The records from ages 2 to 18 with their `reason`, and the kept series with their `fitted` values."""
    records = records.filter(pl.col("days").is_between(730, 19 * 365.25 - 1))
    records = coded(records).with_columns(time=BORN + pl.duration(days="days"), line=pl.int_range(pl.len()))
    result = run(records.select("patient_id", "sex", birth_date=BORN.date()).unique(), records)
    days = (pl.col("time") - BORN) / timedelta(1)
    series = result.events.group_by("patient_id", "unit", days=days).agg(pl.col("value").mean())
    series = series.sort("patient_id", "unit", "days")
    offsets = np.r_[0, series.group_by("patient_id", "unit", maintain_order=True).len()["len"].cum_sum()]
    fitted = smooth(series["days"].to_numpy(), series["value"].to_numpy(), offsets)
    return records.join(result.rejected_rows, "line", "left"), series.with_columns(fitted=fitted)


def test_real_children_keep_their_records_and_their_curves():
    records, series = clean_and_smooth(berkeley())

    assert records["patient_id"].n_unique() == 136
    assert records["reason"].is_not_null().mean() < 0.01
    change = series.select((pl.col("fitted") / pl.col("value") - 1).abs()).to_series()
    assert 0 < change.median() < 0.01


def test_planted_errors_are_dropped_and_curves_get_smoother():
    records, series = clean_and_smooth(syngrowth())

    # Nobody of these ages is under 65 cm or over 220 cm, or weighs under 6 kg or over 250 kg.
    value = pl.col("value")
    is_absurd = pl.when(unit="cm").then(~value.is_between(65, 220)).otherwise(~value.is_between(6, 250))
    assert len(records.filter(is_absurd)) > 10
    assert records.filter(is_absurd)["reason"].null_count() == 0
    assert records["reason"].is_not_null().mean() < 0.05
    slopes = pl.col("value", "fitted").diff() / pl.col("days").diff()
    long_series = series.filter(pl.len().over("patient_id", "unit") > 10)
    raw, fitted = long_series.select(slopes.diff().abs().over("patient_id", "unit").mean()).row(0)
    assert fitted < raw / 2
