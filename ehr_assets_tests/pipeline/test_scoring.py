from datetime import date

import polars as pl
import pyarrow.parquet as pq
import pytest
from meds import LabelSchema

from ehr_assets.api import Results
from ehr_assets.base.errors import UserError
from ehr_assets.models.fitted import Fitted
from ehr_assets_tests.homes import STUDY, WINDOW, build, cli, clinic, query, write_study, write_tables


def get_version_in_use(home):
    return Results(home.path).model("trial").card["version"]


def load_delivery(home, seed):
    write_tables(home.path / "extract", {f"measurements_{seed}": clinic(seed=seed)["measurements"].head(200)})
    build(home, until="report", without=("metrics", "report"))


def test_scoring_reproduces_held_out_rows_features_and_scores(home):
    held = query(
        home,
        "FROM trial.predictions JOIN trial.fits USING (model, fold) WHERE model = 'logistic' AND fold = '1'",
    )

    inputs = Results(home.path).inputs("trial", held)

    assert Fitted.load(home.store / "objects" / held["fit"][0]).predict(inputs) == pytest.approx(
        held["score"].to_numpy(), abs=1e-12
    )
    stored = query(home, f"SELECT feature, value FROM trial.features WHERE patient_id = '{held['patient_id'][0]}'")
    row = inputs.table.values[[0]]
    rebuilt = {inputs.table.features[i].name: value for i, value in zip(row.indices, row.data, strict=True)}
    assert rebuilt == pytest.approx(dict(stored.rows()))


def test_as_of_may_be_iso_text(home):
    results = Results(home.path)

    assert results.score("trial", "2017-01-01").equals(results.score("trial", date(2017, 1, 1)))


def test_everyone_gets_a_risk_or_a_reason_and_needs_no_follow_up(home):
    as_of, results = date(2017, 1, 1), Results(home.path)

    scores = results.score("trial", as_of)

    enrolled = clinic()["encounters"].filter(pl.col("type") == "enrolment", pl.col("time").dt.date() <= as_of)
    strokes = clinic()["diagnoses"].filter(pl.col("code") == "I63.9").join(enrolled, on="patient_id")
    prevalent = set(strokes.filter(pl.col("time") <= pl.col("time_right"))["patient_id"])
    scored = scores.drop_nulls("risk")
    assert len(scores) == 240
    assert set(scored["patient_id"]) == set(enrolled["patient_id"]) - prevalent
    assert set(scores["reason"]) == {
        None,
        "Does not meet: No stroke by the cutoff",
        "No index by that date: first enrolment",
    }
    assert scores["model"].str.starts_with("trial v1 (").all()
    assert scored["risk"].to_numpy() == pytest.approx(results.model("trial").predict(results.inputs("trial", scored)))
    with pytest.raises(UserError, match="The extract ends on"):
        results.score("trial", date(2040, 1, 1))


def test_new_data_makes_a_candidate_and_only_a_person_promotes_it(home):
    load_delivery(home, 1)
    assert get_version_in_use(home) == 1
    assert "trial v1" in query(home, "SELECT DISTINCT model FROM trial.risk_scores").item()
    assert "rank_correlation" in cli(home, "models", "compare", "trial", 1, 2).output

    cli(home, "models", "pin", "trial", 2)
    assert "trial v2" in cli(home, "score", "trial").output
    cli(home, "models", "rollback", "trial")
    assert "uses version 1, pinned" in cli(home, "models", "list", "trial").output


def test_a_changed_study_replaces_the_model_unless_it_is_pinned(home):
    before = Results(home.path).score("trial")
    cli(home, "models", "pin", "trial", 1)
    write_study(home, STUDY.replace("[hba1c, diagnosis, medication]", "[diagnosis]"))
    build(home, until="report", without=("metrics", "report"))
    cli(home, "clean")
    assert Results(home.path).score("trial").equals(before)

    cli(home, "models", "unpin", "trial")
    build(home, until="report", without=("metrics", "report"))

    assert get_version_in_use(home) == 2


def test_drift_is_flagged_when_a_measure_moves_and_new_codes_appear(home):
    assert query(home, "FROM trial.drift WHERE has_drifted").is_empty()
    tables = clinic()
    tables["measurements"] = tables["measurements"].with_columns(pl.col("value") + 3)
    tables["diagnoses"] = tables["diagnoses"].with_columns(pl.col("code").replace("I10", "I15.0"))
    write_tables(home.path / "extract", tables)

    build(home, until="report", without=("metrics", "report"))

    assert set(query(home, "FROM trial.drift WHERE has_drifted")["subject"]) == {
        "feature",
        "score",
        "unseen codes",
    }


def test_external_validation_uses_the_stored_model_and_changes_nothing(home, tmp_path):
    other = write_tables(tmp_path / "elsewhere", clinic(seed=5))
    before = query(home, "FROM trial.cohort ORDER BY ALL")

    result = cli(home, "validate", "trial", "--extract", other)

    area = float(next(line for line in result.output.splitlines() if line.startswith("auroc")).split()[1])
    assert 0.7 < area < 0.97
    assert "The cohort at the cutoff" in (home.reports / "trial-on-elsewhere.html").read_text()
    assert query(home, "FROM trial.cohort ORDER BY ALL").equals(before)
    assert build(home, until="report") == []


def test_explain_gives_the_rule_the_events_and_the_drivers(home):
    left_out = query(home, "SELECT min(patient_id) FROM trial.risk_scores WHERE reason IS NOT NULL").item()
    kept = query(home, "SELECT arg_max(patient_id, score) FROM trial.predictions WHERE model = 'logistic'").item()

    assert "Does not meet: No stroke by the cutoff" in cli(home, "explain", "trial", left_out).output
    tables = Results(home.path).explain("trial", kept, model="logistic")
    assert tables["Events in the latest window"]["time"].max() == tables[f"Selection in {WINDOW}"]["cutoff"].item()
    assert tables["What drove logistic"].row(0, named=True)["feature"].startswith("HbA1c")
    unknown = cli(home, "explain", "trial", "nobody-42")
    assert unknown.exit_code == 1
    assert "nobody-42" not in unknown.output


def test_the_export_is_valid_meds(home, tmp_path):
    cli(home, "export", "trial", tmp_path / "out")

    labels = pq.read_table(tmp_path / "out" / WINDOW / "labels.parquet")
    predictions = pq.read_table(tmp_path / "out" / WINDOW / "predictions" / "logistic.parquet")
    LabelSchema.validate(labels)
    LabelSchema.validate(predictions.select(labels.column_names))
    back = (
        pl.DataFrame(predictions)
        .join(pl.read_parquet(tmp_path / "out" / "subjects.parquet"), on="subject_id")
        .sort("patient_id")
    )
    predictions = query(home, "FROM trial.predictions WHERE model = 'logistic' ORDER BY patient_id")
    assert back["boolean_value"].to_list() == (predictions["label"] == 1).to_list()
    assert back["predicted_boolean_probability"].to_numpy() == pytest.approx(predictions["score"].to_numpy(), abs=1e-6)
