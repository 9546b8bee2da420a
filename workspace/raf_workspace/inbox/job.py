"""The job that parses the inbox, orders it and finds its groups, and the file that keeps the result."""

from __future__ import annotations

from dataclasses import astuple, dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from raf_core.inbox.groups import Group, find_groups
from raf_core.inbox.likeness import Space, topic_vectors
from raf_core.inbox.ordering import teaching_order
from raf_core.pipeline.scorer import predict
from raf_core.progress import OnProgress, Progress
from raf_workspace.data.examples import ExampleFilter, example_ids, get_examples, list_examples
from raf_workspace.inbox.drafts import Draft
from raf_workspace.jobs.queue import Job
from raf_workspace.live.parser import live_encoder, live_engine
from raf_workspace.storage.derived import read_derived, write_derived
from raf_workspace.storage.settings import parser_settings
from raf_workspace.storage.store import Store

_KNOWN_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Parsed:
    """The result of one job, on the workspace at ``revision``.

    ``drafts`` is by example id, in teaching order. That is also the order of ``points``, which groups' members index.
    """

    revision: int
    strict: bool
    encoder: str
    drafts: dict[str, Draft]
    groups: list[Group]
    space: Space
    points: np.ndarray


def run_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    revision, strict, encoder = store.revision(), parser_settings(store).strict, live_encoder(store)
    waiting = list_examples(store, ExampleFilter(labelled=False))
    if not waiting:
        return {"parsed": 0}
    on_progress(Progress("Loading the parser"))
    engine = live_engine(store, on_progress)
    ids = example_ids(store, ExampleFilter(split="train", labelled=True))
    known = get_examples(store, ids[:: len(ids) // _KNOWN_ROWS + 1])
    predictions = predict(engine, [example.text for example in waiting], strict=strict, on_progress=on_progress)
    trained = predict(
        engine,
        [example.text for example in known],
        on_progress=lambda progress: on_progress(replace(progress, stage="Comparing with train examples")),
    )
    order = teaching_order(predictions, trained, [example.count for example in waiting], on_progress=on_progress)
    predictions = [predictions[index] for index in order]
    on_progress(Progress("Looking for groups"))
    both = [*predictions, *trained]
    space = Space.fit([prediction.text for prediction in both], topic_vectors(both))
    points = space.place([prediction.text for prediction in predictions], topic_vectors(predictions))
    drafts = {waiting[index].id: astuple(Draft.of(each)) for index, each in zip(order, predictions, strict=True)}
    groups = find_groups(predictions, points, engine.bank.labels)
    record = {"revision": revision, "strict": strict, "encoder": encoder}
    record |= {"drafts": drafts, "groups": list(map(astuple, groups))}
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
    drafts = {id: Draft(*fields) for id, fields in record["drafts"].items()}
    groups = [Group(scenario, tuple(members), is_new) for scenario, members, is_new in record["groups"]]
    made_by = record["revision"], record["strict"], record["encoder"]
    return Parsed(*made_by, drafts, groups, Space.from_arrays(arrays), arrays["points"])


def _path(store: Store) -> Path:
    return store.derived / "inbox-drafts.npz"
