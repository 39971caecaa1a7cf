"""Serves a workspace's reports from Airflow's API server, to users who may read its nightly DAG."""

import datetime as dt
import re
from pathlib import Path

from airflow.api_fastapi.core_api.security import requires_access_dag
from fastapi import Depends, FastAPI, HTTPException
from fastapi.responses import FileResponse

from pipeline.common.errors import CrowdcredError
from pipeline.config.workspace import Workspace
from pipeline.orchestration.deployments import list_deployments
from pipeline.publications.paths import INDEX_PAGE, PUBLIC_FILE_PATTERN
from pipeline.publications.reader import get_publication

# The pages share Airflow's origin, so they may run no script.
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; img-src 'self' data:; style-src 'unsafe-inline'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

app = FastAPI(openapi_url=None)


@app.get("/{dag_id}/{path:path}", dependencies=[Depends(requires_access_dag("GET"))])
def get_report_file(dag_id: str, path: str) -> FileResponse:
    deployment = next((other for other in list_deployments() if other.nightly_dag_id == dag_id), None)
    try:
        file = deployment and _find_public_file(deployment.open_workspace(), path)
    except (CrowdcredError, ValueError) as error:
        raise HTTPException(404, str(error)) from None
    if not (file and file.is_file() and file.resolve() == file):
        raise HTTPException(404, "The reports have no such file.")
    return FileResponse(file, headers=HEADERS)


def _find_public_file(workspace: Workspace, path: str) -> Path | None:
    if path == INDEX_PAGE:
        return workspace.reports / path
    date, _, name = path.partition("/")
    if not re.fullmatch(PUBLIC_FILE_PATTERN, name, re.ASCII):
        return None
    return get_publication(workspace, dt.date.fromisoformat(date)).directory / name
