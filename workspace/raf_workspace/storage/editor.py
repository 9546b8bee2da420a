"""``editing``, the one way to change a workspace's content. Any mix of edits in it is one undoable step."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import Connection, select

from raf_core.data.examples import DEFAULT_DOMAIN, Example, check_domain, check_text, make_example
from raf_core.data.frames import Frame, check_label
from raf_core.data.limits import MAX_COUNT
from raf_core.data.notation import read_scenario
from raf_core.errors import FrameError
from raf_core.progress import OnProgress, ignore_progress
from raf_core.wording import quoted
from raf_workspace.errors import NotFound, StaleEdit, WorkspaceError
from raf_workspace.storage import tables
from raf_workspace.storage.ledger import Change, Ledger, next_id
from raf_workspace.storage.rows import Row, StoredExample, chunks, example_row, number, to_json
from raf_workspace.storage.shapes import shape_ids
from raf_workspace.storage.store import Store


class Editor:
    """Edits inside one transaction, ``db``. They are written when ``editing`` ends, and ``change`` is set then.

    ``revision`` is the id that the change will have, if anything changes. ``summary`` may be set until the end.
    """

    def __init__(self, db: Connection, summary: str) -> None:
        self.db, self.summary = db, summary
        self.ledger = Ledger(db)
        self.revision = self.ledger.revision
        self.change: Change | None = None
        self.undoes: int | None = None
        self._next_id = next_id(db, "examples")
        self._owners: dict[str, int | None] = {}  # The example with each identity, after the edits so far.

    def add(self, examples: Example | Iterable[Example]) -> list[str]:
        """Add the examples that are not there yet, and return their ids."""
        checked = [_checked(example) for example in _listed(examples)]
        return self.add_rows([(example_row(example), example.frame) for example in checked])

    def add_rows(self, rows: Sequence[tuple[Row, Frame | None]]) -> list[str]:
        """``add`` for examples that are already checked and turned into rows, each with its frame."""
        self._prepare(rows)
        added = []
        for row, _ in rows:
            if self._owners[row["identity"]] is None:
                self._owners[row["identity"]] = row["id"] = self._next_id
                self.ledger.put("example", self._next_id, row, is_new=True)
                added.append(str(self._next_id))
                self._next_id += 1
        return added

    def update(self, examples: Example | Iterable[Example]) -> None:
        """Replace the examples with these ids. One that becomes equal to another is merged into it."""
        edited = list({example.id: example for example in _listed(examples)}.values())
        olds = self._current(edited)
        rows = [(example_row(example), example.frame) for example in map(_checked, edited)]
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
        """Delete examples, or the examples with these ids."""
        for old in self._current(list(examples)):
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
        tree, domain = read_scenario(bracket), check_domain(domain)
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
    ) -> bool:
        """Declare a label, and set its handmade description and values, where given. True if that changes it."""
        old = self.ledger.get("label", check_label(label))
        if version is not None and version != self.ledger.version("label", label):
            raise StaleEdit(f"{label} was changed elsewhere after you opened it. Look at it again, then save.")
        row = dict(old or {"id": label, "description": "", "example_values": "[]"})
        if description is not None:
            row["description"] = _words(description, f"The description of {label}")
        if values is not None:
            kept = dict.fromkeys(_words(value, f"An example value of {label}") for value in values)
            row["example_values"] = to_json([value for value in kept if value])
        self.ledger.put("label", label, row)
        return row != old

    def label_values(self, label: str) -> list[str]:
        """A label's handmade example values, after the edits so far."""
        row = self.ledger.get("label", label)
        return json.loads(row["example_values"]) if row else []

    def _prepare(self, rows: Sequence[tuple[Row, Frame | None]]) -> None:
        """Give rows their shapes, and find the examples that already have their identities."""
        shapes, table = shape_ids(self.db, (frame for _, frame in rows)), tables.examples
        for row, frame in rows:
            row["shape_id"] = shapes[frame.scenario] if frame else tables.UNLABELLED
        for chunk in chunks(row["identity"] for row, _ in rows if row["identity"] not in self._owners):
            self._owners.update(dict.fromkeys(chunk))
            twins = self.db.execute(select(table.c.identity, table.c.id).where(table.c.identity.in_(chunk)))
            self._owners.update((row.identity, row.id) for row in twins)

    def _current(self, examples: Sequence[Example | str]) -> list[Row]:
        names = [example if isinstance(example, str) else example.id for example in examples]
        self.ledger.load("example", map(number, names))
        rows = []
        for example, name in zip(examples, names, strict=True):
            row = self.ledger.get("example", number(name))
            if isinstance(example, StoredExample) and example.version != self.ledger.version("example", number(name)):
                fate = "changed" if row else "deleted"
                raise StaleEdit(
                    f"Example {name}, {quoted(row['text'] if row else example.text)}, was {fate} elsewhere after you "
                    "opened it, so nothing was saved. Look at it again, then repeat your edit."
                )
            if row is None:
                raise NotFound(f"There is no example {name}. It may have been deleted; see the history.")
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
        editor = Editor(db, summary)
        yield editor
        editor.change = editor.ledger.commit(editor.summary, store.source, editor.undoes, on_progress)


def _checked(example: Example) -> Example:
    return make_example(
        example.text, example.frame, split=example.split, domain=example.domain, count=example.count, meta=example.meta
    )


def _listed(examples: Example | Iterable[Example]) -> Iterable[Example]:
    return [examples] if isinstance(examples, Example) else examples


def _words(text: str, what: str) -> str:
    try:
        return check_text(text).strip() if text.strip() else ""
    except FrameError as error:
        raise WorkspaceError(f"{what} cannot be saved. {str(error).replace('utterance', 'text')}") from None
