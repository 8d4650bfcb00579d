"""The parts that only some studies have, run whole on a small synthetic hospital with quick models."""

import polars as pl
import pytest
import yaml

from ehr_assets.api import Results
from ehr_assets.demo.hospital import write_extract
from ehr_assets.store.home import Home
from ehr_assets.study.loader import BUNDLED
from ehr_assets_tests.homes import build, query, write_study


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    home = Home.open(tmp_path_factory.mktemp("hospital"))
    write_extract(home.path / "extract", 6_000, seed=0)
    return home


def run_as(home, bundled, models, effort, **changes):
    """A bundled study under another name: it has no power that a user's lacks."""
    study = yaml.load((BUNDLED / f"{bundled}.yaml").read_text(), yaml.BaseLoader)
    study |= {"models": models, "profiles": {"quick": {"bootstraps": 20} | effort}} | changes
    write_study(home, yaml.dump(study), f"my_{bundled}")
    build(home, f"my_{bundled}", until="report")
    return lambda sql: query(home, sql.replace("$", f"my_{bundled}."))


def test_a_case_control_score_becomes_a_population_risk(hospital):
    effort = {
        "windows": "obs730d-gap365d",
        "folds": 3,
        "repeats": 1,
        "experiment_points": 2,
        "experiment_splits": 1,
    }
    sql = run_as(hospital, "heart_failure", ["logistic"], effort)

    ratios = dict(
        sql(
            "SELECT is_recalibrated, value FROM $population_metrics "
            "WHERE model = 'logistic' AND metric = 'observed_over_expected'"
        ).rows()
    )
    assert 0.8 < ratios[True] < 1.25
    assert ratios[False] < 0.5
    assert sql("SELECT avg(risk) FROM $risk_scores").item() < 0.05 < sql("SELECT avg(label) FROM $cohort").item()
    assert (
        sql("SELECT max(n) FROM (SELECT count(DISTINCT fold) AS n FROM $predictions GROUP BY patient_id)").item() == 1
    )

    areas = sql("FROM $experiments WHERE metric = 'auroc'")
    by_domains = dict(areas.filter(pl.col("experiment") == "domains")["domains", "value"].rows())
    assert by_domains["demographics"] < 0.6 < by_domains["demographics + vitals + diagnosis + medication + social"]
    by_density = dict(sql("SELECT density, n_rows FROM $experiments WHERE density IS NOT NULL").rows())
    assert by_density[30] < sql("SELECT count(*) FROM $cohort").item() < by_density[1]
    by_share = dict(areas.drop_nulls("training_share")["training_share", "n_training_rows"].rows())
    assert by_share[0.1] == pytest.approx(by_share[1.0] / 10, rel=0.25)

    case = sql("SELECT min(patient_id) FROM $cohort WHERE label = 1").item()
    assert (
        Results(hospital.path).explain("my_heart_failure", case)["Matched sets"].filter(match_set=case)["label"].sum()
        == 1
    )


def test_age_windows_are_compared_with_the_one_chosen_in_validation(hospital):
    sql = run_as(
        hospital,
        "pediatric_t2d",
        [{"model": "logistic", "input": "series"}],
        {"windows": ["age02-03", "age08-12"], "folds": 2},
    )

    differences = sql("FROM $window_differences WHERE model = 'logistic'")

    assert differences["window_key", "reference", "method"].rows() == [("age02-03", "age08-12", "DeLong")]
    assert sql("SELECT DISTINCT fold FROM $predictions").item() == "test"


def test_attention_is_interpreted_by_group_and_for_one_prediction(hospital):
    models = [
        {"model": "attention", "settings": {"width": 16, "n_layers": 1}},
        {"model": "logistic", "name": "plain"},
    ]
    sql = run_as(
        hospital,
        "hba1c",
        models,
        {"windows": "obs365d-gap0d", "origins": 2, "epochs": 2},
        interpret=["attention", "plain"],
    )

    levels = dict(sql('SELECT "group", avg(value) FROM $interpretation GROUP BY ALL').rows())
    assert levels["Both true negative"] < 7.3 < 8 < levels["Both true positive"]
    weights = Results(hospital.path).attention("my_hba1c", sql("SELECT min(patient_id) FROM $predictions").item())
    assert len(weights) == 53
    assert weights["cross_attention"].sum() == pytest.approx(1, abs=1e-4)
    assert weights.filter(pl.col("hba1c").is_null())["cross_attention"].max() == 0


def test_a_simulation_reports_on_whichever_conditions_are_finished(hospital):
    sql = run_as(
        hospital,
        "simulation",
        ["logistic", "lightgbm"],
        {"conditions": 3, "references": 2, "experiment_splits": 1},
        controls=400,
        references="extract",
    )

    measured = sql("FROM $metrics")

    assert len(measured) == 3 * 2 * 2
    assert (measured["ceiling_auc"] - measured["auc"]).mean() == pytest.approx(0.02, abs=0.025)
    assert "3 of 3,456" in (hospital.reports / "my_simulation.html").read_text()
