"""An item's or a reviewer's scores over several published dates."""

import datetime as dt
import glob
from collections.abc import Sequence

from pipeline.engine.base import Engine
from pipeline.publications.reader import Publication
from pipeline.views.base import View


class ReviewerHistoryEntry(View):
    date: dt.date
    n_reviews: int
    credibility: float | None
    diversity: float | None
    rss: float | None
    bias: float
    noise: float


class ItemHistoryEntry(View):
    date: dt.date
    n_reviewers: int
    mean_rating: float
    ediv: float | None
    vdiv: float | None
    abs_error: float | None
    score: float


def get_reviewer_history(
    tables: Engine, publications: Sequence[Publication], user_id: str
) -> list[ReviewerHistoryEntry]:
    files = _list_files(publications, scores="reviewers", calibrated="calibrated_reviewers")
    rows = tables.fetch_rows("views/reviewer_history", id=user_id, **files)
    return [ReviewerHistoryEntry(date=publications[row["date_index"]].date, **row) for row in rows]


def get_item_history(
    tables: Engine, publications: Sequence[Publication], item_id: str
) -> list[ItemHistoryEntry]:
    files = _list_files(publications, scores="groups", calibrated="calibrated_items")
    rows = tables.fetch_rows("views/item_history", id=item_id, **files)
    return [ItemHistoryEntry(date=publications[row["date_index"]].date, **row) for row in rows]


def _list_files(publications: Sequence[Publication], **table_names: str) -> dict[str, list[str]]:
    return {
        parameter: [glob.escape(str(publication.get_table_path(table))) for publication in publications]
        for parameter, table in table_names.items()
    }
