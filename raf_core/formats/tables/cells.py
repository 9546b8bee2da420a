"""Guessing from its syntax whether a cell holds a frame, spans or tags."""

import re
from typing import Any

from raf_core.formats.annotations.tags import TAG

_FRAME_START = re.compile(r'\s*(\[\s*IN:|\{\s*"label"\s*:\s*"IN:)')
_PARENTHESES = re.compile(r"\s*\((IN:\S+|[A-Z][A-Z\d_]+)\s.*[\s)]\)\s*", re.DOTALL)
_SPANS_CELL = re.compile(r"""\s*\[\s*(\]|[\[(]\s*\d+\s*,|\{.*["']start)""", re.DOTALL)


def is_frame(value: Any) -> bool:
    if isinstance(value, dict):
        return str(value.get("label")).startswith("IN:")
    return isinstance(value, str) and bool(_FRAME_START.match(value) or _PARENTHESES.fullmatch(value))


def in_brackets(frame: str) -> str:
    """A tree in parentheses, such as ``(ORDER (SIZE small ) tea )``, as an intent with slots in bracket form."""
    if not frame.lstrip().startswith("("):
        return frame

    def bracket(token: re.Match[str]) -> str:
        if token[1] is None:
            return "]" if token[0] == ")" else f"\\{token[0]}"
        return (
            "["
            + (token[1] if token[1].startswith(("IN:", "SL:")) else ("SL:" if token.start() else "IN:") + token[1])
            + " "
        )

    return re.sub(r"\(\s*([^\s()\[\]\\]+)|[)\[\]\\]", bracket, frame.strip())


def is_spans(value: Any) -> bool:
    """Whether a cell is a list of spans, or spells one."""
    if isinstance(value, str):
        return bool(_SPANS_CELL.match(value))
    return isinstance(value, list) and all(
        any(key.startswith("start") for key in span)
        if isinstance(span, dict)
        else isinstance(span, list) and len(span) > 2
        for span in value
    )


def _is_tags(value: Any) -> bool:
    tags = re.findall(r"[^\s,'\"\[\]]+", value) if isinstance(value, str) else value
    return isinstance(tags, list) and all(isinstance(tag, str) and TAG.fullmatch(tag) for tag in tags)


def holds_slots(values: list[Any]) -> bool:
    """Whether a column's cells are spans or tags, although its name does not say so."""
    filled = [value for value in values if value not in ([], "[]")]
    has_sequence = any(
        len(value.split() if isinstance(value, str) else value) > 1 for value in filled if _is_tags(value)
    )
    return sum(is_spans(value) or (has_sequence and _is_tags(value)) for value in filled) * 2 > len(filled)


def holds_numbered_tags(values: list[Any]) -> bool:
    return any(
        isinstance(value, list) and len(value) > 2 and all(type(tag) is int for tag in value) for value in values
    )
