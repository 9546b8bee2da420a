"""Tables in one JSON document, in the shapes that scripts and pandas write."""

from collections.abc import Iterator
from typing import Any

from raf_core.errors import FormatError
from raf_core.formats.collector import Collector, Where, split_named
from raf_core.formats.tables.columns import may_be_label, usual_role
from raf_core.formats.tables.descriptions import read_description_json
from raf_core.formats.tables.labelling import is_pair, is_task, with_names
from raf_core.formats.tables.lists import read_lines
from raf_core.formats.tables.records import read_records
from raf_core.formats.text.json_documents import Place, member

_PHRASE_KEYS = ("examples", "utterances", "patterns", "samples", "phrases")
_NAME_KEYS = ("intent", "name", "tag", "label")


def is_table(root: Any) -> bool:
    """Whether a document that was found in a folder has rows, rather than being, say, a package's settings."""
    if isinstance(root, list):
        first = next(filter(None, root), None)
        return is_pair(first) or (isinstance(first, dict) and any(map(_may_hold_words, first.values())))
    if not isinstance(root, dict) or not root:
        return False
    lists = [value for value in root.values() if isinstance(value, list) and value and isinstance(value[0], dict)]
    if (
        is_task(root)
        or _is_viewer_page(root)
        or any(isinstance(it, list) and any(map(is_pair, it[:5])) for it in root.values())
    ):
        return True
    return _is_descriptions(root) or any(
        usual_role(key) == "text" for rows in (root, *(it[0] for it in lists)) for key in rows
    )


def _may_hold_words(value: Any) -> bool:
    return isinstance(value, dict | list) or (isinstance(value, str) and (" " in value or not value.isascii()))


def _is_viewer_page(root: dict[str, Any]) -> bool:
    """Whether it is what the Hugging Face dataset viewer's API returns."""
    return isinstance(root.get("features"), list) and isinstance(root.get("rows"), list)


def _is_descriptions(root: dict[str, Any]) -> bool:
    return all(key.startswith(("IN:", "SL:")) and isinstance(value, str) for key, value in root.items())


def read_json(out: Collector) -> None:
    root = out.source.json.root
    if isinstance(root, list):
        _read_list(out, (), root, None)
    elif not isinstance(root, dict) or not root:
        raise FormatError("It holds no list of examples. Check that the export is complete.")
    elif _is_descriptions(root):
        read_description_json(out)
    elif _is_viewer_page(root):
        features = {member(feature, "name", str): feature.get("type") for feature in root["features"]}
        rows = ((place, member(row, "row", dict)) for place, row in out.source.json.items("rows"))
        read_records(out, with_names(rows, features))
    elif is_task(root) or "paragraphs" in root:
        read_records(out, [((), root)])
    elif _is_by_column(root, out):
        read_records(out, _rows_of_columns(root))
    elif isinstance(root.get("columns"), list) and isinstance(root.get("data"), list):
        names = [str(name) for name in root["columns"]]
        read_records(out, ((place, _named(names, row)) for place, row in out.source.json.items("data")))
    elif any(usual_role(key) == "text" and isinstance(value, str) for key, value in root.items()):
        read_records(out, [((), root)])
    else:
        _read_lists(out, root)


def _named(names: list[str], row: Any) -> Any:
    return dict(zip(names, row, strict=False)) if isinstance(row, list) else row


def _is_by_column(root: dict[str, Any], out: Collector) -> bool:
    """``{"text": […], "intent": […]}``, or the same with objects by row number."""
    texts = [value for key, value in root.items() if usual_role(key) == "text" or key == out.columns.get("text")]
    labels = [key for key in root if usual_role(key) in ("intent", "frame") or key in out.columns.values()]
    if not texts or not all(isinstance(column, type(texts[0])) for column in root.values()):
        return False
    return (
        isinstance(texts[0], dict | list)
        and bool(labels)
        and len(root) > 1
        and not any(isinstance(cell, dict) for cell in (texts[0].values() if isinstance(texts[0], dict) else texts[0]))
    )


