"""Reading and saving the work done in the frame editor."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from sqlalchemy import select

from raf_core.data.editing import carry_over, drop_stale_values
from raf_core.data.examples import make_example
from raf_core.data.expectations import NOTHING, Expectation
from raf_core.data.frames import Frame, fit_frame, relabel
from raf_core.data.notation import read_frame
from raf_workspace.data.bank import read_bank
from raf_workspace.data.edits import add_example, add_examples, update_examples
from raf_workspace.data.examples import read_examples
from raf_workspace.data.labels import match_labels, read_labels
from raf_workspace.errors import StaleEdit
from raf_workspace.storage.history import get_change
from raf_workspace.storage.ledger import Change
from raf_workspace.storage.renames import name_today, renames_after
from raf_workspace.storage.rows import StoredExample, answer, fold
from raf_workspace.storage.store import Store
from raf_workspace.storage.tables import examples


class LabelRemoved(StaleEdit):
    """A frame uses a label that was removed after the work on it began."""


@dataclass(frozen=True)
class Edited:
    """An utterance with its frame, if it has one. ``confidence`` is the parser's, where this began as its draft."""

    text: str
    frame: Frame | None
    origin: str = "typed"
    confidence: float | None = None

    def revised(self, text: str, frame: Frame | None) -> Edited:
        """A copy with the editor's text and frame. A parser's draft becomes ``accepted`` or ``corrected``."""
        is_unchanged = answer(text, frame) == answer(self.text, self.frame)
        if self.origin == "model":
            return Edited(text, frame, "model" if is_unchanged else "corrected")
        if self.confidence is None:
            return Edited(text, frame)
        return Edited(text, frame, "accepted" if is_unchanged else "corrected", self.confidence)


def meant_frame(store: Store, text: str, frame: Frame, brackets: str | None, seen: int) -> Frame:
    """The editor's frame, or the retyped ``brackets`` if there are any, with today's label names.

    Labels renamed since the revision ``seen`` are followed, and another spelling of a known label becomes that one.
    """
    if brackets is not None:
        frame = carry_over(frame, read_frame(brackets, text))
    with store.read() as db:
        renames, known, names = renames_after(db, seen), read_labels(db), {}
        for node in frame.walk():
            if (name := name_today(db, node.label, renames)) is None:
                raise LabelRemoved(f"{node.label} was removed elsewhere. Choose another, or save again to add it anew.")
            names[node.label] = name
    return fit_frame(text, match_labels(relabel(frame, names), known))


def example_context(store: Store, frame: Frame | None, slots: Iterable[str], intents: Iterable[str]) -> Expectation:
    """The context that these names mean. They may be new labels of the example's own frame."""
    if not (slots or intents):
        return NOTHING
    bank = read_bank(store, every_split=True)
    return replace(bank, scenarios=(*bank.scenarios, *([frame.scenario] if frame else []))).expecting(slots, intents)


def same_text(store: Store, text: str) -> list[StoredExample]:
    """The examples that have this text, in any case or spacing."""
    with store.read() as db:
        return read_examples(db, db.scalars(select(examples.c.id).where(examples.c.folded == fold(text))).all())


def add_edited(
    store: Store, edited: Edited, *, split: str = "train", domain: str, expected: Expectation = NOTHING
) -> Change:
    example = make_example(edited.text, edited.frame, split=split, domain=domain, meta=expected.into(None))
    added = add_example(store, example, origin=edited.origin, draft_confidence=edited.confidence)
    return get_change(store, str(added.version))


def add_again(store: Store, deleted: StoredExample, edited: Edited) -> Change | None:
    """Add an editor's work on an example that was deleted while it was open."""
    return add_examples(store, [drop_stale_values(deleted, replace(deleted, text=edited.text, frame=edited.frame))])


def save_edited(store: Store, opened: StoredExample, edited: Edited) -> Change | None:
    """Write an editor's work over the example that it was ``opened`` on, whose split or domain may be changed too."""
    origin = None if edited.confidence is None else edited.origin
    saved = replace(opened, text=edited.text, frame=edited.frame)
    return update_examples(store, [saved], origin=origin, draft_confidence=edited.confidence)
