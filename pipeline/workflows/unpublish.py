"""Removes published dates on request."""

import datetime as dt
from collections.abc import Collection

from pipeline.common.errors import NotFoundError
from pipeline.config.workspace import Workspace
from pipeline.publications.nights import update_nightly_state
from pipeline.publications.reader import list_publications
from pipeline.workflows.publish import unpublish_dates
from pipeline.workflows.run import acquire_run_lock, refresh_comparisons
from pipeline.workflows.sinks import sync_sinks


def remove_dates(workspace: Workspace, dates: Collection[dt.date]) -> None:
    """Unpublish all of `dates` or none. Nightly runs do not restore them."""
    with acquire_run_lock(workspace):
        publications = {publication.date: publication for publication in list_publications(workspace)}
        if unknown_dates := sorted(set(dates) - publications.keys()):
            raise NotFoundError(
                f"{unknown_dates[0]} is not published. `crowdcred status` lists the published dates.",
                code="not_published",
                value=unknown_dates[0],
            )
        unpublish_dates(workspace, [publications[date] for date in set(dates)])
        with update_nightly_state(workspace) as state:
            state.owed_dates -= set(dates)
        refresh_comparisons(workspace)
        sync_sinks(workspace, prune=True)
