"""Builds the query step `fields`, which has the canonical columns of a group of files as text.

`fields` also has `file_index`, `raw` (the row as written), `parse_error` (a structural error, or 'blank')
and `line` (null if the row's position determines it).
"""

import glob
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import duckdb

from pipeline.config.sources import ItemLookupSource, Source
from pipeline.engine.catalog import quote_literal
from pipeline.engine.queries import read_query
from pipeline.sources.files.column_mapping import Layout, parse_path_columns
from pipeline.sources.files.encoding import UTF8
from pipeline.sources.files.integrity import CSV_BUFFER_BYTES
from pipeline.sources.files.streams import MAX_LINE_BYTES, SourceFile

_LIST_COLUMNS = ("attributes", "filter_values")


@dataclass(frozen=True)
class Scan:
    steps: Mapping[str, str]  # named SELECT statements; each may read the preceding ones
    parameters: Mapping[str, object]

    def add_step(self, name: str, select: str, **parameters: object) -> Scan:
        return Scan({**self.steps, name: select}, {**self.parameters, **parameters})

    def execute_query(
        self, connection: duckdb.DuckDBPyConnection, select: str, prefix: str = "", suffix: str = ""
    ) -> duckdb.DuckDBPyConnection:
        """Run `select` over the steps, within a statement such as `insert into t`."""
        steps = ",\n".join(f"{name} as not materialized (\n{sql}\n)" for name, sql in self.steps.items())
        sql = f"{prefix} with {steps}\nselect * from (\n{select}\n) {suffix}"
        names = self.parameters.keys() & re.findall(r"'[^'\n]*'|--.*|\$(\w+)", sql)
        return connection.execute(sql, {name: self.parameters[name] for name in names})


def can_scan_directly(layout: Layout) -> bool:
    """Return whether DuckDB can read a well-formed file with this layout without normalization."""
    header = layout.header
    if header.line_count > 1 or len(header.delimiter.encode()) > 4 or header.records:
        return False
    return layout.file_format == "parquet" or (
        layout.encoding == UTF8 and layout.file_format != "json_objects"
    )


def build_direct_scan(
    paths: Sequence[Path], files: Sequence[SourceFile], layout: Layout, source: Source
) -> Scan:
    header, parameters = layout.header, _build_parameters(paths, files, layout)
    parse_error = "parse_error"
    if layout.file_format == "parquet":
        cells = list(map(_cast_to_text, _list_parquet_columns(layout), header.types, strict=True))
        steps = {"records": read_query("sources/scan_parquet")}
    elif layout.file_format == "delimited":
        cells = [f"c{index}" for index in range(len(header.names))]
        parameters |= {"columns": dict.fromkeys(cells, "varchar"), "quote": '"' if layout.quoted else ""}
        steps = {"records": read_query("sources/scan_delimited")}
        if layout.quoted and header.delimiter == "\t":  # a literal quote may have joined several rows
            parse_error = (
                f"if({' or '.join(f'contains({cell}, chr(9))' for cell in cells)}, 'tab in a cell', null)"
            )
    else:
        cells = [f"cells[{index + 1}]" for index in range(len(header.names))]
        parameters["json_format"] = "array" if layout.file_format == "json_array" else "newline_delimited"
        steps = {"lines": read_query("sources/scan_json"), "records": read_query("sources/split_json")}
    return Scan(steps, parameters).add_step("fields", _select_fields(cells, layout, source, parse_error))


def build_normalized_scan(
    paths: Sequence[Path], files: Sequence[SourceFile], layout: Layout, source: Source
) -> Scan:
    cells = [f"cells[{index + 1}]" for index in range(len(layout.header.names))]
    split = "sources/split_json" if layout.file_format.startswith("json") else "sources/split_cells"
    steps = {"lines": read_query("sources/scan_normalized"), "records": read_query(split)}
    scan = Scan(steps, _build_parameters(paths, files, layout))
    return scan.add_step("fields", _select_fields(cells, layout, source, "parse_error"))


