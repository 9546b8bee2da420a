"""Retrieve, fill, verify: from a ``quick`` network's outputs to ranked frames."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from raf_core.bank import Bank
from raf_core.errors import ModelError
from raf_core.frames import Frame
from raf_core.notation import read_scenario
from raf_core.predictions import RANKING_DEPTH, Candidate, Evidence, Prediction
from raf_core.quick.calibration import chance
from raf_core.quick.composition import Composer
from raf_core.quick.familiarity import Familiarity
from raf_core.quick.filling import Chain, WordScores, best_paths, make_chain, spell
from raf_core.quick.inventory import Inventory, scenario_parts, tag_names
from raf_core.quick.network import Inputs, Network, make_inputs
from raf_core.quick.newcomers import Newcomers
from raf_core.words import Span, WordCutter

RETRIEVAL_WEIGHT = 0.5
CONTEXT_WEIGHT = 0.5
UNSEEN_PART = -3.0
OUTSIDE_BANK = -2.0
CONFIDENCE_PRIOR = np.array([-0.5, 0.4, 0.3, 0.5])
_CANDIDATES = 5
_BATCH_WORDS = 2048


@dataclass(frozen=True, eq=False)
class Learned:
    """What training finds out, beside the network's weights."""

    cut: WordCutter
    inventory: Inventory
    familiarity: Familiarity
    calibration: np.ndarray


@dataclass(frozen=True, eq=False)
class _Reading:
    scenario: str
    score: float
    path_score: float
    path: np.ndarray


