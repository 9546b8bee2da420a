"""Alexa interaction models. Their samples name slots instead of giving words, so they are phrasings."""

import re
from functools import partial
from typing import Any

from raf_core.data.templates import escape_template
from raf_core.errors import FormatError, FrameError
from raf_core.formats.annotations.spans import slot_label
from raf_core.formats.catalogs import Entity
from raf_core.formats.collector import Collector
from raf_core.formats.platforms.conversion import finish_intent, synonyms, texts_in
from raf_core.formats.text.json_documents import Place, member


def model_place(root: Any) -> tuple[str, ...]:
    """Where a document has an Alexa language model; empty if nowhere."""
    if isinstance(root, dict) and isinstance(root.get("interactionModel"), dict):
        return ("interactionModel", "languageModel")
    return ("languageModel",) if isinstance(root, dict) and isinstance(root.get("languageModel"), dict) else ()


def read_alexa(out: Collector) -> None:
    document = out.source.json
    if not (model := model_place(document.root)):
        raise FormatError('It has no "languageModel", where Alexa keeps intents. Check the format.')

    def read_type(record: Any) -> None:
        names = [member(value, "name", dict) for value in member(record, "values", list, [])]
        pairs = [pair for name in names for pair in synonyms(member(name, "value", str), texts_in(name, "synonyms"))]
        out.catalogs.entities.append(Entity(member(record, "name", str), pairs).checked())

    out.each(document.items(*model, "types"), read_type)
    out.each(((place, (place, intent)) for place, intent in document.items(*model, "intents")), partial(_intent, out))
    listed = {entity.name for entity in out.catalogs.entities}
    if unused := sorted(listed - out.catalogs.takers.keys()):
        out.note(f"No slot takes these types, which were left out: {', '.join(unused)}.")
    if len(model) > 1 and document.root["interactionModel"].keys() & {"dialog", "prompts"}:
        out.note("The dialog model and its prompts were left out.")


def _intent(out: Collector, row: tuple[Place, Any]) -> None:
    place, intent = row
    name, samples = member(intent, "name", str), member(intent, "samples", list, [])
    for slot in member(intent, "slots", list, []):
        out.catalogs.bind(slot_label(member(slot, "name", str)), member(slot, "type", str))
        if slot.get("samples"):
            out.note("The samples that answer a slot's prompt were left out.")

    def read(sample: Any) -> None:
        if not isinstance(sample, str):
            raise FrameError("A sample must be text. Put it in quotes.")
        out.add_phrasing(name, sample_template(sample))

    out.each((((*place, "samples", at), sample) for at, sample in enumerate(samples)), read)
    finish_intent(out, name, off_topic=name == "AMAZON.FallbackIntent")


def sample_template(sample: str) -> str:
    """The phrasing for a sample, in which only the braces have a meaning."""
    parts = re.split(r"(\{[^{}]*\})", sample)
    # Old skills give a literal slot's words too: {six o'clock|time}.
    return "".join(re.sub(r"[^{|]*\|", "", it) if at % 2 else escape_template(it) for at, it in enumerate(parts))
