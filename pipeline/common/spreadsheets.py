"""Keeps users' text from being evaluated when a CSV file is opened in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

# Without a byte order mark, Excel decodes a CSV file in the locale's code page.
SPREADSHEET_ENCODING = "utf-8-sig"
# A spreadsheet that splits on another delimiter ignores the quotes, so a cell can start after any of them.
FORMULA_START = re.compile(r"""(?:^|(?<=[;,\t\r\n]))(?=[ "]*[=+\-@])|^(?=[\t\r])""")
# Matches the same texts as FORMULA_START, without the lookarounds that Arrow's RE2 lacks.
FORMULA_FILTER = r"""(?:^|[;,\t\r\n])[ "]*[=+\-@]|^[\t\r]"""


def escape_csv_formula(text: str) -> str:
    """Insert an apostrophe wherever a cell could start with a formula."""
    return FORMULA_START.sub("'", text)


def format_spreadsheet_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Escape the string values. Encode the result as SPREADSHEET_ENCODING for a file or a download."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows(
        [escape_csv_formula(value) if isinstance(value, str) else value for value in row]
        for row in (header, *rows)
    )
    return buffer.getvalue()
