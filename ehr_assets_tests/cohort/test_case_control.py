"""The bundled heart-failure design, against a brute-force reading of its definition."""

from datetime import date, datetime, time, timedelta
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from dateutil.relativedelta import relativedelta

from ehr_assets.base import db
from ehr_assets.cohort import case_control
from ehr_assets.cohort.concepts import find_concepts
from ehr_assets.cohort.matching import Pool
from ehr_assets_tests.stages import bundled, load, study
from ehr_assets_tests.tables import table

STUDY = bundled("heart_failure")
DESIGN = STUDY.case_control
ONSET = date(2016, 2, 29)
END = ONSET + timedelta(366)


def town(seed, n_people=700):
    """Every date is a day or two from some limit, measured from one of a few onsets."""
    rng = np.random.default_rng(seed)

    def near(*days, start=ONSET):
        return start + timedelta(int(rng.choice(days) + rng.integers(-1, 2)))

    people = []
    for number in range(n_people):
        onset = near(0, 0, 1, 182, 183) if rng.random() < 0.45 else None
        people.append(
            SimpleNamespace(
                id=f"p{number}",
                born=near(0, start=ONSET - relativedelta(years=int(rng.choice([40, 45, 80, 85])))),
                sex=str(rng.choice(["female", "male"], p=[0.8, 0.2])),
                clinic=str(rng.choice(["a", "b"], p=[0.8, 0.2])),
                died=near(0) if rng.random() < 0.1 else None,
                visits=[near(-547, -912, -913), near(-90, 90, 10)],
                codes=[onset, near(1, 30, start=onset), near(30, 365, start=onset)] if onset else [],
            )
        )
    return people


def is_case(person):
    onset = min(person.codes, default=None)
    return (
        onset is not None
        and len({day for day in person.codes if day <= onset + timedelta(365)}) >= 3
        and min(person.visits) <= onset - timedelta(547)
        and 40 <= relativedelta(onset, person.born).years <= 84
        and onset + timedelta(365) <= END
    )


def may_control(person, case):
    onset = min(case.codes)
    return (
        (person.sex, person.clinic) == (case.sex, case.clinic)
        and case.born - relativedelta(years=5) <= person.born <= case.born + relativedelta(years=5)
        and abs((min(person.visits) - min(case.visits)).days) <= 365
        and min(person.visits) <= onset - timedelta(547)
        and any(abs((day - onset).days) <= 90 for day in person.visits)
        and all(day > onset + timedelta(182) for day in person.codes)
        and (person.died is None or person.died >= onset)
    )


def load_people(con, people):
    kinds = {"visits": ("encounter", "local", "office"), "codes": ("diagnosis", "ICD10CM", "I50.9")}
    rows = [
        (person.id, datetime.combine(day, time(day.day % 24)), *kind)
        for person in people
        for field, kind in kinds.items()
        for day in getattr(person, field)
    ]
    # An inpatient stay is no visit, so it must not make anyone's first encounter earlier.
    rows += [(person.id, datetime(2001, 1, 1), "encounter", "local", "inpatient") for person in people]
    patients = [(each.id, each.born, each.sex, each.died, each.clinic) for each in people]
    columns = {"patient_id": str, "birth_date": date, "sex": str, "death_date": date, "clinic": str}
    events = pl.DataFrame(rows, ["patient_id", "time", "domain", "system", "code"], orient="row")
    load(con, events, pl.DataFrame(patients, columns, orient="row"))
    find_concepts(con, STUDY, DESIGN.get_concept_names())


def matched_sets(con, people, seed=0):
    load_people(con, people)
    controls = case_control.match(con, DESIGN, "heart_failure", END, seed)["matches"].filter(pl.col("label") == 0)
    return {case: set(ids) for case, ids in controls.group_by("match_set").agg("patient_id").iter_rows()}


@pytest.mark.parametrize("seed", range(3))
def test_cases_and_their_eligible_controls_equal_brute_force(con, seed):
    people = town(seed)
    expected = {case.id: {each.id for each in people if may_control(each, case)} for case in people if is_case(case)}
    load_people(con, people)

    described = case_control.describe_people(con, DESIGN, "heart_failure")
    funnel, pool = case_control.find_cases(con, described, DESIGN, END), Pool(con, described, DESIGN)
    ids = pool.people["patient_id"]
    cases = pool.limits(funnel.rows["patient_id"].filter(funnel.is_kept)).iter_rows(named=True)
    found = {ids[case["position"]]: set(ids[pool.active(case, pool.similar(case))]) for case in cases}

    assert found == expected
    assert len(expected) > 40
    drawn = matched_sets(con, people)
    assert drawn.keys() == {case for case, eligible in expected.items() if eligible}
    assert all(drawn[case] <= expected[case] and len(drawn[case]) == min(10, len(expected[case])) for case in drawn)


