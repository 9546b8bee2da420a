"""Active learning: the order in which to annotate utterances.

Sorting by uncertainty alone gives outliers and near-duplicates. So each pick is the uncertain utterance with the most
uncertain neighbours that no train example or earlier pick is closer to.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from raf_core.analysis.projection import neighbours
from raf_core.inbox.likeness import Space
from raf_core.pipeline.predictions import Prediction
from raf_core.progress import OnProgress, Progress, ignore_progress

_NEIGHBOURS = 30
_CHOSEN = 500  # More than anyone annotates between two runs.
_CONSIDERED = 10_000  # Finding neighbours takes time with the square of this.


def teaching_order(
    predictions: Sequence[Prediction],
    known: Sequence[Prediction],
    counts: Sequence[int] | None = None,
    wanted: int = _CHOSEN,
    on_progress: OnProgress = ignore_progress,
) -> list[int]:
    """Every index of ``predictions``, the most instructive first.

    ``known`` holds the same model's predictions for its train rows, and ``counts`` how often each utterance was said.
    Only the first ``wanted`` are chosen with regard to each other.
    """
    on_progress(Progress("Ordering"))
    both = [*predictions, *known]
    texts, vectors = [each.text for each in both], np.stack([each.vector for each in both])
    points, trained = np.split(Space.fit(texts, vectors).place(texts, vectors), [len(predictions)])
    doubt = np.array([_doubt(prediction) for prediction in predictions], np.float32)
    weight = doubt if counts is None else doubt * (1 + np.log(counts))
    covered = _closeness(neighbours(points, trained, 1)[1].max(axis=1, initial=0))
    pool = np.sort(np.argsort(-weight, kind="stable")[:_CONSIDERED])
    among, cover, stake = points[pool], covered[pool], weight[pool]
    near, cosines = neighbours(among, among, _NEIGHBOURS)
    closeness, stakes = _closeness(cosines), stake[near]
    own, taken = doubt[pool], np.zeros(len(pool), bool)
    chosen: list[int] = []
    for _ in range(steps := min(wanted, len(pool))):
        on_progress(Progress("Ordering", len(chosen), steps))
        gain = own * (np.maximum(closeness - cover[near], 0) * stakes).sum(axis=1)
        best = int(np.where(taken, -1, gain).argmax())
        taken[best] = True
        chosen.append(int(pool[best]))
        cover = np.maximum(cover, _closeness(among @ among[best]))
    covered[pool] = cover
    rest = np.argsort(-weight * (1 - covered), kind="stable")
    return chosen + rest[~np.isin(rest, chosen)].tolist()


def _doubt(prediction: Prediction) -> float:
    """Uncertainty, from 0 to 1: the mean of one minus the top two candidates' margin, and one minus confidence."""
    best, second, *_ = *(candidate.probability for candidate in prediction.candidates), 0.0, 0.0
    return ((1 - best + second) + (1 - prediction.confidence)) / 2


def _closeness(cosines: np.ndarray) -> np.ndarray:
    closeness: np.ndarray = np.clip(cosines, 0, 1) ** 2
    return closeness
