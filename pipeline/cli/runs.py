"""The commands that compute or remove dates: run, nightly, score, backfill and unpublish."""

import datetime as dt
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from pipeline.cli.options import AsOf, WorkspaceOption, create_date_option, open_workspace, parse_date
from pipeline.cli.queue import print_run_result
from pipeline.common.errors import UsageError


def publish_report(as_of: AsOf = None, directory: WorkspaceOption = Path()) -> None:
    """Load what is new, then score and publish one date."""
    from pipeline.config.schedule import get_utc_date
    from pipeline.workflows.run import run_date

    workspace, date = open_workspace(directory), as_of or get_utc_date()
    run_date(workspace, date, on_published=partial(print_run_result, workspace, date))


def run_nightly(
    as_of: Annotated[
        dt.date | None, create_date_option("--as-of", help="The date to publish. Default: yesterday in UTC.")
    ] = None,
    directory: WorkspaceOption = Path(),
) -> None:
    """Publish yesterday, skip invalid files, and catch up on stale dates and missed nights."""
    from pipeline.config.schedule import DAY, get_utc_date
    from pipeline.workflows.nightly import run_night

    workspace, date = open_workspace(directory), as_of or get_utc_date() - DAY
    run_night(workspace, date, on_published=partial(print_run_result, workspace, date))


def write_scores(
    output_directory: Annotated[Path, typer.Option("--out", help="The directory for the Parquet tables.")],
    as_of: AsOf = None,
    directory: WorkspaceOption = Path(),
) -> None:
    """Load what is new, and write only the four score tables."""
    from pipeline.config.schedule import get_utc_date
    from pipeline.workflows.run import score_date

    print(*score_date(open_workspace(directory), as_of or get_utc_date(), output_directory), sep="\n")


def run_backfill(
    first: Annotated[dt.date | None, create_date_option("--from", help="The first date.")] = None,
    last: Annotated[dt.date | None, create_date_option("--to", help="The last date.")] = None,
    every: Annotated[Literal["day", "week", "month"], typer.Option(help="The step.")] = "day",
    stale: Annotated[
        bool, typer.Option("--stale", help="Publish the stale dates and missed nights.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Also recompute up-to-date dates.")] = False,
    directory: WorkspaceOption = Path(),
) -> None:
    """Publish a range of dates, or the stale ones."""
    if (first or last) if stale else not (first and last):
        raise UsageError("Give either --from and --to, or --stale.", code="conflicting_options")
    from pipeline.publications.reader import Publication
    from pipeline.workflows.backfill import build_date_range, plan_backfill, publish_dates
    from pipeline.workflows.run import refresh_comparisons
    from pipeline.workflows.sinks import sync_sinks

    workspace = open_workspace(directory)
    dates = build_date_range(first, last, every) if first and last else None
    for date in publish_dates(workspace, plan_backfill(workspace, dates, force)):
        print(Publication(workspace, date).page, flush=True)
    refresh_comparisons(workspace)
    sync_sinks(workspace)


def unpublish_dates(
    dates: Annotated[
        list[dt.date], typer.Argument(parser=parse_date, metavar="DATE...", help="Published dates.")
    ],
    directory: WorkspaceOption = Path(),
) -> None:
    """Delete published dates. Their reviews stay in the warehouse."""
    from pipeline.workflows.unpublish import remove_dates

    remove_dates(open_workspace(directory), dates)
    print(f"Unpublished {', '.join(map(str, sorted(set(dates))))}.")
