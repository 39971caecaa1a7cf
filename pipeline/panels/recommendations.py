"""Recommends the reviewers who would raise an item's EDiv most, among those who have not reviewed it."""

from dataclasses import dataclass

import numpy as np

from pipeline.engine.arrow import convert_to_batch
from pipeline.engine.base import Engine
from pipeline.engine.batches import Batches, read_first_batch
from pipeline.panels.candidate_search import DIGITS, CandidateSearch, ItemGroup
from pipeline.panels.exclusions import read_excluded_keys
from pipeline.scores.groups import compute_ediv

EXPERTISE = Batches("expertise_scores", "user_key", ["user_key", "category_key", "expertise"], rows=131_072)


@dataclass(frozen=True)
class ReviewerRecommendation:
    user_id: str
    n_reviews: int
    ediv: float  # of the item's group with this reviewer added
    brings: list[str]  # the underrepresented categories to which the reviewer contributes most


def recommend_reviewers(
    engine: Engine, item_keys: list[int], count: int = 5, expertise: np.ndarray | None = None
) -> list[list[ReviewerRecommendation]]:
    """Return the `count` best reviewers for each item. One pass scores all reviewers.

    `expertise` is the result of `sum_expertise`, if the caller already has it.
    """
    prior = convert_to_batch(engine.read_table("mean_expertise"))["mean_expertise"]
    if not (len(prior) and item_keys):
        return [[] for _ in item_keys]
    expertise = sum_expertise(engine, item_keys) if expertise is None else expertise
    groups = _read_item_groups(engine, item_keys, expertise, prior)
    candidates = _select_candidates(engine, CandidateSearch(groups, read_excluded_keys(engine), prior, count))
    rows = engine.fetch_rows("panels/expertise_vectors", users=np.unique(np.concatenate(candidates)).tolist())
    reviewers = {row["user_key"]: row for row in rows}
    names = engine.read_table("main_categories")["category"].to_pylist()

    def build_recommendation(user_key: int, group: ItemGroup) -> ReviewerRecommendation:
        row = reviewers[user_key]
        added = np.bincount(row["categories"], row["expertise"], len(prior))
        deficits = prior / prior.sum() - group.expertise / (group.expertise.sum() or 1)
        contributions = np.round(added * deficits, DIGITS)
        top_categories = np.argsort(-contributions, kind="stable")[:3]
        return ReviewerRecommendation(
            row["user_id"],
            row["n_reviews"],
            _compute_rounded_ediv(group.expertise + added, prior),
            [names[key] for key in top_categories if contributions[key] > 0],
        )

    return [
        sorted(
            (build_recommendation(user_key, group) for user_key in user_keys),
            key=lambda recommendation: (-recommendation.ediv, recommendation.user_id),
        )[:count]
        for user_keys, group in zip(candidates, groups, strict=True)
    ]


def _select_candidates(engine: Engine, search: CandidateSearch) -> list[np.ndarray]:
    """Return the keys of each group's best reviewers. Ids break ties, which are common with one review."""
    pilot = read_first_batch(engine.files[EXPERTISE.table], EXPERTISE)
    results = engine.map_batches(search.raise_thresholds(pilot).score_batch, EXPERTISE)
    tops = [
        search.keep_top_scores(*map(np.concatenate, zip(*batches, strict=True)))
        for batches in zip(*results, strict=True)
    ]
    tied_keys = [key for user_keys, _ in tops if len(user_keys) > search.count for key in user_keys.tolist()]
    if not tied_keys:
        return [user_keys for user_keys, _ in tops]
    keys_by_id = convert_to_batch(engine.fetch_arrow("panels/selected_users_by_id", users=tied_keys))[
        "user_key"
    ]
    ranks = dict(zip(keys_by_id.tolist(), range(len(keys_by_id)), strict=True))
    return [
        user_keys.take(
            np.lexsort(([ranks.get(key, 0) for key in user_keys.tolist()], -scores))[: search.count]
        )
        for user_keys, scores in tops
    ]


def sum_expertise(engine: Engine, item_keys: list[int]) -> np.ndarray:
    """Return the items × main categories sums of the reviewers' expertise."""
    sums = np.zeros((len(item_keys), engine.count_rows("main_categories")))
    entries = convert_to_batch(engine.fetch_arrow("panels/item_expertise", items=item_keys))
    for row, key in enumerate(item_keys):
        mask = entries["item_key"] == key
        sums[row, entries["category_key"][mask]] = entries["expertise"][mask]
    return sums


def _read_item_groups(
    engine: Engine, item_keys: list[int], expertise: np.ndarray, prior: np.ndarray
) -> list[ItemGroup]:
    reviews = convert_to_batch(engine.fetch_arrow("panels/item_reviewers", items=item_keys))
    return [
        ItemGroup(reviews["user_key"][reviews["item_key"] == key], sums, _compute_rounded_ediv(sums, prior))
        for key, sums in zip(item_keys, expertise, strict=True)
    ]


def _compute_rounded_ediv(expertise: np.ndarray, prior: np.ndarray) -> float:
    return round(float(compute_ediv(expertise[None], prior).filled(0)[0]), DIGITS)