def alike(n_cases, n_others):
    def person(name, codes):
        visits = [ONSET - timedelta(900), ONSET]
        return SimpleNamespace(
            id=name, born=date(1950, 1, 1), sex="male", clinic="a", died=None, visits=visits, codes=codes
        )

    codes = [ONSET + timedelta(days) for days in range(3)]
    return [person(f"case{i}", codes) for i in range(n_cases)] + [person(f"p{i}", []) for i in range(n_others)]


def test_each_case_draws_on_its_own(con):
    sets = matched_sets(con, alike(50, 3_000))

    assert len(set().union(*sets.values())) > 0.8 * 500
    assert sets != matched_sets(con, alike(50, 3_000), seed=1)


def test_a_new_patient_changes_only_the_sets_that_they_join(con):
    people = alike(30, 41)
    before, after = matched_sets(con, people[:-1]), matched_sets(con, people[::-1])

    changed = {case for case in before if before[case] != after[case]}

    assert changed == {case for case in after if "p40" in after[case]} != set()
    assert all(len(before[case] - after[case]) == 1 for case in changed)


def test_one_row_three_times_is_not_a_case(con):
    case, *others = alike(1, 3)
    case.codes = [ONSET] * 3

    assert matched_sets(con, [case, *others]) == {}


def test_a_dropped_case_takes_its_controls_with_it(con):
    people = alike(2, 3)
    for person in people[0], people[2], people[3]:
        person.visits += [ONSET - timedelta(400 + day) for day in range(4)]
    load_people(con, people)
    for name, frame in case_control.match(con, DESIGN, "heart_failure", END, 0).items():
        db.keep(con, name, frame)

    cohort = case_control.select_matched(con, DESIGN, STUDY.window_by_key["obs730d-gap365d"]).cohort

    assert cohort.select("patient_id", "label", "match_set").rows() == [
        ("case0", 1, "case0"),
        ("p0", 0, "case0"),
        ("p1", 0, "case0"),
    ]


def test_a_numeric_caliper_and_follow_up_in_place_of_activity(con):
    definition = study("""
        concepts: {sick: {codes: sick}}
        case_control: {outcome: sick, grace: 0 days, controls: {within: {deprivation: 0.2}}}
        windows: {observation: 1 year, gap: 1 day}
    """)
    patients = table("""
        patient_id | deprivation | time
        case       | 0.9         | 2020-06-01
        on limit   | 0.7         | 2020-06-01
        too far    | 0.69        | 2020-06-01
        unknown    |             | 2020-06-01
        lost       | 0.9         | 2020-05-31
    """)
    visits = pl.concat([patients, patients.with_columns(time=datetime(2015, 1, 1))]).drop("deprivation")
    onset = table("patient_id | time | code \n case | 2020-06-01 | sick")
    events = pl.concat([visits.with_columns(domain=pl.lit("encounter"), code=pl.lit("office")), onset], how="diagonal")
    load(con, events, patients.drop("time"))
    find_concepts(con, definition, definition.design.get_concept_names())

    matches = case_control.match(con, definition.design, "sick", date(2021, 1, 1), 0)["matches"]

    assert sorted(matches["patient_id"]) == ["case", "on limit"]


def test_the_unmatched_cohort_asks_each_january_and_counts_only_confirmed_onsets(con):
    confirmed, unconfirmed, well = alike(2, 1)
    unconfirmed.codes = unconfirmed.codes[:2]
    for person in confirmed, unconfirmed, well:
        person.visits = [date(2011, 1, 1) + timedelta(100 * step) for step in range(30)]
    load_people(con, [confirmed, unconfirmed, well])
    window = STUDY.window_by_key["obs730d-gap365d"]

    cohort = case_control.select_population(con, DESIGN, "heart_failure", window, date(2020, 1, 1)).cohort

    years = cohort.group_by("patient_id").agg(pl.col("cutoff").dt.year(), "label")
    assert {who: dict(zip(*rest, strict=True)) for who, *rest in years.iter_rows()} == {
        "case0": {2013: 0, 2014: 0, 2015: 1, 2016: 1},
        "case1": {2013: 0, 2014: 0, 2015: 0, 2016: 0},
        "p0": {2013: 0, 2014: 0, 2015: 0, 2016: 0, 2017: 0},
    }
