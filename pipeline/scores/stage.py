"""The stages that make the priors and the reviewers' scores, and write the paper's tables."""

from functools import partial

import numpy as np

from pipeline.common.logging import log
from pipeline.engine.arrow import convert_to_batch
from pipeline.engine.base import Engine
from pipeline.engine.batches import Batches
from pipeline.scores.reviewers import Catalogue, score_reviewers
from pipeline.scores.taxonomy import build_taxonomy
from pipeline.stages.context import StageContext

REVIEWER_COLUMNS = (
    "user_key int, n_reviews bigint, diversity double, credibility double, score_entropy double, "
    "rss double, n_referenced bigint"
)


def build_sub_categories(context: StageContext) -> None:
    engine = context.engine
    labels = {row["label"]: row["n_items"] for row in engine.fetch_rows("scores/label_counts")}
    edges = [(row["category"], row["parent"]) for row in engine.read_table("hierarchy").to_pylist()]
    taxonomy = build_taxonomy(labels, edges)
    if taxonomy.unplaced:
        log.warning(
            "  not in the hierarchy, so taken as main categories: %s", ", ".join(taxonomy.unplaced[:10])
        )
    engine.write_rows("category_names", "category_key int, category varchar", list(enumerate(taxonomy.names)))
    engine.write_rows("label_categories", "label varchar, category_key int, sub_key int", taxonomy.placements)
    engine.write_rows("label_lineage", "label varchar, category_key int", taxonomy.lineage)
    engine.materialize_table("scores/item_categories")
    kind = "paired" if taxonomy.paired else "given"
    engine.materialize_table(f"scores/{kind}_sub_categories", into="item_sub_categories")
    context.write_metadata("taxonomy", {"paired": taxonomy.paired, "unplaced": taxonomy.unplaced})


def compute_priors(context: StageContext) -> None:
    context.engine.run_concurrently(
        *(partial(context.engine.materialize_table, f"scores/{kind}_categories") for kind in ("main", "sub"))
    )


def score_all_reviewers(context: StageContext) -> None:
    context.engine.transform_batches(
        partial(
            score_reviewers, catalogue=_read_catalogue(context.engine), alpha=context.settings.scores.alpha
        ),
        Batches("reviews", "user_key", ["user_key", "item_key", "rating"]),
        into={
            "reviewer_scores": REVIEWER_COLUMNS,
            "expertise_scores": "user_key int, category_key int, n_reviews int, expertise double",
            "reviewer_expertise": "user_key int, mean_expertise double",
        },
    )
    context.engine.materialize_table("scores/mean_expertise")


def write_tables(context: StageContext) -> None:
    context.engine.run_concurrently(
        partial(context.export_user_table, "expertise_scores", "expertise"),
        partial(context.export_user_table, "reviewer_scores", "reviewers"),
        partial(context.export_table, "scores/groups"),
        partial(
            context.export_table, "scores/categories", paired=context.read_metadata("taxonomy")["paired"]
        ),
    )


def _read_catalogue(engine: Engine) -> Catalogue:
    [size] = engine.fetch_rows("scores/key_counts")
    mains = convert_to_batch(engine.read_table("main_categories", ["prior"]))
    subs = convert_to_batch(engine.read_table("sub_categories", ["category_key", "prior"]))
    referenced_items, references = convert_to_batch(engine.fetch_arrow("scores/item_references")).values()
    item_reference = np.full(size["items"], np.nan)
    item_reference[referenced_items] = references

    items, slots = convert_to_batch(engine.fetch_arrow("scores/item_slots")).values()
    return Catalogue.from_pairs(
        items,
        slots,
        slot_category=subs["category_key"],
        slot_prior=subs["prior"],
        category_prior=mains["prior"],
        item_reference=item_reference,
    )
