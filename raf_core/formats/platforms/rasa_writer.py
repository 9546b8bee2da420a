"""Writing Rasa's YAML."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from raf_core.data.examples import Example
from raf_core.data.frames import Frame, extent
from raf_core.errors import FrameError
from raf_core.formats.annotations.markup import annotation_of, read_markup, write_markup
from raf_core.formats.annotations.spans import bare_name
from raf_core.formats.contents import Contents
from raf_core.formats.losses import Losses
from raf_core.formats.platforms.rasa import BARE_METADATA, INTENT_METADATA, KINDS, OFFSETS
from raf_core.formats.text.json_documents import json_text
from raf_core.formats.text.yaml_documents import UNPRINTABLE, Lines, dump_yaml


def write_rasa(contents: Contents, losses: Losses) -> Iterator[str]:
    items: dict[tuple[str, str], dict[str, Any]] = {}
    for example in losses.labelled(contents.examples):
        meta = dict(example.meta or {})
        shared = meta.pop(INTENT_METADATA, None)
        head = {"intent": bare_name(example.gold.label)} | ({} if shared is None else {"metadata": shared})
        item = items.setdefault((example.gold.label, json_text(shared, sort_keys=True)), head | {"examples": []})
        item["examples"] += [_entry(example, meta, losses)] * losses.repeats(example)
    kept = list(
        {json_text(item, sort_keys=True): item for _, format, item in contents.extras if format == "rasa"}.values()
    )
    definitions = [item for item in kept if any(kind in item for kind in KINDS)]
    nlu = [_with_examples(item) for item in (*items.values(), *definitions)]
    yield dump_yaml({"version": "3.1", "nlu": nlu, **_sections(kept, losses)})
    losses.without_splits(contents.examples)
    losses.without_domains(contents.examples)
    losses.examples_only(contents, kept_extras="rasa")


def _entry(example: Example, meta: dict[str, Any], losses: Losses) -> Any:
    """An example as a marked text, or as a mapping where it has metadata."""
    text, stacks = example.text, _stacks(example, losses)
    marked, slots = write_markup(text, stacks), [slot for stack in stacks for slot in stack]
    if not _reads_back(marked, text, slots):
        losses.add(
            "Where brackets in the text would be taken for markup, slots went into metadata that Rasa ignores", example
        )
        marked, meta[OFFSETS] = text, [annotation_of(slot) | {"start": slot.start, "end": slot.end} for slot in slots]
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


def _reads_back(marked: str, text: str, slots: list[Frame]) -> bool:
    try:
        read, read_slots = read_markup(marked)
    except FrameError:
        return False
    return read == text and [(it.start, it.end) for it in read_slots] == [(it.start, it.end) for it in slots]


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
