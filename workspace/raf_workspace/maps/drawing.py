"""Drawing maps, and opening those that are drawn.

A layout is kept by run and scope, and holds places for texts. It is joined to today's examples when it is
opened, so a corrected frame changes its point's colour at once, and only new texts call for a new layout.
"""

from __future__ import annotations

import heapq
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from raf_core.analysis.projection import project
from raf_core.data.frames import Frame
from raf_core.progress import OnProgress, ignore_progress
from raf_workspace.data.examples import ExampleFilter, StoredExample, example_ids, get_examples
from raf_workspace.data.scenarios import find_scenarios
from raf_workspace.errors import WorkspaceError
from raf_workspace.jobs.queue import Job, list_jobs, submit
from raf_workspace.maps.embeddings import (
    embed_texts,
    forget_deleted_runs,
    known_embeddings,
    run_folder,
    scenario_vectors,
)
from raf_workspace.maps.points import Map, Point
from raf_workspace.runs.records import Run, get_run
from raf_workspace.storage.derived import digest, read_derived, write_derived
from raf_workspace.storage.store import Store

MAX_POINTS = 20_000
"""A scope with more examples than this is sampled."""

_QUICK_POINTS = 1_000  # laid out in a second or two


@dataclass(frozen=True)
class Scope:
    """The annotated examples of a domain, of a gold scenario, or all of them; and ``also`` those with these ids."""

    domain: str | None = None
    scenario: str | None = None
    also: tuple[str, ...] = ()


EVERYTHING = Scope()


def draw_map(store: Store, run: Run, scope: Scope = EVERYTHING, on_progress: OnProgress = ignore_progress) -> int:
    """Lay out the scope's utterances, unless each has a place already. Returns how many there are."""
    texts = sorted({example.text for example in _examples(store, scope)[0]})
    if not texts:
        raise WorkspaceError("There are no annotated examples to map here. Add some, or choose another domain.")
    embeddings = embed_texts(store, run, texts, on_progress)
    if not _places(store, run, scope).keys() >= set(texts):
        positions = project(np.stack([embeddings[text].vector for text in texts]), on_progress=on_progress)
        write_derived(_layout_path(store, run, scope), texts, {"positions": positions})
    _layout_path(store, run, scope).touch()  # Its embeddings may have been made again, so its stamp must change.
    return len(texts)


def draw_if_quick(store: Store, run: Run, scope: Scope) -> None:
    """Draw a small map whose utterances the run has already read, which takes no model and so needs no job."""
    if len(_ids(store, scope)) <= _QUICK_POINTS and scenario_vectors(store, run) is not None:
        texts = {example.text for example in _examples(store, scope)[0]}
        if texts and len(known_embeddings(store, run, texts)) == len(texts):
            draw_map(store, run, scope)


def open_map(
    store: Store,
    run: Run,
    scope: Scope = EVERYTHING,
    out_of_fold: Mapping[str, tuple[Frame | None, float]] | None = None,
) -> Map:
    """Today's examples on the scope's layout. The map has no points if it was never drawn.

    ``out_of_fold`` gives frames and confidences by text, to stand for the run's own on train rows.
    """
    places, bank = _places(store, run, scope), scenario_vectors(store, run)
    if not places or bank is None:
        total = len(_ids(store, scope))
        return Map((), np.zeros((0, 0)), {}, total, min(total, MAX_POINTS))
    examples, total = _examples(store, scope)
    embeddings = known_embeddings(store, run, places)
    points = []
    for example in examples:
        if embedding := embeddings.get(example.text):
            other = out_of_fold.get(example.text) if out_of_fold and example.split == "train" else None
            frame, confidence = other or (embedding.frame, embedding.confidence)
            points.append(Point(example, *places[example.text], frame, confidence, other is not None))
    vectors = np.array([embeddings[point.example.text].vector for point in points])
    fewest = () if scope.scenario or scope.also else find_scenarios(store, domain=scope.domain, order="fewest").items
    unused = tuple(info.scenario for info in fewest if not info.examples)
    return Map(tuple(points), vectors, bank, total, len(examples) - len(points), unused)


def layout_stamp(store: Store, run: Run, scope: Scope) -> tuple[str, int]:
    """Changes whenever the scope is laid out again: a key for those who keep a map in memory."""
    path = _layout_path(store, run, scope)
    return str(path), path.stat().st_mtime_ns if path.exists() else 0


def queue_map(store: Store, run: Run, scope: Scope = EVERYTHING) -> Job:
    return submit(store, "map", _params(run, scope))


def latest_map_job(store: Store, run: Run, scope: Scope = EVERYTHING) -> Job | None:
    return next((job for job in list_jobs(store, kind="map", limit=50) if job.params == _params(run, scope)), None)


def run_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    scope = Scope(job.params.get("domain"), job.params.get("scenario"), tuple(job.params.get("also", ())))
    forget_deleted_runs(store)
    return {"utterances": draw_map(store, get_run(store, job.params["run"]), scope, on_progress)}


def _params(run: Run, scope: Scope) -> dict[str, Any]:
    fields = asdict(scope) | {"also": list(scope.also)}
    return {"run": run.id} | {name: value for name, value in fields.items() if value}


def _ids(store: Store, scope: Scope) -> list[str]:
    # A scope of ids alone is just those examples.
    whole = scope.domain or scope.scenario or not scope.also
    ids = (
        example_ids(store, ExampleFilter(domain=scope.domain, scenario=scope.scenario, labelled=True)) if whole else []
    )
    also = example_ids(store, ExampleFilter(ids=scope.also, labelled=True)) if scope.also else []
    return list(dict.fromkeys([*ids, *also]))


def _examples(store: Store, scope: Scope) -> tuple[list[StoredExample], int]:
    """The scope's examples, or a sample of them that edits barely change; and how many the scope has."""
    ids, also = _ids(store, scope), set(scope.also)
    if len(ids) <= MAX_POINTS:
        return list(get_examples(store, ids)), len(ids)
    sample = heapq.nsmallest(MAX_POINTS, ids, key=lambda id: (id not in also, digest(id)))
    return list(get_examples(store, sample)), len(ids)


def _layout_path(store: Store, run: Run, scope: Scope) -> Path:
    return run_folder(store, run) / f"layout-{digest(asdict(scope))}.npz"


def _places(store: Store, run: Run, scope: Scope) -> dict[str, tuple[float, float]]:
    layout = read_derived(_layout_path(store, run, scope))
    return (
        {text: (x, y) for text, (x, y) in zip(layout[0], layout[1]["positions"].tolist(), strict=True)}
        if layout
        else {}
    )
