from itertools import permutations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from raf_core.data.expansion import Pattern, expand
from raf_core.errors import FrameError


def optional(label, *children):
    return Pattern(label, children, optional=True)


def test_optional_slots_and_orders():
    pattern = Pattern("IN:GO", (Pattern("SL:TO"), optional("SL:AT")))
    assert expand(pattern).scenarios == ("[IN:GO [SL:TO ] ]", "[IN:GO [SL:TO ] [SL:AT ] ]")
    assert expand(pattern, every_order=True).scenarios == (
        "[IN:GO [SL:TO ] ]",
        "[IN:GO [SL:AT ] [SL:TO ] ]",
        "[IN:GO [SL:TO ] [SL:AT ] ]",
    )


def test_a_plain_scenario_gives_itself():
    scenario = "[IN:GO [SL:TO [IN:HOME [SL:WHO ] ] ] [SL:AT ] ]"
    to = Pattern("SL:TO", (Pattern("IN:HOME", (Pattern("SL:WHO"),)),))
    assert expand(Pattern("IN:GO", (to, Pattern("SL:AT")))).scenarios == (scenario,)


def test_a_huge_pattern_is_counted_but_not_made():
    expansion = expand(Pattern("IN:GO", tuple(optional(f"SL:S{index}") for index in range(60))))
    assert (expansion.count, expansion.too_many) == (2**60, True)


def test_repeated_slots_do_not_repeat_scenarios():
    assert expand(Pattern("IN:CALL", (optional("SL:WHO"),) * 30), every_order=True).count == 31
    mixed = expand(Pattern("IN:CALL", (optional("SL:WHO"), optional("SL:AT")) * 30), every_order=True)
    assert (mixed.count, mixed.too_many) == (None, True)


def test_a_pattern_must_be_a_scenario():
    with pytest.raises(FrameError, match="directly inside"):
        expand(Pattern("IN:GO", (Pattern("IN:HOME"),)))


def slots(inside):
    return st.lists(st.builds(Pattern, st.sampled_from(["SL:A", "SL:B", "SL:C"]), inside, st.booleans()), max_size=3)


NESTED = st.builds(Pattern, st.just("IN:INNER"), slots(st.just(())).map(lambda found: tuple(found[:2])), st.booleans())
PATTERNS = st.builds(Pattern, st.just("IN:OUTER"), slots(st.just(()) | st.tuples(NESTED)).map(tuple))


def by_brute_force(node, every_order):
    choices = [[*by_brute_force(child, every_order), *[None] * child.optional] for child in node.children]
    rows = [tuple(filter(None, row)) for row in product(*choices)]
    rows = [order for row in rows for order in permutations(row)] if every_order else rows
    return {" ".join([f"[{node.label}", *row, "]"]) for row in rows}


@given(PATTERNS, st.booleans(), st.integers(1, 40))
def test_it_agrees_with_brute_force(pattern, every_order, limit):
    wanted, expansion = by_brute_force(pattern, every_order), expand(pattern, every_order=every_order, limit=limit)
    assert sorted(expansion.scenarios) == (sorted(wanted) if len(wanted) <= limit else [])
    assert expansion.count == len(wanted) or (expansion.count is None and len(wanted) > limit)
