"""One figure for a parser, whichever way it is asked for."""

import shutil
from dataclasses import replace

import pytest

from raf_core.data.frames import Frame
from raf_core.errors import RafError
from raf_workspace.data.edits import add_example, delete_examples, pin_examples, update_examples
from raf_workspace.data.examples import ExampleFilter, list_examples
from raf_workspace.data.intents import set_intent
from raf_workspace.evaluation.comparison import score_and_compare
from raf_workspace.evaluation.metrics import current_metrics
from raf_workspace.evaluation.outcomes import broken_pins
from raf_workspace.evaluation.scoring import current_scores, evaluate
from raf_workspace.runs.records import get_run
from raf_workspace.storage.settings import set_parser_settings
from raf_workspace.storage.store import Store
from raf_workspace.upkeep.caches import clear_caches
from tests.predictions import answer_with
from tests.workspace.contents import annotated

EVAL = ExampleFilter(split="eval")


def test_every_way_of_asking_agrees_after_edits_and_settings(raf, trained):
    run, first = get_run(trained), list_examples(trained, EVAL)[0]
    update_examples(trained, [replace(first, frame=Frame("IN:CALL"), count=4)])
    add_example(trained, annotated("[IN:CALL ring [SL:CONTACT mum ] ]", split="eval"))
    assert current_metrics(trained, run).caption == "on 18 eval examples (21 with repeats); 1 more not scored"
    for strict in (False, True):
        set_parser_settings(trained, strict=strict)
        assert current_metrics(trained, run).stale == strict
        fresh, now = evaluate(trained, run).scores.to_dict(), current_metrics(trained, run)
        (listed,) = raf("run", "list", "--json", "--workspace", trained.folder).json
        assert listed["scores"] == current_scores(trained, run).to_dict() == fresh
        assert (now.rows, now.stale) == (22, False)
        assert all(getattr(now, name) == fresh[name] for name in ("exact_match", "exact_match_served", "declined"))
        assert listed["scores_when_trained"]["exact_match"] > now.exact_match


def test_a_run_that_can_no_longer_parse_keeps_its_scores(trained):
    run = get_run(trained)
    shutil.rmtree(run.folder)
    clear_caches(trained)
    now = current_metrics(trained, run)
    assert (now.examples, now.exact_match, now.stale) == (18, run.exact_match, True)
    assert score_and_compare(trained, "1", "1").first == current_scores(trained, run).exact_match == run.exact_match
    with pytest.raises(RafError, match="files of Run 1 are missing"):
        score_and_compare(trained, "1", "1", split="train")


def test_a_declined_pin_fails_unless_it_is_off_topic(trained):
    good = list_examples(trained, EVAL)[0]
    chat = add_example(trained, annotated("[IN:CHAT how are you ]", split="eval"))
    pin_examples(trained, [good.id, chat.id])
    answer_with(trained, None, [good, chat], [good.frame, Frame("IN:CALL")], familiarity=0.05)

    def broken():
        ids = tuple(outcome.example.id for outcome in broken_pins(trained))
        assert current_metrics(trained).broken_pins == ids
        return ids

    set_intent(trained, "IN:CHAT", off_topic=True)
    assert broken() == (chat.id,)
    set_parser_settings(trained, threshold=0.1)
    assert broken() == (good.id,)
    set_intent(trained, "IN:CHAT", off_topic=False)
    assert broken() == (good.id, chat.id)


def test_pins_are_checked_with_no_eval_rows(raf, trained):
    # Not a train row, whose familiarity is 1 or just under it, as the CPU rounds.
    pinned, *others = list_examples(trained, EVAL)
    delete_examples(trained, others)
    update_examples(trained, [replace(pinned, split="test")])
    pin_examples(trained, [pinned.id])
    command = "evaluate", "--pinned", "--json", "--workspace", trained.folder
    assert (raf(*command).json["n"], raf(*command).json["pinned"]) == (0, 1)
    assert "no annotated eval examples" in raf(*command, "--min-em", "0.5", code=1).err
    set_parser_settings(trained, threshold=1)
    assert raf(*command, code=1).json["broken_pins"][0]["declined"]


def test_a_read_only_workspace_is_scored_alike(trained, monkeypatch):
    pin_examples(trained, [add_example(trained, annotated("[IN:NOVEL sing ]", split="eval")).id])
    expected = evaluate(trained).to_dict()
    trained.close()
    monkeypatch.setattr("os.access", lambda path, mode: False)  # Permissions do not bind root.
    store = Store.open(trained.folder)
    monkeypatch.undo()
    assert (store.read_only, evaluate(store).to_dict()) == (True, expected)
