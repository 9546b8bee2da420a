"""A frame as a sequence of tokens, in the two pointing forms of Span Pointer Networks (Table 1).

For ``message I am late``::

    index       [IN:SEND_MESSAGE [SL:CONTENT 1 2 3 ] ]
    span        [IN:SEND_MESSAGE [SL:CONTENT 1 3 ] ]

A token is ``[`` with a label, ``]``, or a word's index. An empty slot holds nothing in either form.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from raf_core.data.frames import SLOT, Frame, fit_frame, too_deep
from raf_core.data.limits import MAX_FRAME_DEPTH
from raf_core.data.words import Span, word_range
from raf_core.errors import FrameError

OPEN, CLOSE = "[", "]"
Token = str | int


def to_form(frame: Frame, words: Sequence[Span], form: str = "span") -> list[Token]:
    """The frame's tokens. ``words`` are the utterance's; a span that ends inside a word takes all of it."""
    tokens: list[Token] = [OPEN + frame.label]
    for child in frame.children:
        tokens += to_form(child, words, form)
    if frame.is_leaf and (indices := range(*word_range(words, frame.start or 0, frame.end or 0))):
        tokens += indices if form == "index" else (indices[0], indices[-1])
    return [*tokens, CLOSE]


@dataclass
class _OpenNode:
    label: str
    children: list[Frame] = field(default_factory=list)
    indices: list[int] = field(default_factory=list)


def from_form(tokens: Sequence[Token], text: str, words: Sequence[Span], form: str = "span") -> Frame:
    """The frame that the tokens spell. Raises ``FrameError`` if they are malformed."""
    stack: list[_OpenNode] = []
    reached = 0
    for place, token in enumerate(tokens, 1):
        if isinstance(token, str) and token.startswith(OPEN):
            stack.append(_OpenNode(token[1:]))
            if len(stack) > MAX_FRAME_DEPTH:
                raise too_deep()
        elif not stack:
            raise FrameError(f"Token {place} ({token}) stands outside the frame.")
        elif isinstance(token, int):
            stack[-1].indices.append(token)
        elif token != CLOSE:
            raise FrameError(f"Token {place} ({token}) is a word, but the {form} form has only indices.")
        else:
            node = _close(stack.pop(), words, form, reached)
            reached = max(reached, node.end or 0)
            if stack:
                stack[-1].children.append(node)
            elif place < len(tokens):
                raise FrameError(f"The frame ends at token {place}, but more tokens follow.")
            else:
                return fit_frame(text, node)
    raise FrameError(f"{stack[-1].label} is never closed." if stack else "There are no tokens.")


def _close(node: _OpenNode, words: Sequence[Span], form: str, reached: int) -> Frame:
    is_leaf = node.label.startswith(SLOT) and not node.children
    if not node.indices:
        return Frame(node.label, (), reached, reached) if is_leaf else Frame(node.label, tuple(node.children))
    if not is_leaf:
        raise FrameError(f"{node.label} points at words, but only a slot with nothing else in it may.")
    first, last = node.indices[0], node.indices[-1]
    expected = [first, last] if form == "span" else list(range(first, last + 1))
    if not 0 <= first <= last < len(words) or node.indices != expected:
        raise FrameError(f"The indices {node.indices} of {node.label} are not one span of the utterance.")
    if words[first][0] < reached:
        raise FrameError(f"{node.label} starts before the end of the slot before it.")
    return Frame(node.label, (), words[first][0], words[last][1])
