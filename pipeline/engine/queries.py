"""Loads the files of sql/ by name."""

import re
from functools import cache
from importlib.resources import files


@cache
def read_query(name: str) -> str:
    """Return the text of sql/<name>.sql, such as `read_query("scores/main_categories")`."""
    return files("pipeline.sql").joinpath(f"{name}.sql").read_text(encoding="utf-8")


def find_identifiers(sql: str) -> set[str]:
    """Return the words outside comments: a superset of the tables that `sql` reads."""
    return set(re.findall(r"--.*|\w+", sql))


def list_queries(layer: str) -> list[str]:
    """List the names of the queries in one directory of sql/."""
    entries = files("pipeline.sql").joinpath(layer).iterdir()
    return sorted(f"{layer}/{entry.name[:-4]}" for entry in entries if entry.name.endswith(".sql"))


def get_digest_bound(share: float) -> str:
    """Return the text below which `share` of all hexadecimal digests sort."""
    return f"{int(share * 16**8):08x}" if share < 1 else "g"
