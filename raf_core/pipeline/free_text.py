"""Free text, such as a message or a note, is kept whole: whatever it says, it is not read as part of the request."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any

from raf_core.config import StatedConfig
from raf_core.data.bank import Bank
from raf_core.data.examples import Example, text_key
from raf_core.data.frames import Frame, extent
from raf_core.data.slots import SlotSpec
from raf_core.data.words import whole_span
from raf_core.knowledge.resolving import look_up
from raf_core.knowledge.typed_spans import typed_spans
from raf_core.pipeline.hashed import Hashed, hash_of
from raf_core.pipeline.reading import Token, tokens_of


@dataclass(frozen=True, eq=False)
class FreeText:
    """``slots`` says of each slot of free text whether it is *final*, and so runs to the end of the utterance.

    A *lead-in* is what comes before a final slot in an example, such as ``tell {to}``. ``lead_ins`` has the intent and
    the final slot of each, by its hash. ``hashed`` has their beginnings, their slots' values and their last words.
    """

    slots: Mapping[str, bool] = field(default_factory=dict)
    lead_ins: Mapping[int, Sequence[str]] = field(default_factory=dict)
    fillers: Sequence[str] = ()
    hashed: Hashed = field(default_factory=lambda: Hashed.of(()))

    @classmethod
    def fit(cls, rows: Sequence[Example], made: Sequence[Example], bank: Bank, config: StatedConfig) -> FreeText:
        """``made`` has rows from the phrasings, which show where a slot stands but not what it holds."""
        slots = _free_slots(rows, made, bank, config)
        frames: defaultdict[int, set[tuple[str, str]]] = defaultdict(set)
        facts, fillers = set[str](), set[str]()
        for row in rows if any(slots.values()) else ():
            *others, last = row.gold.children or [row.gold]
            if slots.get(last.label) and all(child.is_leaf for child in row.gold.children):
                pieces = _lead_in(row.text, others, last)
                if len(pieces) <= config.longest_lead_in and any(piece[0] != " " for piece in pieces):
                    frames[hash_of(" ".join(pieces))].add((row.gold.label, last.label))
                    facts.update(f"lead {' '.join(pieces[:size])}" for size in range(1, len(pieces) + 1))
                    facts.update(f"value {leaf.label} {text_key(leaf.text_in(row.text))}" for leaf in others)
                    facts.add(f"opener {pieces[-1]}")
                    fillers.update(leaf.label for leaf in others)
        agreed = {key: own.pop() for key, own in frames.items() if len(own) == 1}
        fitted = cls(slots, agreed, sorted(fillers), Hashed.of(sorted(facts)))
        # A lead-in that misreads some example says too little, as "tell" does beside "tell me a joke".
        found = ((row, fitted._led_in(row.text, bank, config)) for row in (rows if agreed else ()))
        wrong = {led[0] for row, led in found if led and _outline(led[1]) != _outline(row.gold)}
        return replace(fitted, lead_ins={key: each for key, each in sorted(agreed.items()) if key not in wrong})

    def whole(self, text: str, frame: Frame, bank: Bank, config: StatedConfig, *, use_lead_ins: bool) -> Frame:
        """The model's frame, with its free text in one piece."""
        led = self._led_in(text, bank, config) if self.lead_ins and use_lead_ins else None
        if led and not self._knows_better(text, frame, led[1], bank):
            return led[1]
        at = next((at for at, child in enumerate(frame.children) if self._holds_words(child)), None)
        if at is None:
            return frame
        leaf, later = frame.children[at], frame.children[at + 1 :]
        if self.slots[leaf.label]:
            to_the_end = _to_the_end(text, frame, at)
            return to_the_end if not later or to_the_end.scenario in bank.scenarios else frame
        # A listed name may have parted it in two.
        again = [place for place, child in enumerate(later) if child.label == leaf.label and child.is_leaf]
        if not again or frame.scenario in bank.scenarios:
            return frame
        joined = replace(leaf, end=later[again[-1]].end)
        return replace(frame, children=(*frame.children[:at], joined, *later[again[-1] + 1 :]))

    def uncut(self, text: str, request: Frame, end: int, whole: Frame | None) -> Frame | None:
        """If a request that was cut off at ``end`` ends in free text, its frame with the rest of the utterance."""
        leaves = request.leaves()
        if not (leaves and self._holds_words(last := leaves[-1])) or tokens_of(text[last.end : end]):
            return None
        spans = [(leaf.label, leaf.start, (leaf.end or 0) > end) for leaf in whole.leaves()] if whole else []
        if whole and whole.label == request.label and (last.label, last.start, True) in spans:
            return whole
        return _to_the_end(text, request, len(request.children) - 1)

    def held_of(self, text: str) -> str:
        """The first words of a text, as far as they could be guessed from the hashes of the lead-ins."""
        tokens = tokens_of(text) if self.lead_ins else []
        reached = max((at for at, _, _ in self._ways(text, tokens, Bank(()), StatedConfig())), default=0)
        return text[: tokens[reached - 1].end] if reached else ""

    def to_dict(self) -> dict[str, Any]:
        lead_ins = {str(key): each for key, each in self.lead_ins.items()}
        return {**vars(self), "lead_ins": lead_ins, "hashed": self.hashed.to_text()}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> FreeText:
        lead_ins = {int(key): each for key, each in data["lead_ins"].items()}
        return cls(data["slots"], lead_ins, data["fillers"], Hashed.from_text(data["hashed"]))

    def _holds_words(self, node: Frame) -> bool:
        return node.label in self.slots and node.is_leaf and node.start != node.end

    def _led_in(self, text: str, bank: Bank, config: StatedConfig) -> tuple[int, Frame] | None:
        """The longest lead-in that the text begins with and goes on after, and the frame that it gives."""
        longest = max(self._ways(text, tokens_of(text), bank, config), key=lambda way: way[0], default=None)
        return longest[1:] if longest else None

    def _ways(
        self, text: str, tokens: Sequence[Token], bank: Bank, config: StatedConfig
    ) -> Iterator[tuple[int, int, Frame]]:
        """Each lead-in that the text begins with: how many tokens it takes, its hash, and its frame."""

        def fills(label: str, words: str) -> bool:
            listed = look_up(bank.slots[label], words, bank.locale) if label in bank.slots else None
            return f"value {label} {text_key(words)}" in self.hashed or bool(listed and listed.strength == 1)

        def ways(at: int, said: tuple[str, ...], leaves: tuple[Frame, ...]) -> Iterator[tuple[int, int, Frame]]:
            if at == len(tokens) or (said and f"lead {' '.join(said)}" not in self.hashed):
                return
            if labels := self.lead_ins.get(key := hash_of(" ".join(said))):
                last = Frame(labels[1], (), *whole_span(text, tokens[at].start, tokens[-1].end))
                yield at, key, Frame(labels[0], (*leaves, last))
            yield from ways(at + 1, (*said, tokens[at].key), leaves)
            for label in (each for each in self.fillers if f"lead {' '.join((*said, f' {each}'))}" in self.hashed):
                for to in range(at + 1, min(at + config.longest_unlisted, len(tokens))):
                    if fills(label, text[tokens[at].start : tokens[to - 1].end]):
                        leaf = Frame(label, (), tokens[at].start, tokens[to - 1].end)
                        yield from ways(to, (*said, f" {label}"), (*leaves, leaf))

        return ways(0, (), ())

    def _knows_better(self, text: str, frame: Frame, led: Frame, bank: Bank) -> bool:
        """Whether the model's frame has more before the free text, in a way that the examples have too."""
        last = next((leaf for leaf in frame.leaves() if leaf.label == led.children[-1].label), None)
        if frame.label != led.label or not last or (last.start or 0) <= (led.children[-1].start or 0):
            return False
        before = tokens_of(text[: last.start])
        is_fuller = frame.scenario != led.scenario and frame.scenario in bank.scenarios
        return is_fuller or f"opener {before[-1].key}" in self.hashed


