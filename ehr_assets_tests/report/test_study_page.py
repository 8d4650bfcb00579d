import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

from ehr_assets.base.disclosure import Disclosure
from ehr_assets.evaluation.curves import curves
from ehr_assets.report.index import render_index
from ehr_assets.report.study_page import external_page
from ehr_assets.report.thumbnails import roc_and_calibration

MARKUP = "=<script>a</script> $x^$ & \x07"
MATCHED = {
    "cohort": None,
    "case_control": {"outcome": "cva"},
    "windows": {"observation": "2 years", "gap": "1 year"},
}


@pytest.fixture(scope="module")
def drawn():
    rng = np.random.default_rng(0)
    scores = rng.random(400)
    rows = {
        "patient_id": np.arange(400).astype(str),
        "label": (rng.random(400) < scores).astype(int),
        "score": scores,
    }
    fixed = {"model": pl.lit("logistic"), "weight": 1.0, "repeat": 0, "fold": pl.lit("1"), "index_time": 0}
    return curves(pl.DataFrame(rows).with_columns(**fixed), Disclosure())


def test_it_opens_with_the_answer_beside_the_baseline(findings, render):
    report = render(findings())

    assert report.card["answer"] == (
        "In held-out patients, the logistic model predicted ischaemic "
        "stroke within 1 year with an AUROC of 0.812 "
        "(95% interval 0.780 to 0.840), against 0.701 for a baseline of age and sex."
    )
    assert "risks were too high, with 50 outcomes for every 100 expected" in report.html
    assert "No ischaemic stroke by the cutoff" in report.files["flow.svg"]
    assert "These files were not read: notes.txt" in report.html


def test_a_matched_score_is_not_offered_as_a_risk(findings, render, drawn):
    found = findings(study=MATCHED)
    main = replace(found.main, **drawn)
    population = replace(main, metrics=main.metrics.with_columns(pl.col("value") - 0.1))
    tables = found.tables | {"population_metrics": population.metrics.with_columns(is_recalibrated=True)}

    report = render(replace(found, main=main, population=population, tables=tables, population_hold_out=0.3))

    assert re.search(r"AUROC of 0\.812.*is not a risk.*unmatched population.*AUROC was 0\.712", report.html)
    assert "population_thresholds.csv" in report.files
    assert "thresholds.csv" not in report.files


def test_synthetic_data_is_named_as_such(findings, render):
    found = findings()

    assert "Synthetic" not in render(found).html
    assert "Synthetic data." in render(replace(found, extract=replace(found.extract, is_synthetic=True))).html


def test_the_same_findings_give_the_same_self_contained_bytes(findings, render, drawn):
    found = findings()
    found = replace(found, main=replace(found.main, **drawn))

    report = render(found)

    assert report.files == render(found).files
    assert not re.search(r'<script|src=|@import|href="(?!#|data:)|url\((?!#)', report.html)
    assert report.html.count("<figure") == sum(name.endswith(".svg") for name in report.files) == 5


def test_markup_stays_text(findings, render):
    concepts = {"cva": {"label": MARKUP, "codes": ["I63"]}}
    found = findings(study={"title": MARKUP, "description": MARKUP, "concepts": concepts})
    named = {
        name: found.tables[name].with_columns(label=pl.lit(MARKUP)) for name in ("characteristics", "reliance", "drift")
    }

    report = render(replace(found, tables=found.tables | named))

    assert "<script" not in report.html + render_index({"stroke": report.card | {"is_current": True}})
    for name in ("reliance.svg", "flow.svg"):
        assert MARKUP[:-2] in "".join(ElementTree.fromstring(report.files[name]).itertext())
    assert f",'{MARKUP}," in report.files["characteristics.csv"]


def test_an_empty_cohort_gets_its_attrition_and_a_plain_message(findings, render):
    found, counts = findings(), pl.col("n_patients", "n_rows")
    main = replace(
        found.main,
        attrition=found.main.attrition.with_columns(counts * (pl.col("step") < 2)),
        metrics=found.main.metrics.clear(),
        n_rows=0,
        n_patients=0,
        n_cases=0,
    )
    tables = {name: table.clear() for name, table in found.tables.items()}
    tables["phenotypes"] = pl.DataFrame({"concept": ["cva"], "n_patients": [0]})

    report = render(replace(found, main=main, model=None, card=None, tables=tables))

    assert (
        report.card["answer"]
        == "There is no result: nobody is left after the rule “No ischaemic stroke by the cutoff”."
    )
    assert "No record in the extract matches “ischaemic stroke”" in report.html
    assert "4,445 rows left out" in report.files["flow.svg"]
    assert '"Performance, with intervals",Left to the author' in report.files["tripod_ai.csv"]


def test_methods_say_what_the_quick_profile_left_out(findings, render):
    study = {
        "validation": {"folds": 10},
        "profiles": {"quick": {"folds": 2}},
        "windows": {"observation": ["1 year", "2 years"]},
    }

    quick, paper = render(findings(study=study)).html, render(findings(study=study, profile="paper")).html

    assert "2-fold" in quick and "folds from 10 to 2" in quick and "1 of 2 windows" in quick
    assert "10-fold" in paper and "quick profile ran" not in paper


