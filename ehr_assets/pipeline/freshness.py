"""The one rule for what is stale: an output is current if its inputs, settings and code would name it now."""

from dataclasses import replace
from typing import TYPE_CHECKING

from ehr_assets.base.errors import UserError
from ehr_assets.pipeline.step import Step, Task
from ehr_assets.store import fingerprints
from ehr_assets.store.objects import Output
from ehr_assets.store.pointers import Pointer
from ehr_assets.study.analysis import Profile

if TYPE_CHECKING:
    from ehr_assets.pipeline.session import Session


class StaleUpstreamError(UserError):
    pass


class Freshness:
    """Answers from the pointers as they are when first asked.

    A lenient one is for reading results: it takes the last good extract as current and overlooks new code,
    yet never sets results from two extracts, or from two versions of a study, side by side.
    """

    def __init__(self, session: Session, is_lenient: bool = False) -> None:
        self.session, self.is_lenient = session, is_lenient
        self._known: dict[tuple[str, str | None], Output | None] = {}

    def current(self, step: Step, partition: str | None = None) -> Output | None:
        if (step.id, partition) not in self._known:
            self._known[step.id, partition] = self._judge(step, partition)
        return self._known[step.id, partition]

    def current_partitions(self, step: Step) -> dict[str, Output]:
        stored = self.session.pointers.partitions(step.id)
        outputs = {key: self.current(step, key) for key in step.partitions or () if key in stored}
        return {key: output for key, output in outputs.items() if output}

    def plan(self, step: Step, partition: str | None, profile: Profile) -> tuple[Task, Pointer]:
        """What the step would read, and the pointer that it would then have."""
        inputs: dict[str, Output] = {}
        gathered, contents = {}, []
        for name, need in self.session.graph.needs(step).items():
            if need.partitions and not step.partitions:
                found = gathered[name] = self.current_partitions(need)
            else:
                output = self.current(need, partition if need.partitions else None)
                found = {"": output} if output else {}
                inputs |= {name: output} if output else {}
            if not found:
                raise self._stale(need, partition)
            contents.append([(key, _content(output, step.needs[name])) for key, output in found.items()])
        task = Task(self.session, step, partition, profile, inputs, gathered)
        basis = fingerprints.of(step.name, partition, step.settings(task), contents)
        code = None if self.is_lenient else fingerprints.of_code("pipeline", *step.stages)
        return task, Pointer(fingerprints.of(basis, code), basis, profile)

    def _judge(self, step: Step, partition: str | None) -> Output | None:
        pointer = self.session.pointers.read(step.id, partition)
        if not pointer:
            return None
        if step.study or not self.is_lenient:
            try:
                _, expected = self.plan(step, partition, pointer.profile)
            except StaleUpstreamError:
                return None
            if pointer != (replace(expected, fingerprint=pointer.fingerprint) if self.is_lenient else expected):
                return None
        return self.session.objects.find(pointer.fingerprint)

    def _stale(self, step: Step, partition: str | None) -> StaleUpstreamError:
        where = f" for {partition}" if step.partitions and partition else ""
        command = f"ehr-assets run {step.study.name}" if step.study else "ehr-assets run"
        return StaleUpstreamError(
            f"{step.id} is missing or stale{where}. Materialize it with its upstream assets first, or use `{command}`."
        )


def _content(output: Output, tables: tuple[str, ...] | None) -> object:
    return output.fingerprint if tables is None else [output.digests.get(table) for table in tables]
