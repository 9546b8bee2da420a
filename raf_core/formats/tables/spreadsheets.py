"""Excel workbooks, and the table of examples that they share with CSV."""

import datetime
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from raf_core.data.examples import Example
from raf_core.data.notation import read_frame, write_frame
from raf_core.errors import FormatError, FrameError, RafError
from raf_core.formats import limits
from raf_core.formats.collector import Collector, split_named
from raf_core.formats.contents import ColumnsError, Contents
from raf_core.formats.losses import Losses
from raf_core.formats.sources import open_archive
from raf_core.formats.tables.grids import read_grid
from raf_core.formats.text.delimited import Row, csv_line
from raf_core.formats.text.json_documents import json_text

_HEADER = ("text", "frame", "split", "domain", "count", "meta")
_WIDTHS = (60, 90, 8, 14, 8, 30)
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_UNITS = 1_048_576, 1_000, 32_767
# What XML cannot hold is spelled _x000D_ in a workbook, and so an underscore that would read as that is spelled too.
_UNWRITABLE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >]")
_MERGED_DOWN = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):\1(\d{1,7})"')


def read_xlsx(out: Collector) -> None:
    failures: list[ColumnsError] = []
    sheets = read_sheets(out.source.data)
    for title, rows, retyped in sheets:
        rejected, before = len(out.rejected), len(out.tables)
        out.format, out.sheet = "xlsx", title if len(sheets) > 1 else ""
        try:
            # Beside other sheets, one with a single column of words is more likely a page of notes than a list.
            read_grid(out, rows, split_named(title), needs_header=len(sheets) > 1)
        except ColumnsError as error:
            failures.append(error)
            out.note(f"The sheet {title!r} was passed over, since its columns are unclear. Choose them to read it.")
            continue
        if len(sheets) > 1:
            out.rejected[rejected:] = [it.about(f"In the sheet {title!r}: ") for it in out.rejected[rejected:]]
        for name in out.tables[-1].mapping.values() if len(out.tables) > before else ():
            if place := retyped.get(out.tables[-1].columns.index(name)):
                line, shown = place
                out.note(f"The spreadsheet holds {shown!r} as a date or time, so it may not be as typed.", where=line)
    out.format = "xlsx"
    if failures and len(failures) == len(sheets):
        raise max(failures, key=lambda failure: len(failure.table.columns))


def read_sheets(data: bytes) -> list[tuple[str, list[Row], dict[int, tuple[int, str]]]]:
    """The title and rows of each sheet that is shown and not empty, and the first date in each column."""
    import openpyxl

    archive = open_archive(data, limits.MAX_UNPACKED_BYTES)
    sheets = []
    try:
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
            shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            limits.check_rows(sum(archive.read(sheet._worksheet_path).count(b"</c></row>") - 1 for sheet in shown))
            for sheet in shown:
                # Read-only sheets do not tell of formulas or merged cells; loading in full is many times slower.
                xml = archive.read(sheet._worksheet_path)
                values = _values(sheet)
                if _FORMULA.search(xml):
                    formulas = openpyxl.load_workbook(io.BytesIO(data), read_only=True, keep_links=False)[sheet.title]
                    for row, typed in zip(values, _values(formulas), strict=True):
                        row[:] = [source if value is None else value for value, source in zip(row, typed, strict=True)]
                _fill_merged(values, xml)
                rows, dates = _as_text(values)
                if rows:
                    sheets.append((sheet.title, rows, dates))
    except RafError:
        raise
    except Exception as error:  # openpyxl raises whatever the damage happens to cause.
        raise FormatError("It is not an Excel workbook, or it is damaged. Save it again as .xlsx or CSV.") from error
    return sheets


def _values(sheet: Any) -> list[list[Any]]:
    sheet.reset_dimensions()
    return [list(row[:_SHEET_COLUMNS]) for row in islice(sheet.iter_rows(values_only=True), _SHEET_ROWS)]


def _fill_merged(values: list[list[Any]], xml: bytes) -> None:
    """A cell that is merged down a column, as an intent beside its utterances is, counts in each of its rows."""
    from openpyxl.utils import column_index_from_string

    for letters, top, bottom in _MERGED_DOWN.findall(xml):
        column, rows = column_index_from_string(letters.decode()) - 1, values[int(top) - 1 : int(bottom)]
        for row in rows[1:] if rows and column < len(rows[0]) else ():
            if any(cell is not None for cell in row):
                row += [None] * (column + 1 - len(row))
                row[column] = rows[0][column]


def _as_text(values: list[list[Any]]) -> tuple[list[Row], dict[int, tuple[int, str]]]:
    rows: list[Row] = []
    dates: dict[int, tuple[int, str]] = {}
    for line, row in enumerate(values, 1):
        cells = [_cell_text(value) for value in row]
        for column, value in enumerate(row):
            if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
                dates.setdefault(column, (line, cells[column]))
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            rows.append((line, cells))
    return rows, dates


def _cell_text(value: Any) -> str:
    if isinstance(value, str):
        return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, datetime.datetime | datetime.time):
        return str(value).removesuffix(" 00:00:00").removesuffix(":00")
    return "" if value is None else str(value)


def _row(example: Example) -> list[str]:
    meta = json_text(dict(example.meta)) if example.meta else ""
    return [example.text, _frame_cell(example), example.split, example.domain, str(example.count), meta]


def _frame_cell(example: Example) -> str:
    """The shortest form that reads back as the same frame: slots only, else every word, else JSON."""
    frame, text = example.frame, example.text
    if frame is None:
        return ""
    for all_words in (False, True):
        bracket = write_frame(frame, text, all_words=all_words)
        with suppress(FrameError):
            if read_frame(bracket, text) == frame:
                return bracket
    return json_text(frame.to_dict())


def write_csv(contents: Contents, losses: Losses) -> Iterator[str]:
    # Without the byte-order mark, Excel reads the file in a legacy encoding.
    yield "\ufeff" + csv_line(_HEADER)
    yield from (csv_line(_row(example)) for example in contents.examples)
    losses.examples_only(contents)


def write_xlsx(contents: Contents, losses: Losses) -> Iterator[bytes]:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    if len(contents.examples) >= _SHEET_ROWS:
        raise FormatError(f"A sheet holds at most {_SHEET_ROWS - 1:,} examples. Export CSV, or one domain at a time.")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("examples")
    sheet.freeze_panes = "A2"
    for letter, width in zip("ABCDEF", _WIDTHS, strict=True):
        sheet.column_dimensions[letter].width = width

    def cell(text: str) -> Any:
        text = _UNWRITABLE.sub(lambda char: f"_x{ord(char[0]):04X}_", text)
        if not text.startswith(("=", "+", "-", "@", "#")):
            return text or None
        guarded = WriteOnlyCell(sheet, text)
        guarded.data_type, guarded.quotePrefix = "s", True
        return guarded

    sheet.append(_HEADER)
    for example in contents.examples:
        row = _row(example)
        if any(
            len(text) > _CELL_UNITS // 7 and len(_UNWRITABLE.sub("_x0000_", text).encode("utf-16")) > 2 * _CELL_UNITS
            for text in row
        ):
            losses.leave_out("Examples too large for a cell were left out", example)
        else:
            sheet.append(
                [example.count if name == "count" else cell(text) for name, text in zip(_HEADER, row, strict=True)]
            )
    losses.examples_only(contents)
    book.save(buffer := io.BytesIO())
    yield buffer.getvalue()
