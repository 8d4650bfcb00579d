from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from ehr_assets.base import db
from ehr_assets.base.errors import UserError
from ehr_assets.qc import duplicates
from ehr_assets.qc.summary import require_mostly_sound
from ehr_assets_tests.qc.raw import LINKS, run
from ehr_assets_tests.tables import table

PATIENTS = table("""
    patient_id | birth_date | sex    | death_date | clinic | race  | fault
    1          | 1950-01-01 | female |            | north  |       |
    1          | 1950-01-01 |        | 2020-01-01 | north  | asian |   # a later delivery adds the death
    2          | 1950-01-01 | male   |            |        |       |
    2          | 1960-01-01 | male   |            |        |       |   # two people under one id
    3          | 1950-01-01 | male   | 1949-01-01 |        |       |
    4          | 1950-01-01 | male   | 2021-01-01 | north  |       |
    4          | 1950-01-01 | male   | 2022-01-01 | north  |       |
    4          | 1950-01-01 | male   |            | south  |       |
               | 1950-01-01 | male   |            |        |       | no patient id
""")

REPEATS = table("""
    source | line | time             | code   | name   | value | comparator | unit
    a.csv  | 1    | 2019-01-01       | 8302-2 |        | 65    |            | in
    b.csv  | 1    | 2019-01-01       | 8302-2 | Height | 165.1 |            | cm    # the same height
    b.csv  | 2    | 2019-01-01 00:01 | 8302-2 | Height | 165.1 |            | cm
    b.csv  | 3    | 2019-01-01       | 1-1    |        | 5     |            |
    b.csv  | 3    | 2019-01-01       | 1-1    |        | 5     |            |       # twice on one line
    b.csv  | 4    | 2019-01-01       | 1-1    |        | 5     | <          |
    b.csv  | 5    | 2019-01-01       | 1-1    |        |       |            |
""")


def test_rows_of_one_patient_are_merged_and_contradictions_rejected():
    result = run(PATIENTS)

    assert result.patients.drop("attributes").rows() == [
        ("1", date(1950, 1, 1), "female", date(2020, 1, 1)),
        ("4", date(1950, 1, 1), "male", date(2021, 1, 1)),
    ]
    assert result.patients["attributes"].to_list() == [{"clinic": "north", "race": "asian"}, {}]
    assert result.rejected_rows.select("line", "reason").rows() == [
        (3, "id repeated with another birth date or sex"),
        (4, "id repeated with another birth date or sex"),
        (5, "death before birth"),
        (7, "id repeated with a later death date"),
        (9, "no patient id"),
    ]


def test_events_must_fall_in_a_known_life_and_in_the_extract():
    events = table("""
        patient_id | time             | fault              | expected
        1          | 1949-12-31 23:59 |                    | before birth
        1          | 1950-01-01       |                    |
        1          | 2020-01-31 23:59 |                    |
        1          | 2020-02-01       |                    | more than 30 days after death
        4          | 2020-06-30 23:59 |                    |
        4          | 2020-07-01       |                    | after the extract's end
        4          |                  | time is not a date | time is not a date
        01         | 2019-01-01       |                    | unknown patient
        2          | 2019-01-01       |                    | patient was rejected
    """)

    result = run(PATIENTS, events, end_date=date(2020, 6, 30))

    assert [result.reasons.get(line + 1) for line in range(len(events))] == events["expected"].to_list()
    assert result.end == date(2020, 6, 30)


