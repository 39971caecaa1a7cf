"""File downloads, and lists as CSV."""

import io
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from fastapi import Response
from fastapi.responses import StreamingResponse
from pyarrow import csv

from pipeline.common.spreadsheets import (
    FORMULA_FILTER,
    SPREADSHEET_ENCODING,
    escape_csv_formula,
    format_spreadsheet_csv,
)
from pipeline.views.base import View
from pipeline.views.pagination import Listing

CSV_ROUTE: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {"text/csv": {}}}}}


def create_download(text: str, file_name: str, media_type: str) -> Response:
    return Response(text, media_type=media_type, headers=_build_headers(file_name))


def stream_csv[T: View](listing: Listing[T], file_name: str) -> Response:
    """Send every row of `listing`, whatever the page."""
    batches = listing.read_batches()

    def generate_chunks() -> Iterator[bytes]:
        yield format_spreadsheet_csv(listing.columns, []).encode(SPREADSHEET_ENCODING)
        yield from map(encode_csv_rows, batches)

    return StreamingResponse(generate_chunks(), media_type="text/csv", headers=_build_headers(file_name))


def encode_csv_rows(batch: pa.RecordBatch) -> bytes:
    cells = pa.record_batch(list(map(_format_column, batch.columns)), batch.column_names)
    buffer = io.BytesIO()
    csv.write_csv(cells, buffer, csv.WriteOptions(include_header=False, eol="\r\n"))
    return buffer.getvalue()


def _format_column(column: pa.Array) -> pa.Array:
    if pa.types.is_timestamp(column.type):  # a spreadsheet does not read microseconds as a time
        return pc.replace_substring_regex(column.cast(pa.string()), r"\.0+$", "")
    if pa.types.is_list(column.type):
        column = pc.binary_join(column.cast(pa.list_(pa.string())), "|")
    if pa.types.is_primitive(column.type):
        return column
    texts = column.cast(pa.string())
    mask = pc.match_substring_regex(texts, FORMULA_FILTER).fill_null(False)
    escaped = pa.array(map(escape_csv_formula, texts.filter(mask).to_pylist()), pa.string())
    return pc.replace_with_mask(texts, mask, escaped)


def _build_headers(file_name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{file_name}"'}