def _build_parameters(
    paths: Sequence[Path], files: Sequence[SourceFile], layout: Layout
) -> dict[str, object]:
    header = layout.header
    return {
        "paths": [glob.escape(str(path.absolute())) for path in paths],
        "compression": "gzip" if layout.is_gzipped else "uncompressed",
        "delimiter": header.delimiter or ",",
        "header_lines": header.line_count,
        "max_line_bytes": MAX_LINE_BYTES,
        "buffer_bytes": CSV_BUFFER_BYTES,
        "has_line_numbers": layout.file_format.startswith("json") and not layout.is_line_based,
        "width": len(header.names),
        "named_width": max(index for index, name in enumerate(header.names, 1) if name),
        "pointers": [
            "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path)
            for path in header.key_paths
        ],
        "flags": layout.get_source_names("categories"),
        "utc_offset": layout.schema.utc_offset,
        **{
            f"path_{name}": [parse_path_columns(file.name)[key] for file in files]
            for name, key in layout.path_columns
        },
    }


def _list_parquet_columns(layout: Layout) -> list[str]:
    """Select top-level columns by position, after the four of scan_parquet.sql, and struct fields by key."""
    expressions, position, previous = [], 4, None
    for name, *keys in layout.header.key_paths:
        position += not keys or name != previous
        previous = name
        expressions.append(f"(#{position})" + "".join(f"[{quote_literal(key)}]" for key in keys))
    return expressions


def _cast_to_text(column: str, arrow_type: str) -> str:
    if arrow_type in ("double", "float"):  # pandas converts integer ids to floats if one is missing
        text = f"({column}::varchar)"
        return f"case when suffix({text}, '.0') then {text}[:-3] when not isnan({column}) then {text} end"
    if arrow_type.startswith("timestamp"):
        return f"make_timestamp(epoch_us({column}))::varchar"
    return f"to_json({column})::varchar" if "list<" in arrow_type else f"{column}::varchar"


def _select_fields(cells: Sequence[str], layout: Layout, source: Source, parse_error: str) -> str:
    if source.unwrap_formulas:
        cells = [rf"""regexp_replace({cell}, '^\s*="(.*)"\s*$', '\1')""" for cell in cells]
    columns = dict.fromkeys([*source.all_columns, "deleted", "non_categories"], "null::varchar")
    columns |= dict.fromkeys(_LIST_COLUMNS, "[]::varchar[]")
    columns |= {name: _combine_cells(name, [cells[i] for i in indices]) for name, indices in layout.mapping}
    columns |= {name: f"($path_{name}::varchar[])[file_index::bigint + 1]" for name, _ in layout.path_columns}
    columns["number_text"] = columns.get("rating") or columns.get("score", "null::varchar")
    if isinstance(source, ItemLookupSource):
        columns["item_id"] = _rewrite_id(columns["item_id"], source)
    selected = ", ".join(f'{expression} as "{name}"' for name, expression in columns.items())
    return f"select file_index, line, raw, {parse_error} as parse_error, {selected} from records"


def _combine_cells(name: str, cells: Sequence[str]) -> str:
    cell_list = ", ".join(cells)
    if name in _LIST_COLUMNS:
        return f"[{cell_list}]::varchar[]"
    if len(cells) == 1:
        return cell_list
    if name == "deleted":
        return f"coalesce({', '.join(f"nullif(trim({cell}), '')" for cell in cells)})"
    if name == "timestamp":
        parts = ", ".join(f"trim({cell})" for cell in cells)
        return f"format('{{}}-{{}}-{{}} {{:0>2}}:{{:0>2}}:{{:0>2}}', {parts}) || $utc_offset"
    return f"to_json(list_filter($flags, lambda name, i: trim([{cell_list}][i]) = '1'))::varchar"


def _rewrite_id(column: str, source: ItemLookupSource) -> str:
    if source.remove_id_prefix:
        column = f"regexp_replace(trim({column}), '^' || regexp_escape($remove_id_prefix), '')"
    if source.id_width:
        padded = f"repeat('0', {source.id_width}) || trim({column})"
        digits = rf"regexp_extract({padded}, '^0*(\d{{{source.id_width},}})$', 1)"
        column = rf"if(regexp_full_match(trim({column}), '\d+'), {digits}, {column})"
    return f"$add_id_prefix || nullif(trim({column}), '')" if source.add_id_prefix else column
