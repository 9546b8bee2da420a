"""Frames: trees of intents and slots over an untouched utterance."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

from raf_core.data.limits import MAX_FRAME_DEPTH, MAX_FRAME_NODES, MAX_LABEL_LENGTH
from raf_core.errors import FrameError

INTENT, SLOT = "IN:", "SL:"
_LABEL_SPECIALS = re.compile(r"[\[\]\\\s]")
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")


@dataclass(frozen=True)
class Frame:
    """An intent or a slot, with its children in text order.

    ``start`` and ``end`` count code points in the utterance, end exclusive. A leaf slot always has them
    (equal, if it is empty); another node has them where its source gave them; a scenario has none.
    A leaf with a ``value`` and no words is *implied*. Those come last among their siblings, by label.

    In a parse, ``value`` is what a leaf's words resolve to; or they give a ``period``, as (from, to), or an ``rrule``.
    ``unit`` is a currency or unit that was said, and ``alternatives`` has the words' other readings. In an example,
    ``meta`` and a span's ``value`` hold JSON data from other tools, which is kept for export.
    """

    label: str
    children: tuple[Frame, ...] = ()
    start: int | None = None
    end: int | None = None
    value: Any = field(default=None, hash=False)
    meta: Mapping[str, Any] | None = field(default=None, hash=False)
    period: tuple[str | None, str | None] | None = None
    rrule: str | None = None
    unit: str | None = None
    alternatives: tuple[Any, ...] = field(default=(), hash=False)

    @property
    def is_intent(self) -> bool:
        return self.label.startswith(INTENT)

    @property
    def is_leaf(self) -> bool:
        """Whether this is a slot that holds text rather than other nodes."""
        return not self.children and not self.is_intent

    @property
    def is_implied(self) -> bool:
        """Whether this is a leaf with a value and no words."""
        return self.value is not None and self.start == self.end and self.is_leaf

    @cached_property
    def scenario(self) -> str:
        """The frame without its spans, in canonical bracket form: ``[IN:GET_WEATHER [SL:LOCATION ] ]``."""
        return " ".join([f"[{escape_label(self.label)}", *(child.scenario for child in self.children), "]"])

    def walk(self) -> Iterator[Frame]:
        """This node and all below it, parents first."""
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting += node.children[::-1]

    def leaves(self) -> list[Frame]:
        """The leaf slots, in text order."""
        return [node for node in self.walk() if node.is_leaf]

    def text_in(self, text: str) -> str:
        """The part of the utterance that this node covers; empty if that is not known."""
        start, end = extent(self) or (0, 0)
        return text[start:end]

    def to_dict(self) -> dict[str, Any]:
        """The JSON form."""
        data: dict[str, Any] = {"label": self.label}
        if self.start is not None:
            data.update(start=self.start, end=self.end)
        if self.value is not None:
            data["value"] = self.value
        if self.period:
            data["period"] = {"from": self.period[0], "to": self.period[1]}
        data |= {name: given for name, given in (("rrule", self.rrule), ("unit", self.unit)) if given}
        if self.alternatives:
            data["alternatives"] = list(self.alternatives)
        if self.meta:
            data["meta"] = dict(self.meta)
        data["children"] = [child.to_dict() for child in self.children]
        return data

    @classmethod
    def from_dict(cls, data: Any) -> Frame:
        """Read the JSON form. This checks its shape only; ``fit_frame`` checks it against an utterance."""
        return _node_from(data, 1)

    def _repr_html_(self) -> str:
        return tree_html(self)


def value_text(leaf: Frame, *, quotes: bool = True) -> str:
    """A leaf's value, period or recurrence in plain words, with its unit and other readings; empty if it has none."""

    def told(reading: Any) -> str:
        if isinstance(reading, dict) and reading and reading.keys() <= {"from", "to"}:
            start, end = reading.get("from"), reading.get("to")
            return f"from {start} to {end}" if start and end else f"from {start} on" if start else f"until {end}"
        is_plain = isinstance(reading, str) and (leaf.rrule or not quotes)
        return reading if is_plain else json.dumps(reading, ensure_ascii=False)

    parts = [] if leaf.value is None else [told(leaf.value)]
    parts += [told({"from": leaf.period[0], "to": leaf.period[1]})] if leaf.period else []
    parts += [f"repeating by {leaf.rrule}"] if leaf.rrule else []
    said = " ".join(filter(None, [", ".join(parts), leaf.unit if parts else None]))
    others = " or ".join(map(told, leaf.alternatives))
    return f"{said} (or {others})" if said and others else said or others


