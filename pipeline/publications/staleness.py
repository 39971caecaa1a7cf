"""Why a published date must be recomputed."""

import datetime as dt
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pipeline.config.fingerprints import get_result_settings
from pipeline.publications.formats import FORMAT_VERSION
from pipeline.warehouse.manifest import Manifest

if TYPE_CHECKING:
    from pipeline.publications.reader import Publication

ANOTHER_WAREHOUSE = "another warehouse"
CHANGED_SETTINGS = "changed settings"
OLDER_FORMAT = "older format"
RESOLVED_FILES = "skipped files resolved"
CHANGED_PREVIOUS_DATE = "changed previous date"
UNREADABLE = "unreadable"


def find_stale_dates(publications: Sequence[Publication], manifest: Manifest) -> dict[dt.date, list[str]]:
    """Map each stale date to its causes. `publications` holds all published dates, oldest first."""
    stale_dates, previous = {}, None
    for publication in publications:
        if causes := get_stale_causes(publication, previous, manifest):
            stale_dates[publication.date] = causes
        if publication.is_readable:
            previous = publication
    return stale_dates


def get_stale_causes(publication: Publication, previous: Publication | None, manifest: Manifest) -> list[str]:
    """`CHANGED_PREVIOUS_DATE` is reported only if the date is otherwise up to date."""
    if not publication.is_readable:
        return [UNREADABLE]
    overview = publication.overview
    causes = manifest.get_change_causes(overview.revision, publication.date)
    if overview.warehouse_identity != manifest.identity:
        causes = [ANOTHER_WAREHOUSE]
    if overview.settings != get_result_settings(publication.workspace.settings):
        causes.append(CHANGED_SETTINGS)
    if publication.format_version < FORMAT_VERSION:
        causes.append(OLDER_FORMAT)
    if not causes and set(overview.skipped_files) - {file.path for file in manifest.skipped_files}:
        causes.append(RESOLVED_FILES)  # the date's warning about missing data no longer holds
    if not causes and not _is_comparison_current(publication, previous):
        causes.append(CHANGED_PREVIOUS_DATE)
    return causes


def _is_comparison_current(publication: Publication, previous: Publication | None) -> bool:
    comparison = publication.overview.comparison
    if comparison is None:
        return previous is None
    if previous is None or previous.date < comparison.since:
        # The compared date was removed. Retention does that every night, and the comparison remains true.
        return publication.workspace.settings.report.has_retention
    if previous.date > comparison.since:
        return False
    # Parallel sums differ in their last digits between runs.
    return all(
        math.isclose(value or 0, previous.overview.counts.get(name) or 0, rel_tol=1e-10, abs_tol=1e-12)
        for name, value in (comparison.previous_counts or {}).items()
    )
