"""The verdict log, and the forms and API calls that write to it. The security middleware authorizes them."""

import datetime as dt
from typing import Annotated
from urllib.parse import parse_qsl, urlencode, urlsplit

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from pipeline.common.errors import UsageError
from pipeline.moderation.export import format_verdicts_csv
from pipeline.moderation.log import VerdictLog
from pipeline.moderation.models import Decision, Subject, Verdict
from pipeline.views.base import View
from pipeline.views.pagination import Page, PageQuery, build_page
from pipeline.web.downloads import CSV_ROUTE, create_download
from pipeline.web.parameters import DateParameters
from pipeline.web.responses import get_cache, render_page
from pipeline.web.security.sign_in import LOCAL_URL_PATTERN
from pipeline.workflows.verdicts import MAX_SUBJECTS, record_verdict, undo_decision

router = APIRouter()


class LogParameters(PageQuery, DateParameters):
    pass


class VerdictRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    verdict: Verdict
    subjects: list[Subject]
    note: str = ""
    date: dt.date | None = Field(
        None, description="The publication that was examined. By default the newest."
    )


class UndoRequest(BaseModel):
    decision_id: int


class LogResponse(View):
    decisions: Page[Decision]


async def _read_form(request: Request) -> list[tuple[str, str]]:
    """Starlette's default limit of 1,000 fields is too low for a bulk verdict."""
    form = await request.form(max_files=0, max_fields=MAX_SUBJECTS + 10)
    return [(name, str(value)) for name, value in form.multi_items()]


FormFields = Annotated[list[tuple[str, str]], Depends(_read_form)]


@router.get("/verdicts", include_in_schema=False)
def show_decisions(request: Request, parameters: Annotated[LogParameters, Query()]) -> HTMLResponse:
    return render_page(
        request, parameters, "verdicts", lambda _: {"page": get_decisions(request, parameters).decisions}
    )


@router.get("/api/verdicts")
def get_decisions(request: Request, parameters: Annotated[PageQuery, Query()]) -> LogResponse:
    """A page of the log, newest first. It includes undone decisions."""
    log = VerdictLog(get_cache(request).workspace)
    decisions = log.list_decisions(
        limit=parameters.per_page, offset=(parameters.page - 1) * parameters.per_page
    )
    return LogResponse(
        decisions=build_page(decisions, log.count_decisions(), parameters.page, parameters.per_page)
    )


@router.get("/api/verdicts.csv", **CSV_ROUTE)
def export_verdicts(request: Request) -> Response:
    """The verdicts in force, in the format of a [verdicts] source."""
    return create_download(format_verdicts_csv(get_cache(request).workspace), "verdicts.csv", "text/csv")


@router.post("/api/verdicts", status_code=201)
def create_decision(request: Request, body: VerdictRequest) -> Decision:
    """Records one verdict on all `subjects`, or on none if one is unknown. Needs a moderator's token."""
    workspace, moderator = get_cache(request).workspace, request.state.principal.name
    return record_verdict(
        workspace, body.subjects, body.verdict, moderator=moderator, note=body.note, date=body.date
    )


@router.post("/api/verdicts/undo")
def create_undo(request: Request, body: UndoRequest) -> Decision:
    """Each subject of the decision returns to its previous verdict. Needs a moderator's token."""
    return undo_decision(
        get_cache(request).workspace, body.decision_id, moderator=request.state.principal.name
    )


@router.post("/verdicts", include_in_schema=False)
def submit_decision(request: Request, fields: FormFields) -> Response:
    """A row's button is named after its verdict and holds its subject. Other buttons use the checked ones."""
    values = dict(fields)
    row_verdict = next((verdict for verdict in ("fraud", "genuine") if verdict in values), None)
    if not (subjects := [value for name, value in fields if name == (row_verdict or "subject")]):
        raise UsageError("No row is selected. Go back and select one or more.", code="no_subjects")
    body = _validate_form(
        VerdictRequest,
        verdict=row_verdict or values.get("verdict"),
        subjects=[_parse_subject(subject) for subject in subjects],
        note=values.get("note", "").replace("\r\n", "\n"),
        date=values.get("date"),
    )
    return _redirect_with_notice(values.get("next", "/"), create_decision(request, body))


@router.post("/verdicts/undo", include_in_schema=False)
def submit_undo(request: Request, fields: FormFields) -> Response:
    values = dict(fields)
    body = _validate_form(UndoRequest, decision_id=values.get("decision_id"))
    return _redirect_with_notice(values.get("next", "/"), create_undo(request, body))


def _parse_subject(text: str) -> Subject:
    try:
        return Subject.model_validate_json(text)
    except ValidationError:
        raise UsageError(
            f"`subject`: {text[:80]!r} is invalid.", code="invalid_form", key="subject"
        ) from None


def _validate_form[M: BaseModel](model: type[M], **values: object) -> M:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        key, cause = str(error.errors()[0]["loc"][0]), error.errors()[0]["msg"]
        raise UsageError(f"`{key}`: {cause}.", code="invalid_form", key=key) from None


def _redirect_with_notice(url: str, decision: Decision) -> Response:
    parts = urlsplit(url if LOCAL_URL_PATTERN.fullmatch(url) else "/")
    query = urlencode([*parse_qsl(parts.query), ("decision", decision.decision_id)])
    return RedirectResponse(parts._replace(query=query).geturl(), 303)
