from datetime import datetime, timedelta
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ehr_assets.base import db
from ehr_assets.cohort import eligibility
from ehr_assets.cohort.concepts import find_concepts
from ehr_assets.features import gate
from ehr_assets.features.arrays import interpolate, load_inputs
from ehr_assets.features.build import build_features
from ehr_assets.features.curves import build_curves
from ehr_assets.features.items import Extras
from ehr_assets_tests.stages import load, study
from ehr_assets_tests.tables import table

INDEX = datetime(2021, 3, 1, 12)  # A Monday.
HBA1C = {"domain": pl.lit("measurement"), "system": pl.lit("LOINC"), "code": pl.lit("4548-4")}


def inputs(con, events, features, windows="{observation: 30 days}", indexes=(INDEX,), patients=None, extras=None):
    definition = study(f"""
        concepts: {{smoking: {{codes: smoking}}, own_bmi: {{derived: bmi}}}}
        cohort: {{index: {{age: 62}}, outcome: death, horizon: 1 year}}
        windows: {windows}
        features: {features}
    """)
    window = max(definition.window_by_key.values(), key=lambda each: each.length.approximate_days)
    load(con, events, patients)
    people = con.sql("SELECT patient_id FROM patients").pl()
    db.keep(con, "indexes", people.join(pl.DataFrame({"index_time": indexes}), how="cross"))
    cohort = eligibility.cut(con, window)
    rows = gate.feature_rows(cohort)
    find_concepts(con, definition, definition.features.get_concept_names())
    if definition.curves:
        db.keep(con, "curves", build_curves(con, definition, rows))
    with TemporaryDirectory() as folder:
        build_features(con, definition, window, rows, extras or Extras(has_visits=True), Path(folder))
        return load_inputs(Path(folder), definition, window, cohort, ["series", "visits"])


def named(shape, row=0):
    cells = shape.values[[row]]
    return {shape.features[column].name: value for column, value in zip(cells.indices, cells.data, strict=True)}


