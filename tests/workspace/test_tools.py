"""Tool lists and logged calls, into a workspace and out again."""

import json
from copy import deepcopy

import pytest

from raf_core.data.notation import write_frame
from raf_core.data.proposals import proposed
from raf_core.data.slots import SlotSpec
from raf_workspace import Workspace
from raf_workspace.data.bank import read_bank
from raf_workspace.data.edits import update_examples
from raf_workspace.data.examples import list_examples
from raf_workspace.data.labels import remove_label, rename_label
from raf_workspace.data.transfer import ImportRefused
from raf_workspace.errors import Conflict
from raf_workspace.storage.store import Store
from tests.fixtures.tools import BOOK, PAY, TOOLS, call, taught, text, tool, write


@pytest.fixture
def workspace(store):
    return taught(store.folder)


def frames(store):
    return {row.text: row.frame and write_frame(row.frame, row.text) for row in list_examples(store)}


def exported(workspace, tmp_path):
    workspace.export(tmp_path / "out.json", format="tools")
    return {each["name"]: each for each in json.loads((tmp_path / "out.json").read_text())["tools"]}


def openai(each):
    return {"name": each["name"], "description": each["description"], "parameters": each["inputSchema"]}


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("mcp.json", {"jsonrpc": "2.0", "id": 1, "result": {"tools": TOOLS}}),
        ("chat.json", [{"type": "function", "function": openai(each)} for each in TOOLS]),
        ("responses.json", {"tools": [{"type": "web_search"}, *({"type": "function"} | openai(it) for it in TOOLS)]}),
        ("claude.jsonl", [openai(each) | {"input_schema": each["inputSchema"], "parameters": None} for each in TOOLS]),
    ],
)
def test_each_makers_list_gives_the_same_slots_and_comes_back(store, tmp_path, name, data):
    workspace = Workspace(store)
    assert workspace.import_files(write(tmp_path / name, data)).tools == 3
    bank = read_bank(store)
    assert bank.signatures["IN:book_table"].required == ["SL:city", "SL:guests"]
    assert bank.takes["IN:make_playlist"] == ("SL:name:make_playlist", "SL:genres", "SL:length.minutes")
    assert bank.describe("SL:name:send_money") == "The person who gets it."
    assert bank.slots["SL:guests"] == SlotSpec("number", True, min=1, max=12)
    assert bank.slots["SL:cuisine"] == SlotSpec(closed=True, phrases={"Thai": "Thai", "Italian": "Italian"})
    assert [bank.slots[f"SL:{it}"].type for it in ("time", "terrace", "amount")] == ["datetime", "boolean", "money"]
    assert exported(workspace, tmp_path) == {each["name"]: each for each in TOOLS}
    assert workspace.import_files(tmp_path / name).change is None


def test_references_are_followed_and_what_has_no_slot_is_named(store, tmp_path):
    order = tool(
        "order",
        "Order.",
        ["lines"],
        size={"anyOf": [{"$ref": "#/$defs/size"}, {"type": "null"}]},
        lines={"type": "array", "items": {"type": "object"}},
        more={"$ref": "#"},
        code={"$ref": "other.json"},
        weight={"type": "FLOAT"},
    )
    order["inputSchema"]["$defs"] = {"size": {"enum": ["small", "large"]}}
    notes = str(Workspace(store).import_files(write(tmp_path / "t.json", [order])).notes)
    assert "'lines' of order is a list of objects" in notes and "'other.json', which was not fetched" in notes
    assert set(read_bank(store).slots["SL:size"].phrases) == {"small", "large"}
    with pytest.raises(ImportRefused, match=r"line 1: The tool bad .* at properties\.n\.minimum"):
        Workspace(store).import_files(write(tmp_path / "t.json", [tool("bad", "", n={"minimum": "one"})]))


