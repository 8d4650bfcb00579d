"""The leakage check catches leaks planted in each place that it watches."""

import pytest

from ehr_assets.base import db
from ehr_assets.base.errors import UserError
from ehr_assets.features import curves
from ehr_assets_tests.homes import (
    OTHER_WINDOW,
    STUDY,
    build,
    clinic,
    make_home,
    query,
    write_study,
    write_tables,
)


def plant(monkeypatch, **changes):
    """Edits queries, each named with `__` for its slash."""
    text = db.text

    def leaky(name):
        old, new = changes.get(name.replace("/", "__"), ("", ""))
        assert old in text(name)
        return text(name).replace(old, new) if old else text(name)

    monkeypatch.setattr(db, "text", leaky)


OPEN_GATE = {"features__row_spans": ("    cutoff\nFROM", "    cutoff + INTERVAL 200 DAY AS cutoff\nFROM")}


def test_a_feature_that_sees_past_the_cutoff(home, monkeypatch):
    plant(monkeypatch, **OPEN_GATE, features__series_cells=("HAVING ", "HAVING steps_back >= 0 AND "))

    with pytest.raises(UserError, match=r"leakage check failed.*hba1c in the table shape"):
        build(home, keys=[OTHER_WINDOW])

    assert OTHER_WINDOW not in query(home, "FROM trial.fits")["window_key"]


def test_a_rule_that_sees_past_the_cutoff(home, monkeypatch):
    plant(
        monkeypatch, cohort__searches=("    search_end\nFROM", "    search_end + INTERVAL 90 DAY AS search_end\nFROM")
    )

    with pytest.raises(UserError, match='the rule "No stroke by the cutoff"'):
        build(home, until="features", keys=[OTHER_WINDOW])


def test_a_feature_that_knows_of_a_later_death(home, monkeypatch):
    patients = clinic()["patients"]
    write_tables(
        home.path / "extract",
        {"patients": patients.with_columns(death_date=patients["sex"].replace({"F": "2023-01-01", "M": None}))},
    )
    plant(
        monkeypatch,
        features__demographics=(
            "age_years(birth_date, cutoff)",
            "age_years(birth_date, coalesce(death_date, cutoff))",
        ),
    )

    with pytest.raises(UserError, match="age in the table shape"):
        build(home, until="features")


def test_qc_that_judges_a_record_by_later_ones(tmp_path, monkeypatch):
    from ehr_assets.pipeline import leakage, loading

    clean = loading.clean

    def drop_stroke_patients_drugs(con, folder, end_date):
        con.execute("CREATE TABLE honest AS FROM raw_events")
        con.execute("""
            CREATE OR REPLACE VIEW raw_events AS
            FROM honest
            WHERE domain != 'medication' OR patient_id NOT IN (SELECT patient_id FROM honest WHERE code = 'I63.9')
        """)
        return clean(con, folder, end_date)

    for module in loading, leakage:
        monkeypatch.setattr(module, "clean", drop_stroke_patients_drugs)

    with pytest.raises(UserError, match="the events that pass QC"):
        build(make_home(tmp_path), until="features")


def test_smoothed_series_pass_unless_smoothing_comes_before_the_cut(home, monkeypatch):
    dense = {f"measurements_{seed}": clinic(seed=seed)["measurements"] for seed in range(1, 12)}
    write_tables(home.path / "extract", dense)
    write_study(home, STUDY.replace("main_measure: hba1c", "smooth: hba1c"))
    assert "trial/leakage_check" in build(home, until="features")
    assert query(home, "FROM trial.smoothed WHERE value != round(value, 3)").height > 1_000

    def smooth_then_cut(con, study, rows, build_curves=curves.build_curves):
        later = rows.with_columns(rows["cutoff"].dt.offset_by("200d"))
        smoothed = build_curves(con, study, later).join(rows.select("row_id", "cutoff"), on="row_id")
        return smoothed.filter(smoothed["time"] <= smoothed["cutoff"]).drop("cutoff")

    monkeypatch.setattr("ehr_assets.pipeline.featurizing.build_curves", smooth_then_cut)

    with pytest.raises(UserError, match="hba1c in the series shape"):
        build(home, until="features", keys=[OTHER_WINDOW])
