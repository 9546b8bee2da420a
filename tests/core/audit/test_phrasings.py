"""Phrasings that overlap, and examples that contradict a phrasing."""

from dataclasses import replace

import pytest

from raf_core.audit.findings import Finding
from raf_core.audit.overlaps import find_overlaps
from raf_core.audit.report import run_audit
from raf_core.data.bank import Bank
from raf_core.data.examples import make_example
from raf_core.data.slots import SlotSpec


def bank_of(*phrasings, **lists):
    slots = {f"SL:{name}": SlotSpec(phrases={it: it for it in phrases}) for name, phrases in lists.items()}
    return Bank((), slots=slots, phrasings=tuple((f"IN:{intent}", template) for intent, template in phrasings))


@pytest.mark.parametrize(
    ("first", "second", "text", "is_tie"),
    [
        ("(stop|halt) [it]", "halt (it|all)", "halt it", True),
        ("play the news", "play {song}", "play the news", False),
        ("play the news", "play {*:words}", "play the news", False),
        ("set {1..10:level}", "set {10..50:volume}", "set 10", True),
        ("call {anyone}", "call {somebody}", "call anyone", True),
    ],
)
def test_an_overlap_has_both_templates_and_an_utterance(first, second, text, is_tie):
    songs = [*(f"tune{'a' * number}" for number in range(200)), "the news"]
    (overlap,) = find_overlaps(bank_of(("A", first), ("B", second), song=songs))
    assert {overlap.first.template, overlap.second.template} == {first, second}
    assert (overlap.first.text, overlap.is_tie) == (text, is_tie)
    assert is_tie or overlap.first.template == first


def test_phrasings_that_agree_or_never_meet_do_not_overlap():
    phrasings = ("A", "go [to] {city}"), ("A", "(go|run) {city}"), ("B", "go home"), ("B", "go {1..9:steps}")
    assert find_overlaps(bank_of(*phrasings, city=["Oslo", "Rome"])) == []


def test_overlaps_are_one_finding_for_two_intents_and_ties_come_first():
    phrasings = [(intent, verb) for intent in "AB" for verb in ("stop", "halt it")]
    phrasings += [("C", "lights <on=true>"), ("C", "lights [off] <on=false>"), ("D", "{*:words} it")]
    findings = run_audit([], bank=bank_of(*phrasings)).findings
    assert sorted(finding.reason for finding in findings[:2]) == [
        "“lights” has two readings in IN:C, which differ in SL:on.",
        "“stop” matches phrasings of both IN:A and IN:B.",
    ]
    assert sorted(len(finding.phrasings) for finding in findings) == [2, 2, 4]
    assert [Finding.from_dict(finding.to_dict()) for finding in findings] == list(findings)


def test_a_template_with_countless_expansions_is_sampled():
    bank = bank_of(("A", "<r4>"), ("B", f"({';'.join('abcdefghijkl')})"), ("C", "a b c d e f g h i j k l"))
    rules = {f"r{depth + 1}": f"<r{depth}>" * 20 for depth in range(4)} | {"r0": "[x]"}
    (overlap,) = find_overlaps(replace(bank, rules=rules), expansions=30)
    assert (overlap.first.frame.label, overlap.second.frame.label) == ("IN:B", "IN:C")


def test_examples_that_contradict_a_phrasing_are_offered_its_frame():
    bank = bank_of(("ORDER", "pizza without {topping} <wanted=false>"), ("PLAY", "play {song}"), topping=["ham", "egg"])
    rows = [make_example(f"pizza without {it}", f"[IN:ORDER [SL:topping {it} ] ]") for it in ("ham", "egg", "figs")]
    rows.append(make_example("play the next one", "[IN:SKIP ]"))
    (finding,) = (one for one in run_audit(rows, bank=bank).findings if one.kind == "phrasing_conflict")
    assert (finding.examples, finding.phrasings[0].template) == (tuple(rows[:2]), bank.phrasings[0][1])
    fixed = [replace(edit.example, frame=edit.frame) for edit in finding.fixes[0].edits]
    assert [row.gold.children[1].value for row in fixed] == [False, False]
    assert "phrasing_conflict" not in {one.kind for one in run_audit(fixed, bank=bank).findings}
