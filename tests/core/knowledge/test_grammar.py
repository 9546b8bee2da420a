import pytest

from raf_core.data.bank import Bank
from raf_core.data.slots import SlotSpec
from raf_core.pipeline.grammar import Grammar


def listing(*phrases, **settings):
    return SlotSpec(phrases={phrase: phrase for phrase in phrases}, **settings)


SLOTS = {
    "SL:room": listing("kitchen", "living room", "Küche", "客厅", closed=True),
    "SL:song": listing("Help!", "Yesterday"),
    "SL:halves": SlotSpec("number", True, phrases={"half": "30", "1/2": "30"}),
    "SL:n": SlotSpec("number"),
    "SL:note": SlotSpec("free-text"),
    "SL:code": SlotSpec(pattern=r"[A-Z]{2}-\d+"),
}
RULES = {"turn": "(turn|switch)", "the": "(the|my)", "skip_words": "(please|can you|for me)"}


def matches(text, *templates, rules=RULES):
    phrasings = tuple((f"IN:{at}", template) for at, template in enumerate(templates))
    return Grammar(Bank((), slots=SLOTS, phrasings=phrasings, rules=rules)).matches(text, unlisted=[(0, len(text))])


def slots(text, *templates):
    best = matches(text, *templates)[0]
    assert best.is_exact
    return {leaf.label[3:]: leaf.text_in(text) if leaf.value is None else leaf.value for leaf in best.frame.leaves()}


@pytest.mark.parametrize(
    ("template", "text", "expected"),
    [
        ("<turn> on [<the>] {room} light[s]", "Switch on my Living Room lights.", {"room": "Living Room"}),
        ("{room}[ ]licht an", "Küchelicht an", {"room": "Küche"}),
        ("打开{room}的灯", "打开客厅的灯", {"room": "客厅"}),
        ("{1..60:minutes}( |-)minute timer", "twenty five-minute timer", {"minutes": 25}),
        ("{1..9:hours} and [a] {@halves:minutes} hours", "2 and 1/2 hours", {"hours": 2, "minutes": 30}),
        ("quieter by {0..50,0.5*-1:step}[%]", "quieter by 2.5%", {"step": -2.5}),
        ("set it to {n} [degrees]", "set it to -18 degrees", {"n": "-18"}),
        ("fan (on<on=true>|off<on=false>) <kind=fan>", "fan off", {"on": False, "kind": "fan"}),
        ("book (for {n};in the {room};[now])", "book in the kitchen for 2", {"room": "kitchen", "n": "2"}),
        ("play {song}", "play help!", {"song": "help!"}),
        ("track {code}", "track AB-12?", {"code": "AB-12"}),
        ("lights off", "can you lights please off for me", {}),
        ("timer named {*:name}", "please timer named soft eggs please", {"name": "soft eggs"}),
        ("note {note}", "please note can you call (soon) please", {"note": "can you call (soon) please"}),
        ("don't stop, ok?", "Don’t stop ok", {}),
    ],
)
def test_an_utterance_matches(template, text, expected):
    assert slots(text, template) == expected


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("lock the door", "unlock the door"),
        ("lock the door", "don't lock the door"),
        ("{1..9:hours} {1..59:minutes}", "1.5"),
        ("{1..9:hours}{1..59:minutes}", "15"),
        ("from {n} (to|-) {n}", "from 2 3"),
        ("a part", "apart"),
        ("set it to {n}", "set it to warm"),
        ("go (up;now)", "go up up"),
    ],
)
def test_a_near_miss_does_not_match(template, text):
    assert not matches(text, template)


def test_literal_and_listed_text_beats_open_slots():
    templates = "play {*:query}", "play the next one", "play {*:query} in the {room}"
    assert matches("play the next one", *templates)[0].template == templates[1]
    assert slots("play jazz in the kitchen", *templates) == {"query": "jazz", "room": "kitchen"}


def test_unlisted_words_and_numbers_out_of_range_are_no_guarantee():
    (cellar,) = matches("light the cellar", "light the {room}")
    (high,) = matches("volume 150", "volume {0..100:level}")
    assert not cellar.is_exact and [leaf.label for leaf in cellar.unlisted] == ["SL:room"]
    assert not high.is_exact and high.problems == (("SL:level", "out_of_range"),)


def test_many_optional_parts_match_in_any_order():
    words = [f"w{letter}" for letter in "abcdefghijklmnopqrst"]
    template = "go (" + ";".join(f"[{word}]" for word in words) + ")"
    assert matches("go " + " ".join(words[::-2]), template)
    assert matches("go " + " ".join(words[::-1]), template)


@pytest.mark.parametrize(
    "hostile", [" ".join(["{*:x}"] * 200), "(" + ";".join(["{*:x}"] * 20) + ")", "[a ]" * 450, "<r9>", "{n} " * 60]
)
def test_no_template_hangs_a_match_or_starves_another(hostile):
    rules = {"r0": "[a] [{*:x}] "} | {f"r{level}": f"<r{level - 1}>" * 8 for level in range(1, 10)}
    found = matches("a " * 900 + "b", hostile, "{*:all} b", rules=rules)
    assert "{*:all} b" in [match.template for match in found]
