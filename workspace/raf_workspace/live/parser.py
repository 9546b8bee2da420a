"""Keeping a live engine up to date with its workspace.

Each process fits its own, from the database and the cached features alone, so there is nothing to share or to lose.
"""

from __future__ import annotations

import os
import threading
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from sqlalchemy import select

from raf_core.data.bank import Bank
from raf_core.encoder.hub import encoder_name
from raf_core.encoder.graphs import onnx_encoder
from raf_core.parser import Parser
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_core.model.scorer import LiveEngine, SavedEngine, learn
from raf_core.training.request import DEFAULT_ENCODER
from raf_workspace.data.bank import read_bank
from raf_workspace.data.examples import read_examples
from raf_workspace.errors import NotFound
from raf_workspace.runs.records import active_run
from raf_workspace.storage.rows import StoredExample
from raf_workspace.storage.settings import parser_settings
from raf_workspace.storage.store import Store, explained
from raf_workspace.storage.tables import UNLABELLED, changes, examples

Stamp = tuple[int, float, str]


class NothingToParse(NotFound):
    """The workspace is too empty to have a parser."""

    def __init__(self) -> None:
        super().__init__(
            "There is nothing to parse with yet. Add a scenario and describe its intent, add a phrasing, "
            "or import annotated examples."
        )


@dataclass(frozen=True, eq=False)
class Live:
    """The newest engine that this process has, if any, which knows the workspace as of ``revision``.

    While it is ``behind``, a newer one is being fitted in the background, and ``progress`` says how far that is.
    """

    engine: LiveEngine | None
    revision: int
    behind: bool
    progress: Progress


@dataclass(eq=False)
class _State:
    fitted: tuple[Stamp, LiveEngine] | None = None
    replaced: tuple[int, SavedEngine] | None = None
    inputs: tuple[frozenset[object], Bank, str] | None = None
    rows: dict[tuple[int, int, str], StoredExample] = field(default_factory=dict)
    fitting: threading.RLock = field(default_factory=threading.RLock)
    starting: threading.Lock = field(default_factory=threading.Lock)
    thread: threading.Thread | None = None
    progress: Progress = field(default_factory=lambda: Progress("Starting"))
    failure: tuple[Stamp, Exception] | None = None


def live_encoder(store: Store) -> str:
    """The active run's encoder, untuned, unless its recipe is a paper's; else ``RAF_ENCODER``, or the default."""
    run = active_run(store)
    return (
        run.encoder
        if run and not run.recipe.is_paper
        else encoder_name(os.environ.get("RAF_ENCODER") or DEFAULT_ENCODER)
    )


def live_stamp(store: Store, encoder: str | None = None) -> Stamp:
    """The revision, its time and the encoder: what changes whenever the live parser may have. It fits nothing."""
    with store.read() as db:
        last = db.execute(select(changes.c.id, changes.c.at).order_by(changes.c.id.desc()).limit(1)).first()
    revision, time = last or (0, 0.0)
    return revision, time, encoder_name(encoder) if encoder else live_encoder(store)


def live_engine(store: Store, on_progress: OnProgress = ignore_progress, *, encoder: str | None = None) -> LiveEngine:
    """The engine of the workspace as it is now, however long that takes. Raises ``NothingToParse``."""
    state = _state(store.folder)
    with state.fitting, explained(store.folder):
        stamp = live_stamp(store, encoder)
        while not state.fitted or state.fitted[0] != stamp:
            rows, bank = _train_rows(store, state), read_bank(store)
            if (now := live_stamp(store, encoder)) != stamp:  # An edit came between the two.
                stamp = now
                continue
            if not (bank.scenarios or bank.phrasings):
                raise NothingToParse
            engine, inputs = state.fitted and state.fitted[1], (frozenset(state.rows), bank, stamp[2])
            if not engine or inputs != state.inputs:
                frozen = onnx_encoder(stamp[2], store.cache, on_progress=on_progress)
                engine = learn(rows, bank, frozen, engine, on_progress)
            if state.fitted and state.fitted[0][2] == stamp[2]:
                (revision, *_), old = state.fitted
                state.replaced = revision, old if old is engine else old.without_fit()
            state.fitted, state.inputs = (stamp, engine), inputs
        return state.fitted[1]


def live_parser(store: Store, engine: LiveEngine | None = None) -> Parser:
    """A parser with the workspace's settings, over this engine or else the current one."""
    settings = parser_settings(store)
    return Parser(engine or live_engine(store), threshold=settings.threshold, strict=settings.strict)


def live_now(store: Store, patience: float = 1.0) -> Live:
    """For a page: bring the engine up to date in the background, and wait at most ``patience`` seconds for that.

    Raises what the update raised, such as ``NothingToParse``; the next call tries again.
    """
    state, stamp = _state(store.folder), live_stamp(store)
    if not state.fitted or state.fitted[0] != stamp:
        with state.starting:
            has_failed = state.failure is not None and state.failure[0] == stamp
            if not (has_failed or (state.thread and state.thread.is_alive())):
                state.thread = threading.Thread(target=_catch_up, args=(store, state, stamp), daemon=True)
                state.thread.start()
        if state.thread:
            state.thread.join(patience)
        failure, state.failure = state.failure, None
        if failure and failure[0] == stamp:
            raise failure[1]
    known, engine = state.fitted or (None, None)
    return Live(engine, known[0] if known else 0, known != live_stamp(store), state.progress)


def engine_before(store: Store, revision: int) -> SavedEngine | None:
    """The engine that the current one replaced, if it is that of this revision."""
    replaced = _state(store.folder).replaced
    return replaced[1] if replaced and replaced[0] == revision else None


def _catch_up(store: Store, state: _State, stamp: Stamp) -> None:
    def report(progress: Progress) -> None:
        state.progress = progress

    try:
        report(Progress("Reading the examples"))
        live_engine(store, report)
    except Exception as error:  # The page that asked is told.
        state.failure = stamp, error


@lru_cache(maxsize=2)
def _state(folder: Path) -> _State:
    return _State()


def _train_rows(store: Store, state: _State) -> list[StoredExample]:
    """The annotated train rows, reading only those that the last fit did not."""
    query = select(examples.c.id, examples.c.revision, examples.c.identity)
    with store.read() as db:
        keys = [
            tuple(row)
            for row in db.execute(query.where(examples.c.split == "train", examples.c.shape_id != UNLABELLED))
        ]
        fresh = [key for key in keys if key not in state.rows]
        rows = state.rows | dict(zip(fresh, read_examples(db, [key[0] for key in fresh]), strict=True))
    state.rows = {key: rows[key] for key in keys}
    return list(state.rows.values())
