"""Rows of cells, from a text file or a sheet: finding the header, and what kind of table it heads."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from raf_core.errors import FrameError
from raf_core.formats.collector import Collector
from raf_core.formats.tables import descriptions, knowledge, top
from raf_core.formats.tables.cells import is_frame
from raf_core.formats.tables.columns import SAMPLE_ROWS, plain_name, usual_role
from raf_core.formats.tables.lists import read_lines
from raf_core.formats.tables.records import read_records
from raf_core.formats.text.decoding import filled_lines
from raf_core.formats.text.delimited import Row, find_separator, split_rows, unguarded, unguarded_tabs
from raf_core.wording import plural

_TITLE_ROWS = 30
_OTHER_HEADINGS = ("description", "values", "scenario", "slot", "closed", "template", "offtopic", "rule", "setting")
# Three words that begin in lower case or end a sentence are no heading.
_SENTENCE = re.compile(r"\s*(?=[a-z]|I |.*[.?!]\s*$)\S+ \S+ \S.*")
_TOPV2_FRAMES = ("semanticparse", "seqlogical")


def header_score(cells: Sequence[str], wanted: Iterable[str] = ()) -> int:
    """How much a row looks like a header: the number of different known headings in it."""
    names = {plain_name(cell) for cell in cells if len(cell) < 100} - {""}
    known = {*_OTHER_HEADINGS, *(plain_name(str(name)) for name in wanted if not str(name).isdecimal())}
    known |= {"value"} if "setting" in names else set()
    return len({name if name in known else usual_role(name) for name in names} - {None})


def read_delimited(out: Collector) -> None:
    """Read CSV, or a table with any other usual separator."""
    text, suffix = out.source.text, out.source.suffix
    separator = find_separator(text, suffix, lambda cells: header_score(cells, out.columns.values()))
    first = next(filled_lines(text), (0, ""))[1]
    if separator is None or (usual_role(first) == "text" and separator != "\t"):
        separator = "\x1f"  # One column, in which a comma is part of the utterance.
    out.format = "tsv" if separator == "\t" else "csv"
    rows = split_rows(unguarded_tabs(text) if separator == "\t" else text, separator)
    read_grid(out, rows if separator == "\t" else ((line, _unguarded(cells)) for line, cells in rows))


def _unguarded(cells: list[str] | FrameError) -> list[str] | FrameError:
    return [unguarded(cell) for cell in cells] if isinstance(cells, list) else cells


def read_grid(out: Collector, rows: Iterable[Row], split: str | None = None, *, needs_header: bool = False) -> None:
    """Read rows of cells as examples, descriptions or scenarios. ``split`` is for rows that name none."""
    rows = iter(rows)
    head = list(islice(rows, SAMPLE_ROWS))
    whole = [(line, cells) for line, cells in head if isinstance(cells, list)]
    header_line, header = _find_header(whole, out)
    if header is None:
        body: Iterator[Row] = (row for row in chain(head, rows) if row[0] >= header_line)
        if head and head[0][0] < header_line:
            out.note(f"The lines above the table, which starts on line {header_line}, were passed over.")
        width = Counter(len(cells) for _, cells in whole).most_common(1)[0][0] if whole else 1
        names = [str(number) for number in range(1, width + 1)]
        if layout := top.layout_of([cells for _, cells in whole]):
            top.read_rows(out, body, layout)
            return
        if not needs_header and all(sum(map(bool, cells)) == 1 for _, cells in whole):
            read_lines(out, ((line, _only(cells)) for line, cells in body), split)
            return
    else:
        body, names = (row for row in chain(head, rows) if row[0] > header_line), column_names(header)
        if head[0][0] < header_line:
            out.note(f"The lines above the header, which is line {header_line}, were passed over.")
    records = _records(out, body, names, header)
    plain = {plain_name(name): name for name in reversed(names)}
    if not out.columns and (kind := knowledge.kind_of(plain)):
        knowledge.read_rows(out, kind, records, plain)
        return
    if not out.columns and not any(usual_role(name) == "text" for name in names):
        if "label" in plain and plain.keys() & {"description", "values"}:
            descriptions.read_description_rows(out, records, plain)
            return
        if "scenario" in plain:
            descriptions.read_scenario_rows(out, records, plain)
            return
    mapping = read_records(out, records, names, split)
    if header is not None and not header_score(header, out.columns.values()):
        out.note(f"Line {header_line} was taken as the header.")
    if out.format == "tsv" and plain_name(mapping.get("frame", "")) in _TOPV2_FRAMES:
        out.format = "topv2"


def _only(cells: list[str] | FrameError) -> str | FrameError:
    if isinstance(cells, FrameError):
        return cells
    filled = [cell for cell in cells if cell]
    return filled[0] if len(filled) == 1 else FrameError(f"The row has {len(filled)} cells, and the others have one.")


def _find_header(rows: list[tuple[int, list[str]]], out: Collector) -> tuple[int, list[str] | None]:
    """The line on which the table starts, below any title, and its header unless it starts with data."""
    scores = [header_score(cells, out.columns.values()) for _, cells in rows[:_TITLE_ROWS]]
    if max(scores, default=0) > 1:
        return next(row for row, score in zip(rows, scores, strict=False) if score > 1)
    wide = [index for index, (_, cells) in enumerate(rows) if sum(map(bool, map(str.strip, cells))) > 1]
    if not wide:
        named = [row for row, score in zip(rows[:4], scores, strict=False) if score]
        return named[0] if named and (named[0] is rows[0] or _is_sure_heading(named[0][1])) else (0, None)
    if framed := [line for line, cells in rows[:_TITLE_ROWS] if any(map(is_frame, cells))]:
        # What stands above the first frame is a header only if it is as wide as the table.
        above = [row for row in rows if row[0] < framed[0]]
        width = sum(map(bool, rows[len(above)][1]))
        headers = [row for row in above if sum(map(bool, row[1])) >= width > 1 and "IN:" not in "".join(row[1])]
        if headers:
            return headers[0]
        return next((line for line, cells in above if "IN:" in "".join(cells)), framed[0]), None
    (line, first), below = rows[wide[0]], [cells for _, cells in rows[wide[0] + 1 :]]
    # A label recurs down its column, and a heading does not.
    once = [
        cell
        for at, cell in enumerate(first)
        if not any(cell.strip() and cells[at : at + 1] == [cell] for cells in below if cells != first)
    ]
    is_data = len(once) < len(first) or any(map(_SENTENCE.fullmatch, first))
    return line, None if is_data and not header_score(once, out.columns.values()) else first


def _is_sure_heading(cells: list[str]) -> bool:
    return plain_name("".join(cells)) in ("text", "utterance", "utterances", "scenario")


def column_names(header: list[str]) -> list[str]:
    names, seen = [], Counter[str]()
    for number, cell in enumerate(header, 1):
        name = cell.strip() or str(number)
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _records(
    out: Collector, rows: Iterable[Row], names: list[str], header: list[str] | None
) -> Iterator[tuple[int, dict[str, str] | FrameError]]:
    # Spaces around the headings mean that the table is laid out with them. Otherwise they belong to the utterance.
    padded = any(cell.strip() and cell != cell.strip() for cell in header or ())
    wanted = {plain_name(str(name)) for name in out.columns.values()}
    needed = [
        at
        for at, name in enumerate(names, 1)
        if usual_role(name) in ("text", "frame", "intent") or plain_name(name) in wanted
    ]
    least = 1 if out.format == "xlsx" else max(needed, default=len(names))
    for line, cells in rows:
        if isinstance(cells, FrameError):
            yield line, cells
        elif header and cells[0].lstrip("\ufeff") == header[0] and cells[1:] == header[1:] and len(header) > 1:
            continue
        elif len(cells) == 1 < len(names) and cells[0].startswith("# "):
            out.note("A comment was passed over.", where=line)
        elif len(cells) < least or any(map(str.strip, cells[len(names) :])):
            yield line, _ragged(len(cells), len(names), out.format)
        else:
            yield line, dict(zip(names, map(str.strip, cells) if padded else cells, strict=False))


def _ragged(cells: int, columns: int, format: str) -> FrameError:
    if cells < columns:
        advice = "Add what is missing, or remove the row."
    else:
        advice = "Put quotes around a cell that holds the separator." if format == "csv" else "Remove what is too much."
    return FrameError(f"The row has {plural(cells, 'cell')}, but the table has {columns} columns. {advice}")
