"""The workspaces that one Airflow serves, and the names of their DAGs, pools and assets."""

import os
import re
from dataclasses import dataclass

from pipeline.common.errors import UsageError
from pipeline.config.schedule import validate_schedule
from pipeline.config.workspace import Workspace

WORKSPACE_VARIABLE = "CROWDCRED_WORKSPACE"
NAMED_VARIABLE_PATTERN = re.compile(rf"{WORKSPACE_VARIABLE}_([A-Z0-9_]+)")


@dataclass(frozen=True)
class Deployment:
    """The workspace in CROWDCRED_WORKSPACE_<NAME>, or in CROWDCRED_WORKSPACE if `name` is empty."""

    name: str = ""

    @property
    def nightly_dag_id(self) -> str:
        return self._add_suffix("crowdcred_nightly")

    @property
    def backfill_dag_id(self) -> str:
        return self._add_suffix("crowdcred_backfill")

    @property
    def asset_name(self) -> str:
        return self._add_suffix("crowdcred_report")

    @property
    def pool(self) -> str:
        """It has one slot. Runs exclude each other anyway, and waiting for a slot cannot time out."""
        return self._add_suffix("crowdcred")

    def open_workspace(self) -> Workspace:
        variable = self._add_suffix(WORKSPACE_VARIABLE).upper()
        if not (root := os.environ.get(variable)):
            raise UsageError(
                f"Set {variable} to the directory with crowdcred.toml, for every Airflow component.",
                code="workspace_not_set",
                key=variable,
            )
        workspace = Workspace.open(root)
        validate_schedule(workspace)
        return workspace

    def _add_suffix(self, prefix: str) -> str:
        return f"{prefix}_{self.name}" if self.name else prefix


def list_deployments() -> list[Deployment]:
    """If no variable is set, return the unnamed deployment, so that its DAGs can show the error."""
    matches = filter(None, map(NAMED_VARIABLE_PATTERN.fullmatch, sorted(os.environ)))
    named = [Deployment(match[1].lower()) for match in matches]
    return named if named and not os.environ.get(WORKSPACE_VARIABLE) else [Deployment(), *named]
