"""Times, numbers, codes and sexes, however they are written."""

import pytest

from ehr_assets.base.errors import UserError


def visits(*times):
    return "patient_id,time\n" + "".join(f'1,"{time}"\n' for time in times)


def results(*values):
    return "patient_id,time,code,value\n" + "".join(f'1,2020-01-01,x,"{value}"\n' for value in values)


def test_times_keep_their_wall_clock(load, rows):
    expected = {
        "2020-05-01": "2020-05-01 00:00:00",
        "2020-05-01 08:00:00.0": "2020-05-01 08:00:00",
        "2020-05-01T23:30:00-05:00": "2020-05-01 23:30:00",
        "2020-05-01 23:30:00 -0500": "2020-05-01 23:30:00",
        "2020-05-01 8:00 PM": "2020-05-01 20:00:00",
        "2020/5/1 8:05": "2020-05-01 08:05:00",
        " 20200501 ": "2020-05-01 00:00:00",
        "\uff12\uff10\uff12\uff10\uff0d05-01": "2020-05-01 00:00:00",  # full-width characters
        "1 May 2020": "2020-05-01 00:00:00",
        "May 1st, 2020 12:30 am": "2020-05-01 00:30:00",
        "01MAY2020:08:00:00": "2020-05-01 08:00:00",
        "2020-02-30": "time is not a date",
        "2020-05-01 25:00": "time is not a date",
        "2020-05": "time is not a date",
        "infinity": "time is not a date",
        "01/02/20": "time has a two-digit year",
        "43952": "time is a number, not a date",
        "NULL": "no time",
    }
    load({"encounters.csv": visits(*expected)})

    assert rows("concat(time,fault)") == list(expected.values())


def test_a_timezone_moves_only_the_times_with_an_offset(load, rows):
    times = visits("2020-05-01T23:30:00-05:00", "2020-05-01T23:30:00Z", "2020-05-01 23:30", "2020-05-01")
    load({"encounters.csv": times, "extract.yaml": "timezone: Europe/Paris"})

    assert rows("time") == [
        "2020-05-02 06:30:00",
        "2020-05-02 01:30:00",
        "2020-05-01 23:30:00",
        "2020-05-01 00:00:00",
    ]


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        ({"encounters_2.csv": visits("25/04/2020")}, "2020-04-03 20:15:00"),
        ({"encounters_2.csv": visits("4/25/2020")}, "2020-03-04 20:15:00"),
        ({"patients.csv": "patient_id,birth_date,sex\n1,12/31/1950,F\n"}, "2020-03-04 20:15:00"),
        ({"extract.yaml": "date_order: month_first"}, "2020-03-04 20:15:00"),
    ],
)
def test_anything_in_the_extract_settles_the_date_order(load, rows, others, expected):
    load({"encounters.csv": visits("03/04/2020 8:15 PM", "2020-03-04"), **others})

    assert rows("time")[:2] == [expected, "2020-03-04 00:00:00"]


def test_birth_and_death_follow_the_date_order(load, rows):
    load(
        {
            "patients.csv": "patient_id,birth_date,sex,death_date\n1,03/04/1950,F,05/06/2020\n",
            "encounters.csv": visits("4/25/2020"),
        }
    )

    assert rows("birth_date, death_date", "raw_patients") == ["1950-03-04 | 2020-05-06"]


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["01/01/2020", "03/04/2020"], "encounters.csv, line 3: nothing.*date_order"),
        (["25/04/2020", "04/25/2020"], "line 2 has a date with the day first.*line 3.*date_order"),
    ],
)
def test_an_open_or_conflicting_date_order_is_refused(load, times, message):
    with pytest.raises(UserError, match=message) as refusal:
        load({"encounters.csv": visits(*times)})
    assert "2020" not in str(refusal.value)


def test_a_declared_order_rejects_the_other(load, rows):
    load({"encounters.csv": visits("25/04/2020", "04/25/2020"), "extract.yaml": "date_order: day_first"})

    assert rows("time, fault") == ["2020-04-25 00:00:00 | ", " | time is not a date"]


