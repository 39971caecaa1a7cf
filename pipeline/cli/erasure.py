"""The `forget` command."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.options import WorkspaceOption, open_workspace
from pipeline.cli.terminal import print_line
from pipeline.common.formatting import format_count


def forget_reviewers(
    user_ids: Annotated[list[str], typer.Argument(metavar="ID", help="The reviewers.")],
    allow_unknown: Annotated[
        bool,
        typer.Option("--allow-unknown", help="Accept ids that are not loaded, and block their later rows."),
    ] = False,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Erase reviewers from the warehouse, the verdicts, every published date and the sinks."""
    from pipeline.workflows import erasure

    result = erasure.forget_reviewers(open_workspace(workspace), user_ids, allow_unknown=allow_unknown)
    reviews, verdicts = (
        format_count(result.review_count, "review"),
        format_count(result.verdict_count, "verdict"),
    )
    print_line(f"Erased {reviews} and {verdicts}, and republished {format_count(result.date_count, 'date')}.")
    print_line("Later loads skip the rows of these ids.")
    for mention in result.mentions:
        effect = "crowdcred ignores it there" if mention.is_reference else "reports may quote that text"
        print_line(
            f"{mention.user_id} remains in {mention.path}, in {mention.location}. Remove it; {effect}."
        )
    for directory in result.skipped_directories:
        print_line(f"{directory} is unchanged, because it has dates of another warehouse. Check it yourself.")
    print_line("Your source files and backups are unchanged.")
    if result.sink_error:
        raise result.sink_error
