"""The refresh job, and the sensor and schedule that start it under one rule."""

import dagster as dg

from ehr_assets.defs.assets import log_outcomes
from ehr_assets.defs.resources import Pipeline
from ehr_assets.defs.runs import clear_crashed, is_busy
from ehr_assets.pipeline.refresh import reason_to_wait, refresh
from ehr_assets.pipeline.session import Session
from ehr_assets.store.home import Home


@dg.op
def rebuild_what_is_stale(context: dg.OpExecutionContext, pipeline: Pipeline) -> None:
    log_outcomes(context, pipeline.session, refresh(pipeline.session))


@dg.job(name="refresh")
def refresh_job() -> None:
    """Rebuilds whatever was materialized before and is now stale. The view `refreshes` shows what changed."""
    rebuild_what_is_stale()


def _request(home: Home, instance: dg.DagsterInstance) -> dg.RunRequest | dg.SkipReason:
    clear_crashed(home, instance)
    reason = "Another run is under way." if is_busy(instance) else reason_to_wait(Session(home))
    return dg.SkipReason(reason) if reason else dg.RunRequest()


def triggers(home: Home) -> tuple[dg.SensorDefinition, dg.ScheduleDefinition]:
    settings = home.settings()

    @dg.sensor(
        job=refresh_job,
        minimum_interval_seconds=settings.sensor_seconds,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def new_extract(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Refreshes when the extract's bytes or a study have changed."""
        return _request(home, context.instance)

    @dg.schedule(job=refresh_job, cron_schedule=settings.schedule, default_status=dg.DefaultScheduleStatus.RUNNING)
    def nightly(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """The same question once a night, for homes whose sensor is off."""
        return _request(home, context.instance)

    return new_extract, nightly
