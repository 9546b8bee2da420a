from dataclasses import replace

import pytest
from sqlalchemy import event

from raf_core.data.examples import Example
from raf_core.data.frames import Frame
from raf_core.errors import FrameError
from raf_workspace.data.edits import add_example, add_examples, delete_examples, editing, pin_examples, update_examples
from raf_workspace.data.examples import (
    ExampleFilter,
    count_examples,
    examples_at,
    find_examples,
    get_example,
    get_examples,
    list_examples,
)
from raf_workspace.data.labels import list_labels
from raf_workspace.data.scenarios import find_scenarios
from raf_workspace.errors import Conflict, NotFound, WorkspaceError
from raf_workspace.status import status
from tests.workspace.contents import annotated, assert_counts_are_true


def texts(store, **filter):
    page = find_examples(store, ExampleFilter(**filter), limit=1000)
    assert page.total == len(page.items)
    return [example.text for example in page.items]


def test_an_example_comes_back_as_it_was_given(store):
    frame = Frame("IN:faq/hours", (Frame("SL:city:from", (), 11, 15, {"id": 7}, {"group": "1"}),))
    given = Example(" 🌧 rain in Oslo\n", frame, "eval", "wéather", 3, {"by": ["a", None]})
    stored = get_example(store, add_example(store, given).id)
    assert (stored.text, stored.frame, stored.split, stored.domain) == (given.text, frame, "eval", "wéather")
    assert (stored.count, stored.meta) == (3, {"by": ["a", None]})
    with pytest.raises(Conflict, match="already"):
        add_example(store, given)


def test_an_invalid_example_stops_the_whole_step(store):
    bad = Example("rain", Frame("IN:A", (Frame("SL:B", (), 0, 40),)))
    with pytest.raises(FrameError, match="does not fit"):
        add_examples(store, [annotated("[IN:A fine ]"), bad])
    assert (count_examples(store), store.revision()) == (0, 0)


def test_search_ignores_case_in_any_script_and_takes_wildcards_as_text(store):
    said = ["100% sure", "100 times", "a_b", "axb", "ПОГОДА в Москве", "Straße", "cafe\u0301  open", "it's \\ here"]
    add_examples(store, map(Example, said))
    expected = {"0%": 0, "a_b": 2, "погода": 4, "STRASSE": 5, "CAFÉ open": 6, "'s \\": 7}
    assert {search: texts(store, search=search) for search in expected} == {k: [said[i]] for k, i in expected.items()}


@pytest.mark.parametrize(
    ("filter", "keep"),
    [
        ({"split": "eval", "domain": "weather"}, lambda row: (row.split, row.domain) == ("eval", "weather")),
        ({"label": "SL:CONTACT"}, lambda row: row.frame and "SL:CONTACT" in row.frame.scenario),
        ({"scenario": "[IN:GET_WEATHER[SL:LOCATION]]"}, lambda row: "will it rain" in row.text),
        ({"labelled": False}, lambda row: row.frame is None),
        ({"labelled": True, "split": "train"}, lambda row: row.frame and row.split == "train"),
        ({"search": "oslo", "domain": "errands"}, lambda row: "Oslo" in row.text and row.domain == "errands"),
        ({"pinned": True}, lambda row: row.id == "7"),
        ({"ids": ["3", "5", "x", "9" * 30]}, lambda row: row.id in ("3", "5")),
    ],
)
def test_filters_and_their_totals(filled, filter, keep):
    add_examples(filled, [Example("no frame yet")])
    pin_examples(filled, ["7"])
    assert texts(filled, **filter) == [row.text for row in list_examples(filled) if keep(row)] != []


def test_pages_cover_every_example_once(filled):
    pages = [find_examples(filled, offset=offset, limit=40) for offset in (0, 40, 80, 120)]
    assert [row.id for page in pages for row in page.items] == [str(id) for id in range(1, 91)]
    assert find_examples(filled, limit=1, newest_first=True).items[0].id == "90"


def test_what_pages_ask_never_scans_the_examples(filled):
    plans = []

    def explain(db, cursor, statement, parameters, *_):
        if statement.startswith("SELECT"):
            plans.extend(row[3] for row in cursor.connection.execute(f"EXPLAIN QUERY PLAN {statement}", parameters))

    event.listen(filled._engine, "before_cursor_execute", explain)
    status(filled), list_labels(filled), find_scenarios(filled, order="family"), count_examples(filled)
    assert plans
    assert not [step for step in plans if " examples" in step]
    for filter in ({"scenario": "[IN:CALL ]"}, {"label": "SL:CONTACT"}, {"split": "eval"}, {"domain": "weather"}):
        find_examples(filled, ExampleFilter(**filter))
    assert not [step for step in plans if step.startswith("SCAN examples") and "COVERING INDEX" not in step]


def test_saving_without_a_difference_is_not_a_change(filled):
    assert update_examples(filled, get_examples(filled, ["1"])) is None
    assert filled.revision() == 1


def test_an_example_that_becomes_equal_to_another_is_merged_with_its_count_and_pin(store):
    right = add_example(store, annotated("[IN:PAUSE stop it ]", count=2))
    wrong = add_example(store, annotated("[IN:CANCEL stop it ]"))
    pin_examples(store, [wrong.id])
    update_examples(store, [replace(wrong, frame=right.frame)])
    assert [(row.id, row.count, row.pinned) for row in list_examples(store)] == [(right.id, 3, True)]
    assert_counts_are_true(store)


def test_two_examples_can_trade_frames(store):
    one, two = (add_example(store, annotated(f"[IN:{name} stop it ]")) for name in "AB")
    update_examples(store, [replace(one, frame=two.frame), replace(two, frame=one.frame)])
    assert [row.frame.label for row in list_examples(store)] == ["IN:B", "IN:A"]


def test_ids_are_never_used_again(store):
    first = add_example(store, Example("one"))
    delete_examples(store, [first])
    assert add_example(store, Example("one")).id != first.id
    with pytest.raises(NotFound):
        get_example(store, first.id)


def test_an_unlabelled_utterance_cannot_be_pinned(store):
    with pytest.raises(WorkspaceError, match="no frame"):
        pin_examples(store, [add_example(store, Example("hello")).id])


def test_mixed_edits_are_one_change(filled):
    with editing(filled, "Tidy") as edit:
        edit.add(annotated("[IN:NEW hello ]", split="test"))
        edit.delete(["1"])
        edit.add_scenario("[IN:LATER ]")
    assert (edit.change.id, edit.change.added, edit.change.removed, edit.change.test_rows) == ("2", 2, 1, 1)


def test_a_snapshot_is_untouched_by_later_edits(filled):
    before = examples_at(filled, 1, splits=["train"], domain="weather")
    update_examples(filled, [replace(before[0], split="eval")])
    delete_examples(filled, before[1:3])
    add_examples(filled, [annotated("[IN:A new ]", domain="weather")])
    assert examples_at(filled, 1, splits=["train"], domain="weather") == before
    assert len(examples_at(filled, 3, splits=["train"], domain="weather")) == len(before) - 3 == 33
