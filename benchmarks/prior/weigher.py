"""Training the weigher. ``raf_core.prior.weigher`` runs the same networks in numpy."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as f

from prior.episodes import Episode
from raf_core.config import Fitted
from raf_core.data.notation import read_scenario
from raf_core.model.decoding.decoder import batches
from raf_core.model.ridge.fitting import Fit
from raf_core.model.ridge.signals import intent_signals
from raf_core.prior.weigher import REACH, Weigher

SIZE, EPOCHS, BATCH = 32, 12, 64
_IMPOSSIBLE = -1e4


@dataclass(frozen=True, eq=False)
class Tagging:
    """A query's words, over its weighed slots, which are padded to one number of them.

    ``given`` is ``[words, 1 + 2 * slots, 2]``: each tag's output and its lists' score. ``changes`` has the outputs for
    starting something new. ``masks`` says which slots there are, and which of them the gold intent takes.
    """

    signals: Tensor
    given: Tensor
    changes: Tensor
    is_bare: Tensor
    masks: Tensor
    gold: Tensor


@dataclass(frozen=True, eq=False)
class Choosing:
    """An episode's queries: ``signals`` is ``[queries, intents, signals]``, and the first signal is the output."""

    signals: Tensor
    gold: Tensor


def gather(fits: Iterable[tuple[Episode, Fit]]) -> tuple[list[Tagging], list[Choosing]]:
    """The fits need a weigher, of any weights, or they work out no signals."""
    taggings, choosings = [], []
    for episode, fit in fits:
        ridge, roots = fit.ridge, list(fit.ridge.inventory.roots)
        queries = [row for row in episode.queries if ridge.inventory.can_fill(row.gold)]
        read, intents, most = ridge.normaliser.read([row.text for row in queries]), {}, ridge.config.ridge.weighed_slots
        takes = defaultdict(set)
        for tree in map(read_scenario, fit.bank.scenarios):
            takes[tree.label] |= {ridge.inventory.leaf_index[leaf.label] for leaf in tree.leaves()}
        for places in batches(read):
            outputs = ridge.outputs([read[at] for at in places])
            for row, at in enumerate(places):
                utterance, frame = read[at], queries[at].gold
                intents[at] = intent_signals(
                    ridge.taught, utterance, outputs.sentences[row], outputs.nearest_roots[row]
                )
                if not (ridge.words and ridge.inventory.leaves):
                    continue
                listed = ridge.listed.scores(utterance.text, utterance.words)
                slots, signals = ridge.word_signals(utterance, outputs, row, listed)
                columns = np.array([0, *(2 * slot + side for slot in slots for side in (1, 2))])
                is_gold = ridge.targets.of_words([(frame, tuple(utterance.words))])[:, columns]
                if not is_gold.any(1).all():
                    continue
                is_taken = np.isin(slots, list(takes[frame.label])) | is_gold[:, 1::2].any(0)
                given, room = np.stack([outputs.words[row][:, columns], listed[:, columns]], 2), most - len(slots)
                arrays = (
                    np.pad(signals, ((0, 0), (0, room), (0, 0))).astype(np.float16),
                    np.pad(given, ((0, 0), (0, 2 * room), (0, 0))),
                    outputs.words[row][:, -1],
                    signals[0, 0, -1],
                    np.pad([np.ones(len(slots), bool), is_taken], ((0, 0), (0, room))),
                    is_gold.argmax(1),
                )
                taggings.append(Tagging(*map(torch.tensor, arrays)))
        if len(roots) > 1 and queries:
            signals, gold = [intents[at] for at in range(len(read))], [roots.index(row.gold.label) for row in queries]
            choosings.append(Choosing(torch.tensor(np.array(signals)), torch.tensor(gold)))
    return taggings, choosings


