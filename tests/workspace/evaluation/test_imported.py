"""Another parser's predictions as a run."""

import csv
import json
from pathlib import Path

import pytest

from raf_workspace.data.edits import add_examples
from raf_workspace.runs.records import list_runs
from tests.workspace.contents import annotated


@pytest.fixture
def asked(raf, store, monkeypatch):
    monkeypatch.setenv("RAF_WORKSPACE", str(store.folder))
    rows = ["[IN:RAIN rain in [SL:CITY New York ] ]", "[IN:STOP stop ]", "[IN:STOP halt ]", "[IN:STOP enough ]"]
    add_examples(store, [annotated(row, split="test") for row in rows])
    return store


def test_predictions_are_matched_by_text_scored_and_never_active(raf, asked):
    spaced = {"label": "IN:rain", "children": [{"label": "SL:CITY", "start": 10, "end": 19}]}
    said = {"Rain  in  new  York": spaced, "stop": {"label": "IN:STOP"}, "halt": None, "go": {"label": "IN:GO"}}
    Path("said.jsonl").write_text("\n".join(json.dumps({"text": text, "frame": frame}) for text, frame in said.items()))
    made = raf("run", "import", "said.jsonl", "--name", "theirs", "--json").json
    assert (made["run"], made["matched"], made["unmatched"]) == ("1", {"test": 3}, 1)
    raf("settings", "--strict")
    scores = raf("evaluate", "--run", "theirs", "--split", "test", "--json").json
    assert (scores["n"], scores["exact_match"], scores["unscored"], scores["recall_at"]["1"]) == (3, 2 / 3, 1, None)
    assert (raf("status", "--json").json["examples"], raf("status", "--json").json["active_run"]) == (4, None)
    for command in (("run", "activate", "1"), ("package", "out", "--run", "1"), ("parse", "stop", "--run", "1")):
        assert "only another parser's predictions" in raf(*command, code=1).err
    raf("backup", "all.zip")
    assert raf("restore", "all.zip", "--workspace", "copy", "--json").json["problems"] == []


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("text,intent\nunheard of,STOP\n", [], "None of the file's 1 utterance"),
        ("text,intent\nstop,\n", [], "no predictions"),
        ("text,intent,sure\nstop,STOP,very\n", ["--column", "confidence=sure"], "from 0 to 1"),
        ("text,frame\nstop,[IN:STOP ]\nhalt,[IN:STOP [SL:A nowhere ] ]\n", [], "line 3"),
    ],
)
def test_a_file_that_cannot_be_matched_makes_no_run(raf, asked, content, flags, message):
    Path("said.csv").write_text(content)
    assert message in raf("run", "import", "said.csv", "--name", "theirs", *flags, code=1).err
    assert list_runs(asked) == []


@pytest.mark.parametrize("bot", ["curekart", "powerplay11"])
def test_hint3s_five_systems_get_the_accuracies_of_a_plain_count(raf, shared_data, bot):
    raf("import", shared_data / "hint3" / "v1" / f"{bot}_test.csv")
    counted = {}
    for system in ("bert", "dialogflow", "haptik", "luis", "rasa"):
        path = shared_data / "hint3" / "platforms" / f"{system}_{bot}.csv"
        columns = "--column", "intent=predicted_node", "--column", "confidence=predicted_node_score"
        raf("run", "import", path, "--name", system, *columns)
        rows = list(csv.DictReader(path.read_text(encoding="utf-8").splitlines(keepends=True)))
        counted[system] = sum(row["label"] == row["predicted_node"] for row in rows) / len(rows)
        scores = raf("evaluate", "--run", system, "--split", "test", "--json").json
        assert (scores["n"], scores["intent_accuracy"]) == (len(rows), counted[system])
    compared = raf("run", "compare", "bert", "dialogflow", "--split", "test", "--json").json
    assert (compared["first"], compared["second"]) == (counted["bert"], counted["dialogflow"])
    assert compared["beyond_chance"]
