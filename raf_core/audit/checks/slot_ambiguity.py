"""Words that the data marks in two ways, with nothing in the utterances to say which.

Three things can vary: whether a phrase is a slot, which slot it is, and whether a slot includes a word at its edge.
Varying is not a fault in itself ("Paris" can be a source or a destination), so a pattern is reported only where both
readings occur between the same neighbouring words, and a model that never saw a row cannot tell which one it has.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from raf_core.audit.differences import Difference, apply_differences
from raf_core.audit.findings import Edit, Finding, Fix, Side, finding_key, severity
from raf_core.audit.rows import FLOOR, OUTSIDE, Row
from raf_core.data.frames import Frame
from raf_core.data.words import word_range
from raf_core.wording import plural, quoted

KIND = "slot_ambiguity"
_LONGEST_PHRASE = 5
_FEWEST_ROWS = 4
# A smaller minority is a handful of mistakes, which are better reviewed one by one.
_SMALLEST_SHARE = 0.1
_FEWEST_TWINS = 2
_LEAST_CONFUSION = 0.25
_DECISIVE_SHARE, _BY_CHANCE = 0.95, 0.01
_NUMBER = ("0",)


class _Pattern(NamedTuple):
    """A phrase on its own, or at the ``start`` or ``end`` edge of the slot ``slot``."""

    phrase: tuple[str, ...]
    edge: str = ""
    slot: str = ""


class _Use(NamedTuple):
    """The words ``first`` to ``last`` (exclusive) of a row, and the leaf that holds or adjoins them."""

    row: Row
    first: int
    last: int
    leaf: Frame | None

    @property
    def span(self) -> tuple[int, int]:
        return self.row.words[self.first][0], self.row.words[self.last - 1][1]

    @property
    def intent(self) -> str:
        return self.row.example.gold.label

    @property
    def neighbours(self) -> tuple[tuple[str, ...], ...]:
        return self.row.shapes[max(0, self.first - 1) : self.first], self.row.shapes[self.last : self.last + 1]


# The uses of a pattern, by the label that its words get; None is no label.
_UsesByLabel = dict[str | None, list[_Use]]


@dataclass(frozen=True)
class _Dispute:
    """Two readings of a pattern, the commoner first.

    ``confusion`` is 0 if the model tells them apart, and 1 if it does no better than guessing by their shares.
    """

    pattern: _Pattern
    by_label: _UsesByLabel
    confusion: float

    @property
    def weight(self) -> float:
        return min(self.confusion, 1) * min(map(len, self.by_label.values()))


def find(rows: Sequence[Row]) -> Iterator[Finding]:
    slots: defaultdict[str, set[str]] = defaultdict(set)
    for row in rows:
        slots[row.example.gold.label].update(leaf.label for leaf in row.example.gold.leaves())
    disputes, patterns = [], _collect(rows)
    for pattern, by_label in patterns.items():
        common = [label for label, uses in by_label.items() if len(uses) >= _FEWEST_ROWS]
        for pair in combinations(common, 2):
            # Leave out the rows of any intent that never takes one of the two slots.
            labels = set(filter(None, pair))
            sides = {a: [use for use in by_label[a] if labels <= slots[use.intent]] for a in pair}
            if pattern.phrase == _NUMBER:
                sides = _in_shared_settings(sides)
            if dispute := _weigh(pattern, _contested(_in_divided_intents(sides, by_label))):
                disputes.append(dispute)
    told: set[tuple[Row, int]] = set()
    for dispute in sorted(disputes, key=lambda dispute: -dispute.weight):
        # "o'clock" and "clock" at a slot's end are one matter.
        minority = list(dispute.by_label.values())[1]
        places = [{(use.row, word) for word in range(use.first, use.last)} for use in minority]
        if 2 * sum(bool(words & told) for words in places) <= len(places):
            told.update(*places)
            yield _finding(dispute, _support(dispute, patterns, rows), _in_other_intents(dispute, patterns))


def _collect(rows: Sequence[Row]) -> dict[_Pattern, _UsesByLabel]:
    patterns: defaultdict[_Pattern, _UsesByLabel] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        for leaf in row.example.gold.leaves():
            for pattern, label, first, last in _around(row, leaf):
                patterns[pattern][label].append(_Use(row, first, last, leaf))
    marked = {
        pattern.phrase
        for pattern, by_label in patterns.items()
        if not pattern.edge and max(map(len, by_label.values())) >= _FEWEST_ROWS
    }
    for row in rows:
        for first in range(len(row.words)):
            for last in range(first + 1, min(first + _LONGEST_PHRASE, len(row.words)) + 1):
                if row.tags[last - 1] != OUTSIDE:
                    break
                if row.shapes[first:last] in marked and not (_joined(row, first) or _joined(row, last)):
                    patterns[_Pattern(row.shapes[first:last])][None].append(_Use(row, first, last, None))
    return patterns


def _around(row: Row, leaf: Frame) -> Iterator[tuple[_Pattern, str | None, int, int]]:
    """The leaf's own phrase, and the one or two words just inside and just outside each of its edges."""
    first, last = word_range(row.words, leaf.start or 0, leaf.end or 0)
    if first == last:
        return
    if last - first <= _LONGEST_PHRASE:
        yield _Pattern(row.shapes[first:last]), leaf.label, first, last
    for size in (1, 2):
        for edge, inside, outside in (("start", first, first - size), ("end", last - size, last)):
            if size < last - first:
                yield _Pattern(row.shapes[inside : inside + size], edge, leaf.label), leaf.label, inside, inside + size
            if outside >= 0 and row.tags[outside : outside + size] == (OUTSIDE,) * size:
                yield _Pattern(row.shapes[outside : outside + size], edge, leaf.label), None, outside, outside + size


