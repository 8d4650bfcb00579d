"""Fit workers: how they start, and that they end with their parent."""

import multiprocessing
import os
import subprocess
import sys
import warnings

import psutil
import pytest

from ehr_assets.base.workers import local_pool
from ehr_assets_tests.servers import stopped_after, until

PARENT_SCRIPT = """
import os, sys
from ehr_assets.base.workers import local_pool
pool = local_pool(1)
print(pool.submit(os.getpid).result(), flush=True)
sys.stdin.read()
"""


def get_process_class_name():
    return type(multiprocessing.current_process()).__name__


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_worker_is_spawned_and_has_one_thread():
    with local_pool(1) as pool:
        assert pool.submit(get_process_class_name).result() == "SpawnProcess"
        assert pool.submit(os.getenv, "OMP_NUM_THREADS").result() == "1"


def test_a_worker_exits_when_its_parent_is_killed():
    command = [sys.executable, "-c", PARENT_SCRIPT]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent, stopped_after(parent):
        worker = psutil.Process(int(parent.stdout.readline()))
        assert is_running(worker)

        parent.kill()

        until(lambda: not is_running(worker), seconds=20)


def test_a_warning_in_a_worker_fails_the_test():
    with local_pool(1) as pool, pytest.raises(FutureWarning):
        pool.submit(warnings.warn, "deprecated", FutureWarning).result()
