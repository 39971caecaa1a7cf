"""Rings: accounts that rate the same items the same way, far beyond chance. Dates are not used.

A vote is an item and a direction: a rating clearly above or below the item's mean, or at an end of the
scale. Candidates come from pairs of votes that many accounts share, so no two accounts are compared.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from math import ceil, log

import numpy as np
from scipy.sparse import csr_array

from pipeline.fraud.base import MIN_ACCOUNTS, Finding, Kind, ReviewSource, Site, read_accounts, read_items
from pipeline.fraud.reviews import Reviews, compute_cumulative_sum, find_group_bounds
from pipeline.fraud.statistics import Proportion, compute_log_tail

MIN_DEVIATION = 0.5  # of a vote from the item's mean, in standard deviations of all ratings
SIGNATURE_SIZE = 8  # an account's most unusual votes; bounds the pairs per account
MIN_PAIRS_PER_PASS = 8_000_000  # a pass holds this many pairs, or one per signature entry
MIN_OVERLAP = 0.2  # a candidate pair is shared by this fraction of the accounts with its rarer vote
MIN_LIFT = 4.0  # and is this many times as frequent as independent votes would be
MIN_SUPPORT = 0.6  # a ring's vote is cast by this fraction of the candidate's accounts
PRIOR_COUNT = 4  # the site-wide rating distribution counts as this many of an item's other ratings
# An honest account's ratings are correlated, so each further item is only a fraction of an observation.
ITEM_INFORMATION, MAX_INFORMATION = 0.3, 2.5
BASELINE_COUNT = 50  # the honest rate of agreement is as uncertain as if measured on this many accounts
MIN_ODDS_RATIO, MAX_P_VALUE = 8.0, 1e-6


@dataclass(frozen=True)
class _Candidate:
    items: np.ndarray
    directions: np.ndarray
    edges: np.ndarray  # the least extreme rating that agrees with the ring, per item


def detect_rings(source: ReviewSource) -> Iterator[Finding]:
    site = source.site
    users, signatures = _read_signatures(source)
    pairs = _find_frequent_pairs(signatures)
    votes = np.unique(pairs).astype(int)
    voters = dict(zip(votes.tolist(), _list_voters(users, signatures[:, votes]), strict=True))
    groups = [np.intersect1d(voters[first], voters[second], assume_unique=True) for first, second in pairs]
    del users, signatures, voters
    if not groups:
        return
    candidates = list(_expand_pairs(pairs, groups, read_accounts(source, np.concatenate(groups)), site))
    reviews = read_items(source, np.concatenate([np.empty(0, int), *(c.items for c in candidates)]))
    for candidate in candidates:
        if finding := _test_candidate(candidate, reviews, site):
            yield finding


def _extract_votes(reviews: Reviews, site: Site) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows that are votes, each vote as 2 · item rank + is_up, and its standardised deviation."""
    ratings, (low, high) = reviews.ratings, site.distribution.scale
    deviations = (ratings - site.item_means.take(reviews.items)) / site.distribution.deviation
    rows = np.flatnonzero(
        (np.abs(deviations).round(9) >= MIN_DEVIATION) | (ratings == low) | (ratings == high)
    )
    rows = rows[site.item_counts.take(reviews.items[rows]) >= MIN_ACCOUNTS]
    is_up = (deviations[rows] > 1e-9) | (ratings[rows] == high)
    return rows, 2 * site.item_ranks.take(reviews.items[rows]) + is_up, np.abs(deviations[rows])


def _read_signatures(source: ReviewSource) -> tuple[np.ndarray, csr_array]:
    """Return the users with two or more votes, and their signatures as a users × votes matrix."""
    batches = source.map_accounts(partial(_compute_signatures, site=source.site))
    users, sizes, votes = map(np.concatenate, zip(*batches, strict=True))
    columns = (np.ones(len(votes), bool), votes, compute_cumulative_sum(sizes).astype(np.int32))
    return users, csr_array(columns, shape=(len(users), 2 * len(source.site.item_counts)))


