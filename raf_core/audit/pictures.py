"""A small map for each finding, of the rows that show its fault.

Rows lie by the untuned encoder's vectors and by held-out predictions. A model that has memorised a wrong frame would
put the row among others with that frame, which would only seem to confirm it.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from raf_core.analysis.projection import principal_plane, project, unit
from raf_core.audit.differences import Difference, compare_frames
from raf_core.audit.findings import Dot, Finding
from raf_core.audit.rows import Row
from raf_core.data.examples import Example
from raf_core.data.frames import Frame
from raf_core.data.words import Span, word_range
from raf_core.wording import plural

UNMARKED, UNRELATED = "unmarked", ""
T = TypeVar("T")

_NEIGHBOURS, _WITH_THE_WORDS, _AS_GIVEN = 10, 4, 3
_PER_SIDE, _OWN, _TRAINED, _RIVALS, _PER_RIVAL = 20, 24, 8, 5, 14
_TWINS, _PAIRED = 5, 1_000
_TOGETHER = 0.45
_BY_T_SNE = 20  # The later findings of many rows get a principal plane, which is a hundred times as fast.


def with_pictures(findings: Iterable[Finding], rows: Sequence[Row], tick: Callable[[], None]) -> list[Finding]:
    """The findings, worst first, with a picture for each that is about rows of these. ``tick`` is called often."""
    if not rows:
        return list(findings)
    space, drawn, large = _Space(rows), [], 0
    for finding in findings:
        tick()
        own = [space.places[row.id] for row in finding.examples if row.id and row.id in space.places]
        draw = {"slot_ambiguity": _readings, "underfit_scenario": _rivals}.get(finding.kind, _neighbours)
        if own and (dots := draw(space, finding, own)):
            large += draw is not _neighbours
            vectors = space.vectors[[space.places[dot.id] for dot in dots]]
            if draw is not _readings:
                vectors = np.hstack([vectors, _belonging(dots) if draw is _rivals else _read_as(space, dots)])
            places = principal_plane(vectors) if draw is _neighbours or large > _BY_T_SNE else project(vectors)
            places = (places - places.min(0)) / np.maximum(np.ptp(places, axis=0), 1e-9)
            pairs = zip(dots, places.astype(float).round(3).tolist(), strict=True)
            finding = replace(finding, picture=tuple(dot._replace(x=x, y=y) for dot, (x, y) in pairs))
        drawn.append(finding)
    return drawn


class _Space:
    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows, self.vectors = rows, unit(np.array([row.prediction.vector for row in rows]))
        self.places = {str(row.example.id): at for at, row in enumerate(rows)}
        self.by_scenario: defaultdict[str, list[int]] = defaultdict(list)
        self.by_word: defaultdict[str, list[int]] = defaultdict(list)
        self.by_slot: defaultdict[str, list[int]] = defaultdict(list)
        for at, row in enumerate(rows):
            for label in {tag[2:] for tag in row.tags}:
                self.by_slot[label].append(at)
            self.by_scenario[row.example.gold.scenario].append(at)
            for word in set(row.shapes):
                self.by_word[word].append(at)

    def nearest(self, to: Sequence[int], among: Sequence[int] | None, count: int) -> list[int]:
        """The rows, of all or ``among`` some, that are most like any of the rows ``to``."""
        likeness = ((self.vectors if among is None else self.vectors[list(among)]) @ self.vectors[list(to)].T).max(1)
        best = np.argsort(-likeness, kind="stable")[:count].tolist()
        return best if among is None else [among[at] for at in best]

    def dot(self, at: int, group: str, role: str = "", span: Span | None = None, to: str | None = None) -> Dot:
        return Dot(str(self.rows[at].example.id), 0, 0, group, role, span, to)


def _neighbours(space: _Space, finding: Finding, own: Sequence[int]) -> list[Dot]:
    """The first row among those most like it, each grouped by what it makes of the matter in doubt."""
    at, other = own[0], finding.suggested_frame or finding.guess
    row = space.rows[at]
    differences = compare_frames(row.example.text, row.example.gold, other) if other else ()
    difference = next((each for each in differences if each.kind == "intent" or _span_of(each)), None)
    span = _span_of(difference) if difference else None
    words = row.shapes[slice(*word_range(row.words, *span))] if span else ()
    rarest = min((space.by_word[word] for word in words), key=len, default=[])
    sharing = [each for each in rarest if each != at and _find(space.rows[each], words)]
    near = space.nearest([at], sharing, _WITH_THE_WORDS)
    if difference and span:  # Rows with either slot, so that one sees which of them the words are like.
        for node, count in ((difference.given, _AS_GIVEN + 1), (difference.suggested, _NEIGHBOURS)):
            near += space.nearest([at], space.by_slot.get(node.label, []), count) if node else []
    chosen = list(dict.fromkeys([at, *near, *space.nearest([at], None, _NEIGHBOURS + 1)]))[: _NEIGHBOURS + 1]
    if not (difference and span):
        whole = finding.kind != "annotation_error" or (difference is None and bool(differences))
        frames = (space.rows[each].example.gold for each in chosen)
        marks: list[tuple[str, Span | None]] = [(frame.scenario if whole else frame.label, None) for frame in frames]
    else:
        marks = [_marking(space.rows[each], difference, span if each == at else None, words) for each in chosen]
    return [
        space.dot(each, group, "suspect" if each in own else "", place)
        for each, (group, place) in zip(chosen, marks, strict=True)
    ]


def _span_of(difference: Difference) -> Span | None:
    """The words that both frames have in the slot, or that the one with a slot has."""
    leaves = [node for node in (difference.given, difference.suggested) if node and not node.is_intent]
    start, end = max((it.start or 0 for it in leaves), default=0), min((it.end or 0 for it in leaves), default=0)
    return (start, end) if start < end else None


def _find(row: Row, words: tuple[str, ...]) -> Span | None:
    starts = (at for at in range(len(row.shapes)) if row.shapes[at : at + len(words)] == words)
    return next(((row.words[at][0], row.words[at + len(words) - 1][1]) for at in starts), None) if words else None


def _marking(row: Row, difference: Difference, span: Span | None, words: tuple[str, ...]) -> tuple[str, Span | None]:
    """How a row marks the words in doubt. One without them shows its own words for a slot in doubt, if it has any."""
    leaves = [leaf for leaf in row.example.gold.leaves() if leaf.start != leaf.end]
    if span := span or _find(row, words):
        leaf = next((it for it in leaves if (it.start or 0) < span[1] and span[0] < (it.end or 0)), None)
    else:
        labels = (node.label for node in (difference.suggested, difference.given) if node)
        leaf = next((it for label in labels for it in leaves if it.label == label), None)
    if leaf is None:
        return UNMARKED if span else UNRELATED, span
    return leaf.label + _edge(row.example, leaf, difference), (leaf.start or 0, leaf.end or 0)


def _edge(example: Example, leaf: Frame, difference: Difference) -> str:
    """For a doubtful boundary, whether this leaf has the words that one of the two frames leaves out."""
    if difference.kind != "boundary" or not (difference.given and difference.suggested):
        return ""
    given, other = (node.text_in(difference.text).casefold() for node in (difference.given, difference.suggested))
    shorter, longer = sorted((given, other), key=len)
    extra = longer.replace(shorter, " ", 1).split() if shorter in longer else []
    if not extra or leaf.label != difference.given.label:
        return ""
    has_them = {*extra} <= {*leaf.text_in(example.text).casefold().split()}
    return f"\n{'with' if has_them else 'without'} “{' '.join(extra)}”"


def _read_as(space: _Space, dots: Sequence[Dot]) -> np.ndarray:
    """``[dots, slots]``: further coordinates, the parser's probability of each slot for the words of each dot."""
    labels = sorted({dot.group.partition("\n")[0] for dot in dots if dot.group.startswith("SL:")})
    read = np.zeros((len(dots), len(labels)))
    for at, dot in enumerate(dots):
        row = space.rows[space.places[dot.id]]
        if dot.span and (words := range(*word_range(row.words, *dot.span))):
            read[at] = [np.mean([row.label_probability(word, label) for word in words]) for label in labels]
    return read


