"""The command that writes to the sinks."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.options import WorkspaceOption, open_workspace


def sync_sinks(
    names: Annotated[list[str] | None, typer.Argument(help="Sink names. Default: all.")] = None,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Write the published dates to the sinks, for example after one has failed."""
    from pipeline.workflows import sinks

    sinks.sync_sinks(open_workspace(workspace), names or ())
