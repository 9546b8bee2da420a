"""A what-if says what making the edit would do, and leaves no trace."""

import random
from concurrent.futures import CancelledError
from dataclasses import replace

import pytest

from raf_core.audit.findings import Edit, Fix
from raf_core.data.frames import relabel, same_frame
from raf_workspace.data.edits import delete_examples, update_examples
from raf_workspace.data.examples import list_examples
from raf_workspace.data.labels import list_labels, rename_label, set_label
from raf_workspace.errors import StaleEdit
from raf_workspace.live.effects import background, served_frames
from raf_workspace.live.parser import live_parser
from raf_workspace.live.what_if import Description, Pending, merging, what_if
from raf_workspace.storage.history import list_changes

WORDINGS = ("where to drive", "a day, such as today or on friday", "ring mum", "will it rain", "")


def random_edit(store, chance, kind):
    """A proposal, and a function that makes the same edit as a user would."""
    rows, labels = list_examples(store), [info.label for info in list_labels(store) if info.examples]
    intents = [label for label in labels if label.startswith("IN:")]
    some = chance.sample([row for row in rows if row.gold.label == chance.choice(rows).gold.label] + rows[:6], 6)
    some = list({row.id: row for row in some}.values())
    if kind == "relabel":
        edited = [replace(row, frame=replace(row.gold, label=chance.choice(intents))) for row in some]
        return edited, lambda: update_examples(store, edited)
    if kind == "settle":
        bare = [replace(row, frame=replace(row.gold, children=())) for row in some]
        fix = Fix("Unmark", tuple(Edit(row, new.frame) for row, new in zip(some, bare, strict=True)))
        return fix, lambda: update_examples(store, bare)
    if kind == "delete":
        return Fix("Delete", tuple(Edit(row, None) for row in some)), lambda: delete_examples(
            store, [row.id for row in some]
        )
    if kind == "merge":
        pair = chance.sample(["SL:LOCATION", "SL:DESTINATION", "SL:DATE_TIME"], 2)
        return merging(*pair), lambda: rename_label(store, *pair, merge=True)
    label, text = chance.choice(labels), chance.choice(WORDINGS)
    return Description(label, text), lambda: set_label(store, label, description=text)


def held_out_parses(store):
    parser, parses = live_parser(store), {}
    for is_train in (False, True):
        rows = [row for row in list_examples(store) if (row.split == "train") == is_train]
        frames = served_frames(parser, parser.predict([row.text for row in rows], held_out=is_train))
        parses |= {row.id: (row, frame) for row, frame in zip(rows, frames, strict=True)}
    return parses


@pytest.mark.parametrize("seed", range(3))
def test_it_agrees_with_making_the_edit(trained, seed):
    chance, changed = random.Random(seed), 0
    for kind in chance.sample(["relabel", "settle", "delete", "merge", "describe"], 5):
        proposal, make = random_edit(trained, chance, kind)
        before, state = held_out_parses(trained), (trained.revision(), list_changes(trained).items)
        foreseen = what_if(trained, proposal, limit=None)
        assert (held_out_parses(trained), (trained.revision(), list_changes(trained).items)) == (before, state)

        make()
        after, renamed = held_out_parses(trained), dict([proposal.rename]) if kind == "merge" else {}
        rows = {row.example.id: row for row in (*foreseen.rows, *foreseen.edited)}
        assert {id: row.after for id, row in rows.items()} == {id: frame for id, (_, frame) in after.items()}
        assert {id: row.before for id, row in rows.items()} == {
            id: before[id][1] and relabel(before[id][1], renamed) for id in after
        }
        was, now = (
            {id for id, (row, to) in each.items() if same_frame(row.text, row.gold, to)} for each in (before, after)
        )
        others = {row.example.id for row in foreseen.rows}
        assert {row.example.id for row in foreseen.mended} == (now - was) & others
        assert {row.example.id for row in foreseen.broken} == (was - now) & others
        changed += len(foreseen.mended) + len(foreseen.broken)
    assert changed


def test_it_looks_at_the_nearest_rows_and_at_no_test_row(trained):
    rows = list_examples(trained)
    update_examples(trained, [replace(row, split="test") for row in rows[1:8]])
    proposal = [replace(rows[0], frame=replace(rows[0].gold, label="IN:CALL"))]
    assert {row.example.id for row in what_if(trained, proposal).rows} == {row.id for row in rows[8:]}
    few = what_if(trained, proposal, limit=4)
    assert (len(few.rows), len(few.edited), few.total) == (3, 1, 82)
    assert {row.example.gold.label for row in few.rows} == {rows[0].gold.label}


def test_a_stale_edit_is_refused_as_it_would_be_and_a_cancelled_one_stops(trained):
    row = list_examples(trained)[0]
    update_examples(trained, [replace(row, frame=replace(row.gold, label="IN:GET_HOME"))])
    with pytest.raises(StaleEdit):
        what_if(trained, [replace(row, frame=replace(row.gold, label="IN:CALL"))])
    background.submit(live_parser, trained)
    pending = Pending.start(trained, Description("IN:CALL", "ring someone"))
    pending.cancel()
    with pytest.raises(CancelledError):
        pending.future.result()
