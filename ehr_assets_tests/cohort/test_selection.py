from datetime import date, datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ehr_assets.cohort.censoring import inverse_censoring_weights
from ehr_assets_tests.stages import bundled, load, select, study
from ehr_assets_tests.tables import table


def design(horizon="30 days", index="{first: start}", more="", windows="{observation: 30 days}"):
    return study(f"""
        concepts: {{start: {{codes: start}}, sick: {{codes: sick}}, seen: {{codes: seen}}}}
        cohort: {{index: {index}, outcome: sick, horizon: {horizon}, {more}}}
        windows: {windows}
    """)


def labels(selection):
    return dict(selection.cohort.select("patient_id", "label").iter_rows())


def starting(rows, start=datetime(2021, 3, 1, 10)):
    events = table(rows)
    starts = events.select("patient_id").unique().with_columns(time=start, code=pl.lit("start"))
    return pl.concat([events, starts], how="diagonal")


def test_the_horizon_opens_after_the_index_and_closes_with_its_last_day(con):
    load(
        con,
        starting("""
        patient_id | time             | code
        at index   | 2021-03-01 10:00 | sick
        just after | 2021-03-01 10:01 | sick
        last day   | 2021-03-31 23:00 | sick
        day after  | 2021-04-01 00:00 | sick
    """),
    )

    assert labels(select(con, design())) == {"at index": 0, "just after": 1, "last day": 1, "day after": 0}


def test_a_horizon_in_hours_is_exact(con):
    load(
        con,
        starting("""
        patient_id | time             | code
        inside     | 2021-03-03 10:00 | sick
        outside    | 2021-03-03 10:01 | sick
    """),
    )

    assert labels(select(con, design("48 hours"))) == {"inside": 1, "outside": 0}


def test_months_are_clamped_to_the_months_end(con):
    rows = """
        patient_id | time       | code
        inside     | 2021-02-28 | sick
        outside    | 2021-03-01 | sick
    """
    load(con, starting(rows, datetime(2021, 1, 31)))

    assert labels(select(con, design("1 month"))) == {"inside": 1, "outside": 0}


def test_a_horizon_past_the_extracts_end_leaves_out_even_a_case(con):
    load(con, starting("patient_id | time | code \n case | 2021-03-02 | sick"))

    assert labels(select(con, design(), end_date=date(2021, 3, 31))) == {"case": 1}
    assert labels(select(con, design(), end_date=date(2021, 3, 30))) == {}


def test_the_lost_are_left_out_and_the_rest_stand_for_them(con):
    events = starting("""
        patient_id | time       | code
        early case | 2021-03-05 | sick
        lost       | 2021-03-11 | seen
        tied case  | 2021-03-11 | sick  # outcomes win ties
        late case  | 2021-03-20 | sick
        followed   | 2021-03-31 | seen  # to the horizon's last day
        died       | 2021-03-02 | seen
    """)
    deaths = table("patient_id | death_date \n died | 2021-03-25")
    load(con, events, events.select("patient_id").unique().join(deaths, on="patient_id", how="left"))

    cohort = select(con, design(more="follow_up: {grace: 0 days}")).cohort

    found = {patient: (label, weight) for patient, label, weight in cohort["patient_id", "label", "weight"].iter_rows()}
    later = pytest.approx(4 / 3)
    assert found == {
        "early case": (1, 1),
        "tied case": (1, 1),
        "late case": (1, later),
        "followed": (0, later),
        "died": (0, later),
    }


def test_a_recorded_period_overrules_the_grace(con):
    events = starting("""
        patient_id | time       | code
        covered    | 2021-03-02 | seen
        left       | 2021-03-02 | seen
        no period  | 2021-03-02 | seen
    """)
    periods = table("""
        patient_id | start_date | end_date
        covered    | 2020-01-01 | 2021-03-31
        left       | 2020-01-01 | 2021-03-30
        left       | 2022-01-01 | 2023-01-01  # came back too late
    """)
    load(con, events, periods=periods)

    assert labels(select(con, design())) == {"covered": 0, "no period": 0}


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans()), min_size=1, max_size=25))
def test_weights_equal_a_plain_reverse_kaplan_meier(rows):
    def uncensored_before(time):
        share = 1.0
        for each in sorted({t for t, is_censored in rows if is_censored and t < time}):
            n_lost = rows.count((each, True))
            share *= 1 - n_lost / (n_lost + sum(t > each for t, _ in rows))
        return share

    times, is_censored = map(np.array, zip(*rows, strict=True))

    assert inverse_censoring_weights(times, is_censored) == pytest.approx([1 / uncensored_before(t) for t in times])


