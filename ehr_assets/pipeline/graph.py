"""Every step of a home, upstream first. It is made from the study files, and reads no data."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ehr_assets.base.errors import UserError
from ehr_assets.pipeline import studies
from ehr_assets.pipeline.step import MILESTONES, Milestone, Step
from ehr_assets.pipeline.steps_of_extract import EXTRACT_STEPS
from ehr_assets.pipeline.steps_of_simulation import simulation_steps
from ehr_assets.pipeline.steps_of_study import study_steps
from ehr_assets.store.home import Home
from ehr_assets.study.analysis import Profile
from ehr_assets.study.schema import PatientStudy, SimulationStudy, Study, require_known

type Work = list[tuple[Step, str | None]]


@dataclass(frozen=True)
class Graph:
    studies: dict[str, Study]
    own: set[str]
    """The user's studies."""
    given: list[str]
    active: list[str]
    """What `run` runs when it is given no name."""
    faults: dict[str, UserError]
    """Study files that do not load."""
    steps: dict[str, Step]

    @classmethod
    def read(cls, home: Home, paths: Collection[Path] = ()) -> Self:
        """`paths` are study files from outside the home."""
        found, own, faults = studies.read_all(home)
        given = {study.name: study for study in map(studies.read, paths)}
        found |= given
        steps = list(EXTRACT_STEPS)
        for study in found.values():
            if isinstance(study, PatientStudy):
                steps += study_steps(study)
            elif isinstance(study, SimulationStudy):
                steps += simulation_steps(study)
        active = list(home.settings().studies) or sorted(own | set(faults)) or list(found)
        return cls(found, own, list(given), active, faults, {step.id: step for step in steps})

    def study(self, name: str) -> Study:
        if name in self.faults and name not in self.studies:
            raise self.faults[name]
        try:
            require_known({name}, "study", list(self.studies))
        except ValueError as error:
            raise UserError("\n".join([f"T{str(error)[1:]}", *map(str, self.faults.values())])) from None
        return self.studies[name]

    def patient_study(self, name: str) -> PatientStudy:
        study = self.study(name)
        if not isinstance(study, PatientStudy):
            raise UserError(f"The study {name} has simulated cohorts, and no patients.")
        return study

    def step(self, study: str, name: str) -> Step:
        step = self.steps.get(f"{self.study(study).name}/{name}")
        if not step:
            raise UserError(f"The study {study} has no {name}.")
        return step

    def needs(self, step: Step) -> dict[str, Step]:
        """A name means the study's own step if it has one, and otherwise the extract's."""
        prefix = step.id.removesuffix(step.name)
        return {name: self.steps.get(prefix + name) or self.steps[name] for name in step.needs}

    def nearest_needs(self, step: Step) -> list[Step]:
        """Those that no other need implies. Drawing the rest would bury the graph in lines."""
        needs = self.needs(step).values()
        implied = {each.id for each in self.with_upstream([far for need in needs for far in self.needs(need).values()])}
        return [need for need in needs if need.id not in implied]

    def with_upstream(self, steps: Collection[Step]) -> list[Step]:
        wanted = {step.id for step in steps}
        for step in reversed(self.steps.values()):
            if step.id in wanted:
                wanted |= {need.id for need in self.needs(step).values()}
        return [step for step in self.steps.values() if step.id in wanted]

    def downstream(self, first: Step) -> list[Step]:
        found = {first.id}
        for step in self.steps.values():
            if any(need.id in found for need in self.needs(step).values()):
                found.add(step.id)
        return [step for step in self.steps.values() if step.id in found - {first.id}]

    def chain(self, study: str, until: Milestone = "report") -> list[Step]:
        """A study's steps up to a milestone, after those of the extract that it reads."""
        own = [step for step in self.steps.values() if step.study is self.study(study)]
        return [step for step in self.with_upstream(own) if MILESTONES.index(step.milestone) <= MILESTONES.index(until)]

    def partitions(self, study: str) -> tuple[str, ...]:
        return next(step.partitions for step in self.chain(study) if step.partitions)

    def usual_partitions(self, name: str, profile: Profile) -> tuple[str, ...]:
        """What the profile selects."""
        study = self.study(name)
        if isinstance(study, PatientStudy):
            return study.windows_for(profile)
        return self.partitions(name)[: study.effort(profile).conditions]


def each_partition(steps: Collection[Step], partitions: Collection[str]) -> Iterator[tuple[Step, str | None]]:
    for step in steps:
        yield from ((step, key) for key in partitions) if step.partitions else [(step, None)]