def tree_html(frame: Frame | None, text: str = "") -> str:
    """What a notebook shows: the utterance, if it is known, above the frame as a tree."""

    def lines(node: Frame, branch: str, indent: str) -> Iterator[str]:
        span = "" if node.start == node.end else f"  {node.text_in(text) if text else f'{node.start}–{node.end}'}"
        value = f" = {said}" if (said := value_text(node)) else ""
        yield f"{branch}<b>{html.escape(node.label)}</b>{html.escape(span + value) if node.is_leaf else ''}"
        for at, child in enumerate(node.children, 1):
            is_last = at == len(node.children)
            yield from lines(child, indent + ("└─ " if is_last else "├─ "), indent + ("   " if is_last else "│  "))

    tree = list(lines(frame, "", "")) if frame else ["<i>no frame</i>"]
    return "<pre>" + "\n".join([html.escape(text), *tree] if text else tree) + "</pre>"


def _node_from(data: Any, depth: int) -> Frame:
    if depth > MAX_FRAME_DEPTH:
        raise too_deep()
    if not isinstance(data, Mapping) or not isinstance(data.get("label"), str):
        raise FrameError(f'Each node of a frame must be an object with a "label", but found {str(data)[:60]}.')
    label, children, meta = data["label"], data.get("children") or [], data.get("meta")
    if not isinstance(children, list):
        raise FrameError(f'The "children" of {label} must be a list.')
    if meta is not None and not isinstance(meta, Mapping):
        raise FrameError(f'The "meta" of {label} must be an object.')
    start, end = (_offset(data.get(key), key, label) for key in ("start", "end"))
    if (start is None) != (end is None):
        raise FrameError(f'{label} has only one of "start" and "end". Give both.')
    nodes = tuple(_node_from(child, depth + 1) for child in children)
    return Frame(label, nodes, start, end, data.get("value"), meta or None)


def _offset(value: Any, key: str, label: str) -> int | None:
    number = whole_number(value)
    if number is None and value is not None:
        raise FrameError(f'The "{key}" of {label} must be a whole number, but is {repr(value)[:40]}.')
    return number


def whole_number(value: Any) -> int | None:
    """An offset that JSON gives as ``8``, ``8.0`` or ``"8"``; None for anything else."""
    if type(value) is int:
        return value
    if isinstance(value, str):
        return int(value) if value.isdecimal() and len(value) < 20 else None
    return int(value) if isinstance(value, float) and value.is_integer() else None


def too_deep() -> FrameError:
    return FrameError(f"The frame nests more than {MAX_FRAME_DEPTH} levels deep. Flatten it.")


def too_large() -> FrameError:
    return FrameError(f"The frame has more than {MAX_FRAME_NODES} intents and slots. Split the utterance.")


@lru_cache(maxsize=16_384)
def escape_label(label: str) -> str:
    return _LABEL_SPECIALS.sub(r"\\\g<0>", label)


def squeeze(text: str) -> str:
    """The text without its whitespace, which exact match and alignment ignore."""
    return "".join(text.split())


def extent(node: Frame) -> tuple[int, int] | None:
    """A node's own span, else the one that covers its descendants, else None."""
    if node.start is not None and node.end is not None:
        return node.start, node.end
    spans = [span for child in node.children if (span := extent(child))]
    return (min(start for start, _ in spans), max(end for _, end in spans)) if spans else None


def same_frame(text: str, first: Frame | None, second: Frame | None) -> bool:
    """Exact match: the same labels, the same text in every leaf, whitespace aside, and the same implied values."""
    if first is None or second is None or first.scenario != second.scenario:
        return False
    pairs = zip(first.leaves(), second.leaves(), strict=True)
    return all(filling(text, a) == filling(text, b) for a, b in pairs)


def filling(text: str, leaf: Frame) -> str:
    """What exact match compares of a leaf: its words without whitespace, or a space and its implied value."""
    if not leaf.is_implied:
        return squeeze(text[leaf.start : leaf.end])
    is_whole = isinstance(leaf.value, float) and leaf.value.is_integer()
    return " " + json.dumps(int(leaf.value) if is_whole else leaf.value, sort_keys=True)


def worded(frame: Frame) -> Frame:
    """The frame without its implied values."""
    if not any(node.is_implied for node in frame.walk()):
        return frame
    return replace(frame, children=tuple(worded(child) for child in frame.children if not child.is_implied))


def relabel(frame: Frame, names: Mapping[str, str]) -> Frame:
    """The frame with the labels in ``names`` replaced."""
    children = tuple(relabel(child, names) for child in frame.children)
    return replace(frame, label=names.get(frame.label, frame.label), children=children)


