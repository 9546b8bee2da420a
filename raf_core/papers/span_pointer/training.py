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
from raf_core.papers.estimate import estimate_paper
from raf_core.papers.losses import smoothed_nll, symmetric_kl
from raf_core.papers.model import Names, PaperModel
from raf_core.papers.span_pointer.forms import to_form
from raf_core.papers.span_pointer.network import SpanPointerNetwork
from raf_core.papers.span_pointer.recipe import SPAN_POINTER
from raf_core.papers.span_pointer.scorer import SpanPointerScorer
from raf_core.papers.span_pointer.settings import SpanPointerSettings
from raf_core.papers.training import Paper, train_paper
from raf_core.progress import OnProgress
from raf_core.training.batching import Batch, hide_tokens, length_mask, padded, word_inputs
from raf_core.training.processes import my_share, process_count, process_rank


class SpanPointerObjective(nn.Module):
    def __init__(self, model: PaperModel[SpanPointerNetwork, SpanPointerSettings], train: Sequence[Example]) -> None:
        super().__init__()
        self.network, self.settings, self.lengths = model.network, model.settings, model.rows("lengths")
        self.utterances = [model.cut(example.text) for example in train]
        rows = model.rows("tokens")
        forms = (
            to_form(example.gold, utterance.words, model.settings.form)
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
        positions = length_mask([len(target) for target in targets], device)
        classes = torch.tensor([self.lengths[str(len(target))] for target in targets], device=device)

        def outputs(noise: float) -> tuple[Tensor, Tensor]:
            (encoded,) = network.reader.read(ids, noise=noise)
            lengths, words = network.utterances(encoded.states, encoded.mask, weights, ranks)
            return lengths, network.decode(positions, words, word_mask)

        lengths, labels = outputs(0.0)
        by_row = settings.length_weight * smoothed_nll(lengths, classes, settings.length_smoothing)
        by_position = smoothed_nll(labels, padded(targets, device), settings.label_smoothing)
        if settings.r3f or settings.r3f_length:
            noised_lengths, noised_labels = outputs(settings.r3f_noise)
            by_row = by_row + settings.r3f_length * symmetric_kl(lengths, noised_lengths)
            by_position = by_position + settings.r3f * symmetric_kl(labels, noised_labels)
        all_positions = sum(len(self.targets[row]) for row in batch.rows)
        loss = by_row.sum() / len(batch.rows) + (by_position * positions).sum() / all_positions
        return process_count() * bool(my_share(batch.rows)) * loss


def _names(train: Sequence[Example], bank: Bank, cutter: WordCutter, settings: SpanPointerSettings) -> Names:
    forms = [to_form(example.gold, cutter(example.text), settings.form) for example in train]
    return {
        "tokens": sorted({token for form in forms for token in form if isinstance(token, str)}),
        "lengths": [str(length) for length in sorted({len(form) for form in forms})],
    }


def _rounds(
    model: PaperModel[SpanPointerNetwork, SpanPointerSettings],
    train: Sequence[Example],
    bank: Bank,
    on_progress: OnProgress,
) -> Iterator[tuple[str, nn.Module]]:
    yield "Training", SpanPointerObjective(model, train)


PAPER = Paper(SPAN_POINTER, _names, SpanPointerNetwork, _rounds, SpanPointerScorer)
train = partial(train_paper, PAPER)
estimate = partial(estimate_paper, PAPER)
