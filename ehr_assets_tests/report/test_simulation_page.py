from dataclasses import asdict

import polars as pl
import pytest

from ehr_assets.report.findings import SimulationFindings
from ehr_assets.report.rankings import cliques
from ehr_assets.report.simulation_page import simulation_page
from ehr_assets.simulation.analysis import summarise
from ehr_assets.simulation.grid import conditions
from ehr_assets.study.schema import SimulationStudy

GRID = {"effect": [0.25, 0.75, 1.25], "dispersion": [0.25, 0.6], "missingness": [0, 0.5]}


def finished(n_conditions, aucs):
    study = SimulationStudy.model_validate({"name": "gaps", "simulation": GRID, "models": list(aucs)})
    every = conditions(dict(study.simulation))
    fixed = dict.fromkeys(["precision", "recall", "specificity", "f1", "overlap", "seconds", "epochs"], 0.5)
    metrics = pl.DataFrame(
        asdict(each)
        | fixed
        | {
            "condition": each.key,
            "reference": "bmi",
            "model": model,
            "auc": auc,
            "train_auc": 0.95,
            "ceiling_auc": 0.93,
        }
        for each in every[:n_conditions]
        for model, auc in aucs.items()
    )
    return SimulationFindings(
        study, "quick", summarise(metrics) | {"metrics": metrics}, n_conditions, len(every), ["logistic"], {}
    )


def test_it_says_so_when_a_simple_model_wins(render):
    report = render(finished(24, {"mlp": 0.85, "resnet": 0.8, "logistic": 0.9}), simulation_page)

    assert report.card["answer"] == (
        "Over 24 of 24 conditions, a simple model, logistic, ranks first of 3, with a mean AUC of 0.900 "
        "against a ceiling of 0.930."
    )
    assert "The best network is mlp" in report.html
    assert {
        "critical_difference.svg",
        "by_factor_shape.svg",
        "by_effect_and_dispersion.svg",
    } <= report.files.keys()


def test_one_condition_gives_a_report_with_no_test(render):
    report = render(finished(1, {"mlp": 0.9, "logistic": 0.85}), simulation_page)

    assert report.card["answer"].startswith("Over 1 of 24 conditions, mlp ranks first")
    assert "The ranking cannot be tested" in report.html
    assert "critical_difference.svg" not in report.files


@pytest.mark.parametrize(("critical", "groups"), [(0.4, []), (1.1, [(0, 1), (1, 2)]), (1.6, [(0, 2)]), (9, [(0, 3)])])
def test_bars_join_the_longest_runs_within_the_critical_difference(critical, groups):
    assert cliques([1.0, 1.5, 2.5, 5.0], critical) == groups
