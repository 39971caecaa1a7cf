"""The retention policy: daily, then weekly, then monthly dates."""

import datetime as dt
from collections.abc import Iterable

from pipeline.config.settings import ReportSettings


def select_expired_dates(dates: Iterable[dt.date], settings: ReportSettings) -> set[dt.date]:
    """Return the dates that no rule keeps. A rule keeps the last date of each of its newest periods."""
    if not settings.has_retention:
        return set()
    ordered_dates = sorted(set(dates))
    expired_dates = set(ordered_dates)
    rules = {"%F": settings.keep_dates, "%G-%V": settings.keep_weeks, "%Y-%m": settings.keep_months}
    for period_format, period_count in rules.items():
        if period_count:
            last_dates = {date.strftime(period_format): date for date in ordered_dates}
            expired_dates -= set(list(last_dates.values())[-period_count:])
    return expired_dates
