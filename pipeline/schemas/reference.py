"""Generates the table reference in the docs: `python -m pipeline.schemas.reference docs/tables.md`."""

import sys
from pathlib import Path

from pipeline.schemas.published import TABLES
from pipeline.schemas.spec import FINITE, POSITIVE, REAL, SCALE, Column

MARKER = "<!-- Generated from pipeline/schemas/published.py -->\n"


def render_reference(page: str) -> str:
    """Return `page` with the text after MARKER regenerated."""
    lines = []
    for spec in TABLES:
        key = ", ".join(f"`{name}`" for name in spec.key)
        lines += ["", f"### `{spec.name}`", "", f"{spec.description} Key: {key}.", ""]
        lines += ["| Column | Meaning | Range |", "|---|---|---|", *map(_format_column, spec.columns)]
    return page.partition(MARKER)[0] + MARKER + "\n".join(lines) + "\n"


def _format_column(column: Column) -> str:
    low, high = column.range or REAL
    named_ranges: dict[object, str] = {REAL: "", SCALE: "the rating scale", POSITIVE: "> 0"}
    bounds = named_ranges.get((low, high), f"≥ {low}" if high == FINITE else f"{low} to {high}")
    null_note = f" Null when {column.null_when}." if column.null_when else ""
    return f"| `{column.name}` | {column.description}{null_note} | {bounds} |"


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(render_reference(path.read_text(encoding="utf-8")), encoding="utf-8")
