"""The head's loss, with the encoder run afresh on every sample."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from raf_core.data.words import pooling_weights
from raf_core.encoder.tokens import Tokens
from raf_core.model.settings import TunedSettings
from raf_core.model.training.objective import Objective
from raf_core.model.training.rows import Sample
from raf_core.model.training.trainer import Trainer
from raf_core.training.batching import hide_tokens, padded
from raf_core.training.processes import my_share
from raf_core.training.torch_encoder import TorchEncoder, split_states

_STRANGERS, _REPLACED, _ROWS_A_STRANGER, _CHUNK = 1024, 0.5, 4, 64


class TuningObjective(Objective):
    """Training draws any text towards some scenario, after which nothing looks unfamiliar. So the loss also holds
    each utterance's vector near the one that the encoder gave it at first. It does the same for *strangers*, which are
    train rows with random tokens put in, since real rows say nothing of where foreign requests should stay.
    """

    def __init__(self, trainer: Trainer, encoder: TorchEncoder, settings: TunedSettings) -> None:
        super().__init__(trainer.network, trainer.rows, trainer.head().inventory, trainer.objective.descriptions)
        self.encoder, self.settings = encoder.reader, settings
        self._tokenize, self._pooling = encoder.tokenize, encoder.spec.pooling
        random, vocabulary = np.random.default_rng(0), self.encoder.tokenizer.get_vocab_size()
        self._strangers = []
        for row in random.integers(len(trainer.examples), size=min(_STRANGERS, 4 * len(trainer.examples))):
            tokens = Tokens(*map(np.array, self._tokenize(trainer.examples[row].text)))
            is_replaced = hide_tokens(tokens, _REPLACED, -1, random) < 0
            self._strangers.append(np.where(is_replaced, random.integers(vocabulary, size=len(tokens.ids)), tokens.ids))
        with torch.no_grad():
            chunks = (self._strangers[first : first + _CHUNK] for first in range(0, len(self._strangers), _CHUNK))
            self._homes = torch.cat([self._read(chunk)[1] for chunk in chunks])

    def forward(self, batch: Sequence[Sample]) -> Tensor:
        share = my_share(batch) or batch
        # The batch decides the random numbers, so a run that resumes takes the steps that it would have taken.
        seed = hash(tuple(place for sample in batch for place in sample.places)) + share[0].row
        torch.manual_seed(seed % 2**63)
        random = np.random.default_rng(seed % 2**63)
        words, sentences = self._encode(share, random)
        chosen = random.integers(len(self._strangers), size=len(share) // _ROWS_A_STRANGER + 1).tolist()
        _, strangers = self._read([self._strangers[at] for at in chosen])
        pairs = (sentences, self.cached_sentences(share)), (strangers, self._homes[chosen])
        drift = sum(1 - (now * before).sum(1).mean() for now, before in pairs)
        return self.loss(share, words, sentences) + self.settings.anchor * drift

    def _read(self, ids: Sequence[np.ndarray]) -> tuple[Tensor, Tensor]:
        (encoded,) = self.encoder.read(ids)
        return split_states(encoded.states, encoded.mask, self._pooling)

    def _encode(self, batch: Sequence[Sample], random: np.random.Generator) -> tuple[Tensor, Tensor]:
        encoder, ids, weights = self.encoder, [], []
        for text, words in map(self.rows.spell, batch):
            tokens = Tokens(*map(np.array, self._tokenize(text)))
            ids.append(hide_tokens(tokens, self.settings.token_dropout, encoder.hidden_id, random))
            weights.append(pooling_weights(words, tokens.offsets))
        features, sentences = self._read(ids)
        return (padded(weights, features.device) @ features).float(), sentences
