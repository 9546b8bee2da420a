"""Watson Assistant's dialog skills, and its actions skills, which hold the same lists under ``workspace``."""

import re
from functools import partial
from typing import Any

from raf_core.data.frames import check_label
from raf_core.data.templates import escape_template
from raf_core.errors import FrameError
from raf_core.formats.annotations.spans import intent_label, nest, slot_label, slots_from_json
from raf_core.formats.collector import Collector
from raf_core.formats.platforms.conversion import finish_intent, keep_entity, synonyms, texts_in
from raf_core.formats.text.json_documents import Place, member

IRRELEVANT = "Irrelevant"
"""What Watson calls the intent of its counterexamples."""
_REFERENCE = re.compile(r"(?<![\w@])@\{?([\w-]+)\}?(?::(?:\([^()]*\)|[\w-]+))?")
_OWN_KEYS = {"dialog_nodes", "counterexamples", "learning_opt_out", "workspace_id", "system_settings"}


def is_watson(root: Any) -> bool:
    if not isinstance(root, dict):
        return False
    skill = root["workspace"] if isinstance(root.get("workspace"), dict) else root
    entities = skill.get("entities")
    first = entities[0] if isinstance(entities, list) and entities and isinstance(entities[0], dict) else {}
    has_lists = isinstance(skill.get("intents"), list) or isinstance(entities, list)
    return first.keys() >= {"entity", "values"} or (has_lists and (skill is not root or bool(skill.keys() & _OWN_KEYS)))


def read_watson(out: Collector) -> None:
    document = out.source.json
    out.names = []  # A skill called "test" is not a test set.
    place = ("workspace",) if member(document.root, "workspace", dict, None) else ()
    skill = document.root["workspace"] if place else document.root
    entities = {member(entity, "entity", str) for entity in member(skill, "entities", list, [])}
    # An action's intent has only a number for a name, so the action's title describes it.
    titles = {
        member(member(action, "condition", dict, {}), "intent", str, ""): member(action, "title", str, "")
        for action in member(skill, "actions", list, [])
    }

    def read_intent(row: tuple[Place, Any]) -> None:
        check_label(intent_label(name := member(row[1], "intent", str)))
        out.each(document.items(*row[0], "examples"), partial(_read_example, out, entities, name))
        finish_intent(out, name, member(row[1], "description", str, "") or titles.get(name, ""))

    out.each(((row[0], row) for row in document.items(*place, "intents")), read_intent)
    out.each(document.items(*place, "counterexamples"), partial(_read_example, out, set(), IRRELEVANT))
    finish_intent(out, IRRELEVANT, off_topic=True)
    mentioned = {leaf.label for example in out.contents.examples for leaf in example.gold.leaves()}
    out.each(document.items(*place, "entities"), partial(_read_entity, out, mentioned))
    if skill.get("dialog_nodes") or skill.get("actions"):
        out.note("The dialog, and the steps of actions, were left out.")


def _slot(out: Collector, entity: str) -> str:
    name = entity.removeprefix("sys-")
    out.catalogs.bind(slot_label(name), entity)
    return name


def _read_example(out: Collector, entities: set[str], intent: str, example: Any) -> None:
    text, template, end = member(example, "text", str), "", 0
    for reference in _REFERENCE.finditer(text):
        if reference[1] in entities or reference[1].startswith("sys-"):
            template += f"{escape_template(text[end : reference.start()])}{{{_slot(out, reference[1])}}}"
            end = reference.end()
    if template:
        out.add_phrasing(intent, template + escape_template(text[end:]))
        return
    spans = []
    for mention in member(example, "mentions", list, []):
        if len(location := member(mention, "location", list)) != 2:
            raise FrameError('A mention\'s "location" must be its start and its end. Correct it.')
        spans.append([*location, _slot(out, member(mention, "entity", str))])
    out.add(text, nest(text, intent, slots_from_json(text, spans, out.note)))


def _read_entity(out: Collector, mentioned: set[str], entity: Any) -> None:
    name, pairs, patterns = member(entity, "entity", str), [], []
    for value in member(entity, "values", list, []):
        if own := texts_in(value, "patterns"):
            patterns += own
        else:
            pairs += synonyms(member(value, "value", str), texts_in(value, "synonyms"))
    # Once an entity has mentions, Watson finds it by its context, and no longer only by its list.
    keep_entity(out, name, pairs, patterns, closed=not (entity.get("fuzzy_match") or slot_label(name) in mentioned))
