"""Examples from the rows of any table, whether they came as cells or as JSON objects."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

from raf_core.data.alignment import align
from raf_core.data.examples import check_text
from raf_core.data.expectations import CONTEXT_KEYS, Expectation, typed_names
from raf_core.data.frames import Frame, too_large
from raf_core.data.limits import MAX_FRAME_NODES
from raf_core.errors import FrameError
from raf_core.formats.annotations.markup import has_markup, read_annotation, read_markup
from raf_core.formats.annotations.spans import NO_INTENT, intent_label, nest, respaced, slot_label, slots_from_json
from raf_core.formats.annotations.tags import TAG, join_tokens, slots_from_tags
from raf_core.formats.collector import Collector, Where
from raf_core.formats.tables.cells import in_brackets, is_frame
from raf_core.formats.tables.columns import SAMPLE_ROWS, cell_at, choose_columns, plain_name, usual_role
from raf_core.formats.tables.labelling import flattened
from raf_core.formats.text.json_documents import json_text, parse_json

_PATH_DEPTH = 5
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")
_LIST_OF_TEXTS = re.compile(rf"\[(?:(?:{_QUOTED.pattern})[,\s]*+)++\]")
_WHOLE_NUMBER = re.compile(r"(\d{1,12}|\d{1,3}(?:[,' \xa0\u202f]\d{3}){1,3})(?:[.,]00?)?")


def read_records(
    out: Collector, rows: Iterable[tuple[Where, Any]], names: list[str] | None = None, split: str | None = None
) -> dict[str, str]:
    """Read a table's rows, and return the column that was taken for each role.

    A row is a mapping, or the ``FrameError`` that reading it gave. JSON objects have no header to give ``names``.
    """
    # Columns that were asked for are paths into the records as they stand.
    as_they_are = names is not None or any("." in str(column) for column in out.columns.values())
    rows = iter(rows) if as_they_are else flattened(out, rows)
    first = list(islice(rows, SAMPLE_ROWS))
    sample = [row for _, row in first if isinstance(row, dict)]
    from_json = names is None
    if names is None:
        names = list(dict.fromkeys(path for row in sample for path in _paths(row)))
    mapping = choose_columns(out, names, sample) if sample or not from_json else {"text": "text"}
    unused = dict.fromkeys(name for name in names if name not in mapping.values())
    left_out: dict[str, None] = {}
    known = {*names, *(name.partition(".")[0] for name in names)}

    def read(row: Any) -> None:
        if not isinstance(row, dict):
            raise FrameError(f'Expected an object such as {{"text": …}}, but found {json_text(row)[:40]}.')
        if from_json and not known.issuperset(row):
            for key in [key for key in row if key not in known]:
                known.add(key)
                role = usual_role(key)
                if not role or role in out.columns or mapping.setdefault(role, key) != key:
                    unused[key] = None
        # Beside a frame, "intents" are those that were open, and not the row's own.
        context = {key: cell_at(row, key) for key in CONTEXT_KEYS if key not in mapping.values() or "frame" in mapping}
        for name in [name for name in unused if (from_json or row.get(name)) and name not in context]:
            left_out[name] = unused.pop(name)
        cells = {role: cell_at(row, column) for role, column in mapping.items() if column not in context}
        cells |= {"context": _context(context)}
        _read_row(out, cells | {"tokens": row.get("tokens") or row.get("words")}, mapping, split)

    out.each(chain(first, rows), read)
    if left_out:
        listed = ", ".join(repr(name[:40]) for name in islice(left_out, 12)) + ("…" if len(left_out) > 12 else "")
        out.note(f"{'These columns were' if len(left_out) > 1 else 'This column was'} left out: {listed}.")
    return mapping


def _paths(record: Mapping[str, Any], depth: int = 1) -> Iterator[str]:
    for key, value in record.items():
        if isinstance(value, dict) and value and depth < _PATH_DEPTH and not is_frame(value) and not _is_whole(key):
            yield from (f"{key}.{path}" for path in _paths(value, depth + 1))
        else:
            yield key


def _is_whole(key: str) -> bool:
    return usual_role(key) in ("frame", "slots", "meta")


def _read_row(out: Collector, cells: dict[str, Any], mapping: dict[str, str], split: str | None) -> None:
    text: Any = cells["text"]
    is_tokens = isinstance(text, list) or plain_name(mapping["text"]) in ("tokens", "words")
    tokens = _tokens(text if is_tokens else cells["tokens"])
    if is_tokens and tokens is not None:
        text = join_tokens(" ".join(tokens))
    if text is None:
        raise FrameError(f'The row has no "{mapping["text"]}". Give it an utterance.')
    if not isinstance(text, str):
        raise FrameError(f'The "{mapping["text"]}" must be text, but is {json_text(text)[:40]}. Put it in quotes.')
    if check_text(text) != text.strip():
        out.note("The utterance begins or ends with a space. It is kept as it is.")
    intent, frame = _name(cells, "intent"), _frame(cells.get("frame"))
    if frame is None:
        if cells.get("slots") not in (None, "", [], {}):
            slots = _slots(out, text, tokens, cells["slots"])
        elif intent and "frame" not in cells and has_markup(text):
            out.note("Brackets such as [words](name) in the utterance were read as slots.")
            text, slots = read_markup(text)
        else:
            slots = []
        if slots and not intent and not mapping.keys() & {"intent", "frame"}:
            intent = NO_INTENT
            out.note(f"The file has spans but names no intents, so the intent is IN:{NO_INTENT}. Rename it.")
        frame = nest(text, intent, slots)
    if frame is None and _is_total(text, cells):
        out.note(f"The row {text!r} sums up the table, and was passed over.")
        return
    meta = _meta(cells.get("meta"), mapping)
    out.add(
        text,
        frame,
        split=_name(cells, "split") or split,
        domain=_name(cells, "domain"),
        count=_count(cells.get("count")),
        meta=cells["context"].into(meta) if cells["context"] else meta,
    )
    if intent and (root := out.contents.examples[-1].gold.label) != intent_label(intent):
        out.note(f"The intent {intent!r} is not the frame's, {root}. The frame was taken.", kind="other intent")


def _context(cells: Mapping[str, Any]) -> Expectation:
    slots, intents = (typed_names(_tokens(cells.get(key)) or cells.get(key), key) for key in CONTEXT_KEYS)
    return Expectation.of(map(slot_label, slots), map(intent_label, intents))


def _tokens(value: Any) -> list[str] | None:
    """The words in a list, or in a cell that spells one, with or without the commas that NumPy leaves out."""
    if isinstance(value, str) and _LIST_OF_TEXTS.fullmatch(value):
        value = _literal(f"[{', '.join(_QUOTED.findall(value))}]")
    return value if isinstance(value, list) and all(isinstance(token, str) for token in value) else None


def _is_total(text: str, cells: dict[str, Any]) -> bool:
    """Whether an unlabelled row is a spreadsheet's last line. An exported utterance always has a split."""
    labelled_table = "frame" in cells or "intent" in cells
    return labelled_table and not cells.get("split") and plain_name(text) in ("total", "totals", "grandtotal", "sum")


