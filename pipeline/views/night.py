"""The summary of a nightly run, for its note in Airflow and for the terminal."""

import datetime as dt
from collections.abc import Sequence

from pipeline.common.formatting import format_count
from pipeline.config.workspace import Workspace
from pipeline.publications.nights import list_missing_dates
from pipeline.publications.reader import Publication, list_publications
from pipeline.publications.staleness import find_stale_dates
from pipeline.views.status import count_future_reviews
from pipeline.warehouse.manifest import Load
from pipeline.warehouse.manifest_cache import read_manifest_cache


def describe_loads(loads: Sequence[Load]) -> str:
    accepted_count, rejected_count = sum(x.accepted for x in loads), sum(x.rejected for x in loads)
    return (
        f"Loaded {format_count(accepted_count, 'new row')} from {format_count(len(loads), 'file')}; "
        f"{rejected_count:,} rejected."
    )


def describe_night(workspace: Workspace, date: dt.date) -> list[str]:
    lines = describe_overdue_dates(workspace)
    if future_count := count_future_reviews(workspace):
        lines.append(f"Reviews dated after today: {future_count:,}.")
    if (publication := Publication(workspace, date)) in list_publications(workspace):
        if (incident_count := publication.overview.open_incident_count) is not None:
            lines.insert(0, f"Open incidents: {incident_count:,}.")
        lines.append(f"Report: {publication.page}")
    return lines


def describe_overdue_dates(workspace: Workspace) -> list[str]:
    stale_dates = find_stale_dates(list_publications(workspace), read_manifest_cache(workspace.warehouse))
    lines = [f"Stale dates: {_describe_dates(list(stale_dates))}."]
    if missing_dates := list_missing_dates(workspace):
        lines.append(f"Missed nights: {_describe_dates(missing_dates)}.")
    return lines


def _describe_dates(dates: Sequence[dt.date]) -> str:
    if len(dates) > 3:
        return f"{len(dates):,}, from {dates[0]} to {dates[-1]}"
    return ", ".join(map(str, dates)) or "none"