def _free_slots(rows: Sequence[Example], made: Sequence[Example], bank: Bank, config: StatedConfig) -> dict[str, bool]:
    uses: defaultdict[str, list[tuple[str, Frame]]] = defaultdict(list)
    for row in rows:
        for leaf in row.gold.leaves():
            uses[leaf.label].append((row.text, leaf))
    slots = {}
    for label in sorted({*uses, *bank.slots}):
        spec, texts = bank.slots.get(label, SlotSpec()), [leaf.text_in(text) for text, leaf in uses[label]]
        words = fmean(len(text.split()) for text in texts) if texts else 0
        if spec.type == "free-text":
            uses[label] += [(row.text, leaf) for row in made for leaf in row.gold.leaves() if leaf.label == label]
        elif spec != SlotSpec() or words < config.free_words or not _is_prose(texts, config):
            continue
        ends = [not any(map(str.isalnum, text[leaf.end :])) for text, leaf in uses[label]]
        is_long = spec.type == "free-text" or words >= config.final_words
        slots[label] = is_long and bool(ends) and fmean(ends) >= config.final_share
    return slots


def _is_prose(texts: Sequence[str], config: StatedConfig) -> bool:
    """Whether there are enough of the texts, they seldom repeat, and they are not mostly dates or lengths of time."""
    if len(texts) < config.free_rows or len(set(map(text_key, texts))) < config.free_distinct * len(texts):
        return False
    some = sorted(texts, key=hash_of)[:50]
    timed = (
        max((b - a for kind in ("datetime", "duration") for a, b, _ in typed_spans(text, kind)), default=0)
        for text in some
    )
    return 3 * sum(timed) < sum(map(len, some))


def _lead_in(text: str, leaves: Sequence[Frame], last: Frame) -> list[str]:
    """The words before the last leaf, with a space and its label in place of each other leaf."""

    def piece(token: Token) -> tuple[object, str]:
        leaf = next((leaf for leaf in leaves if (leaf.start or 0) <= token.start < (leaf.end or 0)), None)
        return (leaf, f" {leaf.label}") if leaf else (token, token.key)

    return list(dict(map(piece, tokens_of(text[: last.start]))).values())


def _outline(frame: Frame) -> tuple[object, ...]:
    return frame.scenario, *(leaf.start for leaf in frame.leaves())


def _to_the_end(text: str, frame: Frame, at: int) -> Frame:
    """The frame with its child ``at`` running to the last word, in place of those after it."""
    child, end = frame.children[at], max((token.end for token in tokens_of(text)), default=0)
    if child.children:
        child = _to_the_end(text, child, len(child.children) - 1)
    if span := extent(child):
        start, end = whole_span(text, span[0], max(span[1], end))
        child = replace(child, start=start, end=end)
    return replace(frame, children=(*frame.children[:at], child))
