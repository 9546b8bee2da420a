"""How two frames of one utterance differ, and how to carry one such difference over to a frame."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from raf_core.data.frames import Frame, extent, filling, fit_frame, same_frame
from raf_core.data.notation import write_value
from raf_core.errors import FrameError
from raf_core.wording import quoted

Kind = Literal["intent", "missing_slot", "extra_slot", "wrong_slot", "boundary", "wrong_value", "structure"]
Mark = tuple[str, int, int, str]


@dataclass(frozen=True)
class Difference:
    """One difference, with the node that each frame has there.

    The nodes are leaves, except for ``intent`` and ``structure`` (other nesting), where they are the roots.
    ``wrong_value`` is between two implied values of a slot. ``path`` has the labels above a missing slot.
    """

    kind: Kind
    given: Frame | None
    suggested: Frame | None
    text: str = ""
    path: tuple[str, ...] = ()

    @property
    def description(self) -> str:
        """A clause that says what the given frame gets wrong, if the suggested one is right."""
        old, new = (node.label if node else "" for node in (self.given, self.suggested))
        if (self.given or self.suggested or Frame("")).is_implied:
            was, now = (write_value(node.value) if node else "" for node in (self.given, self.suggested))
            return {
                "missing_slot": f"the words seem to imply {new} = {now}",
                "extra_slot": f"the words do not seem to imply {old} = {was}",
                "wrong_value": f"the words seem to imply {new} = {now}, not {was}",
            }[self.kind]
        before, after = (quoted(node.text_in(self.text)) if node else "" for node in (self.given, self.suggested))
        return {
            "intent": f"the intent looks like {new}, not {old}",
            "missing_slot": f"{after} is unmarked but looks like {new}",
            "extra_slot": f"{before} is marked as {old} but looks like no slot",
            "wrong_slot": f"{before} is marked as {old} but {'' if before == after else after + ' '}looks like {new}",
            "boundary": f"{old} covers {before} but should probably cover {after}",
            "structure": f"the nesting looks like {self.suggested.scenario if self.suggested else ''}",
        }[self.kind]

    @property
    def marks(self) -> tuple[Mark | None, Mark | None]:
        """What changes, whatever else the two frames hold."""
        return mark(self.given) if self.given else None, mark(self.suggested) if self.suggested else None


def mark(node: Frame) -> Mark:
    """A leaf's label, span and implied value. One without words has no place, as in exact match."""
    if node.start == node.end:
        return node.label, 0, 0, filling("", node)
    return node.label, node.start or 0, node.end or 0, ""


def compare_frames(text: str, given: Frame, suggested: Frame) -> tuple[Difference, ...]:
    """The differences: the intent, the leaves, then the nesting. There are none if the frames match exactly."""
    if same_frame(text, given, suggested):
        return ()
    differences = [Difference("intent", given, suggested, text)] if given.label != suggested.label else []
    before, after = dict(_paths(given)), dict(_paths(suggested))
    added = [leaf for leaf in suggested.leaves() if mark(leaf) not in before]
    for old in (leaf for leaf in given.leaves() if mark(leaf) not in after):
        new = max(added, key=lambda leaf: (_overlap(old, leaf), leaf.label == old.label), default=None)
        if other := next((leaf for leaf in added if _are_rivals(old, leaf)), None):
            added.remove(other)
            differences.append(Difference("wrong_value", old, other, text))
        elif new is None or not _overlap(old, new):
            differences.append(Difference("extra_slot", old, None, text))
        else:
            added.remove(new)
            differences.append(Difference("boundary" if old.label == new.label else "wrong_slot", old, new, text))
    differences += [Difference("missing_slot", None, new, text, after[mark(new)]) for new in added]
    moved = any(before[key] != after[key] for key in before.keys() & after.keys())
    if moved or _inner_labels(given) != _inner_labels(suggested) or not differences:
        differences.append(Difference("structure", given, suggested, text))
    return tuple(differences)


def apply_differences(text: str, frame: Frame, differences: Iterable[Difference]) -> Frame | None:
    """The frame with these changes and all else as it was; None if it lacks what they change, or they do not fit."""
    for difference in differences:
        old, new = difference.given, difference.suggested
        if difference.kind == "structure":
            return None
        if difference.kind == "intent" and old and new:
            if frame.label != old.label:
                return None
            frame = replace(frame, label=new.label)
        elif old:
            if mark(old) not in map(mark, frame.leaves()):
                return None
            frame = _swap(frame, mark(old), new)
        elif new and new.is_implied:
            if not (implying := _imply(frame, new, difference.path)):
                return None
            frame = implying
        elif new:
            frame = _insert(frame, new)
    try:
        return fit_frame(text, frame)
    except FrameError:
        return None


def _paths(node: Frame, path: tuple[str, ...] = ()) -> Iterator[tuple[Mark, tuple[str, ...]]]:
    for child in node.children:
        if child.is_leaf:
            yield mark(child), path
        else:
            yield from _paths(child, (*path, child.label))


def _inner_labels(frame: Frame) -> list[str]:
    return [node.label for node in frame.walk() if not node.is_leaf][1:]


def _are_rivals(first: Frame, second: Frame) -> bool:
    return first.is_implied and second.is_implied and first.label == second.label


def _overlap(first: Frame, second: Frame) -> int:
    (_, start, end, _), (_, other_start, other_end, _) = mark(first), mark(second)
    return max(0, min(end, other_end) - max(start, other_start))


def _swap(node: Frame, old: Mark, new: Frame | None) -> Frame:
    children = []
    for child in node.children:
        if not child.is_leaf:
            children.append(_swap(child, old, new))
        elif mark(child) != old:
            children.append(child)
        elif new and new.is_implied:
            children.append(replace(child, value=new.value))
        elif new:
            children.append(replace(child, label=new.label, start=new.start, end=new.end))
    spans = [span for part in (node, *children) if (span := extent(part)) and span[0] < span[1]]
    if node.start is None or not spans:
        return replace(node, children=tuple(children))
    return replace(node, children=tuple(children), start=min(spans)[0], end=max(end for _, end in spans))


def _imply(node: Frame, leaf: Frame, path: tuple[str, ...]) -> Frame | None:
    """Put an implied value under the first node that has this path, if there is one."""
    if not path:
        return replace(node, children=(*node.children, leaf))
    for index, child in enumerate(node.children):
        if child.label == path[0] and not child.is_leaf and (inner := _imply(child, leaf, path[1:])):
            return replace(node, children=(*node.children[:index], inner, *node.children[index + 1 :]))
    return None


def _insert(node: Frame, leaf: Frame) -> Frame:
    """Put the leaf under the innermost node that surrounds it."""
    _, start, end, _ = mark(leaf)
    for index, child in enumerate(node.children):
        span = extent(child)
        if not child.is_leaf and span and span[0] <= start < end <= span[1]:
            return replace(node, children=(*node.children[:index], _insert(child, leaf), *node.children[index + 1 :]))
    return replace(node, children=(*node.children, leaf))
