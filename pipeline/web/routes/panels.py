"""Selects, refines, downloads and saves panels."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from pipeline.common.errors import CrowdcredError, UsageError
from pipeline.config.panels import NamedPanel, PanelRequest
from pipeline.panels.choose import choose_panel
from pipeline.panels.models import GroupCover, Panel
from pipeline.panels.population import Population
from pipeline.panels.profiles.derived import load_population
from pipeline.panels.profiles.file import read_profiles
from pipeline.panels.selectors import pin_ranges
from pipeline.panels.serialization import format_csv, format_toml
from pipeline.publications.cache import ReadTransaction
from pipeline.publications.versions import PublicationReader, find_file_fingerprint
from pipeline.views.catalogue import find_catalogue_item
from pipeline.views.pagination import contains_words, paginate_rows
from pipeline.web.downloads import CSV_ROUTE, create_download
from pipeline.web.panel_parameters import MAX_SEATS, PanelPageParameters, PanelParameters, SavePanelForm
from pipeline.web.refinement import Refinement
from pipeline.web.responses import DatedResponse, TemplateContext, get_cache, read_date, render_page
from pipeline.web.urls import UrlBuilder
from pipeline.workflows.panels import save_named_panel

GROUPS_PER_PAGE = 20
MAX_CACHED_PANELS = 32
BYTE_ORDER_MARK = "\ufeff"  # spreadsheets need it to decode UTF-8
router = APIRouter()


class PanelResponse(DatedResponse):
    request: NamedPanel
    panel: Panel


@dataclass(frozen=True)
class PanelSelector:
    population: Population
    select_panel: Callable[[PanelRequest], Panel]  # caches its latest results


def get_selector(tables: PublicationReader, named: NamedPanel) -> PanelSelector:
    """Load the population once per date and profiles file."""
    workspace = tables.publication.workspace
    path = workspace.root / named.profiles if named.profiles else None

    def create_selector() -> PanelSelector:
        if path:
            population = read_profiles(path, named.edges, workspace.read_erased_ids())
        else:  # `tables` owns the selector, and must be freed without the cycle collector
            population = load_population(weakref.proxy(tables))
        return PanelSelector(population, lru_cache(MAX_CACHED_PANELS)(partial(choose_panel, population)))

    source = named.model_dump_json(include={"profiles", "edges"})
    return tables.get_or_load(("population", source, path and find_file_fingerprint(path)), create_selector)


def select_cached_panel(tables: PublicationReader, named: NamedPanel) -> Panel:
    return get_selector(tables, named).select_panel(named.request)


def _read_refinement(request: Request, parameters: PanelParameters) -> Refinement:
    """An erasure after the server's start frees that member's seat."""
    settings = get_cache(request).workspace.exclude_erased_ids().settings
    return Refinement.from_parameters(parameters, settings.panels)


def _build_saved_panel(request: Request, parameters: PanelParameters, refinement: Refinement) -> NamedPanel:
    """Validate the request, and replace its bucket names by their ranges on this date."""

    def pin_request(transaction: ReadTransaction) -> NamedPanel:
        tables, named = transaction.tables, refinement.request
        select_cached_panel(tables, named)
        return pin_ranges(get_selector(tables, named).population, named)

    return read_date(request, parameters, pin_request)


@router.get("/api/panel")
def get_panel(request: Request, parameters: Annotated[PanelParameters, Query()]) -> PanelResponse:
    """Selects a panel. A parameter replaces that setting of the named panel, and an empty one clears it."""

    def build_response(transaction: ReadTransaction) -> PanelResponse:
        named = _read_refinement(request, parameters).request
        panel = select_cached_panel(transaction.tables, named)
        return PanelResponse(date=transaction.date, request=named, panel=panel)

    return read_date(request, parameters, build_response)


@router.get("/api/panel.csv", **CSV_ROUTE)
def get_panel_csv(request: Request, parameters: Annotated[PanelParameters, Query()]) -> Response:
    """A row per member."""
    text = BYTE_ORDER_MARK + format_csv(get_panel(request, parameters).panel)
    return create_download(text, "panel.csv", "text/csv")


@router.get(
    "/api/panel.toml", response_class=Response, responses={200: {"content": {"application/toml": {}}}}
)
def get_panel_toml(request: Request, parameters: Annotated[PanelParameters, Query()]) -> Response:
    """The section of crowdcred.toml that selects this panel for every date."""
    refinement = _read_refinement(request, parameters)
    text = format_toml(refinement.suggested_name, _build_saved_panel(request, parameters, refinement))
    return create_download(text, "panel.toml", "application/toml")


@router.get("/panel", include_in_schema=False)
def show_panel(request: Request, parameters: Annotated[PanelPageParameters, Query()]) -> Response:
    if parameters.quota_group:
        limits = (parameters.quota_min.strip(), parameters.quota_max.strip())
        refinement = _read_refinement(request, parameters).set_quota(parameters.quota_group, *limits)
        view = parameters.model_dump(include={"group", "q", "show"}, exclude_defaults=True)
        return RedirectResponse(
            UrlBuilder("/panel", parameters).build_url("/panel", **refinement.parameters, **view), 303
        )
    return _render_panel_page(request, parameters, {})


@router.post("/panel", include_in_schema=False)
def save_panel(
    request: Request,
    parameters: Annotated[PanelPageParameters, Query()],
    form: Annotated[SavePanelForm, Form()],
) -> Response:
    """The security middleware has checked the origin and the token, as for every POST."""
    name = form.save_as.strip()
    try:
        panel = _build_saved_panel(request, parameters, _read_refinement(request, parameters))
        panel = panel.model_copy(update={"description": " ".join(form.description.split())})
        save_named_panel(get_cache(request).workspace, name, panel, overwrite=form.overwrite)
    except CrowdcredError as error:
        return _render_panel_page(request, parameters, {"problem": str(error), "form": form})
    url = UrlBuilder("/panel", parameters).build_url("/panel", name=name, saved=1)
    return RedirectResponse(f"{url}#saved", 303)


def _render_panel_page(
    request: Request, parameters: PanelPageParameters, extra: TemplateContext
) -> HTMLResponse:
    def build_context(transaction: ReadTransaction) -> TemplateContext:
        tables, refinement = transaction.tables, _read_refinement(request, parameters)
        if parameters.size:
            refinement = refinement.change_size(parameters.size)
        named = refinement.request
        columns = [] if named.profiles else tables.fetch_rows("panels/attribute_names")
        context: dict[str, object] = {
            "refinement": refinement,
            "item": named.item and find_catalogue_item(tables, named.item),
            "columns": [row["attribute"] for row in columns],
            "form": None,
        }
        try:
            panel = select_cached_panel(tables, named)
        except UsageError as error:  # the controls stay, so that the last click can be undone
            return context | {"panel": None, "problem": str(error)}
        context |= {"panel": panel, "replaceable": len(panel.members) <= MAX_SEATS}
        return {**context, **_build_group_context(panel, parameters), **extra}

    return render_page(request, parameters, "panel", build_context)


def _build_group_context(panel: Panel, parameters: PanelPageParameters) -> TemplateContext:
    groups = {"all": panel.groups, "covered": panel.covered, "uncovered": panel.uncovered}[parameters.show]
    matches = [group for group in groups if contains_words(parameters.q, group.name)]
    selected = panel.groups_by_name.get(parameters.group or "") or next(iter(matches or panel.groups), None)
    return {
        "groups": paginate_rows(matches, parameters.page, GROUPS_PER_PAGE),
        "selected_group": selected,
        "scopes": _list_scopes(selected, panel.groups) if selected else {},
    }


def _list_scopes(selected: GroupCover, groups: list[GroupCover]) -> dict[str, str]:
    """Map each selector that a control can apply to its label: the group, its property, its first word."""
    scopes = {selected.name: "This group"}
    properties = {group.property for group in groups}
    scopes.setdefault(selected.property, "Every group of")
    prefix = selected.property.partition(" ")[0]
    if prefix not in properties and sum(name.startswith(f"{prefix} ") for name in properties) > 1:
        scopes.setdefault(prefix, "Everything under")
    return scopes
