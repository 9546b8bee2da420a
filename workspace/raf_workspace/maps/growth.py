"""The same utterances under the live parser fitted on more and more of the data, with the learning curve."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from raf_core.analysis.projection import project
from raf_core.analysis.scoring import EvaluationContext, score
from raf_core.curves import fit_part, growing_order
from raf_core.data.examples import unlabelled
from raf_core.data.frames import same_frame
from raf_core.pipeline.predictions import Prediction
from raf_core.progress import OnProgress, Progress
from raf_workspace.data.bank import read_bank
from raf_workspace.data.examples import examples_at
from raf_workspace.errors import WorkspaceError
from raf_workspace.jobs.queue import Job
from raf_workspace.live.parser import fit_parser, live_inputs
from raf_workspace.storage.derived import digest, read_derived, write_derived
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
    """``texts`` and ``scenarios`` (gold) describe the drawn utterances. ``revision`` is the data that it saw.

    With no ``eval_rows``, the scores are on the drawn train rows, each left out.
    """

    steps: tuple[Step, ...]
    ids: list[str]
    texts: list[str]
    scenarios: list[str]
    eval_rows: int
    revision: int


def _grow(store: Store, domain: str | None, on_progress: OnProgress) -> Growth:
    revision = store.revision()
    rows = [row for row in examples_at(store, revision, splits=("train", "eval"), domain=domain) if row.frame]
    train, held_out = (growing_order([row for row in rows if row.split == split]) for split in ("train", "eval"))
    if len(train) < _FEWEST_ROWS:
        raise WorkspaceError(f"A learning curve needs at least {_FEWEST_ROWS} train examples. Add some more.")
    bank = read_bank(store, domain and (domain,), snapshot=(revision, train))
    whole = fit_parser(store, replace(live_inputs(store), bank=bank, run=None), train, on_progress=on_progress)
    # Where eval rows are too few for a picture, the train rows that join last fill it up.
    parsed = held_out[:_SCORED] + train[::-1][: max(0, _DRAWN - len(held_out))]
    scored, drawn = held_out[:_SCORED] or parsed, parsed[:_DRAWN]
    steps: list[Step] = []
    positions = None
    # The largest goes first, and each smaller one's picture starts from the last, so that clusters keep their sides.
    for done, share in enumerate(reversed(SHARES)):

        def report(_: Progress, done: int = done) -> None:
            on_progress(Progress("Fitting on parts of the rows", done, len(SHARES)))

        part = train[: max(1, round(share * len(train)))]
        parser = whole if share == 1 else fit_part(whole, part)
        predictions = parser.predict(unlabelled(parsed), held_out=True, on_progress=report)
        scores = score(scored, predictions[: len(scored)], by=EvaluationContext(bank))
        positions = project(
            np.stack(list(map(_seen_labels, predictions[:_DRAWN]))), start=positions, on_progress=report
        )
        right = [same_frame(row.text, row.gold, each.frame) for row, each in zip(drawn, predictions, strict=False)]
        steps.insert(0, Step(len(part), scores.exact_match or 0, scores.scenario_match or 0, positions.tolist(), right))
    ids, texts = [str(row.id) for row in drawn], [row.text for row in drawn]
    scenarios = [row.gold.scenario for row in drawn]
    growth = Growth(tuple(steps), ids, texts, scenarios, len(held_out[:_SCORED]), revision)
    write_derived(_path(store, domain), asdict(growth))
    return growth


def _seen_labels(prediction: Prediction) -> np.ndarray:
    """The utterance by the intents and slots that the parser sees in it, since its frozen vector never changes."""
    assert prediction.evidence is not None
    seen = prediction.evidence.intent_probabilities, prediction.evidence.tag_probabilities[:, 1::2].max(axis=0)
    return np.concatenate([*seen, prediction.vector / 2])


def open_growth(store: Store, domain: str | None = None) -> Growth | None:
    """The domain's last growth view, however old."""
    if (stored := read_derived(_path(store, domain))) is None:
        return None
    return Growth(**stored[0] | {"steps": tuple(Step(**step) for step in stored[0]["steps"])})


def run_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    growth = _grow(store, job.params.get("domain"), on_progress)
    return {"exact_match": [step.exact_match for step in growth.steps]}


def _path(store: Store, domain: str | None) -> Path:
    return store.derived / "growth" / f"live-{digest(domain)}.npz"
