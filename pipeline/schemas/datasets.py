"""The tables of the warehouse, and one declaration per lookup data set.

To add a lookup data set, add its config model, a DatasetSpec here, and sql/warehouse/staged_<name>.sql.
Table and column names are stored on disk, so they change only through a migration.
"""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class DatasetSpec:
    """A source other than the reviews. A load upserts its rows by the column `id`."""

    name: str  # its section in crowdcred.toml
    value_columns: str
    id_column: Literal["item_id", "user_id"] | None  # what `id` refers to; None if it affects every review
    change_cause: str  # the reason shown for the dates that a change makes stale

    @property
    def table(self) -> str:
        return f"stored_{self.name}"

    @property
    def columns(self) -> str:
        return f"load_id bigint, position bigint, replaced_by bigint, id varchar, {self.value_columns}"


# The id of a verdict on one review is its user_id, this separator, and its item_id.
ID_SEPARATOR = "\x1f"
VERDICT_COLUMNS = "is_fraud boolean, decided_at timestamp, is_from_incident boolean"
# Not a source: each load copies it from the moderators' log, with the log's revision as `position`.
MODERATOR_VERDICTS = DatasetSpec("moderator_verdicts", VERDICT_COLUMNS, "user_id", "changed verdicts")

LOOKUP_DATASETS = {
    spec.name: spec
    for spec in (
        DatasetSpec("items", "title varchar, label varchar", "item_id", "changed catalogue"),
        DatasetSpec("reference", "share double, title varchar", "item_id", "changed reference"),
        DatasetSpec("hierarchy", "category varchar, parent varchar", None, "changed hierarchy"),
        DatasetSpec("users", "attribute varchar, value varchar", "user_id", "changed users"),
        DatasetSpec("verdicts", VERDICT_COLUMNS, "user_id", "changed verdicts"),
    )
}

TEXT_COLUMNS = "user_key int, item_key int, reviewed_at timestamp, review_no bigint, text varchar"
STORED_TABLES = {
    "stored_reviews": (
        "user_key int, item_key int, rating double, reviewed_at timestamp, review_no bigint, "
        "deleted_at timestamp, text_hash bigint"
    ),
    "stored_texts": TEXT_COLUMNS,
    "replaced_texts": f"{TEXT_COLUMNS}, replaced_at timestamp",
    "user_keys": "user_key int, user_id varchar",
    "item_keys": "item_key int, item_id varchar",
    "repeated_pairs": "user_key int, item_key int",
    "load_lineage": (
        "series_id bigint, first_no bigint, last_no bigint, first_load_id bigint, last_load_id bigint"
    ),
    "rejects": "load_id bigint, line bigint, reason varchar, raw varchar, user_ids varchar[]",
} | {spec.table: spec.columns for spec in (*LOOKUP_DATASETS.values(), MODERATOR_VERDICTS)}

# The tables from which an erasure deletes rows by `id`, and those from which it deletes by `user_key`.
USER_ID_TABLES = tuple(
    spec.table for spec in (*LOOKUP_DATASETS.values(), MODERATOR_VERDICTS) if spec.id_column == "user_id"
)
REVIEWER_TABLES = tuple(table for table, columns in STORED_TABLES.items() if "user_key" in columns)
