"""The default extract is a plausible hospital and can carry each study, by a rough reading of its rules."""

import duckdb
import numpy as np
import polars as pl
import pytest
from scipy.stats import mannwhitneyu

from ehr_assets.clinical import growth
from ehr_assets.demo.chart import COLUMNS
from ehr_assets.demo.hospital import DEMO_PATIENTS, write_extract

SOUND_RESULTS = """
    CREATE TABLE results AS
    SELECT DISTINCT patient_id, day, replace(code, '59261-8', '4548-4') AS code,
        try_cast(value AS DOUBLE) * CASE unit
            WHEN 'lb' THEN 0.45359 WHEN 'in' THEN 2.54 WHEN 'mmol/L' THEN 18.016 WHEN 'mmol/mol' THEN 0.09148
            ELSE 1 END + if(unit = 'mmol/mol', 2.152, 0) AS result
    FROM measurements
    WHERE unit <> 'units' AND result < 300 AND day > '1900-01-01'
"""


@pytest.fixture(scope="module")
def query(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    write_extract(folder, DEMO_PATIENTS, 0)
    with duckdb.connect(config={"threads": 1}) as con:
        con.execute("CREATE TABLE patients AS FROM read_csv(?)", [str(folder / "patients.csv")])
        for name in COLUMNS:
            con.execute(
                f"CREATE TABLE {name} AS SELECT *, try_cast(time AS DATE) AS day FROM read_csv(?, all_varchar = true)",
                [str(folder / f"{name}.csv")],
            )
        con.execute(SOUND_RESULTS)
        con.execute("CREATE VIEW codes AS FROM diagnoses WHERE day > '1900-01-01' AND patient_id <> 'demo0'")
        con.execute(
            """CREATE TABLE first_codes AS SELECT patient_id,
                min(day) FILTER (regexp_matches(code, '^(428|I50)')) AS heart_failure,
                min(day) FILTER (code IN ('782.3', 'R60.0')) AS oedema,
                min(day) FILTER (code IN ('786.05', 'R06.02')) AS breathlessness,
                min(day) FILTER (code IN ('250.01', 'E10.9')) AS type_1,
                min(day) FILTER (code IN ('250.00', '250.02') OR code LIKE 'E11%') AS type_2
            FROM codes GROUP BY ALL"""
        )
        yield lambda sql: con.sql(sql).pl()


def auroc(labels, scores):
    cases, controls = scores.filter(labels), scores.filter(~labels)
    return mannwhitneyu(cases, controls).statistic / len(cases) / len(controls)


def test_patients_have_about_250_events_within_their_lives_and_the_extracts_years(query):
    events = " UNION ALL ".join(f"SELECT patient_id, day FROM {name}" for name in COLUMNS)
    n_events, n_outside = query(f"""
        SELECT count(*), count(*) FILTER (
            day < greatest(birth_date, '2006-01-01') OR day > least(death_date, '2024-12-31'))
        FROM ({events}) JOIN patients USING (patient_id) WHERE day > '1900-01-01'
    """).row(0)

    assert n_events / DEMO_PATIENTS == pytest.approx(250, rel=0.1)
    assert n_outside == 0


def test_icd_10_takes_over_on_the_first_of_october_2015(query):
    eras = query("SELECT DISTINCT system, day >= '2015-10-01' AS is_late FROM codes ORDER BY is_late")

    assert eras.rows() == [("ICD9CM", False), ("ICD10CM", True)]


def test_each_kind_of_mistake_is_present_and_rare(query):
    shares = query("""
        SELECT avg((day IS NULL)::INT), avg((day < '2000-01-01')::INT), avg((value = 'see note')::INT),
            avg((patient_id NOT IN (SELECT patient_id FROM patients))::INT), avg((unit = 'units')::INT),
            avg((try_cast(value AS DOUBLE) > 1000)::INT),
            1 - count(DISTINCT (patient_id, time, code, value, unit)) / count(*)
        FROM measurements
    """).row(0)

    assert all(0.0001 < share < 0.001 for share in shares)


def test_hba1c_history_predicts_better_than_the_last_value_and_trends_go_on(query):
    rows = query("""
        SELECT result AS last, avg(result) OVER past AS mean, count(*) OVER past AS n_tests,
            max(result) OVER future >= 8 AS label,
            mean - avg(result) OVER year_before AS past_rise, avg(result) OVER future - mean AS next_rise
        FROM results JOIN first_codes USING (patient_id) WHERE code = '4548-4' AND day >= type_2
        WINDOW patient AS (PARTITION BY patient_id ORDER BY day - DATE '2000-01-01'),
            past AS (patient RANGE 365 PRECEDING),
            year_before AS (patient RANGE BETWEEN 730 PRECEDING AND 366 PRECEDING),
            future AS (patient RANGE BETWEEN 1 FOLLOWING AND 365 FOLLOWING)
        QUALIFY n_tests > 1 AND label IS NOT NULL AND day <= '2024-01-01'
    """)
    history = auroc(rows["label"], rows["mean"] + 0.4 * rows["last"])

    assert len(rows) == pytest.approx(25_000, rel=0.15)
    assert auroc(rows["label"], rows["last"]) + 0.015 < history < 0.93
    assert history > 0.87
    assert rows.select(pl.corr("past_rise", "next_rise")).item() > 0.1


def test_heart_failure_has_confirmed_cases_with_controls_and_some_unconfirmed_codes(query):
    coded = query("""
        WITH people AS (
            FROM patients LEFT JOIN first_codes USING (patient_id) JOIN (
                SELECT patient_id, min(day) AS first_seen, max(day) AS last_seen
                FROM encounters WHERE day > '1900-01-01' GROUP BY ALL) USING (patient_id))
        SELECT
            (SELECT count(DISTINCT day) FROM codes WHERE patient_id = c.patient_id
                AND regexp_matches(code, '^(428|I50)') AND day <= c.heart_failure + 365) AS n_dates,
            (SELECT count(*) FROM people WHERE (sex, clinic) = (c.sex, c.clinic)
                AND abs(birth_date - c.birth_date) < 1826 AND abs(first_seen - c.first_seen) <= 365
                AND last_seen > c.heart_failure AND heart_failure IS NULL) AS n_controls
        FROM people c
        WHERE heart_failure BETWEEN first_seen + 547 AND '2024-01-01'
            AND (heart_failure - birth_date) / 365.25 BETWEEN 40 AND 85
    """)
    cases = coded.filter(pl.col("n_dates") >= 3)

    assert len(cases) == pytest.approx(250, rel=0.2)
    assert (cases["n_controls"] >= 10).mean() > 0.9
    assert len(coded) - len(cases) > 20


def test_the_order_of_two_symptoms_foretells_heart_failure(query):
    harmless, ominous = query("""
        SELECT avg((heart_failure IS NOT NULL)::INT) AS risk FROM first_codes WHERE oedema <> breathlessness
        GROUP BY oedema < breathlessness ORDER BY oedema < breathlessness
    """)["risk"]

    assert ominous > 4 * harmless > 0


GROWTH = """
    SELECT patient_id, sex, (day - birth_date) / 30.4375 AS months, h.result AS height, w.result AS weight,
        weight / (height / 100) ^ 2 AS bmi
    FROM results h JOIN results w USING (patient_id, day) JOIN patients USING (patient_id)
    WHERE h.code = '8302-2' AND w.code = '29463-7'
"""


@pytest.mark.parametrize("measure", ["height", "weight", "bmi"])
def test_growth_is_plausible_under_cdcs_charts(query, measure):
    records = query(GROWTH)
    chart = growth.chart(measure, records["sex"], records["months"].to_numpy())
    z = chart.modified_z(records[measure].to_numpy())
    low, high = growth.MODIFIED_Z_LIMITS[measure]

    assert np.mean((z >= low) & (z <= high)) > 0.995
    assert abs(np.median(z)) < 0.5
    assert 0.8 < z.std() < 1.3


def test_a_tenth_of_children_followed_to_19_develop_type_2_by_level_and_trend_of_bmi(query):
    children = query(f"""
        SELECT *, type_2 IS NOT NULL AS is_coded,
            coalesce(is_coded OR on_metformin AND is_abnormal, false) AS label
        FROM (SELECT patient_id, avg(bmi) AS level, regr_slope(bmi, months) AS trend
              FROM ({GROWTH}) WHERE months < 150 GROUP BY ALL HAVING count(*) > 10)
        JOIN patients p USING (patient_id) JOIN first_codes USING (patient_id)
        LEFT JOIN (SELECT patient_id, bool_or(name LIKE 'metformin%') AS on_metformin,
            bool_or(name LIKE 'insulin%') AS on_insulin FROM medications GROUP BY ALL) USING (patient_id)
        LEFT JOIN (SELECT patient_id, max(result) >= 125 AS is_abnormal
            FROM results WHERE code = '1558-6' GROUP BY ALL) USING (patient_id)
        WHERE birth_date < '2006-01-01'
            AND EXISTS (FROM encounters WHERE patient_id = p.patient_id AND day >= birth_date + 6575)
    """).fill_null(False)
    paths = children.filter("label").group_by("is_coded", "on_insulin", "on_metformin").len()
    alike = children.filter(pl.col("level").is_between(17, 19))

    assert len(children) >= 1200
    assert children["label"].mean() == pytest.approx(0.1, abs=0.025)
    assert len(paths) == 5
    assert 5 <= children["type_1"].count() <= 30
    assert auroc(children["label"], children["level"]) > 0.68
    assert auroc(alike["label"], alike["trend"]) > 0.6
