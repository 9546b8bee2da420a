"""The rows that hold what authors know: slots' phrases and settings, templates, signatures, topics and the locale."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection, select

from raf_core.data.frames import INTENT, SLOT, check_label
from raf_core.data.locales import check_locale
from raf_core.data.rules import check_rule_name
from raf_core.data.signatures import Signature
from raf_core.data.slot_settings import PLAIN_SLOT, changed_settings, said_of_slot
from raf_core.data.slots import check_phrase
from raf_core.data.templates import check_template, rename_slots, template_slots
from raf_workspace.errors import WorkspaceError
from raf_workspace.storage import tables
from raf_workspace.storage.editor import Editor
from raf_workspace.storage.rows import chunks, fold, load_signature, phrase_row, phrasing_row, rule_row, signature_row

LOCALE = "locale"


def put_phrases(edit: Editor, slot: str, phrases: Iterable[tuple[str, str]]) -> int:
    """List (phrase, canonical value) pairs for a slot, and return how many are new."""
    slot = _label(edit, slot, SLOT)
    rows = {row["id"]: row for row in (phrase_row(slot, *map(check_phrase, pair)) for pair in phrases)}
    edit.ledger.load("value", rows)
    new = [row for id, row in rows.items() if edit.ledger.get("value", id) is None]
    for row in new:
        edit.ledger.put("value", row["id"], row, is_new=True)
    return len(new)


def put_slot(edit: Editor, slot: str, **given: Any) -> None:
    """Change the settings that are given, as ``changed_settings`` does. A slot that is left plain has no row."""
    slot = _label(edit, slot, SLOT)
    settings = changed_settings(edit.ledger.get("slot", slot) or PLAIN_SLOT, given)
    edit.ledger.put("slot", slot, None if settings == PLAIN_SLOT else {"id": slot, **settings})


def put_phrasing(edit: Editor, intent: str, template: str) -> bool:
    """Give an intent a phrasing; False if it had it already."""
    row = phrasing_row(_label(edit, intent, INTENT), _template(edit, template))
    is_new = edit.ledger.get("phrasing", row["id"]) is None
    edit.ledger.put("phrasing", row["id"], row)
    return is_new


def put_rule(edit: Editor, name: str, template: str) -> None:
    """Define a rule, or replace it."""
    row = rule_row(check_rule_name(name), _template(edit, template))
    edit.ledger.put("rule", row["id"], row)


def put_locale(edit: Editor, locale: str) -> None:
    edit.ledger.put("setting", LOCALE, {"id": LOCALE, "value": check_locale(locale)})


def put_off_topic(edit: Editor, intent: str, off_topic: bool) -> None:
    """Mark an intent as one to decline, or stop doing so."""
    intent = _label(edit, intent, INTENT)
    edit.ledger.put("off_topic", intent, {"id": intent} if off_topic else None)


def put_signature(edit: Editor, intent: str, signature: Signature) -> None:
    """Say which slots an intent takes. One that takes none, and is no tool, has no row."""
    intent = _label(edit, intent, INTENT)
    signature = signature.relabelled({slot: edit.label(slot) for slot in signature.by_slot})
    edit.ledger.put("signature", intent, None if signature == Signature() else signature_row(intent, signature))


def get_signature(edit: Editor, intent: str) -> Signature:
    row = edit.ledger.get("signature", intent)
    return load_signature(row["signature"]) if row else Signature()


def take_phrases(edit: Editor, slot: str) -> list[tuple[str, str]]:
    """Remove all of a slot's listed phrases, and return them with their canonical values."""
    table = tables.phrases.c
    rows = edit.db.execute(select(table.id, table.phrase, table.canonical).where(table.label == slot)).all()
    edit.ledger.remove("value", [row.id for row in rows])
    return [(row.phrase, row.canonical) for row in rows]


def move_knowledge(edit: Editor, old: str, new: str, merge: bool) -> None:
    """Give all that is known of a label to another. In a merge, the one that stays keeps its own settings."""
    if phrases := take_phrases(edit, old):
        put_phrases(edit, new, phrases)
    if source := edit.ledger.get("slot", old):
        edit.ledger.put("slot", old, None)
        if not merge:
            put_slot(edit, new, **said_of_slot(source))
    if edit.ledger.get("off_topic", old):
        edit.ledger.put("off_topic", old, None)
        if not merge:
            put_off_topic(edit, new, True)
    for row in edit.db.execute(select(tables.signatures)).all():
        if row.id == old:
            edit.ledger.put("signature", old, None)
            put_signature(edit, new, _merged(get_signature(edit, new), load_signature(row.signature)))
        elif old in json.loads(row.slots):
            put_signature(edit, row.id, load_signature(row.signature).relabelled({old: new}))
    for row in edit.db.execute(select(tables.phrasings)).all():
        if old in (row.label, *json.loads(row.slots)):
            edit.ledger.put("phrasing", row.id, None)
            put_phrasing(edit, new if row.label == old else row.label, rename_slots(row.template, {old: new}))
    for row in edit.db.execute(select(tables.rules)).all():
        if old in json.loads(row.slots):
            put_rule(edit, row.id, rename_slots(row.template, {old: new}))


def _merged(kept: Signature, other: Signature) -> Signature:
    """The intent that stays takes the other's slots too, unless it is a tool, whose schema has no place for them."""
    if kept == Signature() or kept.tool:
        return kept if kept.tool else other
    return kept.taking([*kept.by_slot, *other.by_slot], None)


def unlisted(db: Connection, slot: str, texts: Iterable[str]) -> list[str]:
    """Those of a slot's example values that are not among its listed phrases too."""
    table, wanted = tables.phrases.c, list(texts)
    query = select(table.phrase).where(table.label == slot)
    listed = {text for chunk in chunks(map(fold, wanted)) for text in db.scalars(query.where(table.folded.in_(chunk)))}
    return [text for text in wanted if text not in listed]


def _template(edit: Editor, template: str) -> str:
    """The checked template, with today's names for its slots."""
    template = check_template(template)
    renamed = {slot: name for slot in template_slots(template) if (name := edit.label(slot)) != slot}
    return rename_slots(template, renamed) if renamed else template


def _label(edit: Editor, label: str, prefix: str) -> str:
    if not check_label(label).startswith(prefix):
        kind, lacks = ("an intent", "values, type or pattern") if prefix == SLOT else ("a slot", "phrasings or topic")
        raise WorkspaceError(f"{label} is {kind}, so it has no {lacks}. Name a label that starts with {prefix}.")
    return edit.label(label)
