"""The ``quick`` engine: a network's outputs as predictions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from raf_core.data.bank import Bank
from raf_core.data.frames import Frame
from raf_core.data.words import Span, WordCutter
from raf_core.errors import ModelError
from raf_core.inference.confidence import log_softmax, sigmoid, softmax, tempered
from raf_core.inference.decoding.filling import WordScores, spell
from raf_core.inference.decoding.inventory import Inventory, tag_names
from raf_core.inference.decoding.search import Hypothesis, Search
from raf_core.inference.familiarity import Familiarity
from raf_core.inference.predictions import Candidate, Evidence, Prediction
from raf_core.recipes.quick.network import Inputs, Network, make_inputs
from raf_core.recipes.quick.zero_shot import ZeroShotLabels

CONTEXT_WEIGHT = 0.3
SHIFT_WEIGHT = 3.0
"""A hypothesis's score overstates its log odds about this many times, so a change of prior is scaled to match."""
CONFIDENCE_PRIOR = np.array([-0.5, 0.4, 0.3, 0.5])
_CANDIDATES = 5
_BATCH_WORDS = 2048


@dataclass(frozen=True, eq=False)
class Learned:
    """What training finds out, beside the network's weights.

    ``outside_cost`` is taken from each word left outside the slots: a tagger with few rows is too shy of new words.
    ``shifts`` are those of ``mix.intent_shifts``.
    """

    cut: WordCutter
    inventory: Inventory
    familiarity: Familiarity
    calibration: np.ndarray
    outside_cost: float
    shifts: Mapping[str, float]

    def to_stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """JSON data and named arrays."""
        config = {
            "cuts": self.cut.cuts,
            "inventory": self.inventory.to_dict(),
            "calibration": self.calibration.tolist(),
            "outside_cost": self.outside_cost,
            "shifts": dict(self.shifts),
        }
        return config, self.familiarity.to_arrays()

    @classmethod
    def from_stored(cls, config: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Learned:
        inventory, familiarity = Inventory.from_dict(config["inventory"]), Familiarity.from_arrays(arrays)
        calibration, shifts = np.array(config["calibration"]), dict(config.get("shifts", {}))
        return cls(WordCutter(config["cuts"]), inventory, familiarity, calibration, config["outside_cost"], shifts)


class QuickEngine:
    def __init__(self, network: Network, learned: Learned, bank: Bank) -> None:
        if not bank.scenarios:
            raise ModelError("The bank is empty. Add a scenario or an annotated train example.")
        self.network, self.learned, self.bank = network, learned, bank
        self.tables = network.tables(bank)
        self._zero_shot = ZeroShotLabels(bank, learned.inventory, network, learned.cut)
        self._search = Search(bank, learned.inventory, self._zero_shot.roots, self._zero_shot.leaves)
        self._tags, self._intents = tag_names(list(self._search.leaves)), tuple(self._search.roots)
        shifts = [learned.shifts.get(part[1], 0) if part[0] == "root" else 0 for part in learned.inventory.parts]
        self._shifts = SHIFT_WEIGHT * np.array(shifts, np.float32)

    def with_bank(self, bank: Bank) -> QuickEngine:
        return self if bank == self.bank else QuickEngine(self.network, self.learned, bank)

    def scenario_vectors(self) -> np.ndarray:
        parts = np.pad(self.tables.parts[:, :-1], ((0, len(self._zero_shot.roots)), (0, 0)))
        return np.ascontiguousarray(self._search.sum_parts(parts.T).T)

    def predict(
        self, texts: Sequence[str], gold: Sequence[Frame] | None = None, *, strict: bool = False, evidence: bool = False
    ) -> list[Prediction]:
        return [
            prediction for prediction, _ in self.predict_with_signals(texts, gold, strict=strict, evidence=evidence)
        ]

    def predict_with_signals(
        self, texts: Sequence[str], gold: Sequence[Frame] | None = None, *, strict: bool = False, evidence: bool = False
    ) -> list[tuple[Prediction, np.ndarray]]:
        """Each prediction, with the signals that its confidence was computed from."""
        words = [self.learned.cut(text) or [(0, len(text))] for text in texts]
        features = self.network.encode(texts)
        predicted: dict[int, tuple[Prediction, np.ndarray]] = {}
        for rows in _batches(words):
            said, spans = [texts[row] for row in rows], [words[row] for row in rows]
            inputs = make_inputs(said, spans, [features[row] for row in rows])
            frames = [gold[row] for row in rows] if gold else []
            predicted.update(zip(rows, self._predict(said, spans, inputs, frames, strict, evidence), strict=True))
        return [predicted[row] for row in range(len(texts))]

    def _predict(
        self, texts: list[str], words: list[list[Span]], inputs: Inputs, gold: list[Frame], strict: bool, evidence: bool
    ) -> Iterator[tuple[Prediction, np.ndarray]]:
        search, zero_shot = self._search, self._zero_shot
        states, changes, vectors = self.network.read(inputs)
        tags, changes = zero_shot.add_tags(_logits(states, self.tables.tags), changes, inputs, texts, words)
        scores = self._word_scores(tags, _logits(states, self.tables.contexts), changes, inputs.lengths)
        nearest = self.learned.familiarity.similarity(inputs.sentences)
        familiarity = self.learned.familiarity.share(np.maximum(nearest, zero_shot.root_fit(inputs.sentences))).tolist()
        odds = zero_shot.root_odds(inputs.sentences, nearest)
        parts = zero_shot.add_roots(_logits(vectors, self.tables.parts) + self._shifts, odds)

        rankings, hypotheses = search.run(scores, parts, odds, strict)
        oracles = search.verify(scores, parts, [[frame.scenario] if self._can_fill(frame) else [] for frame in gold])
        for row, (text, spans, ranked) in enumerate(zip(texts, words, hypotheses, strict=True)):
            signals = _signals(ranked, familiarity[row])
            oracle = oracles[row][0] if gold and oracles[row] else None
            prediction = Prediction(
                text,
                _candidates(ranked, spans),
                confidence=tempered(float(sigmoid(signals @ self.learned.calibration)), familiarity[row]),
                vector=vectors[row],
                sentence=inputs.sentences[row],
                ranking=tuple(rankings[row]),
                oracle=spell(oracle.chain, oracle.path, spans) if oracle else None,
                familiarity=familiarity[row],
                evidence=self._evidence(spans, tags[row], parts[row]) if evidence else None,
            )
            yield prediction, signals

    def _word_scores(
        self, tags: np.ndarray, contexts: np.ndarray, changes: np.ndarray, lengths: np.ndarray
    ) -> WordScores:
        """Log probabilities from logits."""
        tags, contexts, changes = log_softmax(tags), CONTEXT_WEIGHT * log_softmax(contexts), changes.copy()
        tags[..., 0] -= self.learned.outside_cost
        # Every path pays for "no change" at each word, and gets the log odds back where it does change.
        changes[:, 0] = 0
        contexts[:, 1:] -= np.logaddexp(0, changes[:, 1:, None])
        contexts -= tags.max(2, keepdims=True)
        return WordScores(tags, contexts, changes, lengths)

    def _can_fill(self, frame: Frame) -> bool:
        return frame.label in self._search.roots and all(leaf.label in self._search.leaves for leaf in frame.leaves())

    def _evidence(self, words: list[Span], tags: np.ndarray, parts: np.ndarray) -> Evidence:
        roots = np.exp(log_softmax(parts[list(self._search.roots.values())]))
        return Evidence(tuple(words), self._tags, np.exp(log_softmax(tags[: len(words)])), self._intents, roots)


def _candidates(hypotheses: list[Hypothesis], words: list[Span]) -> tuple[Candidate, ...]:
    return tuple(
        Candidate(spell(hypothesis.chain, hypothesis.path, words), hypothesis.score, share, hypothesis.is_new)
        for hypothesis, share in zip(
            hypotheses[:_CANDIDATES], softmax([hypothesis.score for hypothesis in hypotheses]), strict=False
        )
    )


def _signals(hypotheses: list[Hypothesis], familiarity: float) -> np.ndarray:
    """A constant, the best hypothesis's lead over the rest, how well it fits the words, and how familiar they are."""
    rest = np.logaddexp.reduce([hypothesis.score for hypothesis in hypotheses[1:]]) if hypotheses[1:] else -np.inf
    lead = min(hypotheses[0].score - rest, 12)
    return np.array([1, lead, -np.log1p(-min(hypotheses[0].path_score, 0)), np.log(familiarity + 0.003) / 3])


def _batches(words: list[list[Span]]) -> Iterator[list[int]]:
    batch: list[int] = []
    for row in sorted(range(len(words)), key=lambda row: len(words[row])):
        if batch and (len(batch) + 1) * max(len(words[row]), 16) > _BATCH_WORDS:
            yield batch
            batch = []
        batch.append(row)
    if batch:
        yield batch


def _logits(states: np.ndarray, table: np.ndarray) -> np.ndarray:
    logits: np.ndarray = states.reshape(-1, states.shape[-1]) @ table[:, :-1].T + table[:, -1]
    return logits.reshape(*states.shape[:-1], -1)
