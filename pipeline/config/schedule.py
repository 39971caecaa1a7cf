"""Which dates may be published, and which ones `airflow.schedule` publishes. All times are in UTC."""

import datetime as dt

from pipeline.common.errors import UsageError
from pipeline.config.workspace import SETTINGS_FILE, Workspace

DAY = dt.timedelta(days=1)


def get_utc_date() -> dt.date:
    return dt.datetime.now(dt.UTC).date()


def validate_date(date: dt.date) -> None:
    """Raise UsageError if `date` is in the future."""
    if date > (today := get_utc_date()):
        raise UsageError(
            f"{date} is in the future. Choose {today}, which is today in UTC, or an earlier date.",
            code="future_date",
            value=date,
        )


def validate_schedule(workspace: Workspace) -> str:
    """Return `airflow.schedule`, or raise UsageError if it is not a five-field cron expression."""
    from croniter import CroniterError, croniter

    schedule, path = workspace.settings.airflow.schedule, workspace.root / SETTINGS_FILE
    try:
        cron = croniter(schedule)
        cron.get_next()  # raises for 30 February, which parses
        if len(cron.expanded) == 5:
            return schedule
    except CroniterError:
        pass
    raise UsageError(
        f"{path}: `airflow.schedule`: {schedule!r} is not a cron schedule. "
        'Give minute, hour, day, month and weekday, such as "30 2 * * *".',
        code="invalid_schedule",
        path=path,
        key="airflow.schedule",
        value=schedule,
    )


def get_scheduled_date(workspace: Workspace, time: dt.datetime) -> dt.date:
    """Return the date that the last tick before `time` publishes: the day before that tick."""
    from croniter import croniter

    return croniter(validate_schedule(workspace), time).get_prev(dt.datetime).date() - DAY


def list_scheduled_dates(workspace: Workspace, after: dt.date, before: dt.date) -> list[dt.date]:
    """List the dates strictly between `after` and `before` that the schedule publishes, newest first."""
    dates = [before]
    while dates[-1] > after:
        dates.append(get_scheduled_date(workspace, dt.datetime.combine(dates[-1] + DAY, dt.time(), dt.UTC)))
    return dates[1:-1]
