"""``editing``, the one way to change a workspace's content. Any mix of edits in it is one undoable step."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from sqlalchemy import Connection, select

from raf_core.data.editing import drop_stale_values
from raf_core.data.examples import DEFAULT_DOMAIN, Example, check_domain, check_text, make_example
from raf_core.data.frames import Frame, check_label, relabel
from raf_core.data.limits import MAX_COUNT
from raf_core.data.notation import read_scenario
from raf_core.data.proposals import LABELLED_BY, unmarked
from raf_core.errors import FrameError
from raf_core.progress import OnProgress, ignore_progress
from raf_core.wording import plural, quoted
from raf_workspace.errors import HeldOut, NotFound, StaleEdit, WorkspaceError
from raf_workspace.storage import tables
from raf_workspace.storage.leaks import find_leaks, held_out_twins
from raf_workspace.storage.ledger import Change, Ledger, next_id
from raf_workspace.storage.merging import merge_stale, stale_example
from raf_workspace.storage.renames import label_exists, name_today, renames_after
from raf_workspace.storage.rows import ORIGINS, Row, StoredExample, chunks, example_row, number, stored_example, to_json
from raf_workspace.storage.rule_uses import check_rule_uses
from raf_workspace.storage.shapes import shape_ids
from raf_workspace.storage.store import Store


class Editor:
    """Edits inside one transaction, ``db``. They are written by ``save``, which ``editing`` ends with.

    ``revision`` is the id that the change will have, if anything changes. ``summary`` may be set until the end.
    ``seen`` is the revision that the edits were planned on, if that is known; see ``Store.as_seen``.
    """

    def __init__(self, store: Store, db: Connection, summary: str, on_progress: OnProgress) -> None:
        self.db, self.summary, self.seen = db, summary, store.seen
        self._store, self._on_progress, self.is_saved = store, on_progress, False
        self.ledger = Ledger(db)
        self.revision = self.ledger.revision
        self.change: Change | None = None
        self.undoes: int | None = None
        self.old_label: str | None = None
        self.new_label: str | None = None
        self.renames = [] if store.seen is None else renames_after(db, store.seen)
        self.held_out: list[HeldOut] = []  # Why each example that was kept out of train was kept out.
        self._next_id = next_id(db, "examples")
        self._owners: dict[str, int | None] = {}  # The example with each identity, after the edits so far.

    def label(self, label: str) -> str:
        """Today's name for a label that was chosen at the revision ``seen``."""
        if (name := name_today(self.db, label, self.renames)) is None:
            raise _removed(label)
        return name

    def add(
        self, examples: Example | Iterable[Example], origin: str = "typed", draft_confidence: float | None = None
    ) -> list[str]:
        """Add the examples that are not there yet, and return their ids. A held-out text is not added to train."""
        rows = [self._row(example) for example in _listed(examples)]
        twins = held_out_twins(self.db, (row for row, _ in rows))
        self.held_out += (HeldOut(row["text"], *twins[row["identity"]]) for row, _ in rows if row["identity"] in twins)
        return self.add_rows([entry for entry in rows if entry[0]["identity"] not in twins], origin, draft_confidence)

    def add_rows(
        self, rows: Sequence[tuple[Row, Frame | None]], origin: str, draft_confidence: float | None = None
    ) -> list[str]:
        """``add`` for examples that have passed its checks and are turned into rows, each with its frame."""
        self._prepare(rows)
        added = []
        for row, _ in rows:
            if self._owners[row["identity"]] is None:
                row |= _origin(row, origin, draft_confidence)
                self._owners[row["identity"]] = row["id"] = self._next_id
                self.ledger.put("example", self._next_id, row, is_new=True)
                added.append(str(self._next_id))
                self._next_id += 1
        return added

    def update(
        self,
        examples: Example | Iterable[Example],
        origin: str | None = None,
        draft_confidence: float | None = None,
        *,
        keep_origin: bool = False,
    ) -> None:
        """Replace the examples with these ids. One that becomes equal to another is merged into it.

        Of a stale copy, only the parts that it changed are written. ``origin`` is for the frames that change.
        """
        edited = list({example.id: example for example in _listed(examples)}.values())
        olds = self._current(edited, merging=True)
        rows = [
            self._row(
                merge_stale(self.db, new, old) if isinstance(new, StoredExample) and self._is_stale(new) else new, old
            )
            for new, old in zip(edited, olds, strict=True)
        ]
        for old, (row, frame) in zip(olds, rows, strict=True):
            row |= {name: old[name] for name in ("origin", "draft_confidence")}
            if row["frame"] != old["frame"] and not (self.old_label or keep_origin):
                if origin != "model" and row["meta"]:
                    row["meta"] = to_json(meta) if (meta := unmarked(json.loads(row["meta"]))) else None
                if origin or not frame or not old["frame"]:
                    row |= _origin(row, origin or "typed", draft_confidence)
                elif old["origin"] in ("accepted", "model"):
                    row["origin"] = "corrected"
        self.replace_rows(olds, rows)

    def replace_rows(self, olds: Sequence[Row], rows: Sequence[tuple[Row, Frame | None]]) -> None:
        """``update`` for today's rows and their checked replacements."""
        self._prepare(rows)
        self._owners.update((old["identity"], None) for old in olds)
        # An example that keeps its identity goes first, so that it is never the one merged away.
        pairs = sorted(zip(olds, rows, strict=True), key=lambda pair: pair[0]["identity"] != pair[1][0]["identity"])
        for old, (row, _) in pairs:
            if (twin := self._owners[row["identity"]]) is None:
                self._owners[row["identity"]] = row["id"] = old["id"]
                self.ledger.put("example", old["id"], row)
            else:
                self._merge(old["id"], row, twin)

    def delete(self, examples: Iterable[Example | str]) -> None:
        """Delete examples, or the examples with these ids. One that is deleted already is passed over."""
        doomed = [(example, _number(example)) for example in examples]
        self.ledger.load("example", (id for _, id in doomed))
        remaining = [one for one, id in doomed if not 0 < id < self._next_id or self.ledger.get("example", id)]
        for old in self._current(remaining):
            self._owners[old["identity"]] = None
            self.ledger.put("example", old["id"], None)

    def pin(self, ids: Iterable[str], pinned: bool = True) -> None:
        """Mark examples as must-pass, or stop doing so."""
        for row in self._current(list(ids)):
            if pinned and row["frame"] is None:
                raise WorkspaceError(f"{quoted(row['text'])} has no frame to check. Annotate it before pinning it.")
            self.ledger.put("pin", row["id"], {"id": row["id"]} if pinned else None)

    def add_scenario(self, bracket: str, domain: str = DEFAULT_DOMAIN) -> bool:
        """Author a scenario in a domain; False if it was authored there already."""
        tree, domain = self._followed(read_scenario(bracket)), check_domain(domain)
        shape = shape_ids(self.db, [tree])[tree.scenario]
        id = f"{shape} {domain}"
        is_new = self.ledger.get("scenario", id) is None
        self.ledger.put("scenario", id, {"id": id, "scenario": tree.scenario, "domain": domain, "shape_id": shape})
        return is_new

    def set_label(
        self,
        label: str,
        description: str | None = None,
        values: Iterable[str] | None = None,
        version: int | None = None,
    ) -> None:
        """Declare a label, and set its handmade description and values, where given."""
        label = self.label(check_label(label))
        old = self.ledger.get("label", label)
        if version is not None and not old and not label_exists(self.db, label):
            raise _removed(label)
        if version is not None and version != self.ledger.version("label", label):
            raise StaleEdit(f"{label} was changed elsewhere after you opened it. Look at it again, then save.")
        row = dict(old or {"id": label, "description": "", "example_values": "[]"})
        if description is not None:
            row["description"] = _words(description, f"The description of {label}")
        if values is not None:
            kept = dict.fromkeys(_words(value, f"An example value of {label}") for value in values)
            row["example_values"] = to_json([value for value in kept if value])
        self.ledger.put("label", label, row)

    def label_values(self, label: str) -> list[str]:
        """A label's handmade example values, after the edits so far."""
        row = self.ledger.get("label", label)
        return json.loads(row["example_values"]) if row else []

    def save(self, *, refuse_leaks: bool = True) -> None:
        """Write the edits, and set ``change``. No edit may follow.

        A row that becomes held out takes the train rows with its text along. Putting a held-out text in train raises
        ``HeldOut``. Without ``refuse_leaks``, such a row is left out if it is new, and else joins the held-out one.
        Leaving a template without a rule that it uses raises ``KnowledgeError``.
        """
        check_rule_uses(self.ledger)
        olds, moved = [], []
        for leak in find_leaks(self.ledger, self.undoes):
            id, reason = leak.row["id"], HeldOut(leak.row["text"], str(leak.held["id"]), leak.held["split"])
            if self.undoes or (leak.is_entering and refuse_leaks):
                raise reason
            self.held_out.append(reason)
            if self.ledger.version("example", id):
                olds.append(old := self.ledger.get("example", id) or {})
                example = replace(stored_example(old), split=reason.split)
                moved.append((old | example_row(example), example.frame))
            else:
                self.ledger.put("example", id, None)
                self.ledger.put("pin", id, None)
        if moved:
            self.replace_rows(olds, moved)
            self.summary += f", holding out {plural(len(moved), 'train example')} with the same text too"
        heading = {name: getattr(self, name) for name in ("summary", "undoes", "old_label", "new_label")}
        heading |= {"source": self._store.source, "author": self._store.author}
        self.change, self.is_saved = self.ledger.commit(heading, self._on_progress), True

    def _followed(self, tree: Frame) -> Frame:
        return relabel(tree, {node.label: self.label(node.label) for node in tree.walk()}) if self.renames else tree

    def _row(self, example: Example, replaces: Row | None = None) -> tuple[Row, Frame | None]:
        checked = _checked(example)
        if checked.frame and self.renames:
            checked = replace(checked, frame=self._followed(checked.frame))
        if replaces and not self.old_label:  # A renamed slot is the same slot, and its values stay.
            checked = drop_stale_values(stored_example(replaces), checked)
        return example_row(checked), checked.frame

    def _is_stale(self, example: Example | str) -> bool:
        version = self.ledger.version("example", _number(example))
        if isinstance(example, StoredExample):
            return example.version != version
        return self.seen is not None and version > self.seen

    def _prepare(self, rows: Sequence[tuple[Row, Frame | None]]) -> None:
        """Give rows their shapes, and find the examples that already have their identities."""
        shapes, table = shape_ids(self.db, (frame for _, frame in rows)), tables.examples
        for row, frame in rows:
            row["shape_id"] = shapes[frame.scenario] if frame else tables.UNLABELLED
        for chunk in chunks(row["identity"] for row, _ in rows if row["identity"] not in self._owners):
            self._owners.update(dict.fromkeys(chunk))
            twins = self.db.execute(select(table.c.identity, table.c.id).where(table.c.identity.in_(chunk)))
            self._owners.update((row.identity, row.id) for row in twins)

    def _current(self, examples: Sequence[Example | str], merging: bool = False) -> list[Row]:
        self.ledger.load("example", map(_number, examples))
        rows = []
        for example in examples:
            row = self.ledger.get("example", _number(example))
            if row is None and isinstance(example, StoredExample):
                raise stale_example(example, "deleted")
            if row is None:
                name = example if isinstance(example, str) else example.id
                raise NotFound(f"There is no example {name}. It may have been deleted; see the history.")
            if self._is_stale(example) and not (merging and isinstance(example, StoredExample)):
                raise stale_example(stored_example(row), "changed")
            rows.append(row)
        return rows

    def _merge(self, id: int, row: Row, twin: int) -> None:
        kept = self.ledger.get("example", twin)
        assert kept is not None
        merged = {"count": min(kept["count"] + row["count"], MAX_COUNT), "meta": kept["meta"] or row["meta"]}
        self.ledger.put("example", twin, kept | merged)
        self.ledger.put("example", id, None)
        if self.ledger.get("pin", id):
            self.ledger.put("pin", twin, {"id": twin})


