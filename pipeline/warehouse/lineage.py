"""Which stored reviews each load's file contained.

A load contains the versions that it stored, whose `review_no` is in its own range, and the earlier versions
that its duplicate rows repeat. `load_lineage` records the latter as ranges of `review_no`. Consecutive loads
of a series share the rows of the ranges that they have in common, so nightly full exports add rows only for
what changed. The choice of series affects only the size of the table.
"""

from collections.abc import Iterable, Mapping, Sequence

from pipeline.warehouse.manifest import Load
from pipeline.warehouse.segments import Warehouse

# review_no = load_id * LOAD_SPAN + the row's position in the load.
LOAD_SPAN = 2**40
# Positions from here on are for derived versions: those that a load implies, but its file does not contain.
DERIVED_POSITION = 2**39


def record_lineage(warehouse: Warehouse, loads: Sequence[Load]) -> None:
    """Add the versions that the table `duplicates` refers to."""
    for row in warehouse.fetch_local_rows("warehouse/load_series", span=LOAD_SPAN):
        warehouse.manifest.get_load(row["load_id"]).series_id = row["series_id"]
    rows = []
    last_load_ids: dict[int, int] = {}
    for load in warehouse.manifest.loads:
        if load.series_id:
            rows.append((load.load_id, load.series_id, last_load_ids.get(load.series_id)))
            last_load_ids[load.series_id] = load.load_id
    if any(load.series_id for load in loads):
        warehouse.engine.write_rows(
            "series", "load_id bigint, series_id bigint, previous_load_id bigint", rows
        )
        warehouse.rewrite_table("load_lineage", "warehouse/extended_lineage", span=LOAD_SPAN)


def select_ranges(warehouse: Warehouse, groups: Mapping[int, Iterable[Load]]) -> None:
    """Materialize `load_ranges`: the ranges of `review_no` that each group of loads contains."""
    rows = [
        (group_id, load.load_id, load.series_id)
        for group_id, loads in groups.items()
        for load in warehouse.manifest.expand_continued_loads(loads)
    ]
    warehouse.engine.write_rows("selected_loads", "group_id bigint, load_id bigint, series_id bigint", rows)
    warehouse.engine.materialize_locally("warehouse/load_ranges", span=LOAD_SPAN, size=DERIVED_POSITION)


def select_contained_versions(warehouse: Warehouse, groups: Mapping[int, Iterable[Load]]) -> None:
    """Materialize `contained_versions`: the versions of repeated pairs that each group of loads contains."""
    select_ranges(warehouse, groups)
    warehouse.engine.materialize_locally("warehouse/contained_versions")


def select_reviews(warehouse: Warehouse, loads: Iterable[Load], into: str, *, is_contained: bool) -> None:
    """Materialize the stored versions that `loads` contain, or all the others."""
    select_ranges(warehouse, {0: loads})
    warehouse.engine.materialize_locally("warehouse/reviews_by_range", into, is_contained=is_contained)
