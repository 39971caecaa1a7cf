"""One search over named panels, items and reviewers."""

from pydantic import JsonValue

from pipeline.config.panels import NamedPanel
from pipeline.views.base import View
from pipeline.views.item_list import ItemQuery, ItemRow, list_items
from pipeline.views.pagination import Page, contains_words
from pipeline.views.reviewer_list import ReviewerQuery, ReviewerRow, list_reviewers
from pipeline.views.source import ViewSource
from pipeline.views.text_search import ItemName, get_item_index

PREVIEW_COUNT = 8


class PanelPreview(View):
    name: str
    settings: NamedPanel
    published: dict[str, JsonValue] | None  # None if added after the date's run


class SearchResults(View):
    panels: list[PanelPreview]
    items: Page[ItemRow]
    unreviewed_items: list[ItemName]
    reviewers: Page[ReviewerRow]


def search_publication(source: ViewSource, text: str) -> SearchResults:
    """An empty `text` gives all named panels, the most reviewed items and the most credible reviewers."""
    publication = source.publication
    panels = [
        PanelPreview(name=name, settings=panel, published=publication.summary["panels"].get(name))
        for name, panel in publication.workspace.settings.panels.all_named.items()
        if contains_words(
            text, name, panel.description, panel.objective, panel.item, *panel.must, *panel.diversify
        )
    ]
    unreviewed_items = []
    if text.strip():
        index = get_item_index(source.tables, unreviewed=True)
        unreviewed_items = index.find_best_names(text.strip(), PREVIEW_COUNT)
    return SearchResults(
        unreviewed_items=unreviewed_items,
        panels=panels,
        items=list_items(source, ItemQuery(q=text)).get_page(1, PREVIEW_COUNT),
        reviewers=list_reviewers(source, ReviewerQuery(q=text)).get_page(1, PREVIEW_COUNT),
    )