def test_sgd_services_become_domains(store, tmp_path):
    def service(name):
        slots = [{"name": "seats", "description": "Seats", "is_categorical": True, "possible_values": ["1", "2"]}]
        intents = [{"name": "Find", "description": "Find one", "required_slots": ["seats"], "optional_slots": {}}]
        return {"service_name": name, "slots": slots, "intents": intents}

    Workspace(store).import_files(write(tmp_path / "schema.json", [service("Bus"), service("Train")]))
    assert read_bank(store, ["Bus"]).takes == {"IN:Bus_Find": ("SL:seats",)}
    assert read_bank(store).slots["SL:seats"] == SlotSpec("number", True, min=1, max=2)


def test_calls_become_examples_and_teach_catalogs(workspace, store, tmp_path):
    assert frames(store)["a table for two in LA on March 9th at 7 pm"] == (
        "[IN:book_table [SL:guests two ] [SL:city LA ] [SL:date March 9th ] [SL:time 7 pm ] ]"
    )
    assert frames(store)["book thai food in Oslo for 4 on the terrace"].endswith("[SL:terrace [=true] ] ]")
    assert {row.origin for row in list_examples(store)} == {"model"}
    assert read_bank(store).slots["SL:city"].phrases["LA"] == "Los Angeles, CA"

    more = [
        call("pay my landlord $9", "send_money", amount=9, name="Mr Li"),
        call("table for 2 in SF", "book_table", city="San Francisco", guests=2) | {"split": "test"},
        call("dim it to 40", "dim", level=40),
    ]
    report = workspace.import_files(write(tmp_path / "more.jsonl", more))
    assert (report.added, report.unlabelled) == (3, 1) and "no definition of dim" in str(report.notes)
    (proposal,) = filter(None, map(proposed, list_examples(store)))
    assert (proposal.frame.scenario, proposal.lacking) == ("[IN:send_money [SL:amount ] ]", {"name": "Mr Li"})
    assert "SF" not in read_bank(store).slots["SL:city"].phrases
    assert frames(store)["dim it to 40"] == "[IN:dim [SL:level 40 ] ]"
    assert workspace.import_files(tmp_path / "more.jsonl").change is None


def test_a_currencys_code_is_found_by_its_name(store, tmp_path):
    change = tool("change", "Change money.", have=text("The code of what is given."), want=text("The code wanted."))
    logged = [call("change swiss francs to euros", "change", have="CHF", want="EUR")]
    Workspace(store).import_files(write(tmp_path / "tools.json", [change]), write(tmp_path / "calls.jsonl", logged))
    assert [*frames(store).values()] == ["[IN:change [SL:have swiss francs ] [SL:want euros ] ]"]
    assert read_bank(store).slots["SL:want"].phrases["euros"] == "EUR"


def test_a_corrected_frame_is_no_longer_the_models(workspace, store):
    row = next(row for row in list_examples(store) if row.text == "send $20 to Ann")
    update_examples(store, [type(row)(**vars(row) | {"frame": type(row.frame)(row.frame.label)})])
    (edited,) = (each for each in list_examples(store) if each.id == row.id)
    assert (edited.origin, edited.meta) == ("corrected", None)


def test_transcripts_pair_each_turn_with_its_call(store, tmp_path):
    arguments = {"city": "Lima", "guests": 5}
    chat = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "a table in Lima"},
        {"role": "assistant", "content": "For how many?"},
        {"role": "user", "content": "five"},
        {"role": "assistant", "tool_calls": [{"function": {"name": "book_table", "arguments": json.dumps(arguments)}}]},
        {"role": "tool", "content": "done"},
    ]
    use = {"type": "tool_use", "name": "send_money", "input": {"amount": 3, "name": "Cy"}}
    claude = [
        {"role": "user", "content": [{"type": "text", "text": "Cy gets $3"}]},
        {"role": "assistant", "content": [use]},
    ]
    logs = [{"messages": chat, "tools": [BOOK, PAY], "model": "big"}, {"messages": claude}]
    Workspace(store).import_files(write(tmp_path / "chats.jsonl", logs))
    assert frames(store) == {
        "a table in Lima": None,
        "five": "[IN:book_table [SL:guests five ] ]",
        "Cy gets $3": "[IN:send_money [SL:name Cy ] [SL:amount $3 ] ]",
    }
    rename_label(store, "SL:guests", "SL:people")
    (answer,) = (row for row in list_examples(store) if row.text == "five")
    assert answer.meta == {"expect": ["SL:people"], "intents": ["IN:book_table"], "model_labelled": "big"}


