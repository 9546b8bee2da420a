"""Templates of phrasings, in hassil's syntax: ``(a|b)`` is a choice, ``[x]`` optional, ``(a;b)`` either order.

``<name>`` is a rule, and a backslash makes the next character plain. Slots are written as follows:

- ``{city}`` is ``SL:city``, and ``{city:from}`` is ``SL:city:from``.
- ``{1..60:minutes}`` takes a number in a range. ``{0..30,0.5:degrees}`` has a step, ``{0..100*-1:change}`` a factor.
- ``{*:name}`` takes any words.
- ``{@halves:minutes}`` takes what ``SL:halves`` lists. hassil writes it without the ``@``, which here is a role.
- ``<domain=light>`` implies a value, and stands for no words.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple

from raf_core.data.frames import SLOT, check_label
from raf_core.data.limits import MAX_TEMPLATE_DEPTH, MAX_TEMPLATE_LENGTH, MAX_TEMPLATE_PARTS
from raf_core.errors import FrameError, TemplateError

ANY_WORDS = "*"

Scalar = str | int | float | bool

_SPECIAL = re.compile(r"[\\()\[\]{}<>|;]")
_TOKEN = re.compile(
    r"\\.|\{(?P<slot>(?:\\.|[^\\{}])*)\}|<(?P<name>(?:\\.|[^\\<>=])*)(?:=(?P<value>(?:\\.|[^\\<>])*))?>|.", re.DOTALL
)
_NUMBER = r"-?\d{1,15}(?:\.\d{1,15})?"
_SOURCE = re.compile(
    rf"\s*(?:\*|@(?P<list>(?:\\.|[^\\:])+)|(?P<low>{_NUMBER})\.\.(?P<high>{_NUMBER})"
    rf"(?:,(?P<step>{_NUMBER}))?(?:\*(?P<factor>{_NUMBER}))?):"
)
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x1b\x7f\ud800-\udfff]")
_CLOSERS = {"(": ")", "[": "]"}


class Range(NamedTuple):
    """The numbers from ``low`` to ``high`` by ``step``. The slot's value is the number times ``factor``."""

    low: float
    high: float
    step: float = 1
    factor: float = 1

    def __contains__(self, number: object) -> bool:
        if not isinstance(number, int | float) or not self.low <= number <= self.high:
            return False
        steps = (number - self.low) / self.step
        return math.isclose(steps, round(steps), abs_tol=1e-6)


@dataclass(frozen=True, eq=False)
class Slot:
    """``source`` says what fills it: a range, ``ANY_WORDS``, or the label of a slot, which is usually its own."""

    label: str
    source: Range | str


@dataclass(frozen=True, eq=False)
class Implied:
    label: str
    value: Scalar


@dataclass(frozen=True, eq=False)
class Rule:
    name: str


@dataclass(frozen=True, eq=False)
class Group:
    """An optional part is a choice whose last item is an empty sequence."""

    kind: Literal["sequence", "choice", "any order"]
    items: tuple[Node, ...]


Node = str | Slot | Implied | Rule | Group


@dataclass(frozen=True, eq=False)
class Template:
    """A template's tree, and its slots, implied values and rules in the order that they are written."""

    root: Group
    references: tuple[Slot | Implied | Rule, ...]


def escape_template(text: str) -> str:
    """Plain words as they are written in a template."""
    return _SPECIAL.sub(r"\\\g<0>", text)


def slot_reference(label: str, source: Range | str | None = None) -> str:
    """How a template writes a slot, with what fills it if that is not the slot's own values and type."""
    name = escape_template(label.removeprefix(SLOT))
    if isinstance(source, Range):
        step, factor = f",{source.step:.15g}" * (source.step != 1), f"*{source.factor:.15g}" * (source.factor != 1)
        return f"{{{source.low:.15g}..{source.high:.15g}{step}{factor}:{name}}}"
    if source in (None, label):
        return "{" + "\\" * bool(_SOURCE.match(name)) + name + "}"
    listed = "@" + escape_template(str(source).removeprefix(SLOT)).replace(":", "\\:")
    return f"{{{source if source == ANY_WORDS else listed}:{name}}}"


