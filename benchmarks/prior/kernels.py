"""Fitting the kernels' widths, views and penalties, by gradients through the ridge's solve."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as f

from prior.episodes import Episode
from raf_core.config import Fitted
from raf_core.encoder.features import SHAPES
from raf_core.model.ridge.fitting import Fit
from raf_core.model.ridge.regression import Points, System
from raf_core.model.ridge.views import sentence_point, sentence_views, word_points

STEPS, _MOST_POINTS = 1500, 900
_KINDS = ("example", "description", "value")


@dataclass(frozen=True, eq=False)
class Problem:
    """``cosines`` is ``[views, points + queries, points]``, and ``gold`` has each query's column of ``ones``."""

    cosines: Tensor
    kinds: Tensor
    ones: Tensor
    gold: Tensor


def fit_kernels(fits: Iterable[tuple[Episode, Fit]], start: Fitted, seed: int) -> Fitted:
    sentences, words = [], []
    for episode, fit in fits:
        ridge, inventory = fit.ridge, fit.ridge.inventory
        queries = [row for row in episode.queries if inventory.can_fill(row.gold)]
        if not (read := ridge.normaliser.read([row.text for row in queries])):
            continue
        if len(inventory.roots) > 1:
            points = Points.join([fit.sentences.points, *(sentence_point(each, start) for each in read)])
            sizes = [len(view) for name, view in sentence_views(read[0]).items() if start.sentence_views[name]]
            views = np.split(points.vectors, np.cumsum(sizes[:-1]), axis=1)
            gold = [list(inventory.roots).index(row.gold.label) for row in queries]
            sentences.append(_problem(fit.sentences, views, len(inventory.roots), gold))
        if fit.words and len(fit.words.points) <= _MOST_POINTS and inventory.leaves:
            views = _word_views(Points.join([fit.words.points, *(word_points(each, start) for each in read)]))
            wanted = ridge.targets.of_words((row.gold, tuple(it.words)) for row, it in zip(queries, read, strict=True))
            words.append(_problem(fit.words, views, ridge.targets.tags, wanted[:, : ridge.targets.tags].argmax(1)))
    numbers = {}
    for name, problems in (("sentence", sentences), ("word", words)):
        numbers |= _fit(name, problems, getattr(start, f"{name}_views"), Random(seed))
    return replace(start, **numbers)


def _word_views(points: Points) -> list[np.ndarray]:
    """In the order of ``Fitted.word_views``."""
    context, shape, kind = np.split(points.vectors, np.cumsum([points.embeddings.shape[1], SHAPES]), axis=1)
    before, after = (
        np.column_stack([np.roll(points.embeddings, step, 0) * ~edge[:, None], edge])
        for step, edge in ((1, points.first), (-1, points.last))
    )
    return [points.embeddings, context, before, after, shape, kind]


def _problem(system: System, views: Sequence[np.ndarray], columns: int, gold: Sequence[int]) -> Problem:
    size, units = len(system.points), (f.normalize(torch.tensor(view).float(), dim=1) for view in views)
    kinds = [_KINDS.index(key.kind) for key, span in system.blocks.items() for _ in range(span.start, span.stop)]
    cosines = torch.stack([unit @ unit[:size].T for unit in units]).half()
    return Problem(
        cosines, torch.tensor(kinds), torch.tensor(system.targets[:, :columns] > 0).float(), torch.tensor(gold)
    )


def _fit(name: str, problems: Sequence[Problem], views: Mapping[str, float], chance: Random) -> dict[str, object]:
    """Each view's weight times gamma, the penalties and the outputs' scales are fitted as logarithms."""
    every, views = views, {view: weight for view, weight in views.items() if weight}
    starts = [2 / len(views)] * len(views), [0.1] * len(_KINDS), [0.2, 5.0, 3.0, 2.0]
    logs = [nn.Parameter(torch.tensor(each).log()) for each in starts]
    optimiser = torch.optim.Adam(logs)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.03, total_steps=STEPS, cycle_momentum=False)
    for problem in chance.choices(problems, k=STEPS):
        (weights, penalties, (power, scale, whole, outside)), size = (each.exp() for each in logs), len(problem.kinds)
        kernel = torch.tensordot(weights, problem.cosines.float() - 1, 1).exp()
        ones = problem.ones
        counts = (ones[:, 1::2].sum(0) if name == "word" else ones[problem.kinds < 2].sum(0)).clamp(min=1)
        balance = (counts / counts.mean()) ** -power
        targets = ones * (f.pad(balance.repeat_interleave(2), (1, 0), value=1) if name == "word" else balance)
        outputs = kernel[size:] @ torch.linalg.solve(
            kernel[:size] + penalties[problem.kinds].diag() + 0.01 * torch.eye(size), targets
        )
        logits = scale * outputs
        if name == "word":
            slots = (outputs[:, 1::2] + outputs[:, 2::2]).repeat_interleave(2, 1)
            logits = logits + torch.cat([whole * outputs[:, :1] - outside, whole * slots], 1)
        optimiser.zero_grad()
        f.cross_entropy(logits, problem.gold).backward()
        optimiser.step()
        schedule.step()
    weights, penalties, (power, *_) = (each.exp().tolist() for each in logs)
    return {
        f"{name}_gamma": sum(weights),
        f"{name}_views": {**every, **{view: it / sum(weights) for view, it in zip(views, weights, strict=True)}},
        f"{name}_penalties": {kind: penalty + 0.01 for kind, penalty in zip(_KINDS, penalties, strict=True)},
        "slot_balance" if name == "word" else "intent_balance": power,
    }
