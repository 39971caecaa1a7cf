"""A synthetic review site, and the detectors run on it in memory."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pipeline.fraud.base import Site
from pipeline.fraud.detection import DETECTORS, find_incidents
from pipeline.fraud.distribution import Distribution
from pipeline.fraud.incidents import Incident, assign_incident_ids
from pipeline.fraud.reviews import Reviews, convert_to_timestamps
from pipeline.fraud.trends import detect_trends

SCALE = (1, 5)
FIRST_DAY, DAY_COUNT = 19_358, 365  # the year 2023


def generate_site(seed: int, review_count: int = 20_000) -> Reviews:
    """Return synthetic whole-star ratings, with long-tailed activity and popularity."""
    rng = np.random.default_rng(seed)

    def draw_keys(count: int, sigma: float) -> np.ndarray:
        weights = rng.lognormal(0, sigma, count)
        return rng.choice(count, review_count, p=weights / weights.sum())

    pairs = np.unique(draw_keys(review_count // 5, 1.3) * review_count + draw_keys(review_count // 40, 1.1))
    users, items = (np.unique_inverse(keys).inverse_indices for keys in np.divmod(pairs, review_count))
    qualities, biases = rng.normal(3.3, 0.4, items.max() + 1), rng.normal(0, 0.4, users.max() + 1)
    ratings = np.rint(rng.normal(qualities[items] + biases[users], 0.75)).clip(*SCALE)
    return Reviews(users, items, ratings, FIRST_DAY + DAY_COUNT * rng.random(len(users)))


def convert_to_frame(reviews: Reviews) -> pd.DataFrame:
    """Return source rows whose ids are the keys, with timestamps in whole seconds."""
    timestamps = convert_to_timestamps(reviews.days).astype("datetime64[s]")
    ids = {"user_id": reviews.users.astype(str), "item_id": reviews.items.astype(str)}
    return pd.DataFrame(ids | {"rating": reviews.ratings, "timestamp": timestamps})


class InMemorySource:
    """A `ReviewSource` with one batch."""

    def __init__(self, reviews: Reviews, scale=SCALE, anonymous_users=()) -> None:
        counts = np.bincount(reviews.items)
        means = np.bincount(reviews.items, reviews.ratings) / np.maximum(counts, 1)
        is_anonymous = np.isin(np.arange(reviews.users.max() + 1), anonymous_users)
        distribution = Distribution.from_reviews(reviews, scale)
        self.site = Site(distribution, counts, means, np.arange(len(counts)), is_anonymous)
        self.by_account = reviews[np.argsort(reviews.users, kind="stable")]
        self.by_item = reviews[np.lexsort((reviews.days, reviews.items))]

    def map_accounts(self, function):
        return [function(self.by_account)]

    def map_items(self, function):
        return [function(self.by_item)]


@dataclass(frozen=True)
class Detection:
    source: InMemorySource
    incidents: dict[str, Incident]

    @property
    def flagged(self) -> Reviews:
        return Reviews.concatenate(incident.reviews for incident in self.incidents.values())

    @property
    def trends(self) -> dict[str, np.ndarray]:
        return detect_trends(self.source, lambda reviews: reviews.exclude(self.flagged))

    @property
    def weighted_means(self) -> np.ndarray:
        reviews, flagged = self.source.by_item, self.flagged
        discounts = 1 - np.concatenate([[], *(incident.weights for incident in self.incidents.values())])
        size = reviews.items.max() + 1
        sums = np.bincount(reviews.items, reviews.ratings)
        sums -= np.bincount(flagged.items, discounts * flagged.ratings, size)
        return sums / np.maximum(
            np.bincount(reviews.items) - np.bincount(flagged.items, discounts, size), 1e-9
        )


def detect_incidents(*parts: Reviews, detectors=DETECTORS, **source_options) -> Detection:
    source = InMemorySource(Reviews.concatenate(parts), **source_options)
    incidents = find_incidents(source, detectors)
    item_ids = {key: str(key) for key in range(len(source.site.item_counts))}
    ids = assign_incident_ids(incidents, item_ids, source.site)
    return Detection(source, dict(zip(ids, incidents, strict=True)))
