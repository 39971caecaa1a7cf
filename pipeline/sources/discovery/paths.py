"""Generalizes file names to a glob that will also match tomorrow's files."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from pipeline.config.sources import FILENAME_COLUMN
from pipeline.sources.files.column_mapping import parse_path_columns

_NUMBER_CHARACTERS = "0123456789-"


def infer_path_setting(names: Sequence[str], root: Path) -> str | list[str]:
    """Return a glob if one matches exactly `names`, and otherwise the names."""
    names = sorted(names)
    segments = [PurePosixPath(name).parts for name in names]
    is_partitioned = any("=" in directory for directory in segments[0][:-1])
    if len(names) == 1 and not is_partitioned:
        return names[0]
    if len({len(parts) for parts in segments}) > 1:
        return names
    *directories, file_names = zip(*segments, strict=True)
    file_pattern = _generalize_file_name(file_names) if is_partitioned else _generalize_segment(file_names)
    pattern = "/".join([*map(_generalize_directory, directories), file_pattern])
    matches = sorted(glob.glob(pattern, root_dir=root))  # noqa: PTH207
    # "*.csv" in the workspace's own directory would match a catalogue that is added later.
    return pattern if matches == names and not pattern.startswith("*") else names


def has_item_names(names: Sequence[str]) -> bool:
    """Return whether the files' stems can be item ids, rather than dates, pages or part numbers."""
    stems = [parse_path_columns(name)[FILENAME_COLUMN] for name in names]
    if len(set(stems)) < max(2, len(names)):
        return False
    differs_only_in_digits = len({re.sub(r"[\d\W_]+", "", stem) for stem in stems}) == 1
    is_sequence = re.compile(r"(?<!\d)(19|20)\d\d(\D|$|[01]\d)|(?i:part|page|batch|chunk)|^(\D*\d{1,3})?\D*$")
    return not (differs_only_in_digits and any(map(is_sequence.search, stems)))


def _generalize_directory(names: Sequence[str]) -> str:
    key, separator, _ = names[0].partition("=")
    return f"{glob.escape(key)}=*" if separator else _generalize_segment(names)


def _generalize_file_name(names: Sequence[str]) -> str:
    """Writers of partitions put a counter or a UUID in each name, from its first digit to its extension."""
    prefix = os.path.commonprefix([re.split(r"[\d.]", name)[0] for name in names])  # noqa: RUF071
    return f"{glob.escape(prefix)}*{glob.escape(PurePosixPath(names[0]).suffix)}"


def _generalize_segment(names: Sequence[str]) -> str:
    if len(set(names)) == 1:
        return glob.escape(names[0])
    prefix = os.path.commonprefix(list(names)).rstrip(_NUMBER_CHARACTERS)  # noqa: RUF071
    suffix = os.path.commonprefix([name[len(prefix) :][::-1] for name in names])[::-1]  # noqa: RUF071
    return f"{glob.escape(prefix)}*{glob.escape(suffix.lstrip(_NUMBER_CHARACTERS))}"
