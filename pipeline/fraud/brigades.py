"""Brigades: one cohort of accounts is over-represented at one end of an item's rating scale.

An item's other ratings have some number of cohort members per other reviewer. Honest ratings at the end of
the scale have about the same mix. The members of a brigade count as the number that the mix predicts.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from math import log

import numpy as np

from pipeline.fraud.base import MIN_ACCOUNTS, Finding, Kind, ReviewSource, read_items
from pipeline.fraud.cohorts import ANONYMOUS_CLASS, COHORTS, IS_MEMBER, NEAR_MEAN, classify_accounts
from pipeline.fraud.evidence import describe_ratings
from pipeline.fraud.reviews import Reviews, find_group_bounds
from pipeline.fraud.statistics import Proportion, compute_log_tail, is_uniform
from pipeline.fraud.timelines import MAX_ATTACK_DAYS, MIN_TREND_DAYS

TAIL_FRACTIONS = (0.0, 0.125, 0.25, 0.45)  # a tail is the ratings within this share of the scale from an end
TOLERANCE = 2.0  # a cohort may prefer an end twice as much as it does on other items
MAX_P_VALUE = 2e-3
MIN_ODDS_RATIO = 4.0
# Per tail width: a wide tail is weaker evidence, and none if it holds the item's ordinary ratings.
MAX_OTHER_ODDS = (np.inf, 3.0, 1.5, 1.5)
MAX_CONTRAST_P_VALUES = (0.02, 0.005, 0.002, 0.001)
BIN_COUNT = 2 * len(TAIL_FRACTIONS) + 1
# The tails are those of the low end, then those of the high end, each from the narrowest.
TAIL_DIRECTIONS = np.repeat([-1, 1], len(TAIL_FRACTIONS))
_LOW_TAILS = np.tri(len(TAIL_FRACTIONS), BIN_COUNT, dtype=np.float32)
TAIL_BINS = np.vstack([_LOW_TAILS, _LOW_TAILS[:, ::-1]])


@dataclass(frozen=True)
class _Tables:
    """2 × 2 tables of one batch that exceed the threshold before the site-wide odds are applied."""

    keys: np.ndarray  # rows: item, tail index, cohort index
    counts: np.ndarray  # rows: members and others in the tail, then members and others elsewhere
    odds_terms: (
        np.ndarray
    )  # Mantel-Haenszel numerator and denominator of the other tables: 2 × tails × cohorts


def detect_brigades(source: ReviewSource) -> Iterator[Finding]:
    classes, class_counts = classify_accounts(source)
    member_counts = class_counts @ IS_MEMBER
    usual_mix = (member_counts + 1) / (class_counts[:ANONYMOUS_CLASS].sum() - member_counts + 1)
    low, high = source.site.distribution.scale
    widths = (high - low) * np.array(TAIL_FRACTIONS)
    edges = np.concatenate([low + widths, high - widths])
    batches = list(
        source.map_items(partial(_count_tables, classes=classes, edges=edges, usual_mix=usual_mix))
    )
    if not batches:
        return

    # A cohort may be more extreme everywhere. That odds ratio is estimated from the tables below the
    # threshold, so that many simultaneous brigades cannot raise it.
    numerator, denominator = np.sum([batch.odds_terms for batch in batches], axis=0)
    items, tails, cohorts = np.hstack([batch.keys for batch in batches])
    counts = np.hstack([batch.counts for batch in batches])
    odds = np.maximum((numerator + 1) / (denominator + 1), 1)[tails, cohorts]
    alpha, beta = _estimate_mix(counts[2], counts[3], usual_mix[cohorts])
    log_p_values = compute_log_tail(counts[0], counts[1], alpha, beta / (TOLERANCE * odds))
    weights = np.minimum(odds * (counts[1] + 0.5) * alpha / beta / counts[0], 0.5)

    flagged = np.flatnonzero(log_p_values < log(MAX_P_VALUE))
    candidates = read_items(source, items[flagged])
    for row in flagged:
        reviews = candidates.select_item(items[row])
        reviews = reviews[classes[reviews.users] != ANONYMOUS_CLASS]
        is_in_tail = TAIL_DIRECTIONS[tails[row]] * (reviews.ratings - edges[tails[row]]) >= 0
        is_member = IS_MEMBER[classes[reviews.users], cohorts[row]]
        site_share = source.site.distribution.get_tail_share(edges[tails[row]], TAIL_DIRECTIONS[tails[row]])
        if not _rates_differently(is_in_tail, is_member, site_share, tails[row] % len(TAIL_FRACTIONS)):
            continue
        if _is_explained_by_time(reviews, is_in_tail, is_member):
            continue
        members = reviews[is_in_tail & is_member]
        if COHORTS[cohorts[row]].near_means and not is_member.all():
            # A rating near the mean is a reason to be in this cohort, and so no evidence against it.
            mean, near = members.ratings.mean(), NEAR_MEAN * source.site.distribution.deviation
            is_near_mean = abs(mean - source.site.item_means[items[row]]) <= near
            if is_near_mean and abs(mean - reviews.ratings[~is_member].mean()) <= 1.5 * near:
                continue
        inside, others_inside, outside, others_outside = counts[:, row].astype(int)
        evidence = (
            f"{inside:,} of {inside + others_inside:,} ratings that were "
            f"{describe_ratings(reviews.ratings[is_in_tail])} came from {COHORTS[cohorts[row]].description}, "
            f"against {outside:,} of the item's {outside + others_outside:,} other ratings."
        )
        yield Finding(Kind.BRIGADE, members, weights[row], log_p_values[row], evidence)


def _estimate_mix(members: np.ndarray, others: np.ndarray, usual_mix: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the beta distribution of the members' share. The prior is one member at the usual mix."""
    return members + 1, others + 1 / usual_mix


