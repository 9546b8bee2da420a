"""The job that parses the inbox, orders it and finds its groups, and the file that keeps the order and the groups."""

from __future__ import annotations

from dataclasses import astuple, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from raf_core.inbox.groups import Group, find_groups
from raf_core.inbox.likeness import Space
from raf_core.inbox.ordering import teaching_order
from raf_core.progress import OnProgress, Progress
from raf_workspace.data.examples import ExampleFilter, example_ids, get_examples, list_examples
from raf_workspace.evaluation.predictions import open_predictor
from raf_workspace.jobs.queue import Job
from raf_workspace.live.parser import TRAIN, live_stamp
from raf_workspace.storage.derived import read_derived, write_derived
from raf_workspace.storage.store import Store

_KNOWN_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Parsed:
    """The result of one job, on the workspace at ``revision``.

    ``texts`` is by example id, in teaching order. That is also the order of ``points``, which groups' members index.
    """

    revision: int
    encoder: str
    texts: dict[str, str]
    groups: list[Group]
    space: Space
    points: np.ndarray


def run_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    stamp = live_stamp(store)
    waiting = list_examples(store, ExampleFilter(labelled=False))
    if not waiting:
        return {"parsed": 0}
    predictor, ids = open_predictor(store, None, on_progress), example_ids(store, TRAIN)
    known = get_examples(store, ids[:: len(ids) // _KNOWN_ROWS + 1])
    predictions = predictor.predict(waiting, on_progress=on_progress)
    trained = predictor.predict(known, held_out=True, on_progress=on_progress)
    order = teaching_order(predictions, trained, [example.count for example in waiting], on_progress=on_progress)
    predictions = [predictions[index] for index in order]
    on_progress(Progress("Looking for groups"))
    texts = [prediction.text for prediction in (*predictions, *trained)]
    vectors = np.stack([prediction.vector for prediction in (*predictions, *trained)])
    space = Space.fit(texts, vectors)
    points = space.place(texts[: len(waiting)], vectors[: len(waiting)])
    record = {
        "revision": stamp.revision,
        "encoder": stamp.encoder,
        "texts": {waiting[index].id: waiting[index].text for index in order},
        "groups": list(map(astuple, find_groups(predictions, points, predictor.parser.bank.labels))),
    }
    write_derived(_path(store), record, {"points": points.astype(np.float16), **vars(space)})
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
    groups = [Group(scenario, tuple(members), is_new) for scenario, members, is_new in record["groups"]]
    space = Space(arrays["centre"], arrays["rarity"])
    return Parsed(record["revision"], record["encoder"], record["texts"], groups, space, arrays["points"])


def _path(store: Store) -> Path:
    return store.derived / "inbox-order.npz"