def _joined(row: Row, word: int) -> bool:
    """Whether this word runs on from the one before, as "am" does in "7am"."""
    if not 0 < word < len(row.words) or row.words[word - 1][1] != (start := row.words[word][0]):
        return False
    pair = row.example.text[start - 1 : start + 1]
    return pair.isalnum() and pair.isascii()


def _settings(uses: Sequence[_Use]) -> Counter[tuple[int, tuple[str, ...]]]:
    """How often each word stands on each side of these uses."""
    return Counter(word for use in uses for word in enumerate(use.neighbours))


def _in_shared_settings(by_label: _UsesByLabel) -> _UsesByLabel:
    """Only the uses whose neighbouring words each occur with both readings.

    All numbers have one shape, so only their neighbours say that "80's music" and "track 5" are different matters.
    """
    first, second = map(_settings, by_label.values())
    shared = first.keys() & second.keys()
    return {
        label: [use for use in uses if shared.issuperset(enumerate(use.neighbours))] for label, uses in by_label.items()
    }


def _in_divided_intents(sides: _UsesByLabel, by_label: _UsesByLabel) -> _UsesByLabel:
    """Drop the intents in which one of the two ``sides`` is clearly rare. Those rows are mistakes, not a convention.

    Otherwise one careless intent, such as a catch-all, would put every use of a common word in doubt.
    """
    from scipy.special import bdtr  # Slow to import, and most commands audit nothing.

    counts = {label: Counter(use.intent for use in uses) for label, uses in by_label.items()}
    settled = {
        intent
        for intent, uses in sum(counts.values(), Counter()).items()
        if bdtr(min(counts[label][intent] for label in sides), uses, _SMALLEST_SHARE) < _BY_CHANCE
    }
    return {label: [use for use in uses if use.intent not in settled] for label, uses in sides.items()}


def _contested(by_label: _UsesByLabel) -> _UsesByLabel:
    """Drop the uses whose reading a neighbouring word decides, as "call" would in "call work".

    Those are not ambiguous, so a fix must not change them.
    """
    settings = {label: _settings(uses) for label, uses in by_label.items()}
    everywhere, total = sum(settings.values(), Counter()), sum(map(len, by_label.values()))

    def is_decided(use: _Use, label: str | None) -> bool:
        counts = ((settings[label][word], everywhere[word]) for word in enumerate(use.neighbours))
        share = len(by_label[label]) / total
        # Taking uses from the commoner reading could leave a few mistakes looking like a rival convention.
        return share < 0.5 and any(own >= _DECISIVE_SHARE * seen and share**own < _BY_CHANCE for own, seen in counts)

    return {label: [use for use in uses if not is_decided(use, label)] for label, uses in by_label.items()}


def _weigh(pattern: _Pattern, by_label: _UsesByLabel) -> _Dispute | None:
    (usual, many), (rare, few) = sorted(by_label.items(), key=lambda side: (-len(side[1]), side[0] is None, side[0]))
    total = len(many) + len(few)
    if len({use.row.shapes for use in few}) < 2 or len(few) < max(_FEWEST_ROWS, _SMALLEST_SHARE * total):
        return None
    settings = {use.neighbours for use in many}
    if sum(use.neighbours in settings for use in few) < _FEWEST_TWINS:
        return None
    wavering = sum(_leaning(use, usual, rare) for use in many) + sum(_leaning(use, rare, usual) for use in few)
    confusion = wavering / (2 * len(many) * len(few) / total)
    return _Dispute(pattern, {usual: many, rare: few}, confusion) if confusion >= _LEAST_CONFUSION else None


def _leaning(use: _Use, own: str | None, other: str | None) -> float:
    """The model's probability of the ``other`` reading of these words, among just the two readings."""
    words = range(use.first, use.last)
    mine, theirs = (sum(use.row.label_probability(word, label) for word in words) for label in (own, other))
    return theirs / (mine + theirs + FLOOR)


def _change(pattern: _Pattern, use: _Use, label: str | None) -> Difference:
    """What gives a use the other reading, ``label``."""
    (start, end), leaf = use.span, use.leaf
    if leaf is None or not pattern.edge:
        new = Frame(label, (), start, end) if label else None
        return Difference("wrong_slot" if leaf and new else "missing_slot" if new else "extra_slot", leaf, new)
    if pattern.edge == "start":
        return Difference("boundary", leaf, Frame(leaf.label, (), start if label else end, leaf.end))
    return Difference("boundary", leaf, Frame(leaf.label, (), leaf.start, end if label else start))


