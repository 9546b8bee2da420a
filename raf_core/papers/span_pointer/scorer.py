"""Parsing with a ``span-pointer`` model: decode the likeliest lengths, and keep the frames that are well formed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from raf_core.config import Config
from raf_core.data.bank import Bank
from raf_core.data.frames import Frame
from raf_core.encoder.tokens import Utterance
from raf_core.errors import FrameError, ModelError
from raf_core.model.listed import ListedEvidence
from raf_core.papers.model import PaperModel, read_model
from raf_core.papers.span_pointer.forms import from_form
from raf_core.papers.span_pointer.network import SpanPointerNetwork
from raf_core.papers.span_pointer.recipe import SPAN_POINTER
from raf_core.papers.span_pointer.settings import SpanPointerSettings
from raf_core.pipeline.confidence import softmax
from raf_core.pipeline.model_folder import Manifest
from raf_core.pipeline.predictions import Candidate, Prediction
from raf_core.progress import OnProgress
from raf_core.training.batching import length_mask, word_inputs
from raf_core.training.transformer import TokenStates

Hypothesis = tuple[float, list[int]]
"""The decoder's output for one length: its log score, and its choice at each position.

A choice is the index of a token in the vocabulary, or the vocabulary's size plus the index of a word.
"""


class SpanPointerScorer:
    """The network reads no bank. The bank says which frames are new, and its slots' lists rerank the beam.

    Only training gives ``batch_tokens``, which trades the last digits for speed.
    """

    def __init__(
        self, model: PaperModel[SpanPointerNetwork, SpanPointerSettings], bank: Bank, batch_tokens: int = 0
    ) -> None:
        self.model, self.bank, self._batch_tokens = model, bank, batch_tokens
        self._known, self.record = frozenset(bank.scenarios), model.calibration.record
        self._listed = ListedEvidence(bank, list(bank.slots), {}, model.config.listed)

    def with_bank(self, bank: Bank) -> SpanPointerScorer:
        return SpanPointerScorer(self.model, bank, self._batch_tokens)

    def predict(
        self, texts: Sequence[str], gold: Sequence[Frame | None] = (), *, strict: bool = False
    ) -> list[Prediction]:
        """The model cannot fill a given scenario, so there is no ``oracle``."""
        return [prediction for prediction, _ in self.predict_with_signals(texts, strict=strict)]

    def predict_with_signals(
        self, texts: Sequence[str], *, strict: bool = False
    ) -> Iterator[tuple[Prediction, np.ndarray]]:
        for utterance, encoded in self.model.encode(texts, self._batch_tokens):
            candidates, malformed = self.read_beam(utterance, self._beam(utterance, encoded), strict=strict)
            score, sentence = candidates[0].score if candidates else -np.inf, self.model.sentence(utterance, encoded)
            prediction, signals = self.model.calibration.predict(utterance.text, candidates, score, sentence)
            yield replace(prediction, malformed=malformed), signals

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        return self.model.vectors(texts, self._batch_tokens)

    def scenario_vectors(self) -> None:
        return None

    def save(self, folder: Path, on_progress: OnProgress) -> Manifest:
        return self.model.save(folder)

    def export(self, folder: Path, int8: bool) -> Manifest:
        """A package has the same files as a run, and so needs torch."""
        if int8:
            raise ModelError("A span-pointer run cannot be packaged as int8. Leave that option out.")
        return self.model.save(folder)

    @torch.no_grad()
    def _beam(self, utterance: Utterance, encoded: TokenStates) -> list[Hypothesis]:
        """Decode each of the likeliest lengths, all in one pass."""
        network, known_lengths = self.model.network, self.model.names["lengths"]
        weights, ranks, mask = word_inputs([utterance], encoded.mask.device)
        length_logits, words = network.utterances(encoded.states, encoded.mask, weights, ranks)
        count = min(self.model.settings.beam, len(known_lengths))
        top = length_logits[0].log_softmax(0).topk(count)
        lengths = [int(known_lengths[index]) for index in top.indices.tolist()]
        positions = length_mask(lengths, mask.device)
        best = network.decode(positions, words.expand(count, -1, -1), mask.expand(count, -1)).log_softmax(2).max(2)
        scores = top.values + (best.values * positions).sum(1)
        rows = zip(scores.tolist(), best.indices.tolist(), lengths, strict=True)
        return [(score, choices[:length]) for score, choices, length in rows]

    def read_beam(
        self, utterance: Utterance, beam: Sequence[Hypothesis], *, strict: bool = False
    ) -> tuple[tuple[Candidate, ...], int]:
        """The well-formed outputs, best first, and how many malformed ones were dropped ahead of the best."""
        vocabulary, form = self.model.names["tokens"], self.model.settings.form
        scored: list[tuple[float, Frame]] = []
        malformed = 0
        for score, choices in sorted(beam, reverse=True):
            tokens = [
                vocabulary[choice] if choice < len(vocabulary) else choice - len(vocabulary) for choice in choices
            ]
            try:
                frame = from_form(tokens, utterance.text, utterance.words, form)
            except FrameError:
                malformed += not scored
                continue
            if not strict or frame.scenario in self._known:
                leaves = self._listed.of_leaves(utterance.text, utterance.words, frame) if self._listed else ()
                scored.append((score + sum(gain for _, gain in leaves), frame))
        scored.sort(key=lambda pair: -pair[0])
        shares = softmax([score for score, _ in scored])
        candidates = (
            Candidate(frame, score, share, frame.scenario not in self._known)
            for (score, frame), share in zip(scored, shares, strict=True)
        )
        return tuple(candidates), malformed


def load(folder: Path, manifest: Manifest, bank: Bank, config: Config, cache: Path | None) -> SpanPointerScorer:
    return SpanPointerScorer(read_model(SPAN_POINTER, folder, manifest, config, SpanPointerNetwork), bank)
