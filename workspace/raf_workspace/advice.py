"""What to do next in a workspace."""

from __future__ import annotations

from dataclasses import dataclass

from raf_core.wording import plural
from raf_workspace.evaluation.outcomes import broken_pins
from raf_workspace.status import Status
from raf_workspace.storage.store import Store

_ENOUGH_TO_HOLD_OUT = 30


@dataclass(frozen=True)
class Step:
    """``place`` says where it is done: inbox, editor, train, pins, playground or audit."""

    title: str
    reason: str
    place: str


def next_step(store: Store, here: Status) -> Step:
    run = here.active_run
    if not here.train and here.unlabelled:
        return Step("annotate some utterances", "The parser learns from annotated ones.", "inbox")
    if not here.train and not run:
        return Step("add train examples", "A dozen for each scenario is enough to begin.", "editor")
    if run is None:
        return Step("train a parser", "It takes one click, and seconds on a small set.", "train")
    if here.edits_since_run:
        return Step("train again", f"{run.title} has not seen {plural(here.edits_since_run, 'edit')}.", "train")
    if broken := broken_pins(store, run.id):
        why = f"{run.title} gets {plural(len(broken), 'pinned example')} wrong."
        return Step("look at the broken pins", why, "pins")
    if not here.eval and here.train >= _ENOUGH_TO_HOLD_OUT:
        return Step("hold out some rows", "With no eval rows, nothing tells how good a run is.", "train")
    if here.unlabelled:
        why = f"It holds {plural(here.unlabelled, 'utterance')}, with the most instructive first."
        return Step("work through the Inbox", why, "inbox")
    if not here.eval:
        return Step("try the parser", "Save what it gets wrong as new examples.", "playground")
    why = "The audit looks for wrong annotations, ambiguous slots and starved scenarios."
    return Step("find what holds the parser back", why, "audit")
