"""The reports directory: the dates' directories, `latest` and the index.

A file is deleted or overwritten only if crowdcred provably wrote it. The caller holds the run lock.
"""

import datetime as dt
import json
import re
import shutil
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path

from pipeline.common.errors import RunError
from pipeline.common.filesystem import swap_directories, sync_to_disk, write_atomically
from pipeline.config.workspace import Workspace
from pipeline.publications import paths
from pipeline.publications.integrity import LatestCopy, find_foreign_file
from pipeline.publications.reader import Publication

GENERATOR_TAG = b'<meta name="generator" content="crowdcred">'
# Pages written before the generator tag existed start with these bytes, and use these style variables.
FORMAT_1_PAGE_START = b'<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
FORMAT_1_PAGE_STYLE = b"--ink: #1b2229; --muted: #56606b;"

COMMAND_STAGING_NAME = "command"
TASK_STAGING_PATTERN = re.compile(rf"{paths.DATE_DIRECTORY_PATTERN}-\w+")
TEMPORARY_STAGING_PATTERN = re.compile(rf"{COMMAND_STAGING_NAME}|partial|.*\.[0-9a-f]{{32}}")


def validate_ownership(workspace: Workspace, dates: Iterable[dt.date] = ()) -> None:
    """Raise RunError if replacing the index, `latest` or one of `dates` would destroy a foreign file."""
    foreign_files = [find_foreign_file(Publication(workspace, date)) for date in dates]
    index, latest = workspace.reports / paths.INDEX_PAGE, workspace.reports / paths.LATEST_LINK
    if index.exists(follow_symlinks=False) and not _is_generated_file(index):
        foreign_files.append(index)
    if not (latest.is_symlink() and fnmatch(latest.readlink(), paths.DATE_DIRECTORY_PATTERN)):
        foreign_files.append(find_foreign_file(LatestCopy(workspace, dt.date.min)))
    for path in filter(None, foreign_files):
        raise create_foreign_file_error(path, "set `folder` under [report]")


def validate_evaluation_ownership(workspace: Workspace) -> None:
    """Raise RunError if writing the output of `crowdcred evaluate` would destroy a foreign file."""
    for path in (workspace.reports / name for name in paths.EVALUATION_FILES):
        if path.exists(follow_symlinks=False) and not _is_generated_file(path):
            raise create_foreign_file_error(path, "set `folder` under [report]")


def create_foreign_file_error(path: Path, alternative: str) -> RunError:
    return RunError(
        f"{path} would be deleted or overwritten, but crowdcred has no record of writing it. "
        f"Move it elsewhere, or {alternative}.",
        code="foreign_file",
        path=path,
    )


def write_date(publication: Publication, staging_directory: Path) -> None:
    """Publish the output of a run atomically, replacing any earlier publication of the date."""
    from pipeline.publications.writer import write_date_directory

    workspace, target = publication.workspace, publication.directory
    with _reserve_temporary_path(workspace) as new, _reserve_temporary_path(workspace) as replaced:
        write_date_directory(staging_directory, new)
        validate_ownership(workspace, [publication.date])
        if not (target.exists() and swap_directories(new, target)):
            if target.exists():
                target.rename(replaced)
            new.rename(target)
        sync_to_disk(workspace.reports)


def delete_date(publication: Publication) -> None:
    validate_ownership(publication.workspace, [publication.date])
    remove_directory(publication.workspace, publication.directory)


def write_index(workspace: Workspace, page: str, latest: Publication | None) -> None:
    """Replace the index with `page`, and point `latest` at a date or remove it."""
    validate_ownership(workspace)
    link = workspace.reports / paths.LATEST_LINK
    with _reserve_temporary_path(workspace) as new_link:
        if link.is_dir(follow_symlinks=False):
            remove_directory(workspace, link)
        if latest:
            new_link.symlink_to(latest.directory.name)
            new_link.replace(link)
        else:
            link.unlink(missing_ok=True)
    with write_atomically(workspace.reports / paths.INDEX_PAGE, durable=True) as path:
        path.write_text(page, encoding="utf-8")


def remove_evaluation(workspace: Workspace) -> None:
    """Delete the output of `crowdcred evaluate`, and leave any other file in its directory."""
    for path in (workspace.reports / name for name in paths.EVALUATION_FILES):
        if _is_generated_file(path):
            path.unlink()
        with suppress(OSError):
            path.parent.rmdir()


def remove_staging(workspace: Workspace, min_task_age_seconds: float = 0) -> None:
    """Delete what interrupted commands left, and the work of Airflow runs that is at least this old."""
    for path in workspace.staging.glob("*"):
        if TEMPORARY_STAGING_PATTERN.fullmatch(path.name) or (
            TASK_STAGING_PATTERN.fullmatch(path.name)
            and max(time.time() - path.lstat().st_mtime, 0) >= min_task_age_seconds
        ):
            _remove_path(path)


def remove_directory(workspace: Workspace, directory: Path) -> None:
    """Rename `directory` before deleting it, so that a kill cannot leave a part of it under its name."""
    with _reserve_temporary_path(workspace) as path:
        directory.rename(path)


@contextmanager
def _reserve_temporary_path(workspace: Workspace) -> Iterator[Path]:
    """Yield an unused path in the staging directory, and delete whatever is there on exit."""
    workspace.staging.mkdir(parents=True, exist_ok=True)
    path = workspace.staging / f"temporary.{uuid.uuid4().hex}"
    try:
        yield path
    finally:
        _remove_path(path)


def _remove_path(path: Path) -> None:
    if path.is_dir(follow_symlinks=False):
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def _is_generated_file(path: Path) -> bool:
    """Recognize crowdcred's HTML pages and evaluation.json by their content."""
    if not path.is_file(follow_symlinks=False):
        return False
    content = path.read_bytes()
    if path.suffix == ".json":
        with suppress(ValueError, AttributeError):
            return {"cutoff", "scores", "size", "trials"} <= json.loads(content).keys()
        return False
    head = content.partition(b"</head>")[0]
    return GENERATOR_TAG in head or (head.startswith(FORMAT_1_PAGE_START) and FORMAT_1_PAGE_STYLE in head)