def _count_tables(reviews: Reviews, classes: np.ndarray, edges: np.ndarray, usual_mix: np.ndarray) -> _Tables:
    bounds = find_group_bounds(reviews.items)
    item_count, class_count = len(bounds) - 1, len(IS_MEMBER)
    bins = np.zeros(len(reviews), np.uint8)
    for edge, direction in zip(edges, TAIL_DIRECTIONS, strict=True):
        bins += reviews.ratings >= edge if direction > 0 else reviews.ratings > edge
    cells = np.repeat(np.arange(item_count) * class_count, np.diff(bounds)) + classes.take(reviews.users)
    cells += bins * np.intp(item_count * class_count)
    histogram = np.bincount(cells, minlength=BIN_COUNT * item_count * class_count).astype(np.float32)
    columns = np.column_stack([IS_MEMBER, np.arange(class_count) != ANONYMOUS_CLASS]).astype(np.float32)
    by_bin = (histogram.reshape(-1, class_count) @ columns).reshape(BIN_COUNT, -1)
    overall = by_bin.sum(axis=0).reshape(item_count, -1)
    in_tail = (TAIL_BINS @ by_bin).reshape(len(edges), item_count, -1)

    # Only a cohort with MIN_ACCOUNTS reviews of an item can form a brigade there.
    items, cohorts = np.nonzero(overall[:, :-1] >= MIN_ACCOUNTS)
    totals, members = overall[items, -1].astype(float), in_tail[:, items, cohorts].astype(float)
    others = in_tail[:, items, -1] - members
    members_outside = overall[items, cohorts] - members
    others_outside = totals - members - others - members_outside
    alpha, beta = _estimate_mix(members_outside, others_outside, usual_mix[cohorts])
    beta /= TOLERANCE
    is_flagged = (members >= MIN_ACCOUNTS) & (members * beta > 1.5 * others * alpha)
    tested = (values[is_flagged] for values in (members, others, alpha, beta))
    is_flagged[is_flagged] = compute_log_tail(*tested) < log(MAX_P_VALUE)

    tails, rows = np.nonzero(is_flagged)
    weights, one_hot = ~is_flagged / totals, np.eye(len(COHORTS))[cohorts]
    item_keys = reviews.items.take(bounds.take(items.take(rows)))
    return _Tables(
        np.array([item_keys, tails, cohorts.take(rows)]),
        np.array([values[tails, rows] for values in (members, others, members_outside, others_outside)]),
        np.array([weights * members * others_outside, weights * others * members_outside]) @ one_hot,
    )


def _rates_differently(is_in_tail: np.ndarray, is_member: np.ndarray, site_share: float, tail: int) -> bool:
    """Return whether the cohort rates unlike the item's other reviewers. A new audience alone does not."""
    members = Proportion.from_mask(is_in_tail[is_member])
    others = Proportion.from_mask(is_in_tail[~is_member]).add_prior(site_share)
    return (
        members.odds >= MIN_ODDS_RATIO * others.odds
        and others.odds <= MAX_OTHER_ODDS[tail]
        and members.test_excess(others) <= log(MAX_CONTRAST_P_VALUES[tail])
    )


def _is_explained_by_time(reviews: Reviews, is_in_tail: np.ndarray, is_member: np.ndarray) -> bool:
    """Return whether the item may have changed while its audience did, so that the cohort is incidental."""
    days, member_days = reviews.days, reviews.days[is_in_tail & is_member]
    if np.isnan(member_days).any():
        return False
    first_quartile, third_quartile = np.quantile(member_days, [0.25, 0.75])
    duration = 2 * (third_quartile - first_quartile)
    if duration <= MIN_TREND_DAYS:
        return False
    is_in_period = (days >= first_quartile) & (days <= third_quartile)
    members = Proportion.from_mask(is_in_tail[is_in_period & is_member])
    others = Proportion.from_mask(is_in_tail[is_in_period & ~is_member])
    if others.misses >= 2 and members.test_excess(others) < log(0.01):
        return False  # the period's other reviewers disagree
    if others.test_excess(Proportion.from_mask(is_in_tail[~is_in_period & ~is_member])) < log(0.003):
        return True  # they agree
    earlier, later = (
        Proportion.from_mask(is_in_tail[is_selected & ~is_member])
        for is_selected in (days <= third_quartile, days >= first_quartile)
    )
    if not is_uniform(reviews.ratings[is_in_period & is_member]):
        return duration > MAX_ATTACK_DAYS or later.misses < MIN_ACCOUNTS
    # On a rarely rated item, only the reviewers before and after the period can disagree.
    is_transient = (
        earlier.hits <= earlier.misses and later.misses >= 2 and members.test_excess(later) < log(0.01)
    )
    return duration > MAX_ATTACK_DAYS and not is_transient
