"""All of a home's definitions. Building them reads the settings and study files, and no data."""

from textwrap import indent

import dagster as dg

from ehr_assets.defs.assets import assets_of
from ehr_assets.defs.automation import refresh_job, triggers
from ehr_assets.defs.metadata import asset_key
from ehr_assets.defs.resources import Pipeline
from ehr_assets.pipeline.graph import Graph
from ehr_assets.pipeline.step import Step
from ehr_assets.store.home import Home


def build_definitions(home: Home) -> dg.Definitions:
    graph = Graph.read(home)
    names = list(home.settings().studies or graph.studies)
    chains = {name: graph.chain(name) for name in dict.fromkeys([*names, *sorted(graph.own)]) if name in graph.studies}
    return definitions_of(home, graph, chains)


def definitions_of(home: Home, graph: Graph, chains: dict[str, list[Step]]) -> dg.Definitions:
    steps = graph.with_upstream([step for chain in chains.values() for step in chain])
    jobs = [
        dg.define_asset_job(
            name,
            [asset_key(step, asset) for step in chain for asset in step.assets],
            description=graph.studies[name].title or None,
        )
        for name, chain in chains.items()
    ]
    broken = [
        dg.AssetSpec(
            ["faulty_studies", f"file_{number}"],
            description=indent(str(fault), "    "),
            group_name="faulty_studies",
        )
        for number, fault in enumerate(graph.faults.values(), 1)
    ]
    sensor, schedule = triggers(home)
    return dg.Definitions(
        assets=[*(assets_of(graph, step) for step in steps), *broken],
        jobs=[*jobs, refresh_job],
        sensors=[sensor],
        schedules=[schedule],
        resources={"pipeline": Pipeline(home=str(home.path))},
        # A step costs 0.06 s in process and 2 s in a process of its own. Fits have their own workers.
        executor=dg.in_process_executor,
    )
