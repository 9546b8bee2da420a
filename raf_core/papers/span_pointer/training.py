"""Training a span pointer network: a smoothed loss on lengths, one on labels, and R3F on both."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from raf_core.data.bank import Bank
from raf_core.data.examples import Example
from raf_core.data.words import WordCutter
from raf_core.neural import estimate as estimating
from raf_core.neural import tuning
from raf_core.training.batching import Batch, hide_tokens, length_mask, padded, word_inputs
from raf_core.papers.losses import smoothed_nll, symmetric_kl
from raf_core.training.processes import my_share, process_count, process_rank
from raf_core.papers.model import Names, Tuned
from raf_core.progress import OnProgress
from raf_core.papers.span_pointer.scorer import SpanPointerEngine
from raf_core.papers.span_pointer.forms import to_form
from raf_core.papers.span_pointer.network import Network
from raf_core.papers.span_pointer.recipe import SPAN_POINTER
from raf_core.papers.span_pointer.settings import SpanPointerSettings


class Objective(nn.Module):
    def __init__(self, tuned: Tuned[Network, SpanPointerSettings], train: Sequence[Example]) -> None:
        super().__init__()
        self.network, self.settings, self.lengths = tuned.network, tuned.settings, tuned.rows("lengths")
        self.utterances = [tuned.cut(example.text) for example in train]
        rows = tuned.rows("tokens")
        forms = (
            to_form(example.gold, example.text, utterance.words, tuned.settings.form)
            for example, utterance in zip(train, self.utterances, strict=True)
        )
        self.targets = [
            np.array([rows[token] if isinstance(token, str) else len(rows) + token for token in form]) for form in forms
        ]

    def forward(self, batch: Batch) -> Tensor:
        """This process's part of the batch's loss, scaled so that the mean over processes is the whole."""
        network, settings, device = self.network, self.settings, self.network.mask.device
        torch.manual_seed(batch.seed + process_rank())
        rows = my_share(batch.rows) or batch.rows[:1]
        utterances, targets = [self.utterances[row] for row in rows], [self.targets[row] for row in rows]
        ids = [
            hide_tokens(utterance.tokens, settings.token_dropout, network.reader.hidden_id, batch.random(0, row))
            for row, utterance in zip(rows, utterances, strict=True)
        ]
        weights, ranks, word_mask = word_inputs(utterances, device)
        places = length_mask([len(target) for target in targets], device)
        classes = torch.tensor([self.lengths[str(len(target))] for target in targets], device=device)

        def outputs(noise: float) -> tuple[Tensor, Tensor]:
            (encoded,) = network.reader.read(ids, noise=noise)
            _, lengths, words = network.utterances(encoded.states, encoded.mask, weights, ranks)
            return lengths, network.decode(places, words, word_mask)

        lengths, labels = outputs(0.0)
        by_row = settings.length_weight * smoothed_nll(lengths, classes, settings.length_smoothing)
        by_place = smoothed_nll(labels, padded(targets, device), settings.label_smoothing)
        if settings.r3f or settings.r3f_length:
            noised_lengths, noised_labels = outputs(settings.r3f_noise)
            by_row = by_row + settings.r3f_length * symmetric_kl(lengths, noised_lengths)
            by_place = by_place + settings.r3f * symmetric_kl(labels, noised_labels)
        all_places = sum(len(self.targets[row]) for row in batch.rows)
        loss = by_row.sum() / len(batch.rows) + (by_place * places).sum() / all_places
        return process_count() * bool(my_share(batch.rows)) * loss


def _names(train: Sequence[Example], bank: Bank, cutter: WordCutter, settings: SpanPointerSettings) -> Names:
    forms = [to_form(example.gold, example.text, cutter(example.text), settings.form) for example in train]
    return {
        "tokens": sorted({token for form in forms for token in form if isinstance(token, str)}),
        "lengths": [str(length) for length in sorted({len(form) for form in forms})],
    }


def _rounds(
    tuned: Tuned[Network, SpanPointerSettings], train: Sequence[Example], bank: Bank, on_progress: OnProgress
) -> Iterator[tuple[str, nn.Module]]:
    yield "Training", Objective(tuned, train)


PAPER = tuning.Paper(SPAN_POINTER, _names, Network, _rounds, SpanPointerEngine)
train = partial(tuning.train, PAPER)
estimate = partial(estimating.estimate, PAPER)
