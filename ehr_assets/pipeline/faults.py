"""Keeps patient data out of errors. A library's message may quote a cell, so it is withheld."""

import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from ehr_assets.base.errors import PassingError, UserError

DEBUG_VARIABLE = "EHR_ASSETS_DEBUG"


@contextmanager
def without_data(doing: str) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        if os.environ.get(DEBUG_VARIABLE):
            raise
        raise _describe(doing, error) from None


def _describe(doing: str, error: Exception) -> UserError:
    if any(phrase in str(error) for phrase in ("No space left", "Disk quota", "File too large")):
        return PassingError(
            f"{doing} stopped because the disk is full. Free some space and run again; finished work is kept."
        )
    if isinstance(error, OSError) and error.strerror:
        return UserError(f"{doing} stopped: {error.strerror} ({error.filename}).")
    if type(error).__name__ in ("MemoryError", "OutOfMemoryException", "BrokenProcessPool"):
        return UserError(
            f"{doing} ran out of memory or lost a worker. Check memory_gb and workers in settings.yaml, and run again."
        )
    frames = "".join(traceback.format_tb(error.__traceback__, limit=-4))
    return UserError(
        f"{doing} failed with {type(error).__name__}, which is a fault in ehr-assets. Its message is withheld "
        f"because it may quote patient data; set {DEBUG_VARIABLE}=1 to see it.\n{frames}"
    )
