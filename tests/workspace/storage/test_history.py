import random
import re
import shutil
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from raf_core.data.examples import Example
from raf_core.formats.contents import Contents, ImportedRows
from raf_workspace.data.bank import read_bank
from raf_workspace.data.edits import add_example, add_examples, delete_examples, pin_examples, update_examples
from raf_workspace.data.examples import ExampleFilter, examples_at, get_example, list_examples
from raf_workspace.data.intents import set_intent
from raf_workspace.data.labels import remove_label, rename_label, set_label
from raf_workspace.data.phrasings import add_phrasings
from raf_workspace.data.scenarios import add_scenarios, remove_scenario
from raf_workspace.data.splitting import hold_out
from raf_workspace.data.transfer import import_reading
from raf_workspace.data.values import Value, add_values, remove_values, set_slot
from raf_workspace.errors import Conflict, NotFound, WorkspaceError
from raf_workspace.storage.history import (
    change_edits,
    edits_since,
    get_change,
    list_authors,
    list_changes,
    undo,
)
from raf_workspace.storage.store import Store
from tests.workspace.contents import annotated, assert_counts_are_true, content


def test_a_change_lists_its_before_and_after_for_ever(filled):
    old = get_example(filled, "4")
    moved = update_examples(filled, [replace(old, split="test")])
    deleted = delete_examples(filled, ["4"])
    (edit,) = change_edits(filled, moved.id).items
    assert (edit.kind, edit.name, edit.before.split, edit.after.split) == ("example", old.text, "train", "test")
    assert change_edits(filled, deleted.id).items[0].after is None
    pages = [change_edits(filled, "1", offset=offset, limit=50) for offset in (0, 50)]
    assert sorted(int(edit.after.id) for page in pages for edit in page.items) == list(range(1, 91))
    assert [change.id for change in list_changes(filled, test_rows=True).items] == [deleted.id, moved.id]
    assert list_changes(filled, after=1, until=2).items == [moved]


def test_any_change_can_be_undone_while_later_ones_stand(filled):
    first = delete_examples(filled, ["1"])
    delete_examples(filled, ["2"])
    undo(filled, first.id)
    assert [row.id for row in list_examples(filled)][:2] == ["1", "3"]
    with pytest.raises(Conflict, match="already undone"):
        undo(filled, first.id)
    with pytest.raises(NotFound):
        undo(filled, "99")


def test_an_undo_that_later_edits_built_on_names_the_one_in_the_way(filled):
    first = update_examples(filled, [replace(get_example(filled, "1"), domain="a")])
    second = update_examples(filled, [replace(get_example(filled, "1"), domain="b")])
    before = content(filled)
    with pytest.raises(Conflict, match=f"Undo change {second.id} first"):
        undo(filled, first.id)
    assert content(filled) == before
    undo(filled, second.id)
    undo(filled, first.id)
    assert get_example(filled, "1").domain == "weather"


def follow_the_advice(store, id, patience):
    """Undo a change, first undoing whatever each refusal names. Returns how many undos that took."""
    wanted, undos = [id], 0
    while wanted:
        assert (patience := patience - 1), f"The advice leads in a circle: {wanted}"
        try:
            undo(store, wanted[-1])
        except Conflict as refusal:
            wanted.append(re.search(r"Undo change (\d+) first", str(refusal))[1])
        else:
            wanted.pop()
            undos += 1
    return undos


def test_the_change_to_undo_first_is_never_an_undo_that_leads_back(filled):
    first, _, _ = (update_examples(filled, [replace(get_example(filled, "1"), domain=name)]) for name in "abc")
    assert follow_the_advice(filled, first.id, 10) == 3
    assert get_example(filled, "1").domain == "weather"


@pytest.mark.parametrize("seed", range(6))
def test_following_the_advice_undoes_any_change(store, seed):
    chance = random.Random(seed)
    add_examples(store, [annotated(f"[IN:A [SL:X word{index} ] ]") for index in range(3)])
    for turn in range(25):
        held = list_examples(store)
        standing = [change.id for change in list_changes(store, after=1, limit=500).items if not change.undone_by]
        if standing and chance.random() < 0.4:
            follow_the_advice(store, chance.choice(standing), 200)
        elif chance.random() < 0.2:
            rename_label(store, chance.choice(held).frame.children[0].label, f"SL:X{turn}")
        else:
            update_examples(
                store, [replace(row, domain=f"d{turn}") for row in chance.sample(held, chance.randint(1, 2))]
            )


def test_an_undo_does_not_bring_back_a_renamed_label(filled):
    deleted = delete_examples(filled, list_examples(filled, ExampleFilter(label="SL:CONTACT"))[:1])
    renamed = rename_label(filled, "SL:CONTACT", "SL:PERSON")
    with pytest.raises(Conflict, match=f"renamed the label “SL:CONTACT”. Undo change {renamed.id} first"):
        undo(filled, deleted.id)
    assert follow_the_advice(filled, deleted.id, 10) == 2


def test_undoing_a_rename_does_not_split_the_label_but_a_merge_can_be_undone_after_later_uses(filled):
    renamed = rename_label(filled, "SL:CONTACT", "SL:PERSON")
    added = add_examples(filled, [annotated("[IN:CALL [SL:PERSON Bo ] ]")])
    with pytest.raises(Conflict, match=f"used the label “SL:PERSON”. Undo change {added.id} first"):
        undo(filled, renamed.id)
    merged = rename_label(filled, "SL:PERSON", "SL:LOCATION", merge=True)
    add_examples(filled, [annotated("[IN:CALL [SL:LOCATION home ] ]")])
    assert undo(filled, merged.id)


