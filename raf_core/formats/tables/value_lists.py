"""One slot's phrases: a plain list, a table from a database or a spreadsheet, JSON or YAML."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from raf_core.data.slots import check_phrase
from raf_core.errors import FormatError, FrameError
from raf_core.formats.annotations.spans import bare_name, slot_label
from raf_core.formats.catalogs import Entity
from raf_core.formats.collector import Collector, Where
from raf_core.formats.tables.columns import SAMPLE_ROWS, plain_name
from raf_core.formats.tables.grids import column_names
from raf_core.formats.tables.lists import is_structured
from raf_core.formats.tables.spreadsheets import read_sheets
from raf_core.formats.tables.value_columns import (
    VALUE_ROLES,
    choose_value_columns,
    holds_lists,
    holds_synonyms,
    known_headings,
)
from raf_core.formats.text.decoding import filled_lines
from raf_core.formats.text.delimited import Row, find_separator, split_rows, unguarded
from raf_core.formats.text.json_documents import is_blank, json_lines, parse_json
from raf_core.formats.text.yaml_documents import load_yaml

_Records = list[tuple[Where, Any]]
_Cells = list[tuple[int, list[str]]]
_TITLE_ROWS = 10


def read_value_list(out: Collector, slot: str) -> None:
    """``out.format`` says whether the file is a workbook or some kind of JSON; it is empty for any other."""
    if unknown := out.columns.keys() - VALUE_ROLES.keys():
        raise FormatError(f"A column cannot be read as {min(unknown)!r}. Use phrase, value or synonyms.")
    source, kind, out.format = out.source, out.format, "values"
    if kind == "xlsx":
        sheets = read_sheets(source.data)
        own = [sheet for sheet in sheets if plain_name(sheet[0]) == plain_name(bare_name(slot))]
        for title, rows, _ in (own or sheets)[:1]:
            _read_grid(out, slot, rows, is_table=True)
            if sheets[1:]:
                out.note(f"Only the sheet {title!r} was read.")
        return
    if kind or source.suffix in (".yml", ".yaml"):
        records = list(_document_records(out, kind))
        _read_records(out, slot, records, list({key: None for _, row in records for key in row}), None)
        return
    lines, is_table = list(filled_lines(source.text)), source.suffix in (".csv", ".tsv", ".psv")
    separator = find_separator(source.text, source.suffix, lambda cells: known_headings(cells, slot))
    tight = _ragged_separator(source.text)
    if is_table or separator in ("\t", tight) or (separator and known_headings(lines[0][1].split(separator), slot) > 1):
        is_table = source.suffix in (".csv", ".psv") or separator not in ("\t", None)
        _read_grid(out, slot, split_rows(source.text, separator or tight), is_table=is_table)
    elif is_structured([text for _, text in lines[:SAMPLE_ROWS]]):
        raise FormatError("It is markup, code or settings, not a list of phrases. Write one a line, or save it as CSV.")
    else:
        _read_grid(out, slot, ((line, text.split("\t")) for line, text in lines), is_table=False)


def _ragged_separator(text: str) -> str:
    """Rows of synonyms are uneven, so no separator fits them all. In a phrase, a space would follow a comma."""
    found = re.search(r"\t|(?<!\d)[,;](?=\S)", re.sub(r'"[^"]*"', '"', text))
    return found[0] if found else "\x1f"


def _read_grid(out: Collector, slot: str, lines: Iterable[Row], *, is_table: bool) -> None:
    rows = list(lines)
    while rows and isinstance(top := rows[0][1], list) and top[0].startswith("# ") and not any(top[1:]):
        out.note("A comment was passed over.", where=rows.pop(0)[0])
    whole = [(at, cells) for at, (_, cells) in enumerate(rows) if isinstance(cells, list)]
    widths = [max(place for place, cell in enumerate(["-", *cells]) if cell.strip()) for _, cells in whole]
    is_table = is_table or bool(out.columns) or sum(width > 2 for width in widths) * 2 > len(widths)
    names = [str(number) for number in range(1, (max(widths, default=1) if is_table else 2) + 1)]
    if found := _find_header(out, slot, whole[:_TITLE_ROWS], is_table=is_table):
        (at, headings), header = found, "yes"
        out.note(f"Line {rows[at][0]} was taken as the header.")
        runs_on = holds_synonyms(next(filter(str.strip, reversed(headings))))
        rows, names = rows[at + 1 :], column_names(headings + [""] * (len(names) - len(headings)) * runs_on)
    elif (
        not out.columns.get("header") and (is_table or max(widths, default=1) > 1) and _stands_out(whole[:SAMPLE_ROWS])
    ):
        header = ""
    else:
        header = "no"
        if is_table and rows and not out.columns.get("header"):
            out.note(f"No header was found, so line {rows[0][0]} was read like the others.")

    def record(cells: list[str] | FrameError) -> dict[str, str] | FrameError:
        if isinstance(cells, FrameError):
            return cells
        if any(map(str.strip, cells[len(names) :])):
            return FrameError(
                f"The row has {len(cells)} cells, where {len(names)} are expected. Remove what is too much."
            )
        return dict(zip(names, map(unguarded, cells), strict=False))

    # A row that is the header again comes from joining two files.
    body: _Records = [(line, record(cells)) for line, cells in rows if not (found and cells == found[1])]
    _read_records(out, slot, body, names, header)


def _find_header(out: Collector, slot: str, rows: _Cells, *, is_table: bool) -> tuple[int, list[str]] | None:
    """The header's place among the rows, and its cells."""
    if (said := out.columns.get("header")) == "no":
        return None
    asked = {plain_name(name) for role, name in out.columns.items() if role != "header" and not name.isdecimal()} - {""}
    headers = [row for row in rows if known_headings(row[1], slot) > 1 or asked & set(map(plain_name, row[1]))]
    for row in rows[:1]:
        # In a plain list, a first line such as "name" may be a phrase.
        is_heading = known_headings(row[1], slot) and (is_table or plain_name(row[1][0]) == "phrase")
        headers += [row] if said or is_heading else []
    return next(iter(headers), None)


