"""The list of incidents, and the evidence of one."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import Field

from pipeline.moderation.log import VerdictLog
from pipeline.moderation.models import Decision, Subject
from pipeline.views.categories import list_categories
from pipeline.views.incident import (
    AccountQuery,
    AccountSummary,
    IncidentAccount,
    IncidentEvidence,
    explain_incident,
    find_incident_items,
    list_incident_accounts,
)
from pipeline.views.incidents import Incident, IncidentQuery, list_incidents
from pipeline.views.pagination import Page
from pipeline.views.source import ViewSource
from pipeline.web.downloads import CSV_ROUTE, stream_csv
from pipeline.web.parameters import DateParameters, LookupParameters
from pipeline.web.responses import DatedResponse, TemplateContext, read_view, render_view

router = APIRouter()


class IncidentListParameters(IncidentQuery, DateParameters):
    pass


class IncidentParameters(AccountQuery, LookupParameters):
    item: str | None = Field(None, description="The item to chart. By default the most affected.")


class IncidentListResponse(DatedResponse):
    incidents: Page[Incident]


class IncidentResponse(IncidentEvidence, DatedResponse):
    accounts: Page[IncidentAccount]
    account_summary: AccountSummary
    decisions: list[Decision]


@router.get("/incidents", include_in_schema=False)
def show_incidents(request: Request, parameters: Annotated[IncidentListParameters, Query()]) -> HTMLResponse:
    def build_context(source: ViewSource) -> TemplateContext:
        return {"page": _get_page(source, parameters), "categories": list_categories(source.tables)}

    return render_view(request, parameters, "incidents", build_context)


@router.get("/api/incidents")
def get_incidents(
    request: Request, parameters: Annotated[IncidentListParameters, Query()]
) -> IncidentListResponse:
    """A page of incidents, each with the item whose score it affects most."""

    def build_response(source: ViewSource) -> IncidentListResponse:
        return IncidentListResponse(date=source.publication.date, incidents=_get_page(source, parameters))

    return read_view(request, parameters, build_response)


@router.get("/api/incidents.csv", **CSV_ROUTE)
def export_incidents(request: Request, parameters: Annotated[IncidentListParameters, Query()]) -> Response:
    return read_view(
        request, parameters, lambda source: stream_csv(list_incidents(source, parameters), "incidents.csv")
    )


@router.get("/incident", include_in_schema=False)
def show_incident(request: Request, parameters: Annotated[IncidentParameters, Query()]) -> HTMLResponse:
    def build_context(source: ViewSource) -> TemplateContext:
        return {**dict(_build_response(source, parameters)), "scale": source.scale}

    return render_view(request, parameters, "incident", build_context)


@router.get("/api/incident")
def get_incident(request: Request, parameters: Annotated[IncidentParameters, Query()]) -> IncidentResponse:
    """The evidence of one incident, a page of its accounts, and the decisions on it."""
    return read_view(request, parameters, lambda source: _build_response(source, parameters))


@router.get("/api/incident.csv", **CSV_ROUTE)
def export_incident_accounts(
    request: Request, parameters: Annotated[IncidentParameters, Query()]
) -> Response:
    """A row per account."""

    def build_response(source: ViewSource) -> Response:
        find_incident_items(source, parameters.id)  # raises NotFoundError
        return stream_csv(list_incident_accounts(source, parameters.id, parameters), "accounts.csv")

    return read_view(request, parameters, build_response)


def _get_page(source: ViewSource, query: IncidentQuery) -> Page[Incident]:
    return list_incidents(source, query).get_page(query.page, query.per_page)


def _build_response(source: ViewSource, parameters: IncidentParameters) -> IncidentResponse:
    evidence = explain_incident(source, parameters.id, parameters.item)
    accounts = list_incident_accounts(source, parameters.id, parameters).get_page(
        parameters.page, parameters.per_page
    )
    return IncidentResponse(
        **dict(evidence),
        date=source.publication.date,
        accounts=accounts,
        account_summary=accounts.rows[0].summary,
        decisions=VerdictLog(source.publication.workspace).list_decisions(
            Subject.for_incident(parameters.id)
        ),
    )
