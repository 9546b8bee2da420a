"""What a run makes of each utterance, kept by text. A run never changes, so nothing here ever expires."""

from __future__ import annotations

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from raf_core.analysis.projection import unit
from raf_core.data.frames import Frame
from raf_core.inference.engine import predict
from raf_core.progress import OnProgress, Progress
from raf_workspace.runs.parsing import run_engine
from raf_workspace.runs.records import Run, list_runs
from raf_workspace.storage.derived import digest, read_derived, write_derived
from raf_workspace.storage.store import Store

_SHARD = 5_000  # utterances in a file; a cancelled job keeps the files that it finished


@dataclass(frozen=True, eq=False)
class Embedding:
    """An utterance's unit vector, and the run's frame for it."""

    vector: np.ndarray
    confidence: float
    written_frame: Any

    @cached_property
    def frame(self) -> Frame | None:
        return Frame.from_dict(self.written_frame) if self.written_frame else None


def run_folder(store: Store, run: Run) -> Path:
    # A restored backup can bring back an id with other weights, but never a folder's name.
    return store.derived / "maps" / run.folder.name


def known_embeddings(store: Store, run: Run, texts: Iterable[str]) -> dict[str, Embedding]:
    """The embeddings of those of these texts that the run has already read. This needs no model."""
    wanted, known = set(texts), {}
    for path in sorted(run_folder(store, run).glob("embeddings-*.npz")):
        rows, arrays = read_derived(path) or ([], {})
        for index, (text, confidence, frame) in enumerate(rows):
            if text in wanted:
                known[text] = Embedding(arrays["vectors"][index].astype(np.float32), confidence, frame)
    return known


def embed_texts(store: Store, run: Run, texts: Iterable[str], on_progress: OnProgress) -> dict[str, Embedding]:
    """The embeddings of all these texts, parsing only those that are new to the run."""
    texts = sorted(set(texts))
    folder, known = run_folder(store, run), known_embeddings(store, run, texts)
    new = [text for text in texts if text not in known]
    if not new and scenario_vectors(store, run) is not None:
        return known
    on_progress(Progress("Loading the run"))
    engine = run_engine(store, run)
    for first in range(0, len(new), _SHARD):

        def report(progress: Progress, first: int = first) -> None:
            on_progress(Progress("Reading utterances", first + progress.done, len(new)))

        predictions = predict(engine, new[first : first + _SHARD], on_progress=report)
        rows = [[each.text, float(each.confidence), each.frame and each.frame.to_dict()] for each in predictions]
        vectors = unit(np.stack([each.vector for each in predictions])).astype(np.float16)
        write_derived(folder / f"embeddings-{digest(rows)}.npz", rows, {"vectors": vectors})
    bank = engine.scenario_vectors()
    scenarios, bank = ((), np.zeros((0, 0))) if bank is None else (engine.bank.scenarios, bank)
    write_derived(folder / "scenarios.npz", scenarios, {"vectors": unit(bank)})
    return known_embeddings(store, run, texts)


def scenario_vectors(store: Store, run: Run) -> dict[str, np.ndarray] | None:
    """The unit vector of each scenario in the run's bank; empty without a bank, and None before ``embed_texts``."""
    stored = read_derived(run_folder(store, run) / "scenarios.npz")
    return dict(zip(stored[0], stored[1]["vectors"], strict=True)) if stored else None


def forget_deleted_runs(store: Store) -> None:
    folders = list((store.derived / "maps").glob("*"))  # Listed first, so that a run born meanwhile keeps its own.
    for folder in set(folders) - {run_folder(store, run) for run in list_runs(store)}:
        shutil.rmtree(folder, ignore_errors=True)
