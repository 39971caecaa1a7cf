"""Erases reviewers from the quarantined segments, which no manifest describes."""

from collections.abc import Collection
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.common.errors import RunError
from pipeline.common.filesystem import write_atomically
from pipeline.schemas.datasets import ID_SEPARATOR, USER_ID_TABLES
from pipeline.warehouse.authorship import list_possible_authors
from pipeline.warehouse.recovery import QUARANTINE_DIRECTORY, SEGMENT_NAME


def list_quarantined_ids(directory: Path, user_ids: Collection[str]) -> set[str]:
    return set(_read_user_keys(directory, user_ids))


def erase_from_quarantine(directory: Path, user_keys: dict[str, int | None]) -> None:
    """Delete the rows of the reviewers in `user_keys`.

    Keys that were assigned after a backup was taken are known only to the quarantined `user_keys`.
    """
    keys = {user_id: key for user_id, key in user_keys.items() if key is not None}
    keys |= _read_user_keys(directory, user_keys)
    # The keys go last, so that an interrupted erasure can be repeated.
    for path in sorted(_list_segments(directory, "*"), key=lambda path: path.name.startswith("user_keys-")):
        table = _read_segment(path)
        is_erased = _match_rows(table, path.name.partition("-")[0], user_keys, keys.values())
        if pc.any(is_erased).as_py():
            with write_atomically(path, durable=True) as temporary_path:
                pq.write_table(table.filter(pc.invert(is_erased)), temporary_path)


def _list_segments(directory: Path, table: str) -> list[Path]:
    paths = (directory / QUARANTINE_DIRECTORY).glob(f"{table}-*.parquet")
    return [path for path in paths if SEGMENT_NAME.fullmatch(path.name)]


def _read_user_keys(directory: Path, user_ids: Collection[str]) -> dict[str, int]:
    is_requested = pc.field("user_id").isin(pa.array(list(user_ids), pa.string()))
    return {
        row["user_id"]: row["user_key"]
        for path in _list_segments(directory, "user_keys")
        for row in _read_segment(path).filter(is_requested).to_pylist()
    }


def _match_rows(table: pa.Table, name: str, user_ids: Collection[str], keys: Collection[int]) -> pa.Array:
    if "user_id" in table.column_names:
        return pc.is_in(table["user_id"], pa.array(list(user_ids), pa.string()))
    if "user_key" in table.column_names:
        return pc.is_in(table["user_key"], pa.array(list(keys), table["user_key"].type))
    if name in USER_ID_TABLES:
        authors = [[value.partition(ID_SEPARATOR)[0]] for value in table["id"].to_pylist()]
    elif "user_ids" in table.column_names:
        authors = table["user_ids"].to_pylist()
    elif "raw" in table.column_names:
        authors = [list_possible_authors(raw or "", None) for raw in table["raw"].to_pylist()]
    else:
        authors = []
    return pa.array([any(author in user_ids for author in row or ()) for row in authors], pa.bool_())


def _read_segment(path: Path) -> pa.Table:
    try:
        return pq.ParquetFile(path).read()
    except pa.ArrowInvalid:
        message = (
            f"{path} is unreadable, so no reviewer can be erased from it. Delete it, and repeat the command."
        )
        raise RunError(message, code="corrupt_segment", path=path) from None
