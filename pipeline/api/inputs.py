"""Turns data frames and settings into a workspace."""

import datetime as dt
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Protocol

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import tomlkit

from pipeline.common.errors import UsageError
from pipeline.config.workspace import SETTINGS_FILE, Workspace
from pipeline.warehouse.rejects import read_rejected_rows
from pipeline.warehouse.segments import open_warehouse

# A frame has no preset to declare this MovieLens placeholder missing.
NO_CATEGORY = "(no genres listed)"


class ArrowStream(Protocol):
    """An Arrow table, a Polars frame, a DuckDB relation, and the like."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


type Table = pd.DataFrame | ArrowStream | Path | str
type Sections = Mapping[str, Mapping[str, object]]


def create_workspace(
    root: Path,
    tables: Mapping[str, Table | None],
    scales: Mapping[str, Sequence[float] | None],
    settings: Sections | None,
) -> Workspace:
    """`tables` and `scales` are keyed by the name of their source."""
    sections: dict[str, dict[str, Any]] = {name: dict(section) for name, section in (settings or {}).items()}
    for name, scale in scales.items():
        if scale is not None:
            sections.setdefault(name, {})["scale"] = [float(bound) for bound in scale]
    for name, table in tables.items():
        if table is not None:
            sections.setdefault(name, {})["path"] = _write_source_file(table, root / name)
    if "items" in sections and isinstance(missing := sections["items"].get("missing", []), list | tuple):
        sections["items"]["missing"] = [*missing, NO_CATEGORY]
    (root / SETTINGS_FILE).write_text(tomlkit.dumps(sections), encoding="utf-8")
    return Workspace.open(root)


def read_loads(workspace: Workspace) -> pd.DataFrame:
    with open_warehouse(workspace) as warehouse:
        loads = list(map(asdict, warehouse.manifest.loads))
    counts = ["read", "accepted", "duplicate", "rejected", "unrated", "superseded", "deleted"]
    return pd.DataFrame(loads, columns=["source", *counts])


def read_rejects(workspace: Workspace) -> pd.DataFrame:
    return pd.DataFrame(read_rejected_rows(workspace, None), columns=["path", "line", "reason", "raw"])


def warn_of_rejects(rejects: pd.DataFrame) -> None:
    if len(rejects):
        warnings.warn(f"Rows rejected: {len(rejects):,}. See the result's `rejects`.", stacklevel=3)


def parse_date(value: dt.date | str | None) -> dt.date | None:
    if isinstance(value, dt.datetime):
        return (value.astimezone(dt.UTC) if value.tzinfo else value).date()
    try:
        return dt.date.fromisoformat(value) if isinstance(value, str) else value
    except ValueError:
        message = f"as_of: {value!r} is not a date such as 2024-01-15."
        raise UsageError(message, code="invalid_date", key="as_of", value=value) from None


def _write_source_file(table: Table, target: Path) -> str:
    if isinstance(table, Path | str):
        return str(Path(table).absolute())
    if isinstance(table, pd.DataFrame):
        index_names = [name for name in table.index.names if name is not None and name not in table.columns]
        frame = table.reset_index(index_names) if index_names else table
        table = pa.Table.from_arrays(
            [_convert_column(column) for _, column in frame.items()], list(map(str, frame.columns))
        )
    elif not hasattr(table, "__arrow_c_stream__"):
        raise TypeError(
            f"{target.name} must be a data frame, an Arrow table or a path, not {type(table).__name__}."
        )
    # The file is read once, and encoding it would take four times as long as writing it.
    pq.write_table(pa.table(table), target, compression="none", use_dictionary=False, write_statistics=False)
    return target.name


def _convert_column(column: pd.Series) -> pa.Array:
    try:
        return pa.array(column, from_pandas=True)
    except pa.ArrowException, OverflowError:  # such as ids that are partly numbers and partly text
        return pa.array(column.map(str, na_action="ignore"), pa.string(), from_pandas=True)
