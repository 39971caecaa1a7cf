"""The stage that scores each item's reviewers as a group."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from pipeline.engine.arrow import Batch, convert_to_batch, convert_to_table
from pipeline.engine.base import Engine
from pipeline.engine.batches import Batches, Lookup
from pipeline.scores.groups import (
    compute_ediv,
    score_groups,
    sum_large_group_distances,
    sum_large_group_vectors,
)
from pipeline.stages.context import StageContext

# A group larger than this is summed in parts, so that no batch must hold it.
LARGE_GROUP_SIZE = 100_000
# Bounds groups × categories in one batch.
BATCH_CELLS = 2**24
GROUP_DIVERSITY = "item_key int, ediv double, vdiv double"


def score_item_groups(context: StageContext) -> None:
    engine = context.engine
    engine.enforce_memory_limit()
    [size] = engine.fetch_rows("scores/key_counts")
    prior = convert_to_batch(engine.read_table("mean_expertise"))["mean_expertise"]
    vectors = Lookup("expertise_scores", "user_key", "category_key", "expertise", (size["users"], len(prior)))
    rows = min(65_536, BATCH_CELLS // max(1, len(prior)))
    members = partial(Batches, "members", "item_key", ["item_key", "user_key"], rows, lookup=vectors)

    engine.materialize_table("scores/large_groups", min_size=LARGE_GROUP_SIZE)
    engine.materialize_table("scores/members")
    engine.transform_batches(
        partial(score_groups, mean_expertise=prior), members(), {"group_diversity": GROUP_DIVERSITY}
    )
    large_groups = convert_to_batch(engine.read_table("large_groups"))
    if len(large_groups["item_key"]):
        engine.materialize_table("scores/large_group_members", into="members")
        engine.write_table(
            "large_group_diversity",
            convert_to_table(_score_large_groups(engine, members(whole_keys=False), large_groups, prior)),
        )
    else:
        engine.write_rows("large_group_diversity", GROUP_DIVERSITY)
    engine.drop_table("members")
    engine.materialize_table("scores/group_scores")
    engine.drop_table("large_groups")
    engine.drop_table("large_group_diversity")


def _score_large_groups(engine: Engine, parts: Batches, large_groups: Batch, prior: np.ndarray) -> Batch:
    """Two passes over the parts of the large groups: for their means, then for the distances to them."""
    keys, sizes = large_groups["item_key"], large_groups["n_reviewers"]

    def accumulate_sums(sums: Iterable[tuple[np.ndarray, np.ndarray]], into: np.ndarray) -> np.ndarray:
        for indices, values in sums:
            into[indices] += values
        return into

    sums = engine.map_batches(partial(sum_large_group_vectors, large_groups=keys), parts)
    means = accumulate_sums(sums, np.zeros((len(keys), len(prior)))) / sizes[:, None]
    distances = engine.map_batches(partial(sum_large_group_distances, large_groups=keys, means=means), parts)
    return {
        "item_key": keys,
        "ediv": compute_ediv(means, prior),
        "vdiv": accumulate_sums(distances, np.zeros(len(keys))) / sizes,
    }