def _compute_signatures(reviews: Reviews, site: Site) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Keep large deviations and rarely rated items first. The members of a ring then keep the same votes."""
    rows, votes, deviations = _extract_votes(reviews, site)
    users = reviews.users[rows]
    bounds = find_group_bounds(users)
    counts = np.diff(bounds)
    commonness = 0.25 * np.log(site.item_counts.take(reviews.items[rows])) - deviations
    priorities = (16 * commonness + 160).clip(0, 255).astype(np.int64)
    packed = np.repeat(np.arange(len(counts)) << 40, counts) | priorities << 32 | votes
    packed.sort()
    sizes = np.minimum(counts, SIGNATURE_SIZE) * (counts >= 2)
    is_kept = np.arange(len(packed)) < np.repeat(bounds[:-1] + sizes, counts)
    return users[bounds[:-1]][sizes > 0], sizes[sizes > 0].astype(np.int8), packed[is_kept].astype(np.int32)


def _find_frequent_pairs(signatures: csr_array) -> list[list[int]]:
    """Return the pairs of votes that too many accounts share, the most frequent first."""
    counts, sizes = np.bincount(signatures.indices), np.diff(signatures.indptr).astype(np.int64)
    pair_count = int((sizes * (sizes - 1)).sum()) // 2
    pass_count = ceil(pair_count / max(MIN_PAIRS_PER_PASS, len(signatures.indices)))
    pairs = [np.empty((0, 3), int)]
    for index in range(pass_count):
        keys = np.concatenate(list(_enumerate_pairs(signatures, index, pass_count)))
        keys.sort()
        earlier, later = keys[: 1 - MIN_ACCOUNTS], keys[MIN_ACCOUNTS - 1 :]
        repeated = np.unique_counts(later[later == earlier])
        del earlier, later
        first, second = np.divmod(repeated.values, 2**32)
        shared = repeated.counts + MIN_ACCOUNTS - 1
        fewer, more = np.sort([counts[first], counts[second]], axis=0)
        expected = 2 * pair_count / len(signatures.indices) ** 2 * fewer * more
        surprise = shared * (np.log(shared / expected) - 1) + expected  # Chernoff's bound for a Poisson count
        is_excess = (shared >= MIN_LIFT * expected) & (surprise >= log(len(counts)))
        is_excess |= 2 * shared >= more  # a ring can dominate a small site, where no lift is large
        pairs.append(np.column_stack([-shared, first, second])[is_excess & (shared >= MIN_OVERLAP * fewer)])
    return [pair[1:] for pair in sorted(np.concatenate(pairs).tolist())]


def _enumerate_pairs(signatures: csr_array, pass_index: int, pass_count: int) -> Iterator[np.ndarray]:
    """Yield first · 2³² + second for the pairs first < second whose `first` belongs to this pass."""
    sizes = np.diff(signatures.indptr)
    for size in range(2, SIGNATURE_SIZE + 1):
        votes = signatures.indices[signatures.indptr[:-1][sizes == size, None] + np.arange(size)]
        votes.sort()
        for column in range(size - 1):
            rows = np.flatnonzero(votes[:, column] // 2 % pass_count == pass_index)
            yield (votes[rows, column, None].astype(np.int64) << 32 | votes[rows, column + 1 :]).ravel()


def _list_voters(users: np.ndarray, signatures: csr_array) -> list[np.ndarray]:
    by_vote = signatures.tocsc()
    return [users[by_vote.indices[start:stop]] for start, stop in pairwise(by_vote.indptr)]


def _expand_pairs(
    pairs: list[list[int]], groups: list[np.ndarray], reviews: Reviews, site: Site
) -> Iterator[_Candidate]:
    """Extend each pair by the other votes that most of its accounts cast. `reviews` is sorted by user."""
    rows, votes, _ = _extract_votes(reviews, site)
    reviews = reviews[rows]
    covering: dict[int, set[int]] = {}  # vote -> indices of the candidates that include it
    for index, ((first, second), users) in enumerate(zip(pairs, groups, strict=True)):
        if covering.get(first, set()) & covering.get(second, set()):
            continue
        starts, stops = reviews.users.searchsorted(users), reviews.users.searchsorted(users, "right")
        sizes = stops - starts
        rows = np.repeat(stops - sizes.cumsum(), sizes) + np.arange(sizes.sum())
        directions = 2 * (votes[rows] & 1) - 1
        order = np.lexsort((directions * reviews.ratings[rows], votes[rows]))
        bounds = find_group_bounds(votes[rows[order]])
        counts = np.diff(bounds)
        # The edge is the first decile, so that a few unrelated accounts do not move it.
        selected = order[(bounds[:-1] + counts // 10)[counts >= max(MIN_SUPPORT * len(users), MIN_ACCOUNTS)]]
        for vote in votes[rows[selected]].tolist():
            covering.setdefault(vote, set()).add(index)
        yield _Candidate(reviews.items[rows[selected]], directions[selected], reviews.ratings[rows[selected]])


def _test_candidate(candidate: _Candidate, item_reviews: Reviews, site: Site) -> Finding | None:
    """Among the accounts that rated these items, test how many agree with the ring on nearly all of them.

    The items' other reviewers give the baseline. Fans of a series co-rate it too, but their ratings vary.
    """
    parts = [item_reviews.select_item(item) for item in candidate.items]
    reviews, item_count = Reviews.concatenate(parts), len(parts)
    columns = np.repeat(np.arange(item_count), [len(part) for part in parts])
    is_agreeing = candidate.directions[columns] * (reviews.ratings - candidate.edges[columns]) >= 0
    accounts = np.unique_inverse(reviews.users).inverse_indices
    rated_counts, agreeing_counts = np.bincount(accounts), np.bincount(accounts, is_agreeing)
    site_shares = np.array(
        list(map(site.distribution.get_tail_share, candidate.edges, candidate.directions, strict=True))
    )
    for min_items in sorted({max(2, ceil(share * item_count)) for share in (0.5, 0.75, 1)}):
        is_corater = rated_counts >= min_items
        is_member = (agreeing_counts >= min_items) & (agreeing_counts >= 0.75 * rated_counts)
        coraters = Proportion.from_mask(is_member[is_corater])
        if coraters.hits < MIN_ACCOUNTS:
            break
        is_other = ~is_corater[accounts]
        other_hits, other_counts = (
            np.bincount(columns, w, item_count) for w in (is_other & is_agreeing, is_other)
        )
        shares = (other_hits + PRIOR_COUNT * site_shares) / (other_counts + PRIOR_COUNT)
        information = min(1 + ITEM_INFORMATION * (np.median(agreeing_counts[is_member]) - 1), MAX_INFORMATION)
        rate = min(shares.mean() ** information, 0.99)
        alpha, beta = BASELINE_COUNT * rate + 0.5, BASELINE_COUNT * (1 - rate)
        log_p_value = float(compute_log_tail(coraters.hits, coraters.misses, alpha, beta))
        if log_p_value <= log(MAX_P_VALUE) and coraters.odds >= MIN_ODDS_RATIO * alpha / beta:
            evidence = (
                f"{coraters.hits:,} of the {coraters.total:,} accounts that rated at least {min_items} of "
                f"these {item_count} items rated them the same way; independent accounts would give "
                f"{rate * coraters.total:,.1f}."
            )
            weight = (coraters.misses + 0.5) * alpha / beta / coraters.hits
            return Finding(
                Kind.RING, reviews[is_member[accounts] & is_agreeing], weight, log_p_value, evidence
            )
    return None
