"""The bracket form of frames and scenarios: ``[IN:GET_WEATHER [SL:LOCATION Oslo ] ]``.

An implied value stands in its slot in place of words: ``[SL:domain [=light] ]``. No label starts with ``=``, so this
cannot be taken for a node, and a slot's words may still be ``= light``.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from raf_core.data.alignment import align
from raf_core.data.frames import (
    SLOT,
    Frame,
    check_label,
    check_tree,
    escape_label,
    extent,
    fit_frame,
    squeeze,
    too_deep,
    too_large,
    worded,
)
from raf_core.data.limits import MAX_FRAME_DEPTH, MAX_FRAME_NODES
from raf_core.data.templates import read_scalar
from raf_core.errors import FrameError, NotationError

# An implied value with its closing bracket, an opening bracket with its label, a closing bracket, or a run of words.
_TOKEN = re.compile(
    r"\[\s*+=((?:[^\[\]\\]++|\\.)*+\]?)|\[\s*((?:[^\s\[\]\\]++|\\.)*+)|(\])|((?:[^\[\]\\]++|\\.?)++)", re.DOTALL
)
_CLOSED_VALUE = re.compile(r"((?:[^\]\\]++|\\.)*+)\]", re.DOTALL)
_VALUE_EXAMPLE = "as in [SL:domain [=light] ]"
_ESCAPED = re.compile(r"\\([\[\]\\\s])")
_TEXT_SPECIALS = re.compile(r"[\[\]\\]")


@dataclass(eq=False, slots=True)
class _Node:
    """A node as written: its parts are child nodes and runs of words, in order."""

    label: str
    position: int
    parts: list[_Node | str] = field(default_factory=list)
    children: list[_Node] = field(default_factory=list)
    value: Any = None

    @property
    def is_leaf(self) -> bool:
        return self.label.startswith(SLOT) and not self.children

    @property
    def words(self) -> str:
        return " ".join([part if isinstance(part, str) else part.words for part in self.parts])


def _read(source: str) -> _Node:
    """The tree in a bracket string, which is known to pass ``check_tree``."""
    root: _Node | None = None
    stack: list[_Node] = []
    size = 0
    for token in _TOKEN.finditer(source):
        implied, label, close, written = token.groups()
        if stack and stack[-1].value is not None and not close and token[0].strip():
            problem = f"{stack[-1].label} has an implied value, so it holds nothing else. Close it with ]"
            raise NotationError(problem, source, token.end() - len(token[0].lstrip()))
        if implied is not None:
            _imply(source, token.start(), implied, stack[-1] if stack else None)
        elif written is not None:
            if words := _unescaped(written).strip():
                if not stack:
                    problem = "Words follow the last ]" if root else "A frame starts with [IN:NAME"
                    place = token.end() - len(written.lstrip())
                    raise NotationError(f"{problem}. Keep all words inside the outer brackets", source, place)
                stack[-1].parts.append(words)
        elif close:
            if not stack:
                raise NotationError("This ] closes nothing. Remove it, or write \\] for text", source, token.start())
            stack.pop()
        else:
            node = _Node(_unescaped(label), token.start())
            _attach(source, node, stack[-1] if stack else None, root)
            root = root or node
            stack.append(node)
            size += 1
            if len(stack) > MAX_FRAME_DEPTH:
                raise too_deep()
            if size > MAX_FRAME_NODES:
                raise too_large()
    if stack:
        raise NotationError(f"{stack[-1].label} is never closed. Add a ]", source, stack[-1].position)
    if root is None:
        raise FrameError("The frame is empty. Write at least an intent, as in [IN:GET_WEATHER ].")
    return root


def escape_words(text: str) -> str:
    return _TEXT_SPECIALS.sub(r"\\\g<0>", text)


def _unescaped(written: str) -> str:
    return _ESCAPED.sub(r"\1", written) if "\\" in written else written


def _imply(source: str, position: int, written: str, slot: _Node | None) -> None:
    if slot is None or not slot.label.startswith(SLOT):
        problem = f"An implied value belongs in a slot, {_VALUE_EXAMPLE}"
    elif slot.parts:
        problem = f"{slot.label} holds words or other nodes, so it has no implied value. Remove one or the other"
    elif not (closed := _CLOSED_VALUE.fullmatch(written)):
        problem = "This value is never closed. Add a ], and write \\[ for a bracket inside it"
    elif not (value := _unescaped(closed[1]).strip()):
        problem = f"This value is empty. Write one, {_VALUE_EXAMPLE}"
    else:
        slot.value = read_value(value)
        return
    raise NotationError(problem, source, position)


def read_value(written: str) -> Any:
    """An implied value from its text: JSON if it is that, and otherwise the text itself."""
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(written), list | dict):
            return value
    return read_scalar(written)


def write_value(value: Any) -> str:
    """The text, on one line, that ``read_value`` reads as this value: ``light``, ``true``, ``5`` or ``"5"``."""
    is_plain = isinstance(value, str) and value and value == " ".join(value.split()) and read_value(value) == value
    return value if is_plain else json.dumps(value, ensure_ascii=False, sort_keys=True)


def _attach(source: str, node: _Node, parent: _Node | None, root: _Node | None) -> None:
    try:
        check_label(node.label)
        if parent is None and root is not None:
            raise FrameError("A second frame starts here. Keep one outer intent, and check for an early ].")
        _check_place(node.label, parent and parent.label)
    except FrameError as error:
        raise NotationError(str(error).rstrip("."), source, node.position) from None
    if parent:
        parent.parts.append(node)
        parent.children.append(node)


@lru_cache(maxsize=16_384)
def _check_place(label: str, parent: str | None) -> None:
    if parent is None:
        check_tree(Frame(label))
    elif not parent.startswith(SLOT):
        check_tree(Frame(parent, (Frame(label),)))


def _build(node: _Node, spans: dict[_Node, tuple[int, int]]) -> Frame:
    start, end = spans.get(node, (None, None))
    children = tuple([_build(child, spans) for child in node.children])
    return Frame(node.label, children, start, end, None if start is None else node.value)


@lru_cache(maxsize=65_536)
def read_scenario(source: str) -> Frame:
    """The tree of labels in a bracket string, with no spans or values. Its ``scenario`` is the canonical spelling."""
    return _build(_read(source), {})


def read_frame(source: str, text: str) -> Frame:
    """The frame that a bracket string gives this utterance, with or without the words outside slots."""
    root = _read(source)
    if squeeze(root.words) == squeeze(text):
        frame = _build(root, _spans_by_position(root, text))
        # Spans that are counted off in order are canonical already, but an implied value may be written anywhere.
        return fit_frame(text, frame) if "=" in source and worded(frame) is not frame else frame
    return fit_frame(text, _build(root, _spans_by_search(root, text)))


def read_annotated(source: str) -> tuple[str, Frame]:
    """An utterance and its frame, from a bracket string that holds every word."""
    text = " ".join(_read(source).words.split())
    return text, read_frame(source, text)


def _spans_by_position(root: _Node, text: str) -> dict[_Node, tuple[int, int]]:
    """Spans for a bracket string that spells the whole utterance, so that counting characters places each node."""
    offsets = [index for index, char in enumerate(text) if not char.isspace()]
    spans: dict[_Node, tuple[int, int]] = {}

    def visit(node: _Node, first: int) -> int:
        last = first
        for part in node.parts:
            last = last + len(squeeze(part)) if isinstance(part, str) else visit(part, last)
        if last > first and node is not root:
            spans[node] = offsets[first], offsets[last - 1] + 1
        elif node.is_leaf:
            spans[node] = (offsets[first - 1] + 1 if first else 0,) * 2
        return last

    visit(root, 0)
    return spans


def _spans_by_search(root: _Node, text: str) -> dict[_Node, tuple[int, int]]:
    """Spans for the slots' words, found in the text. Any words outside slots help to tell repeats apart."""
    runs = list(_runs(root))
    leaves = [(node, words) for node, words in runs if node.is_leaf]
    for node, words in leaves:
        if squeeze(words) not in squeeze(text):
            raise FrameError(
                f"The utterance does not contain {words[:60]!r}, the text of {node.label}. "
                "Copy the slot's words from the utterance exactly."
            )

    def attempts() -> Iterator[tuple[list[tuple[_Node, str]], bool]]:
        yield runs, True
        # The utterance may have been reworded, and then the words that it still has are a guide.
        said = set(text.split())
        pieces = ((node, piece) for node, words in runs for piece in ([words] if node.is_leaf else words.split()))
        yield [(node, piece) for node, piece in pieces if node.is_leaf or piece in said], True
        yield [(node, words) for node, words in runs if node is not root], True
        yield from ((leaves, True), (leaves, False))

    for attempt, in_order in attempts():
        if (spans := align(text, [words for _, words in attempt], in_order=in_order)) is not None:
            return _covering(root, [(node, span) for (node, _), span in zip(attempt, spans, strict=True)])
    raise FrameError("The slots' words cannot all be placed in the utterance without overlapping. Remove a slot.")


