"""When the nightly DAG runs and for which date, and the plugin that registers that timetable.

Airflow stores this module's path in its database.
"""

import datetime as dt
from typing import TYPE_CHECKING, Any, Self

from airflow.plugins_manager import AirflowPlugin
from airflow.timetables.base import DagRunInfo, DataInterval, TimeRestriction
from airflow.timetables.trigger import CronTriggerTimetable

if TYPE_CHECKING:
    from airflow.utils.types import DagRunType
    from pendulum import DateTime
    from starlette.types import Receive, Scope, Send

URL_PREFIX = "/crowdcred"
DAY = dt.timedelta(days=1)
SECOND = dt.timedelta(seconds=1)


class DayJustEnded(CronTriggerTimetable):
    """A run's logical date is on the day that it publishes: the day before the tick, in UTC."""

    def __init__(self, cron: str) -> None:
        # Logical dates are unique. The offset of one second reserves midnight for backfills and manual
        # runs, so that they never collide with a scheduled run.
        super().__init__(cron, timezone="UTC", interval=DAY - SECOND, run_immediately=True)
        self.cron = cron

    def serialize(self) -> dict[str, Any]:
        return {"cron": self.cron}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        return cls(data["cron"])

    def generate_run_id(
        self, *, run_type: DagRunType, run_after: DateTime, data_interval: DataInterval | None, **extra: Any
    ) -> str:
        """Start a scheduled run's id with the date that it publishes. The tick keeps it unique."""
        if run_type != "scheduled":
            return super().generate_run_id(
                run_type=run_type, run_after=run_after, data_interval=data_interval, **extra
            )
        tick = run_after.astimezone(dt.UTC)
        return run_type.generate_run_id(suffix=f"{tick.date() - DAY}__next_day_{tick:%H:%M}")

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        previous = last_automated_data_interval
        if not (restriction.catchup and restriction.earliest and restriction.latest):
            return super().next_dagrun_info(last_automated_data_interval=previous, restriction=restriction)
        # A backfill has one run per day, whatever the cron. Airflow names it after `run_after`.
        start = previous.end if previous else restriction.earliest.in_timezone("UTC").start_of("day")
        if start > restriction.latest:
            return None
        return DagRunInfo(run_after=start + DAY - SECOND, data_interval=DataInterval(start, start + DAY))


def get_date_to_publish(
    requested_date: str | None, logical_date: dt.datetime | None, run_after: dt.datetime
) -> dt.date:
    """The trigger form defaults the logical date to now, so it counts only if its day has ended."""
    if requested_date:
        return dt.date.fromisoformat(requested_date)
    last_ended_date = (run_after.astimezone(dt.UTC) + SECOND).date() - DAY
    return min(logical_date.astimezone(dt.UTC).date(), last_ended_date) if logical_date else last_ended_date


async def serve_reports(scope: Scope, receive: Receive, send: Send) -> None:
    """Every Airflow process loads the plugin, so the application is imported at its first request."""
    from pipeline.orchestration.report_server import app

    await app(scope, receive, send)


class Plugin(AirflowPlugin):
    name = "crowdcred"
    timetables = [DayJustEnded]
    fastapi_apps = [{"name": "crowdcred reports", "app": serve_reports, "url_prefix": URL_PREFIX}]
