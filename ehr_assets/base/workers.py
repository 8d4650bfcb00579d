"""Local worker processes for fits: one a core, each with one thread."""

import multiprocessing
import os
import threading
from concurrent.futures import ProcessPoolExecutor

ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "POLARS_MAX_THREADS": "1",
    "TF_NUM_INTRAOP_THREADS": "1",
    "TF_NUM_INTEROP_THREADS": "1",
}


def count_cores() -> int:
    return os.process_cpu_count() or 1


def local_pool(n_workers: int | None = None) -> ProcessPoolExecutor:
    """Workers start when work arrives. They are spawned, since TensorFlow does not survive a fork."""
    return ProcessPoolExecutor(n_workers or count_cores(), multiprocessing.get_context("spawn"), _start_worker)


def _start_worker() -> None:
    os.environ.update(ONE_THREAD)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A killed run must not leave workers behind."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
