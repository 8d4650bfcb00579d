"""Runs a study from the command line, as Dagster runs that the UI then shows."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import groupby

import dagster as dg

from ehr_assets.defs.assets import op_name
from ehr_assets.defs.factory import definitions_of
from ehr_assets.defs.metadata import asset_key
from ehr_assets.defs.runs import clear_crashed
from ehr_assets.pipeline.graph import Graph
from ehr_assets.pipeline.step import Milestone
from ehr_assets.store.home import Home


@contextmanager
def open_instance(home: Home) -> Iterator[dg.DagsterInstance]:
    with home.lock("instance"):  # Two first runs must not both create its tables.
        instance = dg.DagsterInstance.from_config(str(home.dagster))
    with instance:
        clear_crashed(home, instance)
        yield instance


def run_study(
    home: Home,
    instance: dg.DagsterInstance,
    graph: Graph,
    name: str,
    keys: Collection[str],
    until: Milestone,
    config: dict[str, str],
) -> list[str]:
    """One run for each unbroken range of partitions. The first does what comes before, and the last what follows.

    Returns the errors that are not a step's own.
    """
    steps = graph.chain(name, until)
    job = definitions_of(home, graph, {name: graph.chain(name)}).resolve_job_def(name)
    by_window = [i for i, step in enumerate(steps) if step.partitions] or [len(steps)]
    ranges = [list(run) for is_wanted, run in groupby(graph.partitions(name), set(keys).__contains__) if is_wanted]
    ranges = ranges if any(step.partitions for step in steps) else ranges[:1]

    errors = []
    for number, keys in enumerate(ranges if steps else ()):
        chosen = steps[by_window[0] if number else 0 : None if keys is ranges[-1] else by_window[-1] + 1]
        tags = {"dagster/asset_partition_range_start": keys[0], "dagster/asset_partition_range_end": keys[-1]}
        result = job.execute_in_process(
            run_config={
                "resources": {"pipeline": {"config": {"home": str(home.path), **config}}},
                "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
            },
            instance=instance,
            asset_selection=[asset_key(step, asset) for step in chosen for asset in step.assets],
            tags=tags if any(step.partitions for step in chosen) else None,
            raise_on_error=False,
        )
        for event in result.all_events:
            error = getattr(event.event_specific_data, "error", None) if event.is_failure else None
            errors += [error.to_string()] if error and error.cls_name != "Failure" else []
        if result.get_failed_step_keys() & {op_name(step) for step in steps[: by_window[0]]}:
            break
    return errors
