"""Children who grow along CDC's charts. High and rising BMI leads some to type-2 diabetes in their teens."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import expit

from ehr_assets.clinical import growth
from ehr_assets.demo import codes
from ehr_assets.demo.chart import Chart
from ehr_assets.demo.people import END_YEAR, FIRST_YEAR, People, Visits, for_some, visits_at, visits_between

FIRST_AGE, LAST_AGE = 2.01, 19.99
"""Just inside the growth charts."""

SICK_CARE = {"office": 0.76, "telephone": 0.17, "emergency": 0.06, "inpatient": 0.01}


@dataclass(frozen=True)
class Care:
    """How one child's type-2 diabetes shows in the record. Each of these meets a different eMERGE path."""

    share: float
    is_diagnosed: bool = True
    is_tested: bool = False
    metformin_after_years: float = np.inf
    insulin_after_years: float = np.inf


TYPE_2_CARE = (
    Care(0.15, metformin_after_years=0, insulin_after_years=0.7),
    Care(0.35, metformin_after_years=0),
    Care(0.25, is_tested=True),
    Care(0.15, is_diagnosed=False, is_tested=True, metformin_after_years=0),
    Care(0.10, insulin_after_years=0),
)


def draw(numbers: np.ndarray, rng: np.random.Generator) -> Chart:
    people = _draw_people(numbers, rng)
    n, born = len(people), people.born
    bmi_z_at_7, bmi_z_per_year = rng.normal(0.45, 0.95, n), rng.normal(0.02, 0.09, n)
    risk = expit(-3.55 + 1.1 * bmi_z_at_7 + 10 * bmi_z_per_year + 0.2 * ~people.is_male)
    type_1 = for_some(born + rng.uniform(4, 18, n), 0.01, rng)
    type_2 = for_some(born + rng.uniform(13.1, 18.6, n), risk * np.isinf(type_1), rng)
    diabetes = np.minimum(type_1, type_2)

    planned = [
        visits_at(diabetes),
        _check_ups(people, rng),
        visits_between(diabetes, people.leaves, 2.5, rng),
        visits_between(people.joins, people.leaves, rng.gamma(4, 1.2 / 4, n), rng, SICK_CARE),
    ]
    chart = Chart(people, planned, rng)
    bmi_z = bmi_z_at_7[chart.patient] + bmi_z_per_year[chart.patient] * (np.minimum(chart.age, 14) - 7)
    _record_growth(chart, bmi_z)
    _record_illnesses(chart)
    _record_near_misses(chart, risk, is_well=~chart.since(diabetes), is_obese=bmi_z > 1.645)
    _record_type_1(chart, type_1)
    _record_type_2(chart, type_2)
    return chart


def _draw_people(numbers: np.ndarray, rng: np.random.Generator) -> People:
    """Most turn two as the records begin, since only they can be followed to 19."""
    n = len(numbers)
    is_eldest = rng.random(n) < 0.85
    born = np.where(is_eldest, FIRST_YEAR - 2 * rng.random(n), rng.uniform(FIRST_YEAR, END_YEAR - 3, n))
    joins = born + np.where(rng.random(n) < 0.95, FIRST_AGE, rng.uniform(3, 10, n))
    joins = np.where(joins < END_YEAR - 0.5, joins, born + FIRST_AGE)
    moves_away = np.minimum(joins + rng.exponential(180, n), born + LAST_AGE)
    dies = joins + rng.exponential(4000, n)
    return People(numbers, born, rng.random(n) < 0.51, np.full(n, "paediatrics"), joins, moves_away, dies)


def _check_ups(people: People, rng: np.random.Generator) -> Visits:
    """One on joining, and one soon after most birthdays."""
    birthdays = people.born[:, None] + np.arange(3, LAST_AGE)
    planned = (birthdays + rng.gamma(2, 0.07, birthdays.shape)).ravel()
    years = np.column_stack([people.joins, for_some(planned, 0.88, rng).reshape(birthdays.shape)])
    return Visits(np.repeat(np.arange(len(people)), years.shape[1]), years.ravel(), {"office": 1})


