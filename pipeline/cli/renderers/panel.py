"""Renders panels and evaluations for the terminal."""

from collections.abc import Iterable

from pipeline.cli.terminal import print_line, print_table
from pipeline.common.formatting import format_number, format_percent
from pipeline.panels.evaluation.results import Evaluation
from pipeline.panels.models import Panel, PanelMember
from pipeline.views import panel_messages as messages

GROUPS_PER_MEMBER = 3
MAX_UNCOVERED_GROUPS = 5


def print_panel(panel: Panel, properties: Iterable[str]) -> None:
    """Print the members, the summary, and the distribution of each of `properties`."""
    numbers = [">Probability", ">Weight"] if panel.lottery else [">Adds"]
    print_table(
        ["Member", *numbers, "Groups (* no other member is in it)", "Replacements"],
        (_format_member_cells(panel, member) for member in panel.seats),
    )
    print_line("\n" + "\n".join(messages.summarize_panel(panel)))
    if panel.objective in ("representative", "precision"):
        print_line(messages.OBJECTIVE_DESCRIPTIONS[panel.objective])
    if panel.balance:
        print_line()
        print_table(*messages.list_balance_table(panel))
    if panel.objective == "coverage" and (uncovered := panel.uncovered):
        print_line()
        print_table(
            [f"Not covered ({len(uncovered):,} in all)", "Range", "Role", ">People"],
            [
                [group.name, group.range, group.role, format_number(group.size)]
                for group in uncovered[:MAX_UNCOVERED_GROUPS]
            ],
        )
    for name in properties:
        print_line(f"\n{name}")
        print_table(
            ["Bucket", "Range", ">Population", ">Panel"],
            [
                [share.bucket, share.range, *(format_percent(x, 1) for x in (share.population, share.panel))]
                for share in panel.compute_distribution(name)
            ],
        )


def print_evaluation(evaluation: Evaluation) -> None:
    print_line(f"{messages.describe_evaluation(evaluation)}\n")
    print_table(messages.SCORE_HEADINGS, messages.list_score_rows(evaluation))
    print_line("\nAfter correcting each member's rating for their bias and scale:")
    print_table(messages.CORRECTION_HEADINGS, messages.list_correction_rows(evaluation))
    print_line("\nMeans over the items, with 95% intervals.")


def _format_member_cells(panel: Panel, member: PanelMember) -> list[str]:
    groups = [
        messages.format_group(group) + "*" * bool(member.alone)
        for group in messages.list_distinctive_groups(panel, member, GROUPS_PER_MEMBER)
    ]
    if hidden_count := len(member.groups) - len(groups):
        groups.append(f"{hidden_count:,} more")
    if member.probability:
        numbers = [messages.format_probability(member.probability), format_number(member.weight, 2)]
    else:
        tie_break = f" (+{member.tie_break_adds:,} tie-break)" if panel.tie_break_weight else ""
        numbers = [format_number(member.adds) + tie_break]
    return [
        member.user_id + " (seated)" * member.seated,
        *numbers,
        "; ".join(groups),
        ", ".join(member.replacements),
    ]