def test_a_bound_keeps_its_number_and_text_gives_none(load, rows):
    expected = {
        "7.5": "7.5 |  | ",
        "0": "0.0 |  | ",
        "<5": "5.0 | < | ",
        ">= 14.0": "14.0 | >= | ",
        "≤0.1": "0.1 | <= | ",
        "6.5 %": "6.5 |  | ",
        "1.2e3": "1200.0 |  | ",
        "haemolysed": " |  | haemolysed",
        "120/80": " |  | 120/80",
        "2+": " |  | 2+",
        "1_0": " |  | 1_0",
        "inf": " |  | inf",
        "NaN": " |  | ",
        "": " |  | ",
    }
    load({"measurements.csv": results(*expected)})

    assert rows("value, comparator, text") == list(expected.values())


@pytest.mark.parametrize(
    ("values", "settings", "expected"),
    [
        (["1,234", "7.5", "1.234"], "", ["1234.0", "7.5", "1.234"]),
        (["1,234", "7,5", "1.234", "1.234,5"], "", ["1.234", "7.5", "1234.0", "1234.5"]),
        (["1,234", "7"], "", ["comma may be decimal or thousands: set decimal_mark", "7.0"]),
        (["1,234", "7"], "decimal_mark: ','", ["1.234", "7.0"]),
    ],
)
def test_a_file_shows_its_decimal_mark(load, rows, values, settings, expected):
    load({"measurements.csv": results(*values), "extract.yaml": settings})

    assert rows("concat(value,fault)") == expected


def test_ids_and_codes_are_text_and_belong_to_their_system(load, rows):
    load(
        {
            "diagnoses.csv": """
            patient_id,time,system,code
            007,2014-01-01,ICD-9-CM,04280
            7,2014-01-01,icd9, 250.10
            7,2014-01-01,Read,NA
            7,2014-01-01,,4548-4
            ,2014-01-01,ICD10,I50
            7,2014-01-01,ICD10,
        """,
            "measurements.csv": "patient_id,time,code,value\n7,2014-01-01,4548-4,7\n7,2014-01-01,B-1,7\n",
            "medications.csv": """
                patient_id,time,system,code,name
                7,2014-01-01,RxNorm,,Metformin\xa0XR
                7.0,2014-01-01,RxNorm,860975.0,
            """,
        }
    )

    assert rows("patient_id, system, code, text, fault") == [
        "007 | ICD9CM | 04280 |  | ",
        "7 | ICD9CM | 250.10 |  | ",
        "7 | read | NA |  | ",
        "7 | local | 4548-4 |  | ",
        " | ICD10CM | I50 |  | no patient id",
        "7 | ICD10CM |  |  | no code",
        "7 | LOINC | 4548-4 |  | ",
        "7 | local | B-1 |  | ",
        "7 | local | metformin xr | Metformin XR | ",
        "7 | RxNorm | 860975 |  | ",
    ]


def test_patients_are_typed_and_keep_their_other_columns(load, rows):
    load(
        {
            "patients.csv": """
            patient_id,birth_date,sex,death_date,Home Clinic
            1,1950-01-01,F,,North
            2,1950-01-01,female,NA,NULL
            3,1950-01-01,Female,2020-01-01 10:00,
            4,1950-01-01,,,
            5,,M,,
            6,1950-01-01,M,yes,
        """,
            "encounters.csv": visits(),
        }
    )

    assert rows("sex, death_date, attributes, fault", "raw_patients") == [
        "female |  | {home_clinic=North} | ",
        "female |  | {} | ",
        "female | 2020-01-01 | {} | ",
        " |  | {} | ",
        "male |  | {} | no birth date",
        "male |  | {} | death date is not a date",
    ]


def test_sex_as_a_number_needs_a_mapping(load, rows):
    files = {
        "patients.csv": "patient_id,birth_date,sex\n1,1950-01-01,1\n2,1950-01-01,2\n",
        "encounters.csv": visits(),
    }
    with pytest.raises(UserError, match=r"patients.csv, line 3: sex is a number.*extract.yaml"):
        load(files | {"extract.yaml": "sex: {1: male}"})

    load(files | {"extract.yaml": "sex: {1: male, 2: female}"})

    assert rows("sex", "raw_patients") == ["male", "female"]