def shift(frame: Frame, by: int) -> Frame:
    """The frame for a text that has ``by`` more code points in front."""
    if not by:
        return frame
    moved = replace(frame, children=tuple(shift(child, by) for child in frame.children))
    if frame.start is None or frame.end is None:
        return moved
    return replace(moved, start=frame.start + by, end=frame.end + by)


@lru_cache(maxsize=16_384)
def check_label(label: str) -> str:
    """Return the label, or raise ``FrameError`` if it cannot name an intent or a slot."""
    if not label.startswith((INTENT, SLOT)):
        raise FrameError(f"The label {label[:60]!r} must start with IN: for an intent or SL: for a slot.")
    if not label[3:].strip():
        raise FrameError(f"The label {label!r} has no name. Write one after the colon, as in {label[:3]}NAME.")
    if len(label) > MAX_LABEL_LENGTH:
        raise FrameError(f"The label {label[:40]!r}… is longer than {MAX_LABEL_LENGTH} characters. Shorten it.")
    if _UNPRINTABLE.search(label):
        raise FrameError(f"The label {label!r} holds a control character. Remove it.")
    return label


def check_tree(frame: Frame) -> None:
    """Raise ``FrameError`` unless the labels form a frame: an intent at the root, and only slots under intents."""
    check_label(frame.label)
    if not frame.is_intent:
        raise FrameError(f"A frame starts with an intent, not the slot {frame.label}. Put it inside [IN:NAME … ].")
    level, size = [frame], 0
    for _ in range(MAX_FRAME_DEPTH):
        size += len(level)
        if size > MAX_FRAME_NODES:
            raise too_large()
        for node in level:
            for child in node.children:
                check_label(child.label)
                if node.is_intent and child.is_intent:
                    raise FrameError(f"The intent {child.label} is directly inside {node.label}. Put it in a slot.")
        level = [child for node in level for child in node.children]
        if not level:
            return
    raise too_deep()


def fit_frame(text: str, frame: Frame) -> Frame:
    """The frame in canonical form for this utterance: spans trimmed of whitespace, children in text order.

    Raises ``FrameError`` if the tree is malformed, a leaf has no span, a span lies outside the text or
    outside its parent, or two siblings overlap.
    """
    check_tree(frame)
    return _fit(text, frame, is_root=True)


def _fit(text: str, node: Frame, is_root: bool = False) -> Frame:
    start, end = node.start, node.end
    if start is None or end is None:
        if node.is_leaf and not node.is_implied:
            raise FrameError(f'The slot {node.label} has no span. Give its "start" and "end".')
    elif not 0 <= start <= end <= len(text):
        raise FrameError(
            f"The span {start}–{end} of {node.label} does not fit the utterance, which has {len(text)} characters. "
            "Correct the offsets."
        )
    else:
        covered = text[start:end]
        if words := covered.strip():
            start += len(covered) - len(covered.lstrip())
        end = start + len(words)
    fitted = [_fit(text, child) for child in node.children]
    children = _in_text_order(text, [child for child in fitted if not child.is_implied])
    if start is not None and end is not None:
        for child in children:
            span = extent(child)
            if span and text[span[0] : span[1]].strip() and not start <= span[0] <= span[1] <= end:
                raise FrameError(
                    f"{child.label} ({span[0]}–{span[1]}) reaches outside its parent {node.label} ({start}–{end}). "
                    "Correct one of the spans."
                )
    implied = sorted((each for each in fitted if each.is_implied), key=lambda each: (each.label, filling(text, each)))
    inner = Frame(node.label, children, start, end)
    # They stand at their parent's end, so that they widen nothing.
    place = len(text.rstrip()) if is_root else (extent(inner) or extent(node) or (0, 0))[1]
    children += tuple(replace(each, start=place, end=place) for each in implied)
    return Frame(node.label, children, start, end, node.value, node.meta)


def _in_text_order(text: str, siblings: list[Frame]) -> tuple[Frame, ...]:
    if len(siblings) < 2:
        return tuple(siblings)
    # A node with no known place stays behind the sibling that it followed.
    places: list[tuple[int, int]] = []
    for node in siblings:
        places.append(extent(node) or ((places[-1][1],) * 2 if places else (0, 0)))
    ordered = sorted(zip(places, siblings, strict=True), key=lambda pair: pair[0])
    reached, previous = 0, ""
    for (start, end), node in ordered:
        if start < end:
            if start < reached:
                raise FrameError(
                    f"{previous} overlaps {node.label} ({start}–{end}, {text[start:end][:40]!r}). "
                    "Shorten one span, or nest one inside the other."
                )
            reached, previous = end, f"{node.label} ({start}–{end})"
    return tuple(node for _, node in ordered)
