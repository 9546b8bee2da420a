"""Backups and caches."""

import shutil
import zipfile
from pathlib import Path

import pytest

from raf_workspace.data.edits import add_example, delete_examples, editing
from raf_workspace.errors import Conflict, WorkspaceError
from raf_workspace.evaluation.scoring import evaluate
from raf_workspace.jobs.queue import cancel_job, submit
from raf_workspace.runs.files import CHECKSUMS, faulty_files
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
    assert evaluate(restored.store, get_run(restored.store)).scores.exact_match == get_run(trained).exact_match
    assert undo(restored.store, deleted.id).added == 1
    with pytest.raises(Conflict, match="already exists"):
        backup(trained, path)


def test_restoring_over_a_live_workspace_can_be_taken_back_and_reuses_no_id(trained):
    before, path = content(trained), backup(trained)
    added = add_example(trained, annotated("[IN:LATER after the backup ]"))
    delete_run(trained, "1")
    after, revision = content(trained), trained.revision()
    previous = restore(trained.folder, path).previous
    assert (content(trained), evaluate(trained, get_run(trained)).run) == (before, "1")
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
    path = backup(filled, tmp_path / "backup.zip").path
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


def repacked(path, name, change):
    """A well-formed zip in which one of the run's files is changed, or with None left out."""
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(path.with_name("repacked.zip"), "w") as target:
        for member in source.namelist():
            if (content := change(source.read(member)) if member.endswith(name) else source.read(member)) is not None:
                target.writestr(member, content)
    return path.with_name("repacked.zip")


@pytest.mark.parametrize(
    ("has_checksums", "name", "change", "fault"),
    [
        (True, "head.safetensors", lambda content: content[:-100], "damaged"),
        (True, "head.safetensors", lambda content: content[:-4] + b"ruin", "damaged"),
        (True, "bank.json", lambda content: None, "missing"),
        (False, "weights.safetensors", lambda content: content[:-100], "damaged"),
        (False, "weights.safetensors", lambda content: None, "missing"),
        (False, "parser.json", lambda content: content[:20], "damaged"),
    ],
)
def test_a_faulty_file_in_a_backup_is_named_and_replaces_nothing(trained, tmp_path, has_checksums, name, change, fault):
    if not has_checksums:  # The first release wrote none.
        zipfile.ZipFile(Path(__file__).parents[2] / "releases" / "0.1.0.zip").extractall(tmp_path / "first")
        trained = Store.open(tmp_path / "first" / "workspace")
    run = get_run(trained)
    folder, member = run.folder, f"{run.folder.name}/{name}"
    sound, path = (folder / name).read_bytes(), repacked(backup(trained, tmp_path).path, member, change)
    (problem,) = restore(trained.folder, path).problems
    assert (f"{name} is {fault}" in problem, "is kept" in problem, (folder / name).read_bytes()) == (True, True, sound)
    elsewhere = restore(tmp_path / "elsewhere", path)
    assert elsewhere.problems[0].startswith(f"{run.title} is not whole: {name} is missing.")
    assert content(elsewhere.store) == content(trained)


def test_a_backup_says_what_a_run_lacks_and_a_sound_one_mends_it(raf, trained, tmp_path):
    folder, sound = get_run(trained).folder, backup(trained, tmp_path)
    (folder / "head.safetensors").unlink()
    made = raf("backup", "lacking.zip", "--workspace", trained.folder, "--json")
    assert "Run 1 is not whole" in made.err
    assert "head.safetensors is missing" in made.json["problems"][0]
    assert sound.problems == restore(trained.folder, sound).problems == []
    assert faulty_files(folder, "quick") == {}
    (folder / CHECKSUMS).unlink()
    assert faulty_files(folder, "quick") == {CHECKSUMS: "missing"}
    shutil.rmtree(folder)
    assert "none of its files" in raf("restore", backup(trained, runs=False).path, "--workspace", trained.folder).err


def test_caches_are_measured_and_cleared_and_a_damaged_one_does_no_harm(trained, monkeypatch):
    monkeypatch.delenv("RAF_CACHE", raising=False)
    score = evaluate(trained).scores.exact_match
    (features,) = trained.cache.glob("*.sqlite")
    features.write_bytes(b"ruin" * 2000)
    assert evaluate(trained).scores.exact_match == score
    busy_worker, job = locks.take(trained, "worker-main"), submit(trained, "stress", {"run": None})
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
