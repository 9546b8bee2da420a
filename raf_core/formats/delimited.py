"""CSV and its relatives: finding the separator, splitting rows into cells, and writing cells safely."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from raf_core.errors import FrameError
from raf_core.formats.decoding import filled_lines

Row = tuple[int, list[str] | FrameError]
"""A line number with the cells that start on it, or with the reason why they cannot be told apart."""

_SEPARATORS = "\t,;|"
_HINT = re.compile(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_LINE_WITH_END = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_SNIFFED_CHARACTERS = 100_000
_SNIFFED_ROWS = 100
# A spreadsheet would run a cell that starts like this. An apostrophe in front keeps it text.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NEEDS_QUOTES = re.compile(r'[,;"\r\n]|^\s|\s$')


def find_separator(text: str, suffix: str, header_score: Callable[[list[str]], int]) -> str | None:
    """The separator that gives a known header, else the one that gives even rows; None for a single column."""
    if hint := _HINT.match(text):
        return hint[1]
    head = text[:_SNIFFED_CHARACTERS]
    fits = {}
    for separator in filter(head.__contains__, _SEPARATORS):
        rows = [cells for _, cells in islice(split_rows(head, separator), _SNIFFED_ROWS) if isinstance(cells, list)]
        score = max((header_score(cells) for cells in rows[:30] if len(cells) > 1), default=0)
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        even = max(widths.values(), default=0) / max(1, len(rows))
        # Commas are common in plain sentences, but there a space follows them.
        tight = len(rows) > 2 and all(cells[1][:1].strip() for cells in rows if len(cells) > 1) and even > 0.8
        if score > 1 or tight or (even > 0.6 and (separator == "\t" or suffix in (".csv", ".tsv", ".psv"))):
            fits[separator] = score, even
    return max(fits, key=fits.__getitem__, default=None)


def split_rows(text: str, separator: str) -> Iterator[Row]:
    """The rows that are not blank. Cells keep their spaces."""
    if hint := _HINT.match(text):
        text = text[hint.end() :]
    if '"' not in text or (separator == "\t" and not _is_quoted(text)):
        rows: Iterable[Row] = ((number, line.split(separator)) for number, line in filled_lines(text))
    else:
        rows = _quoted_rows(text, separator)
    return (row for row in rows if isinstance(row[1], FrameError) or any(map(str.strip, row[1])))


def _is_quoted(text: str) -> bool:
    """Whether the quotes in a tab-separated file wrap its cells, as a spreadsheet's do, or are text, as TOP's are."""
    wrapped = re.compile(r'(?<![^\t\r\n]) *"((?:[^"]|"")*+)" *(?![^\t\r\n])')
    if '"' in wrapped.sub("", text):
        return False
    cells = wrapped.findall(text)
    if any("\n" in cell and "\t" in cell for cell in cells):
        return len({line.count("\t") for _, line in filled_lines(text)}) > 1
    first = next((line for _, line in filled_lines(text) if "\t" in line), "")
    return first.count('"') >= 4 or any(re.search(r'[",\t\r\n]', cell) for cell in cells)


def _quoted_rows(text: str, separator: str) -> Iterator[Row]:
    lines = _LINE_WITH_END.findall(text)
    gap = re.escape(separator)
    cell = re.compile(rf' *"((?:[^"]|"")*+)" *(?={gap}|$)|([^{gap}]*)')
    start = 0
    while start < len(lines):
        reader = csv.reader((lines[at] for at in range(start, len(lines))), delimiter=separator, strict=True)
        done = 0
        try:
            for cells in reader:
                line = lines[start + done]
                if f'{separator} "' in line and reader.line_num == done + 1:
                    cells = _loose_cells(line, cell)
                yield start + done + 1, cells
                done = reader.line_num
            return
        except csv.Error:
            # Typed by hand, a cell may merely begin with a quotation, or have spaces around its quotes.
            line = lines[start + done]
            if line.count('"') % 2:
                yield start + done + 1, FrameError('A quote opens a cell and is never closed. Write "" for a quote.')
            else:
                yield start + done + 1, _loose_cells(line, cell)
            start += done + 1


def _loose_cells(line: str, cell: re.Pattern[str]) -> list[str]:
    line, cells, at = line.rstrip("\r\n"), [], 0
    while at <= len(line) and (found := cell.match(line, at)):
        cells.append(found[2] if found[1] is None else found[1].replace('""', '"'))
        at = found.end() + 1
    return cells


def single_cell(line: str) -> str:
    """A line of a table with one column, without the quotes that a spreadsheet puts around it."""
    quoted = re.fullmatch(r'\s*"((?:[^"]|"")*+)"\s*', line)
    return quoted[1].replace('""', '"') if quoted else line.strip()


def unguarded(cell: str) -> str:
    """A cell without the apostrophe that kept a spreadsheet from running it."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def csv_line(cells: Iterable[str]) -> str:
    """A row of CSV that is safe to open in a spreadsheet."""
    guarded = (f"'{cell}" if _FORMULA.match(cell) else cell for cell in cells)
    # The csv module leaves a lone carriage return unquoted before Python 3.13.
    return ",".join('"{}"'.format(it.replace('"', '""')) if _NEEDS_QUOTES.search(it) else it for it in guarded) + "\n"
