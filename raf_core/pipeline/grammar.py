"""Matching an utterance against a bank's phrasings.

An index passes over the templates whose required words are absent. Each of the rest is run backwards over bit masks,
to find the places from which each part could still reach the end. Only then are slots filled.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, reduce
from itertools import chain

from raf_core.config import StatedConfig
from raf_core.data.bank import Bank
from raf_core.data.frames import Frame, fit_frame
from raf_core.data.rules import SKIP_WORDS, wordings
from raf_core.data.slots import Problem
from raf_core.data.templates import Group, Implied, Node, Rule, Slot, read_template, walk
from raf_core.data.words import Span
from raf_core.errors import FrameError
from raf_core.pipeline.fills import Cost, Fill, Fills
from raf_core.pipeline.reading import DASH, Reading, Token, tokens_of

_EDGE, _DASH = " ", "-"
_SKIPPED_WORDINGS = 10_000
_TIES = 3
_TYPE_STEPS = 15
_DEEPEST = 300  # choices and slots on one way through a template; each takes two of Python's stack frames

Clause = frozenset[str]
"""Literals of which an utterance must have one."""

Step = Node | tuple[Node, ...] | int
"""A node; or the parts of an any-order group that are still to come; or the least place that must have been reached."""

Way = tuple[Cost, tuple[Fill, ...]]


@dataclass(frozen=True)
class Match:
    """A template's frame for an utterance. A lower ``rank`` is better, and equal ranks are a tie.

    ``unlisted`` has the leaves whose words no list, type or pattern vouches for.
    """

    frame: Frame
    template: str
    rank: Cost
    unlisted: tuple[Frame, ...] = ()
    problems: tuple[Problem, ...] = ()

    @property
    def is_exact(self) -> bool:
        """Whether this is the guarantee that the phrasing gives."""
        return self.rank.is_exact


class Grammar:
    def __init__(self, bank: Bank, config: StatedConfig | None = None) -> None:
        self.bank, self.config = bank, config or StatedConfig()
        self.rules = {name: read_template(template).root for name, template in bank.rules.items()}

    def matches(
        self, text: str, tokens: Sequence[Token] | None = None, unlisted: Sequence[Span] | None = None
    ) -> list[Match]:
        """Each template's best exact frames for the whole text, best first. ``tokens`` stands in for the text's own.

        With ``unlisted``, slots may also hold typos, and unlisted words from within those spans of the text.
        """
        if not self.bank.phrasings:
            return []
        found = (
            self._charged(match, skipped)
            for kept, skipped in self._without_skip_words(tokens_of(text) if tokens is None else tokens)
            for match in _Search(self, self._index, Reading(text, kept), unlisted).matches()
        )
        best: dict[tuple[str, Frame], Match] = {}
        for match in sorted(found, key=lambda match: match.rank):
            best.setdefault((match.template, match.frame), match)
        return list(best.values())

    def _charged(self, match: Match, skipped: int) -> Match:
        """Skip words are not taken from the end of a free text that can keep them."""
        specs = (self.bank.slots.get(leaf.label) for leaf in match.frame.leaves())
        is_free = skipped and any(spec and spec.type == "free-text" for spec in specs)
        return replace(match, rank=match.rank.plus(Cost(free=skipped + 1))) if is_free else match

    @cached_property
    def _index(self) -> _Index:
        return _index_of(self.bank.phrasings, tuple(self.bank.rules.items()))

    def _without_skip_words(self, tokens: Sequence[Token]) -> list[tuple[Sequence[Token], int]]:
        """The tokens as they are, without the leading skip words, and without any; and the others' characters."""
        kept, leading, skipped, at = list[Token](), 0, 0, 0
        while at < len(tokens):
            phrases = self._index.skip_words.get(tokens[at].key, ())
            size = next((len(p) for p in phrases if p == tuple(each.key for each in tokens[at : at + len(p)])), 0)
            if kept or not size:
                skipped += sum(len(each.key) for each in tokens[at : at + size])
                kept += [] if size else [tokens[at]]
            else:
                leading += size
            at += size or 1
        return [(tokens, 0), *[(tokens[leading:], 0)] * bool(leading), *[(kept, skipped)] * bool(skipped)]


