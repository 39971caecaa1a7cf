"""Decides the order of day, month and year in dates such as 01/02/2024."""

from collections.abc import Mapping

import duckdb

from pipeline.common.errors import UsageError
from pipeline.config.sources import DatedSource, DateOrder
from pipeline.engine.queries import read_query
from pipeline.sources.files.streams import SourceFile


class AmbiguousDateOrderError(UsageError):
    """A file's dates do not determine whether the day or the month comes first."""


def detect_date_orders(
    connection: duckdb.DuckDBPyConnection, files: Mapping[int, SourceFile], source: DatedSource
) -> dict[int, DateOrder]:
    """Return the order of each file whose `incoming_dates` depend on it. A configured order has priority."""
    if source.date_order:
        return dict.fromkeys(files, source.date_order)
    orders: dict[int, DateOrder] = {}
    evidence = connection.execute(read_query("sources/date_order_evidence")).fetchall()
    for file_no, is_year_first, day_first, month_first, ambiguous in evidence:
        if is_year_first:
            orders[file_no] = "year-first"
        elif bool(day_first) != bool(month_first):
            orders[file_no] = "day-first" if day_first else "month-first"
        elif day_first or ambiguous:
            cause = (
                f"there are both day-first dates ({day_first}) and month-first dates ({month_first})"
                if day_first
                else f"every date, such as {ambiguous}, fits both day-first and month-first"
            )
            message = (
                f'{cause}. Set date_order = "day-first", "month-first" or "year-first" under '
                f"[{source.kind}] in crowdcred.toml (init --date-order)."
            )
            code = "mixed_date_orders" if day_first else "ambiguous_date_order"
            raise files[file_no].build_error(
                code, message, AmbiguousDateOrderError, key="date_order", value=day_first or ambiguous
            )
    return orders
