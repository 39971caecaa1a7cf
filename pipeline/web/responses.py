"""Builds pages and JSON responses from a published date."""

import datetime as dt
import re
from collections.abc import Callable, Mapping
from contextlib import suppress

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import ChoiceLoader, PackageLoader

from pipeline.common.errors import NotFoundError, RunError, UsageError
from pipeline.moderation.log import VerdictLog
from pipeline.publications.cache import PublicationCache, ReadTransaction
from pipeline.report.rendering import create_environment
from pipeline.views.base import View
from pipeline.views.decisions import DecisionNotice, get_decision_notice
from pipeline.views.source import ViewSource
from pipeline.warehouse.manifest_cache import read_manifest_cache
from pipeline.web.parameters import DateParameters
from pipeline.web.urls import UrlBuilder

type TemplateContext = Mapping[str, object]
TRACKING_PARAMETER_PATTERN = re.compile(r"utm_\w+|\w+clid|mc_[ce]id|_ga")
templates = create_environment(
    ChoiceLoader([PackageLoader("pipeline.web"), PackageLoader("pipeline.report")])
)


class DatedResponse(View):
    date: dt.date


def get_cache(request: Request) -> PublicationCache:
    return request.app.state.cache


def create_source(transaction: ReadTransaction) -> ViewSource:
    return ViewSource(transaction.tables, transaction.publication)


def read_date[T](request: Request, parameters: DateParameters, function: Callable[[ReadTransaction], T]) -> T:
    if request.url.path.startswith("/api/"):
        _validate_parameter_names(request, parameters)
    return get_cache(request).read_date(parameters.date, function)


def read_view[T](request: Request, parameters: DateParameters, function: Callable[[ViewSource], T]) -> T:
    return read_date(request, parameters, lambda transaction: function(create_source(transaction)))


def render_page(
    request: Request,
    parameters: DateParameters,
    template: str,
    build_context: Callable[[ReadTransaction], TemplateContext],
) -> HTMLResponse:
    """Render templates/<template>.html. A context with a `problem` has the status 422."""

    def render_response(transaction: ReadTransaction) -> HTMLResponse:
        try:
            name, context = template, build_context(transaction)
            status = 422 if context.get("problem") else 200
        except NotFoundError as error:
            awaits_reviews = error.code in ("before_first_review", "item_unreviewed")
            name, context = "not_found", {"error": error, "awaits_reviews": awaits_reviews}
            status = 200 if awaits_reviews else 404
        layout = _build_layout_context(request, parameters, transaction)
        return HTMLResponse(templates.get_template(f"{name}.html").render({**layout, **context}), status)

    return read_date(request, parameters, render_response)


def render_view(
    request: Request,
    parameters: DateParameters,
    template: str,
    build_context: Callable[[ViewSource], TemplateContext],
) -> HTMLResponse:
    return render_page(
        request, parameters, template, lambda transaction: build_context(create_source(transaction))
    )


def _build_layout_context(
    request: Request, parameters: DateParameters, transaction: ReadTransaction
) -> TemplateContext:
    workspace, publication = transaction.workspace, transaction.publication
    stale_causes: list[str] = []
    with suppress(RunError, OSError):  # the pages also work without a readable warehouse
        if (manifest := read_manifest_cache(workspace.warehouse)).loads:
            stale_causes = publication.get_stale_causes(manifest)
    return {
        "report": workspace.settings.report,
        "date": transaction.date,
        "dates": [version.date for version in transaction.versions],
        "urls": UrlBuilder(request.url.path, parameters),
        "parameters": parameters,
        "principal": request.state.principal,
        "stale_causes": stale_causes,
        "skipped_files": publication.skipped_files,
        "notice": _find_notice(request, VerdictLog(workspace)),
    }


def _find_notice(request: Request, log: VerdictLog) -> DecisionNotice | None:
    """A verdict form redirects to its page with `decision`, which confirms it and offers the undo."""
    with suppress(ValueError, NotFoundError):
        return get_decision_notice(log, int(request.query_params.get("decision", "")))
    return None


def _validate_parameter_names(request: Request, parameters: DateParameters) -> None:
    for name in request.query_params:
        if name not in type(parameters).model_fields and not TRACKING_PARAMETER_PATTERN.fullmatch(name):
            raise UsageError(
                f"`{name[:80]}`: not a parameter of this URL. /api/openapi.json lists them.",
                code="unknown_parameter",
                key=name,
            )
