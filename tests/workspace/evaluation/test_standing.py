"""One figure for a run, whichever way it is asked for."""

from dataclasses import replace

import numpy as np

from raf_core.data.frames import Frame
from raf_core.pipeline.predictions import Candidate, Prediction
from raf_workspace.data.edits import add_example, delete_examples, pin_examples, update_examples
from raf_workspace.data.examples import ExampleFilter, list_examples
from raf_workspace.data.phrasings import set_intent
from raf_workspace.evaluation.comparison import compare_runs
from raf_workspace.evaluation.outcomes import broken_pins, confusions, match_by_scenario
from raf_workspace.evaluation.scoring import catch_up, evaluate, todays_scores
from raf_workspace.runs.predictions import save_predictions
from raf_workspace.runs.records import get_run
from raf_workspace.runs.standing import standing
from raf_workspace.storage.settings import set_parser_settings
from raf_workspace.storage.store import Store
from tests.workspace.contents import annotated

EVAL = ExampleFilter(split="eval")


def said(row, frame, familiarity):
    return Prediction(row.text, (Candidate(frame, 0, 1),), 0.5, np.zeros(1), familiarity=familiarity)


def test_every_way_of_asking_agrees_after_edits_and_settings(raf, trained):
    run, first = get_run(trained), list_examples(trained, EVAL)[0]
    keys = {standing(trained, run).key}
    update_examples(trained, [replace(first, frame=Frame("IN:CALL"), count=4)])
    add_example(trained, annotated("[IN:CALL ring [SL:CONTACT mum ] ]", split="eval"))
    assert standing(trained, run).caption == "on 18 eval examples (21 with repeats); 1 more not scored"
    for strict in (False, True):
        set_parser_settings(trained, strict=strict)
        keys.add(standing(trained, run).key)
        catch_up(trained, run)
        now, stored = standing(trained, run), todays_scores(trained, run).to_dict()
        (listed,) = raf("run", "list", "--json", "--workspace", trained.folder).json
        fresh = evaluate(trained).scores.to_dict() | {"malformed": None}
        assert (now.rows, now.exact_match, listed["scores"]) == (22, fresh["exact_match"], stored)
        # Where retrieval put a scenario that an example was given later is known only after parsing it again.
        assert {name for name in fresh if fresh[name] != stored[name]} <= {"recall_at", "oracle_retrieval"}
        assert todays_scores(trained, run).to_dict() == fresh
        assert listed["scores_when_trained"]["exact_match"] > now.exact_match
        keys.add(now.key)
    assert len(keys) == 5


def test_predictions_made_under_an_outdated_rule_are_not_kept(trained):
    first = list_examples(trained, EVAL)[0]
    set_parser_settings(trained, strict=True)
    save_predictions(trained, "1", [first], [said(first, first.frame, 1)], strict=False)
    assert (standing(trained, get_run(trained)).caption, compare_runs(trained, "1", "1").verdict) == (
        "not scored yet",
        None,
    )


def test_a_declined_pin_fails_unless_it_is_off_topic(trained):
    good, run = list_examples(trained, EVAL)[0], get_run(trained)
    chat = add_example(trained, annotated("[IN:CHAT how are you ]", split="eval"))
    pin_examples(trained, [good.id, chat.id])
    save_predictions(trained, "1", [good, chat], [said(good, good.frame, 0.05), said(chat, Frame("IN:CALL"), 0.05)])

    def broken():
        ids = tuple(outcome.example.id for outcome in broken_pins(trained, "1"))
        now = standing(trained, run)
        assert (now.broken_pins, now.exact_match) == (ids, todays_scores(trained, run).exact_match)
        return ids

    set_intent(trained, "IN:CHAT", off_topic=True)
    assert broken() == (chat.id,)
    set_parser_settings(trained, threshold=0.1)
    assert broken() == (good.id,)
    assert match_by_scenario(trained, "1")["[IN:CHAT ]"].exact == 1
    assert "[IN:CHAT ]" not in [confusion.gold for confusion in confusions(trained, "1")]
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


def test_a_pin_that_an_older_release_scored_is_checked_again(trained):
    run = get_run(trained)
    pin_examples(trained, [list_examples(trained, EVAL)[0].id])
    with trained.write() as db:
        db.exec_driver_sql("UPDATE predictions SET familiarity = NULL")
    assert (standing(trained, run).unchecked_pins, standing(trained, run).unscored) == (1, 0)
    catch_up(trained, run)
    assert standing(trained, run).unchecked_pins == 0


def test_a_read_only_workspace_is_scored_alike(trained, monkeypatch):
    pin_examples(trained, [add_example(trained, annotated("[IN:NOVEL sing ]", split="eval")).id])
    expected = evaluate(trained).to_dict()
    trained.close()
    monkeypatch.setattr("os.access", lambda path, mode: False)  # Permissions do not bind root.
    store = Store.open(trained.folder)
    monkeypatch.undo()
    assert (store.read_only, evaluate(store).to_dict()) == (True, expected)
