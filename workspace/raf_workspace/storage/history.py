"""The list of changes, what each did, and undoing any of them."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from sqlalchemy import Connection, func, select, update

from raf_core.data.examples import Example
from raf_core.data.slot_settings import PLAIN_SLOT
from raf_core.errors import KnowledgeError
from raf_core.wording import quoted
from raf_workspace.errors import Conflict, NotFound
from raf_workspace.storage.editor import Editor, editing
from raf_workspace.storage.ledger import Change
from raf_workspace.storage.obstacles import Obstacle, Pair, find_obstacles, row_id
from raf_workspace.storage.rows import Page, Row, chunks, load_signature, number, stored_example
from raf_workspace.storage.store import Store
from raf_workspace.storage.tables import CONTENT, changes, examples, past


@dataclass(frozen=True)
class Edit:
    """What a change did to one thing. ``before`` is None if it was added, and ``after`` if it was removed.

    They are ``Example``s for the kind ``example``, and dicts for the others: a ``scenario`` has ``scenario`` and
    ``domain``; a ``label`` has ``description`` and ``values``; a ``pin`` has ``pinned``; an ``extra`` has
    ``domain``, ``format`` and ``item``; a ``value`` has ``slot``, ``phrase`` and ``canonical``; a ``slot`` has
    its settings; a ``phrasing`` has ``intent`` and ``template``; a ``rule`` has ``template``; a ``setting`` has
    ``value``; ``off_topic`` and ``signature`` have those keys.
    """

    kind: str
    name: str
    before: Example | dict[str, Any] | None
    after: Example | dict[str, Any] | None


def list_changes(
    store: Store,
    *,
    after: int = 0,
    until: int | None = None,
    source: str | None = None,
    author: str | None = None,
    test_rows: bool = False,
    offset: int = 0,
    limit: int = 50,
) -> Page[Change]:
    """The changes from revision ``after`` to ``until``, newest first; with ``test_rows``, only those to test rows."""
    query = select(changes).where(changes.c.id > after)
    query = query if until is None else query.where(changes.c.id <= until)
    query = query if source is None else query.where(changes.c.source == source)
    query = query if author is None else query.where(changes.c.author == author)
    query = query.where(changes.c.test_rows > 0) if test_rows else query
    with store.read() as db:
        rows = db.execute(query.order_by(changes.c.id.desc()).offset(offset).limit(limit)).mappings().all()
        total = db.scalar(select(func.count()).select_from(query.subquery())) or 0
    return Page([Change.from_row(row) for row in rows], total)


def list_authors(store: Store) -> list[str]:
    """Everyone who has made a change, sorted."""
    with store.read() as db:
        return sorted(filter(None, db.scalars(select(changes.c.author).distinct())))


def get_change(store: Store, id: str) -> Change:
    with store.read() as db:
        return _get(db, id)


def change_edits(store: Store, id: str, *, offset: int = 0, limit: int = 50) -> Page[Edit]:
    """A page of what a change did, each thing with its before and after."""
    with store.read() as db:
        change = _get(db, id)
        page = islice(change_pairs(db, int(change.id)), offset, offset + limit)
        edits = [
            Edit(kind, _name(db, kind, old or new), _shown(kind, old), _shown(kind, new)) for kind, old, new in page
        ]
    return Page(edits, change.added + change.changed + change.removed)


def edits_since(store: Store, revision: int) -> int:
    with store.read() as db:
        return count_edits(db, revision)


def count_edits(db: Connection, after: int) -> int:
    """How many changes since a revision would matter to a run. A change and its undo cancel out."""
    standing: set[int] = set()
    origins: dict[int, int] = {}
    for row in db.execute(select(changes).where(changes.c.id > after, changes.c.affects_runs).order_by(changes.c.id)):
        origins[row.id] = row.id if row.undoes is None else origins.get(row.undoes, row.undoes)
        standing ^= {origins[row.id]}
    return len(standing)


def undo(store: Store, id: str | None = None) -> Change:
    """Take back any change, by a new one. Raises ``Conflict`` if later changes have built on it.

    With no ``id`` it is the newest edit that still stands, so that repeated calls walk back through the history.
    """
    standing = select(func.max(changes.c.id)).where(changes.c.undoes.is_(None), changes.c.undone_by.is_(None))
    with editing(store, "") as edit:
        if id is None and (id := edit.db.scalar(standing)) is None:
            raise NotFound("There is nothing to undo.")
        _undo(edit, _get(edit.db, str(id)))
        try:
            edit.save()
        except KnowledgeError as error:
            raise Conflict(f"Change {id} cannot be undone. {error}") from None
    assert edit.change is not None
    return edit.change


def _undo(edit: Editor, change: Change) -> None:
    db = edit.db
    if change.undone_by:
        raise Conflict(f"Change {change.id} was already undone, by change {change.undone_by}.")
    if not (pairs := list(change_pairs(db, int(change.id)))):
        raise Conflict(
            f"Change {change.id} ({change.summary}) cannot be undone, since it kept no rows. "
            "If it restored a backup, go back by restoring the copy that it left in backups/."
        )
    for obstacle in find_obstacles(edit.ledger, int(change.id), pairs):
        raise _refusal(db, change, obstacle)
    for kind, before, after in pairs:
        edit.ledger.put(kind, row_id(before, after), before)
    renamed = select(changes.c.old_label, changes.c.new_label).where(changes.c.id == int(change.id))
    edit.new_label, edit.old_label = db.execute(renamed).one()
    verb, _, rest = change.summary.partition(": ")
    edit.summary = f"{'Redo' if verb == 'Undo' else 'Undo'}: {rest}" if change.undoes else f"Undo: {change.summary}"
    edit.undoes = int(change.id)
    # Undoing an undo makes the first change stand again, and so on down the chain.
    link: int | None = int(change.id)
    undone = True
    while link is not None:
        db.execute(update(changes).where(changes.c.id == link).values(undone_by=edit.revision if undone else None))
        link, undone = db.scalar(select(changes.c.undoes).where(changes.c.id == link)), not undone


def _get(db: Connection, id: str) -> Change:
    row = db.execute(select(changes).where(changes.c.id == number(id))).mappings().first()
    if row is None:
        raise NotFound(f"There is no change {id}. The history lists them.")
    return Change.from_row(row)


def change_pairs(db: Connection, revision: int) -> Iterator[Pair]:
    """(kind, before, after) for each row that a change wrote or removed, read only as far as it is needed."""
    entries = select(past.c.key, past.c.content)
    for kind in reversed(CONTENT):
        # Adding nothing to a column keeps SQLite off its index, and so on the narrower one.
        retired = entries.where(past.c.kind.concat("") == kind, past.c.until == revision)
        by_key = entries.where(past.c.kind == kind, past.c.until + 0 == revision)
        written: set[str] = set()
        for chunk in chunks(_written(db, kind, revision), 200):
            keys = [str(row["id"]) for row in chunk]
            befores = {row.key: row.content for row in db.execute(by_key.where(past.c.key.in_(keys)))}
            written.update(keys)
            yield from ((kind, befores.get(key), row) for key, row in zip(keys, chunk, strict=True))
        with db.execute(retired.order_by(past.c.id)) as rows:
            yield from ((kind, row.content, None) for row in rows if row.key not in written)


def _written(db: Connection, kind: str, revision: int) -> Iterator[Row]:
    table = CONTENT[kind]
    columns = [column for column in table.c if column.name != "revision"]
    with db.execute(select(*columns).where(table.c.revision == revision).order_by(table.c.id)) as rows:
        yield from map(dict, rows.mappings())
    replaced = select(past.c.content).where(past.c.kind.concat("") == kind, past.c.since == revision)
    with db.execute(replaced.order_by(past.c.id)) as rows:
        yield from rows.scalars()


def _refusal(db: Connection, change: Change, obstacle: Obstacle) -> Conflict:
    nouns = {"off_topic": "intent", "signature": "slots of", "value": "values of", "phrasing": "phrasings of"}
    noun = nouns.get(obstacle.kind, obstacle.kind)
    deed = f"has since {obstacle.deed} the {noun} {quoted(_name(db, obstacle.kind, obstacle.row))}"
    if obstacle.change is None:
        return Conflict(f"Change {change.id} cannot be undone, because an upgrade of the workspace {deed}.")
    later = _get(db, str(obstacle.change))
    return Conflict(
        f"Change {change.id} cannot be undone, because change {later.id} ({later.summary}) {deed}. "
        f"Undo change {later.id} first."
    )


def _name(db: Connection, kind: str, row: Row | None) -> str:
    assert row is not None
    if kind == "pin":
        return db.scalar(select(examples.c.text).where(examples.c.id == row["id"])) or f"example {row['id']}"
    columns = {"example": "text", "scenario": "scenario", "extra": "format", "value": "label", "phrasing": "label"}
    return str(row[columns.get(kind, "id")])


def _shown(kind: str, row: Row | None) -> Example | dict[str, Any] | None:
    if row is None:
        return None
    if kind == "example":
        return stored_example(row)
    if kind == "scenario":
        return {"scenario": row["scenario"], "domain": row["domain"]}
    if kind == "label":
        return {"description": row["description"], "values": json.loads(row["example_values"])}
    if kind == "extra":
        return {"domain": row["domain"], "format": row["format"], "item": json.loads(row["item"])}
    if kind == "value":
        return {"slot": row["label"], "phrase": row["phrase"], "canonical": row["canonical"]}
    if kind == "phrasing":
        return {"intent": row["label"], "template": row["template"]}
    if kind == "slot":
        return {name: row[name] for name in PLAIN_SLOT}
    if kind == "signature":
        return {kind: load_signature(row[kind]).to_dict()}
    if kind in ("rule", "setting"):
        return {name: row[name] for name in ("template", "value") if name in row}
    return {"pinned" if kind == "pin" else kind: True}
