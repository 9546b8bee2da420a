"""An intent's phrasings, and whether it is off-topic."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import select

from raf_core.data.frames import INTENT, SLOT
from raf_core.data.slot_settings import applies, reading_texts
from raf_core.data.slots import SlotSpec
from raf_core.data.templates import (
    Implied,
    Scalar,
    check_template,
    implied_reference,
    implied_values,
    read_scalar,
    read_template,
    rename_slots,
    template_slots,
    with_implied,
    write_scalar,
)
from raf_core.errors import KnowledgeError, RafError
from raf_core.knowledge.resolving import is_in_range
from raf_core.wording import plural, quoted
from raf_workspace.data.labels import LabelInfo, list_labels, read_labels, typed_label
from raf_workspace.data.values import find_values
from raf_workspace.errors import NotFound, StaleEdit
from raf_workspace.storage import tables
from raf_workspace.storage.editor import editing
from raf_workspace.storage.knowledge import put_phrasing
from raf_workspace.storage.ledger import Change
from raf_workspace.storage.rows import fold
from raf_workspace.storage.store import Store

_SHORT_LIST = 50
SHORT_ID = 8
"""This many characters of a phrasing's id are shown, and are enough to name it."""


@dataclass(frozen=True)
class Phrasing:
    """The ``id`` is a digest of the other two."""

    id: str
    intent: str
    template: str

    @property
    def implied(self) -> dict[str, Scalar]:
        """The values that it gives slots however it is worded."""
        return implied_values(self.template)


def split_implied(template: str) -> tuple[str, dict[str, Scalar]]:
    """A template without the implied values at its end, and those values: the reverse of ``with_implied``."""
    values = {}
    for label, value in sorted(implied_values(template).items(), reverse=True):
        if template.endswith(ending := " " + implied_reference(label, value)):
            template, values[label] = template.removesuffix(ending), value
    return template, dict(sorted(values.items()))


def list_phrasings(store: Store, intent: str | None = None) -> list[Phrasing]:
    """An intent's phrasings, or all, sorted."""
    table = tables.phrasings.c
    query = select(table.id, table.label, table.template).order_by(table.label, table.template)
    with store.read() as db:
        return [Phrasing(*row) for row in db.execute(query if intent is None else query.where(table.label == intent))]


def choose_phrasings(store: Store, names: Sequence[str]) -> list[Phrasing]:
    """The phrasings with these ids or templates, which may follow their intent. ``NotFound`` if a name has none."""
    chosen, known = [], list_phrasings(store)
    labels = {info.label: info for info in list_labels(store)}
    for intent in {phrasing.intent for phrasing in known} if len(names) > 1 else ():
        if fold(names[0]) in (fold(intent), fold(intent[3:])):
            known, names = list_phrasings(store, typed_label(names[0], INTENT, labels)), names[1:]
            break
    for name in names:
        spellings = {" ".join(name.split())}
        with suppress(RafError):
            spellings.update(bracketed for one in as_meant(labels, [name]) for bracketed in (one, f"({one})"))
        matches = [one for one in known if spellings & {one.template, one.id, one.id[:SHORT_ID]}]
        if not (matches := matches or [one for one in known if split_implied(one.template)[0] in spellings]):
            raise NotFound(f"There is no phrasing {quoted(name)}. Give an intent and its template, or an id.")
        chosen += matches
    return chosen


def add_phrasings(
    store: Store, intent: str, templates: Iterable[str], implied: Mapping[str, Scalar] | None = None
) -> Change | None:
    """Give an intent the templates that it lacks, each implying these values. If one is malformed, none is stored."""
    with editing(store, "") as edit:
        new = [one for one in as_meant(read_labels(edit.db), templates, implied) if put_phrasing(edit, intent, one)]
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


