"""Assembles the application."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from pipeline.common.errors import CrowdcredError
from pipeline.moderation.tokens import TokenStore
from pipeline.publications.cache import PublicationCache
from pipeline.web.errors import STATUS_DESCRIPTIONS, ErrorResponse, handle_exception
from pipeline.web.routes import (
    assets,
    evaluation,
    incidents,
    items,
    panels,
    queue,
    reports,
    reviewers,
    search,
    top,
    verdicts,
)
from pipeline.web.security import sign_in
from pipeline.web.security.authentication import Authenticator
from pipeline.web.security.middleware import SecurityMiddleware
from pipeline.web.security.policy import AccessPolicy

ROUTE_MODULES = (
    queue,
    incidents,
    verdicts,
    search,
    reviewers,
    items,
    top,
    panels,
    evaluation,
    reports,
    assets,
)


def create_app(cache: PublicationCache, policy: AccessPolicy) -> FastAPI:
    # FastAPI's documentation pages load their scripts from the network, so they are disabled.
    app = FastAPI(
        title="crowdcred",
        version=version("crowdcred"),
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        responses={
            status: {"model": ErrorResponse, "description": description}
            for status, description in STATUS_DESCRIPTIONS.items()
        },
    )
    app.state.cache = cache
    for module in ROUTE_MODULES:
        app.include_router(module.router)
    for exception_type in (RequestValidationError, HTTPException, CrowdcredError, Exception):
        app.add_exception_handler(exception_type, handle_exception)
    app.state.authenticator = Authenticator(policy, TokenStore(cache.workspace))
    app.include_router(sign_in.router)
    app.add_middleware(SecurityMiddleware, authenticator=app.state.authenticator)
    return app
