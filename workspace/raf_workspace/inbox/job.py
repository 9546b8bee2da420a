"""The job that parses the inbox, orders it and finds its groups, and the file that keeps the result."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from raf_core.data.frames import Frame
from raf_core.inbox.groups import Group, find_groups, is_unfamiliar
from raf_core.inbox.likeness import Space, topic_vectors
from raf_core.inbox.ordering import teaching_order
from raf_core.inference.engine import predict
from raf_core.progress import OnProgress, Progress
from raf_workspace.data.examples import ExampleFilter, example_ids, get_examples, list_examples
from raf_workspace.jobs.queue import Job
from raf_workspace.runs.parsing import todays_engine
from raf_workspace.runs.records import get_run
from raf_workspace.storage.derived import read_derived, write_derived
from raf_workspace.storage.rows import dump_frame, load_frame
from raf_workspace.storage.store import Store

_KNOWN_ROWS = 2000


@dataclass(frozen=True)
class Draft:
    """What a run made of one utterance. ``row`` is its place in the teaching order, and in ``Parsed.points``."""

    row: int
    text: str
    written_frame: str | None
    confidence: float
    is_new: bool
    is_unfamiliar: bool

    @property
    def frame(self) -> Frame | None:
        return load_frame(self.written_frame)


@dataclass(frozen=True, eq=False)
class Parsed:
    """The result of one job. ``drafts`` is by example id, in teaching order; groups' members are rows."""

    run_id: str
    drafts: dict[str, Draft]
    groups: list[Group]
    space: Space
    points: np.ndarray


def run_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    run = get_run(store, job.params["run"])
    waiting = list_examples(store, ExampleFilter(labelled=False))
    if not waiting:
        return {"parsed": 0}
    on_progress(Progress("Loading the parser"))
    engine = todays_engine(store, run)
    ids = example_ids(store, ExampleFilter(split="train", labelled=True))
    known = get_examples(store, ids[:: len(ids) // _KNOWN_ROWS + 1])
    predictions = predict(engine, [example.text for example in waiting], on_progress=on_progress)
    trained = predict(
        engine,
        [example.text for example in known],
        on_progress=lambda progress: on_progress(replace(progress, stage="Comparing with train examples")),
    )
    order = teaching_order(predictions, trained, [example.count for example in waiting], on_progress)
    predictions = [predictions[index] for index in order]
    on_progress(Progress("Looking for groups"))
    both = [*predictions, *trained]
    space = Space.fit([prediction.text for prediction in both], topic_vectors(both))
    points = space.place([prediction.text for prediction in predictions], topic_vectors(predictions))
    drafts = {
        waiting[index].id: [
            prediction.text,
            dump_frame(prediction.frame),
            prediction.confidence,
            any(candidate.is_new for candidate in prediction.candidates[:1]),
            is_unfamiliar(prediction),
        ]
        for index, prediction in zip(order, predictions, strict=True)
    }
    groups = find_groups(predictions, points, engine.bank.labels)
    record = {"run": run.id, "readings": drafts, "groups": [[g.scenario, g.members, g.is_new_intent] for g in groups]}
    write_derived(_path(store), record, {"points": points.astype(np.float16), **space.to_arrays()})
    return {"parsed": len(waiting)}


def read_parsed(store: Store) -> Parsed | None:
    """The last job's result, if it is still on disk."""
    try:
        written = _path(store).stat()
    except OSError:
        return None
    return _read(_path(store), written.st_mtime_ns, written.st_ino)


@lru_cache(maxsize=1)
def _read(path: Path, *_stamp: int) -> Parsed | None:
    if (kept := read_derived(path)) is None:
        return None
    record, arrays = kept
    drafts = {id: Draft(row, *fields) for row, (id, fields) in enumerate(record["readings"].items())}
    groups = [Group(scenario, tuple(members), is_new) for scenario, members, is_new in record["groups"]]
    return Parsed(record["run"], drafts, groups, Space.from_arrays(arrays), arrays["points"])


def _path(store: Store) -> Path:
    return store.derived / "inbox.npz"
