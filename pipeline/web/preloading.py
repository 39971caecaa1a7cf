"""Loads the newest date before its first request, at startup and after each publish."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module

from pipeline.config.panels import NamedPanel
from pipeline.publications.cache import PublicationCache, ReadTransaction
from pipeline.views.assessment import get_typical_profile
from pipeline.views.calibration import get_item_calibration
from pipeline.views.rating_charts import RatingSelection
from pipeline.views.reviewer_list import get_reviewer_columns
from pipeline.views.reviews import ReviewQuery
from pipeline.views.text_search import get_item_index
from pipeline.web.responses import create_source
from pipeline.web.review_lists import build_reviews_response
from pipeline.web.routes.panels import select_cached_panel

POLL_INTERVAL_SECONDS = 10
LARGE_ITEM_REVIEWS = 100_000


@contextmanager
def keep_preloaded(cache: PublicationCache) -> Iterator[None]:
    is_stopping = threading.Event()

    def poll_publications() -> None:
        while not is_stopping.wait(POLL_INTERVAL_SECONDS):
            _preload_newest_date(cache)

    import_module("pandas")  # PyArrow would import it during a request
    _preload_newest_date(cache)
    thread = threading.Thread(target=poll_publications)
    thread.start()
    try:
        yield
    finally:
        is_stopping.set()
        thread.join()


def _preload_newest_date(cache: PublicationCache) -> None:
    def load_date(transaction: ReadTransaction) -> None:
        cache.close_other_readers(transaction.version)  # frees the previous night's tables
        transaction.tables.load_tables()
        get_item_index(transaction.tables)
        get_item_index(transaction.tables, unreviewed=True)
        get_reviewer_columns(transaction.tables)
        get_typical_profile(transaction.tables)
        for row in transaction.tables.fetch_rows("views/large_items", min_reviews=LARGE_ITEM_REVIEWS):
            get_item_calibration(transaction.tables, row["item_key"])
            build_reviews_response(
                create_source(transaction), ReviewQuery(), RatingSelection(item_key=row["item_key"])
            )
        select_cached_panel(transaction.tables, NamedPanel())

    with suppress(Exception):  # the date's pages report any error
        cache.read_date(None, lambda read: read.tables.get_or_load("preloaded", partial(load_date, read)))
