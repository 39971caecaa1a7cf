"""The command that starts the web app."""

import os
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.options import WorkspaceOption, open_workspace


def start_server(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    token: Annotated[
        str | None,
        typer.Option(help="A shared read-only token; see also `crowdcred token`. Default: $CROWDCRED_TOKEN."),
    ] = None,
    allowed_hosts: Annotated[
        list[str] | None,
        typer.Option("--allow-host", metavar="NAME", help="Another name of this server, such as a proxy's."),
    ] = None,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Open the web app over the published dates."""
    from pipeline.web.security.policy import AccessPolicy

    # Typer's `envvar` would treat an empty variable as unset, and serve without a token.
    shared_token = os.environ.get("CROWDCRED_TOKEN") if token is None else token
    policy, opened = AccessPolicy(host, shared_token, tuple(allowed_hosts or ())), open_workspace(workspace)
    from pipeline.web import server

    server.run_server(opened, policy, port, report_url=lambda url: print(url, flush=True))
