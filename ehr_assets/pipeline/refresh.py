"""What a refresh must rebuild, whether the sensor or the schedule asks, and the record of what it changed."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ehr_assets.base.errors import UserError
from ehr_assets.pipeline.freshness import Freshness
from ehr_assets.pipeline.graph import Work, each_partition
from ehr_assets.pipeline.session import Outcome, Session
from ehr_assets.pipeline.step import Step
from ehr_assets.store import files, fingerprints
from ehr_assets.store.pointers import WHOLE
from ehr_assets.study.schema import PatientStudy

type Figures = dict[tuple[str | None, str | None, str], Any]


def _extract_files(session: Session) -> list[Path]:
    path = session.home.extract(session.settings)
    if path is None or not path.exists():
        return []
    beside = path.with_name("extract.yaml")
    paths = [path, beside] if path.is_file() else sorted(path.rglob("*"))
    return [each for each in paths if each.is_file()]


def reason_to_wait(session: Session) -> str | None:
    """Why no refresh should start now, if there is a reason."""
    if session.home.extract(session.settings) is None and not session.pointers.read("events", None):
        return "There is no extract yet."
    changed_ns = max((fingerprints.stamp(path)[-1] for path in _extract_files(session)), default=0)
    if 0 <= time.time_ns() - changed_ns < session.settings.sensor_seconds * 1e9:
        return "A file of the extract may still be growing."
    if _attempt(session) == files.read_json(_failure_note(session)):
        return "The last refresh failed, and neither the extract nor a study has changed since."
    try:
        return None if stale_work(session) else "Everything is current."
    except UserError:
        return None  # One refresh starts, so that the fault shows as a failed run.


def _attempt(session: Session) -> str:
    digests = [(path, session.digest(path)) for path in _extract_files(session)]
    return fingerprints.of(
        digests, session.graph.studies, session.settings, fingerprints.of_code("pipeline", "ingest", "qc")
    )


def _failure_note(session: Session) -> Path:
    return session.home.store / "failed_refresh.json"


def stale_work(session: Session) -> Work:
    """Everything that was materialized before and is no longer current, with all that it needs."""
    session.delivery  # noqa: B018 - A faulty extract is raised here, even before anything has been materialized.
    graph, freshness = session.graph, Freshness(session)
    wanted = {(step.id, key) for name in graph.studies for step, key in _kept_current(session, name)}
    wanted |= {(step.id, None) for step in graph.with_upstream([graph.steps["events"]])}
    for step in reversed(graph.steps.values()):
        keys = [key for name, key in wanted if name == step.id]
        for need in graph.needs(step).values():
            wanted |= {
                (need.id, key if need.partitions else None) for key in keys if step.partitions or not need.partitions
            }
    work: Work = []
    for step in graph.steps.values():
        is_after_stale = not step.partitions and any(
            each.id in {need.id for need in graph.needs(step).values()} for each, _ in work
        )
        keys = [key for key in step.partitions or (None,) if (step.id, key) in wanted]
        work += [(step, key) for key in keys if is_after_stale or not freshness.current(step, key)]
    return work


def _kept_current(session: Session, name: str) -> Iterator[tuple[Step, str | None]]:
    """A study's materialized partitions or, if it has none, the profile's. Never a simulation."""
    graph = session.graph
    if not isinstance(graph.studies[name], PatientStudy):
        return
    steps = [step for step in graph.chain(name) if step.study]
    stored = {step.id: session.pointers.partitions(step.id) for step in steps}
    known = {
        step.id: [key for key in step.partitions or (None,) if (key or WHOLE) in stored[step.id]] for step in steps
    }
    usual = graph.usual_partitions(name, session.settings.profile)
    if any(known[step.id] for step in steps if step.partitions):
        yield from ((step, key) for step in steps for key in known[step.id])
    elif any(stored.values()):  # Its windows have been redefined.
        yield from each_partition([step for step in steps if stored[step.id]], usual)
    elif name in graph.active and (name in graph.own or session.settings.studies or not session.pointers.any_study()):
        yield from each_partition(steps, usual)


def refresh(session: Session) -> Iterator[Outcome]:
    """Rebuilds what is stale. If any of it fails, the same extract and studies are not tried again."""
    attempt, before = _attempt(session), _figures(session)
    try:
        work = stale_work(session)
    except UserError:
        work = [(session.graph.steps["extract"], None)]
    has_failed = False
    for outcome in session.sweep(work, keeps_profiles=True):
        has_failed |= bool(outcome.error and not outcome.error.is_passing)
        yield outcome
    files.write_json(_failure_note(session), attempt if has_failed else None)
    if work:
        _record(session, before, _figures(session))


def _figures(session: Session) -> Figures:
    freshness = Freshness(session, is_lenient=True)
    figures: Figures = {}
    for step in session.graph.steps.values():
        study = step.study.name if step.study else None
        if step.id == "events" and (clean := freshness.current(step)):
            figures |= {
                (None, None, f"n_{table}"): clean.n_rows[table] for table in ("patients", "events", "rejected_rows")
            }
        elif isinstance(step.study, PatientStudy) and step.name in ("cohort", "metrics"):
            for key, output in freshness.current_partitions(step).items():
                figures |= {(study, key, name): value for name, value in output.facts.items() if name.startswith("n_")}
                figures |= {
                    (study, key, f"auroc of {model}"): value for model, value in output.facts.get("auroc", {}).items()
                }
    return figures


def _record(session: Session, before: Figures, after: Figures) -> None:
    import polars as pl

    now = datetime.now(UTC)
    rows = [(now, *key, before.get(key), after.get(key)) for key in before | after]
    columns: dict[str, Any] = {
        "refreshed_at": pl.Datetime("us", "UTC"),
        **dict.fromkeys(("study", "window_key", "quantity"), pl.String),
        "before": pl.Float64,
        "after": pl.Float64,
    }
    with files.replacing(session.home.store / "refreshes" / f"{now:%Y%m%dT%H%M%S%f}.parquet") as draft:
        pl.DataFrame(rows, columns, orient="row").write_parquet(draft)