def test_each_index_is_the_days_last_event_or_every_event(con):
    load(
        con,
        table("""
        time             | code
        2021-03-01 09:00 | start
        2021-03-01 15:00 | start
        2021-03-02 09:00 | start
    """),
    )

    assert select(con, design(index="{each: start}")).cohort["index_time"].dt.hour().to_list() == [15, 9]
    assert len(select(con, design(index="{each: start, per: event}")).cohort) == 3


def test_with_a_gap_eligibility_stops_at_the_cutoff(con):
    load(
        con,
        starting("""
        patient_id | time             | code
        by cutoff  | 2021-02-19 10:00 | seen
        in the gap | 2021-02-19 10:01 | seen
    """),
    )

    selection = select(con, design(more="eligibility: {has: seen}", windows="{observation: 1 year, gap: 10 days}"))

    assert selection.cohort.select("patient_id", "cutoff").rows() == [("by cutoff", datetime(2021, 2, 19, 10))]


def test_attrition_names_the_rule_that_nobody_meets(con):
    load(con, starting("patient_id | time | code \n a | 2021-03-02 | sick"))

    attrition = select(con, design(more="eligibility: {age: {from: 99}}")).attrition

    assert attrition.filter(pl.col("n_rows") == 0)["rule"][0] == "Age 99 or older"


def test_age_is_in_completed_years_and_attributes_ignore_case(con):
    patients = table("""
        patient_id | birth_date | clinic
        39         | 1981-03-02 | north
        40         | 1981-03-01 | North
        84         | 1936-03-02 | north
        85         | 1936-03-01 | north
        elsewhere  | 1960-01-01 | south
    """)
    load(con, patients.select("patient_id", time=datetime(2021, 3, 1), code=pl.lit("start")), patients)

    rules = "eligibility: [{age: {from: 40, to: 84}}, {where: {clinic: NORTH, sex: F}}]"

    assert list(labels(select(con, design(more=rules)))) == ["40", "84"]


def test_the_paediatric_cohort(con):
    """Everyone is born on 2000-06-15. Unless a row says otherwise they are measured at 10 and 12, and seen at 18."""
    special = table("""
        patient_id      | time       | fact
        healthy         | 2018-06-15 | visit
        onset at 18     | 2019-06-14 | diabetes
        onset at 19     | 2019-06-15 | diabetes
        onset on index  | 2013-06-15 | diabetes
        onset at 13     | 2013-06-16 | diabetes
        type 1 later    | 2015-01-01 | diabetes
        type 1 later    | 2024-01-01 | type 1
        type 1 in gap   | 2013-01-01 | type 1
        left at 17      | 2018-06-14 | visit
        first bmi at 11 | 2011-06-15 | bmi
        last bmi too late | 2012-12-15 | bmi   # twelve and a half
    """)
    usual = table("time | fact \n 2011-06-14 | bmi \n 2012-12-14 | bmi \n 2018-06-15 | visit").with_row_index()
    lacks = {"first bmi at 11": 0, "last bmi too late": 1, "left at 17": 2}
    everyone = special.select("patient_id").unique()
    kept = everyone.join(usual, how="cross").filter(
        pl.col("index") != pl.col("patient_id").replace_strict(lacks, default=9)
    )
    facts = table("""
        fact     | domain      | system  | code    | value
        visit    | encounter   | local   | office  |
        bmi      | measurement | LOINC   | 8302-2  | 150
        bmi      | measurement | LOINC   | 29463-7 | 40
        diabetes | diagnosis   | ICD10CM | E11.9   |
        diabetes | medication  | RxNorm  | 6809    |
        type 1   | diagnosis   | ICD10CM | E10.9   |
    """)
    events = pl.concat([special, kept.drop("index")]).join(facts, on="fact").drop("fact")
    load(con, events, everyone.with_columns(birth_date=date(2000, 6, 15)))

    selection = select(con, bundled("pediatric_t2d"), window_key="age10-12")

    assert labels(selection) == {
        "healthy": 0,
        "onset at 18": 1,
        "onset at 19": 0,
        "onset at 13": 1,
        "type 1 later": 0,
    }
    window = selection.cohort.select("start", "cutoff", "index_time").unique().rows()
    assert window == [(datetime(2010, 6, 15), datetime(2012, 12, 14, 23, 59, 59, 999_999), datetime(2013, 6, 15))]
