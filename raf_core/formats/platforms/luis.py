"""LUIS apps and batch files, and those of its successor, Azure's conversational language understanding (CLU).

Both count UTF-16 units. LUIS gives the last one of a span, and CLU its length.
"""

from collections.abc import Iterator
from typing import Any

from raf_core.data.frames import Frame, too_deep
from raf_core.data.limits import MAX_FRAME_DEPTH
from raf_core.errors import FormatError, FrameError
from raf_core.formats.annotations.spans import from_utf16, nest, slot_label
from raf_core.formats.annotations.tags import token_span
from raf_core.formats.collector import Collector
from raf_core.formats.platforms.luis_definitions import NONE_INTENT
from raf_core.formats.text.json_documents import member


def azure_format(root: Any) -> str | None:
    """``luis`` or ``clu`` if the document is a project of theirs, or a list of their utterances."""
    if isinstance(root, dict):
        if "luis_schema_version" in root:
            return "luis"
        if isinstance(assets := root.get("assets"), dict) and ("projectFileVersion" in root or "utterances" in assets):
            return "clu"
        root = root.get("utterances")
    for row in root if isinstance(root, list) else ():
        if isinstance(row, dict) and row.keys() & {"entityLabels", "intentLabel"}:
            return "luis"
        entities = row.get("entities") if isinstance(row, dict) else None
        if isinstance(entities, list) and entities and isinstance(entities[0], dict):
            return "luis" if "startPos" in entities[0] else "clu" if "offset" in entities[0] else None
    return None


def read_luis(out: Collector) -> None:
    document = out.source.json

    def read(utterance: Any) -> None:
        text = member(utterance, "text", str)
        entities = member(utterance, _key(utterance, "entities", "entityLabels"), list, [])
        slots = list(_luis_slots(utterance, entities, 1))
        intent = member(utterance, _key(utterance, "intent", "intentName", "intentLabel"), str, None)
        out.add(text, nest(text, intent, slots))

    if isinstance(document.root, list):
        out.each(document.items(), read)
    else:
        out.each(document.items("utterances"), read)
        _keep_definitions(out, document.root)
    _mark_none(out)


def _key(record: Any, *keys: str) -> str:
    """An app's export, and the authoring API's requests and replies, each have their own names."""
    return next((key for key in keys if isinstance(record, dict) and key in record), keys[0])


def _mark_none(out: Collector) -> None:
    if any(example.frame and example.frame.label == NONE_INTENT for example in out.contents.examples):
        out.contents.off_topic.append(NONE_INTENT)


def _luis_slots(utterance: dict[str, Any], entities: list[Any], depth: int) -> Iterator[Frame]:
    """Parents come before their children, which is how slots over the same words nest."""
    if entities and depth > MAX_FRAME_DEPTH:
        raise too_deep()
    for entity in entities:
        start = _key(entity, "startPos", "startCharIndex", "startTokenIndex")
        first, last = member(entity, start, int), member(entity, start.replace("start", "end"), int)
        if start == "startTokenIndex":
            span = token_span(utterance["text"], member(utterance, "tokenizedText", list), first, last)
        else:
            span = from_utf16(utterance["text"], first, last + 1)
        name = member(entity, _key(entity, "entity", "entityName"), str)
        yield Frame(slot_label(name, member(entity, "role", str, None)), (), *span)
        yield from _luis_slots(utterance, member(entity, "children", list, []), depth + 1)


def read_clu(out: Collector) -> None:
    document, root = out.source.json, out.source.json.root
    unit = root.get("stringIndexType", "Utf16CodeUnit") if isinstance(root, dict) else "Utf16CodeUnit"
    if unit not in ("Utf16CodeUnit", "UnicodeCodePoint"):
        raise FormatError(f"Its offsets count {str(unit)[:40]}. Export it with the stringIndexType Utf16CodeUnit.")

    def read(utterance: Any) -> None:
        text, slots = member(utterance, "text", str), []
        for entity in member(utterance, "entities", list, []):
            start, length = member(entity, "offset", int), member(entity, "length", int)
            if length < 0:
                raise FrameError(f"An entity has the length {length}. Correct it.")
            span = from_utf16(text, start, start + length) if unit == "Utf16CodeUnit" else (start, start + length)
            slots.append(Frame(slot_label(member(entity, "category", str)), (), *span))
        language = member(utterance, "language", str, None)
        out.add(
            text,
            nest(text, member(utterance, "intent", str, None), slots),
            split=member(utterance, "dataset", str, None),
            meta={"language": language} if language else None,
        )

    place = (
        ()
        if isinstance(root, list)
        else ("assets", "utterances")
        if member(root, "assets", dict, None)
        else ("utterances",)
    )
    out.each(document.items(*place), read)
    if "assets" in place:
        _keep_definitions(out, root["assets"])
    _mark_none(out)


def _keep_definitions(out: Collector, project: dict[str, Any]) -> None:
    lists = {key: value for key, value in project.items() if key != "utterances" and isinstance(value, list) and value}
    for key, value in lists.items():
        out.keep(out.format, {key: value})
