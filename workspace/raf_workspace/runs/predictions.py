"""Keeping what a run made of stored examples."""

from __future__ import annotations

from collections.abc import Sequence

from sqlalchemy import Connection, insert, select

from raf_core.data.examples import Example
from raf_core.pipeline.predictions import Prediction
from raf_workspace.errors import NotFound
from raf_workspace.storage import tables
from raf_workspace.storage.rows import answer, dump_frame, number
from raf_workspace.storage.settings import read_setting
from raf_workspace.storage.shapes import shape_ids
from raf_workspace.storage.store import Store


def save_predictions(
    store: Store,
    run_id: str,
    examples: Sequence[Example],
    predictions: Sequence[Prediction],
    *,
    strict: bool | None = None,
) -> None:
    """Keep what a run, with its own bank, made of some stored examples.

    Predictions made under the rule ``strict`` are dropped if the workspace has taken the other rule meanwhile.
    """
    with store.write() as db:
        if db.scalar(select(tables.runs.c.id).where(tables.runs.c.id == number(run_id))) is None:
            raise NotFound(f"Run {run_id} was deleted while it was being scored.")
        write_predictions(db, run_id, examples, predictions, strict=strict)


def write_predictions(
    db: Connection,
    run_id: str,
    examples: Sequence[Example],
    predictions: Sequence[Prediction],
    *,
    strict: bool | None = None,
) -> None:
    if strict not in (None, read_setting(db, "strict", False)):
        return
    shapes = shape_ids(db, [*(row.frame for row in examples), *(prediction.frame for prediction in predictions)])
    rows = []
    for example, prediction in zip(examples, predictions, strict=True):
        gold, ranking = example.frame.scenario if example.frame else "", prediction.ranking or ()
        rows.append(
            {
                "run_id": number(run_id),
                "example_id": number(example.id),
                "text": example.text,
                "frame": dump_frame(prediction.frame),
                "shape_id": shapes[prediction.frame.scenario] if prediction.frame else tables.UNLABELLED,
                "answer": answer(example.text, prediction.frame),
                "confidence": float(prediction.confidence),
                "familiarity": 1.0 if prediction.familiarity is None else float(prediction.familiarity),
                "gold_shape_id": shapes.get(gold, tables.UNLABELLED),
                "oracle_answer": answer(example.text, prediction.oracle),
                "gold_rank": ranking.index(gold) + 1 if gold in ranking else None,
            }
        )
    if rows:
        db.execute(insert(tables.predictions).prefix_with("OR REPLACE"), rows)