def implied_reference(label: str, value: Scalar) -> str:
    """How a template writes an implied value."""
    name = escape_template(label.removeprefix(SLOT)).replace("=", "\\=")
    return f"<{name}={escape_template(write_scalar(value))}>"


def read_scalar(text: str) -> Scalar:
    """``true``, ``false``, a number or a quoted string as JSON reads it; anything else is text as it stands."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return text.strip()
    is_scalar = isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))
    return value if is_scalar else text.strip()


def write_scalar(value: Scalar) -> str:
    """The text that ``read_scalar`` reads as this value."""
    is_plain = isinstance(value, str) and value and read_scalar(value) == value
    return str(value) if is_plain else json.dumps(value, ensure_ascii=False)


def check_template(template: str) -> str:
    """The template with its whitespace tidied, or ``TemplateError``, which points at the place."""
    read_template(template)
    # Reading has no such limit, so that a template that is stored already keeps working.
    if excess := [token for token in _TOKEN.finditer(template) if token[0] == ";"][MAX_TEMPLATE_PARTS - 1 :]:
        problem = f"More than {MAX_TEMPLATE_PARTS} parts come in any order. Split the template"
        raise TemplateError(problem, template, excess[0].start())
    return " ".join(template.split())


def template_slots(template: str) -> tuple[str, ...]:
    """The labels of the slots that a template fills, implies or takes a list from, each once. Rules are not opened."""
    labels = []
    for node in read_template(template).references:
        labels += [] if isinstance(node, Rule) else [node.label]
        labels += [str(node.source)] if isinstance(node, Slot) and str(node.source).startswith(SLOT) else []
    return tuple(dict.fromkeys(labels))


def template_rules(template: str) -> tuple[str, ...]:
    """The names of the rules that a template itself uses, each once."""
    return tuple(dict.fromkeys(node.name for node in read_template(template).references if isinstance(node, Rule)))


def with_implied(template: str, values: Mapping[str, Scalar]) -> str:
    """The template, implying these values of slots however it is worded."""
    if values and read_template(template).root.kind != "sequence":
        template = f"({template})"
    return " ".join([template, *(implied_reference(label, value) for label, value in sorted(values.items()))])


def implied_values(template: str) -> dict[str, Scalar]:
    """The values that a template implies outside any brackets."""
    root = read_template(template).root
    return {node.label: node.value for node in root.items if isinstance(node, Implied) and root.kind == "sequence"}


def rename_slots(template: str, names: Mapping[str, str]) -> str:
    """The template with the slot labels in ``names`` replaced."""

    def renamed(token: re.Match[str]) -> str:
        node = _reference(token)
        if isinstance(node, Implied) and node.label in names:
            return implied_reference(names[node.label], node.value)
        if isinstance(node, Slot) and (node.label in names or node.source in names):
            source = names.get(node.source, node.source) if isinstance(node.source, str) else node.source
            return slot_reference(names.get(node.label, node.label), source)
        return token[0]

    return _TOKEN.sub(renamed, template)


def walk(node: Node) -> Iterator[Node]:
    """The node and all below it. Rules are not opened."""
    yield node
    for item in node.items if isinstance(node, Group) else ():
        yield from walk(item)


@dataclass
class _Bracket:
    """A bracket that is being read: where it opened, its separator, and the sequences between those."""

    at: int
    separator: str = ""
    parts: list[list[Node]] = field(default_factory=lambda: [[]])

    def add(self, node: Node) -> None:
        part = self.parts[-1]
        if isinstance(node, str) and part and isinstance(part[-1], str):
            part[-1] += node
        else:
            part.append(node)

    def closed(self, is_optional: bool = False) -> Group:
        parts = [Group("sequence", tuple(part)) for part in self.parts]
        if self.separator == ";":
            parts = [Group("any order", tuple(parts))]
        parts += [Group("sequence", ())] * is_optional
        return Group("choice", tuple(parts)) if len(parts) > 1 else parts[0]


@lru_cache(maxsize=32_768)
def read_template(template: str) -> Template:
    """Raises ``TemplateError``. hassil's own reader gives no place for an error, and lacks roles and implied values."""

    def refuse(problem: str, position: int) -> TemplateError:
        return TemplateError(problem, template.encode(errors="replace").decode(), position)

    if len(template) > MAX_TEMPLATE_LENGTH:
        raise refuse(f"The template is longer than {MAX_TEMPLATE_LENGTH:,} characters. Split it", MAX_TEMPLATE_LENGTH)
    if control := _NOT_TEXT.search(template):
        raise refuse("The template holds a character that is not text. Remove it", control.start())
    opened, references, has_words = [_Bracket(-1)], [], False
    for token in _TOKEN.finditer(template):
        piece, at, bracket = token[0], token.start(), opened[-1]
        try:
            reference = _reference(token)
        except FrameError as error:
            raise refuse(str(error), at) from None
        if reference:
            references.append(reference)
            bracket.add(reference)
            has_words |= not isinstance(reference, Implied)
        elif piece in _CLOSERS:
            opened.append(_Bracket(at))
            if len(opened) > MAX_TEMPLATE_DEPTH + 1:
                raise refuse(f"The brackets nest more than {MAX_TEMPLATE_DEPTH} deep. Split the template", at)
        elif piece in ")]":
            if len(opened) == 1:
                raise refuse(f"This {piece} closes nothing. Remove it, or write \\{piece} for the character", at)
            if piece != (closer := _CLOSERS[template[bracket.at]]):
                raise refuse(f"A {closer} must come before this {piece}. Add it", at)
            if not any(bracket.parts):
                raise refuse("These brackets are empty. Put words in them, or remove them", bracket.at)
            opened.pop()
            opened[-1].add(bracket.closed(piece == "]"))
        elif piece in "|;":
            if bracket.separator not in ("", piece):
                raise refuse("Choices (|) and any order (;) are mixed. Put brackets around one of them", at)
            bracket.separator = piece
            bracket.parts.append([])
        elif piece == "{":
            raise refuse("This { is never closed. End the slot's name with }", at)
        elif piece in "}<>\\":
            raise refuse(f"This {piece} means nothing here. Remove it, or write \\{piece} for the character", at)
        else:
            bracket.add(" " if piece[-1].isspace() else piece[-1])
            has_words |= not piece[-1].isspace()
    if len(opened) > 1:
        opener = template[opened[-1].at]
        raise refuse(f"This {opener} is never closed. Add {_CLOSERS[opener]}", opened[-1].at)
    if not has_words:
        raise refuse("The template is empty. Give it some words", 0)
    return Template(opened[0].closed(), tuple(references))


