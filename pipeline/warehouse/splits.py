"""Divides a large file into splits, each of which can be read as a separate file."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import pyarrow.parquet as pq

from pipeline.config.sources import Source
from pipeline.sources.files.column_mapping import detect_layout
from pipeline.sources.files.reader import SourceFile

SPLIT_BYTES = 2**25
# The range of row positions that is reserved for one split.
SPLIT_SPAN = 2**24


@dataclass(frozen=True)
class Split:
    """A byte range or a range of row groups of a file, or the whole file."""

    file_index: int
    file: SourceFile
    index: int = 0
    header_lines: int = 0
    byte_range: tuple[int, int] | None = None
    row_groups: range | None = None
    row_offset: int = 0

    @property
    def is_whole_file(self) -> bool:
        return not (self.byte_range or self.row_groups)

    def extract_file(self, directory: Path) -> SourceFile:
        if self.is_whole_file:
            return self.file
        path = directory / self.file.path.name
        if self.byte_range:
            start, stop = self.byte_range
            with self.file.path.open("rb") as input_file, path.open("wb") as output_file:
                output_file.writelines(input_file.readline() for _ in range(self.header_lines))
                input_file.seek(start)
                output_file.write(input_file.read(stop - start))
        else:
            with pq.ParquetFile(self.file.path) as parquet:
                pq.write_table(parquet.read_row_groups(self.row_groups), path)
        return SourceFile(path, self.file.name)


def split_file(file_index: int, file: SourceFile, source: Source) -> list[Split]:
    size = file.path.stat().st_size
    layout = detect_layout(file, source) if size - file.skip_bytes > 2 * SPLIT_BYTES else None
    if layout and layout.file_format == "parquet" and not (layout.is_gzipped or layout.needs_whole_file):
        return _split_by_row_groups(file_index, SourceFile(file.path, file.name), size)
    if layout and layout.is_seekable:
        return _split_by_lines(file_index, file, size, layout.header.line_count)
    return [Split(file_index, file)]


def _split_by_row_groups(file_index: int, file: SourceFile, size: int) -> list[Split]:
    metadata = pq.read_metadata(file.path)
    groups = range(metadata.num_row_groups)
    row_counts = [metadata.row_group(group).num_rows for group in groups]
    step = max(1, min(len(row_counts) * SPLIT_BYTES // size, SPLIT_SPAN // max(row_counts)))
    return [
        Split(
            file_index,
            file,
            index,
            row_groups=groups[first : first + step],
            row_offset=sum(row_counts[:first]),
        )
        for index, first in enumerate(groups[::step])
    ]


def _split_by_lines(file_index: int, file: SourceFile, size: int, header_lines: int) -> list[Split]:
    """A boundary inside a quoted value makes its split fail, and the whole file is then read instead."""
    with file.path.open("rb") as lines:
        first = max(file.skip_bytes, sum(len(lines.readline()) for _ in range(header_lines)))
        offsets = range(first + SPLIT_BYTES, size - SPLIT_BYTES // 2, SPLIT_BYTES)
        boundaries = [lines.seek(offset) + len(lines.readline()) for offset in offsets]
    return [
        Split(file_index, file, index, header_lines, byte_range)
        for index, byte_range in enumerate(pairwise([first, *boundaries, size]))
    ]
