"""Turns steps into assets. Each is a few lines over `Session.materialize`."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import dagster as dg

from ehr_assets.base.disclosure import Disclosure
from ehr_assets.base.errors import UserError
from ehr_assets.defs.metadata import asset_key, check_results, describe
from ehr_assets.defs.resources import Pipeline
from ehr_assets.pipeline import progress
from ehr_assets.pipeline.graph import Graph, each_partition
from ehr_assets.pipeline.publishing import publish
from ehr_assets.pipeline.session import Outcome, Session
from ehr_assets.pipeline.step import Step
from ehr_assets.study.schema import SimulationStudy

CONDITIONS_PER_RUN = 8
type Context = dg.AssetExecutionContext | dg.OpExecutionContext


@cache
def partitions_def(keys: tuple[str, ...]) -> dg.StaticPartitionsDefinition:
    return dg.StaticPartitionsDefinition(keys)


def op_name(step: Step) -> str:
    return step.id.replace("/", "__")


def assets_of(graph: Graph, step: Step) -> dg.AssetsDefinition:
    deps = [
        asset_key(need, asset) for need in graph.nearest_needs(step) for asset in list(need.assets)[: need.n_feeding]
    ]
    specs = [
        dg.AssetSpec(
            asset_key(step, asset),
            description=description,
            deps=deps,
            group_name=step.study.name if step.study else "extract",
            skippable=True,
        )
        for asset, description in step.assets.items()
    ]
    checks = [
        dg.AssetCheckSpec(name, asset=specs[0].key, description=description, blocking=name in step.blocking_checks)
        for name, description in step.checks.items()
    ]
    is_long = isinstance(step.study, SimulationStudy)
    policy = dg.BackfillPolicy.multi_run(CONDITIONS_PER_RUN) if is_long else dg.BackfillPolicy.single_run()

    @dg.multi_asset(
        name=op_name(step),
        specs=specs,
        check_specs=checks,
        partitions_def=partitions_def(step.partitions) if step.partitions else None,
        backfill_policy=policy if step.partitions else None,
        can_subset=True,
    )
    def compute(context: dg.AssetExecutionContext, pipeline: Pipeline) -> Iterator[Any]:
        yield from _materialize(context, pipeline.session, step.id)

    return compute


def _materialize(context: dg.AssetExecutionContext, session: Session, step_id: str) -> Iterator[Any]:
    step, keys = _as_it_is_now(context, session, step_id)
    outcomes = list(session.sweep(each_partition([step], keys)))
    if any(outcome.error for outcome in outcomes):
        # Dagster would fail every partition of the run, so the sound ones are taken to the end here.
        sound = [str(outcome.partition) for outcome in outcomes if outcome.output]
        selected = context.job_def.asset_layer.selected_asset_keys
        later = [
            each
            for each in session.graph.downstream(step)
            if any(asset_key(each, asset) in selected for asset in each.assets)
        ]
        log_outcomes(context, session, [*outcomes, *session.sweep(each_partition(later if sound else [], sound))])
    if step.views or step.name == "report":
        publish(session)

    disclosure = Disclosure(session.settings.exact_counts)
    for asset in step.assets:
        if (key := asset_key(step, asset)) in context.selected_asset_keys:
            for outcome in outcomes:
                assert outcome.output
                context.add_asset_metadata(describe(step, asset, outcome.output, disclosure), key, outcome.partition)
            yield dg.MaterializeResult(asset_key=key)
    for result in check_results(step, outcomes[0].output) if outcomes[0].output else ():
        if dg.AssetCheckKey(result.asset_key, result.check_name) in context.selected_asset_check_keys:  # type: ignore[arg-type]
            yield result


def _as_it_is_now(context: dg.AssetExecutionContext, session: Session, step_id: str) -> tuple[Step, list[str]]:
    """Assets read their study when they run, which may be after it was edited."""
    study, _, name = step_id.rpartition("/")
    try:
        step = session.graph.step(study, name) if study else session.graph.steps[name]
        keys = list(context.partition_keys) if step.partitions else []
        if not set(keys) <= set(step.partitions or ()):
            raise UserError(f"The partitions of {study} have changed. Reload the definitions, and try again.")
    except UserError as error:
        progress.report(error)
        raise dg.Failure(str(error), allow_retries=False) from None
    return step, keys


def log_outcomes(context: Context, session: Session, outcomes: Iterable[Outcome]) -> None:
    """Records each success as it comes, and then fails the run if there was any error."""
    disclosure, errors = Disclosure(session.settings.exact_counts), []
    for outcome in outcomes:
        step, output = outcome.step, outcome.output
        if not output:
            errors.append(f"{outcome.partition}: {outcome.error}" if outcome.partition else str(outcome.error))
            continue
        for asset in step.assets:
            metadata = describe(step, asset, output, disclosure)
            context.log_event(
                dg.AssetMaterialization(asset_key(step, asset), metadata=metadata, partition=outcome.partition)
            )
        for result in check_results(step, output):
            about = {
                name: getattr(result, name) for name in ("asset_key", "check_name", "passed", "severity", "description")
            }
            context.instance.report_runless_asset_event(dg.AssetCheckEvaluation(**about))
    publish(session)
    if errors:
        raise dg.Failure("\n".join(errors), allow_retries=False)
