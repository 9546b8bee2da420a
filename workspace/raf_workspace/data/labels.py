"""Intents and slots: their descriptions and example values, and renaming or merging them."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

from sqlalchemy import Connection, func, select

from raf_core.data.bank import VALUES_PER_SLOT
from raf_core.data.descriptions import automatic_description
from raf_core.data.frames import INTENT, SLOT, Frame, check_label, relabel
from raf_core.data.notation import read_scenario
from raf_core.data.proposals import relabelled
from raf_core.data.signatures import Signature
from raf_core.data.slot_settings import PLAIN_SLOT
from raf_core.wording import plural, quoted
from raf_workspace.data.examples import ExampleFilter, read_examples, read_matching
from raf_workspace.errors import Conflict, NotFound, WorkspaceError
from raf_workspace.storage import tables
from raf_workspace.storage.counts import labels_in
from raf_workspace.storage.editor import Editor, editing
from raf_workspace.storage.knowledge import move_knowledge, take_phrases, unlisted
from raf_workspace.storage.ledger import Change
from raf_workspace.storage.rows import fold, load_signature, to_json
from raf_workspace.storage.shapes import shapes_with
from raf_workspace.storage.store import Store
from raf_workspace.storage.tables import label_counts, labels, scenarios, value_counts


@dataclass(frozen=True)
class LabelInfo:
    """A label with its handmade ``description`` and ``values``, and how many examples of each split use it.

    ``authored`` counts the authored scenarios that use it, and ``phrasings`` the phrasings and rules of or with it.
    ``phrases`` counts all that a slot lists, its example ``values`` included. ``version`` is for ``set_label``.
    An intent has a ``signature``, and a slot is ``taken_by`` the intents whose signatures have it.
    """

    label: str
    description: str = ""
    values: tuple[str, ...] = ()
    train: int = 0
    eval: int = 0
    test: int = 0
    authored: int = 0
    version: int = 0
    type: str = "text"
    closed: bool = False
    pattern: str = ""
    off_topic: bool = False
    phrases: int = 0
    phrasings: int = 0
    min: float | None = None
    max: float | None = None
    prefer: str = "auto"
    signature: Signature = Signature()  # noqa: RUF009 (it is frozen)
    taken_by: tuple[str, ...] = ()

    @property
    def settings(self) -> dict[str, Any]:
        """A slot's type and the rest of what ``set_slot`` sets."""
        return {name: getattr(self, name) for name in PLAIN_SLOT}

    @property
    def automatic(self) -> str:
        return automatic_description(self.label)

    @property
    def examples(self) -> int:
        return self.train + self.eval + self.test

    @property
    def is_only_declared(self) -> bool:
        """Whether someone named it, and no example or scenario uses it."""
        return bool(self.version) and not (self.examples or self.authored or self.taken_by)

    @property
    def is_intent(self) -> bool:
        return self.label.startswith(INTENT)


def list_labels(store: Store, *, domain: str | None = None, search: str = "") -> list[LabelInfo]:
    """Every label that is used or declared, sorted. One that nothing uses yet belongs to every domain."""
    with store.read() as db:
        infos = read_labels(db, domain).values()
    piece = fold(search)
    return [info for info in infos if not piece or piece in fold(f"{info.label} {info.automatic} {info.description}")]


def get_label(store: Store, label: str) -> LabelInfo:
    with store.read() as db:
        return _get(read_labels(db), label)


def label_info(store: Store, label: str) -> LabelInfo:
    """Like ``get_label``, but gives an empty ``LabelInfo`` for a label that does not exist."""
    with store.read() as db:
        return read_labels(db).get(label, LabelInfo(label))


def common_values(store: Store, label: str, limit: int = VALUES_PER_SLOT) -> list[tuple[str, int]]:
    """The commonest texts of a slot in train rows, each with its count."""
    with store.read() as db:
        return read_values(db, label, None, limit)


