"""Fitting the last steps, each a small logistic regression: ranking frames, and the confidence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from random import Random

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch.nn.utils.rnn import pad_sequence

from prior.episodes import Episode
from raf_core.config import Fitted
from raf_core.data.frames import same_frame
from raf_core.model.decoding.decoder import Decoder, batches
from raf_core.model.decoding.filling import spell
from raf_core.model.decoding.search import Search
from raf_core.model.ridge.contrasts import mark_scores
from raf_core.model.ridge.fitting import Fit
from raf_core.model.ridge.prior import ScenarioPrior

Fits = Sequence[tuple[Episode, Fit]]
_PRIORS = list(product((0.1, 0.5, 2.0), (1.0, 4.0, 16.0)))  # The bank_rows and the smoothing that are tried.
FOREIGN = 4  # How many requests of other domains an episode gets.


def fit_ranking(fits: Fits, start: Fitted, seed: int) -> Fitted:
    """The weights under which the right frame is likeliest among those that the search finds. The tags' is 1.

    The contexts' stays at 1 too: too few episodes have nested frames to fit it.
    """
    lists = [each for episode, fit in fits for each in _hypotheses(episode, fit, start)]
    terms = pad_sequence([torch.tensor(own).float() for own, _ in lists], batch_first=True)
    marks = pad_sequence([torch.tensor(right).long() for _, right in lists], batch_first=True, padding_value=-1)
    tried = [
        _softmax_fit(torch.cat([terms[..., :6], terms[..., 6 + at, None]], 2), marks) for at in range(len(_PRIORS))
    ]
    best = min(range(len(tried)), key=lambda at: tried[at][0])
    tags, *others = tried[best][1]
    names = "intent_share", "marks", "breadth", "outside_bank", "leaf", "order"
    numbers = {name: weight / tags for name, weight in zip(names, others, strict=True)}
    return replace(start, **numbers, bank_rows=_PRIORS[best][0], smoothing=_PRIORS[best][1])


def _hypotheses(episode: Episode, fit: Fit, start: Fitted) -> list[tuple[list[list[float]], list[bool]]]:
    """For each query whose frame is found: every hypothesis's terms, and whether it is right."""
    ridge, found = fit.ridge, []
    search, roots = Search(fit.bank, ridge.inventory, ridge.prior, ridge.config), ridge.inventory.roots
    counts = {scenario: weight - start.bank_rows for scenario, weight in ridge.prior.weights.items()}
    priors = [
        ScenarioPrior({each: count + rows for each, count in counts.items()}, replace(start, smoothing=smoothing))
        for rows, smoothing in _PRIORS
    ]
    read = ridge.normaliser.read([row.text for row in episode.queries])
    for places in batches(read):
        logits = ridge.logits([read[at] for at in places])
        retrieved, expected = search.retrieve(logits.parts + logits.hints), [read[at].expected for at in places]
        ranked = search.run(logits.words, logits.parts, retrieved, strict=False, expected=expected)
        for row, at in enumerate(places):
            query, words, cues = episode.queries[at], read[at].words, read[at].cues
            right = [same_frame(query.text, query.gold, spell(it.chain, it.path, words)) for it in ranked[row]]
            banned, marked = (
                mark_scores(cues.marks, ridge.marks, weight, ridge.config.confidence) if cues else np.zeros(len(roots))
                for weight in (0, 1)
            )
            terms = []
            for each in ranked[row] if any(right) else ():
                tree, root = each.chain.tree, list(roots).index(each.chain.tree.label)
                ban, marks = banned[root], marked[root] - banned[root]
                intent = (logits.parts[row, roots[tree.label]] - ban - start.marks * marks) / start.intent_share
                own = [each.path_score + ban, intent, marks]
                terms.append(
                    [*own, *ridge.prior.terms(tree.scenario)[1:], *(it.terms(tree.scenario)[0] for it in priors)]
                )
            found += [(terms, right)] * any(right)
    return found


def _softmax_fit(terms: torch.Tensor, marks: torch.Tensor) -> tuple[float, list[float]]:
    """``marks`` is 1 for a right hypothesis, 0 for a wrong one and -1 for padding."""
    weights = torch.zeros(terms.shape[2], requires_grad=True)
    optimiser = torch.optim.LBFGS([weights], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        every, right = ((terms @ weights).masked_fill(marks < least, -1e4).logsumexp(1) for least in (0, 1))
        (mean := (every - right).mean()).backward()
        return mean

    optimiser.step(loss)
    return loss().item(), weights.tolist()


def fit_confidence(fits: Fits, start: Fitted, seed: int) -> Fitted:
    chance, signals, right = Random(seed), [], []
    for episode, fit in fits:
        other = chance.choice([each for each, _ in fits if each.fold != episode.fold])
        queries = [*episode.queries, *other.queries[:FOREIGN]]
        judged = _decoder(fit).predict(fit.ridge.normaliser.read([row.text for row in queries]))
        signals += [own for _, own in judged]
        right += [same_frame(row.text, row.gold, it.frame) for row, (it, _) in zip(queries, judged, strict=True)]
    return replace(
        start, confidence=tuple(LogisticRegression(fit_intercept=False).fit(signals, right).coef_[0].tolist())
    )


def _decoder(fit: Fit) -> Decoder:
    return Decoder(fit.ridge, fit.bank, fit.ridge.calibration, fit.ridge.config)
