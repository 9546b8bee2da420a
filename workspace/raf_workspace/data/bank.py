"""The workspace's bank: its scenarios, and all that is known of their labels."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter

from sqlalchemy import Connection, select

from raf_core.data.bank import DEFAULT_LOCALE, Bank, build_bank
from raf_core.data.examples import Example
from raf_core.data.frames import SLOT
from raf_core.data.slot_settings import PLAIN_SLOT
from raf_core.data.slots import SlotSpec
from raf_workspace.data.labels import read_values
from raf_workspace.storage.counts import checksum_of
from raf_workspace.storage.knowledge import LOCALE
from raf_workspace.storage.ledger import rows_at
from raf_workspace.storage.rows import load_signature
from raf_workspace.storage.store import Store, current_revision
from raf_workspace.storage.tables import knowledge_counts, label_counts, phrases, scenario_counts, shapes, value_counts


def read_bank(
    store: Store,
    domains: Sequence[str] | None = None,
    *,
    every_split: bool = False,
    snapshot: tuple[int, Sequence[Example]] | None = None,
) -> Bank:
    """The authored scenarios and those of train rows; with ``every_split``, those of eval and test rows too.

    ``snapshot`` is a revision and the train rows to use. Without it this is today's bank, and reads no example.
    """
    with store.read() as db:
        revision, train = snapshot or (current_revision(db), ())
        labels = sorted(rows_at(db, "label", revision), key=lambda row: row["id"])
        values = {row["id"]: handmade for row in labels if (handmade := json.loads(row["example_values"]))}
        slots = _read_slots(store, db, revision, values)
        phrasings = [(row["label"], row["template"]) for row in rows_at(db, "phrasing", revision)]
        foreign = set() if domains is None else _only_elsewhere(db, domains)
        off_topic = [row["id"] for row in rows_at(db, "off_topic", revision)]
        rules = {row["id"]: row["template"] for row in rows_at(db, "rule", revision)}
        locale = next((row["value"] for row in rows_at(db, "setting", revision, id=[LOCALE])), DEFAULT_LOCALE)
        signatures = {row["id"]: load_signature(row["signature"]) for row in rows_at(db, "signature", revision)}
        authored = {row["shape_id"] for row in rows_at(db, "scenario", revision, domain=domains)}
        if snapshot is None:
            shape_ids = _todays_shapes(db, domains, every_split)
            for label in db.scalars(select(value_counts.c.label).distinct()).all():
                if common := [text for text, _ in read_values(db, label, domains)]:
                    values[label] = [*values.get(label, ()), *common]
        else:
            held_out = rows_at(db, "example", revision, split=("eval", "test"), domain=domains) if every_split else ()
            shape_ids = {row["shape_id"] for row in held_out}
        shape_ids |= authored
        scenarios = [row.scenario for row in db.execute(select(shapes.c.id, shapes.c.scenario)) if row.id in shape_ids]
    descriptions = {row["id"]: row["description"] for row in labels if row["description"]}
    return build_bank(
        train,
        scenarios,
        descriptions,
        values,
        slots=slots,
        phrasings=[phrasing for phrasing in phrasings if phrasing[0] not in foreign],
        off_topic=off_topic,
        rules=rules,
        locale=locale,
        signatures={intent: each for intent, each in signatures.items() if intent not in foreign},
    )


def _read_slots(
    store: Store, db: Connection, revision: int, example_values: Mapping[str, Sequence[str]]
) -> dict[str, SlotSpec]:
    """A slot that has not changed is the same object as last time, so neither it nor its matcher is made again."""
    settings = {row["id"]: {name: row[name] for name in PLAIN_SLOT} for row in rows_at(db, "slot", revision)}
    then: defaultdict[str, list[tuple[str, str, str]]] | None = None
    if revision == current_revision(db):
        checksums = {row.label: row.checksum for row in db.execute(select(knowledge_counts)) if row.phrases}
    else:
        then = defaultdict(list)
        for row in rows_at(db, "value", revision):
            then[row["label"]].append((row["id"], row["phrase"], row["canonical"]))
        checksums = {label: sum(checksum_of(id) for id, _, _ in listed) for label, listed in then.items()}
    kept, specs = store.memo.get("slots", {}), {}
    for label in {*settings, *checksums, *(label for label in example_values if label.startswith(SLOT))}:
        setting, described = settings.get(label, PLAIN_SLOT), example_values.get(label, [])
        key = (label, tuple(setting.values()), tuple(described), checksums.get(label))
        if key not in kept:
            today = select(phrases.c.id, phrases.c.phrase, phrases.c.canonical).where(phrases.c.label == label)
            listed = db.execute(today).all() if then is None else then[label]
            specs[key] = SlotSpec(**setting, phrases=_canonical_values(described, listed))
        else:
            specs[key] = kept[key]
    store.memo["slots"] = specs
    return {key[0]: spec for key, spec in specs.items()}


def _canonical_values(described: Sequence[str], listed: Iterable[Sequence[str]]) -> dict[str, str]:
    """Example values first, then in the order of the ids, so that the first few are a fair sample of a catalog.

    A phrase that two canonical values share has the empty one: it tells the slot, but resolves to nothing.
    """
    canonical: dict[str, str] = {}
    for _, phrase, value in sorted(listed, key=itemgetter(0)):
        canonical[phrase] = "" if phrase in canonical else value
    return {text: text for text in described} | canonical


def _only_elsewhere(db: Connection, domains: Sequence[str]) -> set[str]:
    """The labels that other domains use, and these do not."""
    used = select(label_counts.c.label)
    return set(db.scalars(used.except_(used.where(label_counts.c.domain.in_(domains)))))


def _todays_shapes(db: Connection, domains: Sequence[str] | None, every_split: bool) -> set[int]:
    counts = scenario_counts.c
    query = select(counts.shape_id) if every_split else select(counts.shape_id).where(counts.train > 0)
    return set(db.scalars(query if domains is None else query.where(counts.domain.in_(domains))))
