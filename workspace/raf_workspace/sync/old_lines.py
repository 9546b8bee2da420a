"""Lines of a folder in format 1. They have no ids, and some hold offsets, which an edit to the text makes wrong."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import regex
from rapidfuzz import fuzz, process

from raf_core.data.frames import Frame
from raf_core.errors import FrameError
from raf_core.wording import quoted
from raf_workspace.sync.records import Record, checked, example_of

_SIMILAR = 60
"""The least likeness, out of 100, of a text and its rewording."""
# In scripts that have case, words are spaced, and a slot rarely ends between two letters or two digits.
_INSIDE_WORD = regex.compile(r"(?<=\p{Cased})\p{Cased}|(?<=\d)\d")


class Originals:
    """Finds the workspace's example that a line was, before someone reworded it.

    ``missing`` are the workspace's lines that the folder does not hold, and ``unknown`` what it holds instead.
    """

    def __init__(self, missing: Mapping[str, str | None], unknown: Iterable[Any]) -> None:
        self._missing, self._unknown = missing, unknown

    def key(self, record: Record) -> str | None:
        """The id of the example that this record rewords, if any."""
        return next((original["id"] for original in self._originals(record.get("text", ""))), None)

    def without_offsets(self, data: Record) -> Record:
        """The record of a line whose frame has offsets. Raises ``FrameError`` if they no longer fit its words."""
        text, frame = str(data["text"]), Frame.from_dict(data["frame"])
        if any(_leaves(example_of(row).frame) == _leaves(frame) for row in self._by_text.get(text, ())):
            return checked(data)
        for original in self._originals(text):
            with suppress(FrameError):
                if _leaves(example_of(original).frame) == _leaves(frame):
                    return checked(checked(data | {"text": original["text"]}) | {"text": text})
        for node in list(frame.walk())[1:]:
            start, end = node.start or 0, node.end or 0
            words = text[start:end]
            if words and (words != words.strip() or any(_INSIDE_WORD.match(text, at) for at in (start, end))):
                raise FrameError(
                    f"The offsets of {node.label} cover {quoted(words)}, so the text seems to have been edited. "
                    "Sync the folder with the workspace that wrote it first, or write this frame in bracket form."
                )
        return checked(data)

    @cached_property
    def _by_text(self) -> dict[str, list[Record]]:
        rows: dict[str, list[Record]] = {}
        for line, key in self._missing.items():
            if "text" in (record := json.loads(line)):
                rows.setdefault(record["text"], []).append(record | {"id": key})
        return rows

    @cached_property
    def _vanished(self) -> list[str]:
        present = {str(data.get("text")) for data in self._unknown if isinstance(data, dict)}
        return sorted(self._by_text.keys() - present)

    def _originals(self, text: str) -> list[Record]:
        """The examples that may have been reworded to this text, the likeliest first."""
        if not text or text in self._by_text:
            return []
        closest = process.extract(text, self._vanished, scorer=fuzz.ratio, score_cutoff=_SIMILAR)
        return [row for other, _, _ in closest for row in self._by_text[other]]


def _leaves(frame: Frame | None) -> list[tuple[int | None, int | None]]:
    return [(leaf.start, leaf.end) for leaf in frame.leaves() if leaf.start != leaf.end] if frame else []
