"""Tells whoever is watching how a run is going."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ehr_assets.pipeline.step import Step


@dataclass(frozen=True)
class Started:
    step: Step
    partition: str | None


@dataclass(frozen=True)
class Fitted:
    """One of `n_jobs` fits is done, whether it was made now or found in the store."""

    n_jobs: int
    is_new: bool


_listeners: list[Callable[[object], None]] = []


def report(event: object) -> None:
    for listener in _listeners:
        listener(event)


@contextmanager
def listening(listener: Callable[[object], None]) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)
