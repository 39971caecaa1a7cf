"""Runs the application on Uvicorn."""

import signal
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from pipeline.common.errors import RunError
from pipeline.config.workspace import Workspace
from pipeline.publications.cache import PublicationCache
from pipeline.web.app import create_app
from pipeline.web.preloading import keep_preloaded
from pipeline.web.security.middleware import MAX_URL_BYTES
from pipeline.web.security.policy import AccessPolicy


def run_server(
    workspace: Workspace, policy: AccessPolicy, port: int, report_url: Callable[[str], None]
) -> None:
    # Uvicorn raises SIGTERM again after its shutdown. As an exception, it lets temporary files be removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    cache = PublicationCache(workspace)
    server = uvicorn.Server(build_server_config(cache, policy))
    with create_listener(policy.host, port) as listener, suppress(KeyboardInterrupt), keep_preloaded(cache):
        host = f"[{policy.host}]" if ":" in policy.host else policy.host
        report_url(f"http://{host}:{listener.getsockname()[1]}/")
        server.run([listener])


def build_server_config(cache: PublicationCache, policy: AccessPolicy) -> uvicorn.Config:
    return uvicorn.Config(
        create_app(cache, policy),
        http="h11",  # which limits the size of a request's head
        h11_max_incomplete_event_size=4 * MAX_URL_BYTES,
        ws="none",
        log_level="warning",
        access_log=False,  # URLs contain ids and tokens
        server_header=False,
        timeout_graceful_shutdown=5,
    )


def create_listener(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise RunError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --port or --host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a short response waits 40 ms
    return listener