def _rows_of_columns(root: dict[str, Any]) -> Iterator[tuple[Where, Any]]:
    import pandas

    try:
        table = pandas.DataFrame(root, dtype=object)
    except ValueError:
        raise FormatError("Its columns differ in length, so rows cannot be told. Export it again.") from None
    return (((table.columns[0], index), row) for index, row in table.to_dict("index").items())


def _read_lists(out: Collector, root: dict[str, Any]) -> None:
    """An object around one list of rows, or with a list for each split or intent."""
    lists = {key: rows for key, rows in root.items() if isinstance(rows, list) and rows}
    by_split = any(map(split_named, lists))
    of_texts = [key for key, rows in lists.items() if isinstance(rows[0], str)]
    by_intent = lists and len(of_texts) == len(lists) and not by_split
    if by_intent := by_intent and (len(lists) > 1 or not _is_wrapper(of_texts[0])):
        rows = (((key, at), {"text": text, "intent": key}) for key in lists for at, text in enumerate(lists[key]))
        read_records(out, rows)
        read = list(lists)
    else:
        tables = [key for key in lists if key not in of_texts] or of_texts
        likely = [key for key in tables if _is_wrapper(key) or is_table({key: lists[key]})]
        read = [key for key in lists if split_named(key)] or likely or tables
        if not read or (len(read) > 1 and not by_split):
            raise FormatError(
                f"It has several lists of rows ({', '.join(read[:10])}). Save the examples as a file of their own."
                if read
                else "It is JSON, but holds no list of examples. Check that it is the right file."
            )
        for key in read:
            _read_list(out, (key,), lists[key], split_named(key))
    others = [key for key in root if key not in read and root[key]]
    listed = ", ".join(repr(key[:40]) for key in others[:12]) + ("…" if others[12:] else "")
    is_guess = by_intent or not any(example.frame for example in out.contents.examples)
    if is_guess and not out.columns and any(may_be_label(key, root[key]) for key in others):
        raise FormatError(
            f"It is JSON in no known format: {read[0][:40]!r} lists texts, but it is not clear what {listed} "
            "say of them. Save the examples as a table with the columns text and intent."
        )
    if others:
        out.note(f"These parts were left out: {listed}.")


def _is_wrapper(key: str) -> bool:
    return usual_role(key) == "text" or key in ("data", "rows", "records", "items", "texts", "queries")


def _read_list(out: Collector, place: Place, rows: list[Any], split: str | None) -> None:
    items = out.source.json.items(*place)
    if rows and all(isinstance(row, str) for row in rows):
        read_lines(out, items, split)
    elif rows and isinstance(rows[0], list) and not is_pair(rows[0]):
        names = [str(number) for number in range(1, len(rows[0]) + 1)]
        if any(isinstance(cell, str) and usual_role(cell) == "text" for cell in rows[0]):
            names = [str(cell) for cell in next(items)[1]]
        read_records(out, ((at, _named(names, row)) for at, row in items), split=split)
    elif rows and (keys := _grouping(rows[0])) and not out.columns:
        read_records(out, _ungrouped(items, *keys), split=split)
    else:
        read_records(out, items, split=split)


def _grouping(row: Any) -> tuple[str, str] | None:
    """The keys of a row such as ``{"intent": "greet", "examples": ["hi", "hello"]}``."""
    if not isinstance(row, dict) or "text" in row:
        return None
    names = [key for key in _NAME_KEYS if isinstance(row.get(key), str)]
    phrases = [key for key in _PHRASE_KEYS if isinstance(row.get(key), list)]
    return (names[0], phrases[0]) if names and phrases else None


def _ungrouped(items: Iterator[tuple[Place, Any]], name: str, phrases: str) -> Iterator[tuple[Where, Any]]:
    for place, row in items:
        if not isinstance(row, dict) or not isinstance(row.get(phrases), list):
            yield place, row
            continue
        shared = {"intent" if key == name else key: value for key, value in row.items() if key != phrases}
        for at, phrase in enumerate(row[phrases]):
            yield (*place, phrases, at), shared | (phrase if isinstance(phrase, dict) else {"text": phrase})
