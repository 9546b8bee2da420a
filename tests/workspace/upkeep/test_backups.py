"""Backups and caches."""

import zipfile

import pytest

from raf_workspace.data.edits import add_example, delete_examples, editing
from raf_workspace.errors import Conflict, WorkspaceError
from raf_workspace.evaluation.scoring import evaluate, queue_evaluation
from raf_workspace.jobs.queue import cancel_job
from raf_workspace.runs.records import delete_run, get_run
from raf_workspace.storage import locks
from raf_workspace.storage.history import list_changes, undo
from raf_workspace.storage.store import Store
from raf_workspace.upkeep.backups import backup, restore
from raf_workspace.upkeep.caches import clear_caches, list_caches
from tests.workspace.contents import annotated, content


def test_a_backup_taken_during_a_write_restores_elsewhere_with_its_runs_and_history(trained, tmp_path):
    deleted = delete_examples(trained, ["90"])
    before = content(trained)
    with editing(trained, "Not yet saved") as edit:
        edit.db.exec_driver_sql("UPDATE examples SET count = count + 1")
        path = backup(trained, tmp_path)
    restored = restore(tmp_path / "new", path)
    assert (content(restored.store), restored.previous) == (before, None)
    assert evaluate(restored.store).scores.exact_match == get_run(trained).exact_match
    assert undo(restored.store, deleted.id).added == 1
    with pytest.raises(Conflict, match="already exists"):
        backup(trained, path)


def test_restoring_over_a_live_workspace_can_be_taken_back_and_reuses_no_id(trained):
    before, path = content(trained), backup(trained)
    added = add_example(trained, annotated("[IN:LATER after the backup ]"))
    delete_run(trained, "1")
    after, revision = content(trained), trained.revision()
    previous = restore(trained.folder, path).previous
    assert (content(trained), evaluate(trained).run) == (before, "1")
    assert trained.revision() > revision
    with pytest.raises(Conflict, match="restored a backup"):
        undo(trained, list_changes(trained).items[0].id)
    assert int(add_example(trained, annotated("[IN:LATER another ]")).id) > int(added.id)
    restore(trained.folder, previous)
    assert content(trained) == after


def test_restoring_mends_a_damaged_database_and_keeps_the_damaged_one(filled):
    before, path = content(filled), backup(filled, runs=False)
    filled.close()
    filled.database.write_bytes(b"ruin" * 2000)
    restored = restore(filled.folder, path)
    assert content(Store.open(filled.folder)) == before
    assert restored.previous.read_bytes() == b"ruin" * 2000


@pytest.mark.parametrize("fault", ["cut short", "not a zip", "other zip", "bad database", "empty database", "newer"])
def test_a_bad_backup_is_refused_and_changes_nothing(filled, tmp_path, fault):
    path = backup(filled, tmp_path / "backup.zip")
    if fault in ("cut short", "not a zip"):
        path.write_bytes(path.read_bytes()[:-200] if fault == "cut short" else b"hello")
    elif fault == "newer":
        newer = restore(tmp_path / "newer", path).store
        with newer.write() as db:
            db.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
        path = newer.database
    else:
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr(
                "notes.txt" if fault == "other zip" else "workspace.db", "junk" * 500 * ("empty" not in fault)
            )
    delete_examples(filled, ["1"])
    before = content(filled)
    with pytest.raises(WorkspaceError, match=path.name):
        restore(filled.folder, path)
    assert content(filled) == before


def test_caches_are_measured_and_cleared_and_a_damaged_one_does_no_harm(trained, monkeypatch):
    monkeypatch.delenv("RAF_CACHE", raising=False)
    score = evaluate(trained).scores.exact_match
    (features,) = trained.cache.glob("*.sqlite")
    features.write_bytes(b"ruin" * 2000)
    assert evaluate(trained).scores.exact_match == score
    busy_worker, job = locks.take(trained, "worker-main"), queue_evaluation(trained, "1")
    with pytest.raises(Conflict, match=f"Job {job.id}"):
        clear_caches(trained)
    cancel_job(trained, job.id)
    busy_worker.release()
    size = sum(cache.size for cache in list_caches(trained))
    assert clear_caches(trained) == size > 0
    assert [cache.size for cache in list_caches(trained)] == [0, 0, 0]
    assert evaluate(trained).scores.exact_match == score


def test_a_shared_cache_is_never_cleared(store, tmp_path, monkeypatch):
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared" / "theirs").write_text("keep")
    monkeypatch.setenv("RAF_CACHE", str(tmp_path / "shared"))
    assert (list_caches(store)[0].size, clear_caches(store)) == (4, 0)
    assert (tmp_path / "shared" / "theirs").exists()
