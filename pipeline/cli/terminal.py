"""Prints results to standard output. Users' text is never interpreted as markup or escape sequences."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import BaseModel

CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def escape_control_characters(text: object) -> str:
    return CONTROL_CHARACTERS.sub("�", str(text))


def print_line(text: str = "") -> None:
    print(escape_control_characters(text))


def print_json(data: object) -> None:
    print(json.dumps(data, indent=1, default=str))


def print_view[V: BaseModel](view: V, print_text: Callable[[V], None], *, as_json: bool) -> None:
    if as_json:
        print_json(view.model_dump(mode="json"))
    else:
        print_text(view)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A heading that starts with ">" marks a right-aligned column."""
    from rich.console import Console
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(
            heading.removeprefix(">"), justify="right" if heading[:1] == ">" else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*map(escape_control_characters, row))
    Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 400).print(
        table
    )
