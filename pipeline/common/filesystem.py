"""Atomic and durable file operations."""

import ctypes
import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

RENAME_EXCHANGE = 2  # RENAME_SWAP on macOS has the same value
AT_FDCWD = -100


@contextmanager
def write_atomically(path: Path, *, durable: bool = False) -> Iterator[Path]:
    """Yield a unique temporary path, and rename it to `path` on success.

    With `durable`, the file and its directory entry are synced to disk.
    """
    temporary_path = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield temporary_path
        if durable:
            sync_to_disk(temporary_path)
        temporary_path.replace(path)
        if durable:
            sync_to_disk(path.parent)
    finally:
        temporary_path.unlink(missing_ok=True)


def get_file_fingerprint(path: Path) -> str:
    """Return a string that changes with every write, even a copy that preserves the size and mtime.

    The warehouse stores it, so its format must not change.
    """
    status = path.stat()
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def link_file(source: Path | str, target: Path | str) -> None:
    """Create a hard link, or a copy on a file system without them. Neither file may be modified later."""
    try:
        Path(target).hardlink_to(source)
    except OSError:
        shutil.copy2(source, target)


def sync_to_disk(path: Path) -> None:
    """Call fsync on a file or a directory."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def swap_directories(first: Path, second: Path) -> bool:
    """Exchange two directories atomically. Return False if the file system cannot, as on NFS."""
    libc = ctypes.CDLL(None)
    if sys.platform == "darwin":
        return libc.renamex_np(bytes(first), bytes(second), RENAME_EXCHANGE) == 0
    if not hasattr(libc, "renameat2"):
        return False
    return libc.renameat2(AT_FDCWD, bytes(first), AT_FDCWD, bytes(second), RENAME_EXCHANGE) == 0
