"""What an edit would do to the live parser, before it is made.

The edit is really made, in a transaction that is rolled back, and a parser is fitted to what it leaves. So the answer
cannot differ from that of making it.
"""

from __future__ import annotations

import math
import threading
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass, field, replace

import numpy as np
import regex

from raf_core.audit.findings import Fix
from raf_core.audit.fixes import plan_fix
from raf_core.data.descriptions import split_examples
from raf_core.data.examples import unlabelled
from raf_core.data.frames import Frame, relabel, same_frame
from raf_core.encoder.cache import nothing_cached
from raf_core.parser import Parser
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_workspace.data.edits import editing, update_examples
from raf_workspace.data.examples import PINNED, ExampleFilter, find_examples, get_examples, list_examples
from raf_workspace.data.labels import rename_label, set_label
from raf_workspace.live.effects import Reparsed, background, served_frames
from raf_workspace.live.parser import TRAIN, Inputs, fit_parser, live_inputs, live_predictor
from raf_workspace.storage.rows import StoredExample
from raf_workspace.storage.store import Store

CHECKED = 100
"""How many rows are parsed again, beside the pins. That takes about as long as the fit."""
_COMPARED, _NEWEST = 1_000, 5_000  # Rows that are compared with the edit by meaning; eval and inbox rows that are read.
_SUBJECTS = 200  # A sample of so many edited rows stands for them all.
_WORD = regex.compile(r"\w+")


@dataclass(frozen=True)
class Description:
    """A new description for a label. An empty one is the automatic one."""

    label: str
    text: str


Proposal = Fix | Description | Sequence[StoredExample]
"""An audit's fix, a description, or edited copies of examples as ``update_examples`` takes them."""


def merging(old: str, new: str) -> Fix:
    return Fix(f"Merge {old} into {new}", (), (old, new))


@dataclass(frozen=True)
class WhatIf:
    """``rows`` are held-out rows that the edit leaves alone, nearest to it first, out of a ``total`` that there are.

    Train rows are parsed as if no example had their text, and test rows are never looked at. The rows that the edit
    itself relabels are in ``edited``: a row that is given the parser's own frame says nothing for the edit.
    """

    rows: tuple[Reparsed, ...] = ()
    edited: tuple[Reparsed, ...] = ()
    total: int = 0

    @property
    def mended(self) -> tuple[Reparsed, ...]:
        return tuple(row for row in self.rows if row.mended)

    @property
    def broken(self) -> tuple[Reparsed, ...]:
        return tuple(row for row in self.rows if row.broken)

    @property
    def moved(self) -> tuple[Reparsed, ...]:
        """Rows that would parse differently, and are unlabelled or wrong either way."""
        return tuple(row for row in self.rows if row.differs and not (row.mended or row.broken))

    def attracted(self, label: str) -> tuple[Reparsed, ...]:
        """Rows whose parse would gain a label."""
        return tuple(row for row in self.rows if _has(row.after, label) and not _has(row.before, label))

    def kept(self, label: str) -> tuple[Reparsed, ...]:
        return tuple(row for row in self.rows if _has(row.after, label) and _has(row.before, label))

    def lost(self, label: str) -> tuple[Reparsed, ...]:
        return tuple(row for row in self.rows if _has(row.before, label) and not _has(row.after, label))


@dataclass(frozen=True)
class _Snapshot:
    """The workspace at one moment. ``others`` are the eval rows, unlabelled rows and pins."""

    inputs: Inputs
    train: Sequence[StoredExample]
    others: Sequence[StoredExample]

    @classmethod
    def of(cls, store: Store) -> _Snapshot:
        kinds = ExampleFilter(split="eval", labelled=True), ExampleFilter(labelled=False)
        rows = [row for kind in kinds for row in find_examples(store, kind, limit=_NEWEST, newest_first=True).items]
        rows += list_examples(store, PINNED)
        others = {row.id: row for row in rows if row.split != "test" and not _is_train(row)}
        return cls(live_inputs(store), list_examples(store, TRAIN), list(others.values()))


