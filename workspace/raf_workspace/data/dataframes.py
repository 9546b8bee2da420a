"""Examples and findings as pandas DataFrames, and edited DataFrames as examples again."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pandas as pd

from raf_core.audit.findings import Finding
from raf_core.data.editing import carry_over
from raf_core.data.examples import Example, make_example
from raf_core.data.frames import INTENT, Frame, whole_number
from raf_core.data.notation import write_frame
from raf_core.errors import FrameError
from raf_workspace.data.examples import examples_as_read
from raf_workspace.data.labels import list_labels, match_labels, typed_label
from raf_workspace.errors import WorkspaceError
from raf_workspace.storage.rows import StoredExample
from raf_workspace.storage.store import Store

_COLUMNS = ["text", "intent", "frame", "split", "domain", "count", "pinned", "origin", "version"]


def example_table(examples: Iterable[StoredExample]) -> pd.DataFrame:
    """A row for each example, indexed by its id. ``frame`` is in bracket form, with all the words."""
    return pd.DataFrame.from_records([_row(example) for example in examples], columns=["id", *_COLUMNS]).set_index("id")


def finding_table(findings: Iterable[Finding]) -> pd.DataFrame:
    rows = [
        (one.kind, one.score, one.reason, one.suggestion, [example.id for example in one.examples]) for one in findings
    ]
    return pd.DataFrame.from_records(rows, columns=["kind", "score", "reason", "suggestion", "examples"])


def new_examples(store: Store, table: pd.DataFrame) -> list[Example]:
    """The rows of a table with ``text``, and any of ``frame``, ``intent``, ``split``, ``domain``, ``count``."""
    _require(table, "text")
    known, examples = {info.label for info in list_labels(store)}, []
    for place, cells in _cells(table):
        with _naming(place):
            examples.append(_edited(Example(""), cells, known))
    return examples


def edited_examples(store: Store, table: pd.DataFrame) -> list[StoredExample]:
    """Copies of the examples in a table from ``example_table``, with the cells that differ from what it showed."""
    table = table.set_index("id") if "id" in table.columns else table
    _require(table, "version")
    rows = list(_cells(table))
    originals = examples_as_read(store, [(str(id), whole_number(cells["version"]) or 0) for id, cells in rows])
    known, edited = {info.label for info in list_labels(store)}, []
    for original, (id, cells) in zip(originals, rows, strict=True):
        shown = _row(original)
        with _naming(id):
            new = _edited(original, {name: cell for name, cell in cells.items() if cell != shown.get(name)}, known)
        edited.append(
            replace(original, **{name: getattr(new, name) for name in ("text", "frame", "split", "domain", "count")})
        )
    return edited


def _row(example: StoredExample) -> dict[str, Any]:
    frame = example.frame
    tree = {"intent": frame and frame.label, "frame": frame and write_frame(frame, example.text, all_words=True)}
    return {name: getattr(example, name, None) for name in ("id", *_COLUMNS)} | tree


def _edited(old: Example, cells: Mapping[str, Any], known: set[str]) -> Example:
    """``old`` with these cells. Labels that are new are added to ``known``."""
    text = str(cells["text"] or "") if "text" in cells else old.text
    frame = cells.get("frame", old.frame)
    if text != old.text and old.frame and "frame" not in cells:
        frame = write_frame(old.frame, old.text)  # Its slots' words are looked for in the new text.
    parts = {name: cells.get(name) or getattr(old, name) for name in ("split", "domain", "count")}
    count = whole_number(parts["count"]) or parts["count"]
    new = make_example(text, frame, split=parts["split"], domain=str(parts["domain"]), count=count)
    tree = new.frame
    if tree and tree != old.frame:
        tree = match_labels(carry_over(old.frame, tree) if old.frame else tree, known)
    if cells.get("intent") is not None:
        tree = replace(tree or Frame(INTENT), label=typed_label(str(cells["intent"]), INTENT, known))
    known.update(node.label for node in (tree.walk() if tree else ()))
    return replace(new, frame=tree)


def _cells(table: pd.DataFrame) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Each row's index and cells, with None for each of pandas' ways to say that one is empty."""
    cells = table.astype(object).where(table.notna(), None)
    for place, record in zip(table.index, cells.to_dict("records"), strict=True):
        yield place, {str(name): None if isinstance(cell, str) and not cell else cell for name, cell in record.items()}


def _require(table: pd.DataFrame, column: str) -> None:
    if column not in table.columns:
        advice = "Rename one to that." if column == "text" else "Edit a table that `examples()` gave, and keep it."
        raise WorkspaceError(f"The table has no column {column!r}. {advice}")


@contextmanager
def _naming(row: Any) -> Iterator[None]:
    try:
        yield
    except FrameError as error:
        raise FrameError(f"Row {row} of the table: {error}") from None
