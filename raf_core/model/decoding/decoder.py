"""From a model's logits to predictions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Protocol

import numpy as np

from raf_core.config import Config
from raf_core.data.bank import Bank
from raf_core.data.examples import text_key
from raf_core.data.frames import Frame
from raf_core.data.slots import SlotSpec
from raf_core.data.words import Span
from raf_core.encoder.features import Encoded, equal_batches
from raf_core.errors import ModelError
from raf_core.knowledge.resolving import allows
from raf_core.model.decoding.filling import WordScores, spell
from raf_core.model.decoding.inventory import Inventory
from raf_core.model.decoding.search import Hypothesis, Search
from raf_core.pipeline.confidence import sigmoid, softmax, tempered
from raf_core.pipeline.predictions import Candidate, Prediction

_BATCH_WORDS = 512

Judged = tuple[Prediction, np.ndarray]
"""A prediction, with the signals that its confidence was computed from."""


@dataclass(frozen=True, eq=False)
class Logits:
    """What a model makes of a batch of utterances with the same number of words.

    ``parts`` is ``[batch, parts]``, and ``hints`` is added to it for retrieval alone. ``signals``, ``[batch, k]``, are
    the model's own for confidence, which is then scaled by ``discounts``, ``[batch]``, and capped at its intent's
    entry in ``ceilings``.
    """

    words: WordScores
    parts: np.ndarray
    hints: np.ndarray | float
    familiarity: np.ndarray
    signals: np.ndarray
    discounts: np.ndarray
    ceilings: Sequence[Mapping[str, float]]


class Tagger(Protocol):
    """The ridge, the head, or a combination of them."""

    @property
    def inventory(self) -> Inventory: ...

    def prior(self, scenario: str) -> float:
        """The part of a scenario's score that no utterance changes."""

    def logits(self, batch: Sequence[Encoded]) -> Logits:
        """Products keep the batch axis, so that numpy multiplies each utterance alone and its batch cannot matter."""


def batches(utterances: Sequence[Encoded]) -> list[list[int]]:
    """Places in the list, in batches whose utterances have the same number of words."""
    return list(equal_batches(range(len(utterances)), lambda row: len(utterances[row].words), _BATCH_WORDS))


