"""A frame as a line of a synced folder holds it: by its words, so that its text can be edited, and never by offsets."""

from __future__ import annotations

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from typing import Any

from raf_core.data.frames import Frame, squeeze
from raf_core.data.notation import read_frame, write_frame
from raf_core.errors import FrameError
from raf_core.formats.text.json_documents import member


def bracket_of(frame: Frame, text: str) -> str:
    """The bracket form with the leaves' words, or with every word where those alone would be placed otherwise."""
    brief, found = write_frame(frame, text), None
    with suppress(FrameError):
        found = read_frame(brief, text)
    if found and _spans(found) == _spans(frame):
        return brief
    spelled = read_frame(write_frame(frame, text, all_words=True), text)
    return brief if found == spelled else write_frame(spelled, text, all_words=True)


def values_of(frame: Frame, text: str) -> list[dict[str, Any]]:
    """The values and metadata of a frame's nodes, each named by its label and words. Equal nodes are in text order.

    Implied values are not among them, since the bracket form has those.
    """
    named = {_name(node, text) for node in frame.walk() if _value(node) is not None or node.meta}
    entries = (
        {"label": node.label, "words": _words(node, text) or None, "value": _value(node), "meta": node.meta or None}
        for node in (frame.walk() if named else ())
        if _name(node, text) in named
    )
    return [{name: said for name, said in entry.items() if said is not None} for entry in entries]


def frame_of(bracket: str, values: list[Any], text: str) -> Frame:
    """The frame with its values. A value whose label and words the frame no longer has is dropped."""
    waiting = defaultdict(list)
    for entry in values:
        waiting[member(entry, "label", str), squeeze(member(entry, "words", str, ""))].append(entry)

    def filled(node: Frame) -> Frame:
        entry = entries.pop(0) if (entries := waiting[_name(node, text)]) else {}
        children = tuple(map(filled, node.children))
        value = node.value if node.is_implied else entry.get("value")
        return replace(node, children=children, value=value, meta=member(entry, "meta", dict, None))

    return filled(read_frame(bracket, text))


def _spans(frame: Frame) -> list[tuple[str, int | None, int | None]]:
    return [(node.label, node.start, node.end) for node in frame.walk()][1:]


def _value(node: Frame) -> Any:
    return None if node.is_implied else node.value


def _words(node: Frame, text: str) -> str:
    return node.text_in(text) if node.is_leaf else ""


def _name(node: Frame, text: str) -> tuple[str, str]:
    return node.label, squeeze(_words(node, text))
