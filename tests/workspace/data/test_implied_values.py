"""Implied values in a workspace: through edits, renames, undo and sync, and as the editor offers them."""

import json

from raf_core.data.examples import make_example
from raf_core.data.notation import write_frame
from raf_workspace import Workspace
from raf_workspace.data.edits import add_examples
from raf_workspace.data.examples import list_examples
from raf_workspace.data.implied import Offer, offered_values
from raf_workspace.data.labels import rename_label
from raf_workspace.data.phrasings import add_phrasings
from raf_workspace.data.values import Value, add_values, set_slot
from raf_workspace.maps.points import Point
from raf_workspace.maps.regrouping import as_predicted
from raf_workspace.storage.store import Store
from raf_workspace.sync.brackets import frame_of
from raf_workspace.sync.syncing import sync
from tests.workspace.sync.sides import retype

TEXT, FAN = "hall fan off", '[IN:OFF [SL:area hall ] [SL:code [="7"] ] [SL:domain [=fan] ] ]'


def frames(store):
    return [write_frame(row.gold, row.text) for row in list_examples(store)]


def test_they_outlast_a_new_text_a_rename_a_merge_and_undo(store):
    workspace = Workspace(store)
    workspace.add_examples([make_example(TEXT, FAN)])
    workspace.update_examples(workspace.examples().assign(text="please stop the hall fan"))
    assert frames(store) == [FAN]
    rename_label(store, "SL:domain", "SL:class")
    assert frames(store) == ['[IN:OFF [SL:area hall ] [SL:class [=fan] ] [SL:code [="7"] ] ]']
    rename_label(store, "SL:class", "SL:area", True)
    assert frames(store) == ['[IN:OFF [SL:area hall ] [SL:area [=fan] ] [SL:code [="7"] ] ]']
    workspace.update_examples(workspace.examples().assign(frame="[IN:OFF [SL:area [=true] ] ]"))
    assert list_examples(store)[0].gold.children[0].value is True
    for _ in range(3):
        workspace.undo()
    assert frames(store) == [FAN]


def test_a_synced_line_states_them_in_its_frame(store, tmp_path):
    folder, other = tmp_path / "domain", Store.open(tmp_path / "other")
    add_examples(store, [make_example(TEXT, FAN)])
    sync(store, folder)
    line = json.loads((folder / "intents" / "off.jsonl").read_text())
    assert (line["frame"], "values" in line) == (FAN, False)
    retype(folder, "[=fan]", "[=light]")
    retype(folder, "fan off", "lamp off now")
    for side in (store, other):
        assert not sync(side, folder).conflicts
        assert frames(side) == [FAN.replace("fan", "light")]
    # The line of an empty slot with a value, as it may be in a folder already.
    frame = frame_of("[IN:OFF [SL:domain ] ]", [{"label": "SL:domain", "value": "fan"}], TEXT)
    assert write_frame(frame, TEXT) == "[IN:OFF [SL:domain [=fan] ] ]"


def test_the_command_adds_them_and_an_import_reports_another_value_as_a_conflict(raf, tmp_path):
    raf("example", "add", TEXT, FAN)
    assert "already" in raf("example", "add", TEXT, FAN.replace("SL:area", "SL:AREA"), code=1).err
    assert "belongs in a slot" in raf("example", "add", TEXT, "[IN:OFF [=fan] ]", code=1).err
    assert '[SL:code [="7"] ]' in raf("example", "list").out
    (tmp_path / "more.jsonl").write_text(json.dumps({"text": TEXT, "frame": FAN.replace('"7"', "7")}))
    report = raf("import", "more.jsonl").out
    assert '[="7"]' in report
    assert "[=7]" in report


def test_the_predicted_frame_brings_its_implied_values_and_no_others(store):
    add_examples(store, [make_example(TEXT, FAN)])
    area, domain = {"label": "SL:area", "start": 0, "end": 8, "value": "H"}, {"label": "SL:domain", "value": "light"}
    predicted = make_example(TEXT, {"label": "IN:OFF", "children": [area, domain]}).gold
    point = Point(list_examples(store)[0], 0, 0, predicted=predicted, judged=True)
    assert [leaf.value for leaf in as_predicted([point])[0].gold.leaves()] == [None, "light"]


def test_the_editor_is_offered_used_and_listed_values_with_their_types(store):
    add_examples(store, [make_example(TEXT, FAN)])
    add_phrasings(store, "IN:OFF", ["close the blinds <domain=cover>"])
    add_values(store, "SL:domain", [Value("lamp", "light"), Value("lights", "light"), Value("fans", "fan")])
    add_values(store, "SL:level", [Value("full", "100")])
    assert offered_values(store)["SL:level"] == Offer("text", ("100",))
    set_slot(store, "SL:level", type="number")
    set_slot(store, "SL:power", type="boolean")
    assert offered_values(store) == {
        "SL:code": Offer("text", ("7",)),
        "SL:domain": Offer("text", ("fan", "cover", "light")),
        "SL:level": Offer("number", (100,)),
        "SL:power": Offer("boolean", (True, False)),
    }