class QuickEngine:
    def __init__(self, network: Network, learned: Learned, bank: Bank) -> None:
        if not bank.scenarios:
            raise ModelError("The bank is empty. Add a scenario or an annotated train example.")
        self.network, self.learned, self.bank = network, learned, bank
        inventory = learned.inventory
        self.tables = network.tables(bank)
        self._newcomers = Newcomers(bank, inventory, network, learned.cut)
        leaves = (*inventory.leaves, *self._newcomers.leaves)
        self._tags = tag_names(leaves)
        self._leaf_index = {leaf: index for index, leaf in enumerate(leaves)}
        self._part_index = {part: index for index, part in enumerate((*inventory.parts, *self._newcomers.parts))}
        self._roots = {part[1]: index for part, index in self._part_index.items() if part[0] == "root"}
        self._in_bank = set(bank.scenarios)
        self._composer = Composer(bank, inventory, self._leaf_index)
        self._chain = lru_cache(maxsize=20_000)(self._make_chain)
        parts = [self._parts(scenario) for scenario in bank.scenarios]
        self._bank_parts, self._bank_starts = np.concatenate(parts), np.cumsum([0, *map(len, parts[:-1])])

    def with_bank(self, bank: Bank) -> QuickEngine:
        return self if bank == self.bank else QuickEngine(self.network, self.learned, bank)

    def scenario_vectors(self) -> np.ndarray:
        parts = np.zeros((len(self._part_index) + 1, self.tables.parts.shape[1] - 1), np.float32)
        parts[: len(self.tables.parts)] = self.tables.parts[:, :-1]
        return np.add.reduceat(parts[self._bank_parts], self._bank_starts)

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
        found: dict[int, tuple[Prediction, np.ndarray]] = {}
        for rows in _batches(words):
            batch_texts, batch_words = [texts[row] for row in rows], [words[row] for row in rows]
            inputs = make_inputs(batch_texts, batch_words, [features[row] for row in rows])
            frames = [gold[row] for row in rows] if gold else None
            found.update(
                zip(rows, self._predict(batch_texts, batch_words, inputs, frames, strict, evidence), strict=True)
            )
        return [found[row] for row in range(len(texts))]

    def _predict(
        self,
        texts: list[str],
        words: list[list[Span]],
        inputs: Inputs,
        gold: list[Frame] | None,
        strict: bool,
        evidence: bool,
    ) -> Iterator[tuple[Prediction, np.ndarray]]:
        states, vectors = self.network.read(inputs)
        nearest = self.learned.familiarity.similarity(inputs.sentences)
        familiarity = self.learned.familiarity.share(np.maximum(nearest, self._newcomers.root_fit(inputs.sentences)))
        tags = self._newcomers.add_tags(_log_softmax(_logits(states, self.tables.tags)), inputs, texts, words)
        contexts = CONTEXT_WEIGHT * _log_softmax(_logits(states, self.tables.contexts))
        scores = WordScores(_log_softmax(tags), contexts, inputs.lengths)
        parts = self._newcomers.add_roots(_logits(vectors, self.tables.parts), inputs.sentences, nearest)
        parts = np.column_stack([parts, np.full(len(parts), UNSEEN_PART, np.float32)])

        rankings = self._retrieve(parts)
        readings = self._verify(scores, parts, rankings)
        if not strict:
            composed = self._verify(scores, parts, self._compose(scores, readings))
            readings = [sorted(a + b, key=lambda found: -found.score) for a, b in zip(readings, composed, strict=True)]
        oracles = self._verify(scores, parts, [[f.scenario] if self._can_fill(f) else [] for f in gold or ()])

        for row, (text, spans, found) in enumerate(zip(texts, words, readings, strict=True)):
            shares = np.exp(_log_softmax(np.array([reading.score for reading in found])))
            candidates = tuple(
                Candidate(
                    self._frame(reading, spans), reading.score, float(share), reading.scenario not in self._in_bank
                )
                for reading, share in zip(found[:_CANDIDATES], shares, strict=False)
            )
            signals = _signals(found, float(familiarity[row]))
            yield (
                Prediction(
                    text,
                    candidates,
                    confidence=float(chance(signals, self.learned.calibration)),
                    vector=vectors[row],
                    sentence=inputs.sentences[row],
                    ranking=tuple(rankings[row]),
                    oracle=self._frame(oracles[row][0], spans) if gold and oracles[row] else None,
                    familiarity=float(familiarity[row]),
                    evidence=self._evidence(spans, scores.tags[row], parts[row]) if evidence else None,
                ),
                signals,
            )

    def _retrieve(self, parts: np.ndarray) -> list[list[str]]:
        """The best scenarios of the bank for each utterance: a scenario's score is the sum of its parts'."""
        scores = np.add.reduceat(parts[:, self._bank_parts], self._bank_starts, axis=1)
        depth = min(RANKING_DEPTH, scores.shape[1])
        top = np.sort(np.argpartition(-scores, depth - 1, axis=1)[:, :depth], axis=1)
        order = np.argsort(-np.take_along_axis(scores, top, 1), axis=1, kind="stable")
        return [[self.bank.scenarios[index] for index in row] for row in np.take_along_axis(top, order, 1).tolist()]

    def _verify(self, scores: WordScores, parts: np.ndarray, scenarios: list[list[str]]) -> list[list[_Reading]]:
        """Fill each utterance's scenarios, and rank them by retrieval and filling together."""
        readings: list[list[_Reading]] = [[] for _ in scenarios]
        if pairs := [(row, scenario) for row, listed in enumerate(scenarios) for scenario in listed]:
            chains, indices = zip(*(self._chain(scenario) for _, scenario in pairs), strict=True)
            rows, sizes = [row for row, _ in pairs], [len(found) for found in indices]
            retrieval = np.add.reduceat(
                parts[np.repeat(rows, sizes), np.concatenate(indices)], np.cumsum([0, *sizes[:-1]])
            )
            filling, paths = best_paths(scores, rows, chains)
            for (row, scenario), retrieved, filled, path in zip(
                pairs, retrieval.tolist(), filling.tolist(), paths, strict=True
            ):
                score = RETRIEVAL_WEIGHT * retrieved + filled + OUTSIDE_BANK * (scenario not in self._in_bank)
                readings[row].append(_Reading(scenario, score, filled, path))
        return [sorted(found, key=lambda reading: -reading.score) for found in readings]

    def _compose(self, scores: WordScores, readings: list[list[_Reading]]) -> list[list[str]]:
        """What the words spell under the two likeliest roots, where the best reading leaves something unexplained."""
        ideal = (scores.tags.max(2) + scores.contexts.max(2)).cumsum(1)
        by_root: defaultdict[str, list[int]] = defaultdict(list)
        for row, found in enumerate(readings):
            if found[0].path_score < ideal[row, scores.lengths[row] - 1] - 0.1:
                for root in list(dict.fromkeys(read_scenario(reading.scenario).label for reading in found))[:2]:
                    by_root[root].append(row)
        composed: list[list[str]] = [[] for _ in readings]
        for root, rows in sorted(by_root.items()):
            for row, scenario in zip(rows, self._composer.compose(scores, rows, root), strict=True):
                if scenario and all(scenario != reading.scenario for reading in readings[row]):
                    composed[row].append(scenario)
        return composed

    def _parts(self, scenario: str) -> np.ndarray:
        """The scenario's columns of the part logits. Parts that training never saw share the last one."""
        return np.array([self._part_index.get(part, len(self._part_index)) for part in scenario_parts(scenario)])

    def _make_chain(self, scenario: str) -> tuple[Chain, np.ndarray]:
        return make_chain(scenario, self.learned.inventory, self._leaf_index), self._parts(scenario)

    def _can_fill(self, frame: Frame) -> bool:
        return all(leaf.label in self._leaf_index for leaf in frame.leaves())

    def _frame(self, reading: _Reading, words: list[Span]) -> Frame:
        return spell(self._chain(reading.scenario)[0], reading.path, words)

    def _evidence(self, words: list[Span], tags: np.ndarray, parts: np.ndarray) -> Evidence:
        roots = np.exp(_log_softmax(parts[list(self._roots.values())]))
        return Evidence(tuple(words), self._tags, np.exp(tags[: len(words)]), tuple(self._roots), roots)


def _signals(readings: list[_Reading], familiarity: float) -> np.ndarray:
    """A constant, the best reading's lead over the rest, how well it fits the words, and how familiar they are."""
    rest = np.logaddexp.reduce([reading.score for reading in readings[1:]]) if readings[1:] else -np.inf
    lead = min(readings[0].score - rest, 12)
    return np.array([1, lead, -np.log1p(-min(readings[0].path_score, 0)), np.log(familiarity + 0.003) / 3])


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


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(-1, keepdims=True)
    normalised: np.ndarray = shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))
    return normalised
