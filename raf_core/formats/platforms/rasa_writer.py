"""Writing Rasa's YAML."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from raf_core.data.examples import DEFAULT_DOMAIN, Example
from raf_core.data.frames import Frame, extent
from raf_core.errors import FrameError
from raf_core.formats.annotations.markup import annotation_of, read_markup, write_markup
from raf_core.formats.annotations.spans import bare_name, entity_in
from raf_core.formats.catalogs import parted_patterns
from raf_core.formats.contents import Contents, catalog_rows
from raf_core.formats.losses import Losses
from raf_core.formats.platforms.definitions import convert_extras
from raf_core.formats.platforms.rasa import (
    BARE_METADATA,
    EXACT_TEXT,
    INTENT_METADATA,
    KINDS,
    NOT_ASCII,
    OFFSETS,
    ROUND_BRACKETS,
)
from raf_core.formats.text.json_documents import json_text
from raf_core.formats.text.yaml_documents import UNPRINTABLE, Lines, dump_yaml
from raf_core.wording import listed

# What Rasa 3.6 takes for an annotation: brackets with any kind of brackets behind them.
_ANNOTATION = re.compile(r"\[([^\]]+)\](?:\([^:)]+(?::[^)]+)?\)|\{[^}]+\}|\[.*?\])")
_ANNOTATION_TYPES = {"group": (str,), "value": (str, int, float)}


def write_rasa(contents: Contents, losses: Losses) -> Iterator[str]:
    items: dict[tuple[str, str], dict[str, Any]] = {}
    for example in losses.labelled(contents.examples):
        meta = dict(example.meta or {})
        shared = meta.pop(INTENT_METADATA, None)
        head = {"intent": bare_name(example.gold.label)} | ({} if shared is None else {"metadata": shared})
        item = items.setdefault((example.gold.label, json_text(shared, sort_keys=True)), head | {"examples": []})
        if example.gold.label.count("/") > 1:
            losses.add("Rasa refuses a file in which an intent's name has more than one /. Rename the intent", example)
        item["examples"] += [_entry(example, meta, losses)] * losses.repeats(example)
    kept = list(
        {json_text(item, sort_keys=True): item for _, format, item in contents.extras if format == "rasa"}.values()
    )
    definitions = _definitions(contents, [item for item in kept if any(kind in item for kind in KINDS)], losses)
    nlu = [_with_examples(item) for item in (*items.values(), *definitions)]
    text = dump_yaml({"version": "3.1", "nlu": nlu, **_sections(kept, losses)})
    yield NOT_ASCII + text if text.isascii() and "\\u" in text.lower() else text
    losses.without_splits(contents.examples)
    losses.without_domains(contents.examples)
    losses.examples_only(contents, kept_extras="rasa")


def _entry(example: Example, meta: dict[str, Any], losses: Losses) -> Any:
    """An example as a marked text, or as a mapping where it has metadata."""
    text, stacks = example.text, _stacks(example, losses)
    marked, slots = write_markup(text, stacks), [slot for stack in stacks for slot in stack]
    if text != text.strip("\r\n "):
        losses.add("Rasa drops the spaces at the ends of an utterance", example)
    simple = [[_simplified(slot) for slot in stack] for stack in stacks]
    if simple != stacks:
        losses.add("Values and details of slots that Rasa refuses went into the example's metadata", example)
        marked = write_markup(text, simple)
    if misread := not _reads_back(marked, text, slots):
        losses.add("Square brackets that Rasa would take for markup became round; metadata keeps the original", example)
        marked = write_markup(text.translate(ROUND_BRACKETS), simple)
    if misread or simple != stacks:
        meta[EXACT_TEXT], meta[OFFSETS] = text, [annotation_of(it) | {"start": it.start, "end": it.end} for it in slots]
    metadata = meta[BARE_METADATA] if list(meta) == [BARE_METADATA] else meta
    return {"text": marked, "metadata": metadata} if meta else marked


def _stacks(example: Example, losses: Losses) -> list[list[Frame]]:
    """The outer slots, each with any that cover the very same words, which is all the nesting that Rasa has."""
    stacks = []
    for slot in example.gold.children:
        span, stack = extent(slot), [slot]
        if span is None or span[0] == span[1]:
            losses.add("Slots without words were left out", example)
            continue
        while len(inner := stack[-1].children) == 1 and not inner[0].is_intent and extent(inner[0]) == span:
            if inner[0].label == stack[-1].label:  # Rasa would take the two for one entity.
                break
            stack.append(inner[0])
        if stack[-1].children:
            losses.add("Nested frames were flattened to their outer slots", example)
        stacks.append([Frame(node.label, (), *span, node.value, node.meta) for node in stack])
    if example.gold.value is not None or example.gold.meta:
        losses.add("An intent's own value or metadata was left out", example)
    return stacks


def _simplified(slot: Frame) -> Frame:
    """The slot with only what Rasa accepts in an annotation."""

    def fits(key: str, value: Any) -> bool:
        return type(value) in _ANNOTATION_TYPES.get(key, (str, int, float, bool, type(None)))

    meta = {key: value for key, value in (slot.meta or {}).items() if fits(key, value)}
    return Frame(slot.label, (), slot.start, slot.end, slot.value if fits("value", slot.value) else None, meta or None)


def _reads_back(marked: str, text: str, slots: list[Frame]) -> bool:
    """Whether Rasa's reader, and ours, find this text and these spans."""
    try:
        read, read_slots = read_markup(marked)
    except FrameError:
        return False
    spans = [(slot.start, slot.end) for slot in slots]
    return (
        read == text == _ANNOTATION.sub(r"\1", marked)
        and [(slot.start, slot.end) for slot in read_slots] == spans
        and _ANNOTATION.findall(marked) == [text[start:end] for start, end in dict.fromkeys(spans)]
    )


