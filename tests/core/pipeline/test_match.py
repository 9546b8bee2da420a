"""Exact matching: a train example's text gets that example's frame."""

from dataclasses import replace

import pytest
from hypothesis import given

from raf_core import Parser
from raf_core.data.frames import fit_frame, same_frame
from raf_core.data.notation import read_annotated, write_frame
from raf_core.pipeline.match import Matches
from tests.core.parsers import annotated, fit, said
from tests.core.strategies import examples, framed

CALL, PLAY = "[IN:CALL ring [SL:WHO Bill ] ]", "[IN:PLAY ring [SL:SOUND bill ] ]"


def found(matches, text):
    frame = matches.find(text)
    return frame and write_frame(frame, text)


@pytest.mark.parametrize(
    ("example", "text", "frame"),
    [
        (CALL, "RING bill", "[IN:CALL [SL:WHO bill ] ]"),
        ("[IN:A to [SL:X New York ] now ]", "  to\tnew  york\nnow ", "[IN:A [SL:X new york ] ]"),
        ("[IN:A [SL:X Straße ] in [SL:Y Bonn ] ]", "STRASSE IN BONN", "[IN:A [SL:X STRASSE ] [SL:Y BONN ] ]"),
        ("[IN:A [SL:X STRASSE ] in [SL:Y Bonn ] ]", "straße in bonn", "[IN:A [SL:X straße ] [SL:Y bonn ] ]"),
        (
            "[IN:GO to [SL:TO [IN:HOME the house of [SL:WHO mum ] ] ] [SL:WHEN now ] ]",
            "To  the house of Mum now",
            "[IN:GO [SL:TO [IN:HOME [SL:WHO Mum ] ] ] [SL:WHEN now ] ]",
        ),
        ("[IN:CALL ring [SL:WHO ] back [SL:WHEN now ] ]", "Ring  back now", "[IN:CALL [SL:WHO ] [SL:WHEN now ] ]"),
        (CALL, "ring Bill!", None),
        (CALL, "ringBill", None),
    ],
)
def test_case_and_the_amount_of_space_do_not_count(example, text, frame):
    assert found(Matches.of(annotated(example)), text) == frame


def test_an_inner_intent_keeps_its_own_words():
    matches, text = Matches.of(annotated("[IN:GO to [SL:TO [IN:HOME my home ] ] now ]")), " TO  MY HOME NOW"
    assert matches.find(text).children[0].children[0].text_in(text) == "MY HOME"


@given(examples(framed()))
def test_any_example_finds_its_own_frame(example):
    matches = Matches.of([example])
    assert same_frame(example.text, matches.find(example.text), example.gold)
    for text in (example.text, example.text.casefold(), f" {example.text}".replace(" ", "  ")):
        assert fit_frame(text, matches.find(text)).scenario == example.gold.scenario


def test_examples_that_disagree_match_only_as_they_are_spelled():
    matches = Matches.of(annotated(CALL, PLAY))
    frames = [found(matches, text) for text in ("ring Bill", "ring bill", "RING BILL")]
    assert frames == ["[IN:CALL [SL:WHO Bill ] ]", "[IN:PLAY [SL:SOUND bill ] ]", None]


@pytest.mark.parametrize("other", ["[IN:PLAY ring [SL:SOUND Bill ] ]", "[IN:CALL [SL:WHO ring Bill ] ]"])
def test_a_true_conflict_is_left_to_the_model(other):
    assert Matches.of(annotated(CALL, other)).find("ring Bill") is None
    assert Matches.of(annotated(CALL, CALL, CALL.replace("Bill", "BILL"))).find("ring bill") is not None


def test_an_example_overrules_a_run_and_its_package_does_not_spell_it_out(train_rows, run_of, tmp_path):
    old = next(row for row in train_rows if row.text.startswith("will it rain"))
    new = replace(old, frame=read_annotated(f"[IN:CALL {old.text} ]")[1])
    rows = [new if row is old else row for row in train_rows]
    (live := fit(rows, run=run_of("quick"), threshold=0.9)).package(tmp_path)
    for parser in (live, Parser.load(tmp_path)):
        assert said(parser, old.text.upper()) == "[IN:CALL ]"
        exact, near = parser.predict([old.text, f"{old.text} now"])
        assert (exact.source, exact.confidence, near.source) == ("example", 1, "model")
    assert Parser.load(run_of("quick")).parse(old.text).frame.label == "IN:GET_WEATHER"
    stored = b"\n".join(path.read_bytes() for path in tmp_path.iterdir()).lower()
    assert [row.text for row in rows if row.text.lower().encode() in stored] == []
