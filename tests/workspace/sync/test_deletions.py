"""What a sync deletes, what it asks about first, and what it must not bring back."""

import shutil
import zlib

import pytest
from sqlalchemy import delete, select

from raf_workspace import Workspace
from raf_workspace.data.edits import add_examples, delete_examples
from raf_workspace.data.labels import set_label
from raf_workspace.data.values import Value, add_values, remove_values
from raf_workspace.errors import WorkspaceError
from raf_workspace.storage.tables import past, synced
from raf_workspace.sync.agreements import forget_texts
from raf_workspace.sync.report import DeletionRefused, is_mass_deletion
from raf_workspace.sync.syncing import sync, typed_folder
from tests.workspace.contents import annotated, content
from tests.workspace.sync.sides import files, retype, row, texts


def stored(store):
    with store.read() as db:
        return b"".join(map(zlib.decompress, db.scalars(select(synced.c.content))))


def test_the_command_says_what_goes_and_refuses_a_mass_deletion(store, folder, raf):
    def run(*flags, code=0):
        return raf("sync", folder, "--workspace", store.folder, *flags, code=code)

    add_examples(store, [annotated(f"[IN:go to {index} ]") for index in range(12)] + [annotated("[IN:stop halt ]")])
    assert ("Would update 3 files" in run("--dry-run").out, folder.exists()) == (True, False)
    run()
    assert (raf("sync", folder, "--dry-run", "--json").json["added"], (folder.parent / "raf-workspace").exists()) == (
        13,
        False,
    )
    (folder / "intents" / "stop.jsonl").unlink()
    shown = run().out
    assert "Deleted 1 example" in shown and "halt" in shown and "up to date" not in shown
    shutil.rmtree(folder / "intents")
    before = content(store), stored(store), files(folder), store.revision()
    preview, refusal = run("--dry-run", "--json").json, run(code=1)
    assert (preview["removed"], len(preview["deleted"]), preview["needs_confirmation"]) == (12, 12, True)
    assert "Would delete 12 examples" in refusal.out and "--allow-deletes" in refusal.err
    assert (content(store), stored(store), files(folder), store.revision()) == before
    (folder / "raf-sync.json").unlink()
    assert run("--json").json["files"] == ["intents/go.jsonl", "raf-sync.json"]
    shutil.rmtree(folder / "intents")
    assert (run("--allow-deletes", "--json").json["removed"], texts(store)) == (12, [])


@pytest.mark.parametrize(("gone", "held", "is_mass"), [(10, 10, False), (11, 109, True), (11, 110, False)])
def test_a_mass_deletion_is_over_ten_and_over_a_tenth(gone, held, is_mass):
    assert is_mass_deletion(['{"text": "a"}'] * gone, ['{"text": "a"}'] * held + ['{"phrase": "b"}'] * 500) == is_mass


def test_another_branch_s_rows_are_no_rewordings_and_a_confirmation_covers_only_what_it_showed(store, other, tmp_path):
    for side, name in ((store, "main"), (other, "branch")):
        add_examples(side, [annotated(f"[IN:go go to the {name} {index} ]") for index in range(11)])
        add_values(side, "SL:city", [Value(f"town {index}") for index in range(11)])
        sync(side, tmp_path / name)
    shutil.copytree(tmp_path / "branch", tmp_path / "main", dirs_exist_ok=True)
    receipt = Workspace(store).sync(tmp_path / "main", dry_run=True).receipt
    shutil.rmtree(tmp_path / "main" / "slots")
    with pytest.raises(DeletionRefused, match="11 phrases and 11 examples"):
        sync(store, tmp_path / "main", allow_deletes=receipt)
    assert Workspace(store).sync(tmp_path / "main", allow_deletes=True).removed == 22


@pytest.mark.parametrize("has_moved", [False, True])
def test_an_erased_text_is_not_stored_and_does_not_come_back(pair, folder, has_moved):
    store = pair[0]
    add_examples(store, [annotated(f"[IN:call {verb} [SL:who Zebedee Quill ] ]") for verb in ("ring", "call")])
    add_values(store, "SL:who", [Value("Zebedee Quill")])
    set_label(store, "SL:who", description="a contact", values=["Zebedee Quill", "mum"])
    sync(store, folder)
    assert b"Zebedee" not in stored(store) and b"contact" not in stored(store)
    retype(folder, '"ring Zebedee', '"please ring Zebedee')
    retype(folder, "a contact", "a person")
    (folder / "inbox.jsonl").write_text('{"text": "text ZEBEDEE  quill"}\n{"text": "text mum"}')
    delete_examples(store, [row(store, "ring Z"), row(store, "call Z")])
    remove_values(store, "SL:who", ["Zebedee Quill"])
    set_label(store, "SL:who", values=["mum"])
    with store.write() as db:
        db.execute(delete(past))
        forget_texts(db, "zebedee quill")
    folder = folder.rename(folder.with_name("moved")) if has_moved else folder
    done = sync(store, folder)
    everything = repr((done, content(store), files(folder), stored(store)))
    assert "zebedee" not in everything.lower() and "text mum" in texts(store) and "a person" in everything


def test_a_page_reaches_a_new_folder_only_if_it_is_empty_and_the_workbench_is_not_shared(pair, folder, tmp_path):
    assert typed_folder(pair[0], f" {folder} ", is_shared=True) == folder
    assert typed_folder(pair[0], str(tmp_path / "new"), is_shared=False) == tmp_path / "new"
    for typed, is_shared in ((tmp_path / "new", True), (tmp_path, False), ("", False), ("a\0", False)):
        with pytest.raises(WorkspaceError):
            typed_folder(pair[0], str(typed), is_shared=is_shared)
