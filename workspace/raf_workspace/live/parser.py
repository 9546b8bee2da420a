"""Keeping the live parser up to date with its workspace.

Each process fits its own, from the database and the cached features alone, so there is nothing to share or to lose.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import select

from raf_core.data.bank import Bank
from raf_core.data.examples import Example
from raf_core.encoder.hub import encoder_name
from raf_core.parser import Parser
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_workspace.data.bank import read_bank
from raf_workspace.data.encoders import chosen_encoder
from raf_workspace.data.examples import ExampleFilter, list_examples, matching
from raf_workspace.errors import NotFound
from raf_workspace.predictions.predictor import Predictor
from raf_workspace.predictions.table import Version
from raf_workspace.runs.parsing import model_folder
from raf_workspace.runs.records import Run, active_run
from raf_workspace.storage.derived import digest
from raf_workspace.storage.settings import ParserSettings, parser_settings
from raf_workspace.storage.store import Store, explained
from raf_workspace.storage.tables import changes, examples, knowledge_counts

LIVE = "live"
"""What stands for a run's id where the live parser is meant."""
TRAIN = ExampleFilter(split="train", labelled=True)


class NothingToParse(NotFound):
    """The workspace is too empty to have a parser."""

    def __init__(self) -> None:
        super().__init__(
            "There is nothing to parse with yet. Add a scenario and describe its intent, add a phrasing, "
            "or import annotated examples."
        )


class Stamp(NamedTuple):
    """What changes whenever the live parser may have.

    The ``time`` of the revision tells a restored workspace apart. ``weights`` is the name of the active run's folder,
    if that run has trained weights.
    """

    revision: int
    time: float
    weights: str | None
    encoder: str
    settings: ParserSettings


@dataclass(frozen=True, eq=False)
class Inputs:
    """All that the live parser is fitted from, but for the train rows themselves.

    ``content`` is a digest of the rows, the bank and the weights, so an undo brings back the earlier one.
    """

    stamp: Stamp
    run: Run | None
    bank: Bank
    content: str

    @property
    def version(self) -> Version:
        return Version.of(LIVE, self.content, self.stamp.settings.strict)

    @property
    def is_empty(self) -> bool:
        return not (self.bank.scenarios or self.bank.phrasings)


@dataclass(frozen=True, eq=False)
class Live:
    """The newest parser that this process has, if any, which knows the workspace as of ``revision``.

    While it is ``behind``, a newer one is being fitted in the background, and ``progress`` says how far that is.
    """

    predictor: Predictor | None
    revision: int
    behind: bool
    progress: Progress

    @property
    def parser(self) -> Parser | None:
        return self.predictor.parser if self.predictor else None


@dataclass(eq=False)
class _State:
    inputs: Inputs | None = None
    fitted: tuple[Inputs, Predictor] | None = None
    fitting: threading.RLock = field(default_factory=threading.RLock)
    starting: threading.Lock = field(default_factory=threading.Lock)
    thread: threading.Thread | None = None
    progress: Progress = field(default_factory=lambda: Progress("Starting"))
    failure: tuple[Stamp, Exception] | None = None


def live_stamp(store: Store) -> Stamp:
    """The encoder is the active run's, untuned, unless its recipe is a paper's; else ``RAF_ENCODER`` or the chosen."""
    with store.read() as db:
        last = db.execute(select(changes.c.id, changes.c.at).order_by(changes.c.id.desc()).limit(1)).first()
    if (run := active_run(store)) and not run.recipe.is_paper:
        encoder = run.encoder
    else:
        encoder = encoder_name(os.environ.get("RAF_ENCODER") or chosen_encoder(store))
    revision, time = last or (0, 0.0)
    weights = run.folder.name if run and run.has_weights else None
    return Stamp(revision, time, weights, encoder, parser_settings(store))


def live_inputs(store: Store) -> Inputs:
    """Today's inputs. This fits nothing, and reads no frame."""
    state = _state(store.folder)
    while not (inputs := state.inputs) or inputs.stamp != live_stamp(store):
        stamp, run, bank = live_stamp(store), active_run(store), read_bank(store)
        content = digest(_rows_digest(store), _bank_digest(store, bank), stamp.weights, stamp.encoder)
        if stamp == live_stamp(store):  # No edit came between the reads.
            state.inputs = Inputs(stamp, run if stamp.weights else None, bank, content)
    return inputs