def _readings(space: _Space, finding: Finding, _: Sequence[int]) -> list[Dot]:
    """Each side's first rows are those most like a row of the other side, in pairs. The rest are an even sample."""
    sides = [
        {space.places[str(example.id)]: span for example, span in zip(side.examples, side.spans, strict=True)}
        for side in finding.sides
    ]
    pools = [spread(list(side), _PAIRED) for side in sides]
    likeness, twins = space.vectors[pools[0]] @ space.vectors[pools[1]].T, []
    for _twin in range(min(_TWINS, *likeness.shape)):
        first, second = np.unravel_index(likeness.argmax(), likeness.shape)
        likeness[first], likeness[:, second] = -np.inf, -np.inf
        twins.append((pools[0][first], pools[1][second]))
    dots = {}
    for side, spans, own in zip(finding.sides, sides, zip(*twins, strict=True), strict=True):
        for at in (*own, *spread([at for at in spans if at not in own], _PER_SIDE - len(own))):
            dots[at] = space.dot(at, side.title, "", spans[at])
    return list(dots.values())


def _rivals(space: _Space, finding: Finding, own: Sequence[int]) -> list[Dot]:
    """A scenario's rows, and those of the scenarios that take them. A miss points to the nearest row where it went."""
    went = {at: frame.scenario for at in own if (frame := space.rows[at].prediction.frame)}
    missed = {at: scenario for at, scenario in went.items() if scenario != space.rows[at].example.gold.scenario}
    trained = [at for at in own if space.rows[at].example.split == "train"]
    shown = [*spread(trained, _TRAINED), *spread([at for at in own if at not in set(trained)], _OWN)]
    shown += spread([at for at in missed if at not in set(shown)], _OWN - len(shown))
    members, rivals, pools = set(own), {}, {}
    for scenario, _ in Counter(missed[at] for at in shown if at in missed).most_common(_RIVALS):
        # A scenario that the parser composed has no rows, so its intent's stand in.
        pool = pools[scenario] = space.by_scenario.get(scenario) or _of_intent(space, scenario)
        taken = [at for at in shown if missed.get(at) == scenario]
        rivals[scenario] = space.nearest(taken, [at for at in pool if at not in members], _PER_RIVAL)
    titles = {scenario: _taught(space, scenario, pool) for scenario, pool in pools.items()}
    dots = {at: space.dot(at, titles[scenario], "rival") for scenario, rows in rivals.items() for at in rows}
    group = _taught(space, finding.scenario or "", own)
    for at in shown:
        nearest = space.nearest([at], rivals.get(missed.get(at, ""), []), 1)
        role = "train" if space.rows[at].example.split == "train" else "missed" if at in missed else "found"
        dots[at] = space.dot(at, group, role, to=dots[nearest[0]].id if nearest else None)
    return list(dots.values())


def _belonging(dots: Sequence[Dot]) -> np.ndarray:
    """``[dots, groups]``: further coordinates that draw each scenario's rows together."""
    groups = list(dict.fromkeys(dot.group for dot in dots))
    return _TOGETHER * np.eye(len(groups))[[groups.index(dot.group) for dot in dots]]


def _taught(space: _Space, scenario: str, rows: Sequence[int]) -> str:
    return f"{scenario}\n{plural(sum(space.rows[at].example.split == 'train' for at in rows), 'train row')}"


def _of_intent(space: _Space, scenario: str) -> list[int]:
    root = scenario.partition(" ")[0]
    return [at for each, rows in space.by_scenario.items() if each.partition(" ")[0] == root for at in rows]


def spread(things: Sequence[T], most: int) -> list[T]:
    """At most so many, evenly spaced."""
    count = max(min(most, len(things)), 0)
    return [things[at * len(things) // count] for at in range(count)]
