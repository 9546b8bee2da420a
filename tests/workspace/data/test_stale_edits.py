"""A copy that is no longer current is merged or refused. It never takes back what someone else saved."""

from dataclasses import replace

import pytest

from raf_core.data.examples import Example
from raf_workspace.data.edits import add_example, delete_examples, update_examples
from raf_workspace.data.examples import get_example, get_examples
from raf_workspace.data.labels import get_label, list_labels, remove_label, rename_label, set_label
from raf_workspace.data.phrasings import add_phrasings, list_phrasings
from raf_workspace.data.scenarios import add_scenarios
from raf_workspace.data.values import Value, add_values
from raf_workspace.errors import NotFound, StaleEdit
from raf_workspace.storage.history import undo
from tests.workspace.contents import annotated, content

LONGER = annotated("[IN:GO to [SL:CITY New York ] ]").frame


@pytest.fixture
def opened(store):
    return add_example(store, annotated("[IN:GO to New [SL:CITY York ] ]"))


def labels(store):
    return [info.label for info in list_labels(store)]


def test_edits_to_different_parts_are_both_kept(store, opened):
    update_examples(store, [replace(opened, domain="travel")])
    update_examples(store, [replace(opened, frame=LONGER)])
    assert get_example(store, "1") == replace(opened, domain="travel", frame=LONGER)


def test_a_clash_refuses_the_whole_step(store, opened):
    other = add_example(store, Example("hello"))
    update_examples(store, [replace(opened, split="test")])
    before = content(store)
    with pytest.raises(StaleEdit, match=r"Example 1.*changed elsewhere"):
        update_examples(store, [replace(other, split="eval"), replace(opened, split="eval")])
    with pytest.raises(StaleEdit):
        delete_examples(store, [opened])
    with pytest.raises(StaleEdit):
        delete_examples(store.as_seen(1), ["1"])
    assert content(store) == before


def test_a_double_click_does_its_work_once(store, opened):
    saves = [update_examples(store, [replace(opened, frame=LONGER)]) for _ in range(2)]
    current = get_examples(store, ["1"])
    deletions = [delete_examples(store, current), delete_examples(store, current), delete_examples(store, ["1"])]
    assert [bool(change) for change in saves + deletions] == [True, False, True, False, False]
    with pytest.raises(NotFound):
        delete_examples(store, ["2"])


def test_a_deleted_example_does_not_come_back(store, opened):
    delete_examples(store, ["1"])
    with pytest.raises(StaleEdit, match="deleted elsewhere"):
        update_examples(store, [replace(opened, frame=LONGER)])


def test_every_kind_of_edit_follows_a_label_that_was_renamed_since(store, opened):
    tab = store.as_seen(store.revision())
    rename_label(store, "SL:CITY", "SL:TOWN")
    rename_label(store, "SL:TOWN", "SL:PLACE")
    update_examples(store, [replace(opened, frame=LONGER)])
    add_example(tab, annotated("[IN:GO [SL:CITY Oslo ] ]"))
    add_scenarios(tab, ["[IN:STAY [SL:CITY ] ]"])
    set_label(tab, "SL:CITY", description="where to", version=0)
    add_values(tab, "SL:CITY", [Value("Rome")])
    add_phrasings(tab, "IN:GO", ["off to {CITY}"])
    place = get_label(store, "SL:PLACE")
    assert labels(store) == ["IN:GO", "IN:STAY", "SL:PLACE"]
    assert (place.examples, place.authored, place.description, place.phrases) == (2, 1, "where to", 1)
    assert get_example(store, "1").frame.children[0].text_in(opened.text) == "New York"
    assert list_phrasings(store)[0].template == "off to {PLACE}"


def test_an_old_name_is_free_for_someone_who_saw_the_rename_and_once_it_is_undone(store, opened):
    tab = store.as_seen(store.revision())
    undo(store, rename_label(store, "IN:GO", "IN:LEAVE").id)
    rename_label(store, "SL:CITY", "SL:TOWN")
    add_scenarios(tab, ["[IN:GO ]"])
    add_scenarios(store.as_seen(store.revision()), ["[IN:GO [SL:CITY ] ]"])
    assert labels(store) == ["IN:GO", "SL:CITY", "SL:TOWN"]


def test_a_label_that_is_gone_is_not_made_again(store, opened):
    set_label(store, "SL:MOOD")
    tab = store.as_seen(store.revision())
    remove_label(store, "SL:MOOD")
    rename_label(store, "SL:CITY", "SL:TOWN")
    with pytest.raises(StaleEdit, match="SL:MOOD was renamed or removed"):
        add_scenarios(tab, ["[IN:GO [SL:MOOD ] ]"])
    with pytest.raises(StaleEdit):
        set_label(store, "SL:CITY", description="where to", version=0)


def test_a_frame_remembers_how_it_came_to_be(store):
    waiting = add_example(store, Example("to New York"))
    draft = annotated("[IN:GO to New [SL:CITY York ] ]").frame
    update_examples(store, [replace(waiting, frame=draft)], origin="accepted", draft_confidence=0.4)
    undo(store, rename_label(store, "SL:CITY", "SL:TOWN").id)
    accepted = get_example(store, "1")
    update_examples(store, [replace(accepted, frame=LONGER)])
    assert [(row.origin, row.draft_confidence) for row in (waiting, accepted, get_example(store, "1"))] == [
        (None, None),
        ("accepted", 0.4),
        ("corrected", 0.4),
    ]
