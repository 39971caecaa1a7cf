"""Copies the data as of a date into a run, so that later stages do not need the warehouse."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from pipeline.common.errors import EmptySnapshotError, UsageError
from pipeline.common.logging import log
from pipeline.common.permissions import create_private_directory
from pipeline.config.fingerprints import get_result_settings
from pipeline.engine.base import Engine
from pipeline.engine.partitions import count_sorted_keys, order_disjoint_files
from pipeline.schemas.datasets import LOOKUP_DATASETS
from pipeline.stages.context import StageContext
from pipeline.warehouse.manifest import ROW_OUTCOMES, Manifest, State
from pipeline.warehouse.reference import check_reference, select_reference_scores
from pipeline.warehouse.rejects import read_rejected_rows
from pipeline.warehouse.segments import attach_warehouse
from pipeline.warehouse.verdicts import select_verdicts

MAX_SUMMARY_REJECTS = 20


def take_snapshot(context: StageContext) -> None:
    create_private_directory(context.directory / "keyed", context.settings.privacy.group)
    engine = context.engine
    with attach_warehouse(context.workspace, engine) as manifest:
        _hide_removed_sources(context, manifest)
        engine.write_rows("critics", "user_id varchar", [(critic,) for critic in _get_critics(context)])
        _select_reviews_and_users(context)
        engine.run_concurrently(
            partial(_select_items, context),
            partial(engine.link_table, "stored_texts", into="texts"),
            partial(engine.materialize_table, "warehouse/snapshot/user_attributes"),
            partial(engine.materialize_table, "warehouse/snapshot/hierarchy"),
        )
        select_verdicts(context)
        _record_inputs(context, manifest)


def _select_reviews(context: StageContext) -> None:
    engine = context.engine
    for unknown in engine.fetch_rows("warehouse/snapshot/unknown_critics") if _get_critics(context) else ():
        raise UsageError(
            f"[reference] reviewers: there is no reviewer {unknown['user_id']!r} in the reviews.",
            code="unknown_critic",
            key="reference.reviewers",
            value=unknown["user_id"],
        )

    engine.materialize_table("warehouse/snapshot/reviews", until=context.end, is_critic=False)
    if not engine.count_rows("reviews"):
        first_date = engine.fetch_rows("warehouse/snapshot/first_review")[0]["first_date"]
        hint = (
            f"The first is from {first_date}; choose that date or a later one."
            if first_date
            else "Load some."
        )
        raise EmptySnapshotError(f"There are no reviews up to {context.date}. {hint}", value=first_date)


def _select_reviews_and_users(context: StageContext) -> None:
    """Copy the files of a stored table if they are sorted, and the date includes all their rows."""
    engine = context.engine
    review_files, user_files = (
        order_disjoint_files(engine.files[table], "user_key") for table in ("stored_reviews", "user_keys")
    )
    query = "warehouse/snapshot/has_excluded_reviews"
    if not review_files or engine.fetch_rows(query, until=context.end)[0]["has_excluded_reviews"]:
        _select_reviews(context)
        review_files = []
    count_keys = partial(count_sorted_keys, key="user_key")
    active_count, known_count = engine.map_tasks(
        count_keys, [review_files or engine.files["reviews"], user_files]
    )
    if review_files and active_count:
        _copy_files(engine, review_files, "reviews")
    elif review_files:
        _select_reviews(context)
    if active_count and active_count == known_count:
        _copy_files(engine, user_files, "users")
    else:
        engine.materialize_table("warehouse/snapshot/users")


def _copy_files(engine: Engine, files: Sequence[Path], table: str) -> None:
    engine.attach_table(table, files)
    engine.copy_table(table, into=table)


def _select_items(context: StageContext) -> None:
    engine, title_counts = context.engine, (0, 0)
    if _get_critics(context):
        engine.materialize_table(
            "warehouse/snapshot/reviews", into="critic_reviews", until=context.end, is_critic=True
        )
        engine.materialize_table("warehouse/snapshot/critics_reference", into="reference")
    else:
        title_counts = select_reference_scores(context)
    engine.materialize_table("warehouse/snapshot/items")
    engine.materialize_table("warehouse/snapshot/item_labels")
    engine.materialize_table("warehouse/snapshot/unreviewed_items")
    check_reference(context, title_counts)
    if not engine.count_rows("item_labels"):
        log.warning("  Warning: no reviewed item has a category. Diversity and expertise need [items].")


def _record_inputs(context: StageContext, manifest: Manifest) -> None:
    sources = context.settings.sources
    loads = [load for load in manifest.loads if load.state == State.LOADED and load.source in sources]
    context.engine.write_rows(
        "loads",
        "load_id bigint, source varchar, n_read bigint, n_accepted bigint, n_other bigint",
        [
            (
                load.load_id,
                load.source,
                load.read,
                load.accepted,
                sum(getattr(load, name) for name in ROW_OUTCOMES[1:]),
            )
            for load in loads
        ],
    )
    rejects = read_rejected_rows(context.workspace, MAX_SUMMARY_REJECTS)
    context.write_metadata(
        "inputs",
        {
            "warehouse": manifest.identity,
            "revision": manifest.revision,
            "loads": [vars(load) for load in loads],
            # Without their text, which may be personal.
            "rejects": [{key: row[key] for key in ("path", "line", "reason")} for row in rejects],
            "skipped_files": [vars(skipped) for skipped in manifest.skipped_files],
            "settings": get_result_settings(context.settings),
        },
    )


def _get_critics(context: StageContext) -> Sequence[str]:
    return context.settings.reference.reviewers if context.settings.reference else ()


def _hide_removed_sources(context: StageContext, manifest: Manifest) -> None:
    """A source whose section was removed from the config remains stored, but is read as empty."""
    for source, spec in LOOKUP_DATASETS.items():
        if source not in context.settings.sources and manifest.get_active_loads(source):
            context.engine.write_rows(spec.table, spec.columns)
