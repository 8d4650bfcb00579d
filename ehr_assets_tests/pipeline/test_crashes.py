"""Runs that are killed, that fill the disk, or that meet one another."""

import random
import resource
import signal
import time

import dagster as dg
import duckdb
import pytest

from ehr_assets.defs.launching import open_instance
from ehr_assets_tests.homes import STUDY, build, cli, contents, fits, make_home, query, spawn

LONGER = STUDY.replace("{folds: 2}", "{folds: 4}").replace("[logistic]", "[logistic, lightgbm]")
RUN = ("run", "--until", "metrics", "--partitions", "all")


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    home = make_home(tmp_path_factory.mktemp("undisturbed"), study=LONGER)
    assert cli(home, *RUN).exit_code == 0
    return home


def fit_times(home):
    return {fit: (home.store / "objects" / fit / "fitted.json").stat().st_mtime_ns for fit in fits(home)}


def test_twenty_kills_lose_nothing_and_repeat_no_fit(undisturbed, tmp_path):
    home, rng, finished = make_home(tmp_path, study=LONGER), random.Random(0), {}
    for kill in range(20):
        # The moments are spread over the work: each waits for a share of the outputs, and then a little more.
        n_outputs = len(list((undisturbed.store / "objects").iterdir())) * kill // 20
        process = spawn(home, *RUN)
        while process.poll() is None and len(list(home.store.glob("objects/*"))) <= n_outputs:
            time.sleep(0.005)
        time.sleep(rng.uniform(0, 0.03))
        process.kill()
        process.communicate()
        assert process.returncode == -signal.SIGKILL
        if home.catalog.exists():
            assert query(home, "SELECT count(*) FROM patients").item() == 240
        finished = fit_times(home) | finished

    assert cli(home, *RUN).exit_code == 0

    assert contents(home) == contents(undisturbed)
    assert finished.items() <= fit_times(home).items()
    with open_instance(home) as instance:
        assert {run.status for run in instance.get_runs()} == {
            dg.DagsterRunStatus.FAILURE,
            dg.DagsterRunStatus.SUCCESS,
        }


def test_a_disk_that_takes_no_more_loses_nothing(undisturbed, tmp_path):
    home = make_home(tmp_path, study=LONGER)
    build(home, until="cohort")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    resource.setrlimit(resource.RLIMIT_FSIZE, (6_000, limits[1]))
    try:
        with pytest.raises(Exception, match="the disk is full"):
            build(home)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    assert query(home, "SELECT count(*) FROM trial.cohort").item() > 100
    assert cli(home, *RUN).exit_code == 0
    assert contents(home) == contents(undisturbed)


def test_two_runs_at_once_with_an_analyst_connected(undisturbed, tmp_path):
    home = make_home(tmp_path, study=LONGER)
    build(home, until="events")

    with duckdb.connect(home.catalog, read_only=True) as analyst:
        runs = [spawn(home, *RUN), spawn(home, *RUN)]
        outputs = [run.communicate()[0] for run in runs]
        assert analyst.sql("SELECT count(*) FROM patients").fetchall() == [(240,)]

    assert [run.returncode for run in runs] == [0, 0], outputs
    assert contents(home) == contents(undisturbed)
