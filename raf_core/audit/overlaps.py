"""Utterances that phrasings read in more than one way.

Overlaps are found by example: each template is expanded, and each expansion is matched against all the phrasings.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from random import Random

from raf_core.audit.findings import Phrased
from raf_core.data.bank import Bank
from raf_core.data.examples import check_text
from raf_core.data.frames import Frame, fit_frame, same_frame
from raf_core.data.limits import MAX_UTTERANCE_LENGTH
from raf_core.data.templates import ANY_WORDS, Group, Implied, Node, Range, Rule, Slot, read_template, walk
from raf_core.errors import FrameError
from raf_core.knowledge.fillers import fillers
from raf_core.pipeline.grammar import Grammar
from raf_core.pipeline.reading import tokens_of
from raf_core.progress import OnProgress, Progress, ignore_progress

EXPANSIONS = 10_000
"""Templates share this many. One that has more than its share is sampled."""

_FEWEST_EXPANSIONS = 6
_TELLING_PHRASES = 50
_PLAIN_FILLERS = 2
_ANY_WORDS = "something"

Choose = Callable[[int], int]
"""Picks one of this many options."""


@dataclass(frozen=True)
class Overlap:
    """Two readings of one utterance. The ``first`` is what the parser gives, unless they tie."""

    first: Phrased
    second: Phrased
    is_tie: bool


def find_overlaps(
    bank: Bank, on_progress: OnProgress = ignore_progress, *, expansions: int = EXPANSIONS
) -> list[Overlap]:
    """The overlaps of a bank's phrasings, with the shortest utterance that was found for each kind."""
    grammar, found = Grammar(bank), dict[object, Overlap]()
    share, options = max(_FEWEST_EXPANSIONS, expansions // max(1, len(bank.phrasings))), _options(bank)
    for done, (intent, template) in enumerate(bank.phrasings):
        on_progress(Progress("Comparing the phrasings", done, len(bank.phrasings)))
        for expansion in _expansions(intent, template, bank, options, share):
            for overlap in overlaps_of(grammar, expansion):
                sides = [(each.template, each.frame.scenario) for each in (overlap.first, overlap.second)]
                key = overlap.is_tie, *(sorted(sides) if overlap.is_tie else sides)
                found[key] = min(found.get(key, overlap), overlap, key=lambda each: len(each.first.text))
    return list(found.values())


def overlaps_of(grammar: Grammar, expansion: Phrased) -> list[Overlap]:
    """Each reading of an expansion, its own included, that differs from the best."""
    text = expansion.text
    if not (matches := grammar.matches(text) or grammar.matches(text, unlisted=[(0, len(text))])):
        return []
    best = matches[0]
    # Without an exact match nothing is guaranteed, and only a tie shows a fault.
    others = [(Phrased(text, it.frame, it.template), it.rank == best.rank) for it in matches]
    others = [(reading, is_tie) for reading, is_tie in others if best.is_exact or is_tie]
    own = [
        each for each, _ in others if (each.template, each.frame.label) == (expansion.template, expansion.frame.label)
    ]
    # A template that can read its own words in several ways gives only the best of them.
    if best.is_exact and own and not any(same_reading(text, each.frame, expansion.frame) for each in own):
        others.append((expansion, False))
    alike = [each for each, _ in others if same_reading(text, each.frame, best.frame)]
    overlaps = [Overlap(alike[0], each, is_tie) for each, is_tie in others if each not in alike]
    # A tie also breaks the guarantee of each other template that gives the first frame.
    return overlaps + [replace(it, first=each) for it in overlaps[:1] if it.is_tie for each in alike[1:]]


def same_reading(text: str, first: Frame, second: Frame) -> bool:
    """Exact match, and the same values where both frames give one to the same words."""
    pairs = zip(first.leaves(), second.leaves(), strict=True)
    return same_frame(text, first, second) and all(None in (a.value, b.value) or a.value == b.value for a, b in pairs)


def _options(bank: Bank) -> Callable[[Range | str], Sequence[str]]:
    """What to try in a slot. A phrase that shares no word with anything else behaves as any other such phrase."""
    texts = {
        node for template in bank.templates for node in walk(read_template(template).root) if isinstance(node, str)
    }
    literals = {token.key for text in texts for token in tokens_of(text)}

    @cache
    def words_of(label: str) -> dict[str, set[str]]:
        return {phrase: {token.key for token in tokens_of(phrase)} for phrase in bank.slots[label].phrases}

    lists_with = Counter(word for label in bank.slots for word in set[str]().union(*words_of(label).values()))

    def shared_part(words: set[str]) -> float:
        shared = sum(lists_with[word] > 1 or word.isdigit() or word in literals for word in words)
        return shared / (len(words) or 1)

    @cache
    def options(source: Range | str) -> Sequence[str]:
        if isinstance(source, Range):
            steps = int((source.high - source.low) / source.step)
            numbers = (source.low + step * source.step for step in sorted({0, min(1, steps), steps}))
            return [f"{number:.12g}" for number in numbers]
        if source == ANY_WORDS:
            return [_ANY_WORDS]
        shares = {it: shared_part(words) for it, words in words_of(source).items()} if source in bank.slots else {}
        telling = sorted(filter(shares.__getitem__, shares), key=lambda it: -shares[it])[:_TELLING_PHRASES]
        plain = [it for it in fillers(replace(bank, values={}), source) if not shares.get(it)]
        return [*telling, *plain[:1], *plain[1:][1 - _PLAIN_FILLERS :]]

    return options


def _expansions(
    intent: str, template: str, bank: Bank, options: Callable[[Range | str], Sequence[str]], most: int
) -> Iterator[Phrased]:
    """All of a template's expansions, or, if it has more than ``most``, that many at random."""
    random = Random(template)

    def pieces_of(node: Node, choose: Choose) -> Iterator[tuple[str, Slot | Implied | None]]:
        if isinstance(node, Slot):
            yield options(node.source)[choose(len(options(node.source)))], node
        elif isinstance(node, Rule):
            yield from pieces_of(read_template(bank.rules[node.name]).root, choose) if node.name in bank.rules else ()
        elif not isinstance(node, Group):
            yield ("", node) if isinstance(node, Implied) else (node, None)
        elif node.kind == "choice":
            yield from pieces_of(node.items[choose(len(node.items))], choose)
        else:
            gap, items = " " * (node.kind == "any order"), list(node.items)
            yield gap, None  # Even an empty one counts towards the length at which a walk is stopped.
            while items:
                yield from pieces_of(items.pop(choose(len(items)) if gap else 0), choose)
                yield gap, None

    def expand(choose: Choose) -> Phrased | None:
        text, leaves, pieces = "", [], pieces_of(read_template(template).root, choose)
        for words, node in islice(pieces, MAX_UTTERANCE_LENGTH):
            if isinstance(node, Slot):
                leaves.append(Frame(node.label, (), len(text), len(text) + len(words)))
            elif node:
                leaves.append(Frame(node.label, value=node.value))
            text += words.lstrip() if text[-1:] in ("", " ") else words
        with suppress(FrameError):  # Everything in it was optional, or it is longer than an utterance may be.
            if not next(pieces, None):
                text = check_text(text.rstrip())
                return Phrased(text, fit_frame(text, Frame(intent, tuple(leaves))), template)
        return None

    every = list(islice(_every_way(expand), most + 1))
    if len(every) > most:
        every = [every[0], *(expand(random.randrange) for _ in range(most - 1))]
    return filter(None, dict.fromkeys(every))


def _every_way(expand: Callable[[Choose], Phrased | None]) -> Iterator[Phrased | None]:
    """Count through the choices as an odometer does, although each choice decides which others follow."""
    picks: list[int] = []
    sizes: list[int] = []

    def choose(size: int) -> int:
        sizes.append(size)
        if len(picks) < len(sizes):
            picks.append(0)
        return picks[len(sizes) - 1]

    while True:
        sizes.clear()
        yield expand(choose)
        while picks and picks[-1] == sizes[len(picks) - 1] - 1:
            picks.pop()
        if not picks:
            return
        picks[-1] += 1
