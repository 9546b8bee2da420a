"""All that a workspace holds, in the form that the formats write."""

from __future__ import annotations

import json
from collections.abc import Iterable

from sqlalchemy import Connection, select

from raf_core.data.examples import Example
from raf_core.data.signatures import Signature
from raf_core.data.slots import SlotSpec
from raf_core.formats.contents import Contents
from raf_workspace.data.examples import ExampleFilter, read_matching
from raf_workspace.data.labels import LabelInfo, read_labels
from raf_workspace.data.locales import read_locale
from raf_workspace.data.rules import read_rules
from raf_workspace.storage import tables
from raf_workspace.storage.store import Store


def read_contents(store: Store, *, split: str | None = None, domain: str | None = None) -> Contents:
    """All that the workspace, or one domain of it, holds today."""
    with store.read() as db:
        examples: list[Example] = list(read_matching(db, ExampleFilter(split=split, domain=domain)))
        authored = [(row.scenario, row.domain) for row in db.execute(select(tables.scenarios))]
        extras = db.execute(select(tables.extras).order_by(tables.extras.c.position)).all()
        labels = read_labels(db, domain).values()
        slots, shared_phrases = _read_slots(db, labels)
        rules, locale = read_rules(db), read_locale(db)
        phrasings = [(row.label, row.template) for row in db.execute(select(tables.phrasings))]
    shown = {info.label for info in labels}
    return Contents(
        examples,
        sorted(entry for entry in authored if domain in (None, entry[1])),
        # An empty description is what carries a label that nothing uses yet.
        {info.label: info.description for info in labels if info.description or info.is_only_declared},
        {info.label: info.values for info in labels if info.values},
        [(row.domain, row.format, json.loads(row.item)) for row in extras if domain in (None, row.domain)],
        slots=slots,
        shared_phrases=shared_phrases,
        phrasings=sorted(phrasing for phrasing in phrasings if phrasing[0] in shown),
        off_topic=[info.label for info in labels if info.off_topic],
        rules=rules,
        locale=locale,
        signatures={info.label: info.signature for info in labels if info.signature != Signature()},
    )


def _read_slots(db: Connection, labels: Iterable[LabelInfo]) -> tuple[dict[str, SlotSpec], list[tuple[str, str, str]]]:
    """Each slot's settings and phrases, and the further canonical values of the phrases that have several."""
    slots, shared, table = {}, [], tables.phrases.c
    query = select(table.phrase, table.canonical).order_by(table.canonical, table.phrase)
    for info in labels:
        phrases: dict[str, str] = {}
        for phrase, canonical in db.execute(query.where(table.label == info.label)) if info.phrases else ():
            if phrases.setdefault(phrase, canonical) != canonical:
                shared.append((info.label, phrase, canonical))
        if (spec := SlotSpec(**info.settings, phrases=phrases)) != SlotSpec():
            slots[info.label] = spec
    return slots, shared
