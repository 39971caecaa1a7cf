"""Builds the request of `init` for a database or an object store, from local copies of their data."""

import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from pipeline.common.errors import CrowdcredError, UsageError
from pipeline.connections.database import DatabaseAddress
from pipeline.connections.object_store import SCHEME
from pipeline.sources.connectors.database import (
    build_relation_sql,
    build_selection_sql,
    read_schema,
    write_rows,
)
from pipeline.sources.connectors.database_readers import open_reader
from pipeline.sources.connectors.paths import match_pattern
from pipeline.sources.discovery.options import InitOptions
from pipeline.sources.discovery.paths import infer_path_setting
from pipeline.sources.discovery.proposal import InitRequest
from pipeline.sources.discovery.recognition import recognize_file
from pipeline.sources.files.detection import FileSample
from pipeline.sources.files.streams import SourceFile

PASSWORD_VARIABLE = "CROWDCRED_DATABASE_PASSWORD"
# Every table is sampled to recognize it, and the recognized ones again to infer their settings.
RECOGNITION_ROWS, PROFILE_ROWS = 100, 1_000_000


def build_database_request(
    root: Path, url: str, options: InitOptions, command: Sequence[str], directory: Path
) -> InitRequest:
    address = DatabaseAddress.from_setting(url, root=Path.cwd(), key="URL")
    setting, notes = _build_url_setting(address, url, root)
    with open_reader(address) as reader:
        tables = sorted(table for table in reader.list_tables() if not table.startswith("crowdcred_"))
    if not tables:
        raise UsageError(f"{address} has no table that this user can see.", code="file_not_found")
    notes.append(f"The tables of {address} are {', '.join(tables)}.")

    files = []
    for index, table in enumerate(tables):
        file = SourceFile(directory / f"table-{index}.parquet", table)
        try:
            _sample_table(address, file, RECOGNITION_ROWS)
            if recognize_file(FileSample(file, None), options):
                _sample_table(address, file, PROFILE_ROWS)
            files.append(file)
        except CrowdcredError as error:
            notes.append(f"{table} was not read: {error}")

    def locate_tables(names: Sequence[str]) -> dict[str, object]:
        largest = max(
            (file for file in files if file.name in names), key=lambda file: file.path.stat().st_size
        )
        if len(names) > 1:
            notes.append(f"{', '.join(names)} have the same role, and only {largest.name} is read.")
        return {"url": setting, "table": largest.name}

    redacted_command = [setting if argument == url else argument for argument in command]
    return InitRequest(files, options, redacted_command, locate_tables, frozenset(tables), notes)


def build_object_store_request(
    patterns: Sequence[str], options: InitOptions, command: Sequence[str], directory: Path
) -> InitRequest:
    """The objects are downloaded under their keys, so that a glob can be inferred as for local files."""
    mirror, files = directory / "objects", []
    for pattern in patterns:
        if not (objects := match_pattern(pattern, directory, directory, key="URL")):
            raise UsageError(f"No object matches {pattern}.", code="file_not_found", path=pattern)
        for source_object in objects:
            key = PurePosixPath(source_object.name.removeprefix(SCHEME))
            if ".." not in key.parts and not (path := mirror / key).exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                files.append(SourceFile(source_object.fetch_file().rename(path), source_object.name))

    def locate_objects(names: Sequence[str]) -> dict[str, object]:
        path = infer_path_setting([name.removeprefix(SCHEME) for name in names], mirror)
        return {"path": SCHEME + path if isinstance(path, str) else [SCHEME + name for name in path]}

    optional_names = frozenset(file.name for file in files if file.name not in patterns)
    return InitRequest(files, options, command, locate_objects, optional_names)


def _sample_table(address: DatabaseAddress, file: SourceFile, row_count: int) -> None:
    with open_reader(address) as reader:
        relation = build_relation_sql(reader, file.name)
        columns = ", ".join(build_selection_sql(reader, field) for field in read_schema(reader, relation))
        write_rows(reader, f"select {columns} from {relation} limit {row_count}", file.path)


def _build_url_setting(address: DatabaseAddress, url: str, root: Path) -> tuple[str, list[str]]:
    """Return the value of `url` for crowdcred.toml, which holds no password, and notes for the user."""
    if "${" in url or url.startswith("airflow://"):
        return url, []
    if address.dialect == "sqlite":
        return f"sqlite:///{os.path.relpath(str(address.url.database), root)}", []
    if not (address.url.password or "password" in address.url.query):
        return url, []
    masked = address.url.difference_update_query(["password"]).set(password="***").render_as_string()
    note = f"The password is not saved. Before each run, set the environment variable {PASSWORD_VARIABLE}."
    return masked.replace(":***@", f":${{{PASSWORD_VARIABLE}}}@"), [note]
