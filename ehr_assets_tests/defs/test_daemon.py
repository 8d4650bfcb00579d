"""Refreshes under a live daemon. The tests share one home, and each leaves it current for the next."""

import gzip
import time

import dagster as dg
import polars as pl
import pytest

from ehr_assets.defs.launching import open_instance
from ehr_assets_tests.homes import STUDY, clinic, fits, make_home, query, write_study, write_tables
from ehr_assets_tests.servers import graphql, ui, until

SERIES_STUDY = STUDY.replace("[logistic]", "[logistic, {model: lightgbm, input: series}]")
SELECTOR = 'repositoryName: "__repository__", repositoryLocationName: "ehr_assets.definitions"'
SENSOR = f'sensorOrError(sensorSelector: {{{SELECTOR}, sensorName: "new_extract"}})'


class Daemon:
    def __init__(self, home, url, instance):
        self.home, self.url, self.instance = home, url, instance
        self.extract, self.n_runs = home.path / "extract", 0

    def sensor(self, fields):
        return graphql(self.url, f"{{ {SENSOR} {{ ... on Sensor {{ sensorState {{ {fields} }} }} }} }}")[
            "sensorOrError"
        ]["sensorState"]

    def settle(self, reason="Everything is current"):
        """Waits until a new tick skips for that reason, and returns the statuses of the runs since the last call."""
        since = time.time()
        until(
            lambda: any(
                tick["timestamp"] > since and reason in (tick["skipReason"] or "")
                for tick in self.sensor("ticks(limit: 3) { timestamp skipReason }")["ticks"]
            )
        )
        runs = self.instance.get_runs(ascending=True)[self.n_runs :]
        self.n_runs += len(runs)
        return [run.status.value for run in runs]

    def n_events(self):
        return query(self.home, "SELECT count(*) FROM events").item()


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    home = make_home(
        tmp_path_factory.mktemp("daemon"),
        study=SERIES_STUDY,
        sensor_seconds=2,
        studies=["trial"],
        schedule="0 0 29 2 *",
    )
    with ui(home) as url, open_instance(home) as instance:
        running = Daemon(home, url, instance)
        assert running.settle() == ["SUCCESS"]
        yield running


def test_a_monthly_file_once_it_is_whole_and_then_the_same_bytes(daemon):
    before, path = daemon.n_events(), daemon.extract / "measurements_2019-02.csv"
    content = clinic(seed=3)["measurements"].head(40).write_csv().encode()
    with path.open("wb", buffering=0) as file:
        for start in range(0, len(content), 50):  # Copied slowly, over several ticks.
            file.write(content[start : start + 50])
            time.sleep(0.25)

    assert daemon.settle() == ["SUCCESS"]
    change = query(
        daemon.home, "SELECT before, after FROM refreshes WHERE quantity = 'n_events' ORDER BY refreshed_at"
    ).row(-1)
    assert change == (before, before + 40)

    path.write_bytes(content)
    assert daemon.settle() == []


def test_a_new_drug_row_refits_no_series_model_and_going_back_refits_nothing(daemon):
    def fitted(model):
        return set(query(daemon.home, f"SELECT fit FROM trial.fits WHERE model = '{model}'")["fit"])

    series, table, before = fitted("lightgbm"), fitted("logistic"), daemon.n_events()
    drugs = clinic()["medications"]
    row = query(
        daemon.home,
        "SELECT patient_id, cutoff AS time, 'Warfarin' AS name FROM trial.cohort ORDER BY ALL LIMIT 1",
    )
    write_tables(daemon.extract, {"medications": pl.concat([drugs, row])})
    assert daemon.settle() == ["SUCCESS"]
    assert fitted("lightgbm") == series
    assert fitted("logistic") != table

    made = fits(daemon.home)
    write_tables(daemon.extract, {"medications": drugs})

    assert daemon.settle() == ["SUCCESS"]
    assert (daemon.n_events(), fitted("logistic"), fits(daemon.home)) == (before, table, made)


def test_a_corrupt_file_fails_once_and_the_results_stay(daemon):
    before, path = daemon.n_events(), daemon.extract / "diagnoses_2019-03.csv.gz"
    path.write_bytes(gzip.compress(clinic(seed=4)["diagnoses"].write_csv().encode())[:-200])

    assert daemon.settle("The last refresh failed") == ["FAILURE"]
    assert daemon.n_events() == before

    path.unlink()
    assert "FAILURE" not in daemon.settle()


def test_a_changed_study(daemon):
    write_study(daemon.home, SERIES_STUDY.replace("[{lacks: stroke}]", "[{lacks: stroke}, {age: {from: 45}}]"))

    assert daemon.settle() == ["SUCCESS"]
    assert "Age 45 or older" in query(daemon.home, "FROM trial.attrition")["rule"]


def test_a_schedule_tick_with_the_sensor_off(daemon):
    graphql(daemon.url, f'mutation {{ stopSensor(id: "{daemon.sensor("id")["id"]}") {{ __typename }} }}')
    before = daemon.n_events()
    write_tables(daemon.extract, {"medications_2019-04": clinic(seed=6)["medications"].head(5)})
    daemon.home.save(schedule="* * * * *")
    graphql(
        daemon.url,
        'mutation { reloadRepositoryLocation(repositoryLocationName: "ehr_assets.definitions") { __typename } }',
    )

    [run] = until(lambda: [run for run in daemon.instance.get_runs(ascending=True)[daemon.n_runs :] if run.is_finished])

    assert (run.status, run.tags["dagster/schedule_name"]) == (dg.DagsterRunStatus.SUCCESS, "nightly")
    assert daemon.n_events() == before + 5
