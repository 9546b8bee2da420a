"""What an edit keeps of the values and metadata in a frame, and moving a frame to a text that is spaced differently."""

from collections.abc import Callable, Hashable
from dataclasses import replace

from raf_core.data.examples import Example, text_key
from raf_core.data.frames import Frame, extent, fit_frame

# How a rewritten node is recognised, surest first: unchanged, renamed, moved.
_LIKENESSES: tuple[Callable[[Frame], Hashable], ...] = (
    lambda node: (node.label, extent(node), node.is_implied),
    lambda node: (node.is_intent, extent(node), node.is_implied and node.label),
    lambda node: (node.label, node.is_implied),
)


def as_annotation(frame: Frame) -> Frame:
    """A parser's frame as an example may keep it: with its implied values, but nothing that its words resolved to.

    What *tomorrow* resolves to would be wrong on another day.
    """
    value = frame.value if frame.is_implied else None
    return Frame(frame.label, tuple(map(as_annotation, frame.children)), frame.start, frame.end, value)


def carry_over(old: Frame, new: Frame) -> Frame:
    """``new``, with the ``value`` and ``meta`` of the nodes of ``old`` that it still has.

    The implied values are those of ``new`` alone.
    """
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
        value = node.value if node.is_leaf and node.start == node.end else source.value
        return replace(node, children=tuple(map(rebuild, node.children)), value=value, meta=source.meta)

    return rebuild(new)


def drop_stale_values(old: Example, new: Example) -> Example:
    """``new``, an edit of ``old``, without the values whose slots now have other words or another label.

    A value says what particular words mean in a particular slot: *credit card* is ``credit``, *savings card* is not.
    Case and spacing make no difference, and a value that the edit itself gave is kept, as is an implied one.
    """
    before, after = _valued(old), _valued(new)
    orphans = [value for label, words, value in before if (label, words, value) not in after]
    if new.frame is None or not orphans:
        return new

    def clean(node: Frame) -> Frame:
        is_stale = _has_value(node) and node.value in orphans and _meaning(node, new.text) not in before
        return replace(node, children=tuple(map(clean, node.children)), value=None if is_stale else node.value)

    return replace(new, frame=clean(new.frame))


def _valued(example: Example) -> list[tuple[str, str, object]]:
    nodes = example.frame.walk() if example.frame else ()
    return [_meaning(node, example.text) for node in nodes if _has_value(node)]


def _has_value(node: Frame) -> bool:
    return node.value is not None and not node.is_intent and not node.is_implied


def _meaning(slot: Frame, text: str) -> tuple[str, str, object]:
    return slot.label, text_key(slot.text_in(text)), slot.value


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
