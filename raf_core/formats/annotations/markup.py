"""Slots marked in the text, as Rasa does: ``[Oslo](city)``, ``[half six](time:06:30)``, ``[Oslo]{"entity": …}``."""

import json
import re
from collections.abc import Sequence
from typing import Any

from raf_core.data.frames import Frame
from raf_core.errors import FrameError
from raf_core.formats.annotations.spans import bare_name, entity_in, slot_from_mapping, slot_label
from raf_core.formats.text.json_documents import json_text

_MARK = re.compile(
    r"""\[(?P<words>(?:[^\[\]]|\[[^\[\]]*\])+)\]
        (?: \( (?P<name>[^:)]+) (?: : (?P<value>[^)]+) )? \) | (?=\{\s*["'“”]|\{\s*entity|\[\s*\{) )""",
    re.VERBOSE,
)
_COLON_MARK = re.compile(r"\[([^\[\]:]+?)\s+:\s*((?:[^\[\]]|\[[^\[\]]*\])*)\]")
_UNFINISHED = re.compile(r"\[[^\[\]]+\]\([\w:.-]*$")
_QUOTED = re.compile(r"""^\s*["'‘“](.+)["'’”]\s*$""")
_PLAIN_NAME = re.compile(r"""[^:()\[\]{}\s"'‘“]+""")


def has_markup(marked: str) -> bool:
    """Whether a text marks slots. A Markdown link does not count."""
    return any(not (mark["value"] or "").startswith("//") for mark in _MARK.finditer(marked))


def read_markup(marked: str) -> tuple[str, list[Frame]]:
    """The utterance and its slots. Brackets with no annotation behind them are part of the utterance."""
    text, slots, at = "", [], 0
    while mark := _MARK.search(marked, at):
        text += marked[at : mark.start()]
        start, words, at = len(text), mark["words"], mark.end()
        text += words
        if mark["name"]:
            value = None if mark["value"] == words else mark["value"]
            slots.append(Frame(slot_label(_QUOTED.sub(r"\1", mark["name"])), (), start, len(text), value))
            continue
        annotations, at = _annotations(marked, at, words)
        slots += [slot_from_mapping(annotation, start, len(text), words) for annotation in annotations]
    if unfinished := _UNFINISHED.search(marked, at):
        raise FrameError(f"The annotation {unfinished[0][-60:]} is never closed. Add a ).")
    return text + marked[at:], slots


def _annotations(marked: str, at: int, words: str) -> tuple[list[dict[str, Any]], int]:
    try:
        value, end = json.JSONDecoder(strict=False).raw_decode(marked, at)
    except (ValueError, RecursionError):
        value, end = None, at
    annotations = value if isinstance(value, list) else [value]
    if not all(isinstance(annotation, dict) for annotation in annotations):
        raise FrameError(
            f"The annotation of [{words[:40]}] is not valid JSON. "
            'Write it as {"entity": "city", "role": "from"}, with straight double quotes.'
        )
    return annotations, end


def read_annotation(marked: str) -> tuple[str, list[Frame]]:
    """The utterance that MASSIVE's ``[time : five am]`` markup spells, and its slots."""
    text, slots, at = "", [], 0
    for mark in _COLON_MARK.finditer(marked):
        text += marked[at : mark.start()]
        words = mark[2].rstrip()
        slots.append(Frame(slot_label(mark[1]), (), len(text), len(text) + len(words)))
        text, at = text + words, mark.end()
    return text + marked[at:], slots


def write_markup(text: str, stacks: Sequence[Sequence[Frame]]) -> str:
    """The utterance with its slots marked. Each stack holds the slots over one span, outermost first."""
    parts, at = [], 0
    for stack in stacks:
        start, end = stack[0].start or 0, stack[0].end or 0
        parts += [text[at:start], f"[{text[start:end]}]", _annotation([annotation_of(slot) for slot in stack])]
        at = end
    return "".join([*parts, text[at:]])


def annotation_of(slot: Frame) -> dict[str, Any]:
    """A slot's entity, role, value and metadata, as Rasa names them."""
    name, meta = bare_name(slot.label), dict(slot.meta or {})
    entity = meta.pop("entity", None)
    if not isinstance(entity, str) or not f"{name}:".startswith(f"{entity}:"):
        entity = entity_in(name)
    annotation: dict[str, Any] = {"entity": entity}
    if role := name[len(entity) + 1 :]:
        annotation["role"] = role
    annotation |= {key: value for key, value in sorted(meta.items()) if key not in annotation}
    if slot.value is not None:
        annotation["value"] = slot.value
    return annotation


def _annotation(annotations: list[dict[str, Any]]) -> str:
    if len(annotations) == 1 and len(annotations[0]) == 1 and _PLAIN_NAME.fullmatch(annotations[0]["entity"]):
        return f"({annotations[0]['entity']})"
    # Rasa finds the end of an annotation by its first closing bracket, even inside a string.
    return re.sub(r'"(?:\\.|[^"\\])*"', _without_closers, json_text(annotations if annotations[1:] else annotations[0]))


def _without_closers(string: re.Match[str]) -> str:
    return string[0].replace("}", "\\u007d").replace("]", "\\u005d")
