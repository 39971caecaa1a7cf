"""Diversity, credibility, expertise, score entropy and RSS for a batch of whole reviewers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pipeline.common.arrays import Runs, find_run_starts, take_runs
from pipeline.engine.arrow import Batch
from pipeline.scores.divergence import compute_divergence, compute_similarity


@dataclass(frozen=True)
class Catalogue:
    """What each item is, and the priors. A slot is a sub-category of one main category."""

    item_edges: np.ndarray  # item k has item_slots[item_edges[k]:item_edges[k + 1]]
    item_slots: np.ndarray  # twice the slot, plus 1 for the leading one in each of its main categories
    slot_category: np.ndarray  # ascending
    slot_prior: np.ndarray
    category_prior: np.ndarray
    item_reference: np.ndarray  # NaN for an item without one

    @classmethod
    def from_pairs(cls, items: np.ndarray, slots: np.ndarray, **arrays: np.ndarray) -> Self:
        """From (item, slot) pairs in any order. Counting the leading slots will count the items."""
        pairs = np.sort(items.astype(np.int64) << 32 | slots)
        items, slots = pairs >> 32, pairs & (2**32 - 1)
        marked = 2 * slots
        marked[find_run_starts(items, arrays["slot_category"].take(slots))] += 1
        edges = np.r_[0, np.bincount(items, minlength=len(arrays["item_reference"])).cumsum()]
        return cls(edges.astype(np.int32), marked.astype(np.min_scalar_type(marked.max(initial=0))), **arrays)


def score_reviewers(reviews: Batch, catalogue: Catalogue, alpha: float) -> tuple[Batch, Batch, Batch]:
    """Return the rows of reviewer_scores, expertise_scores and reviewer_expertise."""
    by_user = Runs.from_keys(reviews["user_key"])
    users, items = reviews["user_key"].take(by_user.starts), reviews["item_key"].astype(np.intp)
    user, slot, n_slot, n_leading = _count_slots(items, by_user, catalogue)

    category = catalogue.slot_category.take(slot)
    by_category = Runs.from_keys(user, category)
    user, category = user.take(by_category.starts), category.take(by_category.starts)
    counts = by_category.sum_values(n_leading)
    user_categories = Runs.from_sizes(np.bincount(user, minlength=len(users)))
    # Equations 7 and 8, then 9 and 10.
    diversity = compute_similarity(counts, catalogue.category_prior.take(category), user_categories)
    expertise = compute_similarity(n_slot, catalogue.slot_prior.take(slot), by_category).data
    rss, n_referenced = compute_rss(reviews["rating"] - catalogue.item_reference.take(items), by_user)
    reviewers = {
        "user_key": users,
        "n_reviews": by_user.sizes,
        "diversity": diversity,
        "credibility": np.ma.masked_array(
            alpha * diversity.data * by_user.sizes, diversity.mask
        ),  # equation 5
        "score_entropy": compute_score_entropy(reviews["rating"], by_user),
        "rss": rss,
        "n_referenced": n_referenced,
    }
    categories = {
        "user_key": users.take(user),
        "category_key": category,
        "n_reviews": counts.astype(np.int32),
        "expertise": expertise,
    }
    sums, totals = map(user_categories.sum_values, (counts * expertise, counts))
    return reviewers, categories, {"user_key": users, "mean_expertise": sums / np.maximum(totals, 1)}


def compute_rss(errors: np.ndarray, by_user: Runs) -> tuple[np.ma.MaskedArray, np.ndarray]:
    """Return each user's mean square of the `errors` that are not NaN (equation 19), and their number."""
    rows = np.flatnonzero(~np.isnan(errors))
    users, squares = by_user.indices.take(rows), errors.take(rows) ** 2
    counts, sums = (np.bincount(users, weights, len(by_user)) for weights in (None, squares))
    return np.ma.masked_array(sums / np.maximum(counts, 1), counts == 0), counts


def compute_score_entropy(ratings: np.ndarray, by_user: Runs) -> np.ndarray:
    """-Σ p ln p over each user's distinct ratings."""
    values = np.unique(ratings)
    bits = len(values).bit_length()
    # Among a few stars, comparing with each is quicker than a search whose branches cannot be predicted.
    ranks = np.searchsorted(values, ratings) if bits > 4 else (ratings > values[:, None]).sum(0, np.int8)
    keys = _pack_sorted_keys(by_user.indices, ranks, bits)
    by_rating = Runs.from_keys(keys)
    users = keys.take(by_rating.starts) >> bits
    return np.abs(compute_divergence(by_rating.sizes, 1.0, Runs.from_keys(users)))


def _count_slots(items: np.ndarray, by_user: Runs, catalogue: Catalogue) -> tuple[np.ndarray, ...]:
    """The entries of (reviewers × items) @ (items × slots) in order: row, slot, count, and leading count.

    One sort of packed integers gives both counts, in half the time of SciPy's two products.
    """
    entries, by_review = take_runs(catalogue.item_slots, catalogue.item_edges, items)
    bits = len(catalogue.slot_prior).bit_length()
    keys = _pack_sorted_keys(by_review.repeat_values(by_user.indices), entries, bits + 1)
    pairs = keys >> 1
    by_pair = Runs.from_keys(pairs)
    unique_pairs = pairs.take(by_pair.starts).astype(np.intp)
    leading_totals = np.cumulative_sum(keys & 1, dtype=keys.dtype, include_initial=True)
    n_leading = np.diff(leading_totals.take(by_pair.edges))
    return unique_pairs >> bits, unique_pairs & (2**bits - 1), by_pair.sizes, n_leading


def _pack_sorted_keys(users: np.ndarray, values: np.ndarray, bits: int) -> np.ndarray:
    """Each value, with its entry of the ascending `users` in the bits above it."""
    keys: np.ndarray = users.astype(np.int32 if (users[-1:].sum() + 1) << bits < 2**31 else np.int64)
    keys <<= bits
    keys |= values
    keys.sort()
    return keys
