"""Snips JSON: the 2017 benchmark's files, and the data sets of Snips NLU. An utterance is a list of chunks."""

from functools import partial
from typing import Any

from raf_core.errors import FormatError
from raf_core.formats.annotations.spans import join_chunks, nest, slot_label
from raf_core.formats.collector import Collector
from raf_core.formats.text.json_documents import member


def is_snips(root: dict[str, Any]) -> bool:
    if isinstance(intents := root.get("intents"), dict):
        return any(isinstance(intent, dict) and "utterances" in intent for intent in intents.values())
    firsts = [rows[0] for rows in root.values() if isinstance(rows, list) and rows]
    return any(isinstance(first, dict) and isinstance(first.get("data"), list) for first in firsts)


def read_snips(out: Collector) -> None:
    document, root = out.source.json, out.source.json.root
    if not isinstance(root, dict):
        raise FormatError("It is not an object of intents, as a Snips file is. Check the format.")

    def slot_name(chunk: Any) -> str | None:
        name, entity = member(chunk, "slot_name", str, None), member(chunk, "entity", str, None)
        if name and entity:
            out.catalogs.bind(slot_label(name), entity)
        return name or entity

    def read(intent: str, utterance: Any) -> None:
        text, slots = join_chunks(member(utterance, "data", list), slot_name)
        out.add(text, nest(text, intent, slots))

    if not isinstance(root.get("intents"), dict):
        for intent in root:
            out.each(document.items(intent), partial(read, intent))
        return
    for intent in root["intents"]:
        out.each(document.items("intents", intent, "utterances"), partial(read, intent))
    if entities := root.get("entities"):
        out.keep("snips", {"entities": entities})
