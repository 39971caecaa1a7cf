"""The command that starts Airflow, or runs one of Airflow's own commands."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.options import WorkspaceOption, open_workspace


def run_airflow(
    arguments: Annotated[
        list[str] | None,
        typer.Argument(metavar="[-- COMMAND...]", help="Run this Airflow command instead: -- dags list"),
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Default: `port` under [airflow], or 8080.")
    ] = None,
    directory: WorkspaceOption = Path(),
) -> None:
    """Start Airflow with this workspace's DAGs."""
    from pipeline.orchestration.launcher.home import AirflowHome
    from pipeline.orchestration.launcher.supervisor import Supervisor

    workspace = open_workspace(directory)
    supervisor = Supervisor(AirflowHome(workspace, port or workspace.settings.airflow.port))
    if arguments:
        supervisor.execute_command(arguments)
    supervisor.run_components(on_ready=lambda url: print(url, flush=True))
