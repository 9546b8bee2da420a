"""Parsing with a ``span-pointer`` model: decode the likeliest lengths, and keep the frames that are well formed."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from raf_core.data.bank import Bank
from raf_core.data.frames import Frame
from raf_core.errors import FrameError
from raf_core.pipeline.confidence import candidate_signals, sigmoid, softmax, tempered
from raf_core.pipeline.listed import ListedEvidence
from raf_core.pipeline.model_folder import Manifest
from raf_core.pipeline.predictions import Candidate, Prediction
from raf_core.encoder.tokens import Utterance
from raf_core.training.batching import length_mask, word_inputs
from raf_core.papers.model import Tuned, read_tuned
from raf_core.progress import OnProgress
from raf_core.papers.span_pointer.forms import from_form
from raf_core.papers.span_pointer.network import Network
from raf_core.papers.span_pointer.recipe import SPAN_POINTER
from raf_core.papers.span_pointer.settings import SpanPointerSettings

Output = tuple[float, list[int]]
"""The log score of one length's output, and its choice at each place: a token, or a word counted on from them."""


class SpanPointerEngine:
    """The model reads no bank. It has one only to say which of its frames are new, and for ``strict``."""

    def __init__(self, tuned: Tuned[Network, SpanPointerSettings], bank: Bank) -> None:
        self._tuned, self._bank, self._known = tuned, bank, frozenset(bank.scenarios)
        self._listed = ListedEvidence(bank, list(bank.slots), {})

    @property
    def bank(self) -> Bank:
        return self._bank

    def with_bank(self, bank: Bank) -> SpanPointerEngine:
        return SpanPointerEngine(self._tuned, bank)

    def scenario_vectors(self) -> None:
        return None

    def write(self, folder: Path, on_progress: OnProgress) -> None:
        self._tuned.write(folder, self._bank)

    def predict(
        self, texts: Sequence[str], gold: Sequence[Frame] | None = None, *, strict: bool = False, evidence: bool = False
    ) -> list[Prediction]:
        return [prediction for prediction, _ in self.predict_with_signals(texts, strict=strict)]

    @torch.no_grad()
    def predict_with_signals(
        self, texts: Sequence[str], gold: Sequence[Frame] | None = None, *, strict: bool = False
    ) -> list[tuple[Prediction, np.ndarray]]:
        tuned, network, predicted = self._tuned, self._tuned.network, []
        lengths = [int(length) for length in tuned.names["lengths"]]
        for _, utterances, encoded in tuned.read(texts):
            weights, ranks, mask = word_inputs(utterances, encoded.mask.device)
            vectors, length_logits, words = network.utterances(encoded.states, encoded.mask, weights, ranks)
            top = length_logits.log_softmax(1).topk(min(tuned.settings.beam, len(lengths)))
            beams: list[list[Output]] = [[] for _ in utterances]
            for classes, length_scores in zip(top.indices.T.tolist(), top.values.T, strict=True):
                sizes = [lengths[index] for index in classes]
                places = length_mask(sizes, mask.device)
                best = network.decode(places, words, mask).log_softmax(2).max(2)
                scores = length_scores + (best.values * places).sum(1)
                for beam, size, score, choices in zip(
                    beams, sizes, scores.tolist(), best.indices.tolist(), strict=True
                ):
                    beam.append((score, choices[:size]))
            sentences = tuned.sentences(utterances, encoded)
            familiarities = tuned.familiarity.of(sentences).tolist() if tuned.familiarity else [None] * len(utterances)
            rows = zip(utterances, beams, vectors.cpu().numpy(), familiarities, strict=True)
            for utterance, beam, vector, familiarity in rows:
                candidates, malformed = self.read_beam(utterance, beam, strict=strict)
                share, score = (candidates[0].probability, candidates[0].score) if candidates else (0, -np.inf)
                signals = candidate_signals(share, score)
                confidence = tempered(float(sigmoid(signals @ tuned.calibration)), familiarity) if candidates else 0.0
                prediction = Prediction(
                    utterance.text, candidates, confidence, vector, familiarity=familiarity, malformed=malformed
                )
                predicted.append((prediction, signals))
        return predicted

    def read_beam(
        self, utterance: Utterance, beam: Sequence[Output], *, strict: bool = False
    ) -> tuple[tuple[Candidate, ...], int]:
        """The well-formed outputs, best first, and how many malformed ones were dropped ahead of the best."""
        vocabulary, form = self._tuned.names["tokens"], self._tuned.settings.form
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


def load(folder: Path, manifest: Manifest, bank: Bank, cache: Path | None) -> SpanPointerEngine:
    return SpanPointerEngine(read_tuned(SPAN_POINTER, folder, manifest, Network), bank)
