from types import SimpleNamespace

import pytest

from raf_workspace.errors import WorkspaceError
from raf_workspace.storage.store import Store
from raf_workspace.upkeep.backups import backup, restore


@pytest.mark.parametrize("kind", ["nfs4", "smbfs", "fuse.sshfs"])
def test_a_network_share_takes_backups_but_no_workspace(kind, store, tmp_path, monkeypatch):
    (share := tmp_path / "share").mkdir()
    (tmp_path / "link").symlink_to(share)
    Store.open(share / "old").close()
    mounts = [("/", "ext4"), (share, "autofs"), (share, kind), (share / "disk", "xfs")]
    mounts = [SimpleNamespace(mountpoint=str(place), fstype=name) for place, name in mounts]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: mounts)

    saved = backup(store, share / "backup.zip")
    for attempt in (Store.open, lambda folder: restore(folder, saved)):
        for folder in (share / "old", share / "new", tmp_path / "link" / "new"):
            with pytest.raises(WorkspaceError, match=rf"network share \({kind}\).*local disk"):
                attempt(folder)
    assert not (share / "new").exists()
    restore(tmp_path / "shared-name", saved)
    Store.open(share / "disk" / "new")
    monkeypatch.setattr("os.access", lambda *_: False)
    assert Store.open(share / "old").read_only  # It is read from a local copy.


def test_an_old_sqlite_is_named(store, monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 34, 1))
    with pytest.raises(WorkspaceError, match=r"needs 3\.35 or later"):
        Store.open(store.folder)
