"""The queue and the top items as text."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pipeline.cli.terminal import escape_control_characters, print_line, print_table
from pipeline.common.formatting import format_count, format_number, format_signed

if TYPE_CHECKING:
    from pipeline.views.incidents import Incident
    from pipeline.views.queue import Queue
    from pipeline.views.top import TopItems


def print_queue(queue: Queue) -> None:
    print_line(queue.headline)
    if queue.incidents:
        print_line()
        print_incidents(queue.incidents)
        _print_remainder(queue.n_incidents - len(queue.incidents))
    if queue.reviewers:
        print_line()
        print_table(
            ["Reviewer", ">Effect", ">Risk", ">Reviews", "Reasons"],
            [
                [
                    row.user_id,
                    format_number(row.score_effect, 2),
                    format_number(row.risk, 2),
                    format_number(row.n_reviews),
                    row.reasons,
                ]
                for row in queue.reviewers
            ],
        )
        _print_remainder(queue.n_reviewers - len(queue.reviewers))
    if queue.incidents or queue.reviewers:
        print_line("\nEffects are in rating points. `crowdcred serve` shows the evidence.")
        print_line("To decide: crowdcred verdict incident|reviewer ID fraud|genuine")


def print_incidents(incidents: Sequence[Incident]) -> None:
    print_table(
        ["Incident", "Status", "Kind", "Item", ">Accounts", ">Effect", "When"],
        [
            [
                incident.incident_id,
                incident.change if incident.status == "open" and incident.change else incident.status,
                incident.kind,
                _format_items(incident),
                format_number(incident.n_accounts),
                format_signed(incident.score_effect, 2),
                incident.period,
            ]
            for incident in incidents
        ],
    )


def print_queue_summary(queue: Queue) -> None:
    """Print to standard error, so that the standard output of `run` remains the report's path."""
    lines = [f"Needs attention: {queue.headline}"]
    lines += [
        f"  {incident.change or 'open'} {incident.kind} {incident.incident_id} on {_format_items(incident)}: "
        f"{format_count(incident.n_accounts, 'account')}, {format_signed(incident.score_effect, 2)} points"
        for incident in queue.incidents
    ]
    lines += [f"  account {row.user_id}: risk {row.risk:.2f}; {row.reasons}" for row in queue.reviewers]
    lines.append("`crowdcred queue` lists them all, and `crowdcred serve` shows the evidence.")
    text = "\n".join(lines) if queue.incidents or queue.reviewers else queue.headline
    print(escape_control_characters(text), file=sys.stderr)


def print_top_items(top: TopItems) -> None:
    if not top.items.rows:
        print_line("No item passes these filters.")
        return
    scope = f" in {top.category}" if top.category else ""
    print_line(
        f"{format_count(top.items.total, 'item')}{scope}, by the lower bound of the score's 90% interval."
    )
    if top.note:
        print_line(top.note)
    print_line()
    print_table(
        [">Rank", "Item", "Title", ">Reviews", ">At least", ">Score", ">At most", ">Possible ranks", ""],
        [
            [
                format_number(row.rank if top.is_ordered else None),
                row.item_id,
                row.title or "",
                format_number(row.n_reviewers),
                *(format_number(score, 2) for score in (row.score_low, row.score, row.score_high)),
                row.rank_range,
                "open incident" if row.n_open_incidents else "",
            ]
            for row in top.items.rows
        ],
    )


def _format_items(incident: Incident) -> str:
    name = f"{incident.item_id} ({incident.title})" if incident.title else incident.item_id
    return f"{name} and {len(incident.item_ids) - 1:,} more" if incident.item_ids[1:] else name


def _print_remainder(count: int) -> None:
    if count:
        print_line(f"and {count:,} more; --limit or --json gives them")
