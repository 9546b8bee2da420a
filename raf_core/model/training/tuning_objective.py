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


class TuningObjective(Objective):
    """Training draws any text towards some scenario, after which nothing looks unfamiliar. So the loss also holds
    each utterance's vector near the one that the encoder gave it at first.
    """

    def __init__(self, trainer: Trainer, encoder: TorchEncoder, settings: TunedSettings) -> None:
        super().__init__(trainer.network, trainer.rows, trainer.head().inventory, trainer.objective.descriptions)
        self.encoder, self.settings = encoder.reader, settings
        self._tokenize, self._pooling = encoder.tokenize, encoder.spec.pooling

    def forward(self, batch: Sequence[Sample]) -> Tensor:
        share = my_share(batch) or batch
        # The batch decides the random numbers, so a run that resumes takes the steps that it would have taken.
        seed = hash(tuple(place for sample in batch for place in sample.places)) + share[0].row
        torch.manual_seed(seed % 2**63)
        words, sentences = self._encode(share, np.random.default_rng(seed % 2**63))
        drift = 1 - (sentences * self.cached_sentences(share)).sum(1)
        return self.loss(share, words, sentences) + self.settings.anchor * drift.mean()

    def _encode(self, batch: Sequence[Sample], random: np.random.Generator) -> tuple[Tensor, Tensor]:
        encoder, ids, weights = self.encoder, [], []
        for text, words in map(self.rows.spell, batch):
            tokens = Tokens(*map(np.array, self._tokenize(text)))
            ids.append(hide_tokens(tokens, self.settings.token_dropout, encoder.hidden_id, random))
            weights.append(pooling_weights(words, tokens.offsets))
        (encoded,) = encoder.read(ids)
        features, sentences = split_states(encoded.states, encoded.mask, self._pooling)
        return (padded(weights, features.device) @ features).float(), sentences
