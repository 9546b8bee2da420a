"""Wit.ai apps: ``utterances/utterances-N.json``, and a file for each entity, intent and trait.

Exports from before May 2020 have ``expressions.json``, wrap each file in ``data``, and give the intent as an entity.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from raf_core.data.frames import squeeze
from raf_core.formats.annotations.spans import NO_INTENT, nest, slot_label, slots_from_json
from raf_core.formats.collector import Collector
from raf_core.formats.platforms.conversion import keep_entity, object_beside, synonyms, texts_in
from raf_core.formats.sources import Source
from raf_core.formats.text.json_documents import member, parse_json


def is_wit(source: Source, root: Any) -> bool:
    body = root.get("utterances", root.get("data", root)) if isinstance(root, dict) else root
    if isinstance(body, list):
        is_old = source.filename.startswith("expressions") and body is not root
        rows = [row for row in body[:20] if isinstance(row, dict) and "text" in row]
        if any(is_old or isinstance(row.get("traits"), list) for row in rows):
            return True
    elif isinstance(body, dict) and "name" in body and ("lookups" in body or ("lang" in body and "version" in root)):
        return True
    app = (
        object_beside(source, "../app.json")
        if _folder(source) in ("utterances", "entities", "intents", "traits")
        else {}
    )
    return "version" in app and bool(app.keys() & {"lang", "zip-command"})


def _folder(source: Source) -> str:
    return PurePosixPath(source.path).parent.name


def read_wit(out: Collector) -> None:
    root = out.source.json.root
    out.names = [out.source.filename]  # An app called "test" is not a test set.
    place = [key for key in ("utterances", "data") if isinstance(root, dict) and key in root][:1]
    body = root[place[0]] if place else root
    if not isinstance(body, dict):
        out.each(out.source.json.items(*place), partial(_read_utterance, out))
    elif "lookups" in body and "trait" not in (lookups := texts_in(body, "lookups")) and body.get("name") != "intent":
        pairs = [
            pair
            for key, value, others in (("keywords", "keyword", "synonyms"), ("values", "value", "expressions"))
            for entry in member(body, key, list, [])
            for pair in synonyms(member(entry, value, str), texts_in(entry, others))
        ]
        keep_entity(out, member(body, "name", str), pairs, closed=lookups == ["keywords"])


def _read_utterance(out: Collector, utterance: Any) -> None:
    text, entities = member(utterance, "text", str), member(utterance, "entities", list, [])
    spanless = [entity for entity in entities if _is_trait(entity)]
    traits = {_name(trait): _value(trait) for trait in [*member(utterance, "traits", list, []), *spanless]}
    old = [_value(entity) for entity in entities if _name(entity) == "intent"]
    traits.pop("intent", None)
    named = utterance.get("intent")  # The API gives an object.
    intent = member(named, "name", str) if isinstance(named, dict) else member(utterance, "intent", str, None)
    intent = intent or next(iter(old), None)
    spans = list(_spans(out, text, entities, 0))
    slots = slots_from_json(text, spans, out.note)
    for slot, span in zip(slots, spans, strict=True):
        if span["text"] and squeeze(span["text"]).casefold() != squeeze(slot.text_in(text)).casefold():
            reason = f"The offsets of {slot.label} mark {slot.text_in(text)!r}, but its body is {span['text'][:40]!r}."
            out.note(f"{reason} The offsets were taken.", kind="other body")
    if not intent and slots:
        intent = NO_INTENT
        out.note(f"An utterance has entities but no intent, so its intent is IN:{NO_INTENT}. Rename it.")
    elif not intent:
        out.note("An utterance has no intent, so it is unlabelled. If it is out of scope, give it an off-topic intent.")
    if traits:
        out.note("Traits are not used in training, but are kept in their examples' metadata.", where=())
    out.add(text, nest(text, intent, slots), meta={"traits": traits} if traits else None)


def _is_trait(entity: Any) -> bool:
    """Old exports list traits among the entities, with no place in the text."""
    return member(entity, "start", int, None) is None and "body" not in entity


def _name(entity: Any) -> str:
    return str(member(entity, "entity", str, None) or member(entity, "trait", str, None) or member(entity, "name", str))


def _value(entity: dict[str, Any]) -> str:
    """Old exports spell a value as JSON inside the JSON."""
    value = str(entity.get("value", ""))
    return str(parse_json(value, "The value")) if value[:1] == value[-1:] == '"' else value


def _spans(out: Collector, text: str, entities: list[Any], parent_start: int) -> Iterator[dict[str, Any]]:
    """Parents before their children, whose offsets count from the parent's start unless their words say otherwise."""
    for entity in entities:
        if _is_trait(entity) or _name(entity) == "intent":
            continue
        start, end, words = member(entity, "start", int), member(entity, "end", int), member(entity, "body", str, None)
        if start < parent_start or text[start:end] != words:
            start, end = start + parent_start, end + parent_start
        name, _, role = _name(entity).partition(":")
        bare, role = name.removeprefix("wit$").removeprefix("wit/"), role or member(entity, "role", str, "")
        # Every entity has a role, which by default is its own name.
        label = slot_label(bare, None if role in (bare, name) else role)
        out.catalogs.bind(label, name)
        yield {"start": start, "end": end, "label": label, "text": words, "value": _value(entity) or None}
        children = member(entity, "entities", list, None) or member(entity, "subentities", list, [])
        yield from _spans(out, text, children, start)
