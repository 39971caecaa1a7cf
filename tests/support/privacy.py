"""Searches a workspace for traces of a reviewer."""

import hashlib
import json

import pyarrow.parquet as pq


def find_files_containing(directory, *texts):
    """Search every file's name and bytes, and the decoded rows of Parquet files, which are compressed."""
    patterns = {variant.encode() for text in texts for variant in (text, json.dumps(text)[1:-1])}
    matches = set()
    for path in directory.rglob("*"):
        content = path.name.encode() + (path.read_bytes() if path.is_file() else b"")
        if path.suffix == ".parquet":
            content += str(pq.ParquetFile(path).read().to_pydict()).encode()
        if any(pattern in content for pattern in patterns):
            matches.add(path.relative_to(directory).as_posix())
    return matches


def hash_without_key(user_id):
    return hashlib.sha256(user_id.encode()).hexdigest()