class Network(nn.Module):
    """``numbers`` are the linear part: those of ``Fitted`` that make logits of the regressions' outputs."""

    def __init__(self, word_signals: int, intent_signals: int) -> None:
        super().__init__()
        read, mix = nn.Linear(word_signals, SIZE), nn.Linear(5 * SIZE, SIZE)
        self.words = nn.ModuleDict({"read": read, "mix": mix, "out": nn.Linear(SIZE, 2)})
        self.intents = nn.ModuleDict({"mix": nn.Linear(intent_signals, SIZE), "out": nn.Linear(SIZE, 1)})
        starts = {
            "tag": 3.0,
            "slot": 3.0,
            "outside": 1.0,
            "inside": 1.0,
            "bare_value": 5.0,
            "change": 1.0,
            "intent": 8.0,
        }
        self.numbers = nn.ParameterDict({name: torch.tensor(start) for name, start in starts.items()})

    def corrections(self, layers: nn.ModuleDict, values: Tensor) -> Tensor:
        return REACH * (layers["out"](layers["mix"](values).relu()) / REACH).tanh()

    def tagging_loss(self, batch: Sequence[Tagging]) -> Tensor:
        """A CRF's, over all the slots and over those of the gold intent. The queries have one number of words."""
        signals, given, changes, is_bare, masks, gold = map(
            torch.stack, zip(*(vars(it).values() for it in batch), strict=True)
        )
        numbers, outputs = self.numbers, given[..., 0]
        states = self.words["read"](signals.float()).relu() * masks[:, :1, :, None]
        padded = f.pad(states, (0, 0, 0, 0, 1, 1))
        pooled = (states.amax(axis, keepdim=True).expand_as(states) for axis in (1, 2))
        corrections = self.corrections(self.words, torch.cat([padded[:, :-2], states, padded[:, 2:], *pooled], 3))
        own = outputs[..., 1:].unflatten(2, (-1, 2))
        slots = (
            numbers["tag"] * own + numbers["slot"] * own.sum(3, keepdim=True) + given[..., 1:, 1].unflatten(2, (-1, 2))
        )
        slots = slots + corrections + f.pad(numbers["inside"][None], (1, 0))
        outside = (numbers["tag"] + numbers["slot"]) * outputs[..., 0] - numbers["outside"]
        outside = outside - numbers["bare_value"] * is_bare[:, None]
        changes = f.pad(numbers["change"] * (2 * changes[:, 1:] - 1), (1, 0))
        is_change = (gold % 2 == 1) | ((gold == 0) & (f.pad(gold[:, :-1], (1, 0)) > 0))
        logits = torch.cat([outside[..., None], slots.flatten(2)], 2)
        right = (logits.gather(2, gold[..., None])[..., 0] + changes * is_change).sum(1)
        slots = slots[:, None].masked_fill(~masks[:, :, None, :, None], _IMPOSSIBLE)
        # The sums over the paths that end outside, and in each slot.
        out, inside = torch.zeros(len(gold), 2), torch.full(masks.shape, _IMPOSSIBLE)
        for word in range(gold.shape[1]):
            change, within = changes[:, word, None], inside.logsumexp(2)
            begun = (out.logaddexp(within) + change)[..., None] + slots[:, :, word, :, 0]
            out = out.logaddexp(within + change) + outside[:, word, None]
            inside = begun.logaddexp(inside + slots[:, :, word, :, 1])
        loss = (out.logaddexp(inside.logsumexp(2)).mean(1) - right).sum() / BATCH
        return loss + 0.002 * corrections.square().mean()

    def choosing_loss(self, batch: Choosing) -> Tensor:
        corrections = self.corrections(self.intents, batch.signals)[..., 0]
        logits = self.numbers["intent"] * batch.signals[..., 0] + corrections
        return f.cross_entropy(logits, batch.gold) + 0.002 * corrections.square().mean()


def train_weigher(
    taggings: Sequence[Tagging], choosings: Sequence[Choosing], start: Fitted, seed: int
) -> tuple[Weigher, Fitted]:
    torch.manual_seed(seed)
    chance, network = Random(seed), Network(taggings[0].signals.shape[2], choosings[0].signals.shape[2])
    by_length, steps = defaultdict(list), []
    for each in taggings:
        by_length[len(each.gold)].append(each)
    for _ in range(EPOCHS):
        mixed = (chance.sample(own, len(own)) for own in by_length.values())
        epoch = [own[first : first + BATCH] for own in mixed for first in range(0, len(own), BATCH)]
        steps += chance.sample(epoch, len(epoch))
    layers = [*network.words.parameters(), *network.intents.parameters()]
    groups = [{"params": layers, "weight_decay": 0.05}, {"params": network.numbers.parameters(), "weight_decay": 0}]
    optimiser = torch.optim.AdamW(groups)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, [6e-3, 3e-2], total_steps=len(steps), pct_start=0.1)
    for batch in steps:
        optimiser.zero_grad()
        (network.tagging_loss(batch) + sum(map(network.choosing_loss, chance.sample(choosings, 2)))).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        optimiser.step()
        schedule.step()
    named = ((name, each) for name, each in network.named_parameters() if not name.startswith("numbers"))
    weights = {name: each.detach().numpy().T.copy() for name, each in named}
    return Weigher(weights), replace(start, **{name: each.item() for name, each in network.numbers.items()})
