"""How long a simulation will take, before it starts."""

from collections.abc import Collection

from ehr_assets.base.workers import count_cores
from ehr_assets.models.registry import MODELS
from ehr_assets.pipeline.freshness import Freshness
from ehr_assets.pipeline.graph import Graph
from ehr_assets.pipeline.session import Session
from ehr_assets.store.home import Home
from ehr_assets.study.analysis import Profile
from ehr_assets.study.schema import SimulationStudy

N_REFERENCES = 9
EPOCH_SECONDS, USUAL_EPOCHS, SEARCH_SECONDS = 0.12, 50, 150
"""Rough means over the nine networks, for 2,000 controls on one core of a laptop."""


def estimate_seconds(home: Home, graph: Graph, name: str, keys: Collection[str], profile: Profile) -> float:
    """From the conditions finished here under this profile, or from typical figures if there are none."""
    study = graph.study(name)
    if not isinstance(study, SimulationStudy):
        return 0
    session, step = Session(home), graph.step(name, "models")
    outputs = Freshness(session, is_lenient=True).current_partitions(session.graph.steps[step.id])
    finished = {
        key: each
        for key, each in outputs.items()
        if (last := session.pointers.read(step.id, key)) and last.profile == profile
    }
    n_left = len(set(keys) - set(finished))
    if finished:
        return n_left * sum(output.seconds for output in finished.values()) / len(finished)

    effort, n_folds = study.effort(profile), study.validation_for(profile).n_folds or 1
    fit = min(effort.epochs or USUAL_EPOCHS, USUAL_EPOCHS) * EPOCH_SECONDS * study.controls / 2_000
    networks = [choice for choice in study.models_for(profile) if MODELS[choice.model].is_network]
    cohort = sum(
        fit * min(effort.experiment_splits or n_folds, n_folds) + SEARCH_SECONDS * choice.tune for choice in networks
    )
    return n_left * (effort.references or N_REFERENCES) * cohort / (session.settings.workers or count_cores())
