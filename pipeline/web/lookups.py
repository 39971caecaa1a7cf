"""Explains a lookup on a date that precedes the first review of its item or reviewer."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fastapi import Request

from pipeline.common.errors import NotFoundError
from pipeline.views.rating_charts import RatingSelection, get_rating_distribution
from pipeline.views.source import ViewSource
from pipeline.web.responses import create_source, get_cache


@contextmanager
def explain_early_date(
    request: Request, source: ViewSource, select_ratings: Callable[[ViewSource], RatingSelection]
) -> Iterator[None]:
    """Add the date of the first review to a NotFoundError, if the newest publication has the id."""
    try:
        yield
    except NotFoundError as error:

        def find_first_review(newest: ViewSource) -> str | None:
            first = get_rating_distribution(newest, select_ratings(newest)).first_review_at
            return f"{first:%Y-%m-%d}" if first and first.date() > source.publication.date else None

        try:
            first_date = get_cache(request).read_date(
                None, lambda read: find_first_review(create_source(read))
            )
        except NotFoundError:
            first_date = None
        if not first_date:
            raise error from None
        raise NotFoundError(
            f"{error.value!r} has no review by {source.publication.date}. The first is from {first_date}.",
            code="before_first_review",
            value=error.value,
        ) from None