def test_the_window_ends_at_the_cutoff(con):
    events = table("""
        time             | value
        2021-01-30 23:59 | 20     # a day too early
        2021-01-31 00:00 | 9      # first day seen
        2021-03-01 12:00 | 6      # the cutoff itself
        2021-03-01 12:01 | 20     # the future
    """).with_columns(**HBA1C)

    found = named(inputs(con, events, "{sources: hba1c}").table)

    summaries = {
        "count": 2,
        "last": 6,
        "mean": 7.5,
        "min": 6,
        "max": 9,
        "recency": 0,
        "slope": -3 / 29.5 * 365.25,
    }
    assert found == pytest.approx(
        {"age": 61, "sex=female": 1} | {f"hba1c:{name}": each for name, each in summaries.items()}
    )


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.integers(-100, 20), st.integers(30, 150)), max_size=25, unique_by=lambda pair: pair[0]),
    st.sampled_from([(48, "48 hours"), (72, "3 days")]),
)
def test_summaries_equal_plain_filtering(points, span):
    hours, written = span
    readings = [(INDEX + timedelta(hours=hour), tenths / 10) for hour, tenths in sorted(points)]
    events = pl.DataFrame([*readings, (datetime(2000, 1, 1), 5.0)], ["time", "value"], orient="row").with_columns(
        **HBA1C
    )
    indexes = [INDEX - timedelta(hours=13), INDEX]

    with db.connect() as con:
        found = inputs(con, events, "{sources: hba1c}", f"{{observation: {written}, gap: 1 hour}}", indexes).table

    for row, index in enumerate(indexes):
        cutoff = index - timedelta(hours=1)
        start = cutoff - timedelta(hours=hours)
        seen = [
            (t, v)
            for t, v in readings
            if t <= cutoff and (t > start if "hours" in written else t.date() > start.date())
        ]
        days, values = [(t - cutoff) / timedelta(1) for t, _ in seen], [v for _, v in seen]
        expected = (
            {
                "count": len(seen),
                "last": values[-1],
                "mean": np.mean(values),
                "max": max(values),
                "min": min(values),
                "recency": -days[-1],
            }
            if seen
            else {}
        )
        if len(seen) > 1:
            expected["slope"] = np.polyfit(days, values, 1)[0] * 365.25
        ours = {name[6:]: value for name, value in named(found, row).items() if name.startswith("hba1c")}
        assert ours == pytest.approx(expected, rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("events_per_batch", [150, 1_000_000])
def test_tallies_over_many_rows_equal_plain_counting(con, monkeypatch, events_per_batch):
    rng = np.random.default_rng(0)
    hours = rng.integers(0, 60, 300) * 12
    records = [(str(rng.integers(3)), INDEX - timedelta(hours=int(h)), str(rng.choice(["A", "B"]))) for h in hours]
    indexes = sorted({INDEX - timedelta(hours=int(hour) * 6) for hour in rng.integers(-30, 130, 40)})
    spans = {":12h": "12 hours", ":3d": "3 days", ":ever": "ever"}
    sources = [f"{{domain: diagnosis, summaries: [count, recency], look_back: {span}}}" for span in spans.values()]
    events = pl.DataFrame(records, ["patient_id", "time", "code"], orient="row").with_columns(system=pl.lit("local"))
    monkeypatch.setattr(gate, "EVENTS_PER_BATCH", events_per_batch)

    found = inputs(con, events, f"{{sources: [{', '.join(sources)}]}}", indexes=indexes).table

    for row, (patient, cutoff) in enumerate(product("012", indexes)):
        expected = {}
        for code, key in product("AB", spans):
            past = [time for who, time, what in records if (who, what) == (patient, code) and time <= cutoff]
            seen = {
                ":12h": [time for time in past if cutoff - time < timedelta(hours=12)],
                ":3d": [time for time in past if (cutoff.date() - time.date()).days < 3],
                ":ever": past,
            }[key]
            if seen:
                expected[f"diagnosis:local:{code}:count{key}"] = len(seen)
                expected[f"diagnosis:local:{code}:recency{key}"] = (cutoff - max(seen)) / timedelta(1)
        assert {name: value for name, value in named(found, row).items() if ":" in name} == expected


def test_a_longer_look_back_still_stops_at_the_cutoff(con):
    events = table("""
        time       | system  | code
        1999-01-01 | ICD9CM  | 4280
        2021-02-20 | ICD9CM  | 428.0   # the same code
        2021-02-20 | ICD10CM | I50.9   # the same CCS group
        2021-03-02 | ICD10CM | I10
    """)
    sources = "[{domain: diagnosis, look_back: ever, summaries: count}, {domain: diagnosis, group: true}]"

    found = named(inputs(con, events, f"{{sources: {sources}}}").table)

    assert {name: value for name, value in found.items() if ":" in name} == {
        "diagnosis:ICD9CM:4280:count:ever": 2,
        "diagnosis:ICD10CM:I509:count:ever": 1,
        "diagnosis:ccs:108:count": 2,
        "diagnosis:ccs:108:flag": 1,
    }


def test_an_unknown_measure_is_never_averaged_across_units(con):
    events = table("""
        time       | domain      | code     | value | unit
        2021-02-20 | measurement | ferritin | 100   | ng/mL
        2021-02-21 | measurement | ferritin | 0.1   | mg/L
    """)

    found = named(inputs(con, events, "{sources: {domain: measurement, summaries: mean}}").table)

    assert found["measurement:local:FERRITIN[ng/ml]:mean"] == 100
    assert found["measurement:local:FERRITIN[mg/l]:mean"] == pytest.approx(0.1)


def test_a_table_levels_the_mean_and_visits_level_each_day(con):
    events = table("""
        patient_id | time       | domain      | system | code    | value | text
        a          | 2021-02-10 | measurement | LOINC  | 8480-6  | 141   |
        a          | 2021-02-10 | diagnosis   | local  | cough   |       |
        a          | 2021-02-20 | measurement | LOINC  | 8480-6  | 139   |        # a mean of 140 is normal
        b          | 2021-02-20 | social      | local  | smoking |       | Yes
        c          | 2020-01-01 | diagnosis   | local  | cough   |       |
    """)
    sources = (
        "[{concept: systolic, summaries: level}, {domain: diagnosis, summaries: flag}, "
        "{concept: smoking, summaries: [category, missing]}]"
    )

    found = inputs(con, events, f"{{sources: {sources}}}")

    cough = "diagnosis:local:COUGH:flag"
    assert set(named(found.table, 0)) == {"age", "sex=female", "systolic=normal", cough, "smoking=missing"}
    assert set(named(found.table, 1)) == {"age", "sex=female", "smoking=yes"}
    assert found.visits.offsets.tolist() == [0, 2, 3, 3]
    assert found.visits.days_before_cutoff.tolist() == [19, 9, 9]
    assert [set(named(found.visits, visit)) - {"sex=female"} for visit in range(3)] == [
        {"systolic=high", cough},
        {"systolic=normal"},
        {"smoking=yes"},
    ]


def test_weeks_run_from_monday_to_sunday(con):
    events = table("""
        time             | value
        2021-01-31 10:00 | 5      # in the window, but in a sixth week
        2021-02-22 00:00 | 6      # Monday
        2021-02-28 23:00 | 8      # Sunday
        2021-03-01 09:00 | 9      # the cutoff's own week
        2021-03-02 09:00 | 20     # the same week, after the cutoff
    """).with_columns(**HBA1C)

    series = inputs(con, events, "{sources: [], series: {measures: hba1c}}").series

    np.testing.assert_array_equal(series.values[0, :, 0], [np.nan, np.nan, np.nan, 7, 9])


def test_bmi_by_year_of_age_needs_a_same_day_pair(con):
    events = table("""
        time       | code    | value
        2019-01-01 | 8302-2  | 200    # the 59th birthday
        2019-01-01 | 29463-7 | 80
        2020-06-01 | 8302-2  | 200
        2020-06-02 | 29463-7 | 400    # no height that day
        2021-12-31 | 8302-2  | 200    # the last day at 61
        2021-12-31 | 29463-7 | 96
    """).with_columns(domain=pl.lit("measurement"), system=pl.lit("LOINC"))
    features = "{sources: [], series: {measures: own_bmi, step: year of age, interpolate: true}}"

    series = inputs(con, events, features, "{ages: {from: 59, to: 61}}", [datetime(2022, 1, 1)]).series

    assert series.values[0, :, 0].tolist() == [20, 22, 24]


def test_interpolation_leaves_the_ends_alone():
    values = np.array([np.nan, 1, np.nan, np.nan, 4, np.nan], np.float32)[None, :, None]

    np.testing.assert_array_equal(interpolate(values).ravel(), [np.nan, 1, 2, 3, 4, np.nan])


def test_two_patients_alike_up_to_the_cutoff_have_the_same_smoothed_features(con):
    values = np.random.default_rng(0).normal(7, 0.5, 20).round(1)
    past = pl.DataFrame({"time": [INDEX - timedelta(day) for day in range(20)], "value": values})
    future = pl.DataFrame({"time": [INDEX + timedelta(day) for day in range(1, 6)], "value": 15.0})
    events = pl.concat(
        [
            past.with_columns(patient_id=pl.lit("a")),
            pl.concat([past, future]).with_columns(patient_id=pl.lit("b")),
        ]
    )

    found = inputs(con, events.with_columns(**HBA1C), "{sources: hba1c, smooth: hba1c}").table

    assert named(found, 0) == named(found, 1)
    assert named(found)["hba1c:max"] < values.max() - 0.05


def test_batches_and_extra_look_backs_change_no_feature(con, monkeypatch):
    events = pl.DataFrame(
        [(str(who), INDEX - timedelta(day), 5.0 + who + day % 3) for who in range(5) for day in range(0, 28, 2)],
        ["patient_id", "time", "value"],
        orient="row",
    ).with_columns(**HBA1C)
    whole = inputs(con, events, "{sources: hba1c}").table
    monkeypatch.setattr(gate, "EVENTS_PER_BATCH", 50)

    batched = inputs(con, events, "{sources: hba1c}", extras=Extras(True, has_recent_look_backs=True)).table

    asked = [feature for feature in batched.features if not feature.is_extra]
    assert (batched.align(asked).values != whole.values).nnz == 0
    assert named(batched)["hba1c:count:8d"] == 4
