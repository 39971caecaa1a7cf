"""The sign-in page, and the routes that start and end a session."""

import re
from typing import Annotated
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from pipeline.web.responses import templates
from pipeline.web.security.authentication import Authenticator

SIGN_IN_PATH, SIGN_OUT_PATH = "/sign-in", "/sign-out"
CHALLENGE = {"WWW-Authenticate": "Bearer"}
# Browsers read "//host" and "/\host" as another site, and drop tabs and line breaks first.
LOCAL_URL_PATTERN = re.compile(r"/(?![/\\])[!-~]*")

router = APIRouter(include_in_schema=False)


@router.get(SIGN_IN_PATH)
def show_sign_in_page(request: Request, next_url: Annotated[str, Query(alias="next")] = "/") -> Response:
    if _get_authenticator(request).authenticate_request(request):
        return _redirect_locally(next_url)
    return render_sign_in_page(next_url, status=200)


@router.post(SIGN_IN_PATH)
def sign_in(
    request: Request,
    token: Annotated[str, Form()] = "",
    next_url: Annotated[str, Form(alias="next")] = "/",
) -> Response:
    response = _redirect_locally(next_url)
    if _get_authenticator(request).start_session(request, response, token):
        return response
    return render_sign_in_page(next_url, error="That token is wrong, or it has been revoked.")


@router.post(SIGN_OUT_PATH)
def sign_out(request: Request) -> Response:
    response = _redirect_locally(SIGN_IN_PATH)
    _get_authenticator(request).end_session(request, response)
    return response


def render_sign_in_page(next_url: str, *, error: str = "", status: int = 401) -> Response:
    page = templates.get_template("sign_in.html").render(next_url=next_url, error=error)
    return HTMLResponse(page, status, CHALLENGE if status == 401 else None)


def get_url_without_token(request: Request) -> str:
    query = urlencode([pair for pair in request.query_params.multi_items() if pair[0] != "token"])
    path = "/" + quote(request.scope["path"].lstrip("/"))
    return f"{path}?{query}" if query else path


def _redirect_locally(url: str) -> Response:
    return RedirectResponse(url if LOCAL_URL_PATTERN.fullmatch(url) else "/", 303)


def _get_authenticator(request: Request) -> Authenticator:
    return request.app.state.authenticator
