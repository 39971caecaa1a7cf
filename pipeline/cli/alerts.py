"""The `alerts` commands: test the destinations, and retry failed deliveries."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from pipeline.cli.options import WorkspaceOption, open_workspace
from pipeline.common.errors import CrowdcredError, UsageError
from pipeline.common.logging import log

if TYPE_CHECKING:
    from pipeline.config.workspace import Workspace

app = typer.Typer(help="Send the alerts of [alerts] without a run.", no_args_is_help=True)


@app.command("test")
def send_test_alert(workspace: WorkspaceOption = Path()) -> None:
    """Send a test message to every destination."""
    from pipeline.workflows import alerts

    _raise_errors(alerts.send_test_alert(_open_alerting_workspace(workspace)))


@app.command("send")
def send_pending_alerts(workspace: WorkspaceOption = Path()) -> None:
    """Send the incidents and failed runs that a destination has not received."""
    from pipeline.workflows import alerts

    _raise_errors(alerts.send_pending_alerts(_open_alerting_workspace(workspace)))
    print("No alert is pending.")


def _open_alerting_workspace(directory: Path) -> Workspace:
    workspace = open_workspace(directory)
    if not workspace.settings.alerts.urls:
        raise UsageError(
            'There is no destination. Add `urls = ["..."]` under [alerts] in crowdcred.toml.',
            code="missing",
            key="alerts.urls",
        )
    return workspace


def _raise_errors(errors: list[CrowdcredError]) -> None:
    """Log all errors but the last, and raise that one."""
    for error in errors[:-1]:
        log.error("Error: %s", error)
    if errors:
        raise errors[-1]
