"""Adults in primary care, a few of whom develop heart failure."""

import numpy as np

from ehr_assets.demo import codes
from ehr_assets.demo.adult_health import CHRONIC, SMOKING, Health, draw_health
from ehr_assets.demo.chart import Chart
from ehr_assets.demo.people import END_YEAR, FIRST_YEAR, People, Visits, for_some, visits_at, visits_between

USUAL_CARE = {"office": 0.72, "telephone": 0.24, "emergency": 0.025, "inpatient": 0.015}
HEART_FAILURE_CARE = {"office": 0.7, "telephone": 0.2, "emergency": 0.03, "inpatient": 0.07}
SOUTH_CLINIC_OPENS = 2011
MINOR_ILLNESSES = (
    codes.COMMON_COLD,
    codes.BRONCHITIS,
    codes.URINARY_INFECTION,
    codes.FATIGUE,
    codes.CHEST_PAIN,
)


def draw(numbers: np.ndarray, rng: np.random.Generator) -> Chart:
    n = len(numbers)
    is_south = rng.random(n) < 0.35
    opens = np.where(is_south, SOUTH_CLINIC_OPENS, FIRST_YEAR)
    # Most are first seen in the year in which their clinic's records begin.
    joins = np.where(rng.random(n) < 0.85, opens + rng.beta(1, 2, n), rng.uniform(opens, END_YEAR))
    born = joins - rng.triangular(25, 58, 82, n)
    health = draw_health(born, joins, np.inf, rng)
    clinic = np.where(is_south, "south", "north")
    moves_away = joins + rng.exponential(35, n)
    people = People(numbers, born, rng.random(n) < 0.47, clinic, joins, moves_away, health.dies)

    chart = Chart(people, plan_visits(people, health, rng.gamma(9, 4.8 / 9, n), rng), rng)
    record_care(chart, health)
    return chart


def plan_visits(people: People, health: Health, per_year: np.ndarray, rng: np.random.Generator) -> list[Visits]:
    first_year_ends = np.minimum(health.heart_failure + 1, people.leaves)
    return [
        *map(visits_at, [people.joins, health.oedema, health.breathlessness, health.heart_failure]),
        visits_between(health.heart_failure, first_year_ends, 5, rng, HEART_FAILURE_CARE),
        visits_between(people.joins, people.leaves, per_year, rng, USUAL_CARE),
    ]


def record_care(chart: Chart, health: Health) -> None:
    """What any adult's chart holds."""
    _record_conditions(chart, health)
    _record_heart(chart, health)
    _record_measurements(chart, health)
    is_asked = chart.first_and_some(chart.is_type["office"], 0.2)
    for status in SMOKING:
        chart.note_smoking(status, is_asked & (health.smoking == status)[chart.patient])


def _record_conditions(chart: Chart, health: Health) -> None:
    for name, chronic in CHRONIC.items():
        has_it = chart.since(health.onsets[name])
        chart.diagnose(chronic.diagnosis, chart.first_and_some(has_it, 0.3))
        if chronic.drug:
            chart.prescribe(chronic.drug, has_it, 0.2)
    for illness in MINOR_ILLNESSES:
        chart.diagnose(illness, chart.is_in_person, 0.04)
    chart.diagnose(codes.PNEUMONIA, chart.is_type["inpatient"], 0.3)
    chart.diagnose(codes.CHEST_PAIN, chart.is_type["emergency"], 0.3)
    chart.perform(codes.ELECTROCARDIOGRAM, chart.is_type["emergency"] | chart.is_type["inpatient"], 0.7)
    chart.perform(codes.COLONOSCOPY, chart.is_type["office"] & (chart.age > 50), 0.02)


def _record_heart(chart: Chart, health: Health) -> None:
    n = len(chart.people)
    for symptom, onset in [(codes.OEDEMA, health.oedema), (codes.BREATHLESSNESS, health.breathlessness)]:
        chart.diagnose(symptom, chart.first_and_some(chart.since(onset) & ~chart.since(onset + 0.3), 0.3))
    is_swollen = chart.since(health.oedema) & ~chart.since(health.oedema + 1)
    has_failed = chart.since(health.heart_failure)
    is_found = chart.first(has_failed)
    # A suspicion is coded once and never confirmed.
    is_suspected = chart.first(chart.since(for_some(health.breathlessness, 0.025, chart.rng))) & ~has_failed
    is_followed_up = chart.some(has_failed & ~is_found, 0.7)
    is_systolic = (chart.rng.random(n) < 0.5)[chart.patient]

    chart.diagnose(codes.HEART_FAILURE, is_found | is_suspected)
    chart.diagnose(codes.SYSTOLIC_HEART_FAILURE, is_followed_up & is_systolic)
    chart.diagnose(codes.DIASTOLIC_HEART_FAILURE, is_followed_up & ~is_systolic)
    chart.perform(codes.ECHOCARDIOGRAM, is_found | is_suspected, 0.8)
    chart.prescribe(codes.FUROSEMIDE, is_swollen | has_failed, 0.25)
    chart.prescribe(codes.CARVEDILOL, has_failed & is_systolic, 0.3)


def _record_measurements(chart: Chart, health: Health) -> None:
    def own(mean: float, sd: float) -> np.ndarray:
        return chart.rng.normal(mean, sd, len(chart.people))[chart.patient]

    strain = np.clip((chart.year - health.strain[chart.patient]) / 3, 0, 1)
    is_hypertensive, is_diabetic, has_weak_kidneys = (
        chart.since(health.onsets[name]) for name in ("hypertension", "diabetes", "kidney")
    )
    systolic = health.systolic_mmhg[chart.patient] + 0.25 * (chart.age - 60) + 9 * is_hypertensive
    systolic += chart.noise(10)
    bmi = health.bmi[chart.patient] * (1 + own(0.002, 0.005) * (chart.year - 2015)) + strain
    glucose = (96 + 52 * is_diabetic) * np.exp(own(0, 0.06) + chart.noise(0.08 + 0.12 * is_diabetic))
    creatinine = (0.9 + 0.7 * has_weak_kidneys) * np.exp(own(0, 0.14) + chart.noise(0.07))

    is_examined = chart.some(chart.is_in_person, 0.85)
    chart.measure(codes.SYSTOLIC, systolic, is_examined)
    chart.measure(codes.DIASTOLIC, 28 + 0.38 * systolic + own(0, 4) + chart.noise(5), is_examined)
    chart.measure(codes.PULSE, own(73, 7) + 8 * strain + chart.noise(7), is_examined, 0.8)
    chart.measure(codes.RESPIRATION, 16 + 2 * strain + chart.noise(1.9), is_examined, 0.3)
    chart.measure(codes.BMI, bmi + chart.noise(0.5), is_examined, 0.55)
    has_blood_test = chart.some(chart.is_in_person, 0.22)
    chart.measure(codes.GLUCOSE, glucose, has_blood_test)
    chart.measure(codes.CREATININE, creatinine, has_blood_test)