def test_a_changed_schema_says_what_changes_and_keeps_the_rest(workspace, store, tmp_path):
    workspace.describe("SL:city", "A town, such as Oslo")
    rename_label(store, "IN:book_table", "IN:BOOK")
    rename_label(store, "SL:guests", "SL:people")
    before, changed = frames(store), deepcopy(BOOK)
    changed["inputSchema"]["properties"] |= {"cuisine": text("Food.", enum=["Thai", "Greek"]), "note": text("A note.")}
    changed["inputSchema"]["properties"]["guests"].pop("maximum")
    del changed["inputSchema"]["properties"]["terrace"]
    notes = str(workspace.import_files(write(tmp_path / "new.json", [changed]), dry_run=True).notes)
    assert all(it in notes for it in ("guests has another maximum", "note is new", "terrace is gone", "send_money"))
    assert read_bank(store).slots["SL:people"].max == 12

    workspace.import_files(tmp_path / "new.json")
    bank = read_bank(store)
    assert (bank.slots["SL:people"].max, set(bank.slots["SL:cuisine"].phrases)) == (None, {"Thai", "Greek"})
    assert frames(store) == before
    changed["inputSchema"]["properties"]["city"]["description"] = "A town, such as Oslo"
    assert exported(workspace, tmp_path)["book_table"] == changed
    workspace.undo()
    assert read_bank(store).slots["SL:people"].max == 12


def test_a_slot_that_is_taken_away_and_added_again_is_the_same_argument(workspace, tmp_path):
    workspace.set_intent("send_money", slots=["amount"])
    workspace.set_intent("send_money", required=["amount", "name:send_money"])
    assert exported(workspace, tmp_path)["send_money"] == PAY


def test_examples_follow_an_argument_that_stops_being_shared(store, tmp_path):
    workspace, city = Workspace(store), text("A city.")
    workspace.import_files(write(tmp_path / "t.json", [tool("go", "Go.", city=city), tool("see", "See.", city=city)]))
    workspace.import_files(write(tmp_path / "c.jsonl", [call(f"{it} Rome", it, city="Rome") for it in ("go", "see")]))
    workspace.import_files(write(tmp_path / "t.json", [tool("see", "See.", city=text("A city.", enum=["Rome"]))]))
    assert frames(store) == {"go Rome": "[IN:go [SL:city Rome ] ]", "see Rome": "[IN:see [SL:city:see Rome ] ]"}


def test_signatures_travel_in_exports_and_syncs_and_can_be_erased(workspace, store, tmp_path):
    workspace.set_intent("greet", slots=["who"], required=["city"])
    workspace.export(tmp_path / "domain")
    workspace.sync(tmp_path / "folder")
    copies = [Workspace.open(tmp_path / name) for name in ("imported", "synced")]
    copies[0].import_files(tmp_path / "domain"), copies[1].sync(tmp_path / "folder")
    for copy in (Store.open(each.folder) for each in copies):
        assert read_bank(copy) == read_bank(store)
        assert {row.origin for row in list_examples(copy)} == {"model"}
    with pytest.raises(Conflict, match="used by 1 intent"):
        remove_label(store, "SL:who")

    rename_label(store, "SL:who", "SL:person")
    copies[1].set_intent("greet", required=["who"])
    for each in (workspace, copies[1], workspace):
        assert not each.sync(tmp_path / "folder").conflicts
    assert read_bank(store).signatures["IN:greet"].required == ["SL:person"]

    workspace.erase("who gets it", yes=True)
    workspace.sync(tmp_path / "folder")
    files = [*store.folder.rglob("*"), *(tmp_path / "folder").rglob("*")]
    assert not [path for path in files if path.is_file() and b"who gets it" in path.read_bytes()]
    assert "name" in exported(workspace, tmp_path)["send_money"]["inputSchema"]["properties"]
