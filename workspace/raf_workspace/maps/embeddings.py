"""The vectors that maps are drawn from: a run's, or the live parser's, which only training changes."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from raf_core.analysis.projection import unit
from raf_core.data.words import word_range
from raf_core.parser import Parser
from raf_core.progress import OnProgress, Progress
from raf_workspace.evaluation.predictions import open_predictor
from raf_workspace.live.parser import LIVE, live_stamp
from raf_workspace.maps.scopes import Scope, Spot
from raf_workspace.runs.records import Run, list_runs
from raf_workspace.storage.derived import digest
from raf_workspace.storage.rows import chunks
from raf_workspace.storage.store import Store

_CHUNK = 256
_SPAN_WIDTH = 256


def space_folder(store: Store, run: Run | None) -> Path:
    """Where the maps of a run, or of the live parser, are kept."""
    # A restored backup can bring back an id with other weights, but never a folder's name.
    return store.derived / "maps" / (run.folder.name if run else LIVE)


def space_key(store: Store, run: Run | None, scope: Scope) -> str:
    """What tells a map's vectors from those of another encoder or head. Spans always have the untuned encoder's."""
    if run:
        return run.folder.name
    stamp = live_stamp(store)
    return digest(stamp.encoder, None if scope.spans else stamp.weights)


def embed(
    store: Store, run: Run | None, spots: Sequence[Spot], on_progress: OnProgress
) -> tuple[list[np.ndarray], dict[str, np.ndarray]]:
    """Each spot's unit vector, and that of each scenario in the parser's bank, if it has those."""
    are_spans = spots[0].span is not None
    parser = open_predictor(store, None if are_spans else run, on_progress).parser
    vectors: list[np.ndarray] = []
    for chunk in chunks(spots, _CHUNK):
        on_progress(Progress("Encoding the examples", len(vectors), len(spots)))
        texts = [spot.example.text for spot in chunk]
        vectors.extend(unit(_span_vectors(parser, chunk) if are_spans else parser.vectors(texts)))
    bank = None if are_spans else parser.scenario_vectors()
    return vectors, {} if bank is None else dict(zip(parser.scenarios, unit(bank), strict=True))


def _span_vectors(parser: Parser, spots: Sequence[Spot]) -> np.ndarray:
    """The sum of the vectors by which the live parser tells a span's words from others."""
    read = zip(spots, parser.word_vectors([spot.example.text for spot in spots]), strict=True)
    spans = np.stack([each[slice(*word_range(words, *spot.span or (0, 0)))].sum(0) for spot, (words, each) in read])
    # A random projection keeps cosines, in a tenth of the room.
    projected: np.ndarray = spans @ np.random.default_rng(0).standard_normal((spans.shape[1], _SPAN_WIDTH))
    return projected


def forget_other_spaces(store: Store) -> None:
    """Delete the maps of deleted runs."""
    folders = list((store.derived / "maps").glob("*"))  # Listed first, so that a run born meanwhile keeps its own.
    for folder in set(folders) - {space_folder(store, run) for run in [None, *list_runs(store)]}:
        shutil.rmtree(folder, ignore_errors=True)