def set_label(
    store: Store,
    label: str,
    *,
    description: str | None = None,
    values: Iterable[str] | None = None,
    version: int | None = None,
) -> Change | None:
    """Declare a label, and set its handmade description or example values. An empty description is the automatic one.

    With the ``version`` that was read, this raises ``StaleEdit`` if the label has been edited since.
    """
    verb = "Describe" if description else "Add the label" if description is None and values is None else "Edit"
    with editing(store, f"{verb} {label}") as edit:
        edit.set_label(label, description, values, version)
    return edit.change


def remove_label(store: Store, label: str) -> Change | None:
    """Remove a label with its description, values and settings. Raises ``Conflict`` while anything uses it."""
    with editing(store, f"Remove the label {label}") as edit:
        info = _get(read_labels(edit.db), label)
        rules = sum(label in labels_in("rule", row) for row in edit.ledger.rows("rule"))
        users = {"example": info.examples, "scenario": info.authored, "phrasing": info.phrasings - rules, "rule": rules}
        for noun, uses in (users | {"intent": len(info.taken_by)}).items():
            if uses:
                raise Conflict(
                    f"{label} is used by {plural(uses, noun)}. Change those first, or merge it into another label."
                )
        take_phrases(edit, label)
        for kind in ("label", "slot", "off_topic", "signature"):
            edit.ledger.put(kind, label, None)
        edit.old_label = label
    return edit.change


def rename_label(store: Store, old: str, new: str, merge: bool = False) -> Change | None:
    """Rename a label wherever it is used, as one step. ``merge`` allows a name that is taken.

    Examples that become equal are merged. The label that stays keeps its settings, and its description if it has one.
    """
    with editing(store, "") as edit:
        rename_in(edit, old, new, merge)
    return edit.change


def rename_in(edit: Editor, old: str, new: str, merge: bool = False) -> None:
    """``rename_label`` inside an ``editing`` block, whose summary it sets."""
    if check_label(new)[:3] != check_label(old)[:3]:
        raise WorkspaceError(f"An intent and a slot cannot trade places. Start the new name of {old} with {old[:3]}.")
    old, new = edit.label(old), edit.label(new) if merge else new
    known = read_labels(edit.db)
    source = _get(known, old)
    if old == new:
        return
    if new in known and not merge:
        raise Conflict(f"There is already a label {new}. Merge {old} into it, or choose another name.")
    edit.summary = f"Merge {old} into {new}" if new in known else f"Rename {old} to {new}"
    # All that follows is read from today's rows, and the new name is meant even if it was renamed away before.
    edit.old_label, edit.new_label, edit.renames = old, new, []
    _rewrite(edit, old, new)
    move_knowledge(edit, old, new, merge=new in known)
    if source.version:
        target = known.get(new, LabelInfo(new))
        edit.set_label(new, target.description or source.description, [*target.values, *source.values])
        edit.ledger.put("label", old, None)


def typed_label(name: str, prefix: str, known: Iterable[str]) -> str:
    """The label that someone means by a typed name, where ``prefix`` says whether an intent or a slot is wanted.

    The name may have its prefix, in any case. One that differs from a known label only in case, spaces, underscores
    and hyphens is that label: *get weather* is ``GET_WEATHER``.
    """
    name = name.strip()
    if (given := name[:3].upper()) in (INTENT, SLOT):
        if given != prefix:
            kinds = {INTENT: "an intent", SLOT: "a slot"}
            raise WorkspaceError(f"{quoted(name)} names {kinds[given]}, but {kinds[prefix]} is needed here.")
        name = name[3:].strip()
    return _spelling(check_label(prefix + name), known)


def match_labels(frame: Frame, known: Iterable[str]) -> Frame:
    """A typed frame or scenario, with each label read as ``typed_label`` reads it."""
    names: dict[str, str] = {}
    spellings = list(known)
    for label in (node.label for node in frame.walk()):
        names[label] = label if label in spellings else typed_label(label[3:], label[:3], spellings)
        spellings.append(names[label])
    return relabel(frame, names)


def resolve_label(store: Store, name: str, prefix: str) -> str:
    """``typed_label`` among the workspace's labels."""
    with store.read() as db:
        return typed_label(name, prefix, read_labels(db))


