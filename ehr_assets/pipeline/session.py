"""One run's view of a home. The studies and the extract are read once, so a run is consistent with itself."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import import_module
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ehr_assets.base import db
from ehr_assets.base.errors import UserError
from ehr_assets.pipeline import progress
from ehr_assets.pipeline.faults import without_data
from ehr_assets.pipeline.freshness import Freshness
from ehr_assets.pipeline.graph import Graph
from ehr_assets.pipeline.step import Step, Task
from ehr_assets.store import fingerprints
from ehr_assets.store.home import Home
from ehr_assets.store.objects import Objects, Output
from ehr_assets.store.pointers import Pointers, TrialPointers
from ehr_assets.study.analysis import Profile

if TYPE_CHECKING:
    from ehr_assets.pipeline.loading import Delivery

MODEST_EVENTS = 30_000_000
"""Up to this size, two windows together stay well within the memory that one may use."""


@dataclass(frozen=True)
class Outcome:
    step: Step
    partition: str | None
    output: Output | None = None
    error: UserError | None = None
    was_built: bool = False


class Session:
    def __init__(self, home: Home, profile: Profile | None = None, is_trial: bool = False, **overrides: Any) -> None:
        """A trial shares the home's finished work, and changes none of its current results."""
        self.home, self.is_trial = home, is_trial
        given = {key: value for key, value in (overrides | {"profile": profile}).items() if value}
        self.settings = home.settings().model_copy(update=given)
        self.objects = Objects(home)
        self.pointers = (TrialPointers if is_trial else Pointers)(home)

    @cached_property
    def graph(self) -> Graph:
        return Graph.read(self.home)

    @cached_property
    def delivery(self) -> Delivery:
        from ehr_assets.pipeline.loading import receive

        return receive(self)

    def connect(self) -> AbstractContextManager[db.Connection]:
        return db.connect(self.home.scratch, self.settings.memory_gb)

    def digest(self, path: Path) -> str:
        return fingerprints.of_file(path, self.home.store / "digests")

    def materialize(self, step: Step, partition: str | None = None, profile: Profile | None = None) -> Outcome:
        """Makes the step's output current. Upstream steps must be current already."""
        progress.report(progress.Started(step, partition))
        try:
            with self.home.working(), without_data(step.id):
                task, pointer = Freshness(self).plan(step, partition, profile or self.settings.profile)
                was_built = self.objects.find(pointer.fingerprint) is None
                output = self.objects.get(pointer.fingerprint, partial(_call, step.build, task))
                self.pointers.write(step.id, partition, pointer)
                if step.then and not self.is_trial:
                    _call(step.then, task, output)
            outcome = Outcome(step, partition, output, was_built=was_built)
        except UserError as error:
            outcome = Outcome(step, partition, error=error)
        progress.report(outcome)
        return outcome

    def sweep(self, work: Iterable[tuple[Step, str | None]], keeps_profiles: bool = False) -> Iterator[Outcome]:
        """Materializes in order. A failure stops only what depends on it.

        With `keeps_profiles`, each output is rebuilt at the effort that it was last built with.
        """
        done: dict[str, dict[str | None, bool]] = {}

        def make(step: Step, partition: str | None) -> Outcome:
            last = self.pointers.read(step.id, partition) if keeps_profiles else None
            return self.materialize(step, partition, last.profile if last else None)

        for step, pairs in groupby(work, itemgetter(0)):
            upstream = [done.get(need.id, {}) for need in self.graph.needs(step).values()]
            made = done[step.id] = {key: False for _, key in pairs}
            ready = [key for key in made if all(each.get(key, not each or any(each.values())) for each in upstream)]
            for outcome in self._each(step, partial(make, step), ready):
                made[outcome.partition] = outcome.output is not None
                yield outcome

    def _each(self, step: Step, make: Callable[[str | None], Outcome], keys: list[str | None]) -> Iterator[Outcome]:
        """Queries on a modest extract leave a core idle, so two of its windows are built at a time."""
        clean = self.pointers.read("events", None)
        output = self.objects.find(clean.fingerprint) if clean else None
        is_modest = output is not None and output.n_rows["events"] <= MODEST_EVENTS
        if len(keys) < 2 or step.milestone not in ("cohort", "features") or not is_modest:
            yield from map(make, keys)
            return
        threads = ThreadPoolExecutor(2)
        try:
            yield from threads.map(make, keys)
        finally:
            threads.shutdown(cancel_futures=True)

    def require(self, work: Iterable[tuple[Step, str | None]]) -> Mapping[str, Output]:
        """Materializes in order, raising the first error. Returns each step's last output by its name."""
        outputs = {}
        for outcome in self.sweep(work):
            if outcome.error:
                raise outcome.error
            assert outcome.output
            outputs[outcome.step.name] = outcome.output
        return outputs

    def on_clean_tables(self, study: str) -> Task:
        """A task for work outside the graph, such as scoring, on the extract as it is now."""
        clean = self.require((step, None) for step in self.graph.with_upstream([self.graph.steps["events"]]))
        self.graph.patient_study(study)
        return Task(self, self.graph.step(study, "phenotypes"), None, self.settings.profile, clean)


def _call(path: str, task: Task, argument: Path | Output) -> Any:
    module, name = path.split(":")
    return getattr(import_module(f"{__package__}.{module}"), name)(task, argument)
