"""Renders reports/index.html: the published dates, with trends."""

from collections.abc import Sequence

from pipeline.config.workspace import Workspace
from pipeline.publications.nights import list_missing_dates
from pipeline.publications.reader import Publication
from pipeline.publications.staleness import find_stale_dates
from pipeline.report.rendering import render_template
from pipeline.warehouse.manifest_cache import read_manifest_cache


def render_index(workspace: Workspace, publications: Sequence[Publication]) -> str:
    """`publications` is ordered from the oldest."""
    return render_template(
        "dates.html",
        settings=workspace.settings,
        publications=[publication for publication in publications if publication.is_readable],
        unreadable_dates=[publication.date for publication in publications if not publication.is_readable],
        stale_dates=find_stale_dates(publications, read_manifest_cache(workspace.warehouse)),
        missing_dates=list_missing_dates(workspace),
    )
