"""Compares the findings and the scoreboards of several workspaces."""

import datetime as dt
from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass, fields
from pathlib import Path

from pipeline.common.errors import RunError
from pipeline.common.filesystem import write_atomically
from pipeline.common.spreadsheets import SPREADSHEET_ENCODING, format_spreadsheet_csv
from pipeline.publications.reader import Publication
from pipeline.report.rendering import render_template
from pipeline.report.sections.findings import Conclusion, draw_conclusions
from pipeline.views.finding_labels import label_finding

GENERATOR_TAG = b'<meta name="generator" content="crowdcred comparison">'


@dataclass(frozen=True)
class Dataset:
    name: str
    date: dt.date
    review_count: int
    conclusions: list[Conclusion]


@dataclass(frozen=True)
class ComparisonRow:
    """The field names are the columns of comparison.csv."""

    dataset: str
    section: str  # "effect", or the scoreboard's test: "reference" or "held-out"
    name: str  # the key of the finding in summary.json, or the method
    label: str
    value: float | None
    low: float | None
    high: float | None
    n: int
    verdict: str | None


@dataclass(frozen=True)
class Comparison:
    datasets: list[Dataset]
    rows: list[ComparisonRow]

    @property
    def effect_limit(self) -> float:
        """The largest absolute bound of any effect."""
        effects = (row for row in self.rows if row.section == "effect")
        return max([0.1, *(abs(bound or 0) for row in effects for bound in (row.low, row.high))])

    def list_rows(self, section: str) -> dict[str, list[ComparisonRow]]:
        """Return the rows of `section` by label."""
        groups: dict[str, list[ComparisonRow]] = {}
        for row in self.rows:
            if row.section == section:
                groups.setdefault(row.label, []).append(row)
        return groups


def compare_publications(publications: Mapping[str, Publication]) -> Comparison:
    """`publications` are keyed by the names of their data sets."""
    return Comparison(
        [
            Dataset(name, x.date, x.summary["counts"]["reviews"], draw_conclusions(x.summary))
            for name, x in publications.items()
        ],
        [row for name, publication in publications.items() for row in _generate_rows(name, publication)],
    )


def _generate_rows(dataset: str, publication: Publication) -> Iterator[ComparisonRow]:
    summary = publication.summary
    is_reference_invalid = bool(summary.get("reference_check", {}).get("problem"))
    for name, finding in summary["findings"].items():
        numbers, verdict = [finding[key] for key in ("value", "low", "high")], finding["verdict"]
        if is_reference_invalid and finding["outcome"] != "score_entropy":
            numbers, verdict = [None] * 3, "withheld"
        value, low, high = numbers
        yield ComparisonRow(
            dataset, "effect", name, label_finding(finding), value, low, high, finding["n"], verdict
        )
    for row in summary["scoreboard"]["rows"]:
        if row["group_size"] == "all" and not (is_reference_invalid and row["test"] == "reference"):
            keys = ("test", "method", "method", "value", "low", "high", "n", "against_calibrated")
            yield ComparisonRow(dataset, *(row[key] for key in keys))


def write_comparison(comparison: Comparison, directory: Path) -> Path:
    """Write index.html and comparison.csv, and return the page. Replace only an earlier comparison."""
    page_path, table_path = directory / "index.html", directory / "comparison.csv"
    is_comparison = page_path.is_file() and GENERATOR_TAG in page_path.read_bytes()
    for path in (page_path, table_path):
        if path.exists() and not is_comparison:
            message = f"{path} exists, and is not part of an earlier comparison. Choose another --out."
            raise RunError(message, code="foreign_file", path=path)
    directory.mkdir(parents=True, exist_ok=True)
    with write_atomically(page_path) as path:
        path.write_text(render_template("comparison.html", comparison=comparison), encoding="utf-8")
    table = format_spreadsheet_csv([x.name for x in fields(ComparisonRow)], map(astuple, comparison.rows))
    with write_atomically(table_path) as path:
        path.write_bytes(table.encode(SPREADSHEET_ENCODING))
    return page_path
