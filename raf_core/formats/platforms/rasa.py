"""Reading Rasa's NLU data: YAML, and the older JSON and Markdown.

All three keep synonyms, regexes and lookups as items shaped like YAML's: ``{"lookup": NAME, "examples": […]}``.
Other parts of a YAML file, such as responses, are kept as ``{"section": KEY, "content": …}``.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from raf_core.errors import FormatError, FrameError
from raf_core.formats.annotations.markup import read_markup
from raf_core.formats.annotations.spans import nest, slots_from_json
from raf_core.formats.collector import Collector
from raf_core.formats.contents import NotData
from raf_core.formats.text.decoding import filled_lines
from raf_core.formats.text.json_documents import member
from raf_core.formats.text.yaml_documents import Scalar, as_data, load_yaml

KINDS = ("intent", "synonym", "regex", "lookup")
INTENT_METADATA = "intent_metadata"
"""The key in an example's ``meta`` for the metadata that its whole intent had."""
BARE_METADATA = "example_metadata"
"""The key in an example's ``meta`` for metadata that was not a mapping."""
OFFSETS = "raf_slots"
"""The key in an example's metadata for slots that markup cannot spell. The text is then taken literally."""

MARKDOWN_HEADING = re.compile(r"(?mi)^[ \t]*##[ \t]*(intent|synonym|regex|lookup)[ \t]*:(.*)$")
_KEPT = "Synonyms, regexes and lookups are not used in training. They are kept for export."


def read_rasa(out: Collector) -> None:
    text = out.source.text
    if out.source.suffix == ".json" or (text.lstrip().startswith("{") and out.source.suffix not in (".yml", ".yaml")):
        _read_json(out)
    elif out.source.suffix == ".md" or (out.source.suffix not in (".yml", ".yaml") and MARKDOWN_HEADING.search(text)):
        _read_markdown(out)
    else:
        _read_yaml(out)
    if any("examples" in item and "intent" not in item for _, _, item in out.contents.extras):
        out.note(_KEPT)


def _read_yaml(out: Collector) -> None:
    documents = [document for document in load_yaml(out.source.text) if isinstance(document, dict)]
    if not any(isinstance(document.get("nlu"), list) for document in documents):
        if out.source.named:
            raise FormatError(
                "It has no list under the key nlu, where Rasa keeps examples. Name the project's nlu.yml."
            )
        raise NotData("it is YAML without examples under the key nlu")
    for document in documents:
        for key, content in document.items():
            if key == "nlu" and isinstance(content, list):
                out.each(((_line_of(item), item) for item in content), partial(_read_item, out))
            elif key != "version" and content:
                out.keep("rasa", {"section": str(key), "content": as_data(content)})
                out.note(f"The section {str(key)!r} is not used in training. It is kept for export.")
    if re.search(r"(?m)^[ \t]*#", out.source.text):
        out.note("Comments are not kept.")


def _line_of(node: Any) -> int | None:
    while isinstance(node, list) and node:
        node = node[0]
    return getattr(node, "line", None)


def _read_item(out: Collector, item: Any) -> None:
    kind = next((kind for kind in KINDS if kind in item), None) if isinstance(item, dict) else None
    if kind is None or not isinstance(item[kind], str) or not item[kind].strip():
        raise FrameError(
            "An item under nlu must name an intent, a synonym, a regex or a lookup. Check its indentation."
        )
    name, entries = str(item[kind]), list(_entries(item.get("examples")))
    others = {str(key): as_data(value) for key, value in item.items() if key not in (kind, "examples")}
    if kind != "intent" or not entries:
        examples: list[Any] = []
        out.each(entries, lambda entry: examples.append(_kept_entry(entry)))
        out.keep("rasa", {kind: name, **others, "examples": examples})
        if kind == "intent":
            out.note(
                f"The intent {name!r} has no examples. It is kept for export.", kind="empty intent", where=item.line
            )
        return
    shared = others.pop("metadata", None)
    _note_unknown(out, others)
    out.each(entries, partial(_read_example, out, name, shared))


def _entries(examples: Any) -> Iterator[tuple[int | None, Any]]:
    """Each example with its line: its text, its mapping, or the reason why it is neither."""
    if isinstance(examples, list):
        yield from ((_line_of(entry), entry) for entry in examples)
    elif isinstance(examples, Scalar) and (examples.style == "|" or examples.style in "'\""):
        for offset, line in filled_lines(examples):
            line, number = line.strip(), examples.line + offset * (examples.style == "|")
            if line.startswith("-"):
                yield number, line[1:].strip()
            elif not line.startswith("#") and (examples.style or as_data(examples) is not None):
                yield number, FrameError(f"The line {line[:40]!r} does not start with a dash. Write - before it.")
    elif examples:
        yield _line_of(examples), FrameError("Write examples: | and then an example a line, each behind a dash.")


