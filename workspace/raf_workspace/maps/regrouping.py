"""Changing a set of examples at once. These functions only say what would change, for a preview or to save."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from raf_core.audit.differences import Difference, apply_differences
from raf_core.data.editing import as_annotation, carry_over
from raf_core.data.examples import make_example
from raf_core.data.frames import Frame, check_label, extent, fit_frame, relabel
from raf_core.errors import FrameError
from raf_workspace.data.examples import StoredExample
from raf_workspace.maps.points import Point


def relabelled(examples: Iterable[StoredExample], old: str, new: str | None) -> list[StoredExample]:
    """The examples that use the label ``old``, with ``new`` in its place. With None, the slot is unmarked."""
    if new is None and not old.startswith("SL:"):
        raise FrameError(f"{old} is an intent, and a frame cannot do without one. Choose another intent for it.")
    if new is not None and check_label(new)[:3] != old[:3]:
        raise FrameError(f"{old} cannot become {new}: an intent is replaced by an intent, and a slot by a slot.")
    changed = []
    for example in (example for example in examples if example.frame):
        frame = relabel(example.gold, {old: new}) if new else _without(example.gold, old)
        if frame != example.frame:
            changed.append(replace(example, frame=fit_frame(example.text, frame)))
    return changed


def as_predicted(points: Iterable[Point]) -> list[StoredExample]:
    """The examples that are unlabelled or whose prediction differs, with the predicted frame."""
    changed = {}
    for point in points:
        if point.predicted and point.outcome != "right":
            example, predicted = point.example, as_annotation(point.predicted)
            changed[example.id] = replace(example, frame=carry_over(example.frame or predicted, predicted))
    return list(changed.values())


def remarked(points: Iterable[Point], slot: str | None) -> list[StoredExample]:
    """The examples with just these spans marked as ``slot``, or unmarked for None."""
    changed: dict[str | None, StoredExample] = {}
    for point in points:
        example = changed.get(point.example.id, point.example)
        old = next((leaf for leaf in example.gold.leaves() if (leaf.start, leaf.end) == point.span), None)
        new = Frame(slot, (), *point.span) if slot and point.span else None
        if (old and old.label) != slot:
            difference = Difference("wrong_slot" if old and new else "extra_slot" if old else "missing_slot", old, new)
            if frame := apply_differences(example.text, example.gold, [difference]):
                changed[example.id] = replace(example, frame=frame)
    return list(changed.values())


def as_intent(examples: Iterable[StoredExample], intent: str) -> list[StoredExample]:
    """The unlabelled ones among these examples, as the scenario that has only this intent."""
    return [replace(example, frame=Frame(check_label(intent))) for example in examples if example.frame is None]


def moved(
    examples: Iterable[StoredExample], split: str | None = None, domain: str | None = None
) -> list[StoredExample]:
    """The examples that are not yet in this split and domain, moved there. None keeps each one's own."""
    changed = []
    for example in examples:
        target = make_example(example.text, split=split or example.split, domain=domain or example.domain)
        if (target.split, target.domain) != (example.split, example.domain):
            changed.append(replace(example, split=target.split, domain=target.domain))
    return changed


def _without(node: Frame, slot: str) -> Frame:
    children = tuple(_without(child, slot) for child in node.children if child.label != slot)
    if children or not node.children or node.is_intent:
        return replace(node, children=children)
    # A slot that held only such slots becomes a leaf, which needs a span.
    start, end = extent(node) or (0, 0)
    return replace(node, children=(), start=start, end=end)
