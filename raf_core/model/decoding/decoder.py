"""The engine of every model that scores words and parts of scenarios: its beliefs, decoded into predictions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from raf_core.data.bank import Bank
from raf_core.data.frames import Frame
from raf_core.data.words import Span
from raf_core.errors import ModelError
from raf_core.pipeline.confidence import log_softmax, sigmoid, softmax, tempered
from raf_core.model.decoding.filling import WordScores, spell
from raf_core.model.decoding.inventory import Inventory, tag_names
from raf_core.model.decoding.search import Hypothesis, Search
from raf_core.encoder.features import Encoded
from raf_core.pipeline.predictions import Candidate, Evidence, Prediction

_CANDIDATES = 5
_BATCH_WORDS = 2048


@dataclass(frozen=True, eq=False)
class Beliefs:
    """What a model makes of a batch, in log scores.

    ``parts`` is ``[batch, parts]``, and ``hints`` is added to it for retrieval alone. ``tags`` and ``roots`` are the
    logits behind ``Evidence``. ``signals``, ``[batch, k]``, are the model's own for confidence, which
    is then scaled by ``ceilings``.
    """

    words: WordScores
    parts: np.ndarray
    hints: np.ndarray | float
    tags: np.ndarray
    roots: np.ndarray
    vectors: np.ndarray
    familiarity: np.ndarray
    signals: np.ndarray
    ceilings: np.ndarray


class Model(Protocol):
    @property
    def inventory(self) -> Inventory: ...

    def prior(self, scenario: str) -> float:
        """The part of a scenario's score that no utterance changes."""

    def read(self, texts: Sequence[str]) -> list[Encoded]: ...

    def believe(self, batch: Sequence[Encoded]) -> Beliefs: ...


class Decoder:
    """A model over a bank. ``calibration`` weighs the signals of confidence."""

    def __init__(self, model: Model, bank: Bank, calibration: np.ndarray) -> None:
        if not bank.scenarios:
            raise ModelError("The bank is empty. Add a scenario or an annotated train example.")
        self._model, self.bank, self.calibration = model, bank, calibration
        self.search = Search(bank, model.inventory, model.prior)
        self._tags, self._roots = tag_names(model.inventory.leaves), tuple(model.inventory.roots)

    def predict(
        self, texts: Sequence[str], gold: Sequence[Frame] | None = None, *, strict: bool = False, evidence: bool = False
    ) -> list[Prediction]:
        return [pair[0] for pair in self.predict_with_signals(texts, gold, strict=strict, evidence=evidence)]

    def predict_with_signals(
        self, texts: Sequence[str], gold: Sequence[Frame] | None = None, *, strict: bool = False, evidence: bool = False
    ) -> list[tuple[Prediction, np.ndarray]]:
        """Each prediction, with the signals that its confidence was computed from."""
        utterances = self._model.read(texts)
        predicted: dict[int, tuple[Prediction, np.ndarray]] = {}
        for rows in batches(utterances):
            batch, frames = [utterances[row] for row in rows], [gold[row] for row in rows] if gold else []
            decoded = self.decode(batch, self._model.believe(batch), frames, strict=strict, evidence=evidence)
            predicted.update(zip(rows, decoded, strict=True))
        return [predicted[row] for row in range(len(texts))]

    def decode(
        self,
        batch: Sequence[Encoded],
        beliefs: Beliefs,
        gold: Sequence[Frame] = (),
        *,
        strict: bool = False,
        evidence: bool = False,
        candidates: int = _CANDIDATES,
    ) -> Iterator[tuple[Prediction, np.ndarray]]:
        search, scores, parts = self.search, beliefs.words, beliefs.parts
        rankings = search.retrieve(parts + beliefs.hints)
        hypotheses = search.run(scores, parts, rankings, strict)
        can_fill = self._model.inventory.can_fill
        oracles = search.verify(scores, parts, [[frame.scenario] if can_fill(frame) else [] for frame in gold])
        for row, (utterance, ranked) in enumerate(zip(batch, hypotheses, strict=True)):
            words, familiarity = utterance.words, float(beliefs.familiarity[row])
            signals = np.concatenate([_signals(ranked, familiarity), beliefs.signals[row]])
            oracle = oracles[row][0] if gold and oracles[row] else None
            prediction = Prediction(
                utterance.text,
                _candidates(ranked, words, candidates),
                confidence=tempered(float(sigmoid(signals @ self.calibration) * beliefs.ceilings[row]), familiarity),
                vector=beliefs.vectors[row],
                sentence=utterance.sentence,
                ranking=tuple(rankings[row]),
                oracle=spell(oracle.chain, oracle.path, words) if oracle else None,
                familiarity=familiarity,
                evidence=self._evidence(words, beliefs.tags[row], beliefs.roots[row]) if evidence else None,
            )
            yield prediction, signals

    def _evidence(self, words: Sequence[Span], tags: np.ndarray, roots: np.ndarray) -> Evidence:
        tags, roots = (np.exp(log_softmax(logits)) for logits in (tags[: len(words)], roots))
        return Evidence(tuple(words), self._tags, tags, self._roots, roots)


def batches(utterances: Sequence[Encoded]) -> Iterator[list[int]]:
    """Places in the list, grouped by length."""
    batch: list[int] = []
    for row in sorted(range(len(utterances)), key=lambda row: len(utterances[row].words)):
        if batch and (len(batch) + 1) * max(len(utterances[row].words), 16) > _BATCH_WORDS:
            yield batch
            batch = []
        batch.append(row)
    if batch:
        yield batch


def _candidates(hypotheses: list[Hypothesis], words: Sequence[Span], count: int) -> tuple[Candidate, ...]:
    shares = softmax([each.score for each in hypotheses])
    return tuple(
        Candidate(spell(each.chain, each.path, words), each.score, share, each.is_new)
        for each, share in zip(hypotheses[:count], shares, strict=False)
    )


def _signals(hypotheses: list[Hypothesis], familiarity: float) -> np.ndarray:
    """A constant, the best hypothesis's lead over the rest, how well it fits the words, and how familiar they are."""
    rest = np.logaddexp.reduce([hypothesis.score for hypothesis in hypotheses[1:]]) if hypotheses[1:] else -np.inf
    lead = min(hypotheses[0].score - rest, 12)
    return np.array([1, lead, -np.log1p(-min(hypotheses[0].path_score, 0)), np.log(familiarity + 0.003) / 3])