def nearest_label(label: str, known: Iterable[str]) -> str | None:
    """The known label that this one may be a typo of."""
    spellings = {name.casefold(): name for name in known}
    return next((spellings[near] for near in get_close_matches(label.casefold(), spellings, n=1, cutoff=0.75)), None)


def new_label_remark(store: Store, label: str) -> str | None:
    """What to tell someone who is about to make a label by naming it; None if it exists."""
    if label in (known := [info.label for info in list_labels(store)]):
        return None
    near = nearest_label(label, known)
    return f"{label} is a new label." + (f" If you meant {near}, undo this." if near else "")


def read_labels(db: Connection, domain: str | None = None) -> dict[str, LabelInfo]:
    counts = label_counts.c
    sums = select(counts.label, *(func.sum(counts[name]).label(name) for name in ("train", "eval", "test", "authored")))
    infos = {row.label: LabelInfo(**row._asdict()) for row in db.execute(sums.group_by(counts.label))}
    elsewhere: set[str] = set()
    if domain is not None:
        here = db.execute(sums.where(counts.domain == domain).group_by(counts.label))
        used, infos = set(infos), {row.label: LabelInfo(**row._asdict()) for row in here}
        elsewhere = used - set(infos)
    said: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for row in db.execute(select(tables.knowledge_counts)):
        said[row.label].update(phrases=row.phrases, phrasings=row.phrasings)
    for row in db.execute(select(tables.slots)):
        said[row.id].update({name: getattr(row, name) for name in PLAIN_SLOT})
    for row in db.execute(select(tables.off_topic)):
        said[row.id].update(off_topic=True)
    for row in db.execute(select(tables.signatures)):
        said[row.id].update(signature=(signature := load_signature(row.signature)))
        for slot in signature.by_slot:
            said[slot].update(taken_by=(*said[slot].get("taken_by", ()), row.id))
    elsewhere -= {slot for slot in elsewhere if not elsewhere.issuperset(said.get(slot, {}).get("taken_by", ()))}
    for row in db.execute(select(labels)).all():
        values, listed = tuple(json.loads(row.example_values)), said[row.id].get("phrases", 0)
        phrases = listed + len(unlisted(db, row.id, values) if listed else values)
        said[row.id].update(description=row.description, values=values, version=row.revision, phrases=phrases)
    for label in said.keys() - elsewhere:
        infos[label] = replace(infos.get(label, LabelInfo(label)), **said[label])
    return dict(sorted(infos.items()))


def read_values(
    db: Connection, label: str, domains: Iterable[str] | None, limit: int = VALUES_PER_SLOT
) -> list[tuple[str, int]]:
    values = value_counts.c
    total = func.sum(values.train)
    query = select(values.value, total).where(values.label == label).group_by(values.value)
    query = query if domains is None else query.where(values.domain.in_(domains))
    return [(value, count) for value, count in db.execute(query.order_by(total.desc(), values.value).limit(limit))]


def _spelling(label: str, known: Iterable[str]) -> str:
    def letters(name: str) -> str:
        return re.sub(r"[ _-]", "", fold(name))

    alike = [name for name in known if letters(name) == letters(label)]
    return min(alike, key=lambda name: (name != label, fold(name) != fold(label), name), default=label)


def _get(known: dict[str, LabelInfo], label: str) -> LabelInfo:
    if label not in known:
        near = nearest_label(label, known)
        advice = f"Did you mean {near}?" if near else "Look for it in the list of labels."
        raise NotFound(f"There is no label {label}. {advice}")
    return known[label]


def _rewrite(edit: Editor, old: str, new: str) -> None:
    # A context or a proposal may name a label that the example's frame does not.
    named = select(tables.examples.c.id).where(func.instr(tables.examples.c.meta, to_json(old)) > 0)
    users = [*read_matching(edit.db, ExampleFilter(label=old)), *read_examples(edit.db, edit.db.scalars(named).all())]
    edit.update(relabelled(example, {old: new}) for example in users)
    for row in edit.db.execute(select(scenarios).where(scenarios.c.shape_id.in_(shapes_with(old)))).all():
        edit.ledger.put("scenario", row.id, None)
        edit.add_scenario(relabel(read_scenario(row.scenario), {old: new}).scenario, row.domain)
