"""JSON with clear errors, and the line on which any part of a document stands."""

from __future__ import annotations

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from raf_core.data.frames import whole_number
from raf_core.errors import FormatError, FrameError
from raf_core.formats.decoding import filled_lines

Place = tuple[str | int, ...]
"""The keys and indices that lead to a part of a document."""

# pandas writes NaN for an empty cell.
DECODER = json.JSONDecoder(parse_constant=lambda name: None, strict=False)
_GAP = re.compile(r"[\s,:]*")
_STRING = r'"(?:[^"\\]|\\.)*+"?'
_SLIPS = (re.compile(rf"{_STRING}|(?://|#).*|/\*(?s:.*?)(?:\*/|\Z)"), re.compile(rf"{_STRING}|,(?=\s*+[\]}}])"))
_KINDS: dict[type, str] = {dict: "an object", list: "a list", str: "text", int: "a whole number"}


def _decode(text: str) -> tuple[Any, str]:
    """The value, and the text that it was read from, in which comments and trailing commas have become spaces."""
    try:
        return DECODER.decode(text), text
    except json.JSONDecodeError as error:
        if text[error.pos : error.pos + 1] not in ("/", "#", ",", "]", "}"):
            raise
    for slip in _SLIPS:
        text = slip.sub(lambda found: found[0] if found[0][0] == '"' else re.sub(".", " ", found[0]), text)
    return DECODER.decode(text), text


def parse_json(text: str, what: str = "The line") -> Any:
    """A JSON value that belongs to one row, so that a fault refuses only that row."""
    try:
        return _decode(text)[0]
    except json.JSONDecodeError as error:
        raise FrameError(f"{what} is not valid JSON ({_problem(error)}, character {error.pos + 1}).") from None
    except (RecursionError, ValueError):
        raise FrameError(f"{what} nests too deeply or holds too long a number to be read as JSON.") from None


def json_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines of JSON Lines, without comments, commas at their ends, and the byte-order marks of joined files."""
    for number, line in filled_lines(text):
        line = line.lstrip("\ufeff").strip()
        if not line.startswith(("#", "//")):
            yield number, line.removesuffix(",")


def json_text(value: Any, *, sort_keys: bool = False) -> str:
    """JSON on one line, also for tools that take Unicode's separators for line ends."""
    text = json.dumps(value, ensure_ascii=False, sort_keys=sort_keys)
    return text if text.isascii() else re.sub("[\x85\u2028\u2029]", lambda char: f"\\u{ord(char[0]):04x}", text)


def member(record: Any, key: str, kind: type, default: Any = ...) -> Any:
    """A member of a row's object, which must be of this type. It may be missing or null if there is a default."""
    if not isinstance(record, dict):
        raise FrameError(f'Expected an object with "{key}", but found {_shown(record)}.')
    value = record.get(key)
    if value is None:
        if default is ...:
            raise FrameError(f'"{key}" is missing. Add it.')
        return default
    if kind is int and (number := whole_number(value)) is not None:
        return number
    if not isinstance(value, kind) or isinstance(value, bool):
        raise FrameError(f'"{key}" must be {_KINDS[kind]}, but is {_shown(value)}.')
    return value


def _shown(value: Any) -> str:
    return _KINDS[type(value)] if type(value) in (dict, list) else json.dumps(value)[:40]


def _problem(error: json.JSONDecodeError) -> str:
    return error.msg[0].lower() + error.msg[1:].removesuffix(" at").removesuffix(" starting")


class JsonDocument:
    """A whole file of JSON. Lines are worked out only for the parts that something is said about."""

    def __init__(self, text: str) -> None:
        self._children: dict[int, dict[str | int, int]] = {}
        try:
            self.root, self._text = _decode(text)
        except json.JSONDecodeError as error:
            cut_short = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
            raise FormatError(
                f"It is not valid JSON at line {error.lineno}, column {error.colno}: {_problem(error)}. "
                + ("The file seems cut short; export it again." if cut_short else "Correct that place.")
            ) from None
        except (RecursionError, ValueError):
            raise FormatError("It nests too deeply or holds too long a number to be read as JSON.") from None

    def items(self, *place: str | int) -> Iterator[tuple[Place, Any]]:
        """The items of the list at a place, each with its own place. A missing list has none."""
        found = self.root
        for key in place:
            if not isinstance(found, dict):
                raise FormatError(f'Expected an object with "{key}", but found {_shown(found)}. Check the format.')
            if (found := found.get(key)) is None:
                return
        if not isinstance(found, list):
            name = f'"{place[-1]}"' if place else "The file"
            raise FormatError(f"{name} must be a list, but is {_shown(found)}. Check the format.")
        for index, item in enumerate(found):
            yield (*place, index), item

    def line(self, place: Place) -> int:
        offset = self._skip(0)
        for key in place:
            if offset not in self._children:
                self._children[offset] = self._scan(offset)
            offset = self._children[offset].get(key, offset)
        return bisect_right(self._line_starts, offset) + 1

    @cached_property
    def _line_starts(self) -> list[int]:
        return [match.end() for match in re.finditer("\n", self._text)]

    def _skip(self, offset: int) -> int:
        return gap.end() if (gap := _GAP.match(self._text, offset)) else offset

    def _scan(self, start: int) -> dict[str | int, int]:
        """Where each member of the object or list at ``start`` begins."""
        offsets: dict[str | int, int] = {}
        opener, at = self._text[start], self._skip(start + 1)
        while opener in "[{" and self._text[at] not in "]}":
            key = len(offsets)
            if opener == "{":
                key, at = DECODER.raw_decode(self._text, at)
            offsets[key] = at = self._skip(at)
            at = self._skip(DECODER.raw_decode(self._text, at)[1])
        return offsets