def what_if(
    store: Store, proposal: Proposal, limit: int | None = CHECKED, on_progress: OnProgress = ignore_progress
) -> WhatIf:
    """How the pins and the ``limit`` rows nearest to an edit would parse after it. The workspace stays as it is.

    Raises what making the edit would raise, and ``NothingToParse``.
    """
    while True:
        today = live_predictor(store, on_progress)
        with store.rehearsal() as rehearsed:
            if live_inputs(rehearsed).version != today.version:  # Another edit came first.
                continue
            olds = {row.id: row for row in get_examples(rehearsed, _ids(proposal))}
            revision = rehearsed.revision()
            _make(rehearsed, proposal)
            then = _Snapshot.of(rehearsed)
            break
    with nothing_cached():  # Half-typed descriptions are not to be kept.
        parser = None if then.inputs.is_empty else fit_parser(store, then.inputs, then.train, today.parser, on_progress)
    rows = [*then.others, *then.train]
    subjects, labels = _subjects(proposal, olds.values(), [row for row in rows if row.version > revision], then)
    chosen = _nearest(store, today.parser, rows, subjects, labels, limit)
    renamed = dict([proposal.rename]) if isinstance(proposal, Fix) and proposal.rename else {}
    reparsed: dict[str | None, Reparsed] = {}
    for held_out in (False, True):
        group = [row for row in chosen if _is_train(row) == held_out]
        earlier = {row.id: row for row in get_examples(store, (str(row.id) for row in group if row.version > revision))}
        asked = [replace(row, frame=earlier.get(row.id, row).frame) for row in group]
        befores = served_frames(today.parser, today.predict(asked, held_out=held_out, on_progress=on_progress))
        afters = _parsed(parser, group, held_out, on_progress)
        for row, old, before, after in zip(group, asked, befores, afters, strict=True):
            was_right = same_frame(old.text, old.frame, before)
            reparsed[row.id] = Reparsed(row, before and relabel(before, renamed), after, was_right)
    edited = {row.id for row in rows if row.id in olds and row.version > revision}
    return WhatIf(
        tuple(reparsed[row.id] for row in chosen if row.id not in edited),
        tuple(reparsed[row.id] for row in chosen if row.id in edited),
        len(rows) - len(edited),
    )


@dataclass(eq=False)
class Pending:
    """A ``what_if`` that runs in the background, for a page."""

    future: Future[WhatIf] = field(init=False)
    progress: Progress = field(default_factory=lambda: Progress("Waiting"))
    _cancelled: threading.Event = field(default_factory=threading.Event)

    @classmethod
    def start(cls, store: Store, proposal: Proposal) -> Pending:
        pending = cls()
        pending.future = background.submit(what_if, store, proposal, CHECKED, pending._report)
        return pending

    def cancel(self) -> None:
        self._cancelled.set()
        self.future.cancel()

    def _report(self, progress: Progress) -> None:
        if self._cancelled.is_set():
            raise CancelledError
        self.progress = progress


def _make(store: Store, proposal: Proposal) -> None:
    if isinstance(proposal, Description):
        set_label(store, proposal.label, description=proposal.text)
    elif not isinstance(proposal, Fix):
        update_examples(store, proposal)
    elif proposal.rename:
        rename_label(store, *proposal.rename, merge=True)
    else:
        plan = plan_fix(proposal, {str(row.id): row for row in get_examples(store, _ids(proposal))})
        with editing(store, proposal.title) as edit:
            edit.update(plan.changed)
            edit.delete(plan.deleted)


def _ids(proposal: Proposal) -> list[str]:
    """The rows that it annotates anew or deletes. A merge only gives their labels other names."""
    if isinstance(proposal, Fix):
        return [] if proposal.rename else [str(edit.example.id) for edit in proposal.edits]
    return [] if isinstance(proposal, Description) else [str(row.id) for row in proposal]


