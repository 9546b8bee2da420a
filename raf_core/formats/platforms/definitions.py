"""Lists, synonyms, regexes and patterns as the platforms define them, turned into slots' values and phrasings.

Readers keep definitions as they stand, since the slots that take them may be in another file. Each converter here
takes one kept item, and returns what of it must still be kept for export.
"""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from raf_core.data.examples import Example
from raf_core.data.slots import check_pattern, check_phrase
from raf_core.errors import KnowledgeError
from raf_core.formats.annotations.spans import bare_name, entity_in, intent_label
from raf_core.formats.catalogs import Catalogs, Entity, built_in_type
from raf_core.formats.contents import Contents
from raf_core.formats.platforms.conversion import Conversion, Item, convert_entity, synonyms, texts_in
from raf_core.formats.platforms.luis_definitions import convert_clu, convert_luis
from raf_core.formats.text.json_documents import member

_DIALOGFLOW_FILE = re.compile(r"(.+?)(_entries_[\w-]+)?\.json", re.IGNORECASE)


def convert_extras(contents: Contents) -> Contents:
    """The contents with the definitions among their extras, and their examples' own synonyms, as slots' values."""
    catalogs = Catalogs()
    take_marked_values(catalogs, contents.examples)
    return convert_definitions(contents, catalogs)[0]


def take_marked_values(catalogs: Catalogs, examples: Iterable[Example]) -> None:
    """Rasa takes an annotation with a value, such as ``[xl](size:large)``, for a synonym."""
    for example in examples:
        for leaf in example.frame.leaves() if example.frame else ():
            if isinstance(leaf.value, str) and (words := example.text[leaf.start : leaf.end]):
                with suppress(KnowledgeError):
                    catalogs.give(leaf.label, Entity("", [(words, leaf.value)], is_synonyms=True))


def convert_definitions(contents: Contents, catalogs: Catalogs) -> tuple[Contents, list[str]]:
    """The contents with all that is known of their slots, and notes."""
    job = Conversion(contents, catalogs)
    catalogs.bind_included()
    for entity in catalogs.entities:
        if entity.name in catalogs.takers:
            job.placement.place(entity)
    stays: dict[int, Item | None] = {}
    # Patterns name slots that lists then go to, and a synonym finds its slot through the lists.
    turn = [("synonym" in item) - ("patterns" in item) for *_, item in contents.extras]
    for at, (_, format, item) in sorted(enumerate(contents.extras), key=lambda pair: turn[pair[0]]):
        stays[at] = item
        with job.noting_faults():
            stays[at] = _CONVERTERS[format](job, item) if format in _CONVERTERS else item
    contents = replace(
        contents,
        extras=[(*extra[:2], rest) for at, extra in enumerate(contents.extras) if (rest := stays[at]) is not None],
        phrasings=list(dict.fromkeys([*contents.phrasings, *job.phrasings])),
        off_topic=sorted({*contents.off_topic, *job.off_topic}),
    )
    job.placement.note_built_ins()
    return job.placement.into(contents), job.placement.notes


def _rasa(job: Conversion, item: Item) -> Item | None:
    kind = next((kind for kind in ("lookup", "synonym", "regex") if kind in item), None)
    if kind is None:
        return item
    name, usable = member(item, kind, str), []
    # Named after an intent, a lookup or regex is a feature for telling intents apart.
    if kind != "synonym" and intent_label(name) in job.intents and not job.placement.slots_of(name):
        return item

    def take(entry: Any) -> bool:
        if isinstance(entry, str):
            usable.append(check_pattern(entry) if kind == "regex" else check_phrase(entry))
        return isinstance(entry, str)

    rest = job.left_over(member(item, "examples", list, []), take)
    if not usable:
        return item
    if kind == "regex":
        job.place(Entity(name, patterns=usable))
    elif kind == "lookup":
        job.place(Entity(name, [(phrase, phrase) for phrase in usable]))
    elif not _place_synonyms(job, name, usable):
        return item
    return {**item, "examples": rest} if rest or len(item) > 2 else None


def _place_synonyms(job: Conversion, value: str, phrases: list[str]) -> bool:
    """Rasa's synonyms name no entity, so they go to each slot that has one of their words, with its other roles."""
    owners = {slot for words in (value, *phrases) for slot in job.slots_by_words.get(words.casefold(), ())}
    for slot in sorted(owners.union(*(job.placement.slots_of(entity_in(bare_name(slot))) for slot in owners))):
        job.catalogs.give(slot, Entity("", [(phrase, value) for phrase in phrases], is_synonyms=True))
    return bool(owners)


def _dialogflow(job: Conversion, item: Item) -> Item | None:
    """An entity is a file of settings, and a file of entries for each language."""
    file = _DIALOGFLOW_FILE.fullmatch(member(item, "file", str))
    if not file:
        return item
    settings: Any = next(
        (it.get("content") for it in job.kept("dialogflow") if it.get("file") == f"{file[1]}.json"), {}
    )
    # Exports from before 2018 hold the entries among the settings.
    entries = member(item, "content", list) if file[2] else member(settings, "entries", list, [])
    name, values = member(settings, "name", str, file[1]), [member(entry, "value", str) for entry in entries]
    if settings.get("isRegexp") is True:
        entity = Entity(name, patterns=values)
    elif any(re.search(r"(^|\s)@[\w.-]+", value) for value in values):
        return item  # A composite, whose entries name other entities.
    else:
        pairs = [
            (phrase, entry["value"]) for entry in entries for phrase in texts_in(entry, "synonyms") or [entry["value"]]
        ]
        entity = Entity(name, pairs, closed=settings.get("automatedExpansion") is False)
    return None if job.place(entity) else item


def _snips(job: Conversion, item: Item) -> Item | None:
    def take(name: str) -> bool:
        entity = item["entities"][name]
        pairs = [
            pair
            for entry in member(entity, "data", list, [])
            for pair in synonyms(member(entry, "value", str), texts_in(entry, "synonyms"))
        ]
        if entity.get("use_synonyms") is False:
            pairs = [(phrase, phrase) for phrase, _ in pairs]
        closed = entity.get("automatically_extensible") is False
        return job.place(Entity(name, pairs, type=built_in_type(name), closed=closed))

    rest = job.left_over(member(item, "entities", dict), take)
    return {"entities": {name: item["entities"][name] for name in rest}} if rest else None


_CONVERTERS: dict[str, Callable[[Conversion, Item], Item | None]] = {
    "rasa": _rasa,
    "dialogflow": _dialogflow,
    "snips": _snips,
    "luis": convert_luis,
    "clu": convert_clu,
    **dict.fromkeys(("dialogflow-cx", "lex", "watson", "wit"), convert_entity),
}
DEFINING_FORMATS = _CONVERTERS.keys()