@contextmanager
def editing(store: Store, summary: str, on_progress: OnProgress = ignore_progress) -> Iterator[Editor]:
    """All edits in the block become one change, or none is made if the block raises."""
    with store.write() as db:
        editor = Editor(store, db, summary, on_progress)
        yield editor
        if not editor.is_saved:
            editor.save()


def _checked(example: Example) -> Example:
    return make_example(
        example.text, example.frame, split=example.split, domain=example.domain, count=example.count, meta=example.meta
    )


def _origin(row: Row, origin: str, draft_confidence: float | None) -> Row:
    if origin not in ORIGINS:
        raise WorkspaceError(f"The origin {origin!r} is unknown. Use one of {', '.join(ORIGINS)}.")
    if not row["frame"]:
        return {"origin": None, "draft_confidence": None}
    is_models = row["meta"] and LABELLED_BY in json.loads(row["meta"])
    return {"origin": "model" if is_models else origin, "draft_confidence": draft_confidence}


def _removed(label: str) -> StaleEdit:
    return StaleEdit(f"{label} was renamed or removed elsewhere after you opened this, so nothing was saved.")


def _number(example: Example | str) -> int:
    return number(example if isinstance(example, str) else example.id)


def _listed(examples: Example | Iterable[Example]) -> Iterable[Example]:
    return [examples] if isinstance(examples, Example) else examples


def _words(text: str, what: str) -> str:
    try:
        return check_text(text).strip() if text.strip() else ""
    except FrameError as error:
        raise WorkspaceError(f"{what} cannot be saved. {str(error).replace('utterance', 'text')}") from None
