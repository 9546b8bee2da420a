"""One slot's phrases: a plain list, a table from a database or a spreadsheet, or JSON."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from raf_core.data.slots import check_phrase
from raf_core.errors import FormatError, FrameError
from raf_core.formats.annotations.spans import bare_name, slot_label
from raf_core.formats.catalogs import Entity
from raf_core.formats.collector import Collector, Where
from raf_core.formats.contents import ColumnsError, Table
from raf_core.formats.tables.columns import SAMPLE_ROWS, find_column, plain_name, shown_rows
from raf_core.formats.tables.grids import column_names
from raf_core.formats.tables.spreadsheets import read_sheets
from raf_core.formats.text.decoding import filled_lines
from raf_core.formats.text.delimited import Row, find_separator, split_rows, unguarded
from raf_core.formats.text.json_documents import is_blank, json_lines, parse_json

# Best first, as ``plain_name`` spells them.
_PHRASE_NAMES = ("phrase", "synonym", "alias", "name", "title", "text", "label", "words")
_LIST_NAMES = ("phrases", "synonyms", "aliases")
_VALUE_NAMES = ("canonical", "canonicalvalue", "canonicalform", "value", "values", "code", "sku", "key", "id")
_Records = list[tuple[Where, Any]]


def read_value_list(out: Collector, slot: str) -> None:
    if unknown := out.columns.keys() - {"phrase", "value"}:
        raise FormatError(f"A column cannot be read as {min(unknown)!r}. Use phrase or value.")
    source, out.format = out.source, "values"
    if source.data.startswith(b"PK\x03\x04"):
        sheets = read_sheets(source.data)
        own = [sheet for sheet in sheets if plain_name(sheet[0]) == plain_name(bare_name(slot))]
        for title, rows, _ in (own or sheets)[:1]:
            _read_grid(out, slot, rows, is_table=True)
            if sheets[1:]:
                out.note(f"Only the sheet {title!r} was read.")
    elif source.suffix in (".json", ".jsonl", ".ndjson"):
        records = list(_json_records(out))
        _read_records(out, slot, records, list({key: None for _, row in records for key in row}))
    elif source.suffix in (".csv", ".tsv", ".psv"):
        separator = find_separator(source.text, source.suffix, lambda cells: _known(cells, slot)) or "\x1f"
        _read_grid(out, slot, split_rows(source.text, separator), is_table=source.suffix != ".tsv")
    else:
        _read_grid(out, slot, ((line, text.split("\t")) for line, text in filled_lines(source.text)), is_table=False)


def _known(cells: list[str], slot: str) -> int:
    """How many of the cells are usual headings."""
    usual = {*_PHRASE_NAMES, *_LIST_NAMES, *_VALUE_NAMES, "slot", plain_name(bare_name(slot))} - {""}
    return len(usual & set(map(plain_name, cells)))


def _read_grid(out: Collector, slot: str, lines: Iterable[Row], *, is_table: bool) -> None:
    rows = list(lines)
    while rows and isinstance(top := rows[0][1], list) and top[0].startswith("# ") and not any(top[1:]):
        out.note("A comment was passed over.", where=rows.pop(0)[0])
    whole = [(at, cells) for at, (_, cells) in enumerate(rows[:SAMPLE_ROWS]) if isinstance(cells, list)]
    asked = {plain_name(name) for name in out.columns.values() if name and not name.isdecimal()}
    headers = [
        (at, cells) for at, cells in whole[:10] if _known(cells, slot) > 1 or asked & set(map(plain_name, cells))
    ]
    # In a plain list, a first line such as "name" may be a phrase.
    headers += [
        (at, cells) for at, cells in whole[:1] if _known(cells, slot) and (is_table or plain_name(cells[0]) == "phrase")
    ]
    if headers:
        at, header = headers[0]
        out.note(f"Line {rows[at][0]} was taken as the header.")
        rows, names = rows[at + 1 :], column_names(header)
    else:
        width = max((place for _, cells in whole for place, cell in enumerate(cells, 1) if cell.strip()), default=1)
        names = [str(number) for number in range(1, (max(width, 2) if is_table or out.columns else 2) + 1)]

    def record(cells: list[str] | FrameError) -> dict[str, str] | FrameError:
        if isinstance(cells, FrameError):
            return cells
        if any(map(str.strip, cells[len(names) :])):
            return FrameError(
                f"The row has {len(cells)} cells, where {len(names)} are expected. Remove what is too much."
            )
        return dict(zip(names, map(unguarded, cells), strict=False))

    _read_records(out, slot, [(line, record(cells)) for line, cells in rows], names)


def _json_records(out: Collector) -> Iterator[tuple[Where, dict[str, Any]]]:
    """A list of phrases or of objects, or an object from phrase to value or from value to its phrases."""
    items: Iterable[tuple[Where, Any]]
    if out.source.suffix != ".json":
        items = ((line, parse_json(text, f"Line {line}")) for line, text in json_lines(out.source.text))
    elif isinstance(root := out.source.json.root, dict):
        items = (
            ((key,), {"value": key, "synonyms": it} if isinstance(it, list) else {"phrase": key, "value": it})
            for key, it in root.items()
        )
    else:
        items = out.source.json.items()
    return ((where, item if isinstance(item, dict) else {"phrase": item}) for where, item in items)


def _choose(out: Collector, slot: str, names: list[str], sample: list[Any]) -> tuple[list[str], str | None]:
    """The columns of phrases, and that of canonical values."""
    plain = {plain_name(name): name for name in reversed(names)}
    own = plain.get(plain_name(bare_name(slot)) or "phrase")
    phrases = [name for name in (plain.get("phrase"), own, *map(plain.get, _PHRASE_NAMES)) if name][:1]
    phrases += [
        plain[name] for name in ("synonym", "alias", *_LIST_NAMES) if name in plain and plain[name] not in phrases
    ]
    value = next((plain[name] for name in _VALUE_NAMES if name in plain and plain[name] not in phrases), None)
    if names == ["1", "2"]:
        phrases, value = ["1"], "2"
    given = {role: find_column(name, names, sample) if name else "" for role, name in out.columns.items()}
    if given.get("phrase"):
        phrases, value = [str(given["phrase"])], None
    value = given.get("value", value) or None
    mapping = {role: name for role, name in (("phrase", next(iter(phrases), value)), ("value", value)) if name}
    missing = [out.columns[role] for role, name in given.items() if name is None]
    out.tables.append(table := Table(out.source.name, tuple(names), mapping, shown_rows(names, sample)))
    if missing or not mapping:
        problem = f"It has no column {missing[0]!r}." if missing else "It is not clear which column holds the phrases."
        raise ColumnsError(
            f"{problem} Its columns are {', '.join(repr(name[:40]) for name in names[:20])}. Choose which holds the "
            "phrases, and which their canonical values (--column phrase=NAME --column value=NAME).",
            table,
        )
    if not given and names[1:] and names != ["1", "2"]:
        source = " and ".join(map(repr, phrases)) or repr(value)
        out.note(f"The phrases are from {source}" + (f", and their values from {value!r}." if value else "."))
    return phrases, value


def _read_records(out: Collector, slot: str, records: _Records, names: list[str]) -> None:
    if not records:
        return
    phrase_columns, value_column = _choose(
        out, slot, names, [row for _, row in records[:SAMPLE_ROWS] if isinstance(row, dict)]
    )
    slot_column = next((name for name in names if plain_name(name) == "slot"), None)
    # Beside a column of nothing but synonyms, the value is the usual word for the thing.
    value_is_said = all(plain_name(name) in ("synonym", "alias", "synonyms", "aliases") for name in phrase_columns)
    pairs: list[tuple[str, str]] = []

    def read(row: dict[str, Any]) -> None:
        if slot_column and slot_label(str(row.get(slot_column))) != slot:
            out.note("The rows of other slots were passed over.")
            return
        value = _cell(row.get(value_column or ""))[:1]
        phrases = [it for name in phrase_columns for it in _cell(row.get(name), plain_name(name) in _LIST_NAMES)]
        if not (phrases := (value if value_is_said else []) + phrases):
            raise FrameError("The row has no phrase. Give it one.")
        pairs.extend([(phrase, (value or phrases)[0]) for phrase in phrases])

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