def _subjects(
    proposal: Proposal, olds: Iterable[StoredExample], news: Sequence[StoredExample], then: _Snapshot
) -> tuple[list[str], set[str]]:
    """The texts that an edit is about, and the labels that it gives or takes."""
    if isinstance(proposal, Description):
        meaning, named = split_examples(then.inputs.bank.describe(proposal.label))
        return [meaning, *named], {proposal.label}
    olds = list(olds)
    texts = sorted({row.text for row in (*olds, *news)})
    texts = texts[:: math.ceil(len(texts) / _SUBJECTS) or 1]
    if isinstance(proposal, Fix) and proposal.rename:
        return texts or [then.inputs.bank.describe(proposal.rename[1])], {proposal.rename[1]}
    before, after = (Counter(node for row in rows for node in _nodes(row.frame)) for rows in (olds, news))
    return texts, {node[0] for node in (before - after) + (after - before)}


def _nearest(
    store: Store,
    parser: Parser,
    rows: Sequence[StoredExample],
    subjects: Sequence[str],
    labels: set[str],
    limit: int | None,
) -> list[StoredExample]:
    """The pins, and the rows that are most like any of the subjects."""
    if not (rows and subjects):
        return list(rows[:limit])
    pool = list(rows) if limit is None else _by_wording(rows, subjects, labels, max(_COMPARED, limit))
    with nothing_cached():
        wanted = parser.sentence_vectors(subjects)
    likeness = (_vectors(store, parser, [row.text for row in pool]) @ wanted.T).max(1)
    nearest = [pool[at] for at in np.argsort(-likeness, kind="stable")[:limit]]
    return list({row.id: row for row in (*nearest, *(row for row in rows if row.pinned))}.values())


def _by_wording(
    rows: Sequence[StoredExample], subjects: Sequence[str], labels: set[str], limit: int
) -> list[StoredExample]:
    """A first cut that needs no encoder: rows that share rare words with the subjects, or have one of the labels."""
    if len(rows) <= limit:
        return list(rows)
    wanted = {word for text in subjects for word in _WORD.findall(text.casefold())} | labels
    shared = [
        wanted.intersection([*_WORD.findall(row.text.casefold()), *(node[0] for node in _nodes(row.frame))])
        for row in rows
    ]
    uses = Counter(word for words in shared for word in words)
    scores = [-math.fsum(math.log(len(rows) / uses[word]) for word in words) for words in shared]
    return [rows[at] for at in np.argsort(scores, kind="stable")[:limit]]


def _vectors(store: Store, parser: Parser, texts: Sequence[str]) -> np.ndarray:
    """Those of the last call are kept, since the next one is about much the same rows."""
    encoder, last = store.memo.get("what-if vectors", (None, {}))
    known: Mapping[str, np.ndarray] = last if encoder == parser.encoder else {}
    new = [text for text in texts if text not in known]
    known = {**known, **dict(zip(new, parser.sentence_vectors(new), strict=True))}
    store.memo["what-if vectors"] = parser.encoder, {text: known[text] for text in texts}
    return np.array([known[text] for text in texts])


def _parsed(
    parser: Parser | None, rows: Sequence[StoredExample], held_out: bool, on_progress: OnProgress
) -> list[Frame | None]:
    if not (parser and rows):
        return [None] * len(rows)
    predictions = parser.predict(unlabelled(rows), held_out=held_out, on_progress=on_progress)
    return served_frames(parser, predictions)


def _is_train(row: StoredExample) -> bool:
    return row.split == "train" and row.frame is not None


def _nodes(frame: Frame | None) -> list[tuple[str, int | None, int | None]]:
    return [(node.label, node.start, node.end) for node in frame.walk()] if frame else []


def _has(frame: Frame | None, label: str) -> bool:
    return any(node[0] == label for node in _nodes(frame))
