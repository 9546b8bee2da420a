"""MASSIVE: JSON Lines whose ``annot_utt`` marks slots as ``[time : five am]``."""

from typing import Any

from raf_core.data.examples import check_text
from raf_core.errors import FrameError
from raf_core.formats.annotations.markup import read_annotation
from raf_core.formats.annotations.spans import nest, respaced
from raf_core.formats.collector import Collector
from raf_core.formats.text.json_documents import json_lines, member, parse_json

_READ = ("utt", "annot_utt", "intent", "partition", "scenario")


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
