"""The TOP family: tab-separated, without quoting, with frames in bracket form.

TOPv2 has a header and is read as any table is. TOP and MTOP have none, and are known by their layout.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from raf_core.data.frames import Frame, extent, same_frame, squeeze
from raf_core.data.notation import read_frame, write_frame
from raf_core.errors import FrameError
from raf_core.formats.collector import Collector
from raf_core.formats.contents import Contents
from raf_core.formats.losses import Losses
from raf_core.formats.tables.cells import in_brackets, is_frame
from raf_core.formats.text.delimited import Row, split_rows

_WIDTHS = {"top": 3, "mtop": 8}
_MTOP_SLOT = re.compile(r"(\d{1,9}):(\d{1,9}):(SL:[^,]+)")
_BREAKS = re.compile(r"[\t\r\n]")


def layout_of(rows: Sequence[list[str]]) -> str | None:
    """``top`` or ``mtop`` if most of these rows are laid out so."""
    top = sum(
        len(cells) >= 3 and not any(cells[3:]) and is_frame(cells[2]) and squeeze(cells[0]) == squeeze(cells[1])
        for cells in rows
    )
    mtop = sum(len(cells) >= 7 and cells[1].strip().startswith("IN:") and is_frame(cells[6]) for cells in rows)
    return "top" if top * 2 > len(rows) else "mtop" if mtop * 2 > len(rows) else None


def read_top(out: Collector) -> None:
    read_rows(out, split_rows(out.source.text, "\t"), out.format)


def read_rows(out: Collector, rows: Iterable[Row], layout: str) -> None:
    def read(cells: list[str]) -> None:
        width = _WIDTHS[layout]
        # MTOP's last column, the tokens, is not needed.
        if len(cells) < min(width, 7) or any(map(str.strip, cells[width:])):
            raise FrameError(f"The row has {len(cells)} of {layout.upper()}'s {width} cells. Check its tabs.")
        if layout == "top":
            out.add(cells[0], in_brackets(cells[2]))
        else:
            number, _, offsets, text, domain, locale, bracket = cells[:7]
            meta = {"id": number.strip(), "locale": locale.strip()}
            out.add(text, _mtop_frame(text, bracket, offsets), domain=domain, meta=meta)

    out.format = layout
    out.each(rows, read)


def _mtop_frame(text: str, bracket: str, offsets: str) -> Frame:
    """The bracket string's frame. Where a slot's words occur twice, the offsets say which are meant."""
    frame = read_frame(bracket, text)
    given = sorted((int(start), int(end), label.strip()) for start, end, label in _MTOP_SLOT.findall(offsets))
    if [label for _, _, label in given] != [slot.label for slot in frame.children]:
        return frame
    slots = []
    for (start, end, _), slot in zip(given, frame.children, strict=True):
        if slot.is_leaf and end <= len(text):
            words = text[start:end]
            slot = Frame(slot.label, (), start + len(words) - len(words.lstrip()), start + len(words.rstrip()))
        slots.append(slot)
    placed = Frame(frame.label, tuple(slots))
    edges = [at for slot in slots for at in extent(slot) or ()]
    return placed if edges == sorted(edges) and same_frame(text, frame, placed) else frame


def write_topv2(contents: Contents, losses: Losses) -> Iterator[str]:
    yield "domain\tutterance\tsemantic_parse\n"
    for example in losses.labelled(contents.examples):
        text = _BREAKS.sub(" ", example.text)
        if text != example.text:
            losses.add("Tabs and line breaks in utterances became spaces", example)
        losses.without_data(example)
        domain = example.domain
        if domain.startswith('"'):
            losses.add("The quote that a domain's name began with was dropped", example)
            domain = domain.lstrip('"')
        yield f"{domain}\t{text}\t{write_frame(example.gold, text, all_words=True)}\n" * losses.repeats(example)
    losses.without_splits(contents.examples)
    losses.examples_only(contents)