def _definitions(contents: Contents, kept: list[Mapping[str, Any]], losses: Losses) -> list[dict[str, Any]]:
    """Slots' values and patterns as synonyms, regexes and lookups, joined with the items that were kept."""
    entries: defaultdict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    rows, meanings = list(catalog_rows(contents)), defaultdict(set)
    for _, phrase, value in rows:
        meanings[phrase.lower()].add(value.lower())
        if phrase != value:
            entries["synonym", value][phrase] = None
    if shared := [repr(phrase) for phrase, values in meanings.items() if len(values) > 1]:
        losses.say(f"Rasa gives a phrase one value in all slots, but several are listed for {listed(shared[:5])}.")
    # A slot that has only synonyms, which its examples lead back to it, needs no lookup.
    items = [(DEFAULT_DOMAIN, "rasa", {kind: name, "examples": list(it)}) for (kind, name), it in entries.items()]
    implied = set(catalog_rows(convert_extras(Contents(contents.examples, extras=list(items))))) if items else set()
    unlisted = {slot for slot, *_ in set(rows) - implied}
    for slot, spec in contents.slots.items():
        entity = entity_in(bare_name(slot))
        if spec.pattern:
            entries["regex", entity] |= dict.fromkeys(parted_patterns(spec.pattern))
        if slot in unlisted:
            entries["lookup", entity] |= dict.fromkeys(spec.phrases)
    made: dict[tuple[str, str], dict[str, Any]] = {
        key: {key[0]: key[1], "examples": list(it)} for key, it in entries.items()
    }
    others = []
    for item in kept:
        kind = next(kind for kind in KINDS if kind in item)
        if (twin := made.get((kind, str(item[kind])))) and isinstance(item.get("examples"), list):
            twin.update(item, examples=twin["examples"] + [it for it in item["examples"] if it not in twin["examples"]])
        else:
            others.append(dict(item))
    return [*made.values(), *others]


def _with_examples(item: Mapping[str, Any]) -> dict[str, Any]:
    """An item with its examples as a block of lines, or as a list where one has metadata or needs an escape."""
    entries = item["examples"] if isinstance(item.get("examples"), list) else []
    if all(isinstance(entry, str) and _fits_block(entry) for entry in entries):
        return {**item, "examples": Lines("".join(f"- {entry}\n" for entry in entries))}
    return {**item, "examples": [entry if isinstance(entry, dict) else {"text": entry} for entry in entries]}


def _fits_block(text: str) -> bool:
    return bool(text) and text == text.strip() and not UNPRINTABLE.search(text) and "\t" not in text


def _sections(kept: list[Mapping[str, Any]], losses: Losses) -> dict[str, Any]:
    """Responses, stories and the like, with those of several files joined."""
    by_key: defaultdict[str, list[Any]] = defaultdict(list)
    for item in kept:
        if isinstance(item.get("section"), str) and item["section"] not in ("nlu", "version"):
            by_key[item["section"]].append(item.get("content"))
    sections: dict[str, Any] = {}
    for key, parts in by_key.items():
        if all(isinstance(part, list) for part in parts):
            sections[key] = [entry for part in parts for entry in part]
            continue
        mappings = all(isinstance(part, dict) for part in parts)
        sections[key] = {name: entry for part in parts for name, entry in part.items()} if mappings else parts[-1]
        clash = any(sections[key][name] != part[name] for part in parts for name in part) if mappings else parts[1:]
        if clash:
            losses.say(f"Imported files disagree about {key!r}. Where they do, the last one's was written.")
    return sections
