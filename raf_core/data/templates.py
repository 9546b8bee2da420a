"""Templates of phrasings, in hassil's syntax: ``(a|b)`` is a choice, ``[x]`` optional, ``(a;b)`` either order.

``{city}`` is the slot ``SL:city``, and a backslash makes the next character plain.
"""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from raf_core.data.frames import SLOT, check_label
from raf_core.data.limits import MAX_TEMPLATE_DEPTH, MAX_TEMPLATE_LENGTH, MAX_TEMPLATE_PARTS
from raf_core.errors import FrameError, TemplateError

if TYPE_CHECKING:
    from hassil import Expression

_SPECIAL = re.compile(r"[\\()\[\]{}<>|;]")
_TOKEN = re.compile(r"\\.|\{(?P<slot>(?:\\.|[^\\{}])*)\}|.", re.DOTALL)
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x1b\x7f\ud800-\udfff]")
_CLOSERS = {"(": ")", "[": "]"}


@dataclass(frozen=True, eq=False)
class Template:
    """hassil's tree of a template. Its list references are named by their index in ``labels``."""

    expression: Expression
    labels: tuple[str, ...]


def escape_template(text: str) -> str:
    """Plain words, or a slot's name, as they are written in a template."""
    return _SPECIAL.sub(r"\\\g<0>", text)


def check_template(template: str) -> str:
    """The template with its whitespace tidied, or ``TemplateError``, which points at the place."""
    _scan(template)
    # Reading has no such limit, so that a template that is stored already keeps working.
    if excess := [token for token in _TOKEN.finditer(template) if token[0] == ";"][MAX_TEMPLATE_PARTS - 1 :]:
        problem = f"More than {MAX_TEMPLATE_PARTS} parts come in any order. Split the template"
        raise TemplateError(problem, template, excess[0].start())
    return " ".join(template.split())


def template_slots(template: str) -> tuple[str, ...]:
    """The labels of the slots that a template names, each once."""
    return tuple(dict.fromkeys(_scan(template)[1]))


def rename_slots(template: str, names: dict[str, str]) -> str:
    """The template with the slot labels in ``names`` replaced."""

    def renamed(token: re.Match[str]) -> str:
        label = None if token["slot"] is None else names.get(_label(token["slot"]))
        return "{" + escape_template(label.removeprefix(SLOT)) + "}" if label else token[0]

    return _TOKEN.sub(renamed, template)


@lru_cache(maxsize=4096)
def read_template(template: str) -> Template:
    from hassil import parse_sentence

    source, labels = _scan(template)
    return Template(parse_sentence(source).expression, labels)


def count_wordings(node: Expression) -> int:
    """How many ways there are through a template's tree, without making them."""
    from hassil import Alternative, Group, Permutation

    counts = list(map(count_wordings, node.items)) if isinstance(node, Group) else []
    if isinstance(node, Alternative):
        return sum(counts)
    return math.prod(counts) * (math.factorial(len(counts)) if isinstance(node, Permutation) else 1)


def _label(name: str) -> str:
    return SLOT + re.sub(r"\\(.)", r"\1", name.strip()).removeprefix(SLOT)


def _scan(template: str) -> tuple[str, tuple[str, ...]]:
    """The template with its slots numbered, and their labels.

    hassil's own errors give no place, and it would read the role in ``{city:from}`` as the slot's name.
    """

    def refuse(problem: str, position: int) -> TemplateError:
        return TemplateError(problem, template.encode(errors="replace").decode(), position)

    if len(template) > MAX_TEMPLATE_LENGTH:
        raise refuse(f"The template is longer than {MAX_TEMPLATE_LENGTH:,} characters. Split it", MAX_TEMPLATE_LENGTH)
    if control := _NOT_TEXT.search(template):
        raise refuse("The template holds a character that is not text. Remove it", control.start())
    pieces: list[str] = []
    labels: list[str] = []
    opened: list[int] = []
    separators = [""]  # of the whole template, then of each open bracket
    last_word = -1
    for token in _TOKEN.finditer(template):
        piece, at = token[0], token.start()
        if token["slot"] is not None:
            try:
                labels.append(check_label(_label(token["slot"])))
            except FrameError:
                raise refuse("These braces need a slot's name, as in {city}", at) from None
            piece, last_word = f"{{{len(labels) - 1}}}", at
        elif piece in _CLOSERS:
            opened.append(at)
            separators.append("")
            if len(opened) > MAX_TEMPLATE_DEPTH:
                raise refuse(f"The brackets nest more than {MAX_TEMPLATE_DEPTH} deep. Split the template", at)
        elif piece in ")]":
            if not opened:
                raise refuse(f"This {piece} closes nothing. Remove it, or write \\{piece} for the character", at)
            if piece != (closer := _CLOSERS[template[opened[-1]]]):
                raise refuse(f"A {closer} must come before this {piece}. Add it", at)
            if last_word < opened[-1]:
                raise refuse("These brackets are empty. Put words in them, or remove them", opened[-1])
            del opened[-1], separators[-1]
        elif piece in "|;":
            if separators[-1] not in ("", piece):
                raise refuse("Choices (|) and any order (;) are mixed. Put brackets around one of them", at)
            separators[-1] = piece
        elif piece == "{":
            raise refuse("This { is never closed. End the slot's name with }", at)
        elif piece in "}<>\\":
            raise refuse(f"This {piece} means nothing here. Remove it, or write \\{piece} for the character", at)
        elif piece[-1].isspace():
            piece = " "
        else:
            last_word = at
        pieces.append(piece)
    if opened:
        bracket = template[opened[-1]]
        raise refuse(f"This {bracket} is never closed. Add {_CLOSERS[bracket]}", opened[-1])
    if last_word < 0:
        raise refuse("The template is empty. Give it some words", 0)
    return " ".join("".join(pieces).split()), tuple(labels)
