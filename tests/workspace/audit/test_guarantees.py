"""Every expansion of a phrasing, and every train example, parses to its own frame or is reported as an overlap."""

from itertools import permutations, product
from random import Random

import pytest

from raf_core import Parser
from raf_core.data.examples import make_example, text_key
from raf_core.data.frames import Frame, same_frame
from raf_workspace import Workspace
from raf_workspace.live.parser import live_parser

# Few words, some of them listed too, so that phrasings do meet.
WORDS = ("set", "the", "alarm", "play", "call", "home", "now", "rain")
LISTS = {"city": ["Oslo", "Santa Fe", "home"], "name": ["Anna", "Oslo", "the alarm"], "halves": ["half", "a half"]}
SLOTS = [
    ("{city}", "city", LISTS["city"]),
    ("{name}", "name", LISTS["name"]),
    ("{@halves:minutes}", "minutes", LISTS["halves"]),
    ("{1..9:minutes}", "minutes", ["1", "7"]),
    ("{5..50,5:volume}", "volume", ["5", "35"]),
    ("{*:note}", "note", ["buy milk"]),
]


def joined(parts):
    return [sum(way, ()) for way in product(*parts)]


def random_part(chance, rules, depth):
    """A piece of a template, and every way to say it, each a tuple of (words, slot, implied value)."""
    kind = chance.choice(
        ["word"] * 3 + ["slot"] * 2 + ["rule"] * bool(rules) + ["|", "[", ";", "implied"] * (depth > 0)
    )
    if kind == "word":
        return (word := chance.choice(WORDS)), [((word, None, None),)]
    if kind == "slot":
        source, slot, fillers = chance.choice(SLOTS)
        return source, [((words, slot, None),) for words in fillers]
    if kind == "rule":
        return f"<{(name := chance.choice(list(rules)))}>", rules[name][1]
    (first, firsts), (second, seconds) = (random_part(chance, rules, depth - 1) for _ in range(2))
    if kind == "implied":
        value = chance.choice([True, False])
        return f"{first} <power={str(value).lower()}>", joined([firsts, [(("", "power", value),)]])
    if kind == "[":
        return f"[{first}]", [*firsts, ()]
    ways = (
        firsts + seconds if kind == "|" else [way for order in permutations([firsts, seconds]) for way in joined(order)]
    )
    return f"({first}{kind}{second})", ways


def example_of(intent, way):
    text, leaves = "", []
    for words, slot, value in way:
        text = f"{text} {words}".strip()
        if slot:
            leaves.append(Frame(f"SL:{slot}", (), len(text) - len(words), len(text), value))
    return make_example(text, Frame(intent, tuple(leaves)))


@pytest.mark.parametrize("seed", range(3))
def test_what_is_stated_is_parsed_or_reported(seed, store, tiny_encoder, monkeypatch, tmp_path):
    monkeypatch.setenv("RAF_ENCODER", str(tiny_encoder))
    chance, workspace, rules, expansions = Random(seed), Workspace(store), {}, []
    for slot, phrases in LISTS.items():
        workspace.add_values(slot, phrases)
    for name in ("one", "two"):
        rules[name] = random_part(chance, dict(rules), 1)
        workspace.set_rule(name, rules[name][0])
    for _ in range(25):
        parts = [(word := chance.choice(WORDS[:3]), [((word, None, None),)])]
        parts += [random_part(chance, rules, 2) for _ in range(chance.randint(1, 2))]
        intent, template = f"IN:{chance.choice('ABCD')}", " ".join(source for source, _ in parts)
        if len(ways := joined(ways for _, ways in parts)) <= 40:
            workspace.add_phrasings(intent, template)
            expansions += [(template, example_of(intent, way)) for way in ways]
    # The examples have the words of expansions, and contradict them.
    texts = {text_key(row.text): row.text for _, row in chance.sample(expansions, 6)}
    examples = [make_example(text, Frame("IN:E", (Frame("SL:verb", (), 0, 3),))) for text in texts.values()]
    workspace.add_examples(examples)

    findings = workspace.audit().findings
    overlapping = {(it.template, it.frame.scenario) for one in findings if not one.examples for it in one.phrasings}
    contradicted = {text_key(row.text) for one in findings if one.kind == "phrasing_conflict" for row in one.examples}
    assert contradicted == texts.keys()
    workspace.package(tmp_path / "package")
    for parser in (live_parser(store), Parser.load(tmp_path / "package")):
        assert all(same_frame(row.text, parser.parse(row.text).frame, row.frame) for row in examples)
        parses = parser.parse_many(row.text for _, row in expansions)
        lost = [
            pair
            for pair, it in zip(expansions, parses, strict=True)
            if not same_frame(it.text, it.frame, pair[1].frame)
        ]
        unreported = [
            (template, row.text)
            for template, row in lost
            if (template, row.gold.scenario) not in overlapping and text_key(row.text) not in contradicted
        ]
        assert unreported == []
        assert len(examples) < len(lost) < len(expansions) / 2
