"""Train rows as tensors, and the loss on a batch of them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from raf_core.examples import Example
from raf_core.neural.features import FrozenEncoder
from raf_core.neural.quick.head import Head
from raf_core.progress import OnProgress
from raf_core.quick.features import LAYERS, word_shapes
from raf_core.quick.inventory import Inventory, scenario_parts, word_roles
from raf_core.words import WordCutter

PARTS_WEIGHT = 0.3
_PADDING = -100


class Rows:
    """The rows' words end to end, in half precision, with each word's shape, tag and context."""

    def __init__(
        self,
        examples: Sequence[Example],
        inventory: Inventory,
        cut: WordCutter,
        encoder: FrozenEncoder,
        on_progress: OnProgress,
    ) -> None:
        words = [cut(example.text) or [(0, len(example.text))] for example in examples]
        self.lengths = np.array([len(spans) for spans in words])
        self.starts = self.lengths.cumsum() - self.lengths
        self.scenarios = sorted({example.gold.scenario for example in examples})
        numbers = {scenario: number for number, scenario in enumerate(self.scenarios)}
        self.scenario_of = torch.tensor([numbers[example.gold.scenario] for example in examples])
        first_tags = {leaf: 2 * index + 1 for index, leaf in enumerate(inventory.leaves)}
        width = len(encoder.encode([examples[0].text])[0].sentence)
        self.words = torch.empty((int(self.lengths.sum()), LAYERS * width), dtype=torch.float16)
        self.sentences = np.empty((len(examples), width), np.float32)
        self.marks = np.empty((len(self.words), 3), np.int64)
        for row, features in encoder.stream([example.text for example in examples], on_progress):
            example, spans = examples[row], words[row]
            place = slice(self.starts[row], self.starts[row] + len(spans))
            self.words[place], self.sentences[row] = torch.from_numpy(features.by_word(spans)), features.sentence
            self.marks[place, 0] = word_shapes(example.text, spans)
            self.marks[place, 1:] = [
                (first_tags[leaf] + (not begins) if leaf else 0, inventory.context_index[context])
                for context, leaf, begins in word_roles(example.gold, spans)
            ]

    def batches(self, rows: np.ndarray, size: int, chance: np.random.Generator) -> list[np.ndarray]:
        """These rows shuffled into batches of roughly equal lengths."""
        by_length = rows[np.argsort(self.lengths[rows] * chance.uniform(0.7, 1.3, len(rows)))]
        batches = np.array_split(by_length, -(-len(rows) // size))
        return [batches[index] for index in chance.permutation(len(batches))]


class Objective(nn.Module):
    """Maps a batch of row numbers to its loss: the words' tags and contexts, the scenario, and each of its parts.

    The softmax over scenarios fixes only their order. Judging each part alone as well keeps the sum of parts
    meaningful for a scenario that no train row has.
    """

    def __init__(self, head: Head, rows: Rows, inventory: Inventory, descriptions: Tensor) -> None:
        super().__init__()
        self.head, self.rows, self.descriptions = head, rows, descriptions
        parts = [[inventory.part_index[part] for part in scenario_parts(scenario)] for scenario in rows.scenarios]
        self.members = torch.tensor([part for found in parts for part in found], device=descriptions.device)
        self.starts = torch.tensor([0, *map(len, parts[:-1])], device=descriptions.device).cumsum(0)
        self.has_part = torch.zeros((len(parts), len(inventory.parts)), dtype=torch.bool, device=descriptions.device)
        for scenario, found in enumerate(parts):
            self.has_part[scenario, found] = True

    def forward(self, batch: np.ndarray) -> Tensor:
        rows, device = self.rows, self.descriptions.device
        lengths = rows.lengths[batch]
        steps = np.arange(lengths.max())
        places = rows.starts[batch, None] + np.minimum(steps, lengths[:, None] - 1)
        marks = rows.marks[places]
        marks[steps >= lengths[:, None], 1:] = _PADDING
        shapes, tags, contexts = torch.from_numpy(marks).to(device).unbind(2)
        words = functional.embedding(torch.from_numpy(places), rows.words).to(device, torch.float32)
        sentences = torch.from_numpy(rows.sentences[batch]).to(device)
        states, vectors = self.head.reader(words, shapes, torch.from_numpy(lengths).to(device), sentences)
        tag_table, context_table, part_table = self.head.tables(self.descriptions)

        loss = sum(
            functional.cross_entropy(_logits(states, table).flatten(0, 1), wanted.flatten(), reduction="sum")
            for table, wanted in ((tag_table, tags), (context_table, contexts))
        )
        parts, scenarios = _logits(vectors, part_table), rows.scenario_of[batch].to(device)
        scores = functional.embedding_bag(self.members, parts.T.contiguous(), self.starts, mode="sum").T
        wanted = self.has_part[scenarios].float()
        each_part = functional.binary_cross_entropy_with_logits(parts, wanted, reduction="sum")
        return (loss + functional.cross_entropy(scores, scenarios, reduction="sum") + PARTS_WEIGHT * each_part) / len(
            batch
        )


def _logits(states: Tensor, table: Tensor) -> Tensor:
    return functional.linear(states, table[:, :-1]).float() + table[:, -1]
