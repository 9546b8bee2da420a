"""Wordings that broke other parsers, with the real default encoder. The rows are model-written."""

from dataclasses import replace

import pytest

from raf_core import Parser
from raf_core.data.bank import build_bank
from raf_core.data.frames import Frame
from raf_core.data.notation import write_frame
from raf_core.data.slots import SlotSpec
from raf_core.recipes import train
from raf_core.training.request import TrainingRequest
from tests.core.parsers import annotated, assert_one_parse, exact_match, fit, said

TRAVEL = [
    "[IN:FLY fly from [SL:from Oslo ] to [SL:to Rome ] ]",
    "[IN:FLY a flight from [SL:from Paris ] to [SL:to Lima ] ]",
    "[IN:FLY book me from [SL:from Cairo ] to [SL:to Oslo ] ]",
    "[IN:FLY i need to get from [SL:from Rome ] to [SL:to Perth ] ]",
    "[IN:WEATHER will it rain in [SL:city Rome ] ]",
    "[IN:WEATHER weather in [SL:city Oslo ] ]",
    "[IN:WEATHER how cold is it in [SL:city Lima ] ]",
    "[IN:PLAY play [SL:song Yellow ] ]",
    "[IN:PLAY play the song [SL:song Let It Be ] ]",
    "[IN:PLAY i want to hear [SL:song Imagine ] ]",
    "[IN:REFUND refund ]",
    "[IN:REFUND i want my money back ]",
    "[IN:CANCEL cancel ]",
    "[IN:CANCEL cancel my booking ]",
    "[IN:ACCEPT I want the insurance ]",
    "[IN:ACCEPT yes add insurance ]",
    "[IN:ACCEPT I'll take the cover ]",
    "[IN:REFUSE no thanks ]",
    "[IN:REFUSE I don't need that ]",
    "[IN:REFUSE not for me ]",
    "[IN:REFUSE I do not want any extras ]",
    "[IN:LOCK lock the door ]",
    "[IN:THANK thanks a lot ]",
    "[IN:THANK thank you for your help ]",
]


def parser_of(sources, **bank):
    return fit(rows := annotated(*sources), build_bank(rows, **bank))


@pytest.fixture(scope="module")
def live():
    return parser_of(TRAVEL)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("travel"), annotated(*TRAVEL)
    train(TrainingRequest(rows, [], build_bank(rows), "quick", settings={"epochs": 40, "size": 64}), folder)
    return folder


@pytest.fixture(scope="module")
def quick(run):
    return Parser.load(run)


@pytest.mark.parametrize("recipe", ["live", "quick"])
@pytest.mark.parametrize(
    ("text", "frame"),
    [
        ("will it rain in Paris please", "[IN:WEATHER [SL:city Paris ] ]"),
        ("um will it rain in Paris", "[IN:WEATHER [SL:city Paris ] ]"),
        ("heya, play Yellow, thanks so much", "[IN:PLAY [SL:song Yellow ] ]"),
        ("thanks for all your help", "[IN:THANK ]"),
        ("WILL IT RAIN IN PARIS", "[IN:WEATHER [SL:city PARIS ] ]"),
        ("refnud", "[IN:REFUND ]"),
        ("cancle", "[IN:CANCEL ]"),
        ("I don't want the insurance", "[IN:REFUSE ]"),
        ("hi there I don't want the insurance thanks", "[IN:REFUSE ]"),
        ("hullo cancel my booking", "[IN:CANCEL ]"),
        ("I do want the insurance", "[IN:ACCEPT ]"),
        ("xkq zzv plf", None),
    ],
)
def test_a_wording(recipe, text, frame, request):
    assert said(request.getfixturevalue(recipe), text) == frame


@pytest.mark.parametrize(
    ("text", "frame"),
    [
        ("fly to Lima from Cairo", "[IN:FLY [SL:to Lima ] [SL:from Cairo ] ]"),
        ("a flight to Madrid from Berlin", "[IN:FLY [SL:to Madrid ] [SL:from Berlin ] ]"),
        ("weather in Santa Fe", "[IN:WEATHER [SL:city Santa Fe ] ]"),
    ],
)
def test_a_few_rows_teach_the_ridge_new_orders_and_longer_values(live, text, frame):
    assert said(live, text) == frame


@pytest.mark.parametrize("request_", ["don't play Yellow", "I don't want the insurance", "cancel my booking"])
@pytest.mark.parametrize("greeting", ["hi there", "hullo", "um"])
def test_a_greeting_takes_no_word_of_the_request_with_it(live, greeting, request_):
    (utterance,) = live._scorer.ridge.normaliser.read([f"{greeting} {request_}"])
    assert utterance.words[0][0] <= len(greeting) + 1


def test_a_bare_value_is_not_declined(live):
    assert [leaf.text_in("Perth") for leaf in live.parse("Perth").frame.leaves()] == ["Perth"]


@pytest.mark.parametrize("others", [[], TRAVEL], ids=["alone", "among others"])
def test_a_near_miss_is_doubtful(others):
    parser = parser_of({"[IN:LOCK lock the door ]", *others})
    assert parser.parse("unlock the door").confidence < 0.6 < parser.parse("lock the door!").confidence


