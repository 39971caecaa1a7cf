"""Consistent reads of the published dates while a run replaces them."""

import datetime as dt
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from pipeline.common.errors import NotFoundError, RunError, UsageError
from pipeline.common.logging import log
from pipeline.config.workspace import SETTINGS_FILE, Workspace
from pipeline.publications.reader import Publication, list_publications
from pipeline.publications.versions import PublicationReader, PublicationVersion, find_file_fingerprint

MAX_OPEN_READERS = 3
MAX_ATTEMPTS = 5
MAX_HISTORY_DATES = 12
MAX_LARGE_HISTORY_DATES = 5  # a history scans two tables of each date


@dataclass
class ReadTransaction:
    """One attempt to read one date."""

    workspace: Workspace
    versions: list[PublicationVersion]  # oldest first
    version: PublicationVersion
    get_reader: Callable[[PublicationVersion], PublicationReader]
    history_versions: list[PublicationVersion] = field(default_factory=list)

    @property
    def date(self) -> dt.date:
        return self.version.date

    @property
    def publication(self) -> Publication:
        return self.version.publication

    @property
    def tables(self) -> PublicationReader:
        return self.get_reader(self.version)

    @property
    def is_current(self) -> bool:
        return all(version.is_current for version in (self.version, *self.history_versions))

    def sample_history(self) -> list[Publication]:
        """Return the first date, this date and evenly spaced dates between them."""
        past = self.versions[: self.versions.index(self.version) + 1]
        step_count = (MAX_HISTORY_DATES if self.tables.is_small else MAX_LARGE_HISTORY_DATES) - 1
        indices = {step * (len(past) - 1) // step_count for step in range(step_count + 1)}
        self.history_versions = [past[index] for index in sorted(indices)]
        return [version.publication for version in self.history_versions]


class PublicationCache:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._settings_fingerprint = find_file_fingerprint(workspace.root / SETTINGS_FILE)
        self._readers: dict[PublicationVersion, PublicationReader] = {}  # least recently used first
        self._lock = threading.Lock()

    @property
    def workspace(self) -> Workspace:
        """Reloaded when crowdcred.toml changes, so that a new named panel needs no restart."""
        with self._lock:
            fingerprint = find_file_fingerprint(self._workspace.root / SETTINGS_FILE)
            if fingerprint != self._settings_fingerprint:
                self._settings_fingerprint = fingerprint
                try:
                    self._workspace, self._readers = Workspace.open(self._workspace.root), {}
                except UsageError as error:
                    log.warning("%s The previous settings stay in use.", error)
            return self._workspace

    def read_date[T](self, date: dt.date | None, function: Callable[[ReadTransaction], T]) -> T:
        """Call `function` on `date`, by default the newest. Retry if a publish replaces it meanwhile."""
        for _ in range(MAX_ATTEMPTS):
            transaction = self._begin_transaction(date)
            try:
                result = function(transaction)
            except Exception:
                if transaction.is_current:
                    raise
            else:
                if transaction.is_current:
                    return result
        raise RunError(
            f"This date was republished during {MAX_ATTEMPTS} reads in a row. Try again later.",
            code="stale_read",
        )

    def close_other_readers(self, version: PublicationVersion) -> None:
        with self._lock:
            self._readers = {key: reader for key, reader in self._readers.items() if key == version}

    def _begin_transaction(self, date: dt.date | None) -> ReadTransaction:
        workspace = self.workspace
        all_versions = [*map(PublicationVersion.from_publication, list_publications(workspace))]
        versions = [version for version in all_versions if version.fingerprint]
        with self._lock:
            self._readers = {key: reader for key, reader in self._readers.items() if key in versions}
        if matches := [v for v in versions if v.date == date or not (date or v.publication.is_future)]:
            return ReadTransaction(workspace, versions, matches[-1], self._get_reader)
        if any(date in (None, v.date) and v.publication.withheld.exists() for v in all_versions):
            raise RunError(
                "A reviewer is being erased, and this date is unavailable until it is republished. "
                "If `crowdcred forget` was interrupted, run it again.",
                code="erasure_pending",
            )
        if date:
            raise NotFoundError(
                f"Nothing is published for {date}. `crowdcred run --as-of {date}` publishes it.",
                code="date_not_published",
                value=date,
            )
        raise RunError(
            "Nothing is published yet. Run `crowdcred run`, then reload this page.", code="nothing_published"
        )

    def _get_reader(self, version: PublicationVersion) -> PublicationReader:
        with self._lock:
            reader = self._readers.pop(version, None) or PublicationReader(version)
            self._readers = dict([*self._readers.items(), (version, reader)][-MAX_OPEN_READERS:])
        return reader
