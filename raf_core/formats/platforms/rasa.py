"""Reading Rasa's NLU data: YAML, and the older JSON and Markdown.

All three keep synonyms, regexes and lookups as items shaped like YAML's: ``{"lookup": NAME, "examples": […]}``,
which ``definitions`` turns into slots' values.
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
from raf_core.formats.platforms.definitions import take_marked_values
from raf_core.formats.text.decoding import filled_lines
from raf_core.formats.text.json_documents import member
from raf_core.formats.text.yaml_documents import UNPRINTABLE, Scalar, as_data, load_yaml

KINDS = ("intent", "synonym", "regex", "lookup")
INTENT_METADATA = "intent_metadata"
"""The key in an example's ``meta`` for the metadata that its whole intent had."""
BARE_METADATA = "example_metadata"
"""The key in an example's ``meta`` for metadata that was not a mapping."""
OFFSETS = "raf_slots"
"""The key in an example's metadata for slots that Rasa's markup cannot spell."""
EXACT_TEXT = "raf_text"
"""The key beside it for the utterance with its square brackets. Without it, the example's text is taken literally."""
ROUND_BRACKETS = str.maketrans("[]", "()")

NOT_ASCII = "# Rasa takes \\u for an escape in a file that is all ASCII, hence this é.\n"

MARKDOWN_HEADING = re.compile(r"(?mi)^[ \t]*##[ \t]*(intent|synonym|regex|lookup)[ \t]*:(.*)$")
HAS_NLU = re.compile(r"""(?m)^[^#\n]*\bnlu["']?\s*:|^ *- (synonym|lookup):""")
NO_NLU = "it is YAML with no list under the key nlu, where Rasa keeps examples"
_ESCAPES = re.compile(r"\\\\|(?:\\u[0-9a-fA-F]{4}|\\U[0-9a-fA-F]{8})+")


def read_rasa(out: Collector) -> None:
    text = out.source.text
    if out.source.suffix == ".json" or (text.lstrip().startswith("{") and out.source.suffix not in (".yml", ".yaml")):
        _read_json(out)
    elif out.source.suffix == ".md" or (out.source.suffix not in (".yml", ".yaml") and MARKDOWN_HEADING.search(text)):
        _read_markdown(out)
    else:
        _read_yaml(out)
    take_marked_values(out.catalogs, out.contents.examples)


def _unescaped(text: str) -> str:
    """Rasa reads ``\\u00e9`` as é anywhere in a YAML file that is all ASCII."""

    def spelled(escapes: re.Match[str]) -> str:
        try:
            chars = escapes[0].encode().decode("raw_unicode_escape").encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeError:
            return escapes[0]
        # These would break the YAML around them, whose own quotes then give them their meaning.
        return escapes[0] if UNPRINTABLE.search(chars) or re.search(r"[\t\"'\\\]}]", chars) else chars

    return _ESCAPES.sub(spelled, text) if text.isascii() else text


def _read_yaml(out: Collector) -> None:
    text = _unescaped(out.source.text) if HAS_NLU.search(out.source.text) else ""
    # Synonyms and lookups are often kept as a bare list.
    documents = [{"nlu": it} if isinstance(it, list) else it for it in load_yaml(text) if isinstance(it, dict | list)]
    if not any(isinstance(document.get("nlu"), list) for document in documents):
        raise NotData(NO_NLU)
    for document in documents:
        for key, content in document.items():
            if key == "nlu" and isinstance(content, list):
                out.each(((_line_of(item), item) for item in content), partial(_read_item, out))
            elif key != "version" and content:
                out.keep("rasa", {"section": str(key), "content": as_data(content)})
    if re.search(r"(?m)^[ \t]*#", text.removeprefix(NOT_ASCII)):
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
    exact, offsets = meta.pop(EXACT_TEXT, None), meta.pop(OFFSETS) if isinstance(meta.get(OFFSETS), list) else None
    text, slots = (marked, []) if offsets is not None and exact is None else read_markup(marked)
    # Once the example has been edited, its metadata is out of date.
    if isinstance(exact, str) and exact.translate(ROUND_BRACKETS) == text:
        text = exact
    if offsets is not None and exact in (None, text):
        slots = slots_from_json(text, offsets, None)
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
        elif re.match(r"##(?!#)", line):
            kind = "other"
            out.note(
                f"The section {line.lstrip('# ')[:40]!r} is no intent, synonym, regex or lookup, and was left out."
            )
        elif kind == "other":
            return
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
