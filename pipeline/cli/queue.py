"""`crowdcred queue` and `crowdcred top`."""

import datetime as dt
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.cli.options import AsJson, PublishedDate, WorkspaceOption, open_published
from pipeline.cli.renderers.queue import print_queue, print_queue_summary, print_top_items
from pipeline.cli.terminal import print_view
from pipeline.common.errors import RunError

if TYPE_CHECKING:
    from pipeline.config.workspace import Workspace

DEFAULT_LIMIT, SUMMARY_LIMIT = 20, 3


def show_queue(
    limit: Annotated[
        int | None,
        typer.Option(
            min=1, max=10**9, help=f"The length of each list. Default: {DEFAULT_LIMIT}, or all with --json."
        ),
    ] = None,
    as_of: PublishedDate = None,
    json: AsJson = False,
    workspace: WorkspaceOption = Path(),
) -> None:
    """List the incidents and accounts that await a verdict."""
    from pipeline.views.queue import get_queue
    from pipeline.views.source import open_view_source

    with open_view_source(open_published(workspace, as_of)) as source:
        print_view(get_queue(source, limit or (None if json else DEFAULT_LIMIT)), print_queue, as_json=json)


def print_run_result(workspace: Workspace, date: dt.date, page: Path) -> None:
    """Print what needs attention on `date`, then the path of its report."""
    from pipeline.publications.reader import get_publication
    from pipeline.views.queue import get_queue
    from pipeline.views.source import open_view_source

    # The retention policy may already have pruned the date, and the run has succeeded all the same.
    with suppress(RunError), open_view_source(get_publication(workspace, date)) as source:
        print_queue_summary(get_queue(source, SUMMARY_LIMIT))
    print(page)


def show_top_items(
    category: Annotated[str | None, typer.Option(help="A category at any level. Default: all items.")] = None,
    min_reviews: Annotated[int, typer.Option(min=0, max=10**12, help="Omit items with fewer reviews.")] = 1,
    limit: Annotated[int, typer.Option(min=1, max=1000, help="The number of items.")] = DEFAULT_LIMIT,
    as_of: PublishedDate = None,
    json: AsJson = False,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Rank items by the lower bound of their score's interval."""
    from pipeline.views.source import open_view_source
    from pipeline.views.top import TopQuery, rank_items

    query = TopQuery(category=category, min_reviews=min_reviews, per_page=limit)
    with open_view_source(open_published(workspace, as_of)) as source:
        print_view(rank_items(source, query), print_top_items, as_json=json)
