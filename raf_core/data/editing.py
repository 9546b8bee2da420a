"""Keeping values and metadata, which the bracket form cannot hold, when a user retypes a frame in it."""

from collections.abc import Callable, Hashable
from dataclasses import replace

from raf_core.data.frames import Frame, extent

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
