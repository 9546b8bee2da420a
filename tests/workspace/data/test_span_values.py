"""A span's imported value holds for its words in its slot. However either changes, the value goes."""

from dataclasses import replace

import pytest

from raf_core.data.examples import make_example
from raf_core.data.frames import Frame
from raf_workspace.audit import decisions
from raf_workspace.data.drafts import Edited, add_again
from raf_workspace.data.edits import add_example, delete_examples, update_examples
from raf_workspace.data.examples import list_examples
from raf_workspace.data.labels import rename_label, set_label
from raf_workspace.maps.regrouping import relabelled
from raf_workspace.storage.history import undo
from raf_workspace.workspace import Workspace
from tests.faults import error_finding

TEXT = "pay ten by credit card"
AMOUNT, ACCOUNT = Frame("SL:AMOUNT", (), 4, 7, 10), Frame("SL:ACCOUNT", (), 11, 22, "credit")


@pytest.fixture
def paid(store):
    return add_example(store, make_example(TEXT, Frame("IN:PAY", (AMOUNT, ACCOUNT))))


def values(store):
    return [leaf.value for leaf in list_examples(store)[-1].gold.leaves()]


def paying(text=TEXT, **account):
    return {"text": text, "frame": Frame("IN:PAY", (AMOUNT, replace(ACCOUNT, **account)))}


@pytest.mark.parametrize(
    ("edit", "value"),
    [
        (paying("pay ten by savings card", end=23), None),
        (paying(start=18), None),
        (paying(label="SL:PAYEE"), None),
        (paying("pay ten with Credit  Card now", start=13, end=25), "credit"),
        (paying("pay ten by savings card", end=23, value="savings"), "savings"),
    ],
)
def test_a_value_stays_only_with_its_words_and_its_slot(store, paid, edit, value):
    change = update_examples(store, [replace(paid, **edit)])
    assert values(store) == [10, value]
    undo(store, change.id)
    assert values(store) == [10, "credit"]


def in_bulk(store, paid):
    update_examples(store, relabelled([paid], "SL:ACCOUNT", "SL:PAYEE"))


def by_an_audit(store, paid):
    finding = error_finding(paid, "[IN:PAY [SL:AMOUNT ten ] [SL:ACCOUNT card ] ]")
    update_examples(store, [replace(paid, frame=replace(paid.gold, label="IN:SEND"))])  # So that the fix is merged.
    decisions.accept(store, finding, finding.fixes[0])


def from_python(store, paid):
    workspace = Workspace(store)
    table = workspace.examples().replace("credit card", "savings card", regex=True)
    workspace.update_examples(table)


def after_a_deletion(store, paid):
    delete_examples(store, [paid])
    add_again(store, paid, Edited(**paying("pay ten by savings card", end=23)))


@pytest.mark.parametrize("edit", [in_bulk, by_an_audit, from_python, after_a_deletion])
def test_every_way_of_editing_drops_it(store, paid, edit):
    edit(store, paid)
    assert values(store) == [10, None]


def test_a_renamed_or_merged_slot_keeps_its_values(store, paid):
    seen = store.as_seen(store.revision())
    set_label(store, "SL:SUM")
    rename_label(store, "SL:ACCOUNT", "SL:CARD")
    rename_label(store, "SL:AMOUNT", "SL:SUM", merge=True)
    update_examples(seen, [replace(paid, text=f"{TEXT} now")])
    assert values(store) == [10, "credit"]
