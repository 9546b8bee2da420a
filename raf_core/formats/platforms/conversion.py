"""What the platforms' readers, and the converters of their definitions, share."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from raf_core.data.slots import check_pattern, check_phrase
from raf_core.errors import FrameError, KnowledgeError
from raf_core.formats.annotations.spans import intent_label, slot_label
from raf_core.formats.catalogs import Catalogs, Entity, Placement
from raf_core.formats.collector import Collector
from raf_core.formats.contents import Contents
from raf_core.formats.sources import Source
from raf_core.formats.tables.descriptions import describe
from raf_core.formats.text.json_documents import member

Item = Mapping[str, Any]


class Conversion:
    """One pass over the kept items of an import. A faulty definition stays kept, with a note."""

    def __init__(self, contents: Contents, catalogs: Catalogs) -> None:
        self.contents, self.catalogs = contents, catalogs
        self.placement = Placement(catalogs, contents.examples)
        self.phrasings: list[tuple[str, str]] = []
        self.off_topic: list[str] = []

    @cached_property
    def intents(self) -> set[str]:
        return {example.frame.label for example in self.contents.examples if example.frame}

    @cached_property
    def slots_by_words(self) -> dict[str, set[str]]:
        """The slots that have some words as a span, a listed phrase or a canonical value."""
        known = [(slot, words) for slot, spans in self.placement.spans.items() for words in spans]
        for slot, entities in self.catalogs.given.items():
            known += ((slot, words.casefold()) for entity in entities for pair in entity.phrases for words in pair)
        slots = defaultdict(set)
        for slot, words in known:
            slots[words].add(slot)
        return slots

    def kept(self, format: str) -> Iterator[Item]:
        return (item for _, its, item in self.contents.extras if its == format)

    @contextmanager
    def noting_faults(self) -> Iterator[None]:
        try:
            yield
        except (FrameError, KnowledgeError) as error:
            self.placement.notes.append(f"A definition is kept for export, but not used. {error}")

    def left_over(self, entries: Iterable[Any], take: Callable[[Any], bool]) -> list[Any]:
        """The entries that ``take`` declines or fails on."""
        rest = []
        for entry in entries:
            rest.append(entry)
            with self.noting_faults():
                if take(entry):
                    rest.pop()
        return rest

    def place(self, entity: Entity) -> bool:
        """Add an entity to its slots, and return whether any took it. A slot that nothing uses gets no type."""
        useful = entity.phrases or entity.patterns or (entity.type != "text" and self.placement.slots_of(entity.name))
        if useful:
            self.placement.place(entity)
        return bool(useful)


def keep_entity(
    out: Collector, name: str, pairs: Sequence[tuple[str, str]], patterns: Sequence[str] = (), *, closed: bool
) -> None:
    """Keep an entity's (phrase, canonical value) pairs and patterns, for ``convert_entity``."""
    if pairs or patterns:
        phrases = [{"phrase": phrase, "value": value} for phrase, value in pairs if phrase.strip()]
        out.keep(out.format, {"entity": name, "phrases": phrases, "regexes": list(patterns), "closed": closed})


def convert_entity(job: Conversion, item: Item) -> Item | None:
    """Give an entity to the slots that take it, or else to a slot of its own name."""
    if "entity" not in item:
        return item
    name = member(item, "entity", str)
    pairs: list[tuple[str, str]] = []
    patterns: list[str] = []

    def take_phrase(entry: Any) -> bool:
        pairs.append((check_phrase(member(entry, "phrase", str)), check_phrase(member(entry, "value", str))))
        return True

    def take_pattern(pattern: str) -> bool:
        patterns.append(check_pattern(pattern))
        return True

    rest = {
        "phrases": job.left_over(member(item, "phrases", list, []), take_phrase),
        "regexes": job.left_over(texts_in(item, "regexes"), take_pattern),
    }
    if not job.catalogs.takers.get(name):
        job.catalogs.bind(slot_label(name), name)
    is_whole = not any(rest.values())
    job.place(Entity(name, pairs, closed=is_whole and item.get("closed") is True))
    for pattern in filter(None, patterns):
        job.place(Entity(name, patterns=[pattern]))
    return None if is_whole else {**item, **rest}


def finish_intent(out: Collector, name: str, description: str = "", *, off_topic: bool = False) -> None:
    """After an intent's phrases have been read, take what else is known of it; unless it has none."""
    label, contents = intent_label(name), out.contents
    last = (
        *(row.frame.label for row in contents.examples[-1:] if row.frame),
        *(it for it, _ in contents.phrasings[-1:]),
    )
    if label in last:
        contents.off_topic.extend([label] if off_topic else [])
        if description.strip():
            describe(out, label, description, ())
    elif not off_topic:
        out.note(f"The intent {name!r} has no phrases, and was left out.", kind="no phrases")


def object_beside(source: Source, name: str) -> dict[str, Any]:
    """The JSON object in another file of the export; empty if there is none."""
    other = source.neighbour(name)
    try:
        return other.json.root if other and isinstance(other.json.root, dict) else {}
    except FrameError as error:
        raise FrameError(f"It needs {name}. {error}") from None


def texts_in(record: Any, key: str) -> list[str]:
    texts = member(record, key, list, [])
    if not all(isinstance(text, str) for text in texts):
        raise FrameError(f'"{key}" must be a list of texts.')
    return list(texts)


def synonyms(value: str, others: Iterable[str]) -> list[tuple[str, str]]:
    """A canonical value and its synonyms, as (phrase, canonical value)."""
    return [(phrase, value) for phrase in (value, *others)]
