"""A directory with a crowdcred.toml: its paths and its locks."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from pipeline.common.errors import UsageError
from pipeline.common.logging import log
from pipeline.config.erasures import ErasedIds, list_configured_ids, remove_erased_ids
from pipeline.config.loader import load_settings
from pipeline.config.settings import Settings

SETTINGS_FILE = "crowdcred.toml"


@dataclass(frozen=True)
class Workspace:
    root: Path
    settings: Settings

    @classmethod
    def open(cls, root: Path | str) -> Self:
        root = Path(root).resolve()
        workspace = cls(root, load_settings(root / SETTINGS_FILE))
        for path in (root, workspace.reports):
            if "\\" in path.as_posix():
                raise UsageError(
                    f"{path} contains a backslash, which DuckDB reads as a separator. Rename or move it.",
                    code="unsupported_path",
                    path=path,
                )
        return workspace.exclude_erased_ids()

    def read_erased_ids(self) -> ErasedIds:
        return ErasedIds.from_warehouse(self.warehouse)

    def exclude_erased_ids(self) -> Self:
        """Drop erased reviewers from the settings, so that no run needs them and no report names them."""
        if not list_configured_ids(self.settings):
            return self
        return replace(self, settings=remove_erased_ids(self.settings, self.read_erased_ids()))

    def override_engine(self, **changes: object) -> Self:
        engine = self.settings.engine.model_copy(update=changes)
        return replace(self, settings=self.settings.model_copy(update={"engine": engine}))

    @property
    def warehouse(self) -> Path:
        return self.root / "warehouse"

    @property
    def moderation(self) -> Path:
        return self.root / "moderation"

    @property
    def reports(self) -> Path:
        return (self.root / self.settings.report.folder).resolve()

    @property
    def staging(self) -> Path:
        """Holds unfinished runs. It is on the reports' file system, so that publishing is a rename."""
        return self.reports / ".staging"

    @property
    def state(self) -> Path:
        return self.root / ".crowdcred"

    @property
    def cursor_indexes(self) -> Path:
        """A cache of hashes of the rows that database sources have returned."""
        return self.state / "cursors"

    @contextmanager
    def lock(self, name: str = "run") -> Iterator[None]:
        """Block until the named lock is acquired. It is reentrant, and is released if the process dies."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.state / f"{name}.lock", is_singleton=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            log.log(logging.INFO if name == "run" else logging.DEBUG, "Waiting for another run to finish.")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()
