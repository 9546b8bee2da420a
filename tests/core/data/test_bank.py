import json

import pytest
from hypothesis import given

from raf_core.data.bank import Bank, build_bank, example_values
from raf_core.data.descriptions import automatic_description, split_examples
from raf_core.data.examples import make_example
from raf_core.data.notation import read_annotated
from raf_core.data.slots import SlotSpec
from tests.core.strategies import names


def rain(city):
    return make_example(*read_annotated(f"[IN:RAIN rain in [SL:CITY {city} ] ]"))


@pytest.mark.parametrize(
    ("label", "words"),
    [
        ("IN:GET_WEATHER", "get weather"),
        ("IN:GetWeather", "get weather"),
        ("IN:sendSMSMessage", "send sms message"),
        ("IN:faq/opening_hours", "faq opening hours"),
        ("SL:city:from", "city from"),
        ("IN:24h_help", "24 h help"),
        ("IN:ÄNDERE_WECKZEIT", "ändere weckzeit"),
        ("IN:A\u0308NDERE_ZEIT", "a\u0308ndere zeit"),
        ("IN:मौसम_पूछना", "मौसम पूछना"),
        ("SL:城市", "城市"),
        ("SL:+", "+"),
    ],
)
def test_an_automatic_description_is_the_words_of_the_name(label, words):
    assert automatic_description(label) == words


@given(names)
def test_every_label_has_an_automatic_description(name):
    assert automatic_description(f"SL:{name}").strip()


def test_the_bank_is_the_train_rows_scenarios_and_the_authored_ones():
    bank = build_bank([rain("Oslo"), rain("Rome"), make_example("unlabelled")], ["[IN:SNOW[SL:DAY]]"])
    assert bank.scenarios == ("[IN:RAIN [SL:CITY ] ]", "[IN:SNOW [SL:DAY ] ]")
    assert bank.labels == ("IN:RAIN", "IN:SNOW", "SL:CITY", "SL:DAY")


def test_a_handmade_description_replaces_the_automatic_one():
    bank = build_bank([rain("Oslo")], descriptions={"SL:CITY": "a town", "IN:RAIN": ""})
    assert (bank.describe("SL:CITY"), bank.describe("IN:RAIN")) == ("a town", "rain")


def test_values_are_the_handmade_ones_then_the_commonest():
    rows = [rain(city) for city in ("Lima", "Rome", "Rome", "Oslo")]
    assert example_values(rows) == {"SL:CITY": ("Rome", "Lima", "Oslo")}
    assert build_bank(rows, values={"SL:CITY": ["Oslo", "Bern"]}).values == {
        "SL:CITY": ("Oslo", "Bern", "Rome", "Lima")
    }


def test_a_bank_survives_json():
    bank = build_bank(
        [rain("Oslo")],
        descriptions={"SL:CITY": "a town"},
        slots={"SL:CITY": SlotSpec(closed=True, phrases={"Roma": "ROM"}), "SL:DAY": SlotSpec("datetime")},
        phrasings=[("IN:RAIN", "rain in {CITY}")],
        off_topic=["IN:CHAT"],
    )
    assert Bank.from_dict(json.loads(json.dumps(bank.to_dict()))) == bank
    assert bank.values == {"SL:CITY": ("Roma", "Oslo")}


def test_a_bank_of_format_1_has_no_knowledge():
    assert Bank.from_dict({"scenarios": ["[IN:A ]"], "descriptions": {}, "values": {}}) == Bank(("[IN:A ]",))


@pytest.mark.parametrize(
    ("description", "meaning", "examples"),
    [
        ("a unit, such as miles or square feet", "a unit", ["miles", "square feet"]),
        ('a colour (e.g. "red", "teal", etc.)', "a colour", ["red", "teal"]),
        ("size: small/large", "size", ["small", "large"]),
        ("songs I like to hear", "songs I like to hear", []),
    ],
)
def test_a_description_may_name_examples(description, meaning, examples):
    assert split_examples(description) == (meaning, examples)