def test_each_range_of_ages_is_a_bar_with_its_test(findings, render):
    keys = ["age02-03", "age02-04", "age03-04"]
    cohort = {"index": {"age": 13}, "outcome": "cva", "until_age": 19}
    each = pl.DataFrame({"window_key": keys, "model": "logistic", "metric": "auroc"})
    tables = {
        "window_sizes": pl.DataFrame(
            {
                "window_key": keys,
                "n_rows": 900,
                "n_cases": [61, 48, 3],
                "reason": [None, None, "too few cases"],
            }
        ),
        "window_metrics": each.with_columns(value=pl.Series([0.8, 0.7, None]), low=0.6, high=0.9),
        "comparison": each.drop("metric").with_columns(validation_auroc=0.75, validation_sd=0.02),
        "window_differences": each[1].with_columns(
            n_cases=23,
            difference=-0.1,
            low=-0.2,
            high=0.0,
            p_value=0.02,
            p_adjusted=0.04,
            method=pl.lit("DeLong"),
        ),
    }

    report = render(findings(study={"cohort": cohort, "windows": {"ages": {"from": 2, "to": 4}}}, tables=tables))

    words = "|".join(
        each.text or "" for each in ElementTree.fromstring(report.files["age_ranges_logistic.svg"]) if each.text
    )
    assert "2 to 4|50|0.750 (0.020)|0.700 (0.600 to 0.900)|25|0.040" in words
    assert "3 to 4|<=10|not fitted" in words


def test_the_index_marks_what_is_out_of_date():
    card = {"title": "Stroke", "kind": "Cohort study", "answer": "It works.", "is_synthetic": False}

    assert "Out of date" not in render_index({"stroke": card | {"is_current": True}})
    assert re.search(r'Out of date.*href="stroke.html"', render_index({"stroke": card | {"is_current": False}}), re.S)


def test_a_thumbnail_is_drawn_only_where_there_is_a_curve(drawn, tmp_path):
    roc_and_calibration(drawn["roc"], drawn["calibration"], tmp_path / "some.png")
    roc_and_calibration(drawn["roc"].clear(), drawn["calibration"].clear(), tmp_path / "none.png")

    assert (tmp_path / "some.png").read_bytes().startswith(b"\x89PNG")
    assert not (tmp_path / "none.png").exists()


def test_a_matched_model_is_validated_elsewhere_as_a_risk(findings, render, drawn):
    found = findings(study=MATCHED, is_external=True)
    card = found.card | {"origin": found.extract.origin, "is_synthetic": False}
    found = replace(found, main=replace(found.main, **drawn), card=card, tables={"drift": found.tables["drift"]})

    report = render(found, lambda each: external_page(each, "north"))

    assert report.card["answer"].startswith("In the extract “north”, the logistic model predicted")
    assert "thresholds.csv" in report.files
    assert "it is no external test" in report.html
    assert "Kuru" not in report.everything


def test_sweeps_years_and_attention_are_drawn_where_the_study_has_them(findings, render):
    study = {
        "cohort": {
            "index": {"each": "hba1c"},
            "eligibility": {"has": "hba1c", "within": "1 year"},
            "outcome": "cva",
            "horizon": "1 year",
        },
        "windows": {"observation": ["1 year", "2 years"]},
        "features": {"series": {"measures": "hba1c"}},
        "models": ["logistic", "attention"],
        "interpret": ["attention", "logistic"],
    }
    area = {
        "model": "logistic",
        "metric": "auroc",
        "value": 0.8,
        "low": 0.7,
        "high": 0.9,
        "n_rows": 903,
        "n_cases": 48,
    }
    windows = pl.DataFrame({"window_key": ["obs1y-gap0d", "obs2y-gap0d"]} | area)
    swept = {
        "experiment": "dense",
        "density": [1, 30],
        "training_share": None,
        "domains": None,
        "select": None,
    }
    means = dict.fromkeys(["value", "self_attention", "cross_attention"], 0.5)
    tables = {
        "window_sizes": windows.select("window_key", "n_rows", "n_cases", reason=None),
        "window_metrics": windows,
        "window_differences": windows[1].with_columns(
            difference=0.0, p_value=1.0, p_adjusted=1.0, method=pl.lit("DeLong")
        ),
        "experiments": pl.DataFrame(swept | area | {"value": [0.8, None], "n_training_rows": 451}),
        "density": pl.DataFrame({"dates": [1, 4, 173], "label": 1, "n_rows": [21, 22, 1]}),
        "years": pl.DataFrame({"attribute": "fold", "level": "2021"} | area),
        "interpretation": pl.DataFrame(
            {"group": "Both true positive", "steps_back": [0, 2], "n_group_rows": 63} | means
        ),
    }
    found = findings(study=study, tables=tables)
    year = found.main.sizes[0].with_columns(attribute=pl.lit("fold"), level=pl.lit("2021"))

    report = render(replace(found, main=replace(found.main, sizes=pl.concat([found.main.sizes, year]))))

    assert "Observation (months)" in report.files["windows.svg"]
    assert "Too few cases to fit: 30" in report.html
    assert report.files["density.csv"].split() == ["dates_from,label,n_rows", "0,1,45", "50,1,<=10"]
    assert "2021" in report.files["test_years.svg"] and "Pooled" in report.files["test_years.svg"]
    assert "Mean HbA1c (%)" in report.files["attention.svg"]
    assert "both true positive, 65" in report.html
