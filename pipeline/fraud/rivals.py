"""Rechecks opposite findings on one item: a large attack can make the honest reviews stand out."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.fraud.base import MIN_ACCOUNTS, Detector, Finding, Kind, ReviewSource, Site, read_items
from pipeline.fraud.incidents import get_direction
from pipeline.fraud.reviews import Reviews

MIN_CONFIRMED_SHARE = 0.5


@dataclass(frozen=True)
class _ItemSubset:
    """`source` with only `reviews` in its item batches."""

    source: ReviewSource
    reviews: Reviews

    @property
    def site(self) -> Site:
        return self.source.site

    def map_accounts[T](self, function: Callable[[Reviews], T]) -> Iterable[T]:
        return self.source.map_accounts(function)

    def map_items[T](self, function: Callable[[Reviews], T]) -> Iterable[T]:
        return [function(self.reviews)]


def drop_mirrored_findings(
    findings: Sequence[Finding], source: ReviewSource, detectors: Iterable[Detector]
) -> list[Finding]:
    """Keep a finding that opposes a stronger one only if `detectors` repeat it without that one's reviews."""
    sides: defaultdict[int, defaultdict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, finding in enumerate(findings):
        for item in np.unique(finding.reviews.items).tolist():
            sides[item][get_direction(finding.reviews[finding.reviews.items == item], source.site)].append(
                index
            )
    contested = {
        item: list(by_direction.values()) for item, by_direction in sides.items() if len(by_direction) > 1
    }
    if not contested:
        return list(findings)

    reviews = read_items(source, np.array(list(contested)))
    winners: list[Reviews] = []
    doubted: set[int] = set()
    for item, groups in contested.items():
        days = reviews.select_item(item).days
        ranks = [min(_rank_finding(findings[index], days) for index in group) for group in groups]
        stronger, weaker = groups if ranks[0] <= ranks[1] else groups[::-1]
        winners += [findings[index].reviews[findings[index].reviews.items == item] for index in stronger]
        doubted.update(index for index in weaker if findings[index].kind != Kind.RING)
    subset = _ItemSubset(source, reviews.exclude(Reviews.concatenate(winners)))
    repeated = Reviews.concatenate(finding.reviews for detect in detectors for finding in detect(subset))
    return [
        finding
        for index, finding in enumerate(findings)
        if index not in doubted or np.isin(finding.reviews.keys, repeated.keys).mean() >= MIN_CONFIRMED_SHARE
    ]


def _rank_finding(finding: Finding, item_days: np.ndarray) -> tuple[int, float, str]:
    """Rings and bursts are the more specific evidence, except for a burst that is the item's launch."""
    is_launch = finding.kind == Kind.BURST and finding.reviews.days.min() <= item_days[MIN_ACCOUNTS - 1]
    tier = 3 if is_launch else (Kind.RING, Kind.BURST, Kind.BRIGADE).index(finding.kind)
    return tier, round(finding.log_p_value, 6), finding.evidence
