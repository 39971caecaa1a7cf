"""`crowdcred explain` as text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pipeline.cli.renderers.queue import print_incidents
from pipeline.cli.terminal import print_line, print_table
from pipeline.common.formatting import format_count, format_number, format_percent, format_signed

if TYPE_CHECKING:
    from pipeline.panels.recommendations import ReviewerRecommendation
    from pipeline.views.calibration import ItemCalibration, ReviewerCalibration
    from pipeline.views.group import GroupView
    from pipeline.views.item import ItemView
    from pipeline.views.reviewer import ReviewerView

MAX_CATEGORIES = 40


def print_reviewer(reviewer: ReviewerView) -> None:
    print_line(f"Reviewer {reviewer.user_id}: {format_count(reviewer.n_reviews, 'review')}")
    print_line(f"{reviewer.assessment.headline}.")
    for reason in reviewer.assessment.reasons:
        print_line(f"  {reason}.")
    print_line()
    print_table(["", ">This reviewer", ">Typical"], reviewer.assessment.comparison)
    print_line()
    if reviewer.assessment.incidents:
        print_incidents(reviewer.assessment.incidents)
        print_line()
    if reviewer.diversity is None:
        print_line("No diversity or credibility: none of their items has a category.")
    else:
        credibility = format_number(reviewer.credibility, 3)
        print_line(f"Credibility {credibility}, rank {reviewer.rank:,} of {reviewer.n_reviewers:,}")
        print_line(f"Diversity {reviewer.diversity:.3f} (1 when the shares below match the prior)")
    print_line(f"Score entropy {format_number(reviewer.score_entropy, 3)}")
    if reviewer.rss is not None:
        items = format_count(reviewer.n_referenced, "item")
        print_line(f"RSS {format_number(reviewer.rss, 3)} over {items} with a reference")
    _print_reviewer_calibration(reviewer.calibration)
    _print_categories(
        [">Reviews", ">Share", ">Prior", ">Expertise"],
        [
            [
                row.category,
                format_number(row.n_reviews),
                format_percent(row.share, 1),
                format_percent(row.prior, 1),
                format_number(row.expertise, 3),
            ]
            for row in reviewer.categories
        ],
    )


def print_item(item: ItemView) -> None:
    title = f" ({item.title})" if item.title else ""
    print_line(f"Item {item.item_id}{title}: {format_count(item.n_reviewers, 'reviewer')}")
    print_line(f"Mean rating {format_number(item.mean_rating, 3)}")
    if item.reference is not None:
        error = format_number(item.abs_error, 3)
        print_line(f"Reference {format_number(item.reference, 3)}, absolute error {error}")
    _print_item_calibration(item.calibration)
    if item.trend:
        print_line(f"\nRecent score {format_number(item.trend.recent_score, 3)}. {item.trend.description}")
    for incident in item.incidents:
        print_line(
            f"\nIncident {incident.incident_id} ({incident.status}, {incident.period}): {incident.evidence}"
        )
        print_line(
            f"Its {incident.rating_summary}, count as {format_number(incident.n_counted, 1)}. "
            f"In full they would move the score by {format_signed(incident.score_effect, 3)}."
        )
    for warning in item.brigade_warnings:
        print_line(f"\n{warning}")
    _print_diversity(item)
    _print_recommendations(item.whom_to_ask)


def print_group(group: GroupView) -> None:
    print_line(f"A group of {format_count(group.n_reviewers, 'reviewer')}\n")
    print_table(
        ["Reviewer", ">Reviews", ">Diversity", ">Credibility"],
        [
            [
                member.user_id,
                format_number(member.n_reviews),
                format_number(member.diversity, 3),
                format_number(member.credibility, 3),
            ]
            for member in group.members
        ],
    )
    _print_diversity(group)


def _print_item_calibration(calibration: ItemCalibration) -> None:
    interval = f"{format_number(calibration.score_low, 3)} to {format_number(calibration.score_high, 3)}"
    print_line(f"\nCalibrated score {format_number(calibration.score, 3)} (90% interval {interval})")
    print_line(f"Similar items score {format_number(calibration.prior_score, 3)}\n")
    rows = [
        [part.reason, format_signed(part.change, 3)] for part in calibration.parts if round(part.change, 3)
    ]
    total = format_signed(sum(part.change for part in calibration.parts), 3)
    print_table(["From the mean rating to the score", ">Points"], [*rows, ["in all", total]])


def _print_reviewer_calibration(calibration: ReviewerCalibration) -> None:
    bias, error = format_signed(calibration.bias, 3), format_number(calibration.bias_error, 3)
    scale, noise = format_number(calibration.scale, 3), format_number(calibration.noise, 3)
    print_line(f"\nBias {bias} points, standard error {error}: {calibration.bias_label}")
    print_line(f"Scale {scale} (1 when they tell good from bad as sharply as others do)")
    print_line(f"Noise {noise} points (the scatter that bias and scale do not explain)")
    print_line(
        f"Expected RSS {format_number(calibration.expected_rss, 3)} on items that they have yet to review"
    )
    if calibration.trust < 1:
        print_line(f"Trust {calibration.trust:.3f} (1 for an account without flags)")


def _print_diversity(group: ItemView | GroupView) -> None:
    print_line(
        f"\nEDiv {format_number(group.ediv, 3)} (1 when the group's shares of expertise match everyone's)"
    )
    print_line(f"VDiv {format_number(group.vdiv, 3)} (0 when its members are all alike)")
    if group.categories:
        underrepresented = [row.category for row in group.categories if row.lacking]
        print_line(f"Expertise most lacking: {'; '.join(underrepresented[:5]) or 'none'}")
    else:
        print_line("Nobody in the group has reviewed an item with a category.")
    _print_categories(
        [">Group", ">Everyone", ""],
        [
            [
                row.category,
                format_percent(row.share, 1),
                format_percent(row.crowd_share, 1),
                "lacking" * row.lacking,
            ]
            for row in group.categories
        ],
    )


def _print_recommendations(recommendations: Sequence[ReviewerRecommendation]) -> None:
    print_line()
    if not recommendations:
        print_line("Nobody who has not reviewed it would raise its EDiv.")
        return
    print_table(
        ["Whom to ask next", ">Reviews", ">EDiv with them", "Brings"],
        [
            [row.user_id, format_number(row.n_reviews), format_number(row.ediv, 3), "; ".join(row.brings)]
            for row in recommendations
        ],
    )


def _print_categories(headings: list[str], rows: list[list[str]]) -> None:
    if rows:
        print_line()
        print_table(["Category", *headings], rows[:MAX_CATEGORIES])
    if len(rows) > MAX_CATEGORIES:
        print_line(f"and {len(rows) - MAX_CATEGORIES:,} more; --json gives them all")
