"""Behavioural tests change the text, keep the frame true, and blame only the change."""

from dataclasses import replace

from raf_core.analysis.stress import TESTS, run_stress
from raf_core.data.bank import Bank
from raf_core.data.frames import Frame, fit_frame
from raf_core.data.slots import SlotSpec
from raf_core.pipeline.predictions import Parse
from tests.core.parsers import annotated


def test_a_parser_that_only_memorises_fails_every_change_and_each_expected_frame_is_true(small_examples):
    rows = [replace(row, id=str(at), split="test" if at < 5 else row.split) for at, row in enumerate(small_examples)]
    known = {row.text: row.frame for row in rows[:80]}
    bank = Bank((), slots={"SL:LOCATION": SlotSpec(phrases={"Tromsø": "TOS"})})
    results = run_stress(rows, bank, lambda _, texts: [Parse(text, known.get(text), 1.0) for text in texts])
    assert [result.test for result in results] == list(TESTS)
    assert [result.n for result in results[:3]] == [len(result.failures) for result in results[:3]]
    assert results[1].n == 75  # Neither test rows, nor rows that were wrong to begin with.

    def values(example):
        return [leaf.text_in(example.text) for leaf in example.gold.leaves()]

    for result in results[:-1]:
        assert result.failures
        for failure in result.failures:
            new, old = failure.changed, rows[int(failure.changed.id)]
            assert (fit_frame(new.text, new.gold), new.gold.scenario) == (new.gold, old.gold.scenario)
            differing = sum(a.lower() != b.lower() for a, b in zip(values(new), values(old), strict=True))
            assert differing in {"typos": (0, 1), "fillers": (0,), "case": (0,)}.get(result.test, (1,))
    assert any("Tromsø" in values(failure.changed) for failure in results[-2].failures)
    assert results[-1].failures == ()


def test_a_change_of_meaning_fails_only_where_the_old_parse_is_sure():
    rows = annotated(*(f"[IN:ON turn on [SL:thing the {thing} ] ]" for thing in "abcdefghijklmnopqrst"))
    rows += annotated("[IN:ASK is [SL:thing the fan ] on ]", "[IN:SAY tell me to turn on the fan ]")
    known = {row.text: row.frame for row in rows}

    def meaning(label, sure):
        def parse(text):
            frame = known.get(text, Frame(label))
            return Parse(text, frame, 1.0, frames=(frame,), sure=sure)

        return run_stress(rows, Bank(()), lambda _, texts: list(map(parse, texts)))[-1]

    assert [(it.n, len(it.failures)) for it in (meaning("IN:ON", False), meaning("IN:OFF", True))] == [(20, 0)] * 2
    failures = meaning("IN:ON", True).failures
    assert [each.to_dict()["expected"] for each in failures] == [None] * 20
    assert {each.changed.text.startswith("turn off") for each in failures} == {True, False}
    source = next(row for row in rows if row.text == failures[0].original)
    assert failures[0].following(source).frame is None
