import json
from dataclasses import replace

import pytest

from raf_core.audit.checks import annotation_error, slot_ambiguity
from raf_core.audit.feedback import Feedback
from raf_core.audit.findings import KINDS, Finding, severity
from raf_core.audit.report import run_audit
from raf_core.audit.rows import make_row
from raf_core.audit.stopping import is_unlikely, remaining
from raf_core.data.bank import Bank
from raf_core.data.frames import Frame
from raf_core.data.slots import SlotSpec
from raf_core.errors import Cancelled

NEED_A_MODEL = {"annotation_error", "slot_ambiguity", "underfit_scenario"}


@pytest.fixture
def data(small_examples, believe):
    """Rows that the model is sure of, one of them with its slots left out."""
    examples = [replace(example, id=str(index)) for index, example in enumerate(small_examples)]
    predictions = [believe(example, example.gold) for example in examples]
    examples[5] = replace(examples[5], frame=Frame(examples[5].gold.label))
    return examples, predictions


def with_status(report, status):
    return {check.kind for check in report.checks if check.status == status}


def test_a_full_audit_accounts_for_every_check(data):
    report = run_audit(*data)
    assert report.is_complete
    assert {check.kind: check.findings for check in report.checks} == dict.fromkeys(KINDS, 0) | {"annotation_error": 1}
    assert report.findings[0].suggested_frame == data[1][5].frame


def test_a_doubt_without_a_likely_repair_only_asks(data, believe):
    examples, predictions = data
    others = [replace(examples[5].gold, label=f"IN:{name}") for name in "ABC"]
    predictions[5] = believe(examples[5], *others, shares=[0.4, 0.3, 0.3])
    (finding,) = run_audit(examples, predictions, unlikely=True).findings[:1]
    assert (finding.fixes, finding.guess, finding.suggestion[:19]) == ((), others[0], "Is the frame right?")


def test_one_slip_in_several_rows_is_one_finding_and_a_verdict_moves_those_like_it(data, row, believe):
    examples, predictions = data
    bare = [
        row(f"[IN:GET_WEATHER {lead} rain in {city} ]") for lead, city in (("x", "Bern"), ("y", "Bern"), ("c", "Graz"))
    ]
    guesses = [believe(one, f"[IN:GET_WEATHER [SL:LOCATION {one.text[-4:]} ] ]") for one in bare]
    findings = run_audit(examples[6:] + bare, predictions[6:] + guesses, unlikely=True).findings[:2]
    single, double = sorted(findings, key=lambda finding: len(finding.examples))
    assert (set(double.examples), double.reason[-29:]) == (set(bare[:2]), "The same holds in 1 more row.")
    (lower,), (higher,) = (Feedback.of([(double, held)]).rerank([single]) for held in (False, True))
    assert lower.score < single.score < higher.score


def test_a_weak_doubt_does_not_ride_on_a_strong_one_with_the_same_words(row, believe):
    examples = [row(f"[IN:GET_WEATHER {lead} rain in Bern ]") for lead in "xyz"]
    rows = [make_row(one, believe(one, "[IN:GET_WEATHER [SL:LOCATION Bern ] ]")) for one in examples]
    doubts = annotation_error.Doubts([0.9, 0.2, 0.8], [True] * 3)
    strong, weak = annotation_error.find(rows, doubts, {}, lambda *_: False)
    assert (strong.examples, weak.examples) == ((examples[0], examples[2]), (examples[1],))
    assert strong.fixes and not weak.fixes


def test_a_listed_value_is_trusted_and_one_outside_a_closed_list_doubted(data, row, believe):
    examples, predictions = data[0][6:], data[1][6:]
    odd = row("[IN:GET_WEATHER rain in [SL:LOCATION Hell ] ]")

    def doubted(prediction, **spec):
        phrases = {leaf.text_in(one.text): "" for one in examples for leaf in one.gold.leaves()} | spec.pop("also", {})
        slots = {"SL:LOCATION": SlotSpec(phrases=phrases, **spec)}
        report = run_audit([*examples, odd], [*predictions, prediction], bank=Bank((), slots=slots), unlikely=True)
        return next(finding for finding in report.findings if finding.examples == (odd,))

    unmarked = believe(odd, "[IN:GET_WEATHER ]")
    assert doubted(unmarked).score > 5 * doubted(unmarked, also={"Hell": "Hell"}).score
    refused = doubted(believe(odd, odd.gold), closed=True)
    assert (refused.reason, is_unlikely(refused)) == ("“Hell” is not a value that SL:LOCATION allows.", False)


