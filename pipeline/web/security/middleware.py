"""Checks every request before it is routed, and adds the security headers to every response."""

from urllib.parse import urlsplit

from fastapi import Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pipeline.common.errors import CrowdcredError
from pipeline.web.errors import create_error_response, handle_exception
from pipeline.web.security import sign_in
from pipeline.web.security.authentication import Authenticator

MAX_URL_BYTES = 32_768
MAX_BODY_BYTES = 2**20
SECURITY_HEADERS = {
    "Cache-Control": "no-store",  # an erased reviewer must not stay in a browser's cache
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; "
        "img-src 'self' data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # with no-referrer, forms would send `Origin: null`
    "X-Content-Type-Options": "nosniff",
}


class SecurityMiddleware:
    """Sets `request.state.principal`. Every POST is a write, so no route can omit the checks."""

    def __init__(self, app: ASGIApp, authenticator: Authenticator) -> None:
        self.app, self.authenticator = app, authenticator

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SECURITY_HEADERS)
            await send(message)

        response = None
        if scope["type"] == "http":
            request = Request(scope)
            try:
                response = self._validate_request(request) or await run_in_threadpool(
                    self._authorize_request, request
                )
            except CrowdcredError as error:  # the token store is unreadable
                response = handle_exception(request, error)
        await (response or self.app)(scope, receive, send_with_headers)

    def _validate_request(self, request: Request) -> Response | None:
        """Return an error response if the host, size, method or origin is not allowed."""
        headers, policy, is_post = request.headers, self.authenticator.policy, request.method == "POST"
        body_bytes = headers.get("content-length", "0")
        if not policy.is_allowed_host(headers.get("host", "")):
            status, message = 400, "The Host header is not a name of this server. Add it with --allow-host."
        elif len(request.scope["path"]) + len(request.scope["query_string"]) > MAX_URL_BYTES:
            status, message = 414, f"The URL exceeds {MAX_URL_BYTES:,} bytes. Send fewer parameters."
        elif request.method not in ("GET", "POST"):
            return create_error_response(request, 405, "Use GET or POST.", {"Allow": "GET, POST"})
        elif "transfer-encoding" in headers:
            status, message = 411, "A request body needs a Content-Length header."
        elif not body_bytes.isdecimal() or int(body_bytes) > (MAX_BODY_BYTES if is_post else 0):
            status, message = 413, f"A POST body may have {MAX_BODY_BYTES:,} bytes, and a GET has no body."
        elif is_post and not policy.is_same_origin(headers):
            status = 403
            message = (
                "The request came from another site, so nothing was changed. Behind a proxy, "
                "give the public name and port with --allow-host."
            )
        else:
            return None
        return create_error_response(request, status, message)

    def _authorize_request(self, request: Request) -> Response | None:
        """Return a response, unless the sender may continue to the route."""
        if request.scope["path"] in (sign_in.SIGN_IN_PATH, sign_in.SIGN_OUT_PATH):
            return None
        is_api, is_post = request.scope["path"].startswith("/api/"), request.method == "POST"
        if not is_post and "token" in request.query_params and self.authenticator.is_token_required(request):
            response = sign_in.sign_in(
                request, request.query_params["token"], sign_in.get_url_without_token(request)
            )
            if response.status_code != 401 or not is_api:
                return response
        request.state.principal = principal = self.authenticator.authenticate_request(request)
        if principal is None and is_api:
            message = "The token is missing, wrong or revoked. Send it as `Authorization: Bearer TOKEN`."
            return create_error_response(request, 401, message, sign_in.CHALLENGE)
        if principal is None and is_post:
            return sign_in.render_sign_in_page(
                _get_referring_url(request), error="Nothing was saved, because you are signed out."
            )
        if principal is None:
            return sign_in.render_sign_in_page(sign_in.get_url_without_token(request))
        if is_post and not principal.can_write:
            message = "This token is read-only. `crowdcred token create NAME` creates a moderator's token."
            return create_error_response(request, 403, message)
        return None


def _get_referring_url(request: Request) -> str:
    """Return the path and query of the page that sent a form."""
    try:
        return urlsplit(request.headers.get("referer", "/"))._replace(scheme="", netloc="").geturl()
    except ValueError:
        return "/"
