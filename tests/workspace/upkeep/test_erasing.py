"""Deleted text must not live on: in a package, in a new run, or after it has been erased."""

import json
import sqlite3
import zipfile
import zlib
from contextlib import closing
from dataclasses import replace

import pytest

from raf_core import Parser
from raf_core.data.examples import Example
from raf_core.data.frames import Frame
from raf_workspace import Workspace
from raf_workspace.audit.running import audit
from raf_workspace.data.edits import add_example, add_examples, delete_examples, pin_examples, update_examples
from raf_workspace.data.examples import ExampleFilter, list_examples
from raf_workspace.data.labels import get_label, set_label
from raf_workspace.data.values import Value, add_values
from raf_workspace.errors import Conflict, WorkspaceError
from raf_workspace.jobs.queue import insert_job
from raf_workspace.release.packaging import package
from raf_workspace.runs.options import choose
from raf_workspace.runs.records import TrainOptions, active_run, delete_run, list_runs
from raf_workspace.runs.training import train
from raf_workspace.storage import locks
from raf_workspace.storage.history import change_edits, list_changes, undo
from raf_workspace.upkeep.backups import backup, restore
from raf_workspace.upkeep.caches import clear_caches
from raf_workspace.upkeep.erasing import erase, preview_erasure
from raf_workspace.upkeep.shrinking import shrink
from tests.core.parsers import annotated

NAME = "Zoë Quixley"
CALL = f"[IN:CALL ring [SL:CONTACT {NAME} ] and [SL:CONTACT dad ] ]"


def holders(*places, word=b"quixley"):
    """The files that have the word, also inside a zip or a compressed cell of a database."""
    found = []
    for path in (path for place in places for path in (place, *place.rglob("*")) if path.is_file()):
        contents = [path.read_bytes()]
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                contents += map(archive.read, archive.namelist())
        if path.suffix == ".db":
            with closing(sqlite3.connect(path)) as db:
                contents += [zlib.decompress(cell) for (cell,) in db.execute("SELECT content FROM synced")]
        found += [path.name] * any(word in each.lower() for each in contents)
    return found


def test_after_erasing_no_file_has_the_text_and_the_parser_works(trained, quick_options, tmp_path, raf):
    store, folder, options = trained, tmp_path / "synced", replace(quick_options, settings={"epochs": 1, "size": 16})
    long = f"please could you put me through at once to the office of {NAME} now"  # Its summary ends inside the name.
    kept, deleted, reworded = (
        add_example(store, row) for row in (*annotated(CALL), Example(long), Example(f"who is {NAME.upper()}"))
    )
    add_examples(store, [*annotated(CALL.replace("IN:CALL", "IN:GET_WEATHER")), Example("hm", meta={"by": NAME})])
    add_examples(store, [replace(annotated(CALL.replace("dad", "mum"))[0], split="eval")])
    add_values(store, "SL:CONTACT", [Value("boss", NAME), Value("gran")])
    set_label(store, "SL:CONTACT", description=f"a person, such as {NAME}")
    pin_examples(store, [kept.id])
    train(store, options)
    audit(store)

    def run(*arguments):
        return raf(*arguments, "--workspace", store.folder, "--json").json

    run("sync", folder)
    old = backup(store).path
    delete_examples(store, [deleted])
    update_examples(store, [replace(reworded, text="who is she")])
    assert {"workspace.db", old.name} & set(holders(store.folder)) and holders(folder)

    preview = run("erase", "zoë  quixley")
    assert (preview["erased"], preview["runs"]) == (False, ["2"])
    assert {(each["kind"], each["deleted"]) for each in preview["found"]} == {
        *(("example", False), ("example", True), ("value", False), ("description", False))
    }
    assert holders(store.folder) and any(str(folder) in place for place in preview["unreached"])

    assert run("erase", NAME, "--yes")["backups"] == [str(old)]
    assert holders(store.folder) == holders(store.folder, word="zoë".encode()) == []
    assert ([run.id for run in list_runs(store)], active_run(store)) == (["1"], None)
    assert get_label(store, "SL:CONTACT").phrases == 1
    assert not preview_erasure(store, NAME).found

    run("run", "activate", "1")
    run("backup", tmp_path / "new.zip")
    run("package", tmp_path / "model")
    run("job", "export", tmp_path / "job.zip", "--recipe", "quick", "--encoder", options.encoder)
    run("sync", folder)
    assert holders(tmp_path) == []
    assert Workspace.open(store.folder).parse("will it rain in Lima").frame.label == "IN:GET_WEATHER"

    # The history still adds up, and the rewritten backup still restores.
    for change in list_changes(store).items:
        assert len(change_edits(store, change.id, limit=999).items) == change.added + change.changed + change.removed
    undo(store, str(reworded.version))
    assert not list_examples(store, ExampleFilter(labelled=False))
    restored = restore(tmp_path / "restored", old)
    assert (restored.problems, [run.id for run in list_runs(restored.store)]) == ([], ["1"])


