"""The pages and the API of `crowdcred serve`."""

import json
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import httpx

from benchmarks.interfaces import Calls
from benchmarks.interfaces.subjects import Subjects
from benchmarks.web import build_url, start_server

PAGES = (
    *("/", "/suspects", "/incidents", "/incident", "/items", "/item", "/reviewers", "/reviewer", "/top"),
    *("/search", "/panel", "/verdicts", "/evaluation", "/sign-in", "/reports/latest/index.html"),
)


def list_routes(workspace: Path, subjects: Subjects) -> Calls:
    with ExitStack() as stack:
        servers = []
        yield "serve, until it is ready", lambda: servers.append(stack.enter_context(start_server(workspace)))
        [(client, _)] = servers
        yield from _list_get_routes(client, subjects)
        yield from _list_post_routes(client, subjects)


def _list_get_routes(client: httpx.Client, subjects: Subjects) -> Calls:
    """Every page, and every GET route of the OpenAPI document."""
    queries = {
        "reviewer": {"id": subjects.user_ids[:1]},
        "item": {"id": subjects.item_id},
        "incident": {"id": subjects.incident_ids},
        "search": {"q": subjects.item_id[:3]},
    }
    operations = client.get("/api/openapi.json").json()["paths"]
    for path in dict.fromkeys([*PAGES, *(path for path in operations if "get" in operations[path])]):
        parameters = queries.get(path.removeprefix("/api").removesuffix(".csv").split("/")[1], {})
        if all(parameters.values()) and "{" not in path:
            yield f"GET {path}", partial(_send_request, client, "GET", build_url(path, **parameters))


def _list_post_routes(client: httpx.Client, subjects: Subjects) -> Calls:
    subject = {"kind": "reviewer", "user_id": subjects.user_ids[0]}
    bodies = {
        "/api/verdicts": {"json": {"verdict": "fraud", "subjects": [subject]}},
        "/api/verdicts/undo": {"json": {"decision_id": 1}},
        "/verdicts": {"data": {"fraud": json.dumps(subject)}},
        "/verdicts/undo": {"data": {"decision_id": 3}},
        "/panel": {"data": {"save_as": "benchmark"}},
        "/sign-out": {},
    }
    for path, body in bodies.items():
        yield f"POST {path}", partial(_send_request, client, "POST", path, **body)
    yield "POST /sign-in, with an unknown token", partial(client.post, "/sign-in", data={"token": "unknown"})


def _send_request(client: httpx.Client, method: str, url: str, **body: object) -> None:
    response = client.request(method, url, **body)
    if response.is_error:
        response.raise_for_status()