def live_predictor(store: Store, on_progress: OnProgress = ignore_progress) -> Predictor:
    """The live parser as it is now, however long fitting it takes. Raises ``NothingToParse``."""
    state = _state(store.folder)
    with state.fitting:
        inputs = live_inputs(store)
        while not state.fitted or state.fitted[0].stamp != inputs.stamp:
            if inputs.is_empty:
                raise NothingToParse
            rows = list_examples(store, TRAIN)
            if inputs.stamp != live_stamp(store):  # An edit came between the inputs and the rows.
                inputs = live_inputs(store)
                continue
            content, parser = (state.fitted[0].content, state.fitted[1].parser) if state.fitted else (None, None)
            # The ids change no parse, but explanations name them.
            if parser is None or content != inputs.content or _ids(parser.rows) != _ids(rows):
                parser = fit_parser(store, inputs, rows, parser, on_progress)
            parser = parser.with_settings(**vars(inputs.stamp.settings))
            state.fitted = inputs, Predictor(store, inputs.version, parser)
        return state.fitted[1]


def live_parser(store: Store, on_progress: OnProgress = ignore_progress) -> Parser:
    return live_predictor(store, on_progress).parser


def fit_parser(
    store: Store,
    inputs: Inputs,
    rows: Sequence[Example],
    previous: Parser | None = None,
    on_progress: OnProgress = ignore_progress,
) -> Parser:
    """A parser of these inputs and rows. Giving a ``previous`` one of similar rows only saves time."""
    with explained(store.folder):
        return Parser.fit(
            rows,
            inputs.bank,
            encoder=inputs.stamp.encoder,
            run=model_folder(inputs.run) if inputs.run else None,
            cache=store.cache,
            previous=previous,
            on_progress=on_progress,
        ).with_settings(**vars(inputs.stamp.settings))


def live_now(store: Store, patience: float = 1.0) -> Live:
    """For a page: bring the parser up to date in the background, and wait at most ``patience`` seconds for that.

    Raises what the update raised, such as ``NothingToParse``; the next call tries again.
    """
    state, stamp = _state(store.folder), live_stamp(store)
    if not state.fitted or state.fitted[0].stamp != stamp:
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
    if not (fitted := state.fitted):
        return Live(None, 0, True, state.progress)
    return Live(fitted[1], fitted[0].stamp.revision, fitted[0].stamp != live_stamp(store), state.progress)


def fitted_at(store: Store, revision: int) -> Predictor | None:
    """This process's live parser, if it is still that of a revision, with today's weights and settings."""
    fitted, today = _state(store.folder).fitted, live_stamp(store)
    if fitted and fitted[0].stamp == today._replace(revision=revision, time=fitted[0].stamp.time):
        return fitted[1]
    return None


def _catch_up(store: Store, state: _State, stamp: Stamp) -> None:
    def report(progress: Progress) -> None:
        state.progress = progress

    try:
        report(Progress("Reading the examples"))
        live_predictor(store, report)
    except Exception as error:  # The page that asked is told.
        state.failure = stamp, error


@lru_cache(maxsize=1)
def _state(folder: Path) -> _State:
    return _State()


def _ids(rows: Sequence[Example]) -> set[str | None]:
    return {row.id for row in rows}


def _rows_digest(store: Store) -> str:
    with store.read() as db:
        rows = db.execute(matching(TRAIN).with_only_columns(examples.c.identity, examples.c.count))
        return digest(sorted(map(tuple, rows)))


def _bank_digest(store: Store, bank: Bank) -> str:
    """A slot may list a million phrases, so their checksum stands for them."""
    with store.read() as db:
        checksums = {row.label: row.checksum for row in db.execute(select(knowledge_counts)) if row.phrases}
    slots = {
        label: [replace(spec, phrases={}).to_dict(), len(spec.phrases), checksums.get(label)]
        for label, spec in bank.slots.items()
    }
    return digest(replace(bank, slots={}).to_dict(), slots)
