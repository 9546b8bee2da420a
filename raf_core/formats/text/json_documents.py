"""JSON with clear errors, and the line on which any part of a document stands."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

import pyjson5

from raf_core.data.frames import whole_number
from raf_core.errors import FormatError, FrameError
from raf_core.formats import limits
from raf_core.formats.text.decoding import filled_lines

Place = tuple[str | int, ...]
"""The keys and indices that lead to a part of a document."""

_TOKEN = re.compile(r"""//.*|/\*(?s:.*?)\*/|("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|[\w.+-]+|\S)""")
_KINDS: dict[type, str] = {dict: "an object", list: "a list", str: "text", int: "a whole number"}


def parse_json(text: str, what: str = "The line") -> Any:
    """A value in JSON5, which allows comments and trailing commas. A fault refuses only the row that it is in."""
    try:
        return pyjson5.decode(text, maxdepth=limits.MAX_DOCUMENT_DEPTH * 2)
    except (pyjson5.Json5NestingTooDeep, RecursionError):
        raise FrameError(f"{what} nests too deeply to be read as JSON.") from None
    except (pyjson5.Json5Exception, ValueError) as error:
        before = text[: int(near[1]) if (near := re.search(r"near (\d+)", str(error))) else 0].split("\n")
        place = f"line {len(before)}, column {len(before[-1])}" if "\n" in text else f"character {len(before[0])}"
        advice = "What begins there is never closed, or is cut short." if isinstance(error, pyjson5.Json5EOF) else ""
        raise FrameError(f"{what} is not valid JSON at {place}. {advice or 'Correct that place.'}") from None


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


def is_blank(value: Any) -> bool:
    """Whether a value is null, or the NaN that pandas writes for an empty cell."""
    return value is None or value != value


def member(record: Any, key: str, kind: type, default: Any = ...) -> Any:
    """A member of a row's object, which must be of this type. It may be missing or null if there is a default."""
    if not isinstance(record, dict):
        raise FrameError(f'Expected an object with "{key}", but found {_shown(record)}.')
    value = record.get(key)
    if is_blank(value):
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


class JsonDocument:
    """A whole JSON file. A part's line number is worked out only when a message needs it."""

    def __init__(self, text: str) -> None:
        self._children: dict[int, dict[str | int, int]] = {}
        self._text, self.root = text, parse_json(text, "It")

    def items(self, *place: str | int) -> Iterator[tuple[Place, Any]]:
        """The items of the list at a place, each with its own place. A missing list has none."""
        part = self.root
        for key in place:
            if isinstance(part, list) and isinstance(key, int):
                part = part[key]
            elif not isinstance(part, dict):
                raise FormatError(f'Expected an object with "{key}", but found {_shown(part)}. Check the format.')
            elif (part := part.get(key)) is None:
                return
        if not isinstance(part, list):
            name = f'"{place[-1]}"' if place else "The file"
            raise FormatError(f"{name} must be a list, but is {_shown(part)}. Check the format.")
        limits.check_rows(len(part))
        for index, item in enumerate(part):
            yield (*place, index), item

    def line(self, place: Place) -> int:
        offset = next(self._tokens(0)).start()
        for key in place:
            if offset not in self._children:
                self._children[offset] = self._scan(offset)
            offset = self._children[offset].get(key, offset)
        return bisect_right(self._line_starts, offset) + 1

    @cached_property
    def _line_starts(self) -> list[int]:
        return [match.end() for match in re.finditer("\n", self._text)]

    def _tokens(self, start: int) -> Iterator[re.Match[str]]:
        return (token for token in _TOKEN.finditer(self._text, start) if token[1])

    def _scan(self, start: int) -> dict[str | int, int]:
        """Where each member of the object or list at ``start`` begins."""
        offsets: dict[str | int, int] = {}
        depth, before = 0, ""
        for token, following in pairwise(self._tokens(start)):
            depth += (token[0] in "[{") - (token[0] in "]}")
            if not depth:
                break
            if depth == 1 and token[0] == ":":
                offsets[pyjson5.decode(before) if before[0] in "\"'" else before] = following.start()
            elif depth == 1 and token[0] in "[," and self._text[start] == "[":
                offsets[len(offsets)] = following.start()
            before = token[0]
        return offsets