@lru_cache(maxsize=65_536)
def _literals(text: str) -> tuple[str, ...]:
    """A template's text as keys and the edges that its spaces ask for. A dash counts only where it stands alone."""
    pieces = [_EDGE] * text[:1].isspace()
    for word in text.split():
        key = "".join(token.key for token in tokens_of(word))
        pieces += [key or (_DASH if DASH.fullmatch(text.strip()) else _EDGE), _EDGE]
    return tuple(pieces if text[-1:].isspace() else pieces[:-1])


class _Index:
    """The phrasings by the literals that they require."""

    def __init__(self, phrasings: Sequence[tuple[str, str]], rules: dict[str, str]) -> None:
        self._phrasings, self._rules = phrasings, {name: read_template(each).root for name, each in rules.items()}
        self._of_rules: dict[str, set[Clause]] = {}
        roots = [read_template(template).root for _, template in phrasings]
        texts = {node for root in (*roots, *self._rules.values()) for node in walk(root) if isinstance(node, str)}
        literals = {piece for text in texts for piece in _literals(text)} - {_EDGE, _DASH}
        # Every beginning of a literal is here, so that a search can stop at the first that is not.
        self.is_literal = {literal[:size]: False for literal in literals for size in range(1, len(literal))}
        self.is_literal |= dict.fromkeys(literals, True)
        self._needs = list(map(self._required, roots))
        uses = Counter(chain.from_iterable(self._needs))
        self._clauses_with: defaultdict[str, list[Clause]] = defaultdict(list)
        for clause in uses:
            for literal in clause:
                self._clauses_with[literal].append(clause)
        self._by_rarest: defaultdict[Clause | None, list[int]] = defaultdict(list)
        for place, needs in enumerate(self._needs):
            rarest = min(needs, key=lambda clause: uses[clause] / min(map(len, clause)) ** 2, default=None)
            self._by_rarest[rarest].append(place)
        skipped = wordings(rules[SKIP_WORDS], rules, _SKIPPED_WORDINGS) or [] if SKIP_WORDS in rules else []
        self.skip_words: defaultdict[str, list[tuple[str, ...]]] = defaultdict(list)
        for phrase in sorted((tuple(each.key for each in tokens_of(text)) for text in skipped), key=len, reverse=True):
            self.skip_words[phrase[0] if phrase else ""].append(phrase)

    def places(self, key: str) -> dict[str, int]:
        """Where each literal that the key has starts."""
        places: defaultdict[str, int] = defaultdict(int)
        for start in range(len(key)):
            for end in range(start + 1, len(key) + 1):
                if (is_literal := self.is_literal.get(key[start:end])) is None:
                    break
                if is_literal:
                    places[key[start:end]] |= 1 << start
        return places

    def candidates(self, places: dict[str, int]) -> list[tuple[str, str]]:
        met = {clause for literal in places for clause in self._clauses_with.get(literal, ())}
        listed = chain.from_iterable(self._by_rarest.get(clause, ()) for clause in (None, *met))
        return [self._phrasings[place] for place in sorted(place for place in listed if self._needs[place] <= met)]

    def _required(self, node: Node) -> set[Clause]:
        if isinstance(node, str):
            return {frozenset([piece]) for piece in _literals(node) if piece not in (_EDGE, _DASH)}
        if isinstance(node, Rule) and node.name in self._rules:
            if node.name not in self._of_rules:
                self._of_rules[node.name] = set()  # Rules that use each other are refused, but a file may be edited.
                self._of_rules[node.name] = self._required(self._rules[node.name])
            return self._of_rules[node.name]
        if not isinstance(node, Group):
            return set()
        parts = list(map(self._required, node.items))
        if node.kind != "choice":
            return set().union(*parts)
        longest = (max(part, key=lambda clause: (min(map(len, clause)), sorted(clause))) for part in parts)
        return {frozenset(chain.from_iterable(longest))} if all(parts) else set()


