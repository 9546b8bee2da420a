"""The audit with real models: who judges which rows, and what is done only once."""

from dataclasses import replace

import pytest

from raf_core.data.examples import make_example
from raf_core.inference.engine import predict
from raf_core.recipes.quick import folds
from raf_workspace.audit import evidence, kept
from raf_workspace.audit.records import last_audit
from raf_workspace.audit.running import audit
from raf_workspace.data.edits import add_examples, update_examples
from raf_workspace.data.examples import ExampleFilter, list_examples
from raf_workspace.errors import WorkspaceError
from raf_workspace.runs.parsing import run_engine
from raf_workspace.runs.records import get_run
from tests.faults import WRONG_TEXT, plant_error


def test_it_finds_a_planted_error_and_trains_again_only_when_train_rows_change(trained, monkeypatch):
    trainings, cross_validate = [], folds.cross_validate
    monkeypatch.setattr(folds, "cross_validate", lambda *given: trainings.append(1) or cross_validate(*given))
    wrong = plant_error(trained)
    report = audit(trained)
    first = next(finding for finding in report.findings if finding.kind == "annotation_error")
    assert (first.examples[0].id, first.suggested_frame.label) == (wrong.id, "IN:GET_WEATHER")
    assert report.is_complete
    assert last_audit(trained).method == "Judged 73 train rows out of fold and 18 held-out rows by Run 1."
    assert evidence.out_of_fold_frames(trained)[WRONG_TEXT][0].label == "IN:GET_WEATHER"

    assert audit(trained) == report
    assert len(trainings) == 1

    # A run is no judge of a row that it trained on, nor of a domain that it never saw.
    update_examples(trained, [replace(list_examples(trained, ExampleFilter(split="train"))[0], split="test")])
    splits = {"stop": "train", "stop it": "train", "stop that": "eval"}
    add_examples(trained, [make_example(text, "[IN:STOP ]", split=to, domain="new") for text, to in splits.items()])
    assert audit(trained).is_complete
    assert len(trainings) == 2
    assert "18 held-out rows by Run 1 and 2 held-out rows by a quick model" in last_audit(trained).method


def test_too_few_train_rows_skip_the_checks_that_need_a_model(store, small_examples):
    with pytest.raises(WorkspaceError, match="no annotated examples"):
        audit(store)
    add_examples(store, [replace(row, split="eval") for row in small_examples[5:]] + small_examples[3:5])
    notes = {check.note for check in audit(store).checks if check.status != "ran"}
    assert notes == {"It needs at least 20 annotated train examples. Add more, then audit again."}


def test_kept_predictions_come_back_the_same_and_only_for_their_content(trained, tmp_path):
    rows, path = list_examples(trained)[::9], tmp_path / "kept.npz"
    predictions = predict(run_engine(trained, get_run(trained)), rows, evidence=True)
    predictions[0] = replace(predictions[0], candidates=(), ranking=None, oracle=None, evidence=None)
    kept.write_predictions(path, "this", predictions)

    def fields(thing):
        return {
            name: value.tolist()
            if hasattr(value, "tolist")
            else fields(value)
            if value and name == "evidence"
            else value
            for name, value in vars(thing).items()
        }

    assert list(map(fields, kept.read_predictions(path, "this"))) == list(map(fields, predictions))
    assert kept.read_predictions(path, "that") is None
