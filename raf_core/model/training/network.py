"""The head in torch, for training. ``raf_core.model.head`` runs the same network in numpy."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from raf_core.encoder.features import LAYERS, SHAPES
from raf_core.model.decoding.inventory import Inventory
from raf_core.model.head import TABLES, Head, table_layout


def _keep(shape: Sequence[int], rate: float, device: torch.device) -> Tensor:
    """A dropout mask. On a CPU this is several times faster than torch's own."""
    return (torch.rand(shape, device=device) >= rate) * (1 / (1 - rate))


class WordReader(nn.Module):
    """Takes ``words``, ``[batch, words, 3 * width]``, their ``shapes``, and each utterance's length and vector.

    Gives word states ``[batch, words, size]``, the log odds ``[batch, words]`` that a word's role differs from the one
    before, and utterance vectors ``[batch, size]``.
    """

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.dropout = self.word_dropout = 0.0
        self.project = nn.Linear(LAYERS * width, size)
        self.shapes = nn.Embedding(SHAPES, size)
        self.unknown = nn.Parameter(torch.zeros(size))
        # Two LSTMs, since one bidirectional LSTM would read the padding, and packing is slow on a CPU.
        self.rightwards, self.leftwards = (nn.LSTM(size, size // 2, batch_first=True) for _ in range(2))
        self.pool = nn.Linear(2 * size + width, size)
        self.pair, self.change = nn.Linear(2 * size, 64), nn.Linear(64, 1)
        nn.init.normal_(self.shapes.weight, std=0.1)

    def forward(self, words: Tensor, shapes: Tensor, lengths: Tensor, sentences: Tensor) -> tuple[Tensor, ...]:
        places = torch.arange(words.shape[1], device=words.device)[None]
        spoken = (places < lengths[:, None])[..., None]
        # A sentence encoder gives every word a share of the whole sentence, from which a tagger would memorise rows.
        # The shrinkage leaves a short utterance's words something of their own.
        words = words - spoken.float().transpose(1, 2) @ words / (lengths[:, None, None] + 1)
        if self.training:
            words = words * _keep((len(words), 1, words.shape[2]), self.dropout * 2 / 3, words.device)
        states = self.project(words).float() / 2
        if self.training:
            states = torch.where(_keep(spoken.shape, self.word_dropout, words.device) > 0, states, self.unknown)
        states = self._drop(states + self.shapes(shapes))
        mirror = (lengths[:, None] - 1 - places).clamp(min=0)[..., None]
        leftwards = self.leftwards(states.gather(1, mirror.expand(-1, -1, states.shape[2])))[0]
        leftwards = leftwards.gather(1, mirror.expand(-1, -1, leftwards.shape[2]))
        states = states + torch.cat([self.rightwards(states)[0], leftwards], dim=2)

        pairs = torch.cat([functional.pad(states, (0, 0, 1, 0))[:, :-1], states], dim=2)
        changes = self.change(self._drop(self.pair(self._drop(pairs)).relu()))[..., 0]
        peaks = states.masked_fill(~spoken, -1e4).max(1).values
        means = (states * spoken).sum(1) / lengths[:, None]
        vectors = self.pool(self._drop(torch.cat([peaks, means, sentences * 5], dim=1)))
        return self._drop(states), changes.float(), vectors.float()

    def _drop(self, values: Tensor) -> Tensor:
        return values * _keep(values.shape, self.dropout, values.device) if self.training else values


class Table(nn.Module):
    """One of ``TABLES``, as ``table_layout`` describes it."""

    members: Tensor
    starts: Tensor

    def __init__(self, name: str, inventory: Inventory, width: int, size: int) -> None:
        super().__init__()
        self.atoms, members, starts = table_layout(name, inventory)
        self.register_buffer("members", torch.from_numpy(members), persistent=False)
        self.register_buffer("starts", torch.from_numpy(starts), persistent=False)
        self.vectors = nn.Parameter(torch.randn(len(self.atoms), size + 1) * 0.02)
        self.describe = nn.Parameter(torch.zeros(width, size + 1))

    def forward(self, descriptions: Tensor, scale: float) -> Tensor:
        """``[rows, size + 1]`` from the labels' description vectors ``[labels, width]``."""
        pool = torch.cat([self.vectors, (descriptions @ self.describe).float() * scale])
        return functional.embedding_bag(self.members, pool, self.starts, mode="sum")


class Network(nn.Module):
    def __init__(self, inventory: Inventory, width: int, size: int, description_scale: float) -> None:
        super().__init__()
        self.reader, self._scale = WordReader(width, size), description_scale
        self.tags, self.contexts, self.parts = (Table(name, inventory, width, size) for name in TABLES)

    def forward(self, descriptions: Tensor) -> list[Tensor]:
        """The tables of tags, contexts and parts."""
        if self.training:
            # Labels learn to stand without their descriptions too, so that rewording one does not break it.
            descriptions = descriptions * (torch.rand(len(descriptions), 1, device=descriptions.device) > 0.25)
        return [table(descriptions, self._scale) for table in (self.tags, self.contexts, self.parts)]

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: weight.cpu().numpy().copy() for name, weight in self.state_dict().items()}

    @torch.no_grad()
    def inherit(self, parent: Head) -> None:
        """Take the parent's reader and projections, and those of its atoms that this head has too."""
        weights = {name: torch.tensor(array) for name, array in parent.weights.items()}
        self.reader.load_state_dict({name: weights[f"reader.{name}"] for name in self.reader.state_dict()})
        for name, table in zip(TABLES, (self.tags, self.contexts, self.parts), strict=True):
            table.describe.copy_(weights[f"{name}.describe"])
            known = {atom: place for place, atom in enumerate(table_layout(name, parent.inventory)[0])}
            shared = [place for place, atom in enumerate(table.atoms) if atom in known]
            inherited = weights[f"{name}.vectors"][[known[table.atoms[place]] for place in shared]]
            table.vectors[shared] = inherited.to(table.vectors)
