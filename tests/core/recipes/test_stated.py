"""What an author states holds in the live parser, in a run and in a package."""

import pytest

from raf_core import Parser
from raf_core.data.bank import build_bank
from raf_core.data.examples import make_example
from raf_core.data.frames import Frame
from raf_core.data.slots import SlotSpec
from raf_core.recipes import train
from raf_core.training.request import TrainingRequest
from tests.core.parsers import annotated, assert_one_parse, fit


def listing(*phrases, **settings):
    return SlotSpec(phrases={phrase: phrase for phrase in phrases}, **settings)


def switching(text, on):
    return make_example(text, Frame("IN:SWITCH", (Frame("SL:on", value=on),)))


ROWS = [
    *(switching(f"{verb} the {thing} on", True) for verb in ("turn", "put") for thing in ("oven", "radio", "tap")),
    *(switching(f"{verb} the {thing} off", False) for verb in ("turn", "put") for thing in ("oven", "radio", "tv")),
    *annotated(
        "[IN:SEND tell [SL:to mum ] [SL:body the train is late again ] ]",
        "[IN:SEND text [SL:to dad ] [SL:body we need some more milk ] ]",
        "[IN:SEND tell [SL:to dad ] [SL:body dinner is on the table ] ]",
        "[IN:CALL ring [SL:to mum ] ]",
        "[IN:CALL ring [SL:to dad ] now ]",
        "[IN:SKIP play the next one ]",
        "[IN:SKIP skip to the next one ]",
        "[IN:CALL light the hall ]",
    ),
]
BANK = build_bank(
    ROWS,
    slots={"SL:to": listing("mum", "dad", "grandma"), "SL:room": listing("hall", "kitchen", closed=True)},
    phrasings=[
        ("IN:LIGHT", "light the {room} <kind=lamp>"),
        ("IN:LIGHT", "switch on the {room} (lights<kind=lamp>|fan<kind=fan>)"),
        ("IN:TIMER", "timer for ({1..99:hours} hour|{1..99:seconds} second)[s]"),
        ("IN:PLAY", "play {song}"),
        ("IN:PLAY", "resume"),
        ("IN:TIMER", "resume"),
    ],
)


def slots(parse):
    leaves = parse.frame.leaves()
    return parse.frame.label, {leaf.label[3:]: leaf.text_in(parse.text) or leaf.value for leaf in leaves}


@pytest.fixture(scope="module")
def live(tiny_encoder):
    return fit(ROWS, BANK, encoder=tiny_encoder)


@pytest.fixture(scope="module", params=["live", "quick", "span-pointer"])
def saved(request, tiny_encoder, tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp("run"), {} if request.param == "live" else {"epochs": 1}
    train(TrainingRequest(ROWS, [], BANK, request.param, encoder=str(tiny_encoder), settings=settings), folder)
    return Parser.load(folder)


def test_examples_and_phrasings_hold_however_little_a_recipe_learned(saved):
    timer, fan, hall, tap = saved.parse_many(
        ["Timer for 1 hour.", "switch on the kitchen fan", "light the hall", "put the tap on"]
    )
    assert (slots(timer), timer.source, timer.confidence) == (("IN:TIMER", {"hours": "1"}), "phrasing", 1)
    assert slots(fan) == ("IN:LIGHT", {"room": "kitchen", "kind": "fan"}) and fan.phrasing.startswith("switch on")
    assert (hall.frame.label, hall.source) == ("IN:CALL", "example")
    assert slots(tap) == ("IN:SWITCH", {"on": True})


def test_a_tie_goes_to_the_model(live):
    parse = live.parse("resume")
    assert parse.frame.label in ("IN:PLAY", "IN:TIMER") and (parse.source, parse.confidence) == ("model", 0.5)


def test_a_typo_or_a_greeting_still_finds_the_phrasing(live):
    for text in ("swtich on the hall fan", "hello, switch on the hall fan"):
        parse = live.parse(text)
        assert slots(parse) == ("IN:LIGHT", {"room": "hall", "kind": "fan"}) and parse.confidence < 1


def test_an_open_slot_does_not_swallow_what_the_examples_say(live):
    assert slots(live.parse("play the next one now", abstain=False)) == ("IN:SKIP", {})


def test_an_unlisted_value_stays_in_its_closed_slot(live):
    parse = live.parse("switch on the cellar lights")
    assert slots(parse) == ("IN:LIGHT", {"room": "cellar", "kind": "lamp"})
    assert parse.problems == (("SL:room", "unlisted"),)


def test_a_number_outside_a_phrasings_range_is_a_problem(live):
    assert live.parse("timer for 500 hours").problems == (("SL:hours", "out_of_range"),)


def test_the_model_learns_implied_values(live):
    assert slots(live.parse("turn the tv on", abstain=False)) == ("IN:SWITCH", {"on": True})
    assert slots(live.parse("put the tap off", abstain=False)) == ("IN:SWITCH", {"on": False})


def test_a_held_out_row_does_not_teach_its_own_implied_value(tiny_encoder):
    wrong = switching("turn the tv on", False)
    (prediction,) = fit([*ROWS, wrong], BANK, encoder=tiny_encoder).predict([wrong], held_out=True)
    assert [leaf.value for leaf in prediction.frame.leaves()] == [True]


@pytest.mark.parametrize("body", ["thanks", "ring mum and turn the oven off", "it is late, thank you", "ask dad now"])
def test_free_text_is_kept_whole(live, body):
    parse = live.parse(f"tell grandma {body}")
    assert len(parse.frames) == 1 and slots(parse) == ("IN:SEND", {"to": "grandma", "body": body})


def test_all_of_it_has_one_parse(live, tmp_path):
    texts = ["turn the tv on", "tell grandma ring mum and dad", "light the attic", "resume", "timer for 2 hours"]
    assert_one_parse(live, ROWS[3:], texts, tmp_path)
    assert live.parse_many(texts) == [live.answer(each) for each in live.predict(texts)]


def test_an_example_keeps_the_value_that_its_phrasing_gives(tiny_encoder):
    rows = annotated("[IN:VOLUME down by [SL:step 20 ] ]")
    bank = build_bank(rows, phrasings=[("IN:VOLUME", "down by {0..100*-1:step}")])
    parse = fit(rows, bank, encoder=tiny_encoder).parse("down by 20")
    assert (parse.source, parse.frame.leaves()[0].value) == ("example", -20)


def test_free_text_does_not_swallow_a_typo_of_a_plainer_phrasing(tiny_encoder):
    phrasings = [("IN:PLAY", "play {*:query}"), ("IN:REPEAT", "play that again")]
    parser = Parser.fit([], build_bank([], phrasings=phrasings), encoder=str(tiny_encoder))
    slip, title = parser.parse_many(["play that agaim", "play that agaim blues"])
    assert (slip.frame.label, slip.sure) == ("IN:REPEAT", False)
    assert (title.frame.leaves()[0].text_in(title.text), title.sure) == ("that agaim blues", True)
