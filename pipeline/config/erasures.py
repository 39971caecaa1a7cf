"""Recognizes the ids that `forget` has erased, without storing them."""

import hashlib
import json
import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from pipeline.common.errors import RunError
from pipeline.common.filesystem import write_atomically
from pipeline.config.settings import Settings

KEY_FILE = "erasure.key"
KEY_PATTERN = re.compile(rb"[0-9a-f]{64}")


@dataclass(frozen=True)
class ErasedIds:
    """A digest is sha256(key || sha256(id)) in hex. Format 1 stored the inner hash, and had no key."""

    key: str = field(default="", repr=False)
    digests: frozenset[str] = frozenset()

    @classmethod
    def from_digests(cls, warehouse_directory: Path, digests: Iterable[str]) -> Self:
        digests = frozenset(digests)
        return cls(read_key(warehouse_directory) if digests else "", digests)

    @classmethod
    def from_warehouse(cls, warehouse_directory: Path) -> Self:
        """Read the digests without a lock. Opening the warehouse reports or repairs any damage."""
        with suppress(OSError, ValueError, LookupError, TypeError, RunError):
            manifest = json.loads((warehouse_directory / "ledger.json").read_bytes())
            digests = frozenset(row["digest"] for row in manifest["erased"])
            is_keyed = manifest["format_version"] > 1
            return cls.from_digests(warehouse_directory, digests) if is_keyed else cls("", digests)
        return cls()

    @property
    def query_parameters(self) -> dict[str, object]:
        return {"key": self.key, "digests": sorted(self.digests)}

    def __contains__(self, user_id: object) -> bool:
        return bool(self.digests) and hash_id(self.key, str(user_id)) in self.digests


def hash_id(key: str, user_id: str) -> str:
    digest = hashlib.sha256(user_id.encode(errors="replace")).hexdigest()
    return apply_key(key, digest) if key else digest


def apply_key(key: str, unkeyed_digest: str) -> str:
    return hashlib.sha256(f"{key}{unkeyed_digest}".encode()).hexdigest()


def read_key(warehouse_directory: Path) -> str:
    path = warehouse_directory / KEY_FILE
    with suppress(FileNotFoundError):
        if match := KEY_PATTERN.fullmatch(path.read_bytes().strip()):
            return match[0].decode()
    raise RunError(
        f"{path} is missing or damaged, so erased reviewers could be loaded again. Restore it from a backup. "
        f"Removing {warehouse_directory} instead undoes every erasure: repeat `crowdcred forget` afterwards.",
        code="missing_erasure_key",
        path=path,
    )


def ensure_key(warehouse_directory: Path) -> str:
    """Return the warehouse's key, and create it if there is none. Call only while no digest is keyed."""
    if not (warehouse_directory / KEY_FILE).exists():
        with write_atomically(warehouse_directory / KEY_FILE, durable=True) as path:
            path.touch(mode=0o600)
            path.write_text(secrets.token_hex(32))
    return read_key(warehouse_directory)


def list_configured_ids(settings: Settings) -> list[str]:
    """List the reviewers that the settings name."""
    critics = settings.reference.reviewers if settings.reference else ()
    panels = settings.panels.named.values()
    return [*critics, *(user_id for panel in panels for user_id in (*panel.seated, *panel.declined))]


def remove_erased_ids(settings: Settings, erased_ids: ErasedIds) -> Settings:
    """Return the settings as if the user had removed the erased ids from them."""

    def filter_ids(user_ids: Iterable[str]) -> tuple[str, ...]:
        return tuple(user_id for user_id in user_ids if user_id not in erased_ids)

    reference = settings.reference
    if reference and reference.reviewers:
        critics = filter_ids(reference.reviewers)
        reference = reference.model_copy(update={"reviewers": critics}) if critics else None
    named = {
        name: panel.model_copy(
            update={"seated": filter_ids(panel.seated), "declined": filter_ids(panel.declined)}
        )
        for name, panel in settings.panels.named.items()
    }
    panels = settings.panels.model_copy(update={"named": named})
    return settings.model_copy(update={"reference": reference, "panels": panels})
