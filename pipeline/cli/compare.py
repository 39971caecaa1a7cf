"""`crowdcred compare`: the findings of several workspaces side by side."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.cli.options import AsJson, open_published
from pipeline.cli.terminal import print_json, print_line, print_table
from pipeline.common.errors import RunError
from pipeline.common.formatting import format_correlation, format_number

if TYPE_CHECKING:
    from pipeline.report.comparison import Comparison, ComparisonRow

HEADINGS = {
    "effect": "Rank correlation",
    "reference": "Squared correlation with the reference",
    "held-out": "Error on held-out ratings",
}


def compare_workspaces(
    workspaces: Annotated[list[Path], typer.Argument(metavar="WORKSPACE...")],
    out: Annotated[Path, typer.Option(help="The directory for the page and its CSV.")] = Path("comparison"),
    as_json: AsJson = False,
) -> None:
    """Compare the hypotheses' effects and the scoreboard across workspaces, each at its newest date."""
    from pipeline.report.comparison import compare_publications, write_comparison

    directories = list(dict.fromkeys(directory.resolve() for directory in workspaces))
    has_unique_names = len({directory.name for directory in directories}) == len(directories)
    publications = {}
    for directory in directories:
        try:
            publications[directory.name if has_unique_names else str(directory)] = open_published(
                directory, None
            )
        except RunError as error:
            raise RunError(f"{directory}: {error}", code=error.code, path=directory) from None
    comparison = compare_publications(publications)
    page_path = write_comparison(comparison, out)
    if as_json:
        print_json(asdict(comparison))
    else:
        _print_comparison(comparison)
        print_line(f"Brackets are 95% intervals.\n{page_path.resolve()}")


def _print_comparison(comparison: Comparison) -> None:
    names = [dataset.name for dataset in comparison.datasets]
    answers = zip(*(dataset.conclusions for dataset in comparison.datasets), strict=True)
    print_table(["Hypothesis", *names], [[row[0].question, *(x.answer for x in row)] for row in answers])
    print_line()
    for section, heading in HEADINGS.items():
        if groups := comparison.list_rows(section):
            cells = {
                (label, row.dataset): _format_cell(row) for label, rows in groups.items() for row in rows
            }
            print_table(
                [heading, *(f">{name}" for name in names)],
                [[label, *(cells.get((label, name), "") for name in names)] for label in groups],
            )
            print_line()


def _format_cell(row: ComparisonRow) -> str:
    formatter = format_correlation if row.section == "effect" else format_number
    value, low, high = (formatter(number, 3) for number in (row.value, row.low, row.high))
    return value if row.value is None else f"{value} ({low} to {high})"
