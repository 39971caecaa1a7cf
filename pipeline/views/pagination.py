"""Pagination and export of lists."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import pyarrow as pa
from pydantic import BaseModel, Field, model_validator

from pipeline.common.errors import NotFoundError
from pipeline.engine.base import Engine
from pipeline.views.base import View

EXPORT_BATCH_SIZE = 20_000

SearchText = Annotated[str, Field(max_length=200, description="Words that must all occur; case is ignored.")]
PageNumber = Annotated[int, Field(ge=1, le=10_000_000)]
MinCount = Annotated[int, Field(ge=0, le=10**12)]
type QueryRow = Mapping[str, Any]


class PageQuery(BaseModel):
    page: PageNumber = 1
    per_page: int = Field(50, ge=1, le=1000)

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_fields(cls, values: object) -> object:
        """A form submits a filter that is not set as an empty string."""
        return (
            {key: value for key, value in values.items() if value != ""}
            if isinstance(values, dict)
            else values
        )


class SortedQuery(PageQuery):
    order: Literal["asc", "desc"] = "desc"

    @property
    def sign(self) -> int:
        return 1 if self.order == "asc" else -1


class ListQuery(SortedQuery):
    q: SearchText = ""
    min_reviews: MinCount = 1
    category: str | None = None


class Page[T](View):
    rows: list[T]
    total: int  # over all pages
    page: int
    pages: int


@dataclass(frozen=True)
class Listing[T: View]:
    """`fetch_table(limit, offset)` returns rows, with the number of all matches in the column `total`."""

    fetch_table: Callable[[int | None, int], pa.Table]
    row_type: type[T]
    complete_rows: Callable[[Sequence[QueryRow]], Sequence[QueryRow]] | None = None  # adds to SQL's columns

    @property
    def columns(self) -> list[str]:
        return [name for name, field in self.row_type.model_fields.items() if not field.exclude]

    def get_page(self, page: int = 1, per_page: int | None = None) -> Page[T]:
        """Without `per_page`, the first page has every row."""
        rows = self.fetch_table(per_page, (page - 1) * (per_page or 0)).to_pylist()
        total = rows[0]["total"] if rows else 0
        rows = self.complete_rows(rows) if self.complete_rows else rows
        return build_page(
            list(map(self.row_type.model_validate, rows)), total, page, per_page or max(total, 1)
        )

    def read_batches(self) -> Iterator[pa.RecordBatch]:
        """Fetch all rows now, and complete them lazily."""
        return map(self._complete_batch, filter(len, self.fetch_table(None, 0).to_batches(EXPORT_BATCH_SIZE)))

    def _complete_batch(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        if not self.complete_rows:
            return batch.select(self.columns)
        rows = self.complete_rows(batch.to_pylist())
        return pa.record_batch({name: [row[name] for row in rows] for name in self.columns})


def bind_query(
    tables: Engine, name: str, params: Mapping[str, object]
) -> Callable[[int | None, int], pa.Table]:
    """Bind every parameter of a paginated query except $row_limit and $row_offset."""

    def fetch_table(limit: int | None, offset: int) -> pa.Table:
        if limit is None:
            return tables.fetch_arrow(name, **params, row_limit=None, row_offset=offset)
        # fetch_arrow plans a query twice, which takes longer than a page's execution.
        return pa.Table.from_pylist(tables.fetch_rows(name, **params, row_limit=limit, row_offset=offset))

    return fetch_table


def build_page[T](rows: list[T], total: int, page: int, per_page: int) -> Page[T]:
    if page > 1 and not rows:
        raise NotFoundError(
            f"This list ends before page {page:,}. Start again from page 1.",
            code="page_out_of_range",
            key="page",
            value=page,
        )
    return Page(rows=rows, total=total, page=page, pages=max(1, -(-total // per_page)))


def paginate_rows[T](rows: Sequence[T], page: int, per_page: int) -> Page[T]:
    return build_page(list(rows[(page - 1) * per_page : page * per_page]), len(rows), page, per_page)


def contains_words(query: str, *texts: str | None) -> bool:
    """Return whether every word of `query` occurs in one of `texts`, ignoring case."""
    combined_text = " ".join(filter(None, texts)).casefold()
    return all(word in combined_text for word in query.casefold().split())
