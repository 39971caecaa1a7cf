"""Compares a date with the previous published date."""

import datetime as dt

import duckdb

from pipeline.publications.integrity import verify_publication
from pipeline.publications.reader import Publication, find_previous_publication
from pipeline.stages.context import StageContext
from pipeline.warehouse.manifest_cache import read_manifest_cache

# Less than two perfectly spread reviews would earn, in units of alpha.
LOW_CREDIBILITY = 2 - 1e-9
BURSTS_SHOWN = 10


def find_changes(context: StageContext) -> None:
    previous = find_previous_publication(context.workspace, context.date)
    try:
        context.write_metadata("changes", previous and _compare_dates(context, previous))
    except duckdb.Error as error:
        if previous and (damaged_files := verify_publication(previous)):
            raise damaged_files[0] from error
        raise


def _compare_dates(context: StageContext, previous: Publication) -> dict[str, object]:
    engine, overview = context.engine, previous.overview
    engine.attach_table("earlier_reviews", previous.list_internal_files("reviews"))
    engine.attach_table("earlier_reviewers", [previous.get_table_path("reviewers")])
    engine.attach_table("earlier_groups", [previous.get_table_path("groups")])
    manifest = read_manifest_cache(context.workspace.warehouse)
    engine.materialize_table(
        "experiments/fresh_reviews",
        since=dt.datetime.combine(previous.date + dt.timedelta(days=1), dt.time()),
        same_keys=overview.warehouse_identity == context.read_metadata("inputs")["warehouse"],
        # Only a stale date can lack dated reviews, and finding them joins all the reviews.
        previous_is_stale=bool(manifest.get_change_causes(overview.revision, previous.date)),
    )
    counts, previous_counts = context.read_metadata("counts"), previous.summary["counts"]
    low_credibility = LOW_CREDIBILITY * context.settings.scores.alpha
    bursts = engine.fetch_rows("experiments/fresh_incidents", low_credibility=low_credibility)
    changes = {
        "since": previous.date,
        "previous_counts": previous_counts,
        **engine.fetch_rows("experiments/fresh_review_counts")[0],
        "growth": {name: counts[name] - previous_counts[name] for name in ("reviews", "reviewers", "items")},
        "items": engine.fetch_rows("experiments/item_movers"),
        "reviewers": engine.fetch_rows("experiments/reviewer_movers"),
        "n_bursts": len(bursts),
        "bursts": bursts[:BURSTS_SHOWN],
    }
    engine.drop_table("fresh_reviews")
    return changes
