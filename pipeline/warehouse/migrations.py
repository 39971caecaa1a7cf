"""One function per format version. All pending migrations are committed in one transaction."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from pipeline.common.logging import log
from pipeline.config.erasures import apply_key, ensure_key
from pipeline.warehouse.authorship import attribute_rejects
from pipeline.warehouse.manifest import FORMAT_VERSION

if TYPE_CHECKING:
    from pipeline.warehouse.segments import Warehouse


def upgrade_to_format_2(warehouse: Warehouse) -> None:
    """Add deletion times, text hashes and rejects' authors, convert `holdings`, and key the erased digests.

    The commit adds the checksums.
    """
    manifest = warehouse.manifest
    for load in manifest.loads:
        load.batch_id, load.series_id = load.load_id, -load.load_id
    warehouse.rewrite_table("stored_reviews", "warehouse/format_2/stored_reviews")
    warehouse.rewrite_table("stored_reference", "warehouse/format_2/stored_reference")
    warehouse.engine.attach_table("holdings", warehouse.get_segment_paths("holdings"))
    warehouse.rewrite_table("load_lineage", "warehouse/format_2/load_lineage")
    manifest.segments = [segment for segment in manifest.segments if segment.part_of != "holdings"]
    warehouse.rewrite_table("rejects", "warehouse/format_2/rejects")
    paths = {load.load_id: warehouse.workspace.root / load.path for load in manifest.loads}
    attribute_rejects(warehouse, "rejects", paths)
    warehouse.replace_table("rejects", "attributed_rejects")
    for erased in manifest.erased:
        erased.digest = apply_key(ensure_key(warehouse.directory), erased.digest)
    # Format 1 stored the text of some lines that were loaded after their author's erasure.
    warehouse.rewrite_table(
        "rejects", "warehouse/erasure/redacted_rejects", **warehouse.erased_ids.query_parameters
    )


MIGRATIONS: dict[int, Callable[[Warehouse], None]] = {2: upgrade_to_format_2}


def migrate_warehouse(warehouse: Warehouse) -> None:
    for version in range(warehouse.manifest.format_version + 1, FORMAT_VERSION + 1):
        log.info("  upgrading the warehouse to format %d", version)
        MIGRATIONS[version](warehouse)
        warehouse.manifest.format_version = version
