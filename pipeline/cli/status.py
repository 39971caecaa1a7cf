"""`crowdcred status`: loads, rejected rows, published and stale dates, and a health check."""

import datetime as dt
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.cli.options import AsJson, WorkspaceOption, open_workspace
from pipeline.cli.terminal import print_json, print_line, print_table
from pipeline.common.formatting import format_count, format_number

if TYPE_CHECKING:
    from pipeline.config.workspace import Workspace
    from pipeline.views.status import WorkspaceStatus
    from pipeline.warehouse.manifest import Load

MAX_LISTED = 10


def show_status(
    all_loads: Annotated[bool, typer.Option("--loads", help="List every load, not only the newest.")] = False,
    all_rejects: Annotated[
        bool, typer.Option("--rejects", help="List every rejected row with its text.")
    ] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Only exit with 1 if the last run failed or a night is late.")
    ] = False,
    as_json: AsJson = False,
    directory: WorkspaceOption = Path(),
) -> None:
    """Show the loads, rejected rows, and published and stale dates."""
    from pydantic_core import to_jsonable_python

    from pipeline.views.status import get_workspace_status
    from pipeline.warehouse.rejects import read_rejected_rows

    workspace = open_workspace(directory)
    if check:
        return _check_health(workspace, as_json)
    status = get_workspace_status(workspace)
    rejects = read_rejected_rows(workspace, None if all_rejects else MAX_LISTED)
    if as_json:
        return print_json(to_jsonable_python(vars(status) | {"rejects": rejects}))

    _print_loads(status.loads, all_loads)
    if rejects:
        print_line("\nRejected rows" + ("" if all_rejects else " (--rejects lists all, with their text)"))
    for row in rejects:
        text = f": {row['raw']!r}" if all_rejects else ""
        print_line(f"  {row['path']}, line {row['line']}: {row['reason']}{text}")
    if status.waiting:
        print_line(f"\nNot loaded yet: {_format_list(status.waiting)}")
    if status.skipped_files:
        print_line("\nSkipped by the last load, so their data is missing:")
    for file in status.skipped_files:
        print_line(f"  {file.path}: {file.message}")
    if status.future_reviews:
        print_line(f"\nReviews dated after today, which no date includes yet: {status.future_reviews:,}")
    _print_dates(status)


def _check_health(workspace: Workspace, as_json: bool) -> None:
    from pipeline.views.status import find_health_problems

    problems = find_health_problems(workspace, dt.datetime.now(dt.UTC))
    if as_json:
        print_json({"healthy": not problems, "problems": [vars(problem) for problem in problems]})
    else:
        print_line("\n".join(f"{problem.code.upper()}: {problem.message}" for problem in problems) or "OK")
    raise typer.Exit(1 if problems else 0)


def _print_loads(loads: list[Load], all_loads: bool) -> None:
    from pipeline.warehouse.manifest import ROW_OUTCOMES, State, format_row_counts

    if not loads:
        print_line("Nothing is loaded yet.")
        return
    active_loads = [load for load in loads if load.state == State.LOADED]
    for source in dict.fromkeys(load.source for load in active_loads):
        print_line(f"{source}: {format_row_counts([load for load in active_loads if load.source == source])}")
    print_line()
    rare_names = [name for name in (*ROW_OUTCOMES[3:], "absent") if any(getattr(x, name) for x in loads)]
    count_names = ["read", *ROW_OUTCOMES[:3], *rare_names]
    print_table(
        [">Load", "File", "When (UTC)", *(f">{name.title()}" for name in count_names), "State"],
        [
            [
                load.load_id,
                load.path,
                load.loaded_at[:16].replace("T", " "),
                *(format_number(getattr(load, name)) for name in count_names),
                load.state,
            ]
            for load in (loads if all_loads else loads[-MAX_LISTED:])
        ],
    )
    if len(loads) > MAX_LISTED and not all_loads:
        print_line(f"These are the newest; --loads lists all {len(loads):,}.")


def _print_dates(status: WorkspaceStatus) -> None:
    date_count = format_count(len(status.published), "date")
    print_line(f"\nPublished: {date_count}. {_format_list(status.published)}".rstrip())
    if status.future_dates:
        print_line(f"In the future: {_format_list(status.future_dates)}. Remove with `crowdcred unpublish`.")
    if status.last_run and not status.last_run.succeeded:
        print_line(f"The last run, for {status.last_run.date}, failed ({status.last_run.error_code}).")
    if status.missing:
        print_line(f"Missed nights: {_format_list(status.missing)}. Run `crowdcred backfill --stale`.")
    print_line("Stale: " + ("run `crowdcred backfill --stale` for these" if status.stale else "none"))
    for date, causes in status.stale.items():
        print_line(f"  {date}  {', '.join(causes)}")


def _format_list(values: Sequence[object]) -> str:
    """Join at most MAX_LISTED values: the first, an ellipsis, and the last ones."""
    listed = values if len(values) <= MAX_LISTED else [values[0], "…", *values[2 - MAX_LISTED :]]
    return ", ".join(map(str, listed))
