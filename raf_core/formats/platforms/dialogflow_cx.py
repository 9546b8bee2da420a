"""Dialogflow CX agents, exported as JSON packages.

``intents/NAME/NAME.json`` has ``trainingPhrases/LANGUAGE.json`` below it, and ``entityTypes/NAME/NAME.json`` has
``entities/LANGUAGE.json``. The API, and an export of intents alone, put both in one object.
"""

import re
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from raf_core.errors import FormatError
from raf_core.formats.annotations.spans import join_chunks, nest, slot_label
from raf_core.formats.collector import Collector
from raf_core.formats.platforms.conversion import finish_intent, keep_entity, object_beside, texts_in
from raf_core.formats.sources import Source
from raf_core.formats.text.json_documents import Place, member

_REFERENCE = re.compile(r"@([\w.-]+)(?::[\w-]+)?")
_DEEPEST = 3  # folders between the agent and a file, as in flows/NAME/pages/NAME.json
_PARTS = re.compile(r"intents|entityTypes|flows|webhooks|testCases|generat\w+|playbooks|tools|\w+RouteGroups")


def is_dialogflow_cx(source: Source, root: Any) -> bool:
    if not isinstance(root, dict):
        return False
    first = next((it[0] for key in ("intents", "entityTypes") if isinstance(it := root.get(key), list) and it), root)
    if (
        isinstance(first, dict)
        and "displayName" in first
        and first.keys() & {"priority", "kind", "defaultLanguageCode"}
    ):
        return True
    folders = PurePosixPath(source.path).parent.parts[::-1]
    return (
        (isinstance(first, dict) and "trainingPhrases" in first and '"parts"' in source.text)
        or folders[:3:2] == ("entities", "entityTypes")
        or any(
            _PARTS.fullmatch(folder) and "defaultLanguageCode" in object_beside(source, "../" * up + "agent.json")
            for up, folder in enumerate(folders[:_DEEPEST], 1)
        )
    )


def read_dialogflow_cx(out: Collector) -> None:
    document, path = out.source.json, PurePosixPath(out.source.path)
    out.names = []  # An agent called "dev" is not an eval set.
    root, owner = document.root, path.parent.parent.name
    if not member(root, "displayName", str, None) and root.keys() & {"trainingPhrases", "entities"}:
        if path.parent.name not in ("trainingPhrases", "entities"):
            raise FormatError("It is a part of a Dialogflow CX agent. Import the agent's whole folder or zip.")
        root = {"displayName": unquote(owner)} | object_beside(out.source, f"../{owner}.json") | root
    if "trainingPhrases" in root:
        _read_intent(out, root, ())
    elif "entities" in root:
        _read_entity(out, root)
    elif root.keys() & {"intents", "entityTypes"}:
        out.each(((at, (at, it)) for at, it in document.items("intents")), lambda row: _read_intent(out, *row[::-1]))
        out.each(document.items("entityTypes"), lambda entity: _read_entity(out, entity))
    elif "priority" in root and not root.get("numTrainingPhrases"):
        _note_if_untrained(out, root)
    elif "defaultLanguageCode" in root:
        out.note("The agent's flows, pages, webhooks, playbooks and test cases were left out.")


def _note_if_untrained(out: Collector, intent: dict[str, Any]) -> None:
    phrases = f"{out.source.path.rpartition('/')[0]}/trainingPhrases/"
    if not any(path.startswith(phrases) for path in out.source.imported):
        finish_intent(out, member(intent, "displayName", str), off_topic=intent.get("isFallback") is True)


def _read_intent(out: Collector, intent: Any, place: Place) -> None:
    name, parameters = member(intent, "displayName", str), member(intent, "parameters", list, [])
    types = {member(it, "id", str, ""): member(it, "entityType", str, "") for it in parameters}
    main = object_beside(out.source, "../../../agent.json").get("defaultLanguageCode")

    def slot_name(part: Any) -> str | None:
        # The API of Dialogflow ES has the same shape, but for a part's alias and entityType.
        slot: str = member(part, "parameterId", str, "") or member(part, "alias", str, "")
        if slot and (entity := types.get(slot) or member(part, "entityType", str, "")):
            out.catalogs.bind(slot_label(slot), entity.split("/")[-1].removeprefix("@"))
        return slot

    def read(phrase: Any) -> None:
        text, slots = join_chunks(member(phrase, "parts", list), slot_name)
        language, domain = member(phrase, "languageCode", str, None if place else out.source.filename[:-5]), None
        if main and language and language.lower() != str(main).lower():
            domain = language
            out.note(f"The agent's main language is not {language}, so these phrases make up the domain {language}.")
        count, meta = max(member(phrase, "repeatCount", int, 1), 1), {"language": language} if main else None
        out.add(text, nest(text, name, slots), domain=domain, count=count, meta=meta)

    out.each(out.source.json.items(*place, "trainingPhrases"), read)
    finish_intent(out, name, member(intent, "description", str, ""), off_topic=intent.get("isFallback") is True)


def _read_entity(out: Collector, entity: Any) -> None:
    name, pairs, patterns, composites = member(entity, "displayName", str), [], [], []
    for entry in member(entity, "entities", list, []):
        value = member(entry, "value", str)
        if entity.get("kind") == "KIND_REGEXP":
            patterns.append(value)
        elif other := _REFERENCE.fullmatch(value.strip()):
            out.catalogs.includes.append((name, other[1]))
        elif re.search(r"(^|\s)@[\w.-]+", value):
            composites.append(value)
        else:
            pairs += [(phrase, value) for phrase in texts_in(entry, "synonyms") or [value]]
    is_open = entity.get("autoExpansionMode") == "AUTO_EXPANSION_MODE_DEFAULT" or entity.get("enableFuzzyExtraction")
    keep_entity(out, name, pairs, patterns, closed=not (is_open or composites))
    if composites:
        out.keep(out.format, {"composite": name, "entries": composites})
    if entity.get("excludedPhrases"):
        out.note(f"The excluded phrases of {name!r} were left out.")
