"""Two frames of one utterance, with what differs outlined."""

from __future__ import annotations

from collections.abc import Callable

from raf_app.ui.components.frames import frame_html
from raf_app.ui.components.text import h
from raf_core.audit.differences import compare_frames
from raf_core.data.frames import Frame, extent


def pair_html(
    text: str, given: Frame, other: Frame | None, names: tuple[str, str] = ("Gold", "Predicted"), *, large: bool = False
) -> str:
    """The two frames, one above the other, each beside its name."""
    first = frame_html(text, given, large=large, marked=differs(text, given, other) if other else None)
    second = '<span class="raf-muted">No frame</span>'
    if other:
        second = frame_html(text, other, large=large, marked=differs(text, other, given))
    return f'<div class="raf-pair"><span>{h(names[0])}</span>{first}<span>{h(names[1])}</span>{second}</div>'


def other_html(name: str, text: str, given: Frame, other: Frame | None) -> str:
    """Only the second frame, to go under a row that shows the first."""
    frame = frame_html(text, other, marked=differs(text, other, given)) if other else "<div>No frame</div>"
    return f'<div class="raf-pair"><span>{h(name)}</span>{frame}</div>'


def differs(text: str, frame: Frame, other: Frame) -> Callable[[Frame], bool]:
    """Picks the nodes of ``frame`` that ``other`` does not have."""
    nodes: list[Frame] = []
    for difference in compare_frames(text, frame, other):
        if difference.kind == "structure":
            theirs = {(node.label, extent(node)) for node in other.walk()}
            inner = [node for node in frame.walk() if not node.is_leaf][1:]
            labels = {label for label, _ in theirs}
            new = [node for node in inner if node.label not in labels]
            nodes += new or [node for node in inner if (node.label, extent(node)) not in theirs]
        elif difference.given:
            nodes.append(difference.given)
    return lambda node: any(node is each for each in nodes)
