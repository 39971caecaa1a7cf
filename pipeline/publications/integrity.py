"""Checks a published date against its manifest."""

from dataclasses import dataclass
from pathlib import Path

from pipeline.common.errors import RunError
from pipeline.publications import paths
from pipeline.publications.formats import FileChecksum, is_format_1_file
from pipeline.publications.reader import Publication

# File managers create these caches in any directory that they display.
FILE_MANAGER_CACHES = (".DS_Store", "Thumbs.db")
FORMAT_1_REQUIRED_FILES = (
    paths.INDEX_PAGE,
    *(f"tables/{table}.parquet" for table in ("reviewers", "expertise", "groups", "categories")),
    *(f"tables/{table}.parquet" for table in ("calibrated_items", "calibrated_reviewers")),
)


def verify_publication(publication: Publication) -> list[RunError]:
    """Return an error for each missing or damaged file. Format 1 has no checksums, so its tables are read."""
    try:
        manifest, _ = publication.manifest, publication.overview
    except RunError as error:
        return [error]
    directory = publication.directory
    if manifest.format_version == 1:
        files = {directory / name for name in FORMAT_1_REQUIRED_FILES} | set(directory.rglob("*.parquet"))
        damaged_files = [file for file in sorted(files) if not _is_readable(file)]
    else:
        damaged_files = [
            directory / name
            for name, checksum in manifest.files.items()
            if not (directory / name).is_file() or FileChecksum.from_file(directory / name) != checksum
        ]
    return [
        RunError(
            f"{file} is {'damaged' if file.exists() else 'missing'}. "
            f"Publish the date again with `crowdcred run --as-of {publication.date}`.",
            code="damaged_publication",
            path=file,
        )
        for file in damaged_files
    ]


def find_foreign_file(publication: Publication) -> Path | None:
    """Return a file in the date's directory that crowdcred cannot prove it wrote, if there is one."""
    directory = publication.directory
    if directory.is_symlink() or directory.is_file():
        return directory
    files = sorted(path for path in directory.rglob("*") if path.is_symlink() or not path.is_dir())
    files = [file for file in files if file.name not in FILE_MANAGER_CACHES]
    try:
        owned_files = {*publication.manifest.files, paths.MANIFEST_FILE, paths.ERASURE_MARKER}
        is_format_1 = publication.format_version == 1 and bool(publication.overview)
    except FileNotFoundError:
        return next(iter(files), None)
    except RunError as error:
        if error.code != "damaged_publication":
            raise
        return Path(error.path or directory)
    for file in files:
        name = file.relative_to(directory).as_posix()
        if name not in owned_files and not (
            is_format_1 and is_format_1_file(name, publication.summary["panels"])
        ):
            return file
    return None


def _is_readable(file: Path) -> bool:
    import pyarrow as pa
    import pyarrow.parquet as pq

    if file.suffix != ".parquet":
        return file.is_file()
    try:
        for _ in pq.ParquetFile(file).iter_batches():
            pass
    except OSError, pa.ArrowException:
        return False
    return True


@dataclass(frozen=True)
class LatestCopy(Publication):
    """`latest` after a copy of the workspace has turned that link into a directory."""

    @property
    def directory(self) -> Path:
        return self.workspace.reports / paths.LATEST_LINK
