"""Lists and opens published dates. No function here takes a lock."""

import datetime as dt
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.common.errors import RunError
from pipeline.common.filesystem import get_file_fingerprint
from pipeline.config.schedule import get_utc_date
from pipeline.config.workspace import Workspace
from pipeline.publications import paths
from pipeline.publications.formats import FORMAT_VERSION, DateManifest, FileChecksum, SharedColumns
from pipeline.publications.overview import Overview
from pipeline.publications.staleness import get_stale_causes
from pipeline.warehouse.manifest import Manifest

if TYPE_CHECKING:
    from pipeline.engine.catalog import Catalog
    from pipeline.engine.local import LocalEngine


@dataclass(frozen=True)
class Publication:
    workspace: Workspace
    date: dt.date

    @property
    def directory(self) -> Path:
        return self.workspace.reports / self.date.isoformat()

    @property
    def page(self) -> Path:
        return self.directory / paths.INDEX_PAGE

    @property
    def withheld(self) -> Path:
        """While this file exists, the date still contains an erased reviewer and must not be served."""
        return self.directory / paths.ERASURE_MARKER

    @property
    def is_future(self) -> bool:
        return self.date > get_utc_date()

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The contents of summary.json: the metadata that the stages recorded, by name."""
        with self._translate_parse_errors(paths.SUMMARY_FILE) as path:
            return json.loads(path.read_bytes())

    @cached_property
    def overview(self) -> Overview:
        with self._translate_parse_errors(paths.SUMMARY_FILE) as path:
            return _read_overview(path, get_file_fingerprint(path))

    @cached_property
    def manifest(self) -> DateManifest:
        if not (self.directory / paths.MANIFEST_FILE).exists():
            return DateManifest(format_version=1)
        with self._translate_parse_errors(paths.MANIFEST_FILE) as path:
            content = json.loads(path.read_bytes())
            if (version := content["format_version"]) > FORMAT_VERSION:
                raise RunError(
                    f"{self.directory} has format {version}, and this version of crowdcred reads formats up "
                    f"to {FORMAT_VERSION}. Upgrade crowdcred.",
                    code="newer_format",
                    path=self.directory,
                    value=version,
                )
            return DateManifest(
                version,
                {name: FileChecksum(**checksum) for name, checksum in content["files"].items()},
                {name: SharedColumns(**columns) for name, columns in content["shared_columns"].items()},
            )

    @property
    def format_version(self) -> int:
        return self.manifest.format_version

    @property
    def is_readable(self) -> bool:
        """False if the metadata is damaged, or has a newer format."""
        with suppress(RunError, FileNotFoundError):
            return bool(self.manifest and self.overview)
        return False

    @property
    def skipped_files(self) -> list[str]:
        """The source files that had failed to load when this date was computed."""
        return self.overview.skipped_files

    def get_table_path(self, name: str) -> Path:
        return self.directory / paths.PUBLISHED_TABLES / f"{name}.parquet"

    def has_table(self, name: str) -> bool:
        return self.get_table_path(name).exists()

    def list_internal_files(self, table: str) -> list[Path]:
        """List the files of `reviews` or `users`. Other internal tables need `attach_tables`."""
        return sorted((self.directory / paths.INTERNAL_TABLES / table).glob("*.parquet"))

    def open(self) -> LocalEngine:
        """Open the date's internal tables, for reading only."""
        from pipeline.engine.local import LocalEngine

        engine = LocalEngine(self.directory / paths.INTERNAL_TABLES, self.workspace.settings.engine)
        self.attach_tables(engine)
        return engine

    def attach_tables(self, catalog: Catalog) -> None:
        """Give a catalog of this date's internal tables the current schema, whatever the stored format."""
        from pipeline.publications.migrations import upgrade_tables

        upgrade_tables(catalog, self.directory, self.manifest)

    def get_stale_causes(self, manifest: Manifest) -> list[str]:
        """Return why this date must be recomputed. For many dates, use `find_stale_dates`."""
        return get_stale_causes(self, find_previous_publication(self.workspace, self.date), manifest)

    @contextmanager
    def _translate_parse_errors(self, name: str) -> Iterator[Path]:
        path = self.directory / name
        try:
            yield path
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise RunError(
                f"{path} is damaged. Delete {self.directory}, then run `crowdcred run --as-of {self.date}`.",
                code="damaged_publication",
                path=path,
            ) from error


@lru_cache(maxsize=4096)
def _read_overview(path: Path, _fingerprint: str) -> Overview:
    """Cached, because a backfill renders the index of all dates after each date."""
    return Overview.from_summary(json.loads(path.read_bytes()))


def list_publications(workspace: Workspace) -> list[Publication]:
    """List the published dates, oldest first. Other directories that are named like a date are ignored."""
    publications = []
    for summary in sorted(workspace.reports.glob(f"{paths.DATE_DIRECTORY_PATTERN}/{paths.SUMMARY_FILE}")):
        with suppress(ValueError):
            if summary.with_name(paths.INTERNAL_TABLES).exists():
                publications.append(Publication(workspace, dt.date.fromisoformat(summary.parent.name)))
    return publications


def find_previous_publication(workspace: Workspace, date: dt.date) -> Publication | None:
    """Return the newest readable publication before `date`."""
    candidates = reversed(list_publications(workspace))
    return next((other for other in candidates if other.date < date and other.is_readable), None)


def get_publication(workspace: Workspace, date: dt.date | None = None) -> Publication:
    """Return the publication of `date`, by default the newest that is not in the future."""
    matches = [
        publication
        for publication in list_publications(workspace)
        if publication.date == date or not (date or publication.is_future)
    ]
    if not matches:
        suffix, option = (f" for {date}", f" --as-of {date}") if date else ("", "")
        raise RunError(
            f"Nothing is published{suffix} yet. Run `crowdcred run{option}` first.",
            code="not_published",
            value=date,
        )
    if matches[-1].withheld.exists():
        raise RunError(
            f"{matches[-1].date} contains an erased reviewer. Run `crowdcred backfill --stale`.",
            code="erasure_pending",
            value=matches[-1].date,
        )
    return matches[-1]