def test_units_are_converted_before_limits_apply():
    events = table("""
        code    | value | unit       | text      | expected
        29463-7 | 154   | LBS        |           | 69.853225 kg
        29463-7 | 70    | kg         |           | 70.0 kg
        29463-7 | 70    |            |           | weight with no unit
        29463-7 | 11    | stone      |           | weight in an unknown unit
        29463-7 | 5     | [lb_av]    |           | weight outside the plausible range
        29463-7 | 1000  | lb         |           | weight outside the plausible range
        29463-7 | 999   | lb         |           | 453.138778 kg
        8302-2  | 25    | [in_i]     |           | height outside the plausible range
        8302-2  | 100   | inches     |           | height outside the plausible range
        8302-2  | 1.7   | m          |           | 170.0 cm
        8302-2  | 170   |            |           | 170.0 cm
        8302-2  | 70    |            |           | height with no unit
        4548-4  | 64    | mmol/mol   |           | 8.00672 %
        4548-4  | 47    | mmol / mol |           | 6.45156 %     # under the diagnostic 6.5
        59261-8 | 7     | %          |           | 7.0 %         # by unit, not by code
        4548-4  | 25    | %          |           | 25.0 %
        4548-4  | 64    | %          |           | hba1c outside the plausible range
        4548-4  | 7     |            |           | 7.0 %
        4548-4  | 22    |            |           | hba1c with no unit
        4548-4  | 7     | mg/dL      |           | hba1c in an unknown unit
        4548-4  |       | ?          | cancelled | None None
        2345-7  | 11.1  | mmol/L     |           | 200.0 mg/dL
        2345-7  | 11.1  |            |           | glucose with no unit
        2160-0  | 88.42 | μmol/L     |           | 1.0 mg/dL
        8310-5  | 100.4 | °F         |           | 38.0 °C
        8480-6  | 120   | mm[Hg]     |           | 120.0 mmHg
        8867-4  | 60    | per minute |           | 60.0 /min
        39156-5 | 22.69 | kg/m²      |           | 22.69 kg/m2
        1-1     | -3    | furlongs   |           | -3.0 furlongs # not a measure that we know
        1-1     | nan   |            |           | value is not finite
    """).with_columns(time=pl.datetime(2020, 1, pl.int_range(1, pl.len() + 1)))

    result = run(events=events)

    kept = {time.day: f"{value} {unit}" for time, value, unit in result.events["time", "value", "unit"].rows()}
    assert [outcome for _, outcome in sorted((kept | result.reasons).items())] == events["expected"].to_list()


def test_a_code_belongs_to_its_system():
    result = run(events="time | system | code | value | unit \n 2020-01-01 | local | 8302-2 | 2 | in")

    assert result.events.select("value", "unit").rows() == [(2, "in")]


def test_duplicates_are_found_across_files_and_units():
    result = run(events=REPEATS)

    assert result.quality.filter(outcome="duplicate")["source", "n_rows"].rows() == [
        ("a.csv", 1),
        ("b.csv", 1),
    ]
    assert result.codes["code", "name", "n_events"].rows() == [("1-1", None, 3), ("8302-2", "Height", 2)]


def test_facts_that_share_a_hash_are_all_kept(monkeypatch):
    text = db.text
    monkeypatch.setattr(db, "text", lambda name: text(name).replace("hash(patient_id, time,", "0 * hash("))

    assert len(run(events=REPEATS).events) == 5


def test_neither_row_order_nor_the_number_of_passes_matters(monkeypatch):
    events = pl.concat(REPEATS.with_columns(patient_id=pl.lit(each)) for each in "1234")
    first = run(PATIENTS, events)
    monkeypatch.setattr(duplicates, "ROWS_PER_PASS", 10)
    second = run(PATIENTS.reverse(), events.reverse())

    assert first.patients.rows() == second.patients.rows()
    for name in ("events", "codes", "quality"):
        assert_frame_equal(getattr(first, name), getattr(second, name), check_row_order=False)


def test_periods_and_links():
    periods = """
        patient_id | start_date | end_date
        1          | 2010-01-01 | 2012-01-01
        1          | 2010-01-01 | 2012-01-01
        1          | 2015-01-01 | 2014-01-01
        9          | 2010-01-01 | 2012-01-01
    """

    result = run(periods=periods, links=LINKS + 2 * "\n RxNorm | 1 | ingredient | RxNorm | 2 | metformin")

    assert result.periods.rows() == [("1", date(2010, 1, 1), date(2012, 1, 1))]
    assert result.rejected_rows["reason"].to_list() == ["period ends before it starts", "unknown patient"]
    assert len(result.code_links) == 1


def test_a_file_stops_the_run_only_when_over_half_is_rejected():
    events = table("""
        patient_id | time
        1          | 2020-01-01
        1          | 2020-01-01   # a duplicate is no fault
        1          | 1900-01-01
        8          | 2020-01-01
        9          | 2020-01-01
    """)

    require_mostly_sound(run(events=events.head(4)).quality)
    with pytest.raises(UserError, match=r"events\.csv.*unknown patient") as error:
        require_mostly_sound(run(events=events).quality)
    assert not any(map(str.isdigit, str(error.value)))


@pytest.mark.parametrize(
    ("patients", "events", "message"),
    [
        (PATIENTS[4], REPEATS, r"patients\.csv.*death before birth"),
        (PATIENTS[0], None, "no usable events"),
        (None, None, "no usable patients"),
    ],
)
def test_the_root_cause_is_named(patients, events, message):
    with pytest.raises(UserError, match=message):
        require_mostly_sound(run(patients, events).quality)
