"""Weighing a phrasing that matches only with unlisted words in a slot against the model's own frame.

``play {song}`` should take an unlisted title, but not "the next one", which the train rows say outside any slot.
"""

from __future__ import annotations

from collections.abc import Iterable

from raf_core.config import StatedConfig
from raf_core.data.bank import Bank
from raf_core.data.examples import Example
from raf_core.data.frames import Frame, worded
from raf_core.data.words import Span
from raf_core.knowledge.resolving import allows
from raf_core.pipeline.grammar import Match
from raf_core.pipeline.hashed import Hashed
from raf_core.pipeline.predictions import Prediction
from raf_core.pipeline.reading import Token, tokens_of


def carrier_words(rows: Iterable[Example]) -> Hashed:
    """The words that the rows have outside their slots."""
    return Hashed.of(sorted({word for row in rows for *_, word in _outside(row.text, row.gold)}))


def open_spans(prediction: Prediction, carriers: Hashed) -> list[Span]:
    """Where unlisted words may be: between the carrier words that the model also leaves outside its slots."""
    text, spelled = prediction.text, {start: word for start, _, word in prediction.reading}
    outside = _outside(text, prediction.frame) if prediction.frame else []
    barred = (edge for a, b, word in outside if spelled.get(a, word) in carriers for edge in (a, b))
    edges = [0, *barred, len(text)]
    return list(zip(edges[::2], edges[1::2], strict=True))


def is_accepted(match: Match, prediction: Prediction, bank: Bank, config: StatedConfig) -> bool:
    text, own = prediction.text, prediction.frame or Frame(match.frame.label)
    known = 1 - match.rank.unlisted / max(sum(len(token.key) for token in tokens_of(text)), 1)
    if own.label != match.frame.label and known < config.mostly_known:
        return False
    scenario = worded(match.frame).scenario
    support = sum(each.probability for each in prediction.candidates if worded(each.frame).scenario == scenario)
    is_likely = not prediction.candidates or support * config.suggestion_odds >= prediction.candidates[0].probability
    for leaf in match.unlisted:
        start, end = leaf.start or 0, leaf.end or 0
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


def _outside(text: str, frame: Frame) -> list[Token]:
    """The tokens that are in none of the frame's leaves."""
    spans = [(leaf.start or 0, leaf.end or 0) for leaf in frame.leaves()]
    return [token for token in tokens_of(text) if not any(a < token.end and token.start < b for a, b in spans)]
