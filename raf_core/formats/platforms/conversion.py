"""What the converters of the platforms' definitions share."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from raf_core.errors import FrameError, KnowledgeError
from raf_core.formats.catalogs import Catalogs, Entity, Placement
from raf_core.formats.contents import Contents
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


def texts_in(record: Any, key: str) -> list[str]:
    texts = member(record, key, list, [])
    if not all(isinstance(text, str) for text in texts):
        raise FrameError(f'"{key}" must be a list of texts.')
    return list(texts)


def synonyms(value: str, others: Iterable[str]) -> list[tuple[str, str]]:
    """A canonical value and its synonyms, as (phrase, canonical value)."""
    return [(phrase, value) for phrase in (value, *others)]
