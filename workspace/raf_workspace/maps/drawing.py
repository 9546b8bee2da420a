"""Drawing maps, and opening those that are drawn.

A layout is kept by parser and scope, and holds places for words. It is joined to today's examples when it is
opened, so a corrected frame changes its point's colour at once. New words are fitted in, and move no other point.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from raf_core.analysis.clusters import density_clusters
from raf_core.analysis.projection import extend, project
from raf_core.progress import OnProgress, ignore_progress
from raf_workspace.data.examples import get_examples
from raf_workspace.data.scenarios import find_scenarios
from raf_workspace.errors import WorkspaceError
from raf_workspace.evaluation.predictions import open_predictor, shown_predictions
from raf_workspace.evaluation.refreshing import Wanted, refresh
from raf_workspace.jobs.queue import Job, list_jobs, submit
from raf_workspace.maps.embeddings import embed, forget_other_spaces, space_folder, space_key
from raf_workspace.maps.points import Map, Point
from raf_workspace.maps.scopes import EVERYTHING, MAX_EXAMPLES, Scope, Spot, find_spots, scope_ids
from raf_workspace.runs.records import Run, get_run
from raf_workspace.storage.derived import digest, read_derived, write_derived
from raf_workspace.storage.store import Store

_QUICK_POINTS = 400  # read and laid out in a second or two


@dataclass(frozen=True, eq=False)
class _Layout:
    """Everything is by a spot's key. ``fitted_in`` counts the points that came after the picture was laid out."""

    space: str = ""
    vectors: Mapping[str, np.ndarray] = field(default_factory=dict)
    places: Mapping[str, list[float]] = field(default_factory=dict)
    clusters: Mapping[str, int] = field(default_factory=dict)
    bank: Mapping[str, np.ndarray] = field(default_factory=dict)
    fitted_in: int = 0


def draw_map(
    store: Store,
    run: Run | None = None,
    scope: Scope = EVERYTHING,
    on_progress: OnProgress = ignore_progress,
    *,
    afresh: bool = False,
) -> int:
    """Give each of the scope's points a place, in a run's space or the live parser's. Returns how many there are."""
    spots = {spot.key: spot for spot in find_spots(store, scope)}
    if not spots:
        raise WorkspaceError("There is nothing to map here. Add some examples, or choose another domain.")
    space = space_key(store, run, scope)
    old = _read(store, run, scope, space)
    if old.places.keys() >= spots.keys() and not afresh:
        return len(spots)
    known, bank = _embed(store, run, old if old.places else _read(store, run, EVERYTHING, space), spots, on_progress)
    new = sorted(spots.keys() - old.places.keys())
    # Points that have gone keep their places too, for an undo to bring them back to.
    keys, fitted_in = [*old.places, *new], old.fitted_in + len(new)
    if afresh or 2 * fitted_in > len(keys):
        keys, fitted_in = sorted(spots), 0
    vectors = np.stack([known[key] for key in keys])
    if fitted_in:
        positions = extend(vectors, np.array(list(old.places.values()), np.float32))
    else:
        positions = project(vectors, on_progress=on_progress)
    record = {"keys": keys, "space": space, "bank": [*bank], "fitted_in": fitted_in}
    arrays = {"positions": positions, "clusters": density_clusters(positions), "vectors": vectors.astype(np.float16)}
    write_derived(_path(store, run, scope), record, arrays | {"bank": np.array([*bank.values()])})
    return len(spots)


def is_quick(store: Store, run: Run | None, scope: Scope, missing: int) -> bool:
    """Whether a page can wait for this many points to be drawn. It cannot wait for a run's model to load."""
    if missing > _QUICK_POINTS or len(scope_ids(store, scope)) > 10 * _QUICK_POINTS:
        return False
    if run is None:
        return True
    known = _read(store, run, scope).places or _read(store, run, EVERYTHING).places
    return all(spot.key in known for spot in find_spots(store, scope))


