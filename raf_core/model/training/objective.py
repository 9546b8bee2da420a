"""The head's loss."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from raf_core.model.decoding.inventory import Inventory, scenario_parts
from raf_core.model.training.network import Network
from raf_core.model.training.rows import Rows, Sample

_PARTS_WEIGHT = 0.3
_IGNORED = -100


class Objective(nn.Module):
    """Maps a batch of samples to its loss: the words' tags, contexts and changes, the scenario, and each of its parts.

    The softmax over the train rows' scenarios fixes only their order. Judging each part alone as well keeps
    the sum of parts meaningful for a scenario that no train row has.
    """

    def __init__(self, head: Network, rows: Rows, inventory: Inventory, descriptions: Tensor) -> None:
        super().__init__()
        self.head, self.rows, self.descriptions, self.columns = head, rows, descriptions, inventory.part_index
        self.numbers = {scenario: n for n, scenario in enumerate(sorted({frame.scenario for frame in rows.frames}))}
        parts = [self._columns(scenario) for scenario in self.numbers]
        self.members = torch.tensor([part for columns in parts for part in columns], device=descriptions.device)
        self.starts = torch.tensor([0, *map(len, parts[:-1])], device=descriptions.device).cumsum(0)

    def forward(self, batch: Sequence[Sample]) -> Tensor:
        rows, device = self.rows, self.descriptions.device
        words = functional.embedding(torch.from_numpy(_places(batch)), rows.words).to(device, torch.float32)
        return self.loss(batch, words, self.cached_sentences(batch))

    def cached_sentences(self, batch: Sequence[Sample]) -> Tensor:
        return torch.from_numpy(self.rows.sentences[[sample.row for sample in batch]]).to(self.descriptions.device)

    def loss(self, batch: Sequence[Sample], words: Tensor, sentences: Tensor) -> Tensor:
        """Given the encoder's ``[batch, words, 3 * width]`` and ``[batch, width]`` features."""
        rows, device, places = self.rows, self.descriptions.device, _places(batch)
        lengths = np.array([len(sample.places) for sample in batch])
        contexts = np.full(places.shape, _IGNORED)
        has_part = np.zeros((len(batch), len(self.columns)), np.float32)
        for n, sample in enumerate(batch):
            contexts[n, : lengths[n]] = sample.contexts
            has_part[n, self._columns(sample.scenario)] = 1
        spoken = contexts != _IGNORED
        tags = np.where(spoken, rows.tags[places], _IGNORED)
        same_leaf = (tags[:, 1:] == tags[:, :-1] + tags[:, :-1] % 2) & (contexts[:, 1:] == contexts[:, :-1])
        scenarios = np.array([self.numbers.get(sample.scenario, _IGNORED) for sample in batch])

        def given(array: np.ndarray) -> Tensor:
            return torch.from_numpy(array).to(device)

        states, changes, vectors = self.head.reader(words, given(rows.shapes[places]), given(lengths), sentences)
        tag_table, context_table, part_table = self.head(self.descriptions)
        parts = _logits(vectors, part_table)
        scores = functional.embedding_bag(self.members, parts.T.contiguous(), self.starts, mode="sum").T
        choices = ((_logits(states, tag_table), tags), (_logits(states, context_table), contexts), (scores, scenarios))
        loss = sum(functional.cross_entropy(a.flatten(0, -2), given(b).flatten(), reduction="sum") for a, b in choices)
        yes_or_no = functional.binary_cross_entropy_with_logits
        loss += yes_or_no(changes[:, 1:], given(~same_leaf).float(), given(spoken[:, 1:]).float(), reduction="sum")
        return (loss + _PARTS_WEIGHT * yes_or_no(parts, given(has_part), reduction="sum")) / len(batch)

    def _columns(self, scenario: str) -> list[int]:
        return [self.columns[part] for part in scenario_parts(scenario) if part in self.columns]


def _places(batch: Sequence[Sample]) -> np.ndarray:
    places = np.zeros((len(batch), max(len(sample.places) for sample in batch)), np.int64)
    for row, sample in zip(places, batch, strict=True):
        row[: len(sample.places)] = sample.places
    return places


def _logits(states: Tensor, table: Tensor) -> Tensor:
    return functional.linear(states, table[:, :-1]).float() + table[:, -1]
