"""Training a reader. ``raf_core.prior.reader`` runs the same network in numpy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as f
from torch.nn.utils.rnn import pad_sequence

from prior.contrasts import Asides, Marked, changed, made_contrasts, real_rows
from prior.sources import Domain
from raf_core.data.descriptions import automatic_description, split_examples
from raf_core.data.examples import Example
from raf_core.data.frames import Frame
from raf_core.data.words import WordCutter
from raf_core.encoder.features import LAYERS, Encoder
from raf_core.model.decoding.inventory import word_roles
from raf_core.prior.reader import MARKS, PROBE, Reader, unit_layers

SIZE, KIND, ACT, BATCH, STEPS, CONTRASTS, LONGEST = 128, 48, 32, 32, 2500, 7000, 30


@dataclass(frozen=True, eq=False)
class Row:
    """``words`` is ``[words, 5]``: in a slot, begins one, ends one, is an aside, and the slot's number from 1."""

    vectors: Tensor
    sentence: Tensor
    words: Tensor
    marks: Tensor
    intent: int


@dataclass(frozen=True, eq=False)
class Prepared:
    """A domain as tensors. Each slot has the vectors of its descriptions, and ``intents`` has theirs as rows."""

    fold: int
    rows: list[Row]
    intents: list[Row]
    slots: list[Tensor]


