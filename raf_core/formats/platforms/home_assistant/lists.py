"""hassil's lists: values, ranges and wildcards."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from raf_core.data.rules import wordings
from raf_core.data.slots import check_phrase
from raf_core.data.templates import ANY_WORDS, Range, Scalar, check_template, read_scalar
from raf_core.errors import FrameError
from raf_core.formats.collector import Collector
from raf_core.formats.platforms.home_assistant.files import with_lines
from raf_core.formats.text.json_documents import member
from raf_core.formats.text.yaml_documents import as_data

PHRASES_PER_VALUE = 5_000
_FRACTIONS = {"halves": 0.5, "tenths": 0.1}
_INLINE_RANGE = re.compile(r"(-?\d{1,15})\.\.(-?\d{1,15})(?:,(\d{1,15}))?")


@dataclass(eq=False)
class Values:
    """Phrases with what each stands for. A list is open if Home Assistant fills it from the user's own home."""

    pairs: list[tuple[str, Scalar]] = field(default_factory=list)
    is_open: bool = False

    @property
    def type(self) -> str:
        kinds = {
            "boolean" if isinstance(it, bool) else "text" if isinstance(it, str) else "number" for _, it in self.pairs
        }
        return kinds.pop() if len(kinds) == 1 else "text"

    def with_first_values(self, out: Collector) -> Values:
        """A phrase that is listed twice keeps its first value, as it does in Home Assistant."""
        firsts: dict[str, tuple[str, Scalar]] = {}
        for phrase, value in self.pairs:
            if (first := firsts.setdefault(phrase.casefold(), (phrase, value))[1]) != value:
                out.note(f"{phrase!r} is listed as {first} and as {value}. The first was taken.", kind="listed twice")
        return Values(list(firsts.values()), self.is_open)


Filler = Values | Range | str
"""What a list is. The one string is ``ANY_WORDS``."""


def inline_range(name: str) -> Range | None:
    """The range that stands in a list's place in ``{0..100,5:volume}``."""
    match = _INLINE_RANGE.fullmatch(name)
    return match and Range(int(match[1]), int(match[2]), int(match[3] or 1))


def read_range(definition: Any) -> Range:
    def number(key: str, default: Any = ...) -> float:
        value = read_scalar(str(member(definition, key, str, default)))
        if isinstance(value, str | bool) or not math.isfinite(value) or abs(value) >= 1e15:
            raise FrameError(f'The "{key}" of a range must be a number, but is {str(value)[:40]!r}.')
        return value

    fractions = member(definition, "fractions", str, "")
    if fractions and fractions not in _FRACTIONS:
        raise FrameError(f'The "fractions" of a range are halves or tenths, not {fractions[:40]!r}.')
    numbers = Range(
        number("from"), number("to"), _FRACTIONS.get(fractions) or number("step", 1), number("multiplier", 1)
    )
    if numbers.low > numbers.high or numbers.step <= 0:
        raise FrameError('A range goes upwards, by a step above 0. Correct its "from", "to" or "step".')
    return numbers


def read_list(out: Collector, definition: Any, rules: Mapping[str, str], left_out: set[str]) -> Filler:
    if member(definition, "range", dict, None):
        return read_range(definition["range"])
    if as_data(definition.get("wildcard")) in (True, "yes") and "values" not in definition:
        return ANY_WORDS
    values = Values()

    def read_value(value: Any) -> None:
        """A value is its words, or a template under ``in`` with what it stands for under ``out``."""
        entry = value if isinstance(value, dict) else {"in": value}
        left_out.update(entry.keys() - {"in", "out"})
        said, meant = plain_wordings(member(entry, "in", str), rules), scalars(entry.get("out"))
        if meant[1:]:
            out.note(f"{said[0]!r} stands for several values, and only the first was taken.", kind="several values")
        values.pairs += [(check_phrase(words), meant[0] if meant else words) for words in said]

    out.each(with_lines(member(definition, "values", list)), read_value)
    return values


def plain_wordings(template: str, rules: Mapping[str, str]) -> list[str]:
    """Every wording of a list's value or a name, which may be a template."""
    try:
        said = wordings(check_template(template), rules, PHRASES_PER_VALUE)
    except (KeyError, RecursionError):
        raise FrameError(
            f"The value {template[:40]!r} uses a rule that is missing or uses itself. Correct it."
        ) from None
    if not said:
        raise FrameError(
            f"The value {template[:40]!r} has a list or more than {PHRASES_PER_VALUE:,} wordings. Split it."
        )
    return said


def scalars(node: Any) -> list[Scalar]:
    """The value of a slot, which may be a list of values or nothing."""
    data = as_data(node)
    values = [value for value in (data if isinstance(data, list) else [data]) if value not in (None, "")]
    if any(isinstance(value, dict | list) for value in values):
        raise FrameError("A value must be text, a number, true or false, or a list of those. Simplify it.")
    return values
