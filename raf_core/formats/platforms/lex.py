"""Amazon Lex V2 bots: under ``BotLocales/LOCALE``, a file for each intent, slot and slot type.

A sample that names a slot is a phrasing, and any other is an example.
"""

import re
from typing import Any

from raf_core.data.frames import check_label
from raf_core.formats.annotations.spans import intent_label, nest, slot_label
from raf_core.formats.collector import Collector
from raf_core.formats.platforms.alexa import sample_template
from raf_core.formats.platforms.conversion import finish_intent, keep_entity, synonyms
from raf_core.formats.sources import Source
from raf_core.formats.text.json_documents import member

_LOCALE = re.compile(r"(.*/BotLocales/)([^/]+)/")
_OWN_KEYS = {"parentIntentSignature", "slotPriorities", "slotTypeName", "slotTypeValues", "idleSessionTTLInSeconds"}


def is_lex(source: Source, root: Any) -> bool:
    if not isinstance(root, dict):
        return False
    is_manifest = source.filename.lower() == "manifest.json" and "LexJson" in source.text
    is_intent = source.filename == "Intent.json" and "sampleUtterances" in root
    return bool(is_manifest or is_intent or root.keys() & _OWN_KEYS or _LOCALE.match(source.path))


def read_lex(out: Collector) -> None:
    root = out.source.json.root
    out.names = []  # A bot called "Test" is not a test set.
    name = member(root, "name", str, "")
    if root.keys() & {"sampleUtterances", "parentIntentSignature"}:
        check_label(intent_label(name))
        _read_intent(out, name, root)
    elif root.keys() & {"slotTypeName", "subSlotSetting"}:
        _read_slot(out, name, root)
    elif root.keys() & {"slotTypeValues", "valueSelectionSetting"}:
        _read_type(out, name, root)
    elif "customVocabularyItems" in root:
        out.note("The custom vocabulary is for speech recognition, and was left out.")
    elif "dataPrivacy" in root:
        out.note("The bot's prompts, responses, contexts and conversation flows were left out.")


def _read_intent(out: Collector, name: str, intent: dict[str, Any]) -> None:
    locale = domain = None
    if place := _LOCALE.match(out.source.path):
        locale = place[2]
        if any(path.startswith(place[1]) and not path.startswith(place[0]) for path in out.source.imported):
            domain = locale
            out.note("The bot has several locales, so the examples of each make up a domain.")

    def read(sample: Any) -> None:
        text = member(sample, "utterance", str)
        if re.search(r"\{[^{}]+\}", text):
            out.add_phrasing(name, sample_template(text))
        else:
            out.add(text, nest(text, name, []), domain=domain, meta={"language": locale} if locale else None)

    out.each(out.source.json.items("sampleUtterances"), read)
    is_fallback = intent.get("parentIntentSignature") == "AMAZON.FallbackIntent"
    finish_intent(out, name, member(intent, "description", str, ""), off_topic=is_fallback)


def _read_slot(out: Collector, name: str, slot: dict[str, Any]) -> None:
    if type := member(slot, "slotTypeName", str, None):
        out.catalogs.bind(slot_label(name), type)
    # Samples name the parts of a composite slot as {Car.make}.
    for part, setting in member(member(slot, "subSlotSetting", dict, {}), "slotSpecifications", dict, {}).items():
        out.catalogs.bind(slot_label(f"{name}.{part}"), member(setting, "slotTypeId", str))
    if member(slot, "valueElicitationSetting", dict, {}).get("sampleUtterances"):
        out.note("The samples that answer a slot's prompt were left out.")


def _read_type(out: Collector, name: str, type: dict[str, Any]) -> None:
    pairs = []
    for entry in member(type, "slotTypeValues", list, []):
        others = [member(synonym, "value", str) for synonym in member(entry, "synonyms", list, [])]
        pairs += synonyms(member(member(entry, "sampleValue", dict), "value", str), others)
    selection = member(type, "valueSelectionSetting", dict, {})
    pattern = member(member(selection, "regexFilter", dict, {}), "pattern", str, "")
    closed = selection.get("resolutionStrategy") in ("TOP_RESOLUTION", "TopResolution")
    keep_entity(out, name, pairs, [pattern] if pattern else [], closed=closed)
    if identifier := member(type, "identifier", str, None):
        out.catalogs.includes.append((identifier, name))
    if type.get("externalSourceSetting"):
        out.note(f"The grammar of {name!r} is not in the export. List its values, or give its slots a pattern.")
