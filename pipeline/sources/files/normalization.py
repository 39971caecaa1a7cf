"""Rewrites a file that DuckDB cannot scan directly into one format that it can read line by line.

A normalized file is UTF-8 and has one line per input line, so a row's position gives its line number.
Quotes are resolved. ASCII separator characters delimit the cells and replace line breaks within a cell.
JSON can have several records on a line, so each record is prefixed with its line number instead.
"""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pipeline.sources.files.column_mapping import Layout
from pipeline.sources.files.detection import get_record_prefix
from pipeline.sources.files.excel import read_sheet_rows
from pipeline.sources.files.json_records import read_records
from pipeline.sources.files.streams import MAX_LINE_BYTES, SourceFile, count_lines, read_blocks

CELL_SEPARATOR = "\x1f"
LINE_BREAK = "\x1e"
_BACKSLASH_ESCAPE = re.compile(r'\\(["\\])')


def normalize_file(file: SourceFile, layout: Layout, output_path: Path) -> int:
    """Write the rows after the header and after `file.skip_bytes`. Return the number of skipped lines."""
    loaded_lines = count_lines(file, file.skip_bytes) if file.skip_bytes else 0
    skipped_lines = max(loaded_lines, layout.header.line_count)
    blocks: Iterable[str]
    if layout.file_format == "xlsx":
        blocks = _skip_lines(_normalize_sheet(file, layout), skipped_lines)
    elif not layout.is_line_based:
        blocks = _normalize_records(file, layout)
    else:
        blocks = read_blocks(file, layout.encoding, file.skip_bytes, loaded_lines + 1)
        blocks = map(_remove_separators, _skip_lines(blocks, skipped_lines - loaded_lines))
        if layout.file_format == "delimited":
            blocks = _split_cells(blocks, file, layout, skipped_lines + 1)
    with output_path.open("w", encoding="utf-8", errors="replace", newline="\n") as output_file:
        # DuckDB may skip an empty line, so every line gets a trailing space.
        output_file.writelines(block.replace("\n", " \n") for block in blocks)
    return skipped_lines


def _skip_lines(blocks: Iterable[str], line_count: int) -> Iterator[str]:
    for block in blocks:
        *skipped, remainder = block.split("\n", line_count)
        line_count -= len(skipped)
        yield remainder


def _remove_separators(text: str) -> str:
    return text.replace(CELL_SEPARATOR, " ").replace(LINE_BREAK, " ").replace("\0", "\ufffd")


def _normalize_records(file: SourceFile, layout: Layout) -> Iterator[str]:
    prefix = get_record_prefix(layout.file_format, layout.header.records)
    encoder = json.JSONEncoder(ensure_ascii=False, default=str)
    for line, record in read_records(file, layout.encoding, prefix):
        if len(text := encoder.encode(record)) > MAX_LINE_BYTES:
            raise file.build_line_length_error(line)
        yield f"{line}{CELL_SEPARATOR}{text}\n"


def _normalize_sheet(file: SourceFile, layout: Layout) -> Iterator[str]:
    width = len(layout.header.names)
    for line, row in enumerate(read_sheet_rows(file, layout.header.sheet), 1):
        text = CELL_SEPARATOR.join(map(_remove_separators, (row + [""] * width)[:width]))
        if len(text.encode()) > MAX_LINE_BYTES:
            raise file.build_line_length_error(line)
        yield text.replace("\r\n", "\n").replace("\r", "\n").replace("\n", LINE_BREAK) + "\n"


def _split_cells(blocks: Iterable[str], file: SourceFile, layout: Layout, line: int) -> Iterator[str]:
    delimiter = layout.header.delimiter
    pending = ""  # a quoted cell may continue in the next block
    for block in blocks:
        if pending and '"' not in block and delimiter != "\t":
            normalized, pending = "", pending + block
        elif pending or (layout.quoted and '"' in block):
            normalized, pending = _parse_quoted_block(pending + block, layout)
        elif delimiter == " ":  # columns may be aligned with runs of spaces
            normalized = re.sub(" +", CELL_SEPARATOR, re.sub("(?m)^ +| +$", "", block))
        else:
            normalized = block.replace(delimiter, CELL_SEPARATOR)
        line += normalized.count("\n")
        yield normalized
        if len(pending) > MAX_LINE_BYTES:
            break
    if pending.strip().count("\n"):
        message = (
            "an unclosed quote swallows the following lines. Close it, or set quoted = false in "
            "crowdcred.toml if the quotes in this file are plain text."
        )
        raise file.build_error("unclosed_quote", message, line=line, key="quoted")
    yield pending.replace(delimiter, CELL_SEPARATOR) if _is_tsv_row(pending, layout) else pending


def _parse_quoted_block(block: str, layout: Layout) -> tuple[str, str]:
    """Return the normalized complete rows of `block`, and the text of a last row with an open quote."""
    lines = [line + "\n" for line in block.split("\n")[:-1]]
    delimiter, width = layout.header.delimiter, len(layout.header.names)
    output: list[str] = []  # one entry per line

    def append_rows(*, has_backslash_escapes: bool) -> bool:
        """Parse until a malformed row, or only one row with escapes. Return whether a quote is still open."""
        start = len(output)
        remaining = map(lines.__getitem__, range(start, len(lines)))
        if has_backslash_escapes:
            remaining = map(_convert_backslash_escapes, remaining)
        rows = csv.reader(remaining, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for cells in rows:
                extra_lines = start + rows.line_num - len(output) - 1
                if len(cells) != width and (extra_lines or '\\"' in lines[len(output)]):
                    break
                if extra_lines and _has_literal_quote(lines, len(output), layout):
                    break
                output.append(CELL_SEPARATOR.join(cells).replace("\n", LINE_BREAK) + "\n")
                output.extend("\n" * extra_lines)
                if has_backslash_escapes:
                    break
        except csv.Error as error:
            return "end of data" in str(error)
        return False

    while True:
        is_open = append_rows(has_backslash_escapes=False)
        if (index := len(output)) == len(lines):
            break
        if any('\\"' in line for line in lines[index : index + 100]):
            is_open |= append_rows(has_backslash_escapes=True)
            if len(output) > index:
                continue
        if _has_literal_quote(lines, index, layout):
            output.append(lines[index].replace(delimiter, CELL_SEPARATOR))
        elif is_open:
            break
        else:
            output.append(_parse_stray_quotes(lines[index], layout))
    return "".join(output), "".join(lines[len(output) :])


def _convert_backslash_escapes(line: str) -> str:
    return _BACKSLASH_ESCAPE.sub(lambda match: '""' if match[1] == '"' else "\\", line)


def _is_tsv_row(line: str, layout: Layout) -> bool:
    return layout.header.delimiter == "\t" and 0 < line.count("\t") == len(layout.header.names) - 1


def _has_literal_quote(lines: list[str], index: int, layout: Layout) -> bool:
    """Most TSV files are unquoted. A quote does not join two lines that are both complete rows."""
    return index + 1 < len(lines) and all(_is_tsv_row(line, layout) for line in lines[index : index + 2])


def _parse_stray_quotes(line: str, layout: Layout) -> str:
    """Parse a line with text after a closing quote. A line with an unclosed quote is left to be rejected."""
    delimiter = layout.header.delimiter
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    if _is_tsv_row(line, layout):
        return line.replace(delimiter, CELL_SEPARATOR)
    return line if cells[-1].endswith("\n") else CELL_SEPARATOR.join(cells) + "\n"
