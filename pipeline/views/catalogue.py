"""Finds an item whether or not it has a review."""

from pipeline.engine.base import Engine
from pipeline.scores.taxonomy import LEVEL_SEPARATOR
from pipeline.views.base import View


class CatalogueItem(View):
    item_id: str
    title: str | None
    n_reviewers: int
    categories: list[str]


def find_catalogue_item(tables: Engine, item_id: str) -> CatalogueItem | None:
    if not (rows := tables.fetch_rows("panels/labels_of_item", item_id=item_id)):
        return None
    categories = sorted(row["label"].replace(LEVEL_SEPARATOR, " > ") for row in rows if row["label"])
    return CatalogueItem(
        item_id=item_id, title=rows[0]["title"], n_reviewers=rows[0]["n_reviewers"], categories=categories
    )
