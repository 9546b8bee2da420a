"""``raf audit`` on a workspace that has no run."""

import json
from dataclasses import replace

import pytest

from raf_app.cli import main
from raf_core.data.examples import make_example
from raf_workspace.audit import running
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


def test_findings_come_worst_first_from_models_made_for_the_purpose(audit, tiny_encoder, monkeypatch):
    options, small = running.quick_options, {"epochs": 20, "size": 48, "learning_rate": 0.01}
    monkeypatch.setattr(running, "quick_options", lambda *given: replace(options(*given), settings=small))
    code, out, err = audit("--json", "--encoder", tiny_encoder)
    findings = json.loads(out)
    assert (code, list_runs(audit.store)) == (0, [])
    assert "73 train rows out of fold and 18 held-out rows by a quick model" in err
    assert [each["score"] for each in findings] == sorted((each["score"] for each in findings), reverse=True)
    error = next(each for each in findings if each["kind"] == "annotation_error")
    assert [(row["id"], row["text"]) for row in error["examples"]] == [("91", WRONG_TEXT)]
    assert error["reason"] and error["suggestion"]

    out = audit("--encoder", tiny_encoder, "--split", "train", "--limit", 1)[1]
    assert out.startswith("1. annotation_error")
    assert out.endswith("Suggested  [IN:GET_WEATHER hey hey will it rain in [SL:LOCATION Oslo ] ]\n")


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
