"""Decides whose line a rejected row is, so that an erasure removes that person's lines and no others."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from pipeline.common.errors import CrowdcredError
from pipeline.config.sources import SOURCE_KINDS
from pipeline.sources.files.column_mapping import Layout, detect_layout
from pipeline.sources.files.detection import DELIMITERS
from pipeline.sources.files.streams import SourceFile
from pipeline.warehouse.manifest import Load

if TYPE_CHECKING:
    from pipeline.warehouse.segments import Warehouse

MAX_ID_LENGTH = 1_000
MAX_DELIMITERS_IN_ID = 3
PLAIN_COLUMNS = ("item_id", "rating", "timestamp")
JSON_VALUE_PATTERN = r'(?:\{\s*"\$\w+"\s*:\s*)?(?P<value>"(?:[^"\\]|\\.)*"?|[\w.+-]+)'
AUTHORS_SCHEMA = pa.schema({"load_id": pa.int64(), "raw": pa.string(), "user_ids": pa.list_(pa.string())})


def attribute_rejects(warehouse: Warehouse, table: str, paths: Mapping[int, Path]) -> None:
    """Materialize `attributed_rejects`: the rows of `table`, with `user_ids` filled in where it is null.

    `paths` has the local file of each load, whose header gives the position of the id.
    """
    engine, manifest = warehouse.engine, warehouse.manifest

    @cache
    def find_layout(load_id: int) -> Layout | None:
        return _detect_load_layout(warehouse, manifest.get_load(load_id), paths[load_id])

    engine.attach_table("candidate_rejects", engine.files[table])
    authors = [
        row | {"user_ids": list_possible_authors(row["raw"], find_layout(row["load_id"]))}
        for row in warehouse.fetch_local_rows("warehouse/erasure/unattributed_rejects")
        if "user_id" in SOURCE_KINDS[manifest.get_load(row["load_id"]).source].required
    ]
    engine.write_table("reject_authors", pa.Table.from_pylist(authors, AUTHORS_SCHEMA))
    engine.materialize_locally("warehouse/erasure/attributed_rejects")


def list_possible_authors(raw: str, layout: Layout | None) -> list[str]:
    """List the values of a record that may be its `user_id`. Without a layout, that is every field."""
    source_names = layout.get_source_names("user_id") if layout else []
    if raw.lstrip().startswith("{") or (
        layout and not layout.header.delimiter and raw.lstrip().startswith("[")
    ):
        values = list(_iterate_json_values(raw, source_names))
    else:
        # An unclosed quote joins the following lines, which may be records of other reviewers.
        values = [value for line in {raw, *raw.splitlines()} for value in _iterate_fields(line, layout)]
        values += [value.strip('"') for value in values]
    return sorted({value.strip() for value in values if 0 < len(value.strip()) <= MAX_ID_LENGTH})


def _iterate_json_values(raw: str, source_names: list[str]) -> Iterator[str]:
    """Yield the values of the id's key, or all values if it is unknown. `raw` may be malformed."""
    key_pattern = (
        re.escape(source_names[0].partition(".$")[0].rpartition(".")[2]) if source_names else r'[^"]*'
    )
    for match in re.finditer(rf'"{key_pattern}"\s*:\s*{JSON_VALUE_PATTERN}', raw, re.IGNORECASE):
        value = match["value"].removeprefix('"').removesuffix('"')
        with suppress(ValueError):
            value = json.loads(f'"{value}"')
        yield value.encode(errors="replace").decode()


def _iterate_fields(line: str, layout: Layout | None) -> Iterator[str]:
    indices = dict(layout.mapping).get("user_id") if layout else None
    if not (layout and indices and layout.header.delimiter):
        for delimiter in set(DELIMITERS) - {" "}:  # a space would split the text into words
            yield from line.split(delimiter)
        return
    delimiter, index = layout.header.delimiter, indices[0]
    fields = line.split(delimiter)
    surplus = len(fields) - len(layout.header.names)
    # An earlier field shifts the id if it is missing, or if it is free text that contains the delimiter.
    plain_indices = {i for name, columns in layout.mapping if name in PLAIN_COLUMNS for i in columns}
    can_shift = surplus < 0 or not plain_indices.issuperset(range(index))
    for start in {index, max(index + surplus, 0)} if can_shift else {index}:
        # The reader removes the quotes, so an id that contains the delimiter spans several fields.
        for length in range(1, min(max(surplus, 0), MAX_DELIMITERS_IN_ID) + 2):
            yield delimiter.join(fields[start : start + length])


def _detect_load_layout(warehouse: Warehouse, load: Load, path: Path) -> Layout | None:
    """Return None if the file is gone, or its source is no longer configured."""
    with suppress(CrowdcredError, OSError, KeyError):
        return detect_layout(SourceFile(path, load.path), warehouse.workspace.settings.sources[load.source])
    return None
