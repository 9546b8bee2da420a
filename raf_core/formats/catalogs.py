"""Collecting slots' phrases, patterns and types from the files of an import.

Other tools define *entities*, which slots then refer to. Here a slot gets the contents of all its entities.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from raf_core.data.examples import Example
from raf_core.data.frames import check_label
from raf_core.data.slot_settings import applies
from raf_core.data.slots import SlotSpec, check_pattern, check_phrase
from raf_core.errors import KnowledgeError
from raf_core.formats.annotations.spans import bare_name, entity_in, slot_label
from raf_core.formats.contents import Contents

# The built-in entities of the platforms, without their prefixes.
_TYPES = {
    **dict.fromkeys(("number", "number-integer", "cardinal", "ordinal", "four_digit_number"), "number"),
    **dict.fromkeys(("date", "time", "date-time", "datetime", "datetimev2"), "datetime"),
    "duration": "duration",
}
_PREFIXES = ("sys.", "snips/", "amazon.", "builtin.", "quantity.", "sys-", "wit$", "wit/")


def built_in_type(name: str) -> str:
    """Our type for a name such as ``sys.date`` or ``AMAZON.NUMBER``; ``text`` if there is none."""
    name = name.lower()
    return next((_TYPES.get(name[len(it) :], "text") for it in _PREFIXES if name.startswith(it)), "text")


@dataclass(frozen=True)
class Entity:
    """``phrases`` holds (phrase, canonical value). Synonyms also give their values to the bare phrases of a lookup."""

    name: str
    phrases: Sequence[tuple[str, str]] = ()
    patterns: Sequence[str] = ()
    type: str = "text"
    closed: bool = False
    is_synonyms: bool = False
    min: float | None = None
    max: float | None = None
    prefer: str = "auto"

    def checked(self) -> "Entity":
        """With tidy phrases and no blank ones, or ``KnowledgeError``."""
        pairs = [(check_phrase(phrase), check_phrase(value)) for phrase, value in self.phrases if phrase.strip()]
        check_pattern(joined_patterns(self.patterns))
        return replace(self, phrases=pairs)


def joined_patterns(patterns: Sequence[str]) -> str:
    return patterns[0] if len(patterns) == 1 else "|".join(f"(?:{pattern})" for pattern in patterns)


def parted_patterns(pattern: str) -> list[str]:
    """Undo ``joined_patterns``: the separate patterns in a joined one."""
    parts = pattern[3:-1].split(")|(?:")
    try:
        return [check_pattern(part) for part in parts] if joined_patterns(parts) == pattern else [pattern]
    except KnowledgeError:
        return [pattern]


@dataclass
class Catalogs:
    """``given`` has what was said of each slot, ``takers`` the slots that take each entity, and ``entities`` those
    that wait for their slots until all files have been read. ``includes`` has the (outer, inner) names of entities
    that stand for others."""

    given: defaultdict[str, list[Entity]] = field(default_factory=lambda: defaultdict(list))
    takers: defaultdict[str, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))
    entities: list[Entity] = field(default_factory=list)
    includes: list[tuple[str, str]] = field(default_factory=list)

    def give(self, slot: str, entity: Entity) -> None:
        label, checked = check_label(slot), entity.checked()
        self.given[label].append(checked)

    def bind(self, slot: str, entity: str) -> None:
        """Record that a slot takes an entity, which may be a built-in one."""
        if check_label(slot) not in self.takers[entity]:
            self.takers[entity][slot] = None
            if (type := built_in_type(entity)) != "text":
                self.give(slot, Entity(entity, type=type))

    def bind_included(self) -> None:
        """Let each slot take the entities that its own include, at any depth."""
        while unbound := [
            (slot, inner)
            for outer, inner in self.includes
            for slot in self.takers.get(outer, ())
            if slot not in self.takers.get(inner, ())
        ]:
            for slot, inner in unbound:
                self.bind(slot, inner)

    def update(self, other: "Catalogs") -> None:
        for slot, entities in other.given.items():
            self.given[slot] += entities
        for name, slots in other.takers.items():
            self.takers[name] |= slots
        self.entities += other.entities
        self.includes += other.includes


class Placement:
    """Gives entities to the slots of an import's examples."""

    def __init__(self, catalogs: Catalogs, examples: Iterable[Example]) -> None:
        self.catalogs, self._examples = catalogs, examples
        self.notes: list[str] = []

    @cached_property
    def spans(self) -> dict[str, set[str]]:
        """The words that fill each slot, without case."""
        spans = defaultdict(set)
        for example in self._examples:
            for leaf in example.frame.leaves() if example.frame else ():
                spans[leaf.label].add(" ".join(example.text[leaf.start : leaf.end].casefold().split()))
        return dict(spans)

    def slots_of(self, name: str) -> list[str]:
        """The slots that take an entity, else those that have its name, with any role."""
        if takers := self.catalogs.takers.get(name):
            return list(takers)
        return [slot for slot in self.spans if name in (bare_name(slot), entity_in(bare_name(slot)))]

    def place(self, entity: Entity) -> None:
        """Add an entity to the slots that refer to it or have its name.

        Failing those, it goes to the slots whose annotated words it mostly lists, and failing those to a new slot.
        """
        entity, slots = entity.checked(), self.slots_of(entity.name)
        listed = {phrase.casefold() for phrase, _ in entity.phrases}
        if not slots:
            slots = [slot for slot, words in self.spans.items() if len(words & listed) * 2 > len(words)]
            self.notes += (f"The list {entity.name!r} went to {slot}, whose words it holds." for slot in slots)
        for slot in slots or [slot_label(entity.name)]:
            # Closing a slot whose own examples break the list, or that takes another entity too, would lose them.
            others = any(slot in takers for name, takers in self.catalogs.takers.items() if name != entity.name)
            closed = entity.closed and not others and self.spans.get(slot, set()) <= listed
            self.catalogs.given[check_label(slot)].append(replace(entity, closed=closed))

    def note_built_ins(self) -> None:
        """Name the slots whose only words came from a type that the other tool had built in, such as its cities."""
        for name, takers in self.catalogs.takers.items():
            slots = [slot for slot in takers if slot not in self.catalogs.given]
            if slots and name.lower().startswith(_PREFIXES):
                advice = f"List values for {', '.join(slots)}, or annotate more examples."
                self.notes.append(f"There is no type like {name} here, and its words are not in the export. {advice}")

    def into(self, contents: Contents) -> Contents:
        slots, shared = dict(contents.slots), list(contents.shared_phrases)
        for slot, entities in self.catalogs.given.items():
            phrases: dict[str, str] = {}
            valued = {phrase.casefold(): value for it in entities if it.is_synonyms for phrase, value in it.phrases}
            pairs = (
                (phrase, valued.get(phrase.casefold(), value) if phrase == value and not it.is_synonyms else value)
                for it in entities
                for phrase, value in it.phrases
            )
            for phrase, value in dict.fromkeys(pairs):
                if phrases.setdefault(phrase, value) != value:
                    shared.append((slot, phrase, value))
            slots[slot] = SlotSpec(**self._settings(slot, entities), phrases=phrases)
        return replace(contents, slots=slots, shared_phrases=shared)

    def _settings(self, slot: str, entities: list[Entity]) -> dict[str, Any]:
        """The range is the widest that any of the typed entities has."""
        type, typed = self._type(slot, entities), [entity for entity in entities if entity.type != "text"]
        settings: dict[str, Any] = {"type": type, "closed": any(entity.closed for entity in entities)}
        settings["pattern"] = self._pattern(slot, entities)
        for name, widest in (("min", min), ("max", max)):
            bounds = [getattr(entity, name) for entity in typed]
            settings[name] = None if None in bounds else widest(bounds, default=None)
        settings["prefer"] = next((entity.prefer for entity in typed if entity.prefer != "auto"), "auto")
        return {name: said for name, said in settings.items() if applies(name, type)}

    def _type(self, slot: str, entities: list[Entity]) -> str:
        types = sorted({entity.type for entity in entities} - {"text"})
        if len(types) > 1:
            self.notes.append(f"{slot} is both a {types[0]} and a {types[1]}, so it got no type. Rename one of them.")
        return types[0] if len(types) == 1 else "text"

    def _pattern(self, slot: str, entities: list[Entity]) -> str:
        patterns = list(dict.fromkeys(pattern for entity in entities for pattern in entity.patterns))
        try:
            return check_pattern(joined_patterns(patterns))
        except KnowledgeError:
            self.notes.append(f"The patterns of {slot} cannot be joined into one, so only the first was taken.")
            return patterns[0]
