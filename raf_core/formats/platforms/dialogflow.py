"""Dialogflow ES agents: ``intents/NAME.json`` beside ``intents/NAME_usersays_LANGUAGE.json``, and entities."""

import re
from typing import Any

from raf_core.data.templates import escape_template
from raf_core.formats.annotations.spans import intent_label, join_chunks, nest, slot_label
from raf_core.formats.collector import Collector
from raf_core.formats.platforms.conversion import object_beside
from raf_core.formats.sources import Source
from raf_core.formats.text.json_documents import member
from raf_core.wording import plural

_PHRASES = re.compile(r"(.+)_usersays_([\w-]+)\.json", re.IGNORECASE)
_ENTRIES = re.compile(r".+_entries_[\w-]+\.json", re.IGNORECASE)
_REFERENCE = re.compile(r"@((?:sys\.)?[\w-]+)(?::([\w-]+))?")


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
        # The file's own name has lost slashes and the like.
        _read_phrases(out, {"name": stem} | object_beside(source, f"{stem}.json"), (), named[2] if named else None)
    elif isinstance(root, dict) and _is_intent(root):
        # Exports from before 2018 hold the phrases themselves.
        _read_phrases(out, root, ("userSays",), None)
        out.note("Of an intent's definition only the name is read. Its responses, contexts and events were left out.")
    else:
        out.keep("dialogflow", {"file": source.filename, "content": root})


def _read_phrases(out: Collector, definition: dict[str, Any], place: tuple[str, ...], language: str | None) -> None:
    intent, phrases = member(definition, "name", str), list(out.source.json.items(*place))
    if phrases and isinstance(definition.get("priority"), int) and definition["priority"] < 0:
        out.note(f"The intent {intent!r} is disabled, and was left out with its {plural(len(phrases), 'phrase')}.")
        return
    agent, domain = object_beside(out.source, "../agent.json"), None
    if language in member(agent, "supportedLanguages", list, []) and language != agent.get("language"):
        domain = language
        out.note(f"The agent's main language is not {language}, so these phrases make up the domain {language}.")

    def slot_name(chunk: Any) -> str | None:
        entity = member(chunk, "meta", str, "").removeprefix("@")
        name = None if entity == "sys.ignore" else member(chunk, "alias", str, "") or entity.removeprefix("sys.")
        if name and entity:
            out.catalogs.bind(slot_label(name), entity)
        return name

    def read(phrase: Any) -> None:
        if member(phrase, "data", list) and phrase.get("isTemplate") is True:
            out.add_phrasing(intent, _template(out, join_chunks(phrase["data"], lambda chunk: None)[0]))
            return
        text, slots = join_chunks(phrase["data"], slot_name)
        out.add(text, nest(text, intent, slots), domain=domain, meta={"language": language} if language else None)

    out.each(phrases, read)
    if definition.get("fallbackIntent") is True and out.lines:
        out.contents.off_topic.append(intent_label(intent))


def _template(out: Collector, phrase: str) -> str:
    """A phrase that names entities instead of giving words: ``to @sys.geo-city:destination``."""

    def slot(reference: re.Match[str]) -> str:
        name = reference[2] or reference[1].removeprefix("sys.")
        out.catalogs.bind(slot_label(name), reference[1])
        return f"{{{name}}}"

    return _REFERENCE.sub(slot, escape_template(phrase))