class Decoder:
    """A tagger over a bank. ``calibration`` weighs the signals of confidence."""

    def __init__(self, tagger: Tagger, bank: Bank, calibration: Sequence[float], config: Config) -> None:
        if not bank.scenarios:
            raise ModelError("The bank is empty. Add a scenario or an annotated train example.")
        self._tagger, self._config, self._calibration = tagger, config, np.array(calibration)
        self._bank = bank
        self._search = Search(bank, tagger.inventory, tagger.prior, config)

    def predict(
        self, utterances: Sequence[Encoded], gold: Sequence[Frame | None] = (), *, strict: bool = False
    ) -> list[Judged]:
        judged: dict[int, Judged] = {}
        for rows in batches(utterances):
            batch, frames = [utterances[row] for row in rows], [gold[row] for row in rows] if gold else []
            judged.update(zip(rows, self.decode(batch, self._tagger.logits(batch), frames, strict), strict=True))
        return [judged[row] for row in range(len(utterances))]

    def decode(
        self, batch: Sequence[Encoded], logits: Logits, gold: Sequence[Frame | None], strict: bool
    ) -> list[Judged]:
        search, scores = self._search, self._expected_words(batch, logits.words)
        parts = logits.parts + self._expected_parts(batch)
        rankings = search.retrieve(parts + logits.hints)
        hypotheses = search.run(scores, parts, rankings, strict, [utterance.expected for utterance in batch])
        can_fill = self._tagger.inventory.can_fill
        oracles = search.verify(scores, parts, [[each.scenario] if each and can_fill(each) else [] for each in gold])
        judged = []
        for row, (utterance, ranked) in enumerate(zip(batch, hypotheses, strict=True)):
            words, familiarity = utterance.words, self._familiarity(utterance, ranked[0], logits.familiarity[row])
            signals = np.concatenate([self._signals(ranked, familiarity), logits.signals[row]])
            ceiling = logits.ceilings[row].get(ranked[0].chain.tree.label, 1.0)
            confidence = min(float(sigmoid((signals * self._calibration).sum()) * logits.discounts[row]), ceiling)
            oracle = oracles[row][0] if gold and oracles[row] else None
            prediction = Prediction(
                utterance.text,
                self._candidates(ranked, words),
                confidence=tempered(confidence, familiarity, self._config.confidence.strange),
                vector=utterance.sentence,
                ranking=tuple(rankings[row]),
                oracle=spell(oracle.chain, oracle.path, words) if oracle else None,
                familiarity=familiarity,
                reading=_reading(utterance),
            )
            judged.append((prediction, signals))
        return judged

    def _expected_parts(self, batch: Sequence[Encoded]) -> np.ndarray | float:
        """``[batch, parts]``: what each utterance's context adds. It is a gain, so another subject can still win."""
        if not any(utterance.expected for utterance in batch):
            return 0.0
        index, config = self._tagger.inventory.part_index, self._config.context
        gains = np.zeros((len(batch), len(index)), np.float32)
        for row, (slots, intents) in enumerate(utterance.expected for utterance in batch):
            gains[row, [index[part] for it in intents if (part := ("root", it)) in index]] = config.open_intent
            gains[row, [index[use] for it in slots if (use := ("use", it, "1")) in index]] = config.expected_slot
        return gains

    def _expected_words(self, batch: Sequence[Encoded], scores: WordScores) -> WordScores:
        """Asked for the day of return, any day may be that one, though the rows have shown only days of leaving."""
        if not any(utterance.expected.slots for utterance in batch):
            return scores
        tags, specs, index = scores.tags.copy(), self._bank.slots, self._tagger.inventory.leaf_index
        for row, (slots, intents) in enumerate(utterance.expected for utterance in batch):
            others = {
                slot for intent in intents for slot in self._bank.takes[intent] if slot in index and slot in specs
            }
            for slot, other in product(others.intersection(slots), others.difference(slots)):
                if _is_same_kind(specs[slot], specs[other]):
                    own, theirs = (slice(2 * index[each] + 1, 2 * index[each] + 3) for each in (slot, other))
                    tags[row, :, own] = np.maximum(
                        tags[row, :, own], tags[row, :, theirs] - self._config.context.same_kind
                    )
        return replace(scores, tags=tags)

    def _familiarity(self, utterance: Encoded, best: Hypothesis, familiarity: float) -> float:
        """An answer is mostly its value, and need not be like any request."""
        if slots := utterance.expected.slots:
            leaves = spell(best.chain, best.path, utterance.words).leaves()
            said = [(leaf.label, leaf.text_in(utterance.text)) for leaf in leaves if leaf.label in slots]
            specs, least = self._bank.slots, self._config.context.answer_share * len(utterance.text)
            is_valid = any(slot in specs and allows(specs[slot], words, self._bank.locale) for slot, words in said)
            if is_valid or sum(len(words) for _, words in said) >= least:
                return max(float(familiarity), self._config.ridge.bare_value_familiarity)
        return float(familiarity)

    def _candidates(self, hypotheses: list[Hypothesis], words: Sequence[Span]) -> tuple[Candidate, ...]:
        shares = softmax([each.score for each in hypotheses])
        return tuple(
            Candidate(spell(each.chain, each.path, words), each.score, share, each.is_new)
            for each, share in zip(hypotheses[: self._config.decode.candidates], shares, strict=False)
        )

    def _signals(self, hypotheses: list[Hypothesis], familiarity: float) -> np.ndarray:
        """A constant, the best hypothesis's lead over the rest, how well it fits the words, and the familiarity."""
        config, (best, *others) = self._config.confidence, hypotheses
        lead = min(best.score - np.logaddexp.reduce([each.score for each in others]), config.longest_lead)
        fit = -np.log1p(-min(best.path_score, 0))
        return np.array([1, lead, fit, np.log(familiarity + config.familiarity_floor) / 3])


def _is_same_kind(first: SlotSpec, second: SlotSpec) -> bool:
    is_known = first.is_typed or first.closed
    return is_known and replace(first, min=None, max=None) == replace(second, min=None, max=None)


def _reading(utterance: Encoded) -> tuple[tuple[int, int, str], ...]:
    read = tuple((start, end, word) for (start, end), word in zip(utterance.words, utterance.spelled, strict=True))
    return () if "".join(utterance.spelled) == text_key(utterance.text) else read
