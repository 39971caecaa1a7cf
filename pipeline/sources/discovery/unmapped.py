"""Explains why no file could be mapped to reviews, and which command to try."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.common.errors import UsageError
from pipeline.config.sources import FILENAME_COLUMN, ReviewsSource
from pipeline.sources.discovery.options import InitOptions
from pipeline.sources.discovery.recognition import ColumnMatcher
from pipeline.sources.files.column_mapping import rank_header
from pipeline.sources.files.detection import FileSample, Header

MAX_LISTED_COLUMNS = 40
_REASONS = {
    "user_id": (
        "crowdcred needs to know who wrote each review, because it judges a reviewer by their ratings of "
        "several items. If no column has it, export the reviews again with a reviewer id or name."
    ),
    "item_id": (
        "crowdcred needs the reviews of several items, because it compares ratings across items. "
        "If each file is about one item, give all the files, and take the id from their names with "
        f"--column 'item_id={FILENAME_COLUMN}'."
    ),
    "rating": "crowdcred needs a rating in each review: a number, stars, true or false, or fixed words.",
}


@dataclass(frozen=True)
class PartialMatch:
    """The most plausible header of a file, and the required columns of reviews that it has."""

    sample: FileSample
    header: Header
    columns: dict[str, str]

    @property
    def missing_columns(self) -> list[str]:
        return [name for name in ReviewsSource.required if name not in self.columns]


def find_partial_match(sample: FileSample, options: InitOptions) -> PartialMatch | None:
    """Return None if the file is empty."""
    matches = []
    for header in (header for header in sample.iterate_headers() if any(header.names)):
        matcher = ColumnMatcher(header, sample.file.name, options)
        columns = {name: column for name in ReviewsSource.required if (column := matcher.find_name(name))}
        matches.append(PartialMatch(sample, header, columns))
    return min(matches, key=lambda match: (-len(match.columns), *rank_header(match.header)), default=None)


def build_unmapped_error(match: PartialMatch, command: Sequence[str], notes: Sequence[str]) -> UsageError:
    """`command` is the command that failed, and `notes` describe the other files."""
    header, name = match.header, match.sample.file.name
    rows = match.sample.read_values(header, 3)
    has_header = bool(match.columns) or not any(re.fullmatch(r"[\d.]+", cell) for cell in header.names)
    if has_header:
        missing = match.missing_columns
        lines = [
            f"{name} has no recognized column for {' or '.join(missing)}. Its columns and first values are:"
        ]
        labels = list(header.names)
        arguments = [argument for column in missing for argument in ("--column", f"{column}=COLUMN")]
    else:
        lines = [f"{name} has no header. The first values of its columns are:"]
        labels, rows = (
            [f"column{index}" for index in range(1, len(header.names) + 1)],
            [list(header.names), *rows[:2]],
        )
        arguments = ["--header", ",".join([*ReviewsSource.required, *labels[3:]])]
    for index, label in enumerate(labels[:MAX_LISTED_COLUMNS]):
        values = ", ".join(repr(row[index][:24]) for row in rows if index < len(row))
        lines.append(f"  {label[:40]!r}: {values}")
    if has_header:
        if match.columns:
            lines.append(
                f"Recognized: {', '.join(f'{key} = {column!r}' for key, column in match.columns.items())}."
            )
        lines += [_REASONS[column] for column in match.missing_columns]
    instruction = (
        "Replace COLUMN by a column's name" if has_header else "Put the names in the order of the columns"
    )
    lines += [*notes, f"{instruction}, and try:", f"  {shlex.join([*command, *arguments])}"]
    return UsageError(
        "\n".join(lines),
        code="unmapped_column" if has_header else "missing_header",
        path=name,
        key=match.missing_columns[0] if has_header else "header",
        value=labels,
    )