def test_erasing_refuses_a_blank_text_or_a_running_job_and_names_a_damaged_backup(filled):
    with pytest.raises(WorkspaceError, match="no text to erase"):
        erase(filled, " ")
    filled.backups.mkdir()
    (filled.backups / "torn.zip").write_bytes(b"PK")
    assert "torn.zip" in erase(filled, "Oslo").unreached[-1]
    with locks.take(filled, "worker-main"), filled.write() as db:
        insert_job(db, "train", {}, "main", 1)
    with locks.take(filled, "worker-main"), pytest.raises(Conflict, match=r"Job 1 \(train\)"):
        erase(filled, "Rome")


def test_a_package_and_a_new_run_keep_nothing_of_deleted_rows(filled, quick_options, tmp_path):
    wrong = [Example(f"will it rain in Rome {word}", Frame("IN:CALL")) for word in ("hey", "today", "please")]
    add_examples(filled, [*annotated(CALL), *wrong])
    first = train(filled, quick_options)
    assert Parser.load(first.folder).parse("will it rain in Rome hey hey").frame.label == "IN:CALL"

    made = package(filled, tmp_path / "before")
    assert (made.retrained, made.run, holders(made.folder)) == ("", "1", [])
    assert "quixley" in made.words.hashed and not made.words.spelled
    assert not json.loads((made.folder / "bank.json").read_bytes())["values"]

    rows = list_examples(filled, ExampleFilter(split="train"))
    update_examples(filled, [replace(rows[0], frame=Frame("IN:CALL"))])
    assert choose(filled, TrainOptions(parent="1"))[0].parent == "1"  # Relabelling deletes nothing.
    undo(filled)
    delete_examples(filled, rows[-4:])
    options, reason = choose(filled, TrainOptions(parent="1"))
    assert (options.parent, options.recipe, options.encoder) == (None, "quick", first.encoder)
    assert "Run 1 learned from 4 examples" in reason

    made = package(filled, tmp_path / "after")
    assert "trained again first, as Run 2" in made.retrained and "quixley" not in made.words.hashed
    assert (made.run, active_run(filled).id, active_run(filled).options.parent) == ("2", "2", None)
    assert Parser.load(made.folder).parse("will it rain in Rome hey hey").frame.label == "IN:GET_WEATHER"


@pytest.mark.parametrize("runs_go_first", [True, False])
def test_forgetting_the_history_and_deleting_the_runs_leaves_nothing(filled, tiny_encoder, runs_go_first):
    add_examples(filled, annotated(CALL, CALL.replace("IN:CALL", "IN:GET_WEATHER")))
    train(filled, TrainOptions("live", encoder=str(tiny_encoder)))
    audit(filled)
    delete_examples(filled, list_examples(filled)[-2:])
    steps = [lambda: delete_run(filled, "1"), lambda: shrink(filled, forget_history=True), lambda: clear_caches(filled)]
    for step in steps if runs_go_first else steps[::-1]:
        step()
    backup(filled)
    filled.close()
    assert holders(filled.folder) == []
