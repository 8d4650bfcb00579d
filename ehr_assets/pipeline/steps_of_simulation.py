"""The steps of a study on simulated cohorts."""

from dataclasses import replace
from functools import cache
from typing import Any

from ehr_assets.pipeline.step import Step, Task
from ehr_assets.simulation.grid import Condition, conditions
from ehr_assets.study.schema import Grid, SimulationStudy


@cache
def condition_by_key(grid: Grid) -> dict[str, Condition]:
    return {condition.key: condition for condition in conditions(dict(grid))}


def simulation_steps(study: SimulationStudy) -> list[Step]:
    keys = tuple(condition_by_key(study.simulation))

    def fitting(task: Task) -> Any:
        effort = study.effort(task.profile)
        plan = study.validation_for(task.profile), effort.epochs, effort.experiment_splits
        return study.seed, study.models_for(task.profile), plan, task.profile

    steps = (
        Step(
            "reference_curves",
            "simulating:draw_references",
            {"reference_curves": "The curves around which cohorts are simulated. Those of patients are never shown."},
            "cohort",
            ("simulation",),
            needs={"events": ()} if study.references == "extract" else {},
            settings=lambda _: (study.references, study.seed),
        ),
        Step(
            "cohorts",
            "simulating:simulate_cohorts",
            {"cohorts": "For each reference curve, series whose classes differ as the condition says."},
            "cohort",
            ("simulation",),
            needs={"reference_curves": ("reference_curves",)},
            settings=lambda task: (study.seed, study.controls, study.effort(task.profile).references),
            partitions=keys,
        ),
        Step(
            "models",
            "simulating:fit_models",
            {"models": "Each model fitted on each cohort. Every finished fit is kept, so a backfill resumes."},
            "metrics",
            ("simulation", "models", "evaluation"),
            needs={"cohorts": ("cohorts",)},
            settings=fitting,
            partitions=keys,
        ),
        Step(
            "metrics",
            "simulating:evaluate",
            {"metrics": "Each model's test AUC beside the best that any model could reach."},
            "metrics",
            ("evaluation",),
            needs={"cohorts": ("cohorts",), "models": None},
            views={"metrics": "FROM {metrics}"},
            partitions=keys,
        ),
        Step(
            "ranking",
            "simulating:rank",
            {"ranking": "The models ranked over whichever conditions are finished."},
            "report",
            ("simulation",),
            needs={"metrics": ("metrics",)},
            views={"ranking": "FROM {ranking}"},
        ),
        Step(
            "report",
            "reporting:report_simulation",
            {"report": "The study's self-contained HTML report, with its tables and figures."},
            "report",
            ("report",),
            needs={"ranking": None},
            settings=lambda task: (study, task.profile),
        ),
    )
    return [replace(step, study=study) for step in steps]
