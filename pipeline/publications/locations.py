"""The directories in which a workspace has published, since `report.folder` can change."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pipeline.common.filesystem import write_atomically
from pipeline.config.workspace import SETTINGS_FILE, Workspace
from pipeline.publications import paths

HISTORY_FILE = "report_directories.json"
MAX_SEARCH_DEPTH = 4


def record_report_directory(workspace: Workspace) -> None:
    """The path is stored as configured, so that a relative one stays valid if the workspace moves."""
    directories = _read_recorded_directories(workspace)
    if workspace.settings.report.folder not in directories:
        with write_atomically(workspace.state / HISTORY_FILE, durable=True) as path:
            path.write_text(json.dumps([*directories, workspace.settings.report.folder]))


def list_earlier_report_directories(workspace: Workspace) -> list[Path]:
    """List the recorded directories, and any in the workspace that hold a date: 0.1.0 recorded none."""
    recorded = [workspace.root / directory for directory in _read_recorded_directories(workspace)]
    directories = {path.resolve() for path in (*recorded, *_search_report_directories(workspace.root))}
    return sorted(path for path in directories - {workspace.reports} if path.is_dir())


def _read_recorded_directories(workspace: Workspace) -> list[str]:
    with suppress(FileNotFoundError, ValueError):
        return json.loads((workspace.state / HISTORY_FILE).read_bytes())
    return []


def _search_report_directories(root: Path) -> Iterator[Path]:
    for directory, subdirectories, files in root.walk():
        if directory != root and SETTINGS_FILE in files:  # another workspace
            subdirectories.clear()
            continue
        if any(directory.glob(f"{paths.DATE_DIRECTORY_PATTERN}/{paths.INTERNAL_TABLES}")):
            yield directory
        is_too_deep = len(directory.relative_to(root).parts) >= MAX_SEARCH_DEPTH
        subdirectories[:] = [] if is_too_deep else [name for name in subdirectories if name[0] != "."]
