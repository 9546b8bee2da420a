"""Home Assistant's sentence files. Their templates are hassil's, as our phrasings are, but may name rules."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from raf_core.data.limits import MAX_TEMPLATE_DEPTH, MAX_TEMPLATE_LENGTH
from raf_core.data.rules import wordings
from raf_core.data.templates import check_template
from raf_core.errors import FormatError, FrameError
from raf_core.formats.annotations.spans import slot_label
from raf_core.formats.catalogs import Entity
from raf_core.formats.collector import Collector
from raf_core.formats.text.json_documents import member
from raf_core.formats.text.yaml_documents import load_yaml

_RULE = re.compile(r"(?<!\\)<([^<>]+)>")
_LIST = re.compile(r"(?<!\\)\{@?([^{}:]+)(?::@?([^{}]+))?\}")
_RANGE = re.compile(r"-?\d+\.\.-?\d+(,\d+)?")
_COMMON = "_common.yaml"
_PHRASES_PER_VALUE = 5_000
_READ = ("language", "intents", "lists", "expansion_rules", "data", "sentences")


def is_home_assistant(text: str) -> bool:
    has = partial(re.search, string=text, flags=re.MULTILINE)
    return bool(
        (has("^intents:") and has(r"^[ -]+sentences:")) or (has("^language:") and has("^(lists|expansion_rules):"))
    )


def read_home_assistant(out: Collector) -> None:
    document = _document(out.source.text)
    shared = out.source.neighbour(_COMMON)
    common = _document(shared.text) if shared and out.source.filename != _COMMON else {}
    rules = member(common, "expansion_rules", dict, {}) | member(document, "expansion_rules", dict, {})

    def read_lists(part: Any, rules: Mapping[str, Any]) -> None:
        lists = member(part, "lists", dict, {})
        out.each(((name.line, name) for name in lists), lambda name: _read_list(out, name, lists[name], rules))

    def read_block(intent: str, block: Any) -> None:
        own = rules | member(block, "expansion_rules", dict, {})
        read_lists(block, own)
        sentences = ((getattr(sentence, "line", None), sentence) for sentence in member(block, "sentences", list))
        out.each(sentences, lambda sentence: out.add_phrasing(intent, _with_slots(out, _without_rules(sentence, own))))
        _note_left_out(out, block)

    read_lists(document, rules)
    if out.source.named and shared and common:
        before, out.source = out.source, shared
        read_lists(common, rules)
        out.source = before
    for intent, definition in member(document, "intents", dict, {}).items():
        blocks = member(definition, "data", list, [])
        out.each(((getattr(block, "line", None), block) for block in blocks), partial(read_block, str(intent)))
    _note_left_out(out, document)


def _document(text: str) -> dict[str, Any]:
    documents = load_yaml(text)
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise FormatError("It is not a mapping with intents or lists, as Home Assistant's files are. Check the format.")
    return documents[0]


def _note_left_out(out: Collector, part: Mapping[str, Any]) -> None:
    for key in part:
        if key not in _READ:
            out.note(f"The key {str(key)[:40]!r} was left out.")


def _without_rules(template: Any, rules: Mapping[str, Any]) -> str:
    def body(rule: re.Match[str]) -> str:
        if not isinstance(rules.get(rule[1]), str):
            raise FrameError(f"The rule {rule[0][:40]} is not defined here or in {_COMMON}. Add it to expansion_rules.")
        return f"({rules[rule[1]]})"

    if not isinstance(template, str):
        raise FrameError("YAML does not read this template as text. Put it in quotes.")
    for _ in range(MAX_TEMPLATE_DEPTH):
        template = _RULE.sub(body, template)
        if len(template) > MAX_TEMPLATE_LENGTH:
            break
    return str(template)


def _with_slots(out: Collector, template: str) -> str:
    """``{color:light_color}`` names a list and then its slot; a phrasing names the slot alone."""

    def slot(reference: re.Match[str]) -> str:
        source, name = reference[1].strip(), (reference[2] or reference[1]).strip()
        out.catalogs.bind(slot_label(name), "builtin.number" if _RANGE.fullmatch(source) else source)
        return f"{{{name}}}"

    return _LIST.sub(slot, template)


def _read_list(out: Collector, name: str, definition: Any, rules: Mapping[str, Any]) -> None:
    pairs = [pair for value in member(definition, "values", list, []) for pair in _phrases(value, rules)]
    out.catalogs.entities.append(Entity(str(name), pairs, type="number" if "range" in definition else "text").checked())


def _phrases(value: Any, rules: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """A list's value is its words, or a template under ``in`` with what it stands for under ``out``."""
    template = check_template(_without_rules(member(value, "in", str) if isinstance(value, dict) else value, rules))
    if (said := wordings(template, {}, _PHRASES_PER_VALUE)) is None:
        raise FrameError(
            f"The value {template[:40]!r} has a list or more than {_PHRASES_PER_VALUE:,} wordings. Split it."
        )
    canonical = value.get("out") if isinstance(value, dict) else None
    for words in said:
        yield words, str(canonical) if isinstance(canonical, str) and canonical else words
