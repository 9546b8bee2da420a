"""Weighing a phrasing that matches only with unlisted words in a slot against the model's own frame.

``play {song}`` should take an unlisted title, but not "the next one", which the train rows say outside any slot.
"""

from __future__ import annotations

from collections.abc import Iterable

from raf_core.config import StatedConfig
from raf_core.data.bank import Bank
from raf_core.data.examples import Example
from raf_core.data.frames import Frame, worded
from raf_core.knowledge.resolving import allows
from raf_core.pipeline.grammar import Match
from raf_core.pipeline.hashed import Hashed
from raf_core.pipeline.predictions import Prediction
from raf_core.pipeline.reading import tokens_of


def carrier_words(rows: Iterable[Example]) -> Hashed:
    """The words that the rows have outside their slots."""
    return Hashed.of(sorted({word for row in rows for word in _outside(row.text, row.gold)}))


def is_accepted(match: Match, prediction: Prediction, carriers: Hashed, bank: Bank, config: StatedConfig) -> bool:
    text, own = prediction.text, prediction.frame or Frame(match.frame.label)
    known = 1 - match.rank.unlisted / max(sum(len(token.key) for token in tokens_of(text)), 1)
    if own.label != match.frame.label and known < config.mostly_known:
        return False
    scenario = worded(match.frame).scenario
    support = sum(each.probability for each in prediction.candidates if worded(each.frame).scenario == scenario)
    is_likely = not prediction.candidates or support * config.suggestion_odds >= prediction.candidates[0].probability
    for leaf in match.unlisted:
        start, end = leaf.start or 0, leaf.end or 0
        if any(word in carriers for word in _outside(text, own, start, end)):
            return False
        rivals = [each for each in own.leaves() if (each.start or 0) < end and start < (each.end or 0)]
        if any(
            each.label in bank.slots and allows(bank.slots[each.label], each.text_in(text), bank.locale)
            for each in rivals
        ):
            return False
        # A closed slot keeps its unlisted value, since the model would only move it to another.
        is_closed = leaf.label in bank.slots and bank.slots[leaf.label].closed
        if not is_closed and not is_likely and any(each.label != leaf.label for each in rivals):
            return False
    return True


def _outside(text: str, frame: Frame, start: int = 0, end: int | None = None) -> list[str]:
    """The words from ``start`` to ``end`` that are in none of the frame's leaves."""
    spans = [(leaf.start or 0, leaf.end or 0) for leaf in frame.leaves()]
    tokens = (token for token in tokens_of(text[:end]) if token.start >= start)
    return [token.key for token in tokens if not any(a < token.end and token.start < b for a, b in spans)]