def prepare(data: Path, domains: Sequence[Domain], encoder: Encoder, seed: int) -> tuple[list[Prepared], list[Row]]:
    """The domains, and the made contrasts, which belong to none."""
    chance, asides, prepared = Random(seed), Asides(data), []
    for domain in domains:
        marked = []
        for each in real_rows(domain, asides):
            marked.append(asides.added(each, chance) if chance.random() < 0.25 else each)
            marked += filter(None, [changed(each, chance) if chance.random() < 0.4 else None])
            marked += filter(None, [asides.as_title(each, chance) if chance.random() < 0.15 else None])
            marked += filter(None, [asides.as_name(each, chance) if chance.random() < 0.3 else None])
        slots = sorted({leaf.label for row in domain.rows for leaf in row.gold.leaves()})
        intents = sorted({row.gold.label for row in domain.rows})
        texts = {
            label: [automatic_description(label), *(split_examples(it)[0] for it in domain.wordings.get(label, ()))]
            for label in (*slots, *intents)
        }
        described = [Marked(Example(text, Frame(label))) for label in intents for text in texts[label]]
        rows = (_encoded(each, slots, intents, encoder) for each in (marked, described))
        prepared.append(Prepared(domain.fold, *rows, [torch.tensor(encoder.sentences(texts[slot])) for slot in slots]))
    values = {leaf.text_in(row.text) for each in domains for row in each.rows for leaf in row.gold.leaves()}
    made = made_contrasts(CONTRASTS, sorted(each for each in values if each.isalpha() and each.islower()), chance)
    made = [asides.added(each, chance) if chance.random() < 0.3 else each for each in made]
    return prepared, _encoded(
        [*made, *(asides.alone(chance) for _ in range(CONTRASTS // 20))], [], ["IN:none"], encoder
    )


def _encoded(marked: Sequence[Marked], slots: list[str], intents: list[str], encoder: Encoder) -> list[Row]:
    rows, cut = [], WordCutter()
    marked = [each for each in marked if len(cut(each.row.text)) <= LONGEST]
    for each, features in zip(marked, encoder.stream([each.row.text for each in marked]), strict=True):
        spans = cut.at_least_one(each.row.text)
        roles = [*word_roles(each.row.gold, spans), ((), None, False)]
        words = [
            [
                bool(leaf),
                begins,
                bool(leaf) and (after[2] or not after[1]),
                not each.request[0] <= start < each.request[1],
                slots.index(leaf) + 1 if leaf else 0,
            ]
            for (start, _), (_, leaf, begins), after in zip(spans, roles, roles[1:], strict=False)
        ]
        vectors = torch.tensor(unit_layers(features.by_word(spans))).half()
        marks = torch.tensor([float(each.marks.get(mark, -1)) for mark in MARKS])
        intent = intents.index(each.row.gold.label)
        rows.append(Row(vectors, torch.tensor(features.sentence), torch.tensor(words), marks, intent))
    return rows


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.mix, self.out = nn.Linear(4 * SIZE, SIZE), nn.Linear(SIZE, SIZE)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        padded, mean = f.pad(states, (0, 0, 1, 1)), states.sum(1, keepdim=True) / mask.sum(1, keepdim=True)
        around = torch.cat([padded[:, :-2], states, padded[:, 2:], mean.expand_as(states)], 2)
        return (states + self.out(self.mix(around).relu())) * mask


class Network(nn.Module):
    """Its inputs are scaled up for training. ``reader`` folds those scales into the weights."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.project, self.first, self.second = nn.Linear(LAYERS * width, SIZE), Block(), Block()
        self.words, self.kind, self.act = nn.Linear(SIZE, 5 + len(MARKS)), nn.Linear(SIZE, KIND), nn.Linear(SIZE, ACT)
        self.describe, self.scale = nn.Linear(width, KIND), width**0.5 / 2
        self.sharpness = nn.Parameter(torch.ones(2))

    def forward(self, rows: Sequence[Row]) -> dict[str, Tensor]:
        vectors = pad_sequence([row.vectors for row in rows], batch_first=True).float()
        mask = (torch.arange(vectors.shape[1]) < torch.tensor([[len(row.vectors)] for row in rows]))[..., None]
        kept = (torch.rand(len(rows), 1, vectors.shape[2]) > 0.2) * (self.scale / 0.8)
        states = f.dropout(self.project(vectors * kept).relu(), 0.1) * mask
        states = self.second(self.first(states, mask), mask)
        outputs = self.words(states)
        shares = outputs[..., 4:5].masked_fill(~mask, -1e4).softmax(1)
        return {
            "mask": mask[..., 0],
            "words": outputs,
            "kinds": self.kind(states),
            "act": self.act((shares * states).sum(1)),
            "gist": (shares * vectors[..., : vectors.shape[2] // LAYERS]).sum(1),
            "gold": pad_sequence([row.words for row in rows], batch_first=True),
        }

    def reader(self, encoder: Encoder) -> Reader:
        weights = {name: each.detach().numpy().T.copy() for name, each in self.named_parameters() if "." in name}
        weights |= {name: weights[name] * self.scale for name in ("project.weight", "describe.weight")}
        weights["probe"] = encoder.sentences([PROBE])[0]
        return Reader.from_arrays({name: array.astype(np.float16) for name, array in weights.items()})


def train_reader(prepared: Sequence[Prepared], made: Sequence[Row], encoder: Encoder, seed: int) -> Reader:
    torch.manual_seed(seed)
    chance, network = Random(seed), Network(len(made[0].sentence))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, total_steps=STEPS, pct_start=0.1)
    for domain in chance.choices(prepared, [len(each.rows) ** 0.5 for each in prepared], k=STEPS):
        rows = chance.sample(domain.rows, BATCH)
        described = chance.sample(domain.intents, min(len(domain.intents), BATCH // 2))
        contrasts = chance.sample(made, BATCH // 2)
        read, others = network(rows), network([*contrasts, *described])
        loss = _span_loss(read) + _slot_loss(network, read, domain, chance) + _kind_loss(network, read)
        loss = loss + _meaning_loss(read, rows) + _meaning_loss(others, contrasts)
        loss = loss + _intent_loss(network, read, others, rows, described)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        schedule.step()
    return network.reader(encoder)


def _span_loss(read: dict[str, Tensor]) -> Tensor:
    mask = read["mask"]
    return 3 * f.binary_cross_entropy_with_logits(read["words"][mask][:, :3], read["gold"][mask][:, :3].float())


def _meaning_loss(read: dict[str, Tensor], rows: Sequence[Row]) -> Tensor:
    """The asides and the marks of the first rows that were read."""
    words, mask, gold = (read[name][: len(rows)] for name in ("words", "mask", "gold"))
    asides = f.binary_cross_entropy_with_logits(words[mask][:, 3], gold[mask][:, 3].float())
    marks, logits = torch.stack([row.marks for row in rows]), words[..., 5:].masked_fill(~mask[..., None], -1e4).amax(1)
    return 4 * asides + 6 * f.binary_cross_entropy_with_logits(logits[marks >= 0], marks[marks >= 0])


def _slot_loss(network: Network, read: dict[str, Tensor], domain: Prepared, chance: Random) -> Tensor:
    """A word's slot by its description. Some slots are dropped, since authors differ in what they mark."""
    mask = read["mask"]
    descriptions = torch.stack([each[chance.randrange(len(each))] for each in domain.slots])
    slots = network.describe(f.dropout(descriptions, 0.2) * network.scale)
    is_kept = torch.rand(len(slots)) > 0.15
    logits = f.pad((read["kinds"][mask] @ slots.T).masked_fill(~is_kept, -1e4), (1, 0))
    gold = read["gold"][mask][:, 4]
    return f.cross_entropy(logits, gold * f.pad(is_kept, (1, 0))[gold])


def _kind_loss(network: Network, read: dict[str, Tensor]) -> Tensor:
    """A word should lie near the words of its slot in other rows."""
    mask = read["mask"]
    kinds, owners = f.normalize(read["kinds"][mask], dim=1), mask.nonzero()[:, 0]
    labels = read["gold"][mask][:, 4]
    return _matching(8 * network.sharpness[0] * kinds @ kinds.T, labels[:, None] == labels, owners[:, None] != owners)


def _intent_loss(
    network: Network, read: dict[str, Tensor], others: dict[str, Tensor], rows: list[Row], described: list[Row]
) -> Tensor:
    """A row should lie near the rows and descriptions of its intent, in the views that the ridge will have."""
    views = [torch.cat([read[name], others[name][-len(described) :]]) for name in ("gist", "act")]
    views.append(torch.stack([row.sentence for row in (*rows, *described)]))
    intents = torch.tensor([row.intent for row in (*rows, *described)])
    is_same, is_described = intents[: len(rows), None] == intents, torch.arange(len(intents)) >= len(rows)
    gist, act, sentence = (each[: len(rows)] @ each.T for each in (f.normalize(view, dim=1) for view in views))
    logits = 6 * network.sharpness[1] * (gist + sentence + act / 2)
    is_other = ~torch.eye(*is_same.shape, dtype=torch.bool) & ~is_described
    return (_matching(logits, is_same, is_other) + _matching(logits, is_same, is_described.expand_as(is_same))) / 2


def _matching(logits: Tensor, is_same: Tensor, is_allowed: Tensor) -> Tensor:
    """How unlikely it is that a neighbour drawn by its logit has the right label, where any has."""
    logits, is_same = logits.masked_fill(~is_allowed, -1e4), is_same & is_allowed
    losses = logits.logsumexp(1) - logits.masked_fill(~is_same, -1e4).logsumexp(1)
    return (losses * is_same.any(1)).sum() / is_same.any(1).sum().clamp(min=1)
