import re

from hypothesis import given
from hypothesis import strategies as st

from raf_core.data.bank import Bank, build_bank
from raf_core.data.slots import SlotSpec
from raf_core.data.templates import escape_template
from raf_core.errors import TemplateError
from raf_core.knowledge.phrasings import MAX_GENERATED, expansions, generate_examples

CITIES = {f"town {letter}": letter for letter in "abcdefghijklmnopqrst"}
PHRASINGS = [("IN:BOOK", "(book|reserve) [a table] for {people} in {city}"), ("IN:RAIN", "rain in {city} at {when}")]


def rows(phrasings=PHRASINGS, cities=CITIES):
    slots = {"SL:city": SlotSpec(phrases=cities), "SL:people": SlotSpec("number"), "SL:when": SlotSpec("datetime")}
    return generate_examples(build_bank([], slots=slots, phrasings=phrasings))


def test_rows_are_filled_from_values_and_types():
    for row in rows():
        assert re.fullmatch(r"(book|reserve) (a table )?for .+ in town .|rain in town . at (?!at |on ).+", row.text)
        assert [leaf.text_in(row.text) in CITIES for leaf in row.gold.leaves()].count(True) == 1
    assert len({leaf.text_in(row.text) for row in rows() for leaf in row.gold.leaves()}) > 15


def test_an_edit_changes_few_rows():
    before = set(rows())
    assert len(before - set(rows(cities={**CITIES, "town u": "u"}))) <= 3
    edited = set(rows([PHRASINGS[0], ("IN:RAIN", "snow in {city}")]))
    assert {row.gold.label for row in before - edited} == {"IN:RAIN"}


def test_every_choice_is_used_and_the_rows_are_bounded():
    verbs = [f"verb{number}" for number in range(25)]
    assert {row.text.split()[0] for row in rows([("IN:A", f"({'|'.join(verbs)}) it")])} == set(verbs)
    assert len(rows([("IN:A", "(a|b|c|d) " * 150)])) == 10
    assert len(rows([("IN:A", f"[a] [b] [c] [d] {number}") for number in range(500)])) <= MAX_GENERATED


def test_a_slot_is_filled_from_its_pattern_or_else_its_name():
    for row in expansions(
        "order {code} for {first_name}", Bank((), slots={"SL:code": SlotSpec(pattern=r"^[A-Z]{2}-\d+$")})
    ):
        assert re.fullmatch(r"order [A-Z]{2}-\d+ for first name", row.text)
    assert expansions("{x}", Bank((), slots={"SL:x": SlotSpec(pattern="(" * 12 + "a" + ")+" * 12)}))


def test_either_order_and_plain_brackets():
    assert {row.text for row in expansions("go (up;now)", Bank(()))} == {"go up now", "go now up"}
    plain = r"Play (live) [1|2]; <3 \ {x}"
    assert [row.text for row in expansions(escape_template(plain), Bank(()))] == [plain]


@given(st.text("ab ()[]{}|;\\<\t:@", max_size=14))
def test_any_template_expands_or_is_refused_at_a_place(template):
    try:
        for row in expansions(template, Bank(())):
            assert row.text == " ".join(row.text.split())
    except TemplateError as error:
        assert 0 <= error.position <= len(template)
