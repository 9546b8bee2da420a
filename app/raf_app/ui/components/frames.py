"""Frames as coloured spans over their utterance, and scenarios and labels as chips. Everything returned is escaped."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress

from markupsafe import Markup, escape

from raf_app.ui.theme import label_color
from raf_core.data.frames import Frame, extent
from raf_core.data.notation import read_scenario, write_value
from raf_core.errors import FrameError

_UNBROKEN = 20  # A leaf of up to so many characters stays on one line.


def label_name(label: str) -> str:
    """A label without its ``IN:`` or ``SL:``, as plain text."""
    return label[3:]


def scenario_name(scenario: str | Frame) -> str:
    """A scenario as plain text for legends and select boxes: ``GET_WEATHER (LOCATION, DATE_TIME)``."""
    node = read_scenario(scenario) if isinstance(scenario, str) else scenario
    inside = ", ".join(scenario_name(child) for child in node.children)
    return f"{label_name(node.label)} ({inside})" if inside else label_name(node.label)


def label_html(label: str) -> Markup:
    """A chip: solid for an intent, tinted for a slot."""
    return scenario_html(Frame(label))


def scenario_html(scenario: str | Frame) -> Markup:
    """A scenario as chips, with each nested part inside its slot."""
    node = read_scenario(scenario) if isinstance(scenario, str) else scenario
    return Markup('<span class="raf-scenario">{}</span>').format(_chips(node))


def _chips(node: Frame) -> Markup:
    name = Markup("<bdi>{}</bdi>").format(label_name(node.label))
    inside = Markup().join(_chips(child) for child in node.children)
    style = Markup('style="--c:{}"').format(label_color(node.label))
    if node.is_intent:
        return Markup('<span class="raf-intent" {}>{}</span>{}').format(style, name, inside)
    return Markup('<span class="raf-slot{}" {}>{}{}</span>').format(" nests" if inside else "", style, name, inside)


def frame_html(
    text: str,
    frame: Frame | None,
    *,
    large: bool = False,
    intent: bool = True,
    marked: Callable[[Frame], bool] | None = None,
) -> Markup:
    """The root intent's chip, then the utterance with a span for each node. ``marked`` picks nodes to outline.

    ``intent=False`` leaves out the chip. An intent's implied values follow its words, as ``slot = value``.

    Names inside the utterance are drawn by the style sheet, so that copying and searching see the utterance alone.
    """
    chip, body, implied = "", text, ""
    if frame is not None:
        classes = "raf-intent marked" if marked and marked(frame) else "raf-intent"
        style = Markup('style="--c:{}"').format(label_color(frame.label))
        chip = Markup('<span class="{}" {}><bdi>{}</bdi></span> ').format(classes, style, label_name(frame.label))
        body = _spans(text, frame, 0, len(text), marked)
        implied = _implied(frame, marked)
    size = " large" if large else ""
    return Markup('<div class="raf-frame{}">{}<bdi class="raf-utterance">{}</bdi>{}</div>').format(
        size, chip if intent else "", body, implied
    )


def _spans(text: str, parent: Frame, start: int, end: int, marked: Callable[[Frame], bool] | None) -> Markup:
    parts, at = [], start
    children = [node for node in parent.children if not node.is_implied]
    for node in children:
        # A nested intent with no known place stands for all of its slot, if it is alone there.
        fallback = (at, end if len(children) == 1 and not parent.is_intent else at)
        first, last = extent(node) or fallback
        first = min(max(first, at), end)
        last = min(max(last, first), end)
        classes = "raf-span" + (" intent" if node.is_intent else "") + (" marked" if marked and marked(node) else "")
        if last - first <= _UNBROKEN and not node.children:
            classes += " short"
        style = f"--c:{label_color(node.label)};--name:'{_css_text(label_name(node.label))}'"
        inside = _spans(text, node, first, last, marked) + _implied(node, marked)
        parts.append(Markup('{}<span class="{}" style="{}">{}</span>').format(text[at:first], classes, style, inside))
        at = last
    return Markup().join(parts) + text[at:end]


def _implied(parent: Frame, marked: Callable[[Frame], bool] | None) -> Markup:
    chip = Markup(' <span class="raf-implied{}" style="--c:{}"><bdi class="name">{}</bdi> = <bdi>{}</bdi></span>')
    return Markup().join(
        chip.format(
            " marked" if marked and marked(node) else "",
            label_color(node.label),
            label_name(node.label),
            write_value(node.value),
        )
        for node in parent.children
        if node.is_implied
    )


def _css_text(text: str) -> str:
    return "".join(char if char.isalnum() or char == "_" else f"\\{ord(char):x} " for char in text)


def summary_html(summary: str) -> Markup:
    """A change's summary, with the scenario that it ends in drawn as chips."""
    if match := re.fullmatch(r"([\w :]* the scenario )(\[.*\])", summary):
        with suppress(FrameError):
            return match[1] + scenario_html(match[2])
    return escape(summary)