def _name(cells: dict[str, Any], role: str) -> str | None:
    value = cells.get(role)
    if isinstance(value, list) and len(value) < 2:
        value = value[0] if value else None
    if value is None or isinstance(value, str):
        return value.strip() or None if value else None
    if type(value) is int:
        return str(value)
    raise FrameError(f"The {role} must be one name, but is {json_text(value)[:40]}.")


def _frame(value: Any) -> Frame | str | None:
    if isinstance(value, str):
        if not value.lstrip().startswith("{"):
            return in_brackets(value) if value.strip() else None
        value = parse_json(value, "The frame")
    return None if value is None else Frame.from_dict(value)


def _slots(out: Collector, text: str, tokens: list[str] | None, value: Any) -> list[Frame]:
    if isinstance(value, str):
        if value.strip() in ("", text.strip()):
            return []
        if all(TAG.fullmatch(tag) for tag in value.split()):
            value = value.split()
        elif has_markup(value) or " : " in value.partition("[")[2].partition("]")[0].partition("{")[0]:
            spelled, slots = read_markup(value) if has_markup(value) else read_annotation(value)
            return respaced(slots, spelled, text)
        else:
            value = _tokens(value) or _literal(value)
    if isinstance(value, dict):
        return _slots_by_words(text, value)
    if not isinstance(value, list):
        raise FrameError(f"The slots must be a list of spans or of tags, but are {json_text(value)[:40]}.")
    if value and all(type(tag) is int for tag in value):
        raise FrameError(
            "The tags are numbers, and the file lacks their names. Export names, or the data set as Parquet."
        )
    if value and all(isinstance(tag, str) for tag in value):
        return slots_from_tags(text, tokens or text.split(), value)
    return slots_from_json(text, value, out.note)


def _literal(cell: str) -> Any:
    try:
        return parse_json(cell, "The list of slots")
    except FrameError as error:
        try:
            # pandas writes a list into a cell as Python spells it.
            return parse_json(json_text(ast.literal_eval(cell.strip()[:20_000])))
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            raise error from None


def _slots_by_words(text: str, words_by_slot: dict[str, Any]) -> list[Frame]:
    pairs = [
        (name, str(words))
        for name, value in words_by_slot.items()
        for words in (value if isinstance(value, list) else [value])
        if words not in (None, "")
    ]
    if len(pairs) >= MAX_FRAME_NODES:
        raise too_large()
    spans = align(text, [words for _, words in pairs], in_order=False)
    if spans is None:
        raise FrameError("The slots' words are not all in the utterance. Copy them from it exactly.")
    return [Frame(slot_label(name), (), *span) for (name, _), span in zip(pairs, spans, strict=True)]


def _count(value: Any) -> Any:
    if isinstance(value, str):
        if number := _WHOLE_NUMBER.fullmatch(value.strip()):
            return int(re.sub(r"\D", "", number[1]))
        if not re.fullmatch(r"\d(\.\d+)?[eE]\+?\d\d?", value.strip()):
            return value[:40] if value.strip() else 1
        value = float(value)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return 1 if value is None else value


def _meta(value: Any, mapping: dict[str, str]) -> Mapping[str, Any] | None:
    if isinstance(value, str) and value.lstrip().startswith("{"):
        value = parse_json(value, "The metadata")
    if value is None or isinstance(value, dict):
        return value
    return None if value == "" else {mapping["meta"]: value}
