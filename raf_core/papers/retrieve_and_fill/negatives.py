"""Negatives for retrieval, and the loss that uses them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from raf_core.data.notation import read_scenario


def retrieval_loss(scores: Tensor, gold: Tensor, occurrences: Tensor, *, identity_masking: bool) -> Tensor:
    """Each row's contrastive loss, from its ``[rows, scenarios]`` scores against the step's distinct scenarios.

    ``occurrences`` counts how often each scenario came up in the step, as some row's own or as a hard negative.
    Without identity masking, the other occurrences of a row's own scenario count among its negatives.
    """
    own = scores.gather(1, gold[:, None])
    if not identity_masking:
        scores = scores.scatter_add(1, gold[:, None], occurrences[gold, None].log())
    return scores.logsumexp(1) - own[:, 0]


def mine_negatives(scores: Tensor, gold: Tensor, count: int) -> Tensor:
    """``[rows, count]``: the wrong scenarios that score highest, of a bank that has more than ``count``."""
    return scores.scatter(1, gold[:, None], -torch.inf).topk(count).indices


def edit_distance_negatives(gold: Sequence[str], bank: Sequence[str], count: int) -> dict[str, list[int]]:
    """For each gold scenario, the nearest others with the same root intent, as places in the bank (Algorithm 1)."""
    by_intent = defaultdict(list)
    for index, scenario in enumerate(bank):
        by_intent[read_scenario(scenario).label].append(index)
    vocabulary: dict[str, int] = {}
    tokens = [[vocabulary.setdefault(token, len(vocabulary)) for token in scenario.split()] for scenario in bank]
    wanted, negatives = set(gold), {}
    for family in by_intent.values():
        lengths = np.array([len(tokens[index]) for index in family])
        others = np.array([tokens[index] + [-1] * (lengths.max() - len(tokens[index])) for index in family])
        for index in family:
            if bank[index] in wanted:
                nearest = np.argsort(_edit_distances(tokens[index], others, lengths), kind="stable")[: count + 1]
                negatives[bank[index]] = [family[place] for place in nearest if family[place] != index][:count]
    return negatives


def _edit_distances(tokens: Sequence[int], others: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Levenshtein distances from one sequence to each row of ``others``, which are padded beyond their lengths."""
    places = np.arange(others.shape[1] + 1)
    row = np.tile(places, (len(others), 1))
    for token in tokens:
        changed = row + 1
        changed[:, 1:] = np.minimum(changed[:, 1:], row[:, :-1] + (others != token))
        row = np.minimum.accumulate(changed - places, 1) + places
    distances: np.ndarray = row[np.arange(len(others)), lengths]
    return distances
