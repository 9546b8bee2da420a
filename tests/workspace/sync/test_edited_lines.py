"""Lines that people reword, copy or add, in today's format and in that of release 0.2.0."""

import json
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from sqlalchemy import update

from raf_core.audit.findings import Finding
from raf_core.data.examples import identity, make_example
from raf_core.data.frames import Frame
from raf_workspace.audit.decisions import dismiss
from raf_workspace.data.edits import add_examples
from raf_workspace.data.examples import ExampleFilter, list_examples
from raf_workspace.errors import WorkspaceError
from raf_workspace.storage.store import Store
from raf_workspace.storage.tables import synced
from raf_workspace.sync.records import checked, example_of, example_record, line_of
from raf_workspace.sync.syncing import sync
from tests.core.strategies import examples, framed
from tests.workspace.contents import annotated
from tests.workspace.sync.sides import change, files, retype, row, settle, texts

NESTED = "[IN:go drive to [SL:place [IN:home the house of [SL:owner mum ] ] ] or [SL:else [IN:work the office ] ] ]"


def slots(example):
    return [(node.label, node.text_in(example.text), node.value) for node in example.frame.walk()][1:]


@settings(max_examples=25, deadline=None)
@given(examples(framed(data=True)))
def test_a_line_says_the_same_example_and_is_spelled_one_way(example):
    record = example_record(example, pinned=False)
    assert identity(example_of(record)) == identity(example)
    assert line_of(checked(json.loads(line_of(record)))) == line_of(record)


def test_no_line_holds_offsets_and_slots_stay_on_their_words(store, other, folder):
    twice = Frame("IN:swap", (Frame("SL:old", (), 5, 6, "five"), Frame("SL:old", (), 11, 12, 5, {"group": "b"})))
    valued = Frame("IN:set", (Frame("SL:count", (), 4, 9, 3),))
    rows = [annotated(NESTED), make_example("swap 5 for 5", twice), make_example("set three alarms", valued)]
    rows.append(annotated("[IN:ring ring her or rather [SL:who her ] ]"))
    add_examples(store, rows)
    dismiss(store, Finding("annotation_error", "key", 0.5, "why", "how", (row(store, "three"),), guess=valued))
    sync(store, folder)
    assert not any(b'"start"' in content for content in files(folder).values())
    for old, new in (("drive to", "please take me to"), ("swap", "please change"), ("ring her", "please call her")):
        retype(folder, f'{{"text": "{old}', f'{{"text": "{new}')
    set_ = folder / "intents" / "set.jsonl"
    set_.write_text(set_.read_text().replace('"set three', '"please set three'))
    assert (sync(store, folder).changed, sync(other, folder).conflicts) == (4, [])
    for side in (store, other):
        assert sorted(map(slots, list_examples(side)), key=str) == sorted(map(slots, rows), key=str)
        assert row(side, "rather").frame.children[0].start == len("please call her or rather ")


def test_a_value_goes_with_its_words(store, folder):
    add_examples(store, [make_example("my credit card", Frame("IN:pay", (Frame("SL:card", (), 3, 14, "credit"),)))])
    sync(store, folder)
    retype(folder, "credit card", "savings card")
    sync(store, folder)
    assert slots(row(store, "card")) == [("SL:card", "savings card", None)]
    assert "credit" not in (folder / "intents" / "pay.jsonl").read_text()


@pytest.mark.parametrize("where", ["folder", "workspace"])
def test_a_reworded_line_is_the_same_row(pair, folder, where):
    mine, theirs = pair
    id, wording = row(mine, "Oslo").id, "get me a flight for Oslo"
    if where == "folder":
        retype(folder, "to Oslo now", wording)
    else:
        change(theirs, "Oslo", text=wording, frame=make_example(wording, "[IN:go [SL:city Oslo ] ]").frame)
        sync(theirs, folder)
    change(mine, "Oslo", split="eval", frame=replace(row(mine, "Oslo").frame, label="IN:fly"))
    assert settle(mine, theirs, folder) == []
    oslo = row(mine, "Oslo")
    assert (oslo.id, oslo.text, oslo.split, oslo.frame.label) == (id, wording, "eval", "IN:fly")


def test_two_rewordings_are_a_conflict_and_a_copied_line_is_a_new_row(pair, folder):
    mine, go = pair[0], folder / "intents" / "go.jsonl"
    (rome,) = (line for line in go.read_text().splitlines() if "Rome" in line)
    go.write_text(go.read_text().replace("to Oslo now", "to Oslo today") + rome.replace("Rome", "Kyiv"))
    change(mine, "Oslo", text="to Oslo now please")
    change(mine, "Rome", count=2)
    assert [conflict.kept for conflict in settle(*pair, folder)] == ["both"]
    assert {"to Oslo today", "to Oslo now please"} < set(texts(mine))
    assert (row(mine, "Rome").count, row(mine, "Kyiv").count) == (2, 1)
    assert len({json.loads(line)["id"] for line in go.read_text().split("\n\n")}) == 6


def test_the_folder_cannot_put_a_held_out_text_in_train(pair, folder):
    mine, theirs = pair
    change(mine, "Oslo", split="test")
    (folder / "inbox.jsonl").write_text('{"text": "To oslo now", "frame": "[IN:stop ]", "pinned": true}')
    retype(folder, "never mind", "TO OSLO NOW")
    assert sync(mine, folder).held_out == ["TO OSLO NOW", "To oslo now"]
    settle(mine, theirs, folder)
    assert [one.split for one in list_examples(theirs, ExampleFilter(search="oslo"))] == ["test", "test"]


@pytest.fixture
def old(tmp_path):
    """The workspace of release 0.2.0, and the folder that it agrees with."""
    with zipfile.ZipFile(Path(__file__).parents[2] / "releases" / "0.2.0.zip") as release:
        wanted = [name for name in release.namelist() if name.startswith(("synced/", "workspace/workspace.db"))]
        release.extractall(tmp_path / "old", wanted)
    store, folder = Store.open(tmp_path / "old" / "workspace"), (tmp_path / "old" / "synced").resolve()
    with store.write() as db:
        db.execute(update(synced).values(folder=str(folder)))
    return store, folder


def test_an_old_folder_is_upgraded_and_its_reworded_lines_keep_their_slots_and_rows(old):
    store, folder = old
    before = {one.id: slots(one) for one in list_examples(store) if one.frame}
    retype(folder, '"fly to Rome"', '"please fly to Rome"')
    retype(folder, '"hey drive to', '"oh hey there drive to')
    retype(folder, '"hey rain in Oslo"', '"hey any rain in Oslo"')
    change(store, "hey rain", count=7)
    done = sync(store, folder)
    assert (done.added, done.changed, done.removed, done.conflicts, row(store, "any rain").count) == (0, 3, 0, [], 7)
    assert {one.id: slots(one) for one in list_examples(store) if one.frame} == before
    assert not any(b'"start"' in content for content in files(folder).values())


@pytest.mark.parametrize("words", ["please ", "oh "])
def test_offsets_that_an_edit_has_spoilt_are_refused_where_the_original_is_not_known(old, store, words):
    retype(old[1], '"fly to Rome"', f'"{words}fly to Rome"')
    with pytest.raises(WorkspaceError, match=r"fly\.jsonl, line 3: The offsets of SL:city:to cover"):
        sync(store, old[1])