@lru_cache(maxsize=4)  # The live parser asks again after every edit.
def _index_of(phrasings: tuple[tuple[str, str], ...], rules: tuple[tuple[str, str], ...]) -> _Index:
    return _Index(phrasings, dict(rules))


class _OutOfSteps(Exception):
    pass


class _Rest:
    """What is left of a template: a node and all after it. ``starts`` has the places where that might begin."""

    __slots__ = ("after", "node", "starts", "ways")

    def __init__(self, node: Step | None, after: _Rest | None, starts: int) -> None:
        self.node, self.after, self.starts = node, after, starts
        self.ways: dict[int, list[Way]] = {}


class _Search:
    """One utterance against any number of templates. Work is counted in steps, so a slow machine gives the same."""

    def __init__(self, grammar: Grammar, index: _Index, reading: Reading, unlisted: Sequence[Span] | None) -> None:
        places = index.places(reading.key)
        self._grammar, self._reading = grammar, reading
        self._candidates = index.candidates(places) if reading.key else []
        self._places = places | {_EDGE: reading.edges, _DASH: reading.dashes}
        self._steps, self._spare = grammar.config.steps, 0
        self._rests: dict[tuple[Step, _Rest], _Rest] = {}
        self._rule_starts: dict[tuple[str, int], int] = {}
        self._fills = Fills(reading, grammar.bank, grammar.config, unlisted)

    def matches(self) -> Iterator[Match]:
        size = len(self._reading.key)
        end = _Rest(None, None, 1 << size)
        end.ways[size] = [(Cost(), ())]
        for intent, template in self._candidates:
            self._spare = self._steps // 2  # A template that fails slowly leaves half of the steps to the others.
            with suppress(_OutOfSteps, RecursionError, FrameError):
                if self._starts(root := read_template(template).root, end.starts) & 1:
                    yield from (self._match(intent, template, *way) for way in self._ways(self._then(root, end), 0, 0))

    def _match(self, intent: str, template: str, cost: Cost, fills: Sequence[Fill]) -> Match:
        return Match(
            fit_frame(self._reading.text, Frame(intent, tuple(fill.leaf for fill in fills))),
            template,
            cost,
            tuple(fill.leaf for fill in fills if fill.cost.unlisted and not fill.is_out_of_range),
            tuple(Problem(fill.leaf.label, "out_of_range") for fill in fills if fill.is_out_of_range),
        )

    def _step(self) -> None:
        self._steps -= 1
        if self._steps < self._spare:
            raise _OutOfSteps

    def _starts(self, node: Step, ends: int) -> int:
        """The places from which the node might reach one of ``ends``."""
        if not ends or isinstance(node, Implied):
            return ends
        if isinstance(node, str):
            for piece in reversed(_literals(node)):
                ends = (ends if piece in (_EDGE, _DASH) else ends >> len(piece)) & self._places.get(piece, 0)
            return ends
        if isinstance(node, Slot):
            return self._fills.starts(node, ends)
        if isinstance(node, Rule):
            if (key := (node.name, ends)) not in self._rule_starts:
                self._step()
                root = self._grammar.rules.get(node.name)
                self._rule_starts[key] = self._starts(root, ends) if root else 0
            return self._rule_starts[key]
        if isinstance(node, int):
            return ends >> node << node
        if isinstance(node, tuple) or node.kind == "any order":
            # Any number of the parts, in any order, covers each of them once.
            parts, starts, new = node if isinstance(node, tuple) else node.items, 0, ends & self._reading.edges
            while new := self._any_starts(parts, new) & self._reading.edges & ~starts:
                self._step()
                starts |= new
            return starts
        if node.kind == "choice":
            return self._any_starts(node.items, ends)
        for item in reversed(node.items):
            if not (ends := self._starts(item, ends)):
                break
        return ends

    def _any_starts(self, items: Sequence[Node], ends: int) -> int:
        starts = 0
        for item in items:
            starts |= self._starts(item, ends)
        return starts

    def _then(self, node: Step, after: _Rest) -> _Rest:
        if isinstance(node, Group) and node.kind == "sequence":
            for item in reversed(node.items):
                if not (after := self._then(item, after)).starts:
                    break
            return after
        if (key := (node, after)) not in self._rests:
            self._rests[key] = _Rest(node, after, self._starts(node, after.starts))
        return self._rests[key]

    def _ways(self, rest: _Rest, place: int, depth: int) -> list[Way]:
        """The cheapest ways in which the rest of a template matches the key from this place on."""
        while isinstance(rest.node, str) and rest.after and rest.starts >> place & 1:
            place += sum(len(piece) for piece in _literals(rest.node) if piece not in (_EDGE, _DASH))
            rest = rest.after
        if not rest.starts >> place & 1:
            return []
        if place not in rest.ways:
            self._step()
            if depth > _DEEPEST:
                raise _OutOfSteps
            ways = list(self._every_way(rest, place, depth + 1))
            least = min((cost for cost, _ in ways), default=None)
            rest.ways[place] = list(dict.fromkeys(way for way in ways if way[0] == least))[:_TIES]
        return rest.ways[place]

    def _every_way(self, rest: _Rest, place: int, depth: int) -> Iterator[Way]:
        node, after = rest.node, rest.after
        assert after
        if isinstance(node, Slot):
            yield from self._filled(node, after, place, depth)
        elif isinstance(node, Implied):
            fill = Fill(Frame(node.label, value=node.value), Cost())
            yield from ((cost, (fill, *fills)) for cost, fills in self._ways(after, place, depth))
        elif isinstance(node, Rule):
            yield from self._ways(self._then(self._grammar.rules[node.name], after), place, depth)
        elif isinstance(node, Group) and node.kind == "choice":
            for item in node.items:
                yield from self._ways(self._then(item, after), place, depth)
        elif isinstance(node, Group | tuple):
            yield from self._in_any_order(node.items if isinstance(node, Group) else node, after, place, depth)
        else:
            yield from self._ways(after, place, depth)

    def _in_any_order(self, parts: tuple[Node, ...], after: _Rest, place: int, depth: int) -> Iterator[Way]:
        """The parts in their written order, or any one of them first. It must take some words: empty ones go last."""
        yield from self._ways(
            reduce(lambda rest, part: self._then(part, self._then(_EDGE, rest)), parts[::-1], after), place, depth
        )
        later = self._reading.edges >> place + 1 << place + 1
        for at, part in enumerate(parts if len(parts) > 1 else ()):
            if self._starts(part, later) >> place & 1:
                others = self._then(place + 1, self._then(parts[:at] + parts[at + 1 :], after))
                yield from self._ways(self._then(part, others), place, depth)

    def _filled(self, slot: Slot, after: _Rest, place: int, depth: int) -> Iterator[Way]:
        ends = after.starts >> place + 1 << place + 1 if place in self._reading.starts else 0
        while ends:
            self._step()
            end, ends = (ends & -ends).bit_length() - 1, ends & ends - 1
            if end not in self._reading.ends or not self._fills.starts(slot, 1 << end) >> place & 1:
                continue
            if self._fills.is_typed(slot):  # Reading a type is slow, so the rest of the template must match first.
                if not self._ways(after, end, depth):
                    continue
                self._steps -= _TYPE_STEPS
            if fill := self._fills.fill(slot, place, end):
                yield from ((fill.cost.plus(cost), (fill, *more)) for cost, more in self._ways(after, end, depth))