def open_map(store: Store, run: Run | None, scope: Scope) -> Map:
    """Today's examples on the scope's layout, with their stored predictions. It has no points if it was never drawn."""
    layout, spots, points = _read(store, run, scope), find_spots(store, scope), []
    placed = [spot for spot in spots if spot.key in layout.places]
    stored = shown_predictions(store, run, [spot.example for spot in placed])
    for spot, one in zip(placed, stored, strict=True):
        frame, familiarity = (one.prediction.frame, one.prediction.familiarity) if one else (None, None)
        (x, y), cluster = layout.places[spot.key], layout.clusters[spot.key]
        points.append(Point(spot.example, x, y, frame, one is not None, cluster, familiarity, spot.span))
    fewest = find_scenarios(store, domain=scope.domain, order="fewest").items if scope == Scope(scope.domain) else ()
    return Map(
        tuple(points),
        np.array([layout.vectors[spot.key] for spot in placed], np.float32),
        layout.bank,
        missing=len(spots) - len(placed),
        sampled_from=total if (total := len(scope_ids(store, scope))) > MAX_EXAMPLES else None,
        outdated=bool(placed) and layout.space != space_key(store, run, scope),
        fitted_in=layout.fitted_in,
        unused=tuple(info.scenario for info in fewest if not info.examples),
    )


def layout_stamp(store: Store, run: Run | None, scope: Scope) -> tuple[str, int]:
    """Changes whenever the scope is drawn: a key for those who keep a map in memory."""
    path = _path(store, run, scope)
    return str(path), path.stat().st_mtime_ns if path.exists() else 0


def queue_map(
    store: Store, run: Run | None, scope: Scope = EVERYTHING, afresh: bool = False, *, when_idle: bool = False
) -> Job:
    """Have the worker draw a map; ``when_idle``, only once it has no other job."""
    return submit(store, "map", _params(run, scope) | {"afresh": afresh} | ({"when_idle": True} if when_idle else {}))


def parse_points(store: Store, run: Run | None, scope: Scope, on_progress: OnProgress = ignore_progress) -> None:
    """Bring the stored predictions of a map's examples up to date."""
    wanted = Wanted.as_shown(get_examples(store, dict.fromkeys(spot.example.id for spot in find_spots(store, scope))))
    if run:
        refresh(open_predictor(store, run, on_progress), Wanted(wanted.served), on_progress)
    refresh(open_predictor(store, None, on_progress), Wanted((), wanted.held_out) if run else wanted, on_progress)


def latest_map_job(store: Store, run: Run | None, scope: Scope = EVERYTHING) -> Job | None:
    wanted = _params(run, scope).items()
    return next((job for job in list_jobs(store, kind="map", limit=50) if job.params.items() >= wanted), None)


def run_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    asked = job.params.get
    scope = Scope(asked("domain"), tuple(asked("scenarios", ())), tuple(asked("also", ())), asked("spans", False))
    run = get_run(store, asked("run")) if asked("run") else None
    forget_other_spaces(store)
    points = draw_map(store, run, scope, on_progress, afresh=asked("afresh", False))
    # Pages ask for the live parser's newer predictions themselves, but a first map should come with its own.
    if run or not (asked("when_idle") or any(point.judged for point in open_map(store, run, scope).points)):
        parse_points(store, run, scope, on_progress)
    return {"points": points}


def _params(run: Run | None, scope: Scope) -> dict[str, Any]:
    return asdict(scope) | {"run": run and run.id, "scenarios": list(scope.scenarios), "also": list(scope.also)}


def _embed(
    store: Store, run: Run | None, known: _Layout, spots: Mapping[str, Spot], on_progress: OnProgress
) -> tuple[dict[str, np.ndarray], Mapping[str, np.ndarray]]:
    new = [spot for key, spot in spots.items() if key not in known.vectors]
    fresh, bank = embed(store, run, new, on_progress) if new else ([], known.bank)
    return {**known.vectors, **{spot.key: one for spot, one in zip(new, fresh, strict=True)}}, bank


def _path(store: Store, run: Run | None, scope: Scope) -> Path:
    return space_folder(store, run) / f"map-{digest(asdict(scope))}.npz"


def _read(store: Store, run: Run | None, scope: Scope, space: str | None = None) -> _Layout:
    """The stored layout. It is empty if there is none, or if it is not in the ``space`` that was given."""
    if (stored := read_derived(_path(store, run, scope))) is None or space not in (None, stored[0]["space"]):
        return _Layout()
    record, arrays = stored
    return _Layout(
        record["space"],
        dict(zip(record["keys"], arrays["vectors"], strict=True)),
        dict(zip(record["keys"], arrays["positions"].tolist(), strict=True)),
        dict(zip(record["keys"], arrays["clusters"].tolist(), strict=True)),
        dict(zip(record["bank"], arrays["bank"], strict=True)),
        record["fitted_in"],
    )