def test_dismissing_lowers_what_is_expected_until_the_audit_is_done_and_accepting_raises_it(data):
    (found,) = run_audit(*data).findings
    doubts = [replace(found, key=str(at), score=severity(0.45), scenario=f"[IN:S{at} ]") for at in range(20)]
    before = remaining(doubts[10:], 2)
    assert (before.expected, before.is_done) == (pytest.approx(6.5), False)
    dismissed, accepted = (Feedback.of([(doubt, held) for doubt in doubts[:10]]) for held in (False, True))
    assert dismissed.factor < 1 < accepted.factor
    assert remaining(accepted.rerank(doubts[10:]), 2).expected > before.expected
    after = remaining(dismissed.rerank(doubts[10:]), 2)
    assert after.is_done and after.sentence.startswith("Done. No row")


def test_checks_without_predictions_are_skipped_and_say_why(data):
    report = run_audit(data[0])
    assert with_status(report, "skipped") == NEED_A_MODEL
    assert all(check.note for check in report.checks if check.kind in NEED_A_MODEL)
    assert not report.is_complete


def test_rows_without_predictions_make_a_check_partial(data):
    report = run_audit(data[0], [None, None, *data[1][2:]])
    assert with_status(report, "partial") == NEED_A_MODEL
    assert "2 rows" in report.checks[0].note


@pytest.mark.parametrize("size", [0, 3])
def test_too_few_rows_are_not_called_clean(data, size):
    assert with_status(run_audit(data[0][:size], data[1][:size]), "skipped") == NEED_A_MODEL


def test_one_intent_without_slots_leaves_nothing_to_suspect(row, believe):
    examples = [row(f"[IN:HELLO hello {'o' * n} ]") for n in range(25)]
    report = run_audit(examples, [believe(example, example.gold) for example in examples])
    assert report.is_complete
    assert not report.findings


def test_a_prediction_with_no_frame_is_a_miss(data):
    examples, predictions = data
    report = run_audit(examples, [replace(one, candidates=()) for one in predictions[:15]] + predictions[15:])
    assert report.is_complete
    assert any("to no frame" in finding.reason for finding in report.findings)


def test_a_check_that_crashes_is_failed_and_the_others_go_on(data, monkeypatch):
    monkeypatch.setattr(slot_ambiguity, "find", lambda rows: 1 / 0)
    report = run_audit(*data)
    (failed,) = (check for check in report.checks if check.status == "failed")
    assert (failed.kind, "ZeroDivisionError" in failed.note) == ("slot_ambiguity", True)
    assert report.findings


def test_cancelling_inside_a_check_stops_the_audit(data):
    def cancel(progress):
        if progress.stage != "Checking":
            raise Cancelled

    with pytest.raises(Cancelled):
        run_audit(*data, on_progress=cancel)


def test_a_key_outlasts_new_ids_and_other_rows_but_not_a_new_frame(data):
    examples, predictions = data
    key = run_audit(examples, predictions).findings[0].key
    renumbered = [replace(example, id=f"x{example.id}") for example in examples]
    assert run_audit(renumbered[3:], predictions[3:]).findings[0].key == key
    examples[5] = replace(examples[5], frame=Frame("IN:CALL"))
    assert key not in {finding.key for finding in run_audit(examples, predictions).findings}


def test_findings_are_worst_first_and_survive_json(data, row):
    extra = [row("[IN:CALL stop ]", split="test", meta={"by": "x"}), row("[IN:CALLS stop ]"), row("[IN:ODD odd ]")]
    findings = run_audit(data[0] + extra, data[1] + [None] * 3, scenarios=["[IN:NEW ]"]).findings
    assert len({finding.kind for finding in findings}) == 6
    assert [finding.score for finding in findings] == sorted((finding.score for finding in findings), reverse=True)
    for finding in findings:
        copy = Finding.from_dict(json.loads(json.dumps(finding.to_dict())))
        assert 0 < finding.score < 1
        assert copy == finding
        assert [example.id for example in copy.examples] == [example.id for example in finding.examples]