def test_changes_record_their_author(filled, monkeypatch):
    monkeypatch.setenv("RAF_AUTHOR", "night shift")
    change = delete_examples(Store.open(filled.folder), ["1"])
    assert list_changes(filled, author="night shift").items == [change]
    assert "night shift" in list_authors(filled)


def test_undoing_a_deletion_is_refused_if_the_example_was_added_again(store):
    deleted = delete_examples(store, [add_example(store, Example("hello"))])
    add_example(store, Example("hello"))
    with pytest.raises(Conflict, match="just like"):
        undo(store, deleted.id)


def test_undoing_an_undo_redoes(filled):
    change = set_label(filled, "IN:CALL", description="phone")
    undone = undo(filled, change.id)
    assert (get_change(filled, change.id).undone_by, edits_since(filled, 1), edits_since(filled, 2)) == (
        undone.id,
        0,
        1,
    )
    redone = undo(filled, undone.id)
    assert (redone.summary, get_change(filled, change.id).undone_by) == ("Redo: Describe IN:CALL", None)
    pin_examples(filled, ["1"])
    assert edits_since(filled, 1) == 1


# Few names and texts, so that edits often collide.
intents, slots = st.sampled_from(["IN:A", "IN:B", "IN:C"]), st.sampled_from(["SL:X", "SL:Y", "SL:Z"])
domains, splits = st.sampled_from(["one", "two"]), st.sampled_from(["train", "train", "eval", "test"])
shapes = st.sampled_from(
    ["[{0} go [{1} 🌧 ] ]", "[{0} [{1} go ] 🌧 ]", "[{0} go 🌧 ]", "[{0} [{1} [IN:A [SL:X 大阪 ] ] ] ]"]
)
brackets = st.builds(str.format, shapes, intents, slots)
rows = st.builds(annotated, brackets, split=splits, domain=domains) | st.builds(Example, st.just("go 🌧"))
picks = st.lists(st.integers(0, 50), min_size=1, max_size=3)
contents = st.builds(
    Contents,
    st.lists(rows, max_size=6),
    st.lists(st.tuples(brackets, domains), max_size=2),
    st.dictionaries(slots, st.sampled_from(["", "this", "that"]), max_size=2),
    st.dictionaries(slots, st.just(("a", "b")), max_size=1),
    st.lists(st.tuples(domains, st.just("rasa"), st.sampled_from([{"lookup": 1}, {"regex": 2}])), max_size=2),
)


def picked(store, indices):
    held = list_examples(store)
    return list({held[index % len(held)].id: held[index % len(held)] for index in indices if held}.values())


def rewrite(store, indices, new):
    update_examples(
        store, [replace(row, text=new.text, frame=new.frame, split=new.split) for row in picked(store, indices)]
    )


def snapshot(store, revision):
    store.memo.clear()
    return examples_at(store, revision), read_bank(store, snapshot=(revision, ()))


def step(action, *arguments):
    return st.tuples(st.just(action), st.tuples(*arguments))


steps = st.one_of(
    step(lambda store, held: import_reading(store, ImportedRows(held, {"file": "jsonl"})), contents),
    step(add_examples, st.lists(rows, min_size=1, max_size=4)),
    step(rewrite, picks, rows),
    step(lambda store, indices: delete_examples(store, picked(store, indices)), picks),
    step(
        lambda store, indices, on: pin_examples(store, [r.id for r in picked(store, indices)], on), picks, st.booleans()
    ),
    step(add_scenarios, st.lists(brackets, min_size=1, max_size=2), domains),
    step(remove_scenario, brackets),
    step(
        lambda store, label, text: set_label(store, label, description=text),
        intents | slots,
        st.sampled_from(["", "x"]),
    ),
    step(add_values, slots, st.lists(st.builds(Value, st.sampled_from("ab"), st.sampled_from(["", "v"])), max_size=2)),
    step(remove_values, slots, st.none() | st.just(["a"])),
    step(lambda store, slot, closed: set_slot(store, slot, closed=closed), slots, st.booleans()),
    step(lambda store, intent, slot: add_phrasings(store, intent, [f"go {{{slot}}}"]), intents, slots),
    step(lambda store, intent, off: set_intent(store, intent, off_topic=off), intents, st.booleans()),
    step(remove_label, intents | slots),
    step(rename_label, slots, slots, st.just(True)),
    step(rename_label, intents, intents, st.just(True)),
    step(lambda store: hold_out(store, eval_share=0.5)),
    step(lambda store, index: undo(store, str(store.revision() - index)), st.integers(0, 3)),
)


@settings(max_examples=20)
@given(start=st.lists(rows, min_size=4, max_size=10), program=st.lists(steps, min_size=6, max_size=14))
def test_any_sequence_of_edits_imports_and_merges_undone_restores_the_content(
    empty_folder, tmp_path_factory, start, program
):
    store = Store.open(shutil.copytree(empty_folder, tmp_path_factory.mktemp("undo") / "workspace"))
    states, snapshots = {0: content(store)}, {}
    for action, arguments in [(add_examples, (start,)), *program]:
        with suppress(WorkspaceError):
            action(store, *arguments)
        # A step that was refused, or did nothing, must not have touched anything.
        assert states.setdefault(store.revision(), content(store)) == content(store)
        snapshots[store.revision()] = snapshot(store, store.revision())
    assert_counts_are_true(store)
    for revision in range(store.revision(), 0, -1):
        undo(store, str(revision))
        assert content(store) == states[revision - 1]
    assert {revision: snapshot(store, revision) for revision in snapshots} == snapshots
    store.close()


def test_undo_without_an_id_walks_back(filled):
    before = content(filled)
    delete_examples(filled, ["1"])
    add_scenarios(filled, ["[IN:A ]"])
    undo(filled), undo(filled)
    assert content(filled) == before
    undo(filled)
    with pytest.raises(NotFound, match="nothing to undo"):
        undo(filled)
