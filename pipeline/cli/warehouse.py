"""The commands that change or check the warehouse."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.options import WorkspaceOption, open_workspace
from pipeline.cli.terminal import print_line
from pipeline.common.errors import RunError
from pipeline.common.formatting import format_count


def load_files(
    force_reload: Annotated[
        bool, typer.Option("--again", help="Also read files that were loaded or unloaded.")
    ] = False,
    keep_old_readings: Annotated[
        bool, typer.Option("--keep-old-readings", help="Apply changed source settings to new files only.")
    ] = False,
    confirm_deletions: Annotated[
        bool, typer.Option("--confirm-deletions", help="Let a snapshot delete more than max_deleted.")
    ] = False,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Load what is new, without scoring."""
    from pipeline.warehouse.load import load_sources
    from pipeline.workflows.run import acquire_run_lock

    opened = open_workspace(workspace)
    with acquire_run_lock(opened):
        loads = load_sources(
            opened,
            force_reload=force_reload,
            keep_old_readings=keep_old_readings,
            confirm_deletions=confirm_deletions,
        )
    print(f"Loaded {sum(bool(load.checksum) for load in loads):,} new or changed files.")


def unload_files(
    loads: Annotated[list[str], typer.Argument(help="Load numbers or paths, as `status` shows them.")],
    workspace: WorkspaceOption = Path(),
) -> None:
    """Revert loads, and the deletions that they made."""
    from pipeline.warehouse.unload import revert_loads
    from pipeline.workflows.run import acquire_run_lock

    opened = open_workspace(workspace)
    with acquire_run_lock(opened):
        for reverted in revert_loads(opened, loads):
            print_line(f"Unloaded load {reverted.load_id}, {reverted.path}.")
    print("Such a file is skipped until it or its settings change. Next: `crowdcred backfill --stale`.")


def verify_workspace(workspace: WorkspaceOption = Path()) -> None:
    """Check the warehouse and the published dates against their checksums."""
    from pipeline.workflows.verification import find_damaged_files

    errors = find_damaged_files(open_workspace(workspace))
    for error in errors:
        print_line(str(error))
    if errors:
        message = f"Verification found {format_count(len(errors), 'problem')}."
        raise RunError(message, code="verification_failed", value=errors)
    print("The warehouse and the published dates are intact.")
