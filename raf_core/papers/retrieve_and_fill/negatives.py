"""Negatives for retrieval, and the loss that uses them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import torch
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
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
    """For each gold scenario, the bank indices of the nearest others with the same root intent (Algorithm 1).

    The distance counts edits of whole labels and brackets.
    """
    by_intent = defaultdict(list)
    for index, scenario in enumerate(bank):
        by_intent[read_scenario(scenario).label].append(index)
    tokens = [scenario.split() for scenario in bank]
    wanted, negatives = set(gold), {}
    for family in by_intent.values():
        for index in family:
            if bank[index] in wanted:
                others = {other: tokens[other] for other in family if other != index}
                nearest = process.extract(tokens[index], others, scorer=Levenshtein.distance, limit=count)
                negatives[bank[index]] = [other for _, _, other in nearest]
    return negatives
