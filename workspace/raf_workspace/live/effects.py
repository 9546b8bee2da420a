"""What a change did to the live parser: which rows now parse differently, and which pins broke."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace

from raf_core.data.examples import unlabelled
from raf_core.data.frames import Frame, same_frame
from raf_core.parser import Parser
from raf_core.pipeline.decide import served
from raf_core.pipeline.predictions import Prediction
from raf_workspace.data.bank import read_bank
from raf_workspace.data.examples import ExampleFilter, examples_at, find_examples, list_examples
from raf_workspace.live.parser import fit_parser, fitted_at, live_inputs, live_predictor
from raf_workspace.predictions.predictor import Predictor
from raf_workspace.storage.rows import StoredExample
from raf_workspace.storage.store import Store

WATCHED = {"eval": 150, "unlabelled": 100, "train": 30}
"""Beside every pin, the newest rows of each kind that are parsed before and after. Test rows are never looked at."""

background = ThreadPoolExecutor(1, "effects")
"""One thread, since each task may fit a parser."""


@dataclass(frozen=True)
class Reparsed:
    """An example's parses before and after a change. A frame is None where the parser declines.

    ``example`` is as the change leaves it, and ``was_right`` judges ``before`` by the annotation that it had then.
    """

    example: StoredExample
    before: Frame | None
    after: Frame | None
    was_right: bool

    @property
    def is_right(self) -> bool:
        return same_frame(self.example.text, self.example.frame, self.after)

    @property
    def differs(self) -> bool:
        return self.before != self.after and not same_frame(self.example.text, self.before, self.after)

    @property
    def mended(self) -> bool:
        return self.is_right and not self.was_right

    @property
    def broken(self) -> bool:
        return self.was_right and not self.is_right


@dataclass(frozen=True)
class Effect:
    """Of the ``watched`` rows, those that ``changed``: broken pins first, then other broken rows."""

    watched: int
    changed: tuple[Reparsed, ...]

    @property
    def broken_pins(self) -> tuple[Reparsed, ...]:
        return tuple(row for row in self.changed if row.example.pinned and row.broken)


def watch_change(store: Store, change_id: str) -> Future[Effect]:
    """Work out a change's effect in the background. Cancel the future once nobody wants it, or quick saves pile up."""
    before = int(change_id) - 1
    return background.submit(effect_since, store, before, fitted_at(store, before))


def effect_since(store: Store, revision: int, earlier: Predictor | None = None) -> Effect:
    """How today's live parser differs from that of a revision. Giving that one as ``earlier`` saves fitting it."""
    rows, today = _watched(store), live_predictor(store)
    if earlier:
        before = served_frames(earlier.parser, earlier.predict(rows))
    else:
        before = _frames_at(store, revision, rows, today.parser)
    pairs = zip(rows, before, served_frames(today.parser, today.predict(rows)), strict=True)
    reparsed = (Reparsed(row, old, new, same_frame(row.text, row.frame, old)) for row, old, new in pairs)
    changed = [row for row in reparsed if row.differs]
    changed.sort(key=lambda row: (not (row.broken and row.example.pinned), not row.broken, not row.mended))
    return Effect(len(rows), tuple(changed))


def _watched(store: Store) -> list[StoredExample]:
    rows = list_examples(store, ExampleFilter(pinned=True))
    for kind, limit in WATCHED.items():
        wanted = ExampleFilter(labelled=False) if kind == "unlabelled" else ExampleFilter(split=kind, labelled=True)
        rows += find_examples(store, wanted, limit=limit, newest_first=True).items
    return list({row.id: row for row in rows}.values())


def _frames_at(store: Store, revision: int, rows: Sequence[StoredExample], near: Parser) -> list[Frame | None]:
    train = [row for row in examples_at(store, revision, splits=["train"]) if row.frame]
    inputs = replace(live_inputs(store), bank=read_bank(store, snapshot=(revision, train)))
    if inputs.is_empty:
        return [None] * len(rows)
    parser = fit_parser(store, inputs, train, near)
    return served_frames(parser, parser.predict(unlabelled(rows)))


def served_frames(parser: Parser, predictions: Sequence[Prediction]) -> list[Frame | None]:
    """The frames that users get. An off-topic frame is kept, since giving one is how the parser declines such a row."""
    frames: list[Frame | None] = []
    for prediction in predictions:
        requests, best = served(prediction, parser.bank, parser.threshold), prediction.frame
        frames.append(requests[0].frame if requests else best if best and best.label in parser.bank.off_topic else None)
    return frames