def _edits(pattern: _Pattern, uses: Sequence[_Use], label: str | None) -> tuple[Edit, ...]:
    frames: dict[Row, Frame] = {}
    for use in uses:
        example = use.row.example
        if frame := apply_differences(example.text, frames.get(use.row, example.gold), [_change(pattern, use, label)]):
            frames[use.row] = frame
    return tuple(Edit(row.example, frame) for row, frame in frames.items())


def _support(
    dispute: _Dispute, patterns: Mapping[_Pattern, _UsesByLabel], rows: Sequence[Row]
) -> dict[str | None, int]:
    """How many rows of the rest of the domain have each reading.

    For an edge, those are the same words at other slots' edges. Else they are other words between the same neighbours.
    """
    pattern, counts = dispute.pattern, dict.fromkeys(dispute.by_label, 0)
    uses = [use for own in dispute.by_label.values() for use in own]
    if pattern.edge:
        for other in (each for each in patterns if each[:2] == pattern[:2] and each != pattern):
            for label, others in patterns[other].items():
                counts[label and pattern.slot] += len(others)
        return counts
    intents, usual = {use.intent for use in uses}, Counter(use.neighbours for use in uses)
    settings = {setting for setting, count in usual.items() if count >= _FEWEST_TWINS and all(setting)}
    befores = {before for before, _ in settings}
    for row in (row for row in rows if row.example.gold.label in intents):
        for first in (at for at in range(1, len(row.words)) if row.shapes[at - 1 : at] in befores):
            for last in range(first + 1, min(first + _LONGEST_PHRASE + 1, len(row.words))):
                if _Use(row, first, last, None).neighbours in settings and row.shapes[first:last] != pattern.phrase:
                    labels = {tag[2:] or None for tag in row.tags[first:last]}
                    if len(labels) == 1 and (label := labels.pop()) in counts:
                        counts[label] += 1
    return counts


def _in_other_intents(dispute: _Dispute, patterns: Mapping[_Pattern, _UsesByLabel]) -> dict[str | None, int]:
    """How often the intents that have no part in a dispute give the same words each reading."""
    intents, everywhere = {use.intent for own in dispute.by_label.values() for use in own}, patterns[dispute.pattern]
    return {label: sum(use.intent not in intents for use in everywhere[label]) for label in dispute.by_label}


def _finding(dispute: _Dispute, support: Mapping[str | None, int], in_others: Mapping[str | None, int]) -> Finding:
    pattern, ((usual, many), (rare, few)) = dispute.pattern, dispute.by_label.items()
    spellings = Counter(" ".join(use.row.example.text[slice(*use.span)].lower().split()) for use in (*many, *few))
    name = quoted(spellings.most_common(1)[0][0])
    if "0" in pattern.phrase and len(spellings) > 1:
        odd = Counter(use.row.example.text[slice(*use.span)].lower() for use in few)
        other = next((quoted(text) for text, _ in odd.most_common() if quoted(text) != name), None)
        name = f"wording like {name}{f' or {other}' if other else ''}"

    def state(label: str | None) -> str:
        if pattern.edge:
            return f"{'inside' if label else 'outside'} {pattern.slot}"
        return f"marked as {label}" if label else "unmarked"

    sides, fixes = [], []
    for label, uses, others in ((usual, many, few), (rare, few, many)):
        spans = {use.row: use.span for use in uses}
        title = state(label)[0].upper() + state(label)[1:]
        sides.append(Side(title, tuple(row.example for row in spans), tuple(spans.values())))
        action = f"Mark {name} as {label}" if label and not pattern.edge else f"Keep {name} {state(label)}"
        fixes.append(Fix(f"{action} everywhere", _edits(pattern, others, label)))
    first, second = (len(side.examples) for side in sides)
    where = f"at the {pattern.edge} of a slot, " if pattern.edge else ""
    reason = f"{where}{name} is {state(usual)} in {plural(first, 'row')} but {state(rare)} in {plural(second, 'row')}."
    is_same_words = sum(in_others.values()) > first + second
    (backed, backers), (_, rivals) = Counter(in_others if is_same_words else support).most_common()
    elsewhere = ""
    if backers > rivals:
        if is_same_words:
            claim = f"In other intents, it is {state(backed)}"
        elif pattern.edge:
            claim = f"At the {pattern.edge} of other slots, these words are {'inside' if backed else 'outside'}"
        else:
            claim = f"Other words here are {state(backed)}"
        elsewhere = f"{' ' * (first > second)}{claim} in {backers:,} of {plural(backers + rivals, 'row')}."
    everyone = tuple(row.example for row in dict.fromkeys(use.row for use in (*few, *many)))
    return Finding(
        KIND,
        finding_key(KIND, " ".join(pattern.phrase), pattern.edge, *sorted((usual or "", rare or ""))),
        severity(dispute.weight),
        reason[0].upper() + reason[1:],
        f"Most of these rows have it {state(usual)}." * (first > second) + elsewhere or "The rows are evenly split.",
        everyone,
        tuple(fixes),
        tuple(sides),
        Counter(example.gold.scenario for example in sides[0].examples).most_common(1)[0][0],
    )
