"""The `verdict` commands: record, undo, list and export moderators' decisions."""

import datetime as dt
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pipeline.cli.options import AsJson, PublishedDate, WorkspaceOption, open_workspace
from pipeline.cli.terminal import print_json, print_line, print_table
from pipeline.common.formatting import format_count

if TYPE_CHECKING:
    from pipeline.moderation.models import Decision, Subject, Verdict

VerdictArgument = Annotated[Literal["fraud", "genuine"], typer.Argument(metavar="fraud|genuine")]
NoteOption = Annotated[str, typer.Option(help="The reason, which is kept in the log.")]
ModeratorOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Who decided. Default: the operating system's user.")
]

app = typer.Typer(
    help="Record what is fraud and what is genuine. The next run applies it.", no_args_is_help=True
)


@app.command("incident")
def decide_incidents(
    incident_ids: Annotated[list[str], typer.Argument(metavar="ID")],
    verdict: VerdictArgument,
    note: NoteOption = "",
    moderator: ModeratorOption = None,
    as_of: PublishedDate = None,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Decide on the reviews that incidents contain."""
    from pipeline.moderation.models import Subject

    _record_decision(workspace, map(Subject.for_incident, incident_ids), verdict, note, moderator, as_of)


@app.command("reviewer")
def decide_reviewers(
    user_ids: Annotated[list[str], typer.Argument(metavar="ID")],
    verdict: VerdictArgument,
    note: NoteOption = "",
    moderator: ModeratorOption = None,
    as_of: PublishedDate = None,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Decide on accounts, with all their past and future reviews."""
    from pipeline.moderation.models import Subject

    _record_decision(workspace, map(Subject.for_reviewer, user_ids), verdict, note, moderator, as_of)


@app.command("review")
def decide_reviews(
    user_id: Annotated[str, typer.Argument(metavar="USER_ID")],
    item_ids: Annotated[list[str], typer.Argument(metavar="ITEM_ID")],
    verdict: VerdictArgument,
    note: NoteOption = "",
    moderator: ModeratorOption = None,
    as_of: PublishedDate = None,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Decide on one account's reviews of some items."""
    from pipeline.moderation.models import Subject

    subjects = [Subject.for_review(user_id, item_id) for item_id in item_ids]
    _record_decision(workspace, subjects, verdict, note, moderator, as_of)


@app.command("undo")
def undo_decision(
    decision_id: Annotated[int, typer.Argument(metavar="DECISION", help="An id from `verdict list`.")],
    moderator: ModeratorOption = None,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Undo a decision. Its subjects return to their previous verdicts."""
    from pipeline.moderation.models import get_local_username
    from pipeline.workflows import verdicts

    decision = verdicts.undo_decision(
        open_workspace(workspace), decision_id, moderator=moderator or get_local_username()
    )
    print_line(f"Undid decision {decision_id} ({decision.verdict}: {_format_subjects(decision)}).")


@app.command("list")
def list_decisions(
    limit: Annotated[int | None, typer.Option(min=1, help="Show only the newest decisions.")] = None,
    as_json: AsJson = False,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Show the log of decisions, newest first."""
    from pipeline.moderation.log import VerdictLog

    decisions = VerdictLog(open_workspace(workspace)).list_decisions(limit=limit)
    if as_json:
        print_json([decision.model_dump(mode="json") for decision in decisions])
    elif not decisions:
        print_line("No decisions have been recorded.")
    else:
        headings = [">Decision", "Time (UTC)", "Moderator", "Verdict", "Subject", "Note", "Undone"]
        print_table(headings, map(_format_row, decisions))


@app.command("export")
def export_verdicts(workspace: WorkspaceOption = Path()) -> None:
    """Print the verdicts in force as CSV, which [verdicts] can load."""
    from pipeline.moderation.export import format_verdicts_csv

    sys.stdout.write(format_verdicts_csv(open_workspace(workspace)))


def _record_decision(
    directory: Path,
    subjects: Iterable[Subject],
    verdict: Verdict,
    note: str,
    moderator: str | None,
    date: dt.date | None,
) -> None:
    from pipeline.moderation.models import get_local_username
    from pipeline.workflows.verdicts import record_verdict

    moderator = moderator or get_local_username()
    decision = record_verdict(
        open_workspace(directory), subjects, verdict, moderator=moderator, note=note, date=date
    )
    print_line(f"Recorded decision {decision.decision_id} ({verdict}: {_format_subjects(decision)}).")
    print_line(f"The next run applies it. To undo it: crowdcred verdict undo {decision.decision_id}")


def _format_row(decision: Decision) -> list[object]:
    undo = f"by {decision.undone_by}, {decision.undone_at:%Y-%m-%d %H:%M}" if decision.undone_at else ""
    return [
        decision.decision_id,
        f"{decision.decided_at:%Y-%m-%d %H:%M}",
        decision.moderator,
        decision.verdict,
        _format_subjects(decision),
        decision.note,
        undo,
    ]


def _format_subjects(decision: Decision) -> str:
    match decision.subjects:
        case []:
            return "an erased reviewer"
        case [subject]:
            return str(subject)
        case subjects:
            return f"{subjects[0]} and {format_count(len(subjects) - 1, 'other')}"
