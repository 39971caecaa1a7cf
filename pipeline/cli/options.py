"""Options that several commands share."""

import datetime as dt
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from pipeline.config.workspace import Workspace
    from pipeline.publications.reader import Publication


def parse_date(text: str) -> dt.date:
    try:
        date = dt.date.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a date such as 2024-01-15") from None
    if not 1000 <= date.year <= 9998:
        raise typer.BadParameter("the year must be between 1000 and 9998")
    return date


def create_date_option(*names: str, help: str) -> typer.models.OptionInfo:
    return typer.Option(*names, parser=parse_date, metavar="DATE", help=help)


WorkspaceOption = Annotated[Path, typer.Option("--workspace", help="The directory with crowdcred.toml.")]
AsOf = Annotated[
    dt.date | None, create_date_option("--as-of", help="Count reviews up to this day. Default: today in UTC.")
]
PublishedDate = Annotated[
    dt.date | None, create_date_option("--as-of", help="A published date. Default: the newest.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def open_workspace(directory: Path) -> Workspace:
    from pipeline.config.workspace import Workspace

    return Workspace.open(directory)


def open_published(directory: Path, date: dt.date | None) -> Publication:
    from pipeline.publications.reader import get_publication

    return get_publication(open_workspace(directory), date)
