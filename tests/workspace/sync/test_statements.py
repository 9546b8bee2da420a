"""Rules, the locale and slots' ranges in a sync."""

import pytest

from raf_workspace.data.bank import read_bank
from raf_workspace.data.labels import rename_label
from raf_workspace.data.locales import set_locale
from raf_workspace.data.phrasings import add_phrasings
from raf_workspace.data.rules import remove_rules, set_rule
from raf_workspace.data.values import set_slot
from raf_workspace.errors import Conflict, WorkspaceError
from raf_workspace.sync.syncing import sync
from tests.workspace.sync.sides import files, held, retype, settle


@pytest.fixture
def sides(pair, folder):
    mine, theirs = pair
    set_rule(mine, "to", "to {city}")
    set_rule(mine, "go", "go <to> <fast=true>")
    set_slot(mine, "SL:seats", type="number", min=1, max=8.0)
    set_locale(mine, "en-GB")
    assert not settle(mine, theirs, folder)
    return pair


def test_they_are_lines_and_edits_merge_across_a_rename(sides, folder):
    mine, theirs = sides
    assert files(folder)["slots/seats.jsonl"] == b'{"slot": "SL:seats", "type": "number", "min": 1, "max": 8}\n'
    rename_label(mine, "SL:city", "SL:town")
    set_slot(mine, "SL:seats", min=2)
    set_rule(theirs, "to", "(to|for) {city}")
    set_slot(theirs, "SL:seats", max=9)
    retype(folder, "en-GB", "de_at")
    assert not settle(mine, theirs, folder)
    bank = read_bank(mine)
    seats = bank.slots["SL:seats"]
    assert (bank.rules["to"], bank.locale, seats.min, seats.max) == ("(to|for) {town}", "de-AT", 2, 9)


def test_where_both_changed_one_the_folders_stands(sides, folder):
    for store, word, locale, bound in zip(sides, ("for", "into"), ("fr", "de"), ({"min": 6}, {"max": 3}), strict=True):
        set_rule(store, "to", word), set_locale(store, locale), set_slot(store, "SL:seats", **bound)
    assert [(one.kind, one.kept) for one in settle(*sides, folder)] == [
        (kind, "folder") for kind in ("rule", "setting", "slot")
    ]
    bank = read_bank(sides[1])
    assert (bank.rules["to"], bank.locale, bank.slots["SL:seats"].max) == ("for", "fr", 8)


@pytest.mark.parametrize("remover", [0, 1])
def test_a_removed_rule_stays_if_the_other_side_has_begun_to_use_it(sides, folder, remover):
    remove_rules(sides[remover], ["go", "to"])
    add_phrasings(sides[1 - remover], "IN:go", ["<go> now"])
    assert sorted(conflict.name for conflict in settle(*sides, folder)) == ["go", "to"]


@pytest.mark.parametrize(
    ("old", "new", "error", "problem"),
    [
        ('"to {city}"', '"<go>"', Conflict, "using itself"),
        ('"to {city}"', '"<near>"', Conflict, "<near>, which is not defined"),
        ('"min": 1', '"min": 9', WorkspaceError, "seats.jsonl, line 1: The minimum"),
        ("en-GB", "english", WorkspaceError, "no locale"),
    ],
)
def test_lines_that_do_not_fit_together_change_nothing(sides, folder, old, new, error, problem):
    before = held(sides[0])
    retype(folder, old, new)
    with pytest.raises(error, match=problem):
        sync(sides[0], folder)
    assert held(sides[0]) == before
