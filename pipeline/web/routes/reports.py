"""The reports' files. Only those listed here are served: never keyed/ or .staging."""

import datetime as dt
import mimetypes
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse, StreamingResponse

from pipeline.common.errors import NotFoundError
from pipeline.publications.paths import (
    DATE_DIRECTORY_PATTERN,
    EVALUATION_FILES,
    INDEX_PAGE,
    PUBLIC_FILE_PATTERN,
)
from pipeline.web.responses import get_cache, templates

DATE_PATTERN = f"(?P<date>latest|{DATE_DIRECTORY_PATTERN})"
DATE_FILE_PATTERN = re.compile(f"{DATE_PATTERN}/(?P<file>{PUBLIC_FILE_PATTERN})", re.ASCII)
DIRECTORY_PATTERN = re.compile(f"{DATE_PATTERN}(/evaluation)?|evaluation")
UNDATED_FILES = (INDEX_PAGE, *EVALUATION_FILES)
# Users' text cannot match this, because the templates escape its `<`.
APP_LINK_PATTERN = re.compile(r'<a data-app-url="(/\w+\?[^"]*)"')
router = APIRouter(include_in_schema=False)


@router.get("/reports/{path:path}")
def get_report_file(request: Request, path: str) -> Response:
    if DIRECTORY_PATTERN.fullmatch(path):  # relative links need the trailing slash
        return RedirectResponse(f"/reports/{path}/")
    cache, date = get_cache(request), None
    path += INDEX_PAGE if path[-1:] in ("", "/") else ""
    if path in UNDATED_FILES:
        file = _open_file(cache.workspace.reports / path)
    elif match := DATE_FILE_PATTERN.fullmatch(path):
        try:
            date = None if match["date"] == "latest" else dt.date.fromisoformat(match["date"])
        except ValueError:
            raise _create_not_found_error() from None
        file = cache.read_date(date, lambda read: _open_file(read.publication.directory / match["file"]))
    else:
        raise _create_not_found_error()
    if path.endswith(".html"):
        with file:
            return HTMLResponse(_add_app_links(file.read().decode(errors="replace"), date))
    return StreamingResponse(
        _read_chunks(file), media_type=mimetypes.guess_type(path)[0] or "application/octet-stream"
    )


def _add_app_links(page: str, date: dt.date | None) -> str:
    """Link the items, reviewers and incidents of a report to their pages, and the report to the app."""
    query = f"&amp;date={date}" if date else ""
    page = APP_LINK_PATTERN.sub(rf'<a href="\1{query}"', page)
    return page.replace(
        "<body>", "<body>" + templates.get_template("report_navigation.html").render(date=date), 1
    )


def _open_file(path: Path) -> BinaryIO:
    """An open file stays readable if a publish deletes it. Symbolic links are not followed."""
    try:
        if path.resolve() == path:
            return path.open("rb")
    except FileNotFoundError, IsADirectoryError, NotADirectoryError:
        pass
    raise _create_not_found_error()


def _read_chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while chunk := file.read(1 << 20):
            yield chunk


def _create_not_found_error() -> NotFoundError:
    return NotFoundError(
        "The reports have no such file. They are listed at /reports/index.html.", code="file_not_found"
    )
