"""The loss of ``quick``, with the encoder run afresh on every sample."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from raf_core.data.words import pooling_weights
from raf_core.encoder.features import LAYERS
from raf_core.training.batching import hide_tokens, padded
from raf_core.training.torch_encoder import sentence_features
from raf_core.training.processes import my_share
from raf_core.model.training.trainer import Course
from raf_core.model.training.objective import Objective
from raf_core.model.training.rows import Sample
from raf_core.recipes.tuned.encoder import FeatureReader
from raf_core.model.settings import TunedSettings


class TuningObjective(Objective):
    """Training draws any text towards some scenario, after which nothing looks unfamiliar. So the loss also holds
    each utterance's vector near the one that the encoder gave it at first.
    """

    def __init__(self, course: Course, encoder: FeatureReader, settings: TunedSettings) -> None:
        network = course.stored.network
        descriptions = network.descriptions(course.request.bank)
        super().__init__(network.head, course.rows, course.stored.learned.inventory, descriptions)
        self.encoder, self.settings = encoder, settings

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
            tokens = encoder.tokenize(text)
            ids.append(hide_tokens(tokens, self.settings.token_dropout, encoder.hidden_id, random))
            weights.append(pooling_weights(words, tokens.offsets))
        (encoded,) = encoder.read(ids)
        features, last_layer = encoded.states.split(LAYERS * encoder.width, dim=2)
        return (padded(weights, features.device) @ features).float(), sentence_features(last_layer, encoded.mask)