def _reference(token: re.Match[str]) -> Slot | Implied | Rule | None:
    """What a token in braces or angle brackets stands for. Raises ``FrameError``."""
    if token["value"] is not None:
        if not token["value"].strip():
            raise FrameError("This needs a value, as in <power=true>")
        return Implied(_label(token["name"], "<power=true>"), read_scalar(_unescaped(token["value"])))
    if token["name"] is not None:
        if not (name := _unescaped(token["name"])):
            raise FrameError("These angle brackets need a rule's name, as in <polite>")
        return Rule(name)
    if token["slot"] is None:
        return None
    source = _SOURCE.match(token["slot"])
    label = _label(token["slot"][source.end() if source else 0 :], "{city}")
    if not source or not source["low"]:
        return Slot(label, label if not source else _label(source["list"], "{@list:slot}") if source["list"] else "*")
    numbers = Range(*(float(source[name] or 1) for name in Range._fields))
    if numbers.low > numbers.high or numbers.step <= 0:
        raise FrameError("A range goes upwards, by a step above 0, as in {0..100,5:volume}")
    return Slot(label, numbers)


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text.strip())


def _label(name: str, example: str) -> str:
    try:
        return check_label(SLOT + _unescaped(name).removeprefix(SLOT))
    except FrameError:
        raise FrameError(f"These braces need a slot's name, as in {example}") from None
