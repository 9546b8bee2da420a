"""Dialogflow ES agents: ``intents/NAME.json`` beside ``intents/NAME_usersays_LANGUAGE.json``, and entities."""

import re
from typing import Any

from raf_core.formats.annotations.spans import join_chunks, nest
from raf_core.formats.collector import Collector
from raf_core.formats.sources import Source
from raf_core.formats.text.json_documents import member

_PHRASES = re.compile(r"(.+)_usersays_([\w-]+)\.json", re.IGNORECASE)
_ENTRIES = re.compile(r".+_entries_[\w-]+\.json", re.IGNORECASE)


def is_dialogflow(source: Source, root: Any) -> bool:
    if isinstance(root, list):
        first = root[0] if root and isinstance(root[0], dict) else {}
        return bool(
            _PHRASES.fullmatch(source.filename) or (_ENTRIES.fullmatch(source.filename) and "synonyms" in first)
        )
    return (
        isinstance(root, dict) and "name" in root and (_is_intent(root) or "isEnum" in root or "isOverridable" in root)
    )


def _is_intent(root: dict[str, Any]) -> bool:
    return "userSays" in root or ("responses" in root and ("contexts" in root or "auto" in root))


def read_dialogflow(out: Collector) -> None:
    source, root = out.source, out.source.json.root
    # These files are named after intents, so "speed test" says nothing of the split.
    out.names = [source.archive]
    if isinstance(root, list) and not _ENTRIES.fullmatch(source.filename):
        named = _PHRASES.fullmatch(source.filename)
        stem = named[1] if named else source.filename.removesuffix(".json")
        _read_phrases(out, _intent_name(source, stem), (), {"language": named[2]} if named else None)
    elif isinstance(root, dict) and _is_intent(root):
        # Exports from before 2018 hold the phrases themselves.
        _read_phrases(out, member(root, "name", str), ("userSays",), None)
        out.note("Of an intent's definition only the name is read. Its responses, contexts and events were left out.")
    else:
        out.keep("dialogflow", {"file": source.filename, "content": root})
        out.note("Entities are not used in training. They are kept for a whole-domain export.")


def _intent_name(source: Source, stem: str) -> str:
    """The name in the intent's definition. The file's own has lost slashes and the like."""
    definition = source.neighbour(f"{stem}.json")
    root = definition.json.root if definition else None
    return root["name"] if isinstance(root, dict) and isinstance(root.get("name"), str) else stem


def _read_phrases(out: Collector, intent: str, place: tuple[str, ...], meta: dict[str, str] | None) -> None:
    def read(phrase: Any) -> None:
        text, slots = join_chunks(member(phrase, "data", list), _slot_name)
        if phrase.get("isTemplate") is True:
            out.note("A template, which names entities instead of giving words, was left out.")
        else:
            out.add(text, nest(text, intent, slots), meta=meta)

    out.each(out.source.json.items(*place), read)


def _slot_name(chunk: Any) -> str | None:
    entity = member(chunk, "meta", str, "")
    if entity == "@sys.ignore":
        return None
    return member(chunk, "alias", str, "") or entity.removeprefix("@").removeprefix("sys.") or None
