"""Behavioural tests change the text, keep the frame true, and blame only the change."""

from dataclasses import replace

from raf_core.analysis.stress import TESTS, run_stress
from raf_core.data.bank import Bank
from raf_core.data.frames import fit_frame
from raf_core.data.slots import SlotSpec


def test_a_parser_that_only_memorises_fails_every_change_and_each_expected_frame_is_true(small_examples):
    rows = [replace(row, id=str(at), split="test" if at < 5 else row.split) for at, row in enumerate(small_examples)]
    known = {row.text: row.frame for row in rows[:80]}
    bank = Bank((), slots={"SL:LOCATION": SlotSpec(phrases={"Tromsø": "TOS"})})
    results = run_stress(rows, bank, lambda _, texts: [known.get(text) for text in texts])
    assert [result.test for result in results] == list(TESTS)
    assert [result.n for result in results[:3]] == [len(result.failures) for result in results[:3]]
    assert results[1].n == 75  # Neither test rows, nor rows that were wrong to begin with.

    def values(example):
        return [leaf.text_in(example.text) for leaf in example.gold.leaves()]

    for result in results:
        assert result.failures
        for failure in result.failures:
            new, old = failure.changed, rows[int(failure.changed.id)]
            assert (fit_frame(new.text, new.gold), new.gold.scenario) == (new.gold, old.gold.scenario)
            differing = sum(a.lower() != b.lower() for a, b in zip(values(new), values(old), strict=True))
            assert differing in {"typos": (0, 1), "fillers": (0,), "case": (0,)}.get(result.test, (1,))
    assert any("Tromsø" in values(failure.changed) for failure in results[-1].failures)
