"""Behavioural tests, after CheckList (Ribeiro et al. 2020): small changes to an example that must not break its parse,
and one that must.

Only examples that the parser gets right are changed, so a failure is due to the change.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import regex

from raf_core.analysis.meanings import change_of_meaning
from raf_core.data.bank import Bank
from raf_core.data.examples import Example
from raf_core.data.frames import Frame, filling, fit_frame, same_frame, worded
from raf_core.data.limits import MAX_UTTERANCE_LENGTH
from raf_core.pipeline.predictions import Parse

TESTS = {
    "typos": ("Typos", "Two letters of a word are swapped, or one is dropped or doubled."),
    "fillers": ("Fillers", "A greeting, a hesitation or thanks is added."),
    "case": ("Case", "The utterance is in capitals, or has none."),
    "swapped_values": ("Swapped values", "A slot takes a value that it has in another train example."),
    "unseen_values": ("Unseen values", "A slot takes a listed or held-out value that no train example has."),
    "meaning": ("Changed meaning", "A command becomes a ban, a question or its opposite. It must not stay sure."),
}
"""Each test's title and meaning."""
ROWS = 150
"""How many examples are tried."""

_BEFORE = ("um ", "hi, ", "ok so ", "hello ", "well, ", "uh ")
_AFTER = (" please", " thanks", ", thank you", " pls", " cheers")
_LONG_WORD = regex.compile(r"\p{L}{4,}")


@dataclass(frozen=True)
class Failure:
    """``changed`` has the frame that was expected, and the split, domain and id of the example that it came from.

    That example had the text ``original`` and the frame ``original_frame``. After a change of meaning no frame is
    expected, so ``changed`` is unlabelled.
    """

    original: str
    original_frame: Frame
    changed: Example
    predicted: Frame | None

    def following(self, source: Example) -> Example | None:
        """``changed``, with its source's labels, implied values, split and domain; None if that has other spans."""
        if source.text != self.original or not source.frame or _spans(source.frame) != _spans(self.original_frame):
            return None
        frame = self.changed.frame and _labelled_like(self.changed.frame, source.frame)
        return replace(self.changed, frame=frame, split=source.split, domain=source.domain)

    def to_dict(self) -> dict[str, Any]:
        changed = self.changed
        source = {"id": changed.id, "split": changed.split, "domain": changed.domain, "original": self.original}
        frames = {"expected": changed.frame, "predicted": self.predicted}
        return {"text": changed.text, **{name: frame and frame.to_dict() for name, frame in frames.items()}, **source}


@dataclass(frozen=True)
class StressResult:
    """A test was tried on ``n`` examples, which is 0 if none lends itself to it."""

    test: str
    n: int
    failures: tuple[Failure, ...]

    def to_dict(self) -> dict[str, Any]:
        examples = [failure.to_dict() for failure in self.failures]
        return {"test": self.test, "n": self.n, "failed": len(examples), "examples": examples}


def run_stress(
    examples: Sequence[Example], bank: Bank, parse: Callable[[str, list[str]], Sequence[Parse]]
) -> list[StressResult]:
    """Every test, on a sample of the train and eval examples. ``parse`` takes a step's title and its utterances."""
    usable = [
        example
        for example in examples
        if example.frame and example.split != "test" and example.gold.label not in bank.off_topic
    ]
    tried = Random(0).sample(usable, min(ROWS, len(usable)))
    parses = parse("Unchanged examples", [example.text for example in tried])
    sound = [row for row, each in zip(tried, parses, strict=True) if same_frame(row.text, row.gold, each.frame)]
    values = _Values(usable, bank)
    changes = dict(zip(TESTS, (_typo, _filler, _case, values.swapped, values.unseen, _meaning), strict=True))
    results = []
    for test, change in changes.items():
        pairs = [(row, change(row, Random(f"{test} {row.text}"))) for row in sound]
        cases = [
            (row, new) for row, new in pairs if new and new.text != row.text and len(new.text) <= MAX_UTTERANCE_LENGTH
        ]
        failures = []
        for (row, new), each in zip(cases, parse(TESTS[test][0], [new.text for _, new in cases]), strict=True):
            if change is not _meaning and not same_frame(new.text, new.gold, each.frame):
                failures.append(Failure(row.text, row.gold, new, each.frame))
            elif change is _meaning and each.sure and _acts_alike(new, each):
                failures.append(Failure(row.text, row.gold, replace(new, frame=None), each.frame))
        results.append(StressResult(test, len(cases), tuple(failures)))
    return results


