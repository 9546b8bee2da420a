"""What may fill a slot: its values with their phrases, its type and its other settings."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Connection, func, select

from raf_core.data.slot_settings import PLAIN_SLOT
from raf_core.wording import listed, plural, quoted
from raf_workspace.storage.editor import Editor, editing
from raf_workspace.storage.knowledge import put_phrases, put_slot, take_phrases, unlisted
from raf_workspace.storage.ledger import Change
from raf_workspace.storage.rows import Page, chunks, fold, phrase_row
from raf_workspace.storage.store import Store
from raf_workspace.storage.tables import labels, phrases


@dataclass(frozen=True)
class Value:
    """A phrase that fills a slot, and the canonical value that it means: itself, unless another is given."""

    phrase: str
    canonical: str = ""

    def __post_init__(self) -> None:
        if not self.canonical.strip():
            object.__setattr__(self, "canonical", self.phrase)


def find_values(store: Store, slot: str, *, search: str = "", offset: int = 0, limit: int | None = 50) -> Page[Value]:
    """A page of the phrases that hold ``search``, or whose canonical value does.

    The example values that were given with the slot's description come first, then the rest by canonical value.
    """
    query = select(phrases.c.phrase, phrases.c.canonical).where(phrases.c.label == slot)
    if piece := fold(search):
        in_canonical = phrases.c.canonical.icontains(search.strip(), autoescape=True)
        query = query.where((func.instr(phrases.c.folded, piece) > 0) | in_canonical)
    with store.read() as db:
        described = [Value(text) for text in described_values(db, slot) if piece in fold(text)]
        total = len(described) + (db.scalar(select(func.count()).select_from(query.subquery())) or 0)
        shown = described[offset:][:limit]
        query = query.order_by(phrases.c.canonical, phrases.c.phrase).offset(max(offset - len(described), 0))
        rows = db.execute(query.limit(None if limit is None else limit - len(shown)))
        return Page([*shown, *(Value(*row) for row in rows)], total)


def described_values(db: Connection, slot: str) -> list[str]:
    """The phrases that a slot has only as the example values of its description."""
    return unlisted(db, slot, json.loads(db.scalar(select(labels.c.example_values).where(labels.c.id == slot)) or "[]"))


def add_values(store: Store, slot: str, values: Iterable[Value]) -> Change | None:
    """List the phrases that the slot does not have yet."""
    with editing(store, "") as edit:
        added = put_phrases(edit, slot, ((value.phrase, value.canonical) for value in values))
        edit.summary = f"Add {plural(added, 'phrase')} to {edit.label(slot)}"
    return edit.change


def remove_values(store: Store, slot: str, values: Iterable[Value | str] | None) -> Change | None:
    """Remove phrases, or with None all. A text is that phrase, and also the canonical value with all its phrases."""
    with editing(store, "") as edit:
        slot = edit.label(slot)
        described = edit.label_values(slot)
        if values is None:
            removed = {phrase for phrase, _ in take_phrases(edit, slot)} | set(described)
        else:
            removed = _remove(edit, slot, list(values), described)
        if removed & set(described):
            edit.set_label(slot, values=[text for text in described if text not in removed])
        what = quoted(next(iter(removed))) if len(removed) == 1 else plural(len(removed), "phrase")
        edit.summary = f"Remove {what} from {slot}"
    return edit.change


def set_slot(
    store: Store,
    slot: str,
    *,
    type: str | None = None,
    closed: bool | None = None,
    pattern: str | None = None,
    min: float | str | None = None,
    max: float | str | None = None,
    prefer: str | None = None,
) -> Change | None:
    """Change the settings that are given. An empty ``pattern``, ``min`` or ``max`` removes it.

    A new type drops the settings that do not go with it, and the change's summary says so.
    """
    given = {"type": type, "closed": closed, "pattern": pattern, "min": min, "max": max, "prefer": prefer}
    with editing(store, "") as edit:
        put_slot(edit, slot, **{name: said for name, said in given.items() if said is not None})
        old, new = (row or PLAIN_SLOT for row in next(edit.ledger.edits("slot"), (None, None)))
        changed = [_setting_text(name, new[name]) for name in PLAIN_SLOT if old[name] != new[name]]
        edit.summary = f"Give {edit.label(slot)} {listed(changed)}"
    return edit.change


def _setting_text(name: str, value: object) -> str:
    if name in ("min", "max"):
        return f"no {name}imum" if value is None else f"the {name}imum {value}"
    return {
        "type": f"the type {value}",
        "closed": "a closed list" if value else "an open list",
        "pattern": "a pattern" if value else "no pattern",
        "prefer": "no preference for the past or future" if value == "auto" else f"a preference for the {value}",
    }[name]


def _remove(edit: Editor, slot: str, values: list[Value | str], described: list[str]) -> set[str]:
    """Stage the removal of listed phrases. Returns them, and the example values that are meant too."""
    texts = {" ".join(value.split()) for value in values if isinstance(value, str)}
    pairs = [value for value in values if isinstance(value, Value)]
    query, rows = select(phrases.c.id, phrases.c.phrase).where(phrases.c.label == slot), []
    for column, wanted in ((phrases.c.canonical, texts), (phrases.c.folded, map(fold, texts))):
        rows += [row for chunk in chunks(wanted) for row in edit.db.execute(query.where(column.in_(chunk)))]
    for chunk in chunks(phrase_row(slot, pair.phrase, pair.canonical)["id"] for pair in pairs):
        rows += edit.db.execute(select(phrases.c.id, phrases.c.phrase).where(phrases.c.id.in_(chunk)))
    edit.ledger.remove("value", [row.id for row in rows])
    folded = set(map(fold, texts))
    return {row.phrase for row in rows} | {text for text in described if fold(text) in folded or Value(text) in pairs}
