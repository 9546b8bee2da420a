"""Two frames of one utterance, with what differs outlined."""

from __future__ import annotations

from collections.abc import Callable

from markupsafe import Markup

from raf_app.ui.components.frames import frame_html
from raf_app.ui.markup import muted_html, named_html
from raf_core.audit.differences import compare_frames
from raf_core.data.frames import Frame, extent


def pair_html(
    text: str, given: Frame, other: Frame | None, names: tuple[str, str] = ("Gold", "Predicted"), *, large: bool = False
) -> Markup:
    """The two frames, one above the other, each beside its name."""
    first = frame_html(text, given, large=large, marked=differs(text, given, other) if other else None)
    return named_html({names[0]: first, names[1]: _other(text, given, other, large)})


def other_html(name: str, text: str, given: Frame, other: Frame | None) -> Markup:
    """Only the second frame, to go under a row that shows the first."""
    return named_html({name: _other(text, given, other, False)})


def _other(text: str, given: Frame, other: Frame | None, large: bool) -> Markup:
    return frame_html(text, other, large=large, marked=differs(text, other, given)) if other else muted_html("No frame")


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
