import ctypes
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from raf_workspace.data.edits import add_examples, editing
from raf_workspace.data.transfer import export
from raf_workspace.errors import Damaged, NotFound, WorkspaceError
from raf_workspace.status import status
from raf_workspace.storage import migrations, tables
from raf_workspace.storage.store import Store
from raf_workspace.upkeep.backups import backup, restore
from tests.workspace.contents import annotated, content


def set_version(store, version):
    with store.write() as db:
        db.exec_driver_sql("UPDATE alembic_version SET version_num = ?", (version,))


@pytest.mark.parametrize("release", [None, "0.1.0", "0.2.0"])
def test_a_new_and_a_migrated_database_have_the_tables_that_the_code_uses(release, tmp_path):
    if release:
        zipfile.ZipFile(Path(__file__).parents[2] / "releases" / f"{release}.zip").extract(
            "workspace/workspace.db", tmp_path
        )
    store = Store.open(tmp_path / "workspace")
    with store.read() as db:
        context = MigrationContext.configure(db)
        assert context.get_current_revision() == tables.SCHEMA_VERSION
        assert compare_metadata(context, tables.metadata) == []
        pragmas = [
            db.exec_driver_sql(f"PRAGMA {name}").scalar() for name in ("journal_mode", "foreign_keys", "synchronous")
        ]
    assert pragmas == ["wal", 1, 2]


def test_opening_and_reading_import_nothing_heavy(trained):
    script = (
        "import sys; from raf_app.cli import main\n"
        "import raf_workspace.evaluation.comparison, raf_workspace.runs.training, raf_workspace.data.transfer\n"
        "try: main(['status', '--workspace', sys.argv[1]])\n"
        "finally: print({'torch', 'sklearn', 'pandas', 'alembic', 'streamlit', 'transformers'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script, trained.folder], capture_output=True, text=True, check=True)
    assert "Run 1" in done.stdout
    assert done.stdout.endswith("set()\n")


def test_any_folder_name_will_do(tmp_path):
    store = Store.open(tmp_path / "50% of ?a=b #1 données")
    add_examples(store, [annotated("[IN:A hello ]")])
    assert status(Store.open(store.folder, create=False)).examples == 1


def test_a_missing_workspace_is_not_made_unless_asked(tmp_path):
    with pytest.raises(NotFound, match="no workspace"):
        Store.open(tmp_path / "typo", create=False)
    assert not (tmp_path / "typo").exists()
    (tmp_path / "file").touch()
    with pytest.raises(WorkspaceError, match="is a file"):
        Store.open(tmp_path / "file")


def test_a_newer_format_is_refused_and_left_alone(filled):
    set_version(filled, "9999")
    before = content(filled)
    with pytest.raises(WorkspaceError, match=r"format 9999.*Upgrade"):
        Store.open(filled.folder)
    assert content(filled) == before


def test_a_migration_backs_up_first_and_a_failed_one_changes_nothing(filled, monkeypatch):
    def failing(db):
        db.exec_driver_sql("DROP TABLE examples")
        raise RuntimeError("halfway")

    monkeypatch.setattr(tables, "SCHEMA_VERSION", "9998")
    monkeypatch.setattr(migrations, "upgrade", failing)
    before = content(filled)
    with pytest.raises(RuntimeError, match="halfway"):
        Store.open(filled.folder)
    assert content(filled) == before
    (saved,) = filled.backups.glob("format-*.db")
    with closing(sqlite3.connect(saved)) as copy:
        assert copy.execute("SELECT count(*) FROM examples").fetchone() == (90,)


def test_a_damaged_or_foreign_database_is_explained(tmp_path):
    (tmp_path / "workspace.db").write_bytes(b"not a database" * 100)
    with pytest.raises(Damaged, match="raf restore"):
        Store.open(tmp_path)
    (tmp_path / "workspace.db").unlink()
    with closing(sqlite3.connect(tmp_path / "workspace.db")) as other:
        other.execute("CREATE TABLE theirs (x)")
    with pytest.raises(WorkspaceError, match="another program"):
        Store.open(tmp_path)


def obey_permissions():
    """Permissions do not bind root, so give up the right to override them: for good, but in this thread alone."""
    libc, version_3, dac_override = ctypes.CDLL(None), 0x20080522, 1 << 1
    header, sets = (ctypes.c_uint32 * 2)(version_3, 0), (ctypes.c_uint32 * 6)()
    libc.capget(header, sets)
    sets[0] &= ~dac_override  # effective
    sets[1] &= ~dac_override  # permitted, which os.access goes by
    libc.capset(header, sets)


def while_read_only(folder, work):
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o555)
    try:
        with ThreadPoolExecutor(1, initializer=obey_permissions) as thread:
            thread.submit(work).result()
    finally:
        for path in (folder, *folder.rglob("*")):
            path.chmod(0o755)


@pytest.mark.skipif(sys.platform != "linux", reason="It sets permissions and capabilities as Linux does.")
@pytest.mark.parametrize("state", ["closed", "in use", "killed", "0.1.0"])
def test_a_read_only_workspace_opens_exports_and_backs_up(filled, state, tmp_path_factory):
    shared = tmp_path_factory.mktemp("shared")
    folder = shared / "workspace"
    if state == "0.1.0":
        zipfile.ZipFile(Path(__file__).parents[2] / "releases" / "0.1.0.zip").extractall(shared)
    else:
        if state != "killed":
            filled.close()
        shutil.copytree(filled.folder, folder, ignore=shutil.ignore_patterns("*-shm"))
    if state == "in use":
        writer = Store.open(folder)
        add_examples(writer, [annotated("[IN:A still in the log ]")])
    rows = {"0.1.0": 19, "in use": 91}.get(state, 90)
    files = sorted(folder.rglob("*"))

    def use():
        store = Store.open(folder, create=False)
        assert status(store).examples == export(store, shared / "out.jsonl").written == rows
        backup(store, shared / "out.zip")
        with pytest.raises(WorkspaceError, match="is read-only, so nothing was saved"):
            add_examples(store, [annotated("[IN:A hello ]")])

    while_read_only(folder, use)
    assert sorted(folder.rglob("*")) == files
    assert status(restore(shared / "again", shared / "out.zip").store).examples == rows


def test_a_full_disk_is_explained_and_loses_nothing(filled):
    before = content(filled)
    with pytest.raises(WorkspaceError, match="is full"), editing(filled, "Too much") as edit:
        edit.db.exec_driver_sql("PRAGMA max_page_count = 1")
        edit.add(annotated(f"[IN:A {'word ' * 300} {index} ]") for index in range(100))
    assert content(filled) == before
    filled.close()
    assert add_examples(filled, [annotated("[IN:A there is room again ]")]).added == 1
