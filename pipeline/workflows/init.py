"""Writes a crowdcred.toml for the given files."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from pipeline.common.errors import UsageError
from pipeline.common.filesystem import write_atomically
from pipeline.config.settings import EngineSettings
from pipeline.config.workspace import SETTINGS_FILE
from pipeline.engine.catalog import Catalog
from pipeline.sources.connectors.paths import is_covered, is_remote_pattern
from pipeline.sources.discovery.options import InitOptions
from pipeline.sources.discovery.paths import infer_path_setting
from pipeline.sources.discovery.proposal import InitRequest, Proposal, propose_sections
from pipeline.sources.discovery.section import render_config
from pipeline.sources.files.streams import SourceFile
from pipeline.warehouse.manifest_cache import read_manifest_cache
from pipeline.workflows.run import translate_errors

_GENERATED_NAMES = ("warehouse", "reports", SETTINGS_FILE)


def initialize_workspace(
    root: Path,
    locations: Sequence[str],
    options: InitOptions,
    command: Sequence[str],
    *,
    force: bool = False,
    keep_loaded: bool = False,
) -> Proposal:
    """Infer the settings for the files and directories in `locations`, and write them to `root`."""
    config_path = root / SETTINGS_FILE
    if config_path.exists() and not force:
        message = f"{config_path} exists. Edit it, or give --force to replace it."
        raise UsageError(message, code="config_exists", path=config_path)
    with (
        translate_errors(),
        tempfile.TemporaryDirectory() as directory,
        Catalog(Path(directory), EngineSettings.model_validate({})) as catalog,
    ):
        request = _build_request(root.resolve(), locations, options, command, Path(directory))
        proposal = propose_sections(catalog.connection, Path(directory), request)
        if not keep_loaded:
            _validate_loaded_data(root, proposal)
        root.mkdir(parents=True, exist_ok=True)
        with write_atomically(config_path) as path:
            path.write_text(render_config(proposal.sections), encoding="utf-8")
    return proposal


def _build_request(
    root: Path, locations: Sequence[str], options: InitOptions, command: Sequence[str], directory: Path
) -> InitRequest:
    if not any("://" in location for location in locations):
        return _build_file_request(root, locations, options, command)
    from pipeline.sources.discovery import remote

    if all(map(is_remote_pattern, locations)):
        return remote.build_object_store_request(locations, options, command, directory)
    if len(locations) > 1:
        raise UsageError("Give files, s3:// URLs or one database URL, but not a mix.", code="mixed_locations")
    return remote.build_database_request(root, locations[0], options, command, directory)


def _build_file_request(
    root: Path, locations: Sequence[str], options: InitOptions, command: Sequence[str]
) -> InitRequest:
    def build_file(path: Path) -> SourceFile:
        path = path.parent.resolve() / path.name
        return SourceFile(path, Path(os.path.relpath(path, root)).as_posix())

    files, optional_names = [], set()
    for path in map(Path, locations):
        if path.is_dir():
            files += (directory_files := list(map(build_file, _list_data_files(path))))
            optional_names |= {file.name for file in directory_files}
        elif not path.exists():
            raise UsageError(f"There is no file {path}.", code="file_not_found", path=path)
        elif path.name != SETTINGS_FILE:
            files.append(build_file(path))
    return InitRequest(
        list(dict.fromkeys(files)),
        options,
        command,
        lambda names: {"path": infer_path_setting(names, root)},
        frozenset(optional_names),
    )


def _list_data_files(directory: Path) -> Iterator[Path]:
    """List the files, and those of `key=value` or numbered partitions. Without files, descend everywhere."""
    paths = [path for path in sorted(directory.glob("[!._]*")) if path.name not in _GENERATED_NAMES]
    has_files = any(path.is_file() for path in paths)
    for path in paths:
        if path.is_file():
            yield path
        elif path.is_dir() and (
            not has_files or "=" in path.name or path.name[0].isdigit() or any(path.glob("*=*/"))
        ):
            yield from _list_data_files(path)


def _validate_loaded_data(root: Path, proposal: Proposal) -> None:
    """Raise UsageError if the warehouse has rows from files that the new settings do not cover."""
    manifest = read_manifest_cache(root / "warehouse")
    sources = {section.kind: section.build_source() for section in proposal.sections}
    uncovered = [
        load
        for kind in dict.fromkeys(load.source for load in manifest.loads)
        for load in manifest.get_active_loads(kind)
        if kind in sources
        and not (sources[kind].url and load.path.endswith(f":{sources[kind].table}"))
        and not any(is_covered(load.path, pattern) for pattern in sources[kind].path)
    ]
    if uncovered:
        load_ids = [load.load_id for load in uncovered]
        raise UsageError(
            f"The warehouse has rows from {uncovered[0].path}, which the new settings do not cover, and "
            "the next run would mix them with the new data. Use another --workspace, remove them with "
            f"`crowdcred unload {' '.join(map(str, load_ids))}`, or give --keep-loaded to combine the data.",
            code="warehouse_has_other_data",
            path=uncovered[0].path,
            value=load_ids,
        )
