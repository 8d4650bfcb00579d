"""The staleness rule without a daemon, and `clean`."""

import pytest

from ehr_assets.base.errors import UserError
from ehr_assets.pipeline.cleaning import clean
from ehr_assets.pipeline.refresh import reason_to_wait, stale_work
from ehr_assets.pipeline.session import Session
from ehr_assets.store.home import Home
from ehr_assets_tests.homes import (
    OTHER_WINDOW,
    STUDY,
    WINDOW,
    build,
    clinic,
    contents,
    make_home,
    write_study,
    write_tables,
)


def stale(home):
    return [(step.id, key) for step, key in stale_work(Session(home))]


def test_a_refresh_goes_as_far_as_each_window_went_before(home):
    build(home, until="cohort", keys=[OTHER_WINDOW])
    build(home, "simulation", until="cohort")
    build(home, until="report")
    assert stale(home) == []

    write_tables(home.path / "extract", {"diagnoses": clinic()["diagnoses"].head(-1)})

    work = stale(home)
    assert [step for step, key in work if key == OTHER_WINDOW] == ["trial/cohort"]
    assert {("extract", None), ("trial/metrics", WINDOW), ("trial/report", None)} <= set(work)
    assert {step.partition("/")[0] for step, _ in work} == {"extract", "raw", "events", "trial"}


def test_a_first_refresh_takes_the_profiles_windows(tmp_path):
    assert {key for _, key in stale(make_home(tmp_path))} == {None, WINDOW}


def test_redefined_windows_are_rebuilt_to_the_report(home):
    write_study(home, STUDY.replace("365 days, 730", "100 days, 730").replace("obs365d", "obs100d"))

    assert {("trial/cohort", "obs100d-gap0d"), ("trial/report", None)} <= set(stale(home))


def test_the_sensor_never_starts_the_demo_unasked(tmp_path):
    assert reason_to_wait(Session(Home.open(tmp_path))) == "There is no extract yet."


def test_clean_removes_only_what_is_superseded_and_never_during_a_run(home):
    write_tables(home.path / "extract", clinic(seed=2))
    build(home, until="report")
    before = contents(home)
    with home.working(), pytest.raises(UserError, match="A run is at work"):
        clean(Session(home))

    n_outputs, _ = clean(Session(home))

    assert n_outputs > 15
    assert contents(home) == before
    assert build(home, until="report") == []
    assert clean(Session(home))[0] == 0
