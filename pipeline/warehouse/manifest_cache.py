"""ledger.json: a copy of the manifest for readers that take no lock, and for recovery."""

import json
from pathlib import Path

from pipeline.common.errors import RunError
from pipeline.common.filesystem import write_atomically
from pipeline.warehouse.manifest import MANIFEST_TABLES, Manifest, validate_format_version

CACHE_FILE = "ledger.json"


def write_manifest_cache(directory: Path, manifest: Manifest) -> None:
    with write_atomically(directory / CACHE_FILE, durable=True) as path:
        path.write_text(json.dumps(manifest, default=vars), encoding="utf-8")


def read_manifest_cache(directory: Path) -> Manifest:
    """Return an empty manifest if the file does not exist."""
    path = directory / CACHE_FILE
    try:
        cache = json.loads(path.read_bytes())
        validate_format_version(cache["format_version"])
        tables = {
            name: [model(**row) for row in cache.get(name, [])] for name, model in MANIFEST_TABLES.items()
        }
        return Manifest(**cache | tables)
    except FileNotFoundError:
        return Manifest()
    except (ValueError, KeyError, TypeError) as error:
        raise RunError(
            f"{path} is corrupt ({error}). Run `crowdcred load`, which rewrites it from warehouse.duckdb.",
            code="corrupt_manifest_cache",
            path=path,
        ) from None
