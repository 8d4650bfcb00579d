"""Whole runs on outside data."""

import shutil
from pathlib import Path

import pytest

from ehr_assets.store.home import Home
from ehr_assets_tests.homes import build, cli, query, write_study
from ehr_assets_tests.tables import shared

EXAMPLES = Path(__file__).parents[2] / "examples"


def home_on(folder, extract):
    home = Home.open(folder)
    home.save(extract=str(shared(f"extracts/{extract}")))
    return home


def test_olmsted_agrees_with_a_separate_analysis(tmp_path):
    home = home_on(tmp_path, "olmsted")
    study = (EXAMPLES / "olmsted.yaml").read_text().replace("random_forest, lightgbm, auto]", "lightgbm]")
    write_study(home, study + "profiles: {quick: {bootstraps: 20}}", "olmsted")

    build(home, "olmsted")

    assert query(home, "SELECT min(n_rows) FROM olmsted.attrition WHERE phase = 'eligibility'").item() == 13_050
    n_rows, n_cases, risk = query(
        home, "SELECT count(*), sum(label), sum(label * weight) / sum(weight) FROM olmsted.cohort"
    ).row(0)
    assert (n_rows, n_cases, round(risk, 4)) == (8_071, 346, 0.0316)
    areas = dict(query(home, "SELECT model, value FROM olmsted.metrics WHERE metric = 'auroc'").rows())
    assert areas["baseline"] == pytest.approx(0.752, abs=0.01)
    assert 0.80 <= areas["logistic"] < 0.87
    assert 0.80 <= areas["lightgbm"] < 0.87


def test_fhir_and_csv_give_the_same_cohort(tmp_path):
    cohorts = []
    for extract in "synthea-r4-fhir", "synthea-r4-csv":
        home = home_on(tmp_path / extract, extract)
        build(home, "hba1c", until="cohort")
        cohorts.append(query(home, "FROM hba1c.cohort ORDER BY ALL").rows())

    assert cohorts[0] == cohorts[1] != []


def test_studies_with_too_few_cases_all_end_with_their_attrition(tmp_path):
    home = home_on(tmp_path, "omop-synthea")
    shutil.copy(EXAMPLES / "olmsted.yaml", home.studies)

    result = cli(home, "run", "hba1c", "heart_failure", "pediatric_t2d", "olmsted")

    assert result.exit_code == 0, result.output
    assert "too few cases" in result.output
    assert "The concept 'enrolment' matches no event" in result.output
    assert 'Nobody is left after the rule "Index: first enrolment"' in result.output
    assert {path.stem for path in home.reports.glob("*.html")} == {
        "hba1c",
        "heart_failure",
        "pediatric_t2d",
        "olmsted",
        "index",
    }
    assert query(home, "SELECT DISTINCT value, reason IS NULL FROM pediatric_t2d.metrics").rows() == [(None, False)]