def _runs(node: _Node) -> Iterator[tuple[_Node, str]]:
    """Each run of words, with the node that it is directly in. An empty leaf has an empty run."""
    for part in [node.words] if node.is_leaf else node.parts:
        yield from [(node, part)] if isinstance(part, str) else _runs(part)


def _covering(root: _Node, placed: list[tuple[_Node, tuple[int, int]]]) -> dict[_Node, tuple[int, int]]:
    """The leaves' spans, and those of the nested nodes that hold other words too."""
    spans = {node: span for node, span in placed if node.is_leaf}

    def visit(node: _Node) -> set[_Node]:
        family = {node}.union(*map(visit, node.children))
        inside = [(owner, span) for owner, span in placed if owner in family and span[0] < span[1]]
        if any(not owner.is_leaf for owner, _ in inside):
            spans[node] = inside[0][1][0], inside[-1][1][1]
        return family

    for slot in root.children:
        if slot.children:
            visit(slot)
    return spans


def write_frame(frame: Frame, text: str, *, all_words: bool = False) -> str:
    """The bracket form of a frame.

    With ``all_words`` it includes the words outside slots, and so reads back to the same spans even where
    a slot's text occurs twice.
    """
    tokens: list[str] = []
    written = 0

    def words_until(position: int, *, wanted: bool = all_words) -> None:
        nonlocal written
        if wanted:
            tokens.extend(escape_words(text[written:position]).split())
        written = max(written, position)

    def visit(node: Frame, span: tuple[int, int] | None) -> None:
        if span:
            words_until(span[0])
        tokens.append(f"[{escape_label(node.label)}")
        if node.is_implied:
            tokens.append(f"[={escape_words(write_value(node.value))}]")
        for child in node.children:
            visit(child, extent(child))
        if span:
            words_until(span[1], wanted=all_words or node.is_leaf)
        tokens.append("]")

    visit(frame, (0, len(text)))
    return " ".join(tokens)
