"""What a workspace needs of the machine: a local disk, and a recent enough SQLite."""

from __future__ import annotations

import sqlite3
from pathlib import Path

import psutil

from raf_workspace.errors import WorkspaceError

_OLDEST_SQLITE = (3, 35)  # for RETURNING
_NETWORK_FILE_SYSTEMS = {
    *("nfs", "nfs4", "cifs", "smb3", "smbfs", "afpfs", "afs", "webdav", "davfs", "sshfs"),
    *("ceph", "ceph-fuse", "glusterfs", "lustre", "gpfs", "beegfs", "wekafs", "juicefs"),
    *("rclone", "s3fs", "gcsfuse", "blobfuse2", "drive", "gvfsd-fuse"),
}


def check_machine(folder: Path) -> None:
    """Raise ``WorkspaceError`` unless a database would be safe in this resolved folder, which need not exist."""
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise WorkspaceError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and a workspace needs "
            f"{'.'.join(map(str, _OLDEST_SQLITE))} or later. Use a Python from python.org or conda-forge."
        )
    if kind := _network_share(folder):
        raise WorkspaceError(
            f"{folder} is on a network share ({kind}), where SQLite's locks fail and a database can be corrupted. "
            "Nothing was changed. Keep the workspace on a local disk: copy its folder there if it has one, and name "
            "it with --workspace. Backups and synced folders may stay on the share."
        )


def _network_share(folder: Path) -> str | None:
    if folder.drive.startswith("\\\\"):  # Windows resolves a mapped drive to such a path too.
        return folder.drive
    try:
        mounts = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    except OSError:  # A sandbox may hide them.
        return None
    kind = next((mounts[place] for place in (folder, *folder.parents) if place in mounts), "")
    return kind if kind.removeprefix("fuse.") in _NETWORK_FILE_SYSTEMS else None
