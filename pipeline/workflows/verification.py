"""Checks everything that a workspace stores."""

from pipeline.common.errors import RunError
from pipeline.config.workspace import Workspace
from pipeline.publications.integrity import verify_publication
from pipeline.publications.reader import list_publications
from pipeline.warehouse.verification import verify_warehouse


def find_damaged_files(workspace: Workspace) -> list[RunError]:
    """Return an error for each damaged file. Waits for a run, which would replace files during the check."""
    with workspace.lock():
        errors = verify_warehouse(workspace)
        for publication in list_publications(workspace):
            errors += verify_publication(publication)
    return errors
