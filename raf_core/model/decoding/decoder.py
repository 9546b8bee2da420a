"""From a model's logits to predictions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from raf_core.config import Config
from raf_core.data.bank import Bank
from raf_core.data.examples import text_key
from raf_core.data.frames import Frame
from raf_core.data.words import Span
from raf_core.encoder.features import Encoded, equal_batches
from raf_core.errors import ModelError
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
        self._search = Search(bank, tagger.inventory, tagger.prior, config.decode)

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
        search, scores, parts = self._search, logits.words, logits.parts
        rankings = search.retrieve(parts + logits.hints)
        hypotheses = search.run(scores, parts, rankings, strict)
        can_fill = self._tagger.inventory.can_fill
        oracles = search.verify(scores, parts, [[each.scenario] if each and can_fill(each) else [] for each in gold])
        judged = []
        for row, (utterance, ranked) in enumerate(zip(batch, hypotheses, strict=True)):
            words, familiarity = utterance.words, float(logits.familiarity[row])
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


def _reading(utterance: Encoded) -> tuple[tuple[int, int, str], ...]:
    read = tuple((start, end, word) for (start, end), word in zip(utterance.words, utterance.spelled, strict=True))
    return () if "".join(utterance.spelled) == text_key(utterance.text) else read
