"""Slots' lists, patterns and types as evidence about words, trusted as far as the train rows bear them out."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from raf_core.config import ListedConfig
from raf_core.data.bank import Bank
from raf_core.data.descriptions import split_examples
from raf_core.data.examples import Example
from raf_core.data.frames import Frame
from raf_core.data.slots import SlotSpec
from raf_core.data.words import Span, WordCutter, word_range
from raf_core.knowledge.matching import Match, Matcher

Trust = Mapping[str, Sequence[float]]
"""By slot: the share of its matches' words that are in it, and the share of its words that are matched.

A phrase that the rows have outside its slot also has an entry, under the slot, a tab and its words.
"""


def measure_trust(bank: Bank, rows: Iterable[Example], cut: WordCutter, config: ListedConfig) -> Trust:
    """A slot with few matches in the rows is trusted about as the other slots are."""
    if not (matcher := Matcher(bank.slots, bank.locale)):
        return {}
    matched: Counter[str] = Counter()
    marked: Counter[str] = Counter()
    both: Counter[str] = Counter()
    phrases: defaultdict[str, list[bool]] = defaultdict(list)
    for row in rows:
        words = cut(row.text)
        spans = ((leaf.label, word_range(words, leaf.start or 0, leaf.end or 0)) for leaf in row.gold.leaves())
        gold = {(label, word) for label, span in spans if label in bank.slots for word in range(*span)}
        sure = [match for match in matcher.matches(row.text, words) if match.strength == 1]
        for match in (match for match in sure if match.kind == "list"):
            phrases[_entry(match, row.text, words)].append((match.label, match.first) in gold)
        claimed = {(match.label, word) for match in sure for word in range(match.first, match.last)}
        for counts, pairs in ((matched, claimed), (marked, gold), (both, claimed & gold)):
            counts.update(label for label, _ in pairs)

    def share(totals: Counter[str], label: str, untested: float) -> float:
        overall = (both.total() + config.prior_words * untested) / (totals.total() + config.prior_words)
        return (both[label] + config.prior_words * overall) / (totals[label] + config.prior_words)

    precision, recall = config.untested
    trust = {label: [share(matched, label, precision), share(marked, label, recall)] for label in bank.slots}
    return trust | {entry: [(sum(uses) + 0.2) / (len(uses) + 0.2)] for entry, uses in phrases.items() if not all(uses)}


def _entry(match: Match, text: str, words: Sequence[Span]) -> str:
    return f"{match.label}\t{text[words[match.first][0] : words[match.last - 1][1]].casefold()}"


class ListedEvidence:
    """For the tags of ``leaves``: 0 is outside, and each leaf has a beginning and an inside."""

    def __init__(self, bank: Bank, leaves: Sequence[str], trust: Trust, config: ListedConfig) -> None:
        self._columns = {leaf: 2 * index + 1 for index, leaf in enumerate(leaves) if leaf in bank.slots}
        self.matcher = Matcher({leaf: bank.slots[leaf] for leaf in self._columns}, bank.locale)
        self.trust, self._config, self._bank = trust, config, bank
        self._places = {leaf: index for index, leaf in enumerate(leaves)}
        self._gains, self._unmatched = {}, np.zeros(1 + 2 * len(leaves), np.float32)
        for leaf, column in self._columns.items():
            precision, recall = trust.get(leaf, config.untested)
            self._gains[leaf] = config.match * precision**0.5
            if Matcher({leaf: bank.slots[leaf]}):
                miss = config.closed_miss if bank.slots[leaf].closed else config.miss * recall**2
                self._unmatched[column : column + 2] = -miss

    def __bool__(self) -> bool:
        return bool(self.matcher)

    def named(self, text: str, words: Sequence[Span], slots: Sequence[str]) -> np.ndarray:
        """``[words, tags]``: what words gain for being a value that the description of one of these slots names."""
        scores = np.zeros((len(words), len(self._unmatched)), np.float32)
        for match in self._named_values.among(slots).matches(text, words):
            if match.strength == 1:
                begins = 2 * self._places[match.label] + 1
                scores[match.first, begins] = scores[match.first + 1 : match.last, begins + 1] = self._config.named
        return scores

    @cached_property
    def _named_values(self) -> Matcher:
        values = {leaf: split_examples(self._bank.describe(leaf))[1] for leaf in self._places}
        return Matcher({leaf: SlotSpec(phrases={it: it for it in own}) for leaf, own in values.items()})

    def of_leaves(self, text: str, words: Sequence[Span], frame: Frame) -> list[tuple[Frame, float]]:
        """What ``scores`` adds up to over each of a frame's leaves that it concerns."""
        scores, gains = self.scores(text, words), []
        for leaf in frame.leaves():
            first, last = word_range(words, leaf.start or 0, leaf.end or 0)
            if first < last and (begins := self._columns.get(leaf.label)):
                gains.append((leaf, float(scores[first, begins] + scores[first + 1 : last, begins + 1].sum())))
        return gains

    def scores(self, text: str, words: Sequence[Span], slots: Sequence[str] | None = None) -> np.ndarray:
        """``[words, tags]``, to add to a tagger's log scores. If ``slots`` are given, no others are looked for."""
        scores = np.tile(self._unmatched, (len(words), 1))
        for match in (self.matcher if slots is None else self.matcher.among(slots)).matches(text, words):
            first, last, begins = match.first, match.last, self._columns[match.label]
            gain = self._gains[match.label] * match.strength * (self._config.lone_word if last - first == 1 else 1)
            gain *= self.trust.get(_entry(match, text, words), (1,))[0]
            scores[first:last, begins : begins + 2] = scores[first:last, begins : begins + 2].clip(min=gain / 2)
            scores[first, begins] = max(scores[first, begins], gain)
            scores[first + 1 : last, begins + 1] = scores[first + 1 : last, begins + 1].clip(min=gain)
            if before := min(match.optional, first):  # Some annotate "at six", and some just "six".
                scores[first - before : first, begins] = scores[first - before : first, begins].clip(min=0)
                scores[first - before + 1 : first, begins + 1] = scores[first - before + 1 : first, begins + 1].clip(
                    min=0
                )
                scores[first, begins + 1] = max(scores[first, begins + 1], gain)
        return scores
