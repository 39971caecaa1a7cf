"""The interface between a source's location and the loader."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

# "snapshot": the objects are the whole source. "changes": each row is the current state of its key.
type LoadMode = Literal["append", "snapshot", "changes"]


@dataclass(frozen=True)
class SourceObject:
    name: str  # shown in messages and stored in the manifest, so it holds no credential
    fingerprint: str  # stored in the load's transaction; an object with its stored fingerprint is skipped
    fetch_file: Callable[[], Path]


@dataclass(frozen=True)
class Listing:
    objects: list[SourceObject]  # in load order
    mode: LoadMode


class Connector(Protocol):
    def list_objects(self, stored_fingerprints: Mapping[str, str]) -> Listing:
        """List the source's current objects. `stored_fingerprints` is by name, from earlier loads."""
