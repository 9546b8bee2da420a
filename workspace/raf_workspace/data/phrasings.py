"""An intent's phrasings, and whether it is off-topic."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import select

from raf_core.data.frames import INTENT, SLOT
from raf_core.data.templates import check_template, rename_slots, template_slots
from raf_core.errors import RafError
from raf_core.wording import plural, quoted
from raf_workspace.data.labels import list_labels, read_labels, typed_label
from raf_workspace.errors import NotFound, StaleEdit
from raf_workspace.storage import tables
from raf_workspace.storage.editor import editing
from raf_workspace.storage.knowledge import put_off_topic, put_phrasing
from raf_workspace.storage.ledger import Change
from raf_workspace.storage.rows import fold
from raf_workspace.storage.store import Store

SHORT_ID = 8
"""This many characters of a phrasing's id are shown, and are enough to name it."""


@dataclass(frozen=True)
class Phrasing:
    """The ``id`` is a digest of the other two."""

    id: str
    intent: str
    template: str


def list_phrasings(store: Store, intent: str | None = None) -> list[Phrasing]:
    """An intent's phrasings, or all, sorted."""
    table = tables.phrasings.c
    query = select(table.id, table.label, table.template).order_by(table.label, table.template)
    with store.read() as db:
        return [Phrasing(*row) for row in db.execute(query if intent is None else query.where(table.label == intent))]


def choose_phrasings(store: Store, names: Sequence[str]) -> list[Phrasing]:
    """The phrasings with these ids or templates, which may follow their intent. ``NotFound`` if a name has none."""
    chosen, known = [], list_phrasings(store)
    labels = [info.label for info in list_labels(store)]
    for intent in {phrasing.intent for phrasing in known} if len(names) > 1 else ():
        if fold(names[0]) in (fold(intent), fold(intent[3:])):
            known, names = list_phrasings(store, typed_label(names[0], INTENT, labels)), names[1:]
            break
    for name in names:
        spellings = {" ".join(name.split())}
        with suppress(RafError):
            spellings.update(as_meant(labels, [name]))
        if not (matches := [one for one in known if spellings & {one.template, one.id, one.id[:SHORT_ID]}]):
            raise NotFound(f"There is no phrasing {quoted(name)}. Give an intent and its template, or an id.")
        chosen += matches
    return chosen


def add_phrasings(store: Store, intent: str, templates: Iterable[str]) -> Change | None:
    """Give an intent the templates that it lacks. If one is malformed, none is stored."""
    with editing(store, "") as edit:
        new = [
            template for template in as_meant(read_labels(edit.db), templates) if put_phrasing(edit, intent, template)
        ]
        what = f"the phrasing {quoted(new[0])}" if len(new) == 1 else plural(len(new), "phrasing")
        edit.summary = f"Add {what} to {edit.label(intent)}"
    return edit.change


def remove_phrasings(store: Store, ids: Iterable[str]) -> Change | None:
    """Remove the phrasings with these ids, passing over those that are gone already."""
    with editing(store, "") as edit:
        rows = [row for id in dict.fromkeys(ids) if (row := edit.ledger.get("phrasing", id))]
        edit.ledger.remove("phrasing", [row["id"] for row in rows])
        what = f"the phrasing {quoted(rows[0]['template'])}" if len(rows) == 1 else plural(len(rows), "phrasing")
        edit.summary = f"Remove {what}"
    return edit.change


def replace_phrasing(store: Store, id: str, template: str) -> Change | None:
    """Rewrite a phrasing. Raises ``StaleEdit`` if someone else has rewritten or removed it."""
    with editing(store, "") as edit:
        if (row := edit.ledger.get("phrasing", id)) is None:
            raise StaleEdit("That phrasing was changed or removed elsewhere after you opened it, so nothing was saved.")
        edit.ledger.put("phrasing", id, None)
        put_phrasing(edit, row["label"], *as_meant(read_labels(edit.db), [template]))
        edit.summary = f"Edit a phrasing of {row['label']}"
    return edit.change


def set_intent(store: Store, intent: str, *, off_topic: bool) -> Change | None:
    """Mark an intent as one whose examples the parser should decline, or stop doing so."""
    with editing(store, "") as edit:
        put_off_topic(edit, intent, off_topic)
        edit.summary = f"Mark {edit.label(intent)} as {'off' if off_topic else 'on'}-topic"
    return edit.change


def as_meant(labels: Iterable[str], templates: Iterable[str]) -> list[str]:
    """The templates with their slots' names matched to known labels: ``{city}`` may be ``SL:CITY``."""
    known, meant = list(labels), []
    for template in map(check_template, templates):
        names = {slot: typed_label(slot[3:], SLOT, known) for slot in template_slots(template) if slot not in known}
        known += names.values()
        meant.append(rename_slots(template, {slot: name for slot, name in names.items() if name != slot}))
    return meant
