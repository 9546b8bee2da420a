"""Out-of-fold predictions: each train row as parsed by a ``quick`` model that never saw it."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from raf_core.analysis.scoring import text_key
from raf_core.data.examples import Example
from raf_core.errors import ModelError
from raf_core.inference.engine import predict
from raf_core.inference.predictions import Prediction
from raf_core.neural.encoder import encoder_name
from raf_core.neural.frozen import FrozenEncoder
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_core.recipes.quick.engine import QuickEngine
from raf_core.recipes.quick.plan import SMALL_HEAD
from raf_core.recipes.quick.training import learn
from raf_core.training.request import DEFAULT_ENCODER, TrainingRequest


def cross_validate(
    request: TrainingRequest, folds: int = 3, on_progress: OnProgress = ignore_progress
) -> list[Prediction]:
    """A prediction with evidence for each train row, from a ``quick`` model trained on the other folds.

    Folds start cold whatever the request's parent, since a parent has memorised these rows' errors. Each
    fold's vectors lie in a space of their own.
    """
    fold_of = deal(request.train, folds, request.seed)
    used = sorted(set(fold_of))
    if len(used) < 2:
        raise ModelError("Out-of-fold predictions need at least two different train utterances. Add more.")
    if request.cache:
        encoder = FrozenEncoder(encoder_name(request.encoder or DEFAULT_ENCODER), request.cache)
        for _ in encoder.stream([example.text for example in request.train], on_progress):
            pass
    out_of_fold: dict[int, Prediction] = {}
    for fold in used:

        def report(progress: Progress, fold: int = fold) -> None:
            share = progress.done / progress.total if progress.stage == "Training" else progress.stage == "Parsing"
            on_progress(Progress("Predicting out of fold", round(100 * (fold + share)), 100 * len(used)))

        rest = [example for example, place in zip(request.train, fold_of, strict=True) if place != fold]
        held = [row for row, place in enumerate(fold_of) if place == fold]
        cold = TrainingRequest(rest, (), request.bank, encoder=request.encoder, seed=request.seed + fold)
        # About a third of a run's training: the rest goes mostly into memorising rows, wrong ones included.
        brief = {"epochs": min(max(70 * len(rest) ** -0.33, 6400 / len(rest)), 50), **SMALL_HEAD}
        stored, _ = learn(replace(cold, settings={**brief, **request.settings}, cache=request.cache), report)
        engine = QuickEngine(stored.network, stored.learned, request.bank, rest)
        predictions = predict(engine, [request.train[row] for row in held], evidence=True, on_progress=report)
        out_of_fold.update(zip(held, predictions, strict=True))
    return [out_of_fold[row] for row in range(len(request.train))]


def deal(examples: Sequence[Example], folds: int, seed: int) -> list[int]:
    """Each example's fold. Equal texts stay together, and each scenario is spread evenly."""
    by_text: defaultdict[str, list[str]] = defaultdict(list)
    for example in examples:
        by_text[text_key(example.text)].append(example.gold.scenario)
    texts = sorted(by_text)
    random.Random(seed).shuffle(texts)
    texts.sort(key=lambda text: min(by_text[text]))
    fold_of = {text: place % folds for place, text in enumerate(texts)}
    return [fold_of[text_key(example.text)] for example in examples]
