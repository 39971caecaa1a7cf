"""Labels and sentences about panels and their evaluation, for the terminal, the report and the web app."""

from collections.abc import Callable
from math import floor, log10

from pipeline.common.formatting import MISSING, format_count, format_number, format_percent, format_signed
from pipeline.panels.estimation import RatingEstimate
from pipeline.panels.evaluation.results import Cutoff, Estimate, Evaluation
from pipeline.panels.models import GroupCover, LotterySummary, Panel, PanelMember

METHOD_LABELS = {
    "coverage": "PODIUM (coverage)",
    "representative": "Representative",
    "precision": "Precision",
    "most_active": "Most active",
    "random": "Random",
}
OBJECTIVE_DESCRIPTIONS = {
    "coverage": "Covers as many kinds of people as possible, to hear a range of opinions.",
    "representative": (
        "Tracks the mean rating only. It is not a demographic sample: ages or any other group can be far "
        "from their share of the population. For that, use the lottery or match a property."
    ),
    "precision": (
        "Selects the most consistent raters, whose corrected answers estimate the crowd's rating best. "
        "It is not a demographic sample."
    ),
    "lottery": "A random draw within the quotas, with chances as equal as they allow. A seed reproduces it.",
}
SCORE_HEADINGS = ["Panel", ">Error of the mean", ">Less than random", ">Ratings covered", ">Topics covered"]
CORRECTION_HEADINGS = [
    "Panel",
    ">Error of the estimate",
    ">Less than a random mean",
    ">Within the 90% interval",
]


def format_certified_share(panel: Panel) -> str:
    """Round down, so that "at least" remains true."""
    return f"{1000 * panel.value // panel.upper_bound / 10:g}%" if panel.upper_bound else "100%"


def describe_guarantee(panel: Panel) -> str:
    if panel.value == panel.upper_bound:
        return "the best possible"
    return f"at least {format_certified_share(panel)} of the best possible"


def summarize_panel(panel: Panel) -> list[str]:
    pool = f"{panel.pool:,} of " if panel.pool < panel.population else ""
    sentences = [f"Chosen from {pool}{format_count(panel.population, 'person', 'people')}."]
    if panel.excluded:
        sentences.append(f"Excluded as anonymous or suspected of fraud: {panel.excluded:,}.")
    if panel.expected_miss is not None:
        sentences.append(
            f"Its mean rating of a new item should differ from theirs by about {panel.expected_miss:.2f}."
        )
    if panel.lottery:
        sentences += describe_lottery(panel.lottery)
    else:
        sentences.append(
            f"Covers a weight of {panel.value:,} out of {panel.total_weight:,} ({panel.covered_share:.1%}). "
            f"No panel can pass {panel.upper_bound:,}, so that is {describe_guarantee(panel)}."
        )
    if panel.tie_break_weight and not panel.lottery:
        sentences.append(
            f"Its tie-break value is {panel.tie_break_value:,} out of {panel.tie_break_weight:,}."
        )
    return sentences + [
        f"Seats for {quota.group}: {quota.seats} ({format_limits(quota.min, quota.max)})."
        for quota in panel.quotas
    ]


def describe_lottery(lottery: LotterySummary) -> list[str]:
    low, high = map(format_probability, (lottery.min_probability, lottery.max_probability))
    sentences = [
        f"Drawn with seed {lottery.seed}. Each chance was {low if low == high else f'{low} to {high}'}.",
        f"No lottery under these constraints gives everyone over {format_probability(lottery.upper_bound)}.",
        f"With the survey weights, the effective sample size is {lottery.effective_size:,.1f}.",
    ]
    if lottery.unselectable:
        people = format_count(lottery.unselectable, "eligible person", "eligible people")
        sentences.append(f"The quotas leave {people} no chance, so the weights do not represent them.")
    return sentences


def format_probability(probability: float) -> str:
    """Three significant digits."""
    return format_percent(probability, max(0, -floor(log10(probability))))


def format_limits(min_count: int | str, max_count: int | str | None) -> str:
    if max_count is None:
        return f"at least {min_count}"
    return f"{min_count} to {max_count}" if min_count else f"at most {max_count}"


def format_group(group: GroupCover) -> str:
    return f"{group.name} ({group.range})" if group.range else group.name


def list_distinctive_groups(panel: Panel, member: PanelMember, count: int) -> list[GroupCover]:
    """Return the heaviest groups that no other member is in, or else those shared with the fewest members."""
    groups = [panel.groups_by_name[name] for name in member.alone or member.groups]
    return sorted(groups, key=lambda group: (group.role == "ignored", len(group.members)))[:count]


def list_balance_table(panel: Panel) -> tuple[list[str], list[list[str]]]:
    """Return the headings and the rows."""
    headings = ["Group", "Set by", ">Seats", ">Population", ">Panel", ">Difference"]
    rows = [
        [
            f"{row.group} ({row.range})" if row.range else row.group,
            row.constraint or "",
            format_number(row.seats),
            *(format_percent(share, 1) for share in (row.population_share, row.panel_share)),
            format_signed(100 * (row.panel_share - row.population_share), 1),
            *([format_percent(row.weighted_share, 1)] if panel.lottery else []),
        ]
        for row in panel.balance
    ]
    return [*headings, ">Weighted"] if panel.lottery else headings, rows


def describe_estimate(estimate: RatingEstimate) -> str:
    return (
        f"The mean rating of all {format_count(estimate.crowd_size, 'person', 'people')} is estimated at "
        f"{estimate.estimate:.2f} (90% interval {estimate.low:.2f} to {estimate.high:.2f}). "
        f"The plain mean of {format_count(estimate.n_answers, 'answer')} is {estimate.panel_mean:.2f}."
    )


def describe_evaluation(evaluation: Evaluation) -> str:
    pool_sizes = [trial.pool for trial in evaluation.trials]
    return (
        f"Panels of {evaluation.size} for {len(pool_sizes):,} held-out items, each chosen among the "
        f"{min(pool_sizes):,} to {max(pool_sizes):,} people who went on to review it. "
        f"{describe_cutoff(evaluation.cutoff)}"
    )


def describe_cutoff(cutoff: Cutoff) -> str:
    history = {
        "personal": "the earlier half of each person's reviews",
        "undated": "their reviews of other items, whenever they were written",
    }.get(str(cutoff), f"the reviews up to {cutoff}")
    return f"Profiles come from {history}."


def list_score_rows(evaluation: Evaluation) -> list[list[str]]:
    """Return the rows under SCORE_HEADINGS."""
    return [
        [
            METHOD_LABELS[method],
            format_estimate(score.miss, format_number, 3),
            *map(format_estimate, (score.miss_cut, score.rating_coverage, score.topic_coverage)),
        ]
        for method, score in evaluation.scores.items()
    ]


def list_correction_rows(evaluation: Evaluation) -> list[list[str]]:
    """Return the rows under CORRECTION_HEADINGS. An evaluation stored by 0.1.0 has none."""
    return [
        [
            METHOD_LABELS[method],
            format_estimate(score.corrected_miss, format_number, 3),
            *map(format_estimate, (score.corrected_miss_cut, score.interval_coverage)),
        ]
        for method, score in evaluation.scores.items()
        if score.corrected_miss
    ]


def format_estimate(
    estimate: Estimate | None, formatter: Callable[[float, int], str] = format_percent, digits: int = 0
) -> str:
    if estimate is None:
        return MISSING
    value, low, high = (formatter(number, digits) for number in (estimate.value, estimate.low, estimate.high))
    return f"{value} ({low} to {high})"
