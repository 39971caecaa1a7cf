"""Selects the ids for the timed calls: the largest, which take longest."""

from dataclasses import dataclass
from pathlib import Path

import duckdb

from pipeline.config.workspace import Workspace
from pipeline.publications.reader import get_publication

REVIEW_QUERY = """
select user_id, item_id from reviews join users using (user_key) join items using (item_key)
where user_id = $user_id limit 1
"""


@dataclass(frozen=True)
class Subjects:
    user_ids: list[str]  # of the eight most active reviewers
    item_id: str  # of the most reviewed item
    incident_ids: list[str]  # at most one
    review: tuple[str, str]  # a user id and an item id


def read_subjects(workspace: Path) -> Subjects:
    def list_largest(table: str, key: str, size: str, count: int) -> list[str]:
        rows = duckdb.read_parquet(str(workspace / f"reports/latest/tables/{table}.parquet"))
        return [value for (value,) in rows.order(f"{size} desc").select(key).limit(count).fetchall()]

    [item_id] = list_largest("groups", "item_id", "n_reviewers", 1)
    user_ids = list_largest("reviewers", "user_id", "n_reviews", 8)
    with get_publication(Workspace.open(workspace), None).open() as tables:
        [review] = tables.fetch_sql(REVIEW_QUERY, user_id=user_ids[1]).to_pylist()
    incident_ids = list_largest("incidents", "incident_id", "n_accounts", 1)
    return Subjects(user_ids, item_id, incident_ids, tuple(review.values()))
