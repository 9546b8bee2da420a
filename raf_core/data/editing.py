"""Keeping what a frame says when it is retyped in bracket form, or when its text is spaced or cased differently."""

from collections.abc import Callable, Hashable
from dataclasses import replace

from raf_core.data.examples import Example, text_key
from raf_core.data.frames import Frame, extent, fit_frame

# How a rewritten node is recognised, surest first: unchanged, renamed, moved.
_LIKENESSES: tuple[Callable[[Frame], Hashable], ...] = (
    lambda node: (node.label, extent(node)),
    lambda node: (node.is_intent, extent(node)),
    lambda node: node.label,
)


def carry_over(old: Frame, new: Frame) -> Frame:
    """``new``, with the ``value`` and ``meta`` of the nodes of ``old`` that it still has."""
    before, after = list(old.walk())[1:], list(new.walk())[1:]
    origin = {id(new): old}
    for likeness in _LIKENESSES:
        for node in after:
            if id(node) not in origin:
                index = next((at for at, other in enumerate(before) if likeness(other) == likeness(node)), None)
                if index is not None:
                    origin[id(node)] = before.pop(index)

    def rebuild(node: Frame) -> Frame:
        source = origin.get(id(node), node)
        return replace(node, children=tuple(map(rebuild, node.children)), value=source.value, meta=source.meta)

    return rebuild(new)


def transfer_frame(source: Example, text: str) -> Frame:
    """The source's frame over a text that differs from its own only in case and whitespace."""
    # The place in ``text`` of each character of the key that the two texts share.
    places = [index for index, char in enumerate(text) for _ in text_key(char)]

    def move(node: Frame) -> Frame:
        children = tuple(map(move, node.children))
        if node.start is None or node.end is None:
            return replace(node, children=children)
        first, last = (len(text_key(source.text[:offset])) for offset in (node.start, node.end))
        end = places[last - 1] + 1 if last else 0
        return replace(node, children=children, start=places[first] if first < last else end, end=end)

    return source.gold if source.text == text else fit_frame(text, move(source.gold))