def _record_growth(chart: Chart, bmi_z: np.ndarray) -> None:
    def own(sd: float) -> np.ndarray:
        return chart.rng.normal(0, sd, len(chart.people))[chart.patient]

    sex = pl.Series(["female", "male"]).gather(chart.people.is_male[chart.patient].astype(int))
    heights, bmis = (growth.chart(measure, sex, 12 * chart.age) for measure in ("height", "bmi"))
    height_cm = heights.value_at(own(0.95) + own(0.02) * (np.minimum(chart.age, 15) - 8))
    bmi_z = bmi_z + own(0.2) * np.sin(chart.age + own(3)) + chart.noise(0.12)
    # The chart's formula explodes in the upper tail, so beyond z = 2 BMI rises in a straight line.
    bmi = bmis.value_at(np.minimum(bmi_z, 2)) + np.maximum(bmi_z - 2, 0) * (bmis.value_at(2) - bmis.median) / 2

    is_weighed = chart.some(chart.is_in_person, 0.97)
    chart.measure(codes.WEIGHT, bmi * (height_cm / 100) ** 2, is_weighed)
    chart.measure(codes.HEIGHT, height_cm + chart.noise(0.6), is_weighed, 0.92)


def _record_illnesses(chart: Chart) -> None:
    is_check_up = chart.some(chart.is_type["office"] & (chart.age % 1 < 0.35) & (chart.age < 18), 0.8)
    is_infected = chart.some(~is_check_up & (chart.age < 12), 0.25)
    has_asthma = (chart.rng.random(len(chart.people)) < 0.1)[chart.patient]
    chart.diagnose(codes.WELL_CHILD_VISIT, is_check_up)
    chart.diagnose(codes.COMMON_COLD, ~is_check_up, 0.3)
    chart.diagnose(codes.SORE_THROAT, ~is_check_up, 0.15)
    chart.diagnose(codes.EAR_INFECTION, is_infected)
    chart.prescribe(codes.AMOXICILLIN, is_infected, 0.7)
    chart.diagnose(codes.ASTHMA, has_asthma, 0.3)
    chart.prescribe(codes.ALBUTEROL, has_asthma, 0.25)


def _record_near_misses(chart: Chart, risk: np.ndarray, is_well: np.ndarray, is_obese: np.ndarray) -> None:
    """What goes with a high risk of diabetes, and must not be taken for it."""

    def in_teens(chance: np.ndarray) -> np.ndarray:
        onset = chart.people.born + chart.rng.uniform(13, 18, len(chart.people))
        return chart.first_and_some(chart.since(for_some(onset, chance, chart.rng)) & is_well, 0.3)

    chart.diagnose(codes.OBESITY, is_obese & (chart.age > 6), 0.15)
    chart.diagnose(codes.PREDIABETES, in_teens(risk))
    chart.diagnose(codes.METABOLIC_SYNDROME, in_teens(0.6 * risk))
    has_cysts = in_teens(0.3 * risk * ~chart.people.is_male)
    chart.diagnose(codes.POLYCYSTIC_OVARIES, has_cysts)
    chart.prescribe(codes.METFORMIN, has_cysts)
    is_screened = chart.some(is_well & is_obese & (chart.age > 10), 0.15)
    chart.measure(codes.FASTING_GLUCOSE, 92 + chart.noise(7), is_screened)
    chart.measure(codes.HBA1C, 5.4 + chart.noise(0.22), is_screened, 0.5)


def _record_type_1(chart: Chart, onset: np.ndarray) -> None:
    is_noted = chart.first_and_some(chart.since(onset), 0.7)
    chart.diagnose(codes.TYPE_1_DIABETES, is_noted)
    chart.prescribe(codes.INSULIN, is_noted)
    chart.measure(codes.HBA1C, 8.2 * np.exp(chart.noise(0.12)), is_noted, 0.6)


def _record_type_2(chart: Chart, onset: np.ndarray) -> None:
    choice = chart.rng.choice(len(TYPE_2_CARE), len(onset), p=[care.share for care in TYPE_2_CARE])
    excess = chart.rng.gamma(3, 0.4, len(onset))[chart.patient] * np.exp(chart.noise(0.3))
    is_noted = chart.first_and_some(chart.since(onset), 0.6)
    for i, care in enumerate(TYPE_2_CARE):
        is_cared_for = is_noted & (choice == i)[chart.patient]
        if care.is_diagnosed:
            chart.diagnose(codes.TYPE_2_DIABETES, is_cared_for)
        if care.is_tested:
            chart.measure(codes.HBA1C, 6.5 + excess, is_cared_for, 0.6)
            chart.measure(codes.FASTING_GLUCOSE, 127 + 25 * excess, is_cared_for)
        chart.prescribe(codes.METFORMIN, is_cared_for & chart.since(onset + care.metformin_after_years))
        chart.prescribe(codes.INSULIN, is_cared_for & chart.since(onset + care.insulin_after_years))
