"""``raf audit``, ``raf explain`` and ``raf stress``, mostly on a workspace that has no run."""

import json

import pytest

from raf_app.cli import main
from raf_core.data.examples import make_example
from raf_workspace.data.edits import add_examples
from raf_workspace.runs.records import list_runs
from raf_workspace.storage.store import Store
from tests.faults import RIGHT, WRONG_TEXT, plant_error


@pytest.fixture
def audit(tmp_path, small_examples, capsys):
    store = Store.open(tmp_path / "workspace")
    add_examples(store, small_examples)
    plant_error(store)

    def run(*arguments):
        with pytest.raises(SystemExit) as ending:
            main(["audit", "--workspace", str(store.folder), *map(str, arguments)])
        return ending.value.code, *capsys.readouterr()

    run.store = store
    return run


def test_findings_come_worst_first_with_no_run(audit, tiny_encoder):
    code, out, err = audit("--json", "--encoder", tiny_encoder)
    findings = json.loads(out)
    assert (code, list_runs(audit.store)) == (0, [])
    assert "The live parser judged 91 examples" in err
    assert [each["score"] for each in findings] == sorted((each["score"] for each in findings), reverse=True)
    error = next(each for each in findings if each["kind"] == "annotation_error")
    assert [(row["id"], row["text"]) for row in error["examples"]] == [("91", WRONG_TEXT)]
    assert error["reason"] and error["suggestion"]

    out = audit("--encoder", tiny_encoder, "--split", "train", "--limit", 1)[1]
    assert out.startswith("1. annotation_error")
    assert "  [IN:GET_WEATHER hey hey will it rain in [SL:LOCATION Oslo ] ]\n" in out
    assert len(json.loads(audit("--json", "--encoder", tiny_encoder, "--limit", 50)[1])) == 50


def test_explain_and_stress(raf, trained):
    where = "--workspace", trained.folder
    explained = raf("explain", "will it rain in Lima", "--limit", 3, "--json", *where).json
    assert (explained["frame"]["label"], len(explained["reasons"])) == ("IN:GET_WEATHER", 3)
    assert "rain" in explained["reasons"][0]["text"]
    assert explained["runner_up"]["score"] < explained["score"]
    assert "Runner-up: [IN:" in raf("explain", "will it rain in Lima", *where).out
    assert "empty" in raf("explain", " ", *where, code=1).err

    tested = raf("stress", "--json", *where)
    assert "Tested the live parser" in tested.err
    assert [sorted(test) for test in tested.json] == [["examples", "failed", "n", "test"]] * 6
    assert all(len(test["examples"]) == test["failed"] <= test["n"] for test in tested.json)
    tested = raf("stress", "--run", 1, *where)
    assert ("unseen_values" in tested.out, "Tested Run 1" in tested.err) == (True, True)


def test_an_encoder_that_cannot_be_loaded_fails_its_checks_and_the_others_still_report(audit, tmp_path):
    add_examples(audit.store, [make_example(WRONG_TEXT, RIGHT, domain="weather")])
    (tmp_path / "not-a-model").mkdir()
    code, out, err = audit("--json", "--encoder", tmp_path / "not-a-model")
    assert code == 1
    assert "conflicting_frames" in [each["kind"] for each in json.loads(out)]
    assert "annotation_error: failed." in err
    assert "not-a-model" in err
    assert "Traceback" not in err
    _, out, err = audit("--encoder", tmp_path / "not-a-model", "--split", "test")
    assert (out, "No findings from the checks that ran." in err) == ("", True)
