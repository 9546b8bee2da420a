"""The audit, the advice and the stress tests, on the live parser."""

from dataclasses import replace

import pytest

from raf_core.analysis.stress import Failure, rewrite
from raf_core.data.examples import make_example
from raf_workspace.advice import next_steps, read_outlook
from raf_workspace.audit import decisions
from raf_workspace.audit.review import open_review
from raf_workspace.audit.running import audit
from raf_workspace.audit.stress import keep_failure, last_stress, outdated, saved_texts, stress
from raf_workspace.data.edits import add_example, add_examples, delete_examples, update_examples
from raf_workspace.data.examples import ExampleFilter, get_examples, list_examples
from raf_workspace.data.labels import rename_label
from raf_workspace.errors import Conflict, StaleEdit, WorkspaceError
from raf_workspace.evaluation.refreshing import refresh, wanted_in
from raf_workspace.evaluation.scoring import evaluate
from raf_workspace.live.parser import live_parser, live_predictor
from raf_workspace.status import status
from tests.faults import WRONG_TEXT, plant_error


def current_outlook(store):
    refresh(live_predictor(store), wanted_in(store, None, None))
    return read_outlook(store)


def test_it_finds_a_planted_error_and_makes_up_a_number_that_is_asked_for(trained):
    wrong = plant_error(trained)
    report = audit(trained)
    first = next(finding for finding in report.findings if finding.kind == "annotation_error")
    assert (first.examples[0].id, first.guess.label, report.is_complete) == (wrong.id, "IN:GET_WEATHER", True)
    explanation = live_parser(trained).explain(WRONG_TEXT, held_out=True)
    assert explanation.prediction.frame == first.guess
    assert explanation.best and wrong.id not in {reason.id for reason in (*explanation.best, *explanation.against)}

    decisions.dismiss(trained, first)
    assert len(report.findings) < 10 <= len(audit(trained, at_least=10, split="eval").findings)
    assert len(audit(trained, at_least=40).findings) in (40, 41)
    expected = open_review(trained).remaining.expected
    audit(trained)
    assert open_review(trained).remaining.expected == pytest.approx(expected, rel=0.1)


def test_an_accepted_draft_is_doubted_more_than_a_typed_frame(trained):
    def score():
        return next(one.score for one in audit(trained, at_least=90).findings if one.examples[0].text == WRONG_TEXT)

    wrong = plant_error(trained)
    typed = score()
    delete_examples(trained, [wrong.id])
    add_example(trained, wrong, origin="accepted", draft_confidence=0.4)
    assert score() > typed


def test_an_empty_workspace_is_refused_and_a_small_one_skips_the_checks_that_need_a_parser(store, small_examples):
    with pytest.raises(WorkspaceError, match="no annotated examples"):
        audit(store)
    add_examples(store, small_examples[3:6])
    assert {check.note[:31] for check in audit(store).checks if check.status != "ran"} == {
        "It needs at least 20 annotated "
    }


def test_the_steps_come_by_gain_for_each_action_and_the_figure_is_that_of_an_evaluation(trained):
    rare = [make_example(f"{lead} will it rain in Oslo", "[IN:RARE ]", split="eval") for lead in "abcde"]
    add_examples(
        trained, [*rare, make_example("sunset", "[IN:RARE ]"), *(make_example(f"ring {n}") for n in range(12))]
    )
    outlook = current_outlook(trained)
    assert outlook.exact_match == pytest.approx(evaluate(trained).scores.exact_match)
    steps = next_steps(trained, status(trained), outlook)
    assert [step.title for step in steps[:2]] == ["look at the audit", "describe IN:RARE"]
    work = {step.kind: step.work for step in reversed(steps) if step.work}
    assert (work["write"].subject, work["write"].have, len(work["label"].ids)) == ("IN:RARE", 1, 10)
    rates = [step.work.gain / step.work.actions for step in steps if step.work]
    assert rates == sorted(rates, reverse=True)

    delete_examples(trained, list_examples(trained, ExampleFilter(split="eval")))
    assert current_outlook(trained).caption == "on 73 train examples, each left out"


def test_a_stress_failure_becomes_a_pin_in_its_own_split(trained):
    results = stress(trained, None)
    kept, is_current = last_stress(trained, None)
    assert ([one.to_dict() for one in kept], is_current) == ([one.to_dict() for one in results], True)
    failure = next(failure for result in results for failure in result.failures)
    keep_failure(trained, failure, pin=True)
    (pinned,) = list_examples(trained, ExampleFilter(pinned=True))
    assert (pinned.text, pinned.frame, pinned.split) == (
        failure.changed.text,
        failure.changed.frame,
        failure.changed.split,
    )
    assert (saved_texts(trained, [failure]), last_stress(trained, None)[1]) == ({pinned.text}, False)
    with pytest.raises(Conflict):
        keep_failure(trained, failure, pin=False)


def test_an_old_stress_failure_follows_its_example(filled):
    rows = list_examples(filled)[:3]
    renamed, reworded, deleted = (Failure(row.text, row.gold, rewrite(row, 0, 0, "um "), None) for row in rows)
    rename_label(filled, renamed.changed.gold.label, "IN:NEW")
    first, second = get_examples(filled, [renamed.changed.id, reworded.changed.id])
    update_examples(filled, [replace(first, split="test"), replace(second, text=f"{second.text} then")])
    delete_examples(filled, [deleted.changed.id])

    keep_failure(filled, renamed, pin=False)
    added = list_examples(filled)[-1]
    assert (added.text, added.gold.label, added.split) == (renamed.changed.text, "IN:NEW", "test")
    assert outdated(filled, [renamed, reworded, deleted]) == [reworded, deleted]
    for failure in (reworded, deleted):
        with pytest.raises(StaleEdit, match="Test again"):
            keep_failure(filled, failure, pin=False)
