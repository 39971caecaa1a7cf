"""File modes for personal data: owner-only, or shared with one Unix group."""

import grp
import os
import stat
from contextlib import suppress
from pathlib import Path

from pipeline.common.errors import UsageError


def restrict_access(path: Path, group: str | None, *, recursive: bool = False) -> None:
    """Set a directory to mode 0700 and a file to 0600, or to 2770 and 0660 with `group`.

    Symbolic links below `path` are skipped. So are other users' files, whose modes only they can change.
    """
    group_id = -1 if group is None else _get_group_id(group)
    path = path.resolve()
    for entry in [path, *(path.rglob("*") if recursive else ())]:
        with suppress(FileNotFoundError):  # a concurrent process renamed a temporary file
            status = entry.lstat()
            if stat.S_ISLNK(status.st_mode) or os.geteuid() not in (0, status.st_uid):
                continue
            if group_id not in (-1, status.st_gid):
                os.chown(entry, -1, group_id)
            directory_mode, file_mode = (0o700, 0o600) if group is None else (0o2770, 0o660)
            mode = directory_mode if stat.S_ISDIR(status.st_mode) else file_mode
            if stat.S_IMODE(status.st_mode) != mode:
                with suppress(PermissionError):  # file systems without modes, such as FAT and some mounts
                    entry.chmod(mode)


def create_private_directory(path: Path, group: str | None) -> None:
    """Create the directory if it is missing, and restrict it before anything is written to it."""
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    restrict_access(path, group)


def _get_group_id(group: str) -> int:
    try:
        group_id = grp.getgrnam(group).gr_gid
    except KeyError:
        cause = "is not a group on this machine"
    else:
        if os.geteuid() == 0 or group_id in (os.getegid(), *os.getgroups()):
            return group_id
        cause = "does not include the current user"
    raise UsageError(
        f"[privacy] group = {group!r} {cause}. Choose a group that `id -Gn` lists.",
        code="invalid_group",
        key="privacy.group",
        value=group,
    )
