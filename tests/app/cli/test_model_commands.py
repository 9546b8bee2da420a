import json
from pathlib import Path

import pytest

from raf_workspace.data.edits import add_example, add_examples, pin_examples
from tests.workspace.contents import annotated


@pytest.fixture
def hasty(tiny_encoder):
    return ["--recipe", "quick", "--encoder", tiny_encoder, "--set", "epochs=1", "--set", "size=16"]


@pytest.fixture
def workspace(trained, monkeypatch, raf):
    monkeypatch.setenv("RAF_WORKSPACE", str(trained.folder))
    return trained


def test_train_and_manage_runs(raf, workspace, hasty):
    trained = raf("train", *hasty, "--no-activate", "--domain", "weather", "--bank", "all", "--seed", 3, "--json").json
    assert (trained["run"], trained["seconds"] > 0, raf("status", "--json").json["active_run"]) == ("2", True, "1")
    newest = raf("run", "list", "--json").json[0]
    assert (newest["train_rows"], newest["scenarios"], newest["options"]["seed"]) == (36, 3, 3)
    compared = raf("run", "compare", "1", "2", "--json").json
    assert (compared["n"], compared["high"] < 0, len(compared["broken"]) >= 6) == (18, True, True)
    assert "worse" in raf("run", "compare", "1", "2").out
    raf("run", "rename", "2", "sky"), raf("run", "activate", "sky"), raf("run", "delete", "1")
    assert "Run 2: sky" in raf("status").out
    assert raf("run", "list").out.splitlines()[1].split()[:2] == ["*", "2"]
    assert [job["state"] for job in raf("job", "list", "--json").json] == ["done", "done"]
    assert "is done" in raf("job", "cancel", "1").out


def test_evaluate_gives_a_ci_job_its_exit_code(raf, workspace):
    scores = raf("evaluate", "--json", "--min-em", "0.5", "--pinned").json
    assert (scores["n"], scores["scenario_match"] >= scores["exact_match"] >= 0.8) == (18, True)
    pin_examples(workspace, [add_example(workspace, annotated("[IN:NOVEL sing ]", split="eval")).id])
    assert "Broken pin 91: sing" in raf("evaluate").out
    failed = raf("evaluate", "--pinned", "--json", code=1)
    assert ("breaks 1 of 1 pinned" in failed.err, failed.json["broken_pins"][0]["text"]) == (True, "sing")
    assert "below --min-em" in raf("evaluate", "--min-em", "0.99", code=1).err


def test_parse_answers_each_line_of_a_file(raf, workspace):
    Path("said.txt").write_bytes("will it rain in Oslo\r\n\r\n🌧\u2028--json\r\n".encode("utf-16"))
    lines = raf("parse", "--file", "said.txt", "--json", "--no-abstain").out.splitlines()
    first, blank, odd = map(json.loads, lines)
    assert first["frame"]["children"] == [{"label": "SL:LOCATION", "start": 16, "end": 20, "children": []}]
    assert (first["scenario"], 0 < first["confidence"] <= 1) == ("[IN:GET_WEATHER [SL:LOCATION ] ]", True)
    assert (blank["frame"], odd["text"]) == (None, "🌧\u2028--json")
    assert "[SL:LOCATION Oslo ]" in raf("parse", "will it rain in Oslo", "--run", "1", "--no-abstain").out
    chosen = raf("settings", "--threshold", "1", "--strict", "--json").json
    assert (chosen["threshold"], chosen["strict"]) == (1, True)
    assert "no parse: --json" in raf("parse", "--", "--json").out
    Path("long.txt").write_text("fine\n" + "x" * 5000)
    assert "long.txt, line 2" in raf("parse", "--file", "long.txt", code=1).err


def test_a_single_scenario_with_one_example_trains_and_parses(raf, store, hasty, monkeypatch):
    monkeypatch.setenv("RAF_WORKSPACE", str(store.folder))
    add_examples(store, [annotated("[IN:GREET hello there ]")])
    assert "no eval rows" in raf("train", *hasty).out
    assert raf("parse", "hello there", "--json").json["scenario"] == "[IN:GREET ]"
    assert "raf split" in raf("evaluate", code=1).err


def test_an_encoder_that_cannot_be_loaded_is_named(raf, workspace):
    assert "no-such-folder" in raf("train", "--encoder", "./no-such-folder", code=1).err
    assert "no-such-folder" in raf("job", "list").out


def test_the_live_parser_parses_and_checks_pins_with_no_run(raf, store, tiny_encoder, monkeypatch):
    monkeypatch.setenv("RAF_WORKSPACE", str(store.folder))
    monkeypatch.setenv("RAF_ENCODER", str(tiny_encoder))
    assert "Add a scenario" in raf("parse", "--live", "hello", code=1).err
    add_examples(store, [annotated("[IN:CALL ring mum ]"), annotated("[IN:RAIN will it rain ]")])
    assert raf("parse", "--live", "will it rain", "--json").json["scenario"] == "[IN:RAIN ]"
    pin_examples(store, ["1"])
    assert raf("evaluate", "--live", "--pinned", "--json").json["pinned"] == 1
    pin_examples(store, [add_example(store, annotated("[IN:NOVEL sing ]", split="test")).id])
    assert "The live parser breaks 1 of 2" in raf("evaluate", "--live", "--pinned", code=1).err
    assert "two parsers" in raf("parse", "--live", "--run", "1", "hello", code=1).err
    assert raf("run", "list", "--json").json == []
