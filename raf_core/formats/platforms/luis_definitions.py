"""The lists, regexes, prebuilt entities and patterns of LUIS and CLU projects."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from raf_core.data.frames import check_label
from raf_core.data.templates import check_template, template_slots
from raf_core.formats.annotations.spans import intent_label
from raf_core.formats.catalogs import Entity, built_in_type
from raf_core.formats.platforms.conversion import Conversion, Item, synonyms, texts_in
from raf_core.formats.text.json_documents import member

NONE_INTENT = "IN:None"


def _azure(takers: Mapping[str, Callable[[Conversion, Any], bool]], job: Conversion, item: Item) -> Item | None:
    """LUIS's and CLU's items are the lists of a project, such as ``{"closedLists": […]}``."""
    rest = {
        key: job.left_over(entries, partial(takers[key], job))
        if key in takers and isinstance(entries, list)
        else entries
        for key, entries in item.items()
    }
    return {key: entries for key, entries in rest.items() if entries} or None


def _none_intent(job: Conversion, intent: Any) -> bool:
    is_none = member(intent, "name", str, None) == "None" or intent.get("category") == "None"
    if is_none and NONE_INTENT in job.intents:
        job.off_topic.append(NONE_INTENT)
    return is_none


def _luis_list(job: Conversion, entity: Any) -> bool:
    lists = member(entity, "subLists", list, [])
    pairs = [pair for entry in lists for pair in synonyms(member(entry, "canonicalForm", str), texts_in(entry, "list"))]
    return _luis_entity(job, Entity(member(entity, "name", str), pairs, closed=True))


def _luis_regex(job: Conversion, entity: Any) -> bool:
    return _luis_entity(job, Entity(member(entity, "name", str), patterns=[member(entity, "regexPattern", str)]))


def _luis_prebuilt(job: Conversion, entity: Any) -> bool:
    name = member(entity, "name", str)
    return _luis_entity(job, Entity(name, type=built_in_type(f"builtin.{name}")))


def _luis_entity(job: Conversion, entity: Entity) -> bool:
    """An entity also serves a composite that has no other child, and a learned entity that has it as a feature."""
    parents = [
        parent
        for item in job.kept("luis")
        for key in ("composites", "entities")
        for parent in member(item, key, list, [])
    ]
    slots = job.placement.slots_of(entity.name)
    while parents:
        parent = parents.pop()
        children = [{"name": it} if isinstance(it, str) else it for it in member(parent, "children", list, [])]
        features = [member(feature, "modelName", str, "") for feature in member(parent, "features", list, [])]
        if entity.name in features or [member(child, "name", str) for child in children] == [entity.name]:
            slots += job.placement.slots_of(member(parent, "name", str))
        parents += children
    for slot in slots:
        job.catalogs.bind(slot, entity.name)
    return job.place(entity)


def _luis_pattern(job: Conversion, pattern: Any) -> bool:
    # ^ marks the start or the end of the utterance, and a phrasing is always the whole of one.
    unanchored = re.sub(r"(\\.)|\^", r"\1", member(pattern, "pattern", str))
    template = check_template(re.sub("[<>;]", r"\\\g<0>", unanchored))
    job.phrasings.append((check_label(intent_label(member(pattern, "intent", str))), template))
    for slot in template_slots(template):
        job.placement.spans.setdefault(slot, set())
    return True


def _clu_entity(job: Conversion, entity: Any) -> bool:
    pairs = [
        (phrase, member(entry, "listKey", str))
        for entry in member(member(entity, "list", dict, {}), "sublists", list, [])
        for language in member(entry, "synonyms", list, [])
        for phrase in texts_in(language, "values")
    ]
    expressions = member(member(entity, "regex", dict, {}), "expressions", list, [])
    patterns = list(dict.fromkeys(member(expression, "regexPattern", str) for expression in expressions))
    prebuilts = [member(prebuilt, "category", str) for prebuilt in member(entity, "prebuilts", list, [])]
    types = {built_in_type(name if "." in name else f"builtin.{name}") for name in prebuilts}
    closed = member(entity, "requiredComponents", list, []) == ["list"]
    return job.place(
        Entity(member(entity, "category", str), pairs, patterns, types.pop() if len(types) == 1 else "text", closed)
    )


_LUIS = {
    "intents": _none_intent,
    "closedLists": _luis_list,
    "regex_entities": _luis_regex,
    "prebuiltEntities": _luis_prebuilt,
    "patterns": _luis_pattern,
}
convert_luis = partial(_azure, _LUIS)
convert_clu = partial(_azure, {"intents": _none_intent, "entities": _clu_entity})
