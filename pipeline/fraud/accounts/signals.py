"""The measurements of every account, and their combination into one behaviour score."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property, partial

import numpy as np

from pipeline.fraud.accounts.batches import AccountBatch, AccountSource, concatenate_columns
from pipeline.fraud.accounts.behaviour import (
    Activity,
    Comparison,
    ItemStatistics,
    compare_with_coreviewers,
    compute_extremeness,
    compute_pace,
    exclude_own_traits,
    summarize_activity,
)
from pipeline.fraud.accounts.similarity import (
    Similarity,
    Sketches,
    Vocabulary,
    build_sketch_matrix,
    build_sketches,
    measure_similarity,
)

MAX_Z_SCORE = 3.0
MIN_LIFETIME_DAYS = 30  # added to each lifetime, so that a new account is not yet abandoned
HORIZON_QUANTILE = 0.999  # of the accounts' last reviews; the maximum would follow one misdated review


class Signal(Enum):
    ABANDONMENT = auto()
    PACE = auto()
    EXTREMENESS = auto()
    UNIFORMITY = auto()
    COORDINATION = auto()
    COREVIEWER_COSINE = auto()
    COREVIEWER_EXTREMENESS = auto()
    COREVIEWER_PACE = auto()


WEIGHTS = {
    Signal.ABANDONMENT: 2.5,
    Signal.PACE: 1.0,
    Signal.EXTREMENESS: 0.5,
    Signal.UNIFORMITY: 0.25,
    Signal.COORDINATION: 0.25,
    Signal.COREVIEWER_COSINE: 1.0,
    Signal.COREVIEWER_EXTREMENESS: 2.0,
    Signal.COREVIEWER_PACE: 0.5,
}


@dataclass(frozen=True)
class Measurements:
    """Arrays by account index, which follows the order of `activity.keys`."""

    activity: Activity
    comparison: Comparison
    similarity: Similarity
    items: ItemStatistics
    is_anonymous: np.ndarray

    @cached_property
    def horizon_day(self) -> float:
        """When the site's reviews end. A run on a later date must not make every account look idle."""
        days = self.activity.last_day[~np.isnan(self.activity.last_day)]
        return float(np.quantile(days, HORIZON_QUANTILE)) if len(days) else np.nan

    @property
    def idle_days(self) -> np.ndarray:
        return np.maximum(self.horizon_day - self.activity.last_day, 0)

    @cached_property
    def z_scores(self) -> dict[Signal, np.ndarray]:
        """Each signal relative to the site's accounts; higher is more suspect."""
        return {signal: standardize_values(self._compute_signal(signal)) for signal in Signal}

    @cached_property
    def behaviour_score(self) -> np.ndarray:
        """The weighted sum of the z-scores, with unit variance."""
        total = np.zeros(len(self.is_anonymous), np.float32)
        for signal, z_scores in self.z_scores.items():
            total += WEIGHTS[signal] * z_scores
        return total / max(float(total.std(dtype=float)), 1.0)

    def find_indices(self, user_keys: np.ndarray) -> np.ndarray:
        """Convert the keys of accounts that have a review to account indices."""
        return np.searchsorted(self.activity.keys, user_keys)

    def _compute_signal(self, signal: Signal) -> np.ndarray:
        activity = self.activity
        match signal:
            case Signal.ABANDONMENT:
                lifetime = MIN_LIFETIME_DAYS + activity.last_day - activity.first_day
                return self._hide_anonymous(np.log1p(self.idle_days / lifetime))
            case Signal.PACE:
                return self._hide_anonymous(compute_pace(activity))
            case Signal.EXTREMENESS:
                return compute_extremeness(activity)
            case Signal.UNIFORMITY:
                return np.where(activity.review_count > 2, -np.sqrt(self.comparison.rating_variance), np.nan)
            case Signal.COORDINATION:
                return self.similarity.coordination
            case Signal.COREVIEWER_COSINE:
                return self.similarity.coreviewer_cosine
            case Signal.COREVIEWER_EXTREMENESS:
                return self.comparison.coreviewer_extremeness
            case Signal.COREVIEWER_PACE:
                return self.comparison.coreviewer_pace

    def _hide_anonymous(self, values: np.ndarray) -> np.ndarray:
        """An anonymous reviewer has one review by construction, so its lifetime is unknown."""
        return np.where(self.is_anonymous, np.nan, values)


def measure_accounts(source: AccountSource) -> Measurements:
    """Measure every account in two passes over the reviews."""
    activity, items = summarize_activity(source)
    vocabulary = Vocabulary.from_counts(items.token_counts, source.item_ranks)
    results = source.map_ratings(partial(_measure_batch, items=items, vocabulary=vocabulary))
    comparison, sketches = map(concatenate_columns, zip(*results, strict=True))
    comparison = exclude_own_traits(comparison, activity)
    sketches = build_sketch_matrix(sketches, vocabulary, activity.review_count)
    similarity = measure_similarity(sketches, vocabulary, activity.review_count)
    return Measurements(activity, comparison, similarity, items, source.is_anonymous[activity.keys])


def standardize_values(values: np.ndarray) -> np.ndarray:
    """Return clipped z-scores. Unknown values, and all values of a constant signal, become 0."""
    is_known = ~np.isnan(values)
    rows = slice(None) if is_known.all() else is_known
    known, z_scores = values[rows].astype(float), np.zeros(len(values), np.float32)
    known -= known.sum() / max(len(known), 1)
    if (deviation := np.sqrt(known @ known / max(len(known), 1))) > 1e-6:
        known /= deviation
        z_scores[rows] = known.clip(-MAX_Z_SCORE, MAX_Z_SCORE, out=known)
    return z_scores


def _measure_batch(
    batch: AccountBatch, items: ItemStatistics, vocabulary: Vocabulary
) -> tuple[Comparison, Sketches]:
    return compare_with_coreviewers(batch, items), build_sketches(batch, vocabulary)
