"""Tells a live run from one that a crash left STARTED. A live run's process holds a lock."""

import time

import dagster as dg
from filelock import FileLock, Timeout

from ehr_assets.store.home import Home

AT_WORK = [dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]
START_UP_SECONDS = 300
_held: list[FileLock] = []


def claim(home: Home, run_id: str) -> None:
    """Holds the run's lock until this process ends."""
    _held.append(home.lock(f"run-{run_id}"))
    _held[-1].acquire()


def clear_crashed(home: Home, instance: dg.DagsterInstance) -> int:
    """Marks runs whose process is gone as failed, which also frees their place in the queue."""
    records = instance.get_run_records(dg.RunsFilter(statuses=AT_WORK))
    crashed = [record.dagster_run for record in records if _has_crashed(home, record)]
    for run in crashed:
        instance.report_run_failed(run, "The process of this run ended without finishing it.")
    return len(crashed)


def _has_crashed(home: Home, record: dg.RunRecord) -> bool:
    lock = home.lock(f"run-{record.dagster_run.run_id}")
    if not (home.store / "locks" / f"run-{record.dagster_run.run_id}.lock").exists():
        return time.time() - record.update_timestamp.timestamp() > START_UP_SECONDS
    try:
        with lock.acquire(timeout=0):
            return True
    except Timeout:
        return False


def is_busy(instance: dg.DagsterInstance, or_queued: bool = True) -> bool:
    return bool(instance.get_runs(dg.RunsFilter(statuses=AT_WORK + [dg.DagsterRunStatus.QUEUED] * or_queued), limit=1))
