"""The small network that ``quick`` trains over a frozen encoder's features."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from raf_core.model.decoding.inventory import Inventory
from raf_core.encoder.features import LAYERS, SHAPES

Atom = tuple[str, ...]
_DESCRIPTION_SCALE = 0.15


def _keep(shape: Sequence[int], rate: float, device: torch.device) -> Tensor:
    """A dropout mask. On a CPU this is several times faster than torch's own."""
    return (torch.rand(shape, device=device) >= rate) * (1 / (1 - rate))


class Reader(nn.Module):
    """Maps the fields of ``Inputs`` to what ``Network.read`` returns."""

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
    """Rows that are each a sum of learned atoms, which rows share, and of their labels' projected descriptions."""

    members: Tensor
    starts: Tensor

    def __init__(
        self, rows: Sequence[tuple[list[Atom], list[str]]], labels: Sequence[str], width: int, size: int
    ) -> None:
        super().__init__()
        self.atoms = sorted({atom for atoms, _ in rows for atom in atoms})
        index = {key: place for place, key in enumerate([*self.atoms, *labels])}
        members = [[index[key] for key in (*atoms, *described)] for atoms, described in rows]
        self.register_buffer("members", torch.tensor([place for row in members for place in row]), persistent=False)
        self.register_buffer("starts", torch.tensor([0, *map(len, members[:-1])]).cumsum(0), persistent=False)
        self.vectors = nn.Parameter(torch.randn(len(self.atoms), size + 1) * 0.02)
        self.describe = nn.Parameter(torch.zeros(width, size + 1))

    def forward(self, descriptions: Tensor) -> Tensor:
        """``[rows, size + 1]`` from the labels' description vectors ``[labels, width]``."""
        pool = torch.cat([self.vectors, (descriptions @ self.describe).float() * _DESCRIPTION_SCALE])
        return functional.embedding_bag(self.members, pool, self.starts, mode="sum")


class Head(nn.Module):
    def __init__(self, inventory: Inventory, width: int, size: int) -> None:
        super().__init__()
        self.reader = Reader(width, size)
        tags: list[tuple[list[Atom], list[str]]] = [([("O",)], [])]
        tags += [([(kind, leaf), ("leaf", leaf), (kind,)], [leaf]) for leaf in inventory.leaves for kind in "BI"]
        contexts: list[tuple[list[Atom], list[str]]] = [
            ([("all", *c), ("outer", *c[:1]), ("inner", *c[-1:]), ("depth", str(len(c)))], list(c[-1:]))
            for c in inventory.contexts
        ]
        parts: list[tuple[list[Atom], list[str]]] = [
            ([part], [part[1]] if part[0] == "root" or (part[0], part[-1]) == ("use", "1") else [])
            for part in inventory.parts
        ]
        self.tags, self.contexts, self.parts = (
            Table(r, inventory.labels, width, size) for r in (tags, contexts, parts)
        )

    def forward(self, descriptions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The tables of tags, contexts and parts."""
        if self.training:
            # Labels learn to stand without their descriptions too, so that rewording one does not break it.
            descriptions = descriptions * (torch.rand(len(descriptions), 1, device=descriptions.device) > 0.25)
        return self.tags(descriptions), self.contexts(descriptions), self.parts(descriptions)

    @torch.no_grad()
    def inherit(self, parent: Head) -> None:
        """Take the parent's reader and projections, and those of its atoms that this head has too."""
        self.reader.load_state_dict(parent.reader.state_dict())
        for table, source in ((self.tags, parent.tags), (self.contexts, parent.contexts), (self.parts, parent.parts)):
            table.describe.copy_(source.describe)
            known = {atom: place for place, atom in enumerate(source.atoms)}
            shared = [place for place, atom in enumerate(table.atoms) if atom in known]
            table.vectors[shared] = source.vectors[[known[table.atoms[place]] for place in shared]].to(table.vectors)
