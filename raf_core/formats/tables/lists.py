"""Plain lists: an utterance a line, or a bracket string that holds every word of one."""

from collections.abc import Iterable

from raf_core.data.notation import read_annotated
from raf_core.errors import FrameError
from raf_core.formats.collector import Collector, Where
from raf_core.formats.tables.cells import in_brackets, is_frame
from raf_core.formats.text.decoding import filled_lines


def read_text(out: Collector) -> None:
    read_lines(out, filled_lines(out.source.text))


def read_lines(out: Collector, lines: Iterable[tuple[Where, str | FrameError]], split: str | None = None) -> None:
    def read(line: str) -> None:
        if is_frame(line):
            out.add(*read_annotated(in_brackets(line)), split=split)
        else:
            out.add(line.strip().lstrip("\ufeff"), split=split)

    out.each(lines, read)