def _text_of(entry: Any) -> str:
    text = entry.get("text") if isinstance(entry, dict) else entry
    if not isinstance(text, str):
        raise FrameError("YAML does not read this example as text. Write examples: | above the list, or quote it.")
    # Spaces inside quotes are meant; those around a block are layout.
    return str(text) if getattr(text, "style", "") in ("'", '"') else text.strip()


def _kept_entry(entry: Any) -> Any:
    text = _text_of(entry)
    return {**as_data(entry), "text": text} if isinstance(entry, dict) and len(entry) > 1 else text


def _read_example(out: Collector, intent: str, shared: Any, entry: Any) -> None:
    marked, meta = _text_of(entry), {}
    if isinstance(entry, dict):
        meta = _as_meta(as_data(entry.get("metadata")))
        _note_unknown(out, entry.keys() - {"text", "metadata"})
    if shared is not None:
        meta[INTENT_METADATA] = shared
    if isinstance(meta.get(OFFSETS), list):
        text, slots = marked, slots_from_json(marked, meta.pop(OFFSETS), None)
    else:
        text, slots = read_markup(marked)
    out.add(text, nest(text, intent, slots), meta=meta)


def _as_meta(metadata: Any) -> dict[str, Any]:
    return dict(metadata) if isinstance(metadata, dict) else {} if metadata is None else {BARE_METADATA: metadata}


def _note_unknown(out: Collector, keys: Any) -> None:
    for key in sorted(keys):
        out.note(f"The key {str(key)[:40]!r} was left out.")


def _read_json(out: Collector) -> None:
    document = out.source.json
    if not isinstance(document.root, dict) or not isinstance(document.root.get("rasa_nlu_data"), dict):
        raise FormatError('It has no "rasa_nlu_data", where Rasa keeps examples. Check the format.')

    def example(record: Any) -> None:
        text = member(record, "text", str)
        slots = slots_from_json(text, member(record, "entities", list, []), out.note)
        out.add(text, nest(text, member(record, "intent", str, None), slots), meta=_as_meta(record.get("metadata")))
        _note_unknown(out, record.keys() - {"text", "intent", "entities", "metadata"})

    def definition(kind: str, name_key: str, values_key: str, record: Any) -> None:
        name, values = member(record, name_key, str), record.get(values_key) or []
        if kind == "lookup" and isinstance(values, str):
            out.note(_lookup_file(name, values))
            values = []
        out.keep("rasa", {kind: name, "examples": values if isinstance(values, list) else [values]})

    readers: dict[str, Callable[[Any], None]] = {
        **dict.fromkeys(("common_examples", "intent_examples", "entity_examples"), example),
        "entity_synonyms": partial(definition, "synonym", "value", "synonyms"),
        "regex_features": partial(definition, "regex", "name", "pattern"),
        "lookup_tables": partial(definition, "lookup", "name", "elements"),
    }
    for key, read in readers.items():
        out.each(document.items("rasa_nlu_data", key), read)
    _note_unknown(out, document.root["rasa_nlu_data"].keys() - readers.keys())


def _lookup_file(name: str, path: str) -> str:
    return f"The values of the lookup {name!r} are in another file, {path[:80]}, and were left out."


def _read_markdown(out: Collector) -> None:
    text, comments = re.subn(r"(?s)<!--.*?(?:-->|\Z)", lambda comment: "\n" * comment[0].count("\n"), out.source.text)
    kind = name = ""
    items: list[dict[str, Any]] = []

    def read(line: str) -> None:
        nonlocal kind, name
        line = line.strip()
        if heading := MARKDOWN_HEADING.match(line):
            kind, name = heading[1].lower(), heading[2].strip()
            if kind != "intent":
                items.append({kind: name, "examples": []})
        elif re.match(r"##\s*\w+\s*:", line):
            kind = ""
            raise FrameError(f"The heading {line[:40]!r} is not an intent, a synonym, a regex or a lookup. Correct it.")
        elif line[0] not in "-*+":
            if kind == "intent" and not line.startswith("#"):
                raise FrameError(f"The line {line[:40]!r} does not start with a dash. Write - before it.")
            is_file = kind == "lookup" and not line.startswith("#")
            out.note(_lookup_file(name, line) if is_file else "A line that is not in a list was passed over.")
        elif not kind or not name:
            raise FrameError("The example stands under no heading such as ## intent:greet. Add one above it.")
        elif kind == "intent":
            _read_example(out, name, None, line[1:])
        else:
            items[-1]["examples"].append(line[1:].strip())

    out.each(filled_lines(text), read)
    for item in items:
        out.keep("rasa", item)
    if comments:
        out.note("Comments are not kept.")
