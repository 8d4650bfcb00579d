"""Adults with type-2 diabetes, whose HbA1c is tested about eight times a year."""

import numpy as np

from ehr_assets.demo import adults, codes
from ehr_assets.demo.adult_health import draw_health
from ehr_assets.demo.chart import Chart
from ehr_assets.demo.people import END_YEAR, People, visits_between

OPENS = 2015
TESTS_PER_YEAR = 8


def draw(numbers: np.ndarray, rng: np.random.Generator) -> Chart:
    n = len(numbers)
    joins = np.where(rng.random(n) < 0.75, OPENS + rng.beta(1, 3, n), rng.uniform(OPENS, END_YEAR, n))
    born = joins - rng.triangular(28, 58, 78, n)
    health = draw_health(born, joins, joins, rng)
    moves_away = joins + rng.exponential(25, n)
    people = People(numbers, born, rng.random(n) < 0.55, np.full(n, "diabetes"), joins, moves_away, health.dies)

    tests = visits_between(joins, people.leaves, rng.gamma(16, TESTS_PER_YEAR / 16, n), rng)
    chart = Chart(people, [tests, *adults.plan_visits(people, health, np.full(n, 0.8), rng)], rng)
    adults.record_care(chart, health)

    level = _true_hba1c(chart)
    # Some patients' results scatter far more than others', which only their history reveals.
    scatter = rng.gamma(10, 0.072 / 10, n)[chart.patient]
    result = level * np.exp(chart.noise(scatter))
    chart.measure(codes.HBA1C, result, chart.is_type["office"], 0.92)
    chart.diagnose(codes.UNCONTROLLED_TYPE_2_DIABETES, result >= 9, 0.4)
    chart.prescribe(codes.GLIPIZIDE, result >= 7.5, 0.15)
    chart.prescribe(codes.INSULIN, result >= 9, 0.3)
    return chart


def _true_hba1c(chart: Chart) -> np.ndarray:
    """A patient's own level, a winter rise, and swings that last years, so that a trend tends to go on."""
    rng, n = chart.rng, len(chart.people)
    log_excess = rng.normal(0.55, 0.33, n)[chart.patient] + 0.03 * np.cos(2 * np.pi * (chart.year - 0.1))
    for shortest_years, longest_years in [(5, 9), (9, 20)]:
        period_years = rng.uniform(shortest_years, longest_years, n)[chart.patient]
        phase, size = rng.random(n)[chart.patient], rng.rayleigh(0.25, n)[chart.patient]
        log_excess += size * np.sin(2 * np.pi * (chart.year / period_years + phase))
    return 5 + np.exp(log_excess)