def replace_phrasing(
    store: Store, id: str, template: str, implied: Mapping[str, Scalar] | None = None
) -> Change | None:
    """Rewrite a phrasing. Raises ``StaleEdit`` if someone else has rewritten or removed it."""
    with editing(store, "") as edit:
        if (row := edit.ledger.get("phrasing", id)) is None:
            raise StaleEdit("That phrasing was changed or removed elsewhere after you opened it, so nothing was saved.")
        edit.ledger.put("phrasing", id, None)
        put_phrasing(edit, row["label"], *as_meant(read_labels(edit.db), [template], implied))
        edit.summary = f"Edit a phrasing of {row['label']}"
    return edit.change


def as_meant(
    labels: Mapping[str, LabelInfo], templates: Iterable[str], implied: Mapping[str, Scalar] | None = None
) -> list[str]:
    """The templates as they are stored: with the ``implied`` values, and their slots' names matched to known labels.

    ``{city}`` may be ``SL:CITY``. Raises ``KnowledgeError`` for an implied value that its slot cannot have.
    """
    known, meant = list(labels), []

    def label_of(name: str) -> str:
        if name not in known:
            known.append(name := typed_label(name, SLOT, known))
        return name

    values = {label_of(name): value for name, value in (implied or {}).items()}
    for template in map(check_template, templates):
        template = rename_slots(
            template, {slot: name for slot in template_slots(template) if (name := label_of(slot)) != slot}
        )
        own = implied_values(template)
        for slot in own.keys() & values.keys():
            if write_scalar(own[slot]) != write_scalar(values[slot]):
                raise KnowledgeError(
                    f"The template already implies {implied_reference(slot, own[slot])}. Give {slot} one value."
                )
        meant.append(
            check_template(with_implied(template, {slot: values[slot] for slot in values.keys() - own.keys()}))
        )
        for node in read_template(meant[-1]).references:
            if isinstance(node, Implied) and node.label in labels:
                _check_implied(labels[node.label], node.value)
    return meant


def typed_values(store: Store, typed: Iterable[tuple[str, str]]) -> dict[str, Scalar]:
    """Implied values from what someone typed as (slot, value). ``1.10`` stays text unless its slot is a number."""
    labels, values = {info.label: info for info in list_labels(store)}, dict[str, Scalar]()
    for name, text in typed:
        slot = typed_label(name, SLOT, [*labels, *values])
        if slot in values or not text.strip():
            raise KnowledgeError(f"Give {slot} one value, as in {slot[3:]}=true.")
        type = labels.get(slot, LabelInfo(slot)).type
        value = read_scalar(text.lower() if type == "boolean" else text)
        is_as_typed = (
            isinstance(value, str) or applies("min", type) or type == "boolean" or write_scalar(value) == text.strip()
        )
        values[slot] = value if is_as_typed else text.strip()
    return values


def likely_values(store: Store) -> list[tuple[str, Scalar]]:
    """The (slot, value) pairs that a phrasing may well imply: those that others do, and those of short closed lists."""
    pairs = [pair for phrasing in list_phrasings(store) for pair in phrasing.implied.items()]
    for info in list_labels(store):
        if info.type == "boolean":
            pairs += [(info.label, True), (info.label, False)]
        elif info.closed and info.type == "text" and info.phrases <= _SHORT_LIST:
            pairs += [(info.label, value.canonical) for value in find_values(store, info.label, limit=None).items]
    return sorted(set(pairs), key=str)


def _check_implied(slot: LabelInfo, value: Scalar) -> None:
    said = f"{slot.label} cannot be {quoted(write_scalar(value), 40)}"
    if slot.type == "boolean" and not isinstance(value, bool):
        raise KnowledgeError(f"{said}, since it is a boolean. Give true or false.")
    if applies("min", slot.type):
        if isinstance(value, bool | str):
            raise KnowledgeError(f"{said}, since its type is {slot.type}. Give a number in digits.")
        if not is_in_range(SlotSpec(**slot.settings), value):
            raise KnowledgeError(
                f"{said}. Give a number that is {reading_texts(slot.settings)[0]}, or widen its range."
            )
