"""The same utterances under models trained on more and more of the data, with the learning curve."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from raf_core.analysis.projection import project
from raf_core.analysis.scoring import score
from raf_core.data.bank import example_values
from raf_core.data.examples import Example
from raf_core.data.frames import same_frame
from raf_core.progress import OnProgress
from raf_workspace.errors import WorkspaceError
from raf_workspace.jobs.queue import Job, list_jobs, scratch_folder, submit
from raf_workspace.runs.scratch_models import quick_options, request_digest, train_and_predict, within
from raf_workspace.runs.training import training_request
from raf_workspace.storage.derived import digest, read_derived, write_derived
from raf_workspace.storage.history import count_edits
from raf_workspace.storage.store import Store

SHARES = (0.05, 0.15, 0.4, 1.0)
"""The parts of the train rows that the models see. Each holds the one before."""

_FEWEST_ROWS = 20
_SCORED, _DRAWN = 3_000, 1_000


@dataclass(frozen=True)
class Step:
    """One model: its scores on eval rows, and each drawn utterance's place and whether the model gets it right."""

    train_rows: int
    exact_match: float
    scenario_match: float
    positions: list[list[float]]
    right: list[bool]


@dataclass(frozen=True)
class Growth:
    """``texts`` and ``scenarios`` (gold) describe the drawn utterances. ``revision`` is the data that it saw."""

    steps: tuple[Step, ...]
    ids: list[str]
    texts: list[str]
    scenarios: list[str]
    eval_rows: int
    revision: int
    content: str


def growing_order(examples: Sequence[Example], seed: int = 0) -> list[Example]:
    """The rows, shuffled so that every prefix has each scenario in about its share of the whole."""
    chance, groups = random.Random(seed), defaultdict(list)
    for example in chance.sample(list(examples), len(examples)):
        groups[example.gold.scenario].append(example)
    places = [((rank + chance.random()) / len(rows), row) for rows in groups.values() for rank, row in enumerate(rows)]
    return [row for _, row in sorted(places, key=lambda place: place[0])]


def _grow(store: Store, domain: str | None, scratch: Path, on_progress: OnProgress) -> Growth:
    """Train a quick model on each share of today's train rows, unless that was already done with the same data."""
    revision = store.revision()
    request = training_request(store, replace(quick_options(store), domain=domain), revision)
    if len(request.train) < _FEWEST_ROWS:
        raise WorkspaceError(f"A learning curve needs at least {_FEWEST_ROWS} train examples. Add some more.")
    if not request.eval:
        raise WorkspaceError("A learning curve is measured on eval rows, and there are none. Hold some out first.")
    content, before = request_digest(request), open_growth(store, domain)
    if before and before.content == content:
        return _save(store, domain, replace(before, revision=revision))

    order, scored = growing_order(request.train), growing_order(request.eval)[:_SCORED]
    # Where eval rows are too few for a picture, the train rows that join last fill it up.
    rows = scored + order[::-1][: max(0, _DRAWN - len(scored))]
    drawn = rows[:_DRAWN]
    steps: list[Step] = []
    positions = None
    # The largest goes first, and each smaller one's picture starts from the last, so that clusters keep their sides.
    for number, share in enumerate(reversed(SHARES), 1):
        report = within(f"Model {number} of {len(SHARES)}", on_progress)
        part = order[: max(1, round(share * len(order)))]
        bank = replace(request.bank, values=example_values(part))
        predictions = train_and_predict(replace(request, train=part, bank=bank), rows, scratch, report)
        scores = score(scored, predictions[: len(scored)])
        positions = project(
            np.stack([each.vector for each in predictions[:_DRAWN]]), start=positions, on_progress=report
        )
        right = [same_frame(row.text, row.gold, each.frame) for row, each in zip(drawn, predictions, strict=False)]
        steps.insert(0, Step(len(part), scores.exact_match or 0, scores.scenario_match or 0, positions.tolist(), right))
    ids, texts = [str(row.id) for row in drawn], [row.text for row in drawn]
    scenarios = [row.gold.scenario for row in drawn]
    return _save(store, domain, Growth(tuple(steps), ids, texts, scenarios, len(scored), revision, content))


def open_growth(store: Store, domain: str | None = None) -> Growth | None:
    """The domain's last growth view, however old."""
    if (stored := read_derived(_path(store, domain))) is None:
        return None
    return Growth(**stored[0] | {"steps": tuple(Step(**step) for step in stored[0]["steps"])})


def growth_edits(store: Store, growth: Growth) -> int:
    """How many edits it has not seen."""
    with store.read() as db:
        return count_edits(db, growth.revision)


def queue_growth(store: Store, domain: str | None = None) -> Job:
    return submit(store, "growth", {"domain": domain})


def latest_growth_job(store: Store, domain: str | None = None) -> Job | None:
    return next((job for job in list_jobs(store, kind="growth") if job.params.get("domain") == domain), None)


def run_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    growth = _grow(store, job.params.get("domain"), scratch_folder(store, job.id), on_progress)
    return {"exact_match": [step.exact_match for step in growth.steps]}


def _save(store: Store, domain: str | None, growth: Growth) -> Growth:
    write_derived(_path(store, domain), asdict(growth))
    return growth


def _path(store: Store, domain: str | None) -> Path:
    return store.derived / "growth" / f"{digest(domain)}.npz"
