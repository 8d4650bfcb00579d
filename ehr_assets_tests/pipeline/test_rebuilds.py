"""What is rebuilt when something changes, and what is left alone."""

import polars as pl
import pytest

from ehr_assets.base.errors import UserError
from ehr_assets.pipeline.session import Session
from ehr_assets.store import fingerprints
from ehr_assets_tests.homes import (
    OTHER_WINDOW,
    STUDY,
    WINDOW,
    build,
    clinic,
    contents,
    fits,
    make_home,
    query,
    write_study,
    write_tables,
)


def test_a_second_run_builds_nothing(home):
    assert build(home, until="report") == []
    assert query(home, "SELECT value FROM trial.metrics WHERE model = 'logistic' AND metric = 'auroc'").item() > 0.7


def test_shuffled_rows_change_no_output(home, tmp_path):
    shuffled = {name: table.sample(fraction=1, shuffle=True, seed=1) for name, table in clinic().items()}
    other = make_home(tmp_path / "other", shuffled)
    build(other)
    write_tables(home.path / "extract", shuffled)

    assert build(home) == ["extract", "raw", "events"]
    assert contents(other) == contents(home)


def test_a_deleted_case_is_gone_and_a_new_window_leaves_the_extract_alone(home):
    case = query(home, "SELECT min(patient_id) FROM trial.cohort WHERE label = 1").item()
    diagnoses = clinic()["diagnoses"].filter(pl.col("patient_id") != case)
    write_tables(home.path / "extract", {"diagnoses": diagnoses})
    build(home, until="cohort")
    assert query(home, f"FROM trial.cohort WHERE label = 1 AND patient_id = '{case}'").is_empty()
    assert "predictions" not in query(home, "SHOW ALL TABLES")["name"], "results of the old extract are still shown"

    write_study(home, STUDY.replace("730 days]", "500 days]"))

    assert build(home, until="features", keys=["obs500d-gap0d"]) == [
        "trial/cohort",
        "trial/features",
        "trial/leakage_check",
    ]


def test_only_a_new_file_is_parsed(home):
    def parsed():
        return set((home.store / "objects").glob("*/parsed.duckdb"))

    before = parsed()
    write_tables(home.path / "extract", {"diagnoses_2020-02": clinic(seed=1)["diagnoses"].head(3)})

    build(home, until="events")

    assert len(parsed() - before) == 1


def test_windows_from_two_versions_of_a_study_never_mix(home):
    build(home, until="cohort", keys=[OTHER_WINDOW])
    write_study(home, STUDY.replace("[{lacks: stroke}]", "[{age: {from: 50}}]"))

    build(home, until="cohort", keys=[WINDOW])

    assert query(home, "SELECT DISTINCT window_key FROM trial.cohort").rows() == [(WINDOW,)]


def test_a_missing_or_stale_upstream_is_named(home):
    session = Session(home)
    missing = session.materialize(session.graph.step("trial", "features"), OTHER_WINDOW)
    write_study(home, STUDY.replace("horizon: 365 days", "horizon: 300 days"))
    session = Session(home)
    stale = session.materialize(session.graph.step("trial", "features"), WINDOW)

    assert f"trial/cohort is missing or stale for {OTHER_WINDOW}" in str(missing.error)
    assert f"trial/cohort is missing or stale for {WINDOW}" in str(stale.error)


def test_new_code_rebuilds_and_old_results_stay_readable_until_then(home, monkeypatch):
    before, of_code = contents(home), fingerprints.of_code
    monkeypatch.setattr(fingerprints, "of_code", lambda *stages: of_code(*stages) + "new" * ("features" in stages))

    assert build(home, until="cohort") == []
    assert contents(home) == before
    assert build(home, until="features") == ["trial/features", "trial/leakage_check"]


def test_a_bad_delivery_leaves_the_last_good_results(home):
    before = contents(home)
    write_tables(home.path / "extract", {"diagnoses": clinic()["diagnoses"].with_columns(time=pl.lit("soon"))})

    with pytest.raises(UserError, match=r"diagnoses\.csv"):
        build(home)

    assert contents(home) == before
    assert (home.reports / "trial.html").exists()


def test_flipping_the_test_labels_changes_no_fit_threshold_or_choice(home):
    def learned():
        build(home, until="report", without=("metrics", "model", "risk_scores", "report"))
        return query(home, "SELECT fit, threshold FROM trial.fits").rows(), query(home, "FROM trial.comparison").rows()

    # With a measurement asked of everyone, no row's weight depends on another's label.
    study = STUDY.replace("{folds: 2}", "{hold_out: 0.3, folds: 2}")
    write_study(home, study.replace("horizon: 365 days", "horizon: 365 days\n      follow_up: {needs: hba1c}"))
    before, made = learned(), fits(home)
    tested = query(home, "SELECT patient_id, index_time, label FROM trial.predictions WHERE model = 'baseline'")
    is_tested = pl.col("patient_id").is_in(tested["patient_id"].implode())
    strokes = tested.filter(pl.col("label") == 0).select(
        "patient_id",
        time=pl.col("index_time").dt.offset_by("9d"),
        system=pl.lit("ICD10CM"),
        code=pl.lit("I63.9"),
    )
    others = clinic()["diagnoses"].filter(~(is_tested & (pl.col("code") == "I63.9")))
    write_tables(home.path / "extract", {"diagnoses": pl.concat([others, strokes])})

    assert learned() == before
    assert fits(home) == made
    assert query(home, "SELECT label FROM trial.predictions WHERE model = 'baseline'")["label"].equals(
        1 - tested["label"]
    )