def test_a_ban_in_some_examples_does_not_excuse_a_ban_on_the_action_itself():
    hours = ["six", "seven", "eight", "nine", "ten"]
    stops = [f"{verb} my alarm for [SL:time {hour} ]" for verb in ("cancel", "delete") for hour in hours]
    stops += [f"don't wake me at [SL:time {hour} ]" for hour in hours[:3]]
    parser = parser_of([*TRAVEL, *(f"[IN:STOP_ALARM {each} ]" for each in stops)])
    assert parser.parse("don't cancel my alarm for five").confidence < 0.6
    for text in ("cancel my alarm for five", "don't wake me at five"):
        assert said(parser, text).startswith("[IN:STOP_ALARM") and parser.parse(text).confidence > 0.8


def test_a_listed_phrase_is_evidence_and_not_a_rule():
    lists = {"SL:city": {"Tromsø": "TOS"}, "SL:song": {"Play": "1", "Thank You": "2"}}
    parser = parser_of(TRAVEL, slots={slot: SlotSpec(phrases=phrases) for slot, phrases in lists.items()})
    assert said(parser, "rain in tromsø") == "[IN:WEATHER [SL:city tromsø ] ]"
    assert said(parser, "play Imagine") == "[IN:PLAY [SL:song Imagine ] ]"
    assert said(parser, "i want to hear thank you") == "[IN:PLAY [SL:song thank you ] ]"


def test_off_topic_examples_are_declined_with_their_like():
    chat = ["tell me a joke", "who is the president", "what is love", "are you a robot", "how tall is Everest"]
    parser = parser_of([*TRAVEL, *(f"[IN:OTHER {text} ]" for text in chat)], off_topic=["IN:OTHER"])
    assert [said(parser, text) for text in ("are you human", "know any jokes?")] == [None, None]
    assert said(parser, "cancel the booking") == "[IN:CANCEL ]"


def test_one_mislabelled_pair_leaves_the_other_rows_as_they_were(small_examples):
    rows, held_out = [row for row in small_examples if row.split == "train"][::3], small_examples[1::3]
    first, last = (
        replace(a, frame=Frame(b.gold.label, a.gold.children)) for a, b in ((rows[0], rows[-1]), (rows[-1], rows[0]))
    )
    held_out = [row for row in held_out if row.text not in (first.text, last.text)]
    clean, damaged = (exact_match(fit(taught), held_out) for taught in (rows, [first, *rows[1:-1], last]))
    assert clean > 0.9
    assert damaged >= clean - 0.07


@pytest.mark.parametrize("joint", [" and ", " "])
def test_three_items_parse_when_no_row_had_more_than_two(joint):
    def item(count, topping):
        return f"[SL:item [IN:PIZZA [SL:count {count} ] [SL:topping {topping} ] pizzas ] ]"

    def order(*items):
        return f"[IN:ORDER order {joint.join(item(*each) for each in items)} ]"

    taught = [
        order(("two", "ham")),
        order(("three", "olive"), ("four", "onion")),
        order(("five", "tuna"), ("two", "olive")),
    ]
    (asked,) = annotated(order(("four", "ham"), ("two", "onion"), ("three", "tuna")))
    assert said(parser_of(taught), asked.text) == write_frame(asked.gold, asked.text)


def test_a_corrected_row_carries_over_to_texts_like_it_before_any_training(run, quick):
    near, far = "please cancel my booking now", ["cancel it", "weather in Paris", "fly from Lima to Rome"]
    rows = annotated(*(source.replace("CANCEL cancel my", "REFUND cancel my") for source in TRAVEL))
    corrected = fit(rows, run=run)
    assert (said(quick, near), said(corrected, near)) == ("[IN:CANCEL ]", "[IN:REFUND ]")
    assert [said(corrected, text) for text in far] == [said(quick, text) for text in far]


def test_one_parse_with_a_head_a_correction_and_a_scenario_without_examples(run, tmp_path):
    rows = annotated(*TRAVEL, "[IN:REFUND cancel my booking and pay me back ]")
    bank = build_bank(rows, ["[IN:BOOK_TAXI [SL:to ] ]"], {"IN:BOOK_TAXI": "book a taxi"})
    texts = ["book a taxi to the airport", "um will it rian in Paris, thanks", "play Yellow and then lock the door"]
    texts += ["Find a route to my yoga class, please.", "I don't want the insurance", "cancel it and pay me back"]
    parser = fit(rows, bank, run=run)
    assert parser.parse(texts[0]).frame.label == "IN:BOOK_TAXI"
    assert_one_parse(parser, rows[2:-1], texts, tmp_path, run=run)


def test_a_domain_of_long_messages_is_slower_to_split_them(live, tmp_path):
    stories = [
        "[IN:REFUND cancel my booking. i want my money back ]",
        "[IN:LOCK i need a flight to Oslo, so please lock the door ]",
        "[IN:ACCEPT thank you for your help. I want the insurance ]",
        "[IN:CANCEL it will rain in Rome and i want to cancel my booking ]",
    ]
    parser, text = parser_of([*TRAVEL, *stories]), "i lost my booking. give my money back"
    parser.package(tmp_path)
    assert [len(each.parse(text).frames) for each in (live, parser, Parser.load(tmp_path))] == [2, 1, 1]