def _stands_out(rows: _Cells) -> bool:
    """Whether the first row may be a header: in some column, the other rows share a case that it lacks."""

    def case(cell: str) -> tuple[bool, bool, bool]:
        return cell.isupper(), cell[:1].isupper(), any(map(str.isdigit, cell))

    first, *others = [[cell.strip() for cell in cells] for _, cells in rows] or [[""]]
    below = [{case(cells[at]) for cells in others if any(cells[at : at + 1])} for at in range(len(first))]
    # Headings occur once each, are all in one case, and have no digits.
    if any(cell in cells for cells in others for cell in first):
        return False
    is_words = len(set(first)) == len(first) and len(set(map(case, first))) == 1 and not case(first[0])[2]
    return (
        is_words
        and len(others) > 1
        and any(cell and len(cases) == 1 and case(cell) not in cases for cell, cases in zip(first, below, strict=True))
    )


def _document_records(out: Collector, kind: str) -> Iterator[tuple[Where, dict[str, Any]]]:
    """A list of phrases or of objects, or an object from phrase to value or from value to its phrases."""
    items: Iterable[tuple[Where, Any]]
    if kind and (kind != "json" or out.source.suffix in (".jsonl", ".ndjson")) and out.source.suffix != ".json":
        items = ((line, parse_json(text, f"Line {line}")) for line, text in json_lines(out.source.text))
    else:
        items = _entries(out.source.json.root if kind else next(iter(load_yaml(out.source.text)), []), bool(kind))
    return ((where, item if isinstance(item, dict) else {"phrase": item}) for where, item in items)


def _entries(root: Any, is_json: bool) -> Iterator[tuple[Where, Any]]:
    place: tuple[str, ...] = ()
    if isinstance(root, dict) and len(root) == 1:
        # {"cities": […]} wraps a list, where {"big": […], "small": […]} gives values with their synonyms.
        ((key, inner),) = root.items()
        place, root = ((key,), inner) if isinstance(inner, dict | list) else ((), root)
    if not isinstance(root, dict | list):
        raise FormatError("It holds no list of phrases. Check that it is the right file.")
    for key, item in root.items() if isinstance(root, dict) else enumerate(root):
        where = (*place, key) if is_json else getattr(key, "line", None) or getattr(item, "line", None)
        if isinstance(root, dict):
            item = {"value": key, "synonyms": item} if isinstance(item, list) else {"phrase": key, "value": item}
        yield where, item


def _read_records(out: Collector, slot: str, records: _Records, names: list[str], header: str | None) -> None:
    if not records:
        return
    sample = [row for _, row in records[:SAMPLE_ROWS] if isinstance(row, dict)]
    columns = choose_value_columns(out, slot, names, sample, header)
    slot_column = next((name for name in names if plain_name(name) == "slot"), None)
    pairs: list[tuple[str, str]] = []

    def read(row: dict[str, Any]) -> None:
        if slot_column and slot_label(str(row.get(slot_column))) != slot:
            out.note("The rows of other slots were passed over.")
            return
        value = _cell(row.get(columns.value or ""))[:1]
        phrases = _cell(row.get(columns.phrase or ""), holds_lists(columns.phrase or ""))
        phrases = value[:] if columns.value_is_said else phrases
        phrases += [it for name in columns.synonyms for it in _cell(row.get(name), holds_lists(name))]
        if not phrases:
            raise FrameError("The row has no phrase. Give it one.")
        pairs.extend((phrase, (value or phrases)[0]) for phrase in dict.fromkeys(phrases))

    out.each(records, read)
    out.catalogs.given[slot].append(Entity("", pairs))


def _cell(cell: Any, is_list: bool = False) -> list[str]:
    """The phrases in a cell. In a column of lists they are parted by |, else by ; or a comma."""
    if is_list and isinstance(cell, str):
        cell = re.split("[|\n]" if "|" in cell else "[;\n]" if ";" in cell else "[,\n]", cell)
    parts = [part for part in (cell if isinstance(cell, list) else [cell]) if not is_blank(part)]
    if any(isinstance(part, dict | list) for part in parts):
        raise FrameError("A phrase or value must be text. Correct it.")
    return [check_phrase(str(part)) for part in parts if str(part).strip()]
