"""CSV and its relatives: finding the separator, splitting rows into cells, and writing cells safely."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from raf_core.errors import FrameError
from raf_core.formats.text.decoding import LINE

Row = tuple[int, list[str] | FrameError]
"""A line number with the cells that start on it, or with the reason why they cannot be told apart."""

_SEPARATORS = "\t,;|"
_HINT = re.compile(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_QUOTED_CELL = re.compile(r'(?<![^\t\r\n])"(?:[^"]|"")*+"(?![^\t\r\n])')
_SNIFFED_CHARACTERS = 100_000
_SNIFFED_ROWS = 100
# A spreadsheet would run a cell that starts like this. An apostrophe in front keeps it text.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
# Where cells are not quoted, a spreadsheet also takes the quotes off one first.
_TABBED_FORMULA = r"""'*"*[=+\-@]"""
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
    # A spreadsheet's quotes wrap whole cells. TOP's family, and scripts that join cells with tabs, quote nothing.
    literal = separator == "\t" and '"' in _QUOTED_CELL.sub("", text)
    reader = csv.reader(
        (line[0] for line in LINE.finditer(text)),
        delimiter=separator,
        quoting=csv.QUOTE_NONE if literal else csv.QUOTE_MINIMAL,
        skipinitialspace=not literal and f'{separator} "' in text,
        strict=True,
    )
    while True:
        first = reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            swallowed = f", and takes in the lines up to {reader.line_num}" * (reader.line_num > first)
            yield first, FrameError(f'A quote opens a cell but does not end it{swallowed}. Write "" for a quote.')
        else:
            if any(map(str.strip, cells)):
                yield first, cells


def unguarded(cell: str) -> str:
    """A cell without the apostrophe that kept a spreadsheet from running it."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def guarded_tabs(text: str) -> str:
    """Tab-separated lines that are safe to open in a spreadsheet."""
    return re.sub(rf"(?<![^\t\n])(?={_TABBED_FORMULA})", "'", text)


def unguarded_tabs(text: str) -> str:
    return re.sub(rf"(?<![^\t\n])'(?={_TABBED_FORMULA})", "", text)


def csv_line(cells: Iterable[str]) -> str:
    """A row of CSV that is safe to open in a spreadsheet."""
    guarded = (f"'{cell}" if _FORMULA.match(cell) else cell for cell in cells)
    # The csv module leaves a lone carriage return unquoted before Python 3.13.
    return ",".join('"{}"'.format(it.replace('"', '""')) if _NEEDS_QUOTES.search(it) else it for it in guarded) + "\n"
