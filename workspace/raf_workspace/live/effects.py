"""What a change did to the live parser: which rows now parse differently, and which pins broke."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from raf_core.data.frames import Frame, same_frame
from raf_core.pipeline.scorer import Engine, predict
from raf_core.parser import is_declined
from raf_core.model.scorer import LiveEngine, learn
from raf_workspace.data.bank import read_bank
from raf_workspace.data.examples import ExampleFilter, examples_at, find_examples, list_examples
from raf_workspace.live.parser import engine_before
from raf_workspace.storage.rows import StoredExample
from raf_workspace.storage.settings import parser_settings
from raf_workspace.storage.store import Store

WATCHED = {"eval": 150, "unlabelled": 100, "train": 30}
"""Beside every pin, the newest rows of each kind that are parsed before and after. Test rows are never looked at."""


@dataclass(frozen=True)
class Reparsed:
    """An example that parses differently. A frame is None where the parser declines."""

    example: StoredExample
    before: Frame | None
    after: Frame | None

    @property
    def fixed(self) -> bool:
        return same_frame(self.example.text, self.example.frame, self.after)

    @property
    def broken(self) -> bool:
        return same_frame(self.example.text, self.example.frame, self.before)


@dataclass(frozen=True)
class Effect:
    """Of the ``watched`` rows, those that ``changed``: broken pins first, then other broken rows."""

    watched: int
    changed: tuple[Reparsed, ...]

    @property
    def broken_pins(self) -> tuple[Reparsed, ...]:
        return tuple(row for row in self.changed if row.example.pinned and row.broken)


def effect_since(store: Store, revision: int, engine: LiveEngine) -> Effect:
    """How today's ``engine`` differs from the live parser as it was at a revision, such as the one before a change."""
    rows, earlier = _watched(store), engine_before(store, revision) or _fit_at(store, revision, engine)
    if earlier is engine:
        return Effect(len(rows), ())
    pairs = zip(rows, _frames(store, earlier, rows), _frames(store, engine, rows), strict=True)
    changed = [Reparsed(row, old, new) for row, old, new in pairs if old != new and not same_frame(row.text, old, new)]
    changed.sort(key=lambda row: (not (row.broken and row.example.pinned), not row.broken, not row.fixed))
    return Effect(len(rows), tuple(changed))


def _watched(store: Store) -> list[StoredExample]:
    rows = list_examples(store, ExampleFilter(pinned=True))
    for kind, limit in WATCHED.items():
        wanted = ExampleFilter(labelled=False) if kind == "unlabelled" else ExampleFilter(split=kind, labelled=True)
        rows += find_examples(store, wanted, limit=limit, newest_first=True).items
    return list({row.id: row for row in rows}.values())


def _fit_at(store: Store, revision: int, near: LiveEngine) -> LiveEngine | None:
    rows = [row for row in examples_at(store, revision, splits=["train"]) if row.frame]
    bank = read_bank(store, snapshot=(revision, rows))
    return learn(rows, bank, near.model.encoder, near) if bank.scenarios or bank.phrasings else None


def _frames(store: Store, engine: Engine | None, rows: Sequence[StoredExample]) -> list[Frame | None]:
    if engine is None:
        return [None] * len(rows)
    settings = parser_settings(store)
    predictions = predict(engine, [row.text for row in rows], strict=settings.strict)
    off_topic = engine.bank.off_topic  # Giving an off-topic row its own intent is what declining it means.
    return [
        None
        if is_declined(each, engine.bank, settings.threshold) and not (each.frame and each.frame.label in off_topic)
        else each.frame
        for each in predictions
    ]
