"""What the live parser makes of every example without having seen its frame, kept for the pages that show it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from raf_core.audit.gains import USUAL_SLOPE
from raf_core.data.examples import Example
from raf_core.data.frames import Frame
from raf_core.pipeline.scorer import predict
from raf_core.pipeline.predictions import Candidate, Prediction
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_core.curves import measure_slope
from raf_workspace.data.examples import StoredExample, list_examples
from raf_workspace.jobs.queue import Job, submit
from raf_workspace.live.parser import live_engine, live_stamp
from raf_workspace.storage.derived import digest, read_derived, write_derived
from raf_workspace.storage.settings import parser_settings
from raf_workspace.storage.store import Store

AT_ONCE = 1_200
"""A page can wait for this many examples to be parsed. More take a job."""

_CHUNK = 2_048
_SAME_CURVE = 0.2  # A learning curve is measured again when the train rows have changed by this share.


@dataclass(frozen=True, eq=False)
class Guesses:
    """The live parser's best frames as of ``revision``, and the ``slope`` of its learning curve at ``slope_rows``."""

    stamp: str = ""
    revision: int = 0
    slope: float = USUAL_SLOPE
    slope_rows: int = 0
    _rows: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    _vectors: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))

    def of(self, example: Example) -> Prediction | None:
        """None for an example that came later. A train row was left out to be parsed."""
        if (row := self._rows.get(_key(example))) is None:
            return None
        place, best, confidence, familiarity = row
        candidates = tuple(Candidate(Frame.from_dict(frame), 0.0, probability) for frame, probability in best)
        return Prediction(example.text, candidates, confidence, self._vectors[place], familiarity=familiarity)


def as_pin(example: StoredExample) -> StoredExample:
    """The example to ask ``Guesses.of`` about for a pin, which is parsed with nothing left out."""
    return replace(example, split="eval")


def guesses_stamp(store: Store) -> str:
    """The stamp of guesses that are up to date."""
    return digest(live_stamp(store), parser_settings(store).strict)


def stored_guesses(store: Store) -> Guesses:
    """The last ones, however old; empty before the first."""
    path = _path(store)
    return _read(path, path.stat().st_mtime_ns if path.exists() else 0)


def update_guesses(store: Store, on_progress: OnProgress = ignore_progress) -> Guesses:
    old, stamp, revision = stored_guesses(store), guesses_stamp(store), store.revision()
    if old.stamp == stamp:
        return old
    engine, strict = live_engine(store, on_progress), parser_settings(store).strict
    stored = list_examples(store)
    pins = [as_pin(example) for example in stored if example.pinned]
    examples = list({_key(example): example for example in [*stored, *pins]}.values())
    train, others = ([row for row in examples if _is_taught(row) == taught] for taught in (True, False))
    rows: dict[str, list[Any]] = {}
    vectors = []
    for part in (train, others):
        for first in range(0, len(part), _CHUNK):  # Predictions with their evidence are too large to hold all at once.
            chunk, report = part[first : first + _CHUNK], _as_part(on_progress, len(rows), len(examples))
            if part is train:
                predictions = engine.held_out(chunk, report)
            else:
                predictions = predict(engine, [row.text for row in chunk], strict=strict, on_progress=report)
            for example, one in zip(chunk, predictions, strict=True):
                # The runner-up helps to choose what to label.
                best = [
                    (each.frame.to_dict(), each.probability) for each in one.candidates[: 1 if example.frame else 2]
                ]
                rows[_key(example)] = [len(rows), best, one.confidence, one.familiarity]
                vectors.append(one.vector.astype(np.float16))
    slope, at = old.slope, old.slope_rows
    if not math.isclose(at, len(train), rel_tol=_SAME_CURVE):
        slope, at = measure_slope(engine), len(train)
    record = {"stamp": stamp, "revision": revision, "slope": slope, "slope_rows": at, "_rows": rows}
    write_derived(_path(store), record, {"vectors": np.array(vectors)})
    return Guesses(stamp, revision, slope, at, rows, np.array(vectors))


def queue_guesses(store: Store) -> Job:
    return submit(store, "held_out", {})


def run_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    return {"revision": update_guesses(store, on_progress).revision}


def _as_part(on_progress: OnProgress, done: int, total: int) -> OnProgress:
    return lambda progress: on_progress(Progress("Parsing the examples", done + progress.done, total))


def _is_taught(example: Example) -> bool:
    return example.split == "train" and example.frame is not None


def _key(example: Example) -> str:
    return f"{_is_taught(example):d}{example.text}"


def _path(store: Store) -> Path:
    return store.derived / "guesses.npz"


@lru_cache(maxsize=2)
def _read(path: Path, written: int) -> Guesses:
    stored = read_derived(path)
    return Guesses(**stored[0], _vectors=stored[1]["vectors"]) if stored else Guesses()
