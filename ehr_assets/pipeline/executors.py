"""Sends jobs to where they are best run: this process, local workers, or a Dask cluster."""

from collections.abc import Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from functools import cache
from typing import TYPE_CHECKING

from ehr_assets.base import workers
from ehr_assets.base.errors import PassingError, UserError
from ehr_assets.models.registry import MODELS
from ehr_assets.pipeline import fits, progress
from ehr_assets.store.home import Tls
from ehr_assets.store.objects import Output

if TYPE_CHECKING:
    from distributed import Client

    from ehr_assets.pipeline.session import Session

WORTH_WORKERS = 100_000
"""Training rows, over all of a step's table fits, from which workers repay the seconds that they take to start."""


def run(session: Session, jobs: Iterable[fits.Job], n_jobs: int) -> list[Output]:
    """Each job's output, in order. Jobs are drawn as workers free up, since each holds its own arrays."""
    wanted: list[str] = []
    running: set[Future[None]] = set()

    def finish(until: int) -> None:
        while len(running) > until:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                running.remove(future)
                future.result()
                progress.report(progress.Fitted(n_jobs, is_new=True))

    try:
        for job in jobs:
            is_repeat = job.fingerprint in wanted
            wanted.append(job.fingerprint)
            if is_repeat or session.objects.find(job.fingerprint):
                progress.report(progress.Fitted(n_jobs, is_new=False))
            elif chosen := _executor(session, job, n_jobs):
                executor, n_workers = chosen
                finish(until=2 * n_workers)
                running.add(executor.submit(fits.execute, session.home, fits.code(), job))
            else:
                fits.execute(session.home, fits.code(), job)
                progress.report(progress.Fitted(n_jobs, is_new=True))
        finish(until=0)
    except BrokenExecutor:
        _local.cache_clear()
        raise
    finally:
        for future in running:
            future.cancel()
    return [session.objects.read(fingerprint) for fingerprint in wanted]


def _executor(session: Session, job: fits.Job, n_jobs: int) -> tuple[Executor, int] | None:
    settings = session.settings
    if settings.scheduler:
        client = _cluster(settings.scheduler, settings.tls)
        return client.get_executor(pure=False), max(len(client.nthreads()), 1)
    entry, n_workers = MODELS[job.choice.model], settings.workers or workers.count_cores()
    n_rows = n_jobs * len(job.train) * (5 if entry.takes_extras else 1)
    # A network always goes to a worker: there TensorFlow has one thread, and so gives one result.
    if entry.is_network or (min(n_jobs, n_workers) > 1 and (n_rows >= WORTH_WORKERS or _local.cache_info().currsize)):
        return _local(n_workers), n_workers
    return None


@cache
def _local(n_workers: int) -> Executor:
    """Lives as long as the process, so that libraries load and networks are traced once."""
    return workers.local_pool(n_workers)


@cache
def _cluster(address: str, tls: Tls | None) -> Client:
    from distributed import Client, Security

    security = tls and Security(
        tls_ca_file=tls.ca_file, tls_client_cert=tls.cert, tls_client_key=tls.key, require_encryption=True
    )
    try:
        client = Client(address, security=security, timeout=15, set_as_default=False)
    except OSError, TypeError, ValueError:
        raise PassingError(
            f"No Dask scheduler answers at {address}. Check the address, and tls in settings.yaml."
        ) from None
    others = [worker for worker, code in client.run(fits.code, on_error="return").items() if code != fits.code()]
    if others:
        client.close()
        raise UserError(
            f"These workers run other code or library versions than this run: {', '.join(others)}. "
            "Install the same on both."
        )
    return client