def rewrite(example: Example, start: int, end: int, words: str) -> Example:
    """The example with ``words`` for the text from ``start`` to ``end``, which must not straddle a slot's edge.

    Words that are only inserted join no slot.
    """
    shift = len(words) - (end - start)

    def move(node: Frame) -> Frame:
        first, last = node.start, node.end
        if first is not None and last is not None:
            first, last = first + shift * (first >= end), last + shift * (last > start or first >= end)
        return Frame(node.label, tuple(map(move, node.children)), first, last, node.value if node.is_implied else None)

    text = example.text[:start] + words + example.text[end:]
    return replace(example, text=text, frame=fit_frame(text, move(example.gold)), count=1, meta=None)


def _spans(frame: Frame) -> list[object]:
    return [(node.is_intent, len(node.children), node.is_leaf and (node.start, node.end)) for node in frame.walk()]


def _labelled_like(node: Frame, model: Frame) -> Frame:
    children = tuple(map(_labelled_like, node.children, model.children))
    return replace(node, label=model.label, children=children, value=model.value if model.is_implied else None)


def _typo(example: Example, random: Random) -> Example | None:
    edges = {edge for node in example.gold.walk() for edge in (node.start, node.end)}
    words = [
        word for word in _LONG_WORD.finditer(example.text) if edges.isdisjoint(range(word.start() + 1, word.end()))
    ]
    if not words:
        return None
    word = random.choice(words)
    at = random.randrange(word.start() + 1, word.end() - 1)
    one, two = example.text[at], example.text[at + 1]
    return rewrite(example, at, at + 2, random.choice([two + one, two, one + one + two]))


def _filler(example: Example, random: Random) -> Example:
    if random.random() < 0.5:
        return rewrite(example, 0, 0, random.choice(_BEFORE))
    end = max([len(example.text.rstrip("?!. ")), *(node.end or 0 for node in worded(example.gold).walk())])
    return rewrite(example, end, end, random.choice(_AFTER))


def _case(example: Example, random: Random) -> Example | None:
    text = example.text
    others = [other for other in (text.upper(), text.lower()) if other != text and len(other) == len(text)]
    return replace(rewrite(example, 0, 0, ""), text=random.choice(others)) if others else None


def _meaning(example: Example, random: Random) -> Example | None:
    edit = change_of_meaning(example, random)
    return edit and rewrite(example, *edit)


def _acts_alike(changed: Example, parse: Parse) -> bool:
    """Whether a parse still asks for what the example did: its intent, with its implied values."""
    wanted = changed.gold.label, _implied(changed)
    return parse.source != "example" and any(
        (frame.label, _implied(replace(changed, frame=frame))) == wanted for frame in parse.frames
    )


class _Values:
    """Values that fit a slot's place: the same intent, slot and word before, so "at 7" is never "at today".

    They also come with the same implied values, since "the fan" does not imply what "the lamp" does.
    """

    def __init__(self, examples: Iterable[Example], bank: Bank) -> None:
        self._bank = bank
        self._taught: defaultdict[str, set[str]] = defaultdict(set)
        self._fitting: defaultdict[tuple[str, ...], set[str]] = defaultdict(set)
        for example in examples:
            for leaf in example.gold.leaves():
                if words := leaf.text_in(example.text):
                    self._fitting[_place(example, leaf)].add(words)
                    if example.split == "train":
                        self._taught[leaf.label].add(words.casefold())

    def swapped(self, example: Example, random: Random) -> Example | None:
        return self._other(example, random, taught=True)

    def unseen(self, example: Example, random: Random) -> Example | None:
        return self._other(example, random, taught=False)

    def _other(self, example: Example, random: Random, *, taught: bool) -> Example | None:
        leaves = [leaf for leaf in example.gold.leaves() if leaf.start != leaf.end]
        for leaf in random.sample(leaves, len(leaves)):
            spec, text = self._bank.slots.get(leaf.label), example.text.casefold()
            is_open = not taught and not _implied(example)
            offered = self._fitting[_place(example, leaf)] | set(spec.phrases if spec and is_open else ())
            others = [
                words
                for words in offered
                if (words.casefold() in self._taught[leaf.label]) == taught and words.casefold() not in text
            ]
            if others:
                return rewrite(example, leaf.start or 0, leaf.end or 0, random.choice(sorted(others)))
        return None


def _place(example: Example, leaf: Frame) -> tuple[str, ...]:
    return example.gold.label, leaf.label, *example.text[: leaf.start].casefold().split()[-1:], *_implied(example)


def _implied(example: Example) -> list[str]:
    return [leaf.label + filling(example.text, leaf) for leaf in example.gold.leaves() if leaf.is_implied]
