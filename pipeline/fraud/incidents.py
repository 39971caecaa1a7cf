"""Merges overlapping findings into incidents, and derives ids that depend on the reviews alone."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.fraud.base import MIN_ACCOUNTS, Finding, Kind, Site
from pipeline.fraud.reviews import Reviews
from pipeline.fraud.timelines import MIN_TREND_DAYS

MIN_SHARED = 0.3  # a finding joins the incident that has this share of its reviews or accounts
OPENING_REVIEWS = 20  # targets that start within this many reviews of the first are simultaneous
MAX_PAUSE_DAYS = 3  # and a burst joins one on the same item and in the same direction after such a pause


@dataclass
class Incident:
    """`finding` is the strongest of the merged findings. No review belongs to two incidents."""

    finding: Finding
    reviews: Reviews
    weights: np.ndarray

    def extend(self, reviews: Reviews, weight: float) -> None:
        self.reviews = Reviews.concatenate([self.reviews, reviews])
        self.weights = np.concatenate([self.weights, np.full(len(reviews), weight)])


def merge_findings(findings: Iterable[Finding], site: Site) -> list[Incident]:
    """Merge in order of precision. A finding adds only its excess over the earlier ones.

    Rings span items, so they come first. A short burst has fewer honest members than a cohort does.
    """

    def get_priority(finding: Finding) -> tuple[bool, bool, float, int, str]:
        is_short_burst = finding.kind == Kind.BURST and np.ptp(finding.reviews.days) <= MIN_TREND_DAYS
        first_item, log_p_value = site.item_ranks[finding.reviews.items].min(), round(finding.log_p_value, 6)
        return finding.kind != Kind.RING, not is_short_burst, log_p_value, first_item, finding.evidence

    incidents: list[Incident] = []
    incidents_by_item: defaultdict[int, list[int]] = defaultdict(list)
    for finding in sorted(findings, key=get_priority):
        reviews, items = finding.reviews, np.unique(finding.reviews.items).tolist()
        neighbors = sorted({index for item in items for index in incidents_by_item[item]})
        remainder = reviews
        for index in neighbors:
            incident = incidents[index]
            is_shared = np.isin(incident.reviews.keys, reviews.keys)
            np.minimum(incident.weights, finding.weight, out=incident.weights, where=is_shared)
            remainder = remainder[~np.isin(remainder.keys, incident.reviews.keys[is_shared])]
        honest_count = finding.weight * len(reviews)
        min_remainder = max(2 * honest_count, honest_count + 3)
        if finding.kind == Kind.BRIGADE:  # a cohort has honest members, who would stretch a burst's period
            min_remainder = max(min_remainder, 0.05 * len(reviews))
        if len(remainder) < min(len(reviews), min_remainder):
            continue
        related = (index for index in neighbors if _is_related(finding, incidents[index], site))
        index = next(related, len(incidents))
        if index == len(incidents):
            if len(remainder) < MIN_ACCOUNTS:
                continue
            incidents.append(Incident(finding, reviews[:0], np.empty(0)))
        incidents[index].extend(remainder, honest_count / len(remainder))
        for item in items:
            incidents_by_item[item].append(index)
    return incidents


def _is_related(finding: Finding, incident: Incident, site: Site) -> bool:
    reviews, flagged = finding.reviews, incident.reviews
    users, flagged_users = np.unique(reviews.users), np.unique(flagged.users)
    if np.isin(users, flagged_users).sum() >= MIN_SHARED * min(len(users), len(flagged_users)):
        return True
    if finding.kind != Kind.BURST or incident.finding.kind != Kind.BURST:
        return False
    pause = max(reviews.days.min() - flagged.days.max(), flagged.days.min() - reviews.days.max())
    return pause <= MAX_PAUSE_DAYS and get_direction(reviews, site) == get_direction(flagged, site)


def get_direction(reviews: Reviews, site: Site) -> str:
    """Return whether `reviews` of one item are above its mean or, if they equal it, the scale's midpoint."""
    mean, item_mean = reviews.ratings.mean(), site.item_means[reviews.items[0]]
    gap = round(mean - item_mean, 9) or mean - sum(site.distribution.scale) / 2
    return "up" if gap > 0 else "down"


def _get_review_day(reviews: Reviews, ordinal: int) -> float:
    """Return when the `ordinal`-th dated review was written, or else the last; infinity if none is dated."""
    days = np.sort(reviews.days[~np.isnan(reviews.days)])[:ordinal]
    return days[-1] if len(days) else np.inf


def _select_first_target(targets: Mapping[str, Reviews]) -> str:
    """Return the smallest id among the items on which the incident began.

    Which of several simultaneous targets came first would change as more accounts are recognised.
    """
    first = min(targets, key=lambda item_id: (_get_review_day(targets[item_id], MIN_ACCOUNTS), item_id))
    opening_end = _get_review_day(targets[first], OPENING_REVIEWS)
    return min(item_id for item_id, reviews in targets.items() if _get_review_day(reviews, 1) <= opening_end)


def assign_incident_ids(incidents: Sequence[Incident], item_ids: Mapping[int, str], site: Site) -> list[str]:
    """Hash the item that was attacked first, the direction, and the incident's ordinal on that item.

    Later reviews change none of these, whereas the kind, the members and the window's bounds may change.
    """
    anchors = []
    for index, incident in enumerate(incidents):
        reviews = incident.reviews
        parts = {item_ids[item]: reviews[reviews.items == item] for item in np.unique(reviews.items).tolist()}
        item_id = _select_first_target(parts)
        onset_day = _get_review_day(parts[item_id], MIN_ACCOUNTS)
        anchors.append((onset_day, index, item_id, get_direction(parts[item_id], site)))
    ids, ordinals = [""] * len(incidents), Counter[tuple[str, str]]()
    for _, index, item_id, direction in sorted(anchors):
        ordinals[item_id, direction] += 1
        anchor = f"{direction} {ordinals[item_id, direction]} {item_id}"
        ids[index] = "inc-" + hashlib.sha256(anchor.encode()).hexdigest()[:12]
    return ids
