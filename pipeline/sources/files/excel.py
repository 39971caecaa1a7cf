"""Reads the rows of an xlsx workbook as text."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from pipeline.common.errors import UsageError
from pipeline.sources.files.streams import SourceFile, open_bytes

if TYPE_CHECKING:
    from openpyxl import Workbook

MAX_WORKBOOK_BYTES = 500_000_000
# Replaces a formula that was saved without its result. Validation rejects it like Excel's own error values.
UNCACHED_FORMULA = "#FORMULA!"


def list_sheets(file: SourceFile) -> list[str]:
    with _open_workbook(file) as workbook:
        return [sheet.title for sheet in workbook.worksheets]


def read_sheet_rows(file: SourceFile, sheet: str) -> Iterator[list[str]]:
    """Yield every row. openpyxl reads either formulas or results, so formulas need a second pass."""
    with ExitStack() as stack:
        result_rows = None
        for index, cells in enumerate(_iterate_cells(stack, file, sheet, data_only=False)):
            values = [cell.value for cell in cells]
            if any(cell.data_type == "f" for cell in cells):
                result_rows = result_rows or enumerate(_iterate_cells(stack, file, sheet, data_only=True))
                results = next(row for row_index, row in result_rows if row_index == index)
                values = [
                    UNCACHED_FORMULA
                    if cell.data_type == "f" and result.data_type == "n" and result.value is None
                    else result.value
                    for cell, result in zip(cells, results, strict=True)
                ]
            yield list(map(_format_cell, values))


def _iterate_cells(stack: ExitStack, file: SourceFile, sheet: str, *, data_only: bool) -> Iterator[tuple]:
    workbook = stack.enter_context(_open_workbook(file, data_only=data_only))
    if sheet not in workbook.sheetnames:
        message = f'there is no sheet "{sheet}". The sheets are {", ".join(workbook.sheetnames)}.'
        raise file.build_error("sheet_not_found", message, UsageError, key="sheet", value=sheet)
    workbook[sheet].reset_dimensions()  # some writers declare too few rows
    return iter(workbook[sheet].iter_rows())


def _format_cell(value: object) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return "" if value is None else str(value)


@contextmanager
def _open_workbook(file: SourceFile, *, data_only: bool = True) -> Iterator[Workbook]:
    import openpyxl

    with open_bytes(file) as stream, warnings.catch_warnings(action="ignore"):
        try:
            if sum(member.file_size for member in zipfile.ZipFile(stream).infolist()) > MAX_WORKBOOK_BYTES:
                raise file.build_error(
                    "workbook_too_large",
                    f"the workbook unpacks to more than the limit of {MAX_WORKBOOK_BYTES:,} bytes. "
                    "Save the sheet as CSV.",
                )
            yield openpyxl.load_workbook(stream, read_only=True, data_only=data_only)
        except zipfile.BadZipFile, KeyError, SyntaxError, ValueError, TypeError, OSError, RuntimeError:
            message = "this is a zip archive or a damaged workbook. Unpack it, or save it as xlsx or CSV."
            raise file.build_error("damaged_workbook", message) from None
