"""Cohorts: kinds of accounts that are cheap to create in bulk, defined without regard to any one item."""

from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from pipeline.fraud.base import ReviewSource, Site
from pipeline.fraud.reviews import Reviews, find_group_bounds

REVIEW_COUNT_LIMITS = (1, 4, 8, 16, 32)  # accounts with more reviews are in no cohort
NEAR_MEAN = 0.55  # in standard deviations of all ratings
MIN_NEAR_SHARE = 0.65
NICHE_SHARE = 0.25  # niche items are the least reviewed ones, which together have this share of the reviews
MAX_NICHE_SHARE = 0.1


@dataclass(frozen=True)
class Cohort:
    min_reviews: int
    max_reviews: int
    near_means: bool = False  # most of the account's ratings are near the items' means
    popular_only: bool = False  # the account rates almost no niche item

    @property
    def description(self) -> str:
        counts = "1 review" if self.max_reviews == 1 else f"{self.min_reviews} to {self.max_reviews} reviews"
        traits = [", mostly of popular items"] * self.popular_only + [
            ", mostly near the mean"
        ] * self.near_means
        return f"accounts with {counts}{''.join(traits)}"


COHORTS = (
    Cohort(1, 1),
    Cohort(1, 4),
    Cohort(5, 16),
    Cohort(9, 16),
    Cohort(9, 32),
    Cohort(5, 32, near_means=True),
    Cohort(5, 32, popular_only=True),
    Cohort(9, 16, near_means=True),
    Cohort(9, 16, popular_only=True),
    Cohort(9, 32, near_means=True, popular_only=True),
)

# Accounts of one class are in the same cohorts. The last two classes are in none.
_CLASSES = tuple(product(REVIEW_COUNT_LIMITS, (False, True), (False, True)))
ESTABLISHED_CLASS, ANONYMOUS_CLASS = len(_CLASSES), len(_CLASSES) + 1
IS_MEMBER = np.array(  # classes × cohorts
    [
        [
            c.min_reviews <= count <= c.max_reviews
            and near_means >= c.near_means
            and popular >= c.popular_only
            for c in COHORTS
        ]
        for count, near_means, popular in _CLASSES
    ]
    + [[False] * len(COHORTS)] * 2
)


def classify_accounts(source: ReviewSource) -> tuple[np.ndarray, np.ndarray]:
    """Return the class of each user key, and the number of reviews of each class."""
    site = source.site
    counts = np.sort(site.item_counts)
    niche_limit = counts[counts.cumsum().searchsorted(NICHE_SHARE * counts.sum())]
    classify = partial(_classify_batch, site=site, is_niche=site.item_counts < niche_limit)
    classes, review_counts = np.zeros(len(site.is_anonymous), np.uint8), np.zeros(len(IS_MEMBER))
    for users, batch_classes, batch_counts in source.map_accounts(classify):
        classes[users] = batch_classes
        review_counts += batch_counts
    return classes, review_counts


def _classify_batch(reviews: Reviews, site: Site, is_niche: np.ndarray) -> tuple[np.ndarray, ...]:
    bounds = find_group_bounds(reviews.users)
    users, counts = reviews.users[bounds[:-1]], np.diff(bounds)
    is_near = (
        np.abs(reviews.ratings - site.item_means.take(reviews.items))
        <= NEAR_MEAN * site.distribution.deviation
    )
    near_means = np.add.reduceat(is_near, bounds[:-1], dtype=np.int32) >= MIN_NEAR_SHARE * counts
    niche_counts = np.add.reduceat(is_niche.take(reviews.items), bounds[:-1], dtype=np.int32)
    classes = 4 * np.searchsorted(REVIEW_COUNT_LIMITS, counts) + 2 * near_means
    classes = np.minimum(classes + (niche_counts <= MAX_NICHE_SHARE * counts), ESTABLISHED_CLASS)
    classes[site.is_anonymous[users]] = ANONYMOUS_CLASS
    return users, classes.astype(np.uint8), np.bincount(classes, counts, len(IS_MEMBER))
