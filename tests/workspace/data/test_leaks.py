"""No way of adding puts a held-out text back in train."""

from dataclasses import replace

import pytest

from raf_core.data.examples import Example
from raf_core.formats.reading import read_paths
from raf_workspace.data.edits import add_example, add_examples, delete_examples, update_examples
from raf_workspace.data.examples import list_examples
from raf_workspace.data.labels import rename_label
from raf_workspace.data.splitting import hold_out
from raf_workspace.data.transfer import import_reading, preview_import
from raf_workspace.errors import HeldOut
from raf_workspace.status import status
from raf_workspace.storage.history import undo
from tests.workspace.contents import annotated


def test_importing_a_file_again_after_holding_rows_out_adds_nothing(store, tmp_path):
    (tmp_path / "rows.csv").write_text("text,intent\n" + "".join(f"hello {index},greet\n" for index in range(20)))
    rows = read_paths([tmp_path / "rows.csv"])
    import_reading(store, rows)
    hold_out(store, eval_share=0.25, test_share=0.1)
    for report in (preview_import(store, rows), import_reading(store, rows)):
        assert (report.added, report.duplicates, report.held_out, report.change) == (0, 20, 7, None)
        assert "Left out of train: 7 rows" in report.notes[-1].reason
    assert status(store).train == 13


def test_adding_a_held_out_text_is_refused_in_any_case_frame_or_domain(store):
    held = add_example(store, annotated("[IN:A rain in Oslo ]", split="eval", domain="weather"))
    with pytest.raises(HeldOut, match="held out in eval") as refusal:
        add_example(store, annotated("[IN:B Rain in oslo ]"))
    assert refusal.value.id == held.id
    change = add_examples(store, [annotated("[IN:A rain in Oslo ]"), annotated("[IN:A snow ]")])
    assert change.summary == "Add 1 example, leaving out 1 whose text is in eval or test"


def test_an_edit_cannot_teach_a_held_out_text(store):
    waiting, other = add_example(store, Example("rain")), add_example(store, annotated("[IN:A snow ]"))
    held = add_example(store, annotated("[IN:A rain ]", split="test"))
    for edited in (replace(waiting, frame=held.frame), replace(other, text="Rain")):
        with pytest.raises(HeldOut):
            update_examples(store, [edited])
    assert update_examples(store, [replace(held, split="train", text="Rain")])


def splits(store):
    return [one.split for one in list_examples(store)]


def test_equal_texts_are_held_out_together_and_come_back_together(store):
    first = add_example(store, annotated("[IN:A rain in Oslo ]"))
    add_examples(store, [annotated("[IN:B Rain in  oslo ]", domain="other"), annotated("[IN:A snow ]")])
    change = update_examples(store, [replace(first, split="test")], "Move it")
    assert change.summary == "Move it, holding out 1 train example with the same text too"
    assert splits(store) == ["test", "test", "train"]
    back = [replace(one, split="train") for one in list_examples(store)[:2]]
    with pytest.raises(HeldOut):
        update_examples(store, back[:1])
    undo(store, update_examples(store, back).id)
    undo(store, change.id)
    assert splits(store) == ["train"] * 3


@pytest.mark.parametrize(("gone", "added"), [("train", "test"), ("test", "train")])
def test_an_undo_cannot_make_a_leak(store, gone, added):
    deletion = delete_examples(store, [add_example(store, annotated("[IN:A rain ]", split=gone))])
    add_example(store, annotated("[IN:A rain ]", split=added))
    with pytest.raises(HeldOut):
        undo(store, deletion.id)


def test_a_dataset_s_own_overlap_can_be_edited_and_its_removal_undone(store):
    add_examples(store, [annotated("[IN:A rain ]"), annotated("[IN:A rain ]", split="test")])
    rename_label(store, "IN:A", "IN:B")
    undo(store, delete_examples(store, list_examples(store)[:1]).id)
    assert splits(store) == ["train", "test"]
