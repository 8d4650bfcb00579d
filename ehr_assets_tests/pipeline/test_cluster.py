"""Fits on a Dask scheduler and workers that are started apart from the run."""

import shutil
import subprocess
import sys
from contextlib import contextmanager

from distributed import Client

from ehr_assets.base import db
from ehr_assets.pipeline import progress
from ehr_assets_tests.homes import STUDY, build, cli, contents, fits, make_home, write_study
from ehr_assets_tests.servers import free_port, stopped_after

MANY_FITS = STUDY.replace("{folds: 2}", "{folds: 5, repeats: 2}")


@contextmanager
def dask(*arguments, **options):
    command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
    command += ["--dashboard-address", "127.0.0.1:0"]
    with stopped_after(subprocess.Popen(command, stderr=subprocess.DEVNULL, **options)) as process:
        yield process


def worker(address, **options):
    return dask("worker", address, "--nthreads", "1", "--no-nanny", **options)


def test_a_cluster_gives_local_results_though_a_worker_dies_and_other_code_is_refused(home, tmp_path):
    write_study(home, MANY_FITS)
    build(home)
    address = f"tcp://127.0.0.1:{free_port()}"
    remote = make_home(tmp_path / "remote", study=MANY_FITS, scheduler=address)
    for name in "ehr_assets", "sql":
        shutil.copytree(db.PACKAGE.parent / name, tmp_path / "other" / name)
    with (tmp_path / "other" / "ehr_assets" / "models" / "logistic.py").open("a") as source:
        source.write("# changed\n")

    with (
        dask("scheduler", "--port", address.rpartition(":")[2]),
        Client(address, timeout=90, set_as_default=False) as client,
    ):
        with worker(address, cwd=tmp_path / "other"):
            client.wait_for_workers(1, timeout=90)
            refused = cli(remote, "run", "--until", "metrics", "--scheduler", address)
        assert "run other code" in refused.output
        assert not fits(remote)

        with worker(address) as doomed, worker(address):
            client.wait_for_workers(2, timeout=90)
            with progress.listening(
                lambda event: isinstance(event, progress.Fitted) and len(fits(remote)) > 3 and doomed.kill()
            ):
                build(remote)
            assert doomed.wait(10) == -9

    assert contents(remote) == contents(home)
