"""`crowdcred init`: writes a crowdcred.toml for the given files."""

import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pipeline.cli.options import WorkspaceOption
from pipeline.cli.terminal import print_line
from pipeline.common.errors import UsageError
from pipeline.common.logging import log

if TYPE_CHECKING:
    from pipeline.sources.discovery.options import InitOptions
    from pipeline.sources.discovery.proposal import Proposal

ScaleOption = tuple[float, float] | None
RepeatedOption = list[str] | None


def init(
    locations: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="Files, directories, s3:// URLs or one database URL."),
    ],
    scale: Annotated[
        ScaleOption, typer.Option(metavar="LOW HIGH", help="The lowest and highest rating.")
    ] = None,
    reference_scale: Annotated[
        ScaleOption, typer.Option(metavar="LOW HIGH", help="The same for the reference.")
    ] = None,
    column: Annotated[
        RepeatedOption,
        typer.Option(metavar="NAME=COLUMN", help="Map a column, as in rating=Sterne. Repeatable."),
    ] = None,
    header: Annotated[
        RepeatedOption,
        typer.Option(metavar="NAME,NAME,...", help="The columns of a file without a header. Repeatable."),
    ] = None,
    date_order: Annotated[
        Literal["day-first", "month-first", "year-first"] | None, typer.Option(help="How to read 01/02/24.")
    ] = None,
    date_format: Annotated[str | None, typer.Option(help="A strptime format, such as %y%m%d.")] = None,
    encoding: Annotated[
        RepeatedOption,
        typer.Option(metavar="[FILE=]NAME", help="The encoding of one file or of all. Repeatable."),
    ] = None,
    rating_value: Annotated[
        RepeatedOption, typer.Option(metavar="WORD=NUMBER", help="A rating written as a word. Repeatable.")
    ] = None,
    anonymous: Annotated[
        RepeatedOption, typer.Option(metavar="ID", help="A user_id that all guests share. Repeatable.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing crowdcred.toml.")] = False,
    keep_loaded: Annotated[
        bool, typer.Option("--keep-loaded", help="Combine the files with other data that is already loaded.")
    ] = False,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Inspect the files and write a commented crowdcred.toml."""
    from pipeline.config.workspace import SETTINGS_FILE
    from pipeline.workflows.init import initialize_workspace

    columns: dict[str, list[str]] = {}
    for name, _, source_name in (pair.partition("=") for pair in column or ()):
        columns.setdefault(name, []).append(source_name)
    options = _validate_options(
        scale=scale,
        reference_scale=reference_scale,
        column=columns,
        header=[[name.strip() for name in names.split(",")] for names in header or ()],
        date_order=date_order,
        date_format=date_format,
        encoding=dict(pair.rpartition("=")[::2] for pair in encoding or ()),
        rating_value=dict(pair.rpartition("=")[::2] for pair in rating_value or ()),
        anonymous=anonymous or [],
    )
    log.setLevel(logging.ERROR)  # the proposal repeats the reader's warnings
    command = ["crowdcred", *sys.argv[1:]]
    while True:
        try:
            proposal = initialize_workspace(
                workspace, locations, options, command, force=force, keep_loaded=keep_loaded
            )
            break
        except UsageError as error:
            options = _ask_for_option(error, options)
    _print_proposal(proposal)
    workspace_option = "" if workspace == Path() else f" --workspace {workspace}"
    print_line(f"\nWrote {workspace / SETTINGS_FILE}. Next: crowdcred run{workspace_option}")


def _validate_options(**values: object) -> InitOptions:
    from pydantic import ValidationError

    from pipeline.sources.discovery.options import InitOptions

    try:
        return InitOptions.model_validate(values)
    except ValidationError as error:
        details = error.errors()[0]
        option = f"--{details['loc'][0]}".replace("_", "-")
        message = f"{option}: {details['msg'].removeprefix('Value error, ')}."
        raise UsageError(message, code="invalid_option", key=option) from None


def _ask_for_option(error: UsageError, options: InitOptions) -> InitOptions:
    """On a terminal, ask for the option that resolves `error`. Otherwise, or without an answer, raise it."""
    questions = {
        "unmapped_column": f"Which column is {error.key}?",
        "missing_header": "Which names do the columns have, separated by commas?",
        "ambiguous_date_order": "Is the order day-first, month-first or year-first?",
    }
    if error.code not in questions or not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise error
    typer.echo(
        "".join(character for character in str(error) if character.isprintable() or character == "\n"),
        err=True,
    )
    answer = typer.prompt(
        f"\n{questions[error.code]} (Enter cancels)", default="", show_default=False, err=True
    ).strip()
    if not answer:
        raise UsageError("Cancelled. No file was written.", code="cancelled")
    updates: dict[str, dict[str, object]] = {
        "unmapped_column": {"column": options.column | {str(error.key): [answer]}},
        "missing_header": {"header": [[name.strip() for name in answer.split(",")]]},
        "ambiguous_date_order": {"date_order": answer},
    }
    return _validate_options(**options.model_dump() | updates[error.code])


def _print_proposal(proposal: Proposal) -> None:
    from pipeline.sources.discovery.section import format_setting

    for section in proposal.sections:
        print_line(f"[{section.kind}] {', '.join(section.summary)}")
        for key, value in section.settings.items():
            print_line(f"  {format_setting(key, value)}")
    warnings = [
        f"[{section.kind}] {warning}" for section in proposal.sections for warning in section.warnings
    ]
    catalogues = (section for section in proposal.sections if section.kind == "items")
    if all(section.settings.get("columns", {}).get("categories") == "" for section in catalogues):
        warnings.append("No file has item_id and categories. Diversity and expertise need them (--column).")
    for heading, lines in (
        ("Left out", proposal.skipped_files),
        ("Please check", [*warnings, *proposal.notes]),
    ):
        if lines:
            print_line(f"\n{heading}:" + "".join(f"\n  {line}" for line in lines))
