"""`crowdcred explain`: why a published score is what it is."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.options import AsJson, PublishedDate, WorkspaceOption, open_published
from pipeline.cli.renderers import explain as renderers
from pipeline.cli.terminal import print_view

app = typer.Typer(help="Why a score is what it is.", no_args_is_help=True)
Id = Annotated[str, typer.Argument(metavar="ID")]


@app.command("reviewer")
def show_reviewer(
    user_id: Id, as_of: PublishedDate = None, json: AsJson = False, workspace: WorkspaceOption = Path()
) -> None:
    """Whether to trust a reviewer, with their category shares, expertise, bias and noise."""
    from pipeline.views.reviewer import explain_reviewer
    from pipeline.views.source import open_view_source

    with open_view_source(open_published(workspace, as_of)) as source:
        print_view(explain_reviewer(source, user_id), renderers.print_reviewer, as_json=json)


@app.command("item")
def show_item(
    item_id: Id, as_of: PublishedDate = None, json: AsJson = False, workspace: WorkspaceOption = Path()
) -> None:
    """An item's scores and incidents, the expertise that its reviewers lack, and whom to ask next."""
    from pipeline.views.item import explain_item
    from pipeline.views.source import open_view_source

    with open_view_source(open_published(workspace, as_of)) as source:
        print_view(explain_item(source, item_id), renderers.print_item, as_json=json)


@app.command("group")
def show_group(
    user_ids: Annotated[list[str], typer.Argument(metavar="ID...")],
    as_of: PublishedDate = None,
    json: AsJson = False,
    workspace: WorkspaceOption = Path(),
) -> None:
    """EDiv and VDiv of any list of reviewers."""
    from pipeline.views.group import explain_group

    with open_published(workspace, as_of).open() as tables:
        print_view(explain_group(tables, user_ids), renderers.print_group, as_json=json)
