"""Converts exceptions to responses: JSON under /api, otherwise a page."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from pipeline.common.errors import CrowdcredError, NotFoundError, UsageError
from pipeline.web.responses import templates

STATUS_DESCRIPTIONS = {
    404: "No such date, id, page or named panel.",
    422: "An invalid parameter, or an infeasible panel.",
    503: "Nothing is published, or the date is unavailable during an erasure.",
}


class ErrorResponse(BaseModel):
    error: str


def create_error_response(
    request: Request, status: int, message: str, headers: dict[str, str] | None = None
) -> Response:
    if request.scope["path"].startswith("/api/"):
        return JSONResponse({"error": message}, status, headers)
    page = templates.get_template("error.html").render(status=HTTPStatus(status), message=message)
    return HTMLResponse(page, status, headers)


def handle_exception(request: Request, error: Exception) -> Response:
    match error:
        case RequestValidationError():
            status, message = 422, " ".join(map(_format_validation_error, error.errors()[:5]))
        case HTTPException(status_code=status):
            message = "There is no such page. /api/openapi.json describes the API."
        case NotFoundError():
            status, message = 404, str(error)
        case CrowdcredError(code="not_published") if error.value:
            status, message = 404, str(error)
        case UsageError():
            status, message = 422, str(error)
        case CrowdcredError():
            status, message = 503, str(error)
        case _:
            status, message = 500, "The request failed. The server's log has the cause."
    return create_error_response(request, status, message, {"Retry-After": "10"} if status == 503 else None)


def _format_validation_error(error: Mapping[str, Any]) -> str:
    cause = "not a parameter of this URL" if error["type"] == "extra_forbidden" else error["msg"]
    return f"`{str(error['loc'][:2][-1])[:80]}`: {cause}."
