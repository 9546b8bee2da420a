"""MASSIVE: JSON Lines whose ``annot_utt`` marks slots as ``[time : five am]``."""

from __future__ import annotations

import re
from typing import Any

from raf_core.data.examples import check_text
from raf_core.data.frames import Frame
from raf_core.errors import FrameError
from raf_core.formats.collector import Collector
from raf_core.formats.json_documents import json_lines, member, parse_json
from raf_core.formats.spans import nest, respaced, slot_label

_MARK = re.compile(r"\[([^\[\]:]+?)\s+:\s*((?:[^\[\]]|\[[^\[\]]*\])*)\]")
_READ = ("utt", "annot_utt", "intent", "partition", "scenario")


def read_annotation(marked: str) -> tuple[str, list[Frame]]:
    """The utterance that a marked text spells, and its slots."""
    text, slots, at = "", [], 0
    for mark in _MARK.finditer(marked):
        text += marked[at : mark.start()]
        words = mark[2].rstrip()
        slots.append(Frame(slot_label(mark[1]), (), len(text), len(text) + len(words)))
        text, at = text + words, mark.end()
    return text + marked[at:], slots


def read_massive(out: Collector) -> None:
    def read(line: str) -> None:
        record: dict[str, Any] = parse_json(line)
        text, marked = check_text(member(record, "utt", str)), member(record, "annot_utt", str)
        if len(marked) > 50 * len(text) + 1000:
            raise FrameError('"annot_utt" is far longer than "utt". Correct one of them.')
        spelled, slots = read_annotation(marked)
        out.add(
            text,
            nest(text, member(record, "intent", str), respaced(slots, spelled, text)),
            split=member(record, "partition", str, None),
            # What MASSIVE calls a scenario is a domain here.
            domain=member(record, "scenario", str, None),
            meta={key: value for key, value in record.items() if key not in _READ},
        )

    out.each(json_lines(out.source.text), read)
