"""Presents the internal tables of any stored format in the current schema, without changing the date.

sql/publications/format_<N>/<table>.sql defines <table> in format N + 1. It reads the tables of format N
as stored_<table>.
"""

import shutil
import tempfile
import weakref
from pathlib import Path

from pipeline.engine.catalog import Catalog
from pipeline.engine.queries import list_queries
from pipeline.publications.formats import FORMAT_VERSION, DateManifest
from pipeline.publications.paths import PUBLISHED_TABLES
from pipeline.publications.shared_columns import restore_shared_columns


def upgrade_tables(catalog: Catalog, date_directory: Path, manifest: DateManifest) -> None:
    """Write the tables that differ from their stored form to temporary files, and attach those."""
    directory = Path(tempfile.mkdtemp(prefix="crowdcred-"))
    weakref.finalize(catalog, shutil.rmtree, directory, ignore_errors=True)
    for table, shared in manifest.shared_columns.items():
        published_file = date_directory / PUBLISHED_TABLES / f"{shared.published_table}.parquet"
        restored_file = directory / f"{table}.parquet"
        restore_shared_columns(catalog.files[table], published_file, shared.columns, restored_file)
        catalog.attach_table(table, [restored_file])

    for version in range(manifest.format_version, FORMAT_VERSION):
        for table, files in list(catalog.files.items()):
            catalog.attach_table(f"stored_{table}", files)
        for query in _list_migrations(version):
            migrated_file = directory / f"{query}.parquet"
            catalog.export_locally(query, migrated_file)
            catalog.attach_table(migrated_file.stem, [migrated_file])


def _list_migrations(version: int) -> list[str]:
    try:
        return list_queries(f"publications/format_{version}")
    except FileNotFoundError:  # the next format changed no internal table
        return []
