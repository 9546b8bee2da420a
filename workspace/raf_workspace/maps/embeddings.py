"""The vectors that maps are drawn from: a run's, or the live parser's, which no edit changes."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from raf_core.analysis.projection import unit
from raf_core.data.words import word_range
from raf_core.pipeline.scorer import predict
from raf_core.progress import OnProgress, Progress
from raf_workspace.live.parser import live_encoder, live_engine
from raf_workspace.maps.scopes import Spot
from raf_workspace.runs.parsing import run_engine
from raf_workspace.runs.records import Run, list_runs
from raf_workspace.storage.derived import digest
from raf_workspace.storage.store import Store

_CHUNK = 256
_SPAN_WIDTH = 256


@dataclass(frozen=True, eq=False)
class Embedding:
    """A point's unit vector and, from a run, the JSON form of its frame for the utterance."""

    vector: np.ndarray
    frame: object = None


def space_folder(store: Store, run: Run | None) -> Path:
    """Where the maps of a run, or of the live parser, are kept."""
    # A restored backup can bring back an id with other weights, but never a folder's name.
    return store.derived / "maps" / (run.folder.name if run else f"live-{digest(live_encoder(store))}")


def embed(
    store: Store, run: Run | None, spots: Sequence[Spot], on_progress: OnProgress
) -> tuple[list[Embedding], dict[str, np.ndarray]]:
    """Each spot's embedding, and the unit vector of each scenario in the parser's bank, if it has those."""
    on_progress(Progress("Loading the parser"))
    if spots[0].span:
        return list(map(Embedding, _span_vectors(store, spots, on_progress))), {}
    engine = run_engine(store, run) if run else live_engine(store, on_progress)
    predictions = predict(engine, [spot.example.text for spot in spots], on_progress=on_progress)
    frames = (run and one.frame and one.frame.to_dict() for one in predictions)
    embeddings = list(map(Embedding, unit(np.stack([one.vector for one in predictions])), frames))
    bank = engine.scenario_vectors()
    return embeddings, {} if bank is None else dict(zip(engine.bank.scenarios, unit(bank), strict=True))


def _span_vectors(store: Store, spots: Sequence[Spot], on_progress: OnProgress) -> Iterator[np.ndarray]:
    """The mean of the vectors by which the live parser tells a span's words from others."""
    engine = live_engine(store, on_progress)
    for first in range(0, len(spots), _CHUNK):
        on_progress(Progress("Reading the slots' words", first, len(spots)))
        chunk = spots[first : first + _CHUNK]
        read = zip(chunk, engine.word_vectors([spot.example.text for spot in chunk]), strict=True)
        spans = np.stack([each[slice(*word_range(words, *spot.span or (0, 0)))].sum(0) for spot, (words, each) in read])
        # A random projection keeps cosines, in a tenth of the room.
        yield from unit(spans @ np.random.default_rng(0).standard_normal((spans.shape[1], _SPAN_WIDTH)))


def forget_other_spaces(store: Store) -> None:
    """Delete the maps of deleted runs, and of encoders that the live parser no longer uses."""
    folders = list((store.derived / "maps").glob("*"))  # Listed first, so that a run born meanwhile keeps its own.
    for folder in set(folders) - {space_folder(store, run) for run in [None, *list_runs(store)]}:
        shutil.rmtree(folder, ignore_errors=True)
