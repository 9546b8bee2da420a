"""Rules: named templates that other templates use as ``<name>``."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import islice, permutations

from raf_core.data.limits import MAX_LABEL_LENGTH, MAX_RULE_DEPTH
from raf_core.data.templates import Group, Implied, Node, Rule, Slot, read_template, template_rules
from raf_core.errors import KnowledgeError
from raf_core.wording import quoted

SKIP_WORDS = "skip_words"
"""The rule whose wordings may stand anywhere in an utterance without keeping it from matching a phrasing."""

_NAME = re.compile(rf"[^\s<>=\\\x00-\x1f\x7f\ud800-\udfff]{{1,{MAX_LABEL_LENGTH}}}")


def check_rule_name(name: str) -> str:
    """The name without any angle brackets around it, or ``KnowledgeError``."""
    bare = name.strip().removeprefix("<").removesuffix(">")
    if not _NAME.fullmatch(bare):
        raise KnowledgeError(f"{quoted(name, 40)} cannot name a rule. Use one word, such as polite.")
    return bare


def check_rules(rules: Mapping[str, str], templates: Iterable[str] = ()) -> None:
    """Raise ``KnowledgeError`` if these rules or templates use a rule that is missing, or rules nest without end."""
    for template in (*rules.values(), *templates):
        if missing := [name for name in template_rules(template) if name not in rules]:
            raise KnowledgeError(f"{quoted(template, 60)} uses the rule <{missing[0]}>, which is not defined. Add it.")
    uses, depths = {name: template_rules(template) for name, template in rules.items()}, dict[str, int]()
    try:
        for name in TopologicalSorter(uses).static_order():
            depths[name] = 1 + max((depths[used] for used in uses[name]), default=0)
            if depths[name] > MAX_RULE_DEPTH:
                raise KnowledgeError(f"Under <{name}>, rules nest more than {MAX_RULE_DEPTH} deep. Write some out.")
    except CycleError as error:
        raise KnowledgeError(f"The rule <{error.args[1][0]}> ends up using itself. Break the circle.") from None


def used_rules(template: str, rules: Mapping[str, str]) -> dict[str, str]:
    """Those of the rules that a template uses, at any depth."""
    used, waiting = {}, [name for name in template_rules(template) if name in rules]
    while waiting:
        name = waiting.pop()
        used[name] = rules[name]
        waiting += [it for it in template_rules(rules[name]) if it in rules and it not in used and it not in waiting]
    return used


def references(template: str, rules: Mapping[str, str]) -> list[Slot | Implied]:
    """The slots and implied values of a template and of the rules under it."""
    templates = (template, *used_rules(template, rules).values())
    return [node for each in templates for node in read_template(each).references if not isinstance(node, Rule)]


def wordings(template: str, rules: Mapping[str, str], limit: int) -> list[str] | None:
    """The distinct wordings of a template that has no slots; None if it has some, or more than ``limit`` wordings."""
    opened: dict[str, list[str]] = {}

    def each(node: Node) -> Iterator[str]:
        if isinstance(node, str):
            yield node
        elif isinstance(node, Rule):
            if node.name not in opened:
                opened[node.name] = bounded(read_template(rules[node.name]).root)
            yield from opened[node.name]
        elif not isinstance(node, Group):
            raise OverflowError
        elif node.kind == "choice":
            yield from (text for item in node.items for text in bounded(item))
        else:
            gap, parts = " " * (node.kind == "any order"), list(map(bounded, node.items))
            for order in permutations(parts) if gap else [tuple(parts)]:
                texts = [gap]
                for part in order:
                    if len(texts) * len(part) > limit or len(texts[0]) > MAX_LABEL_LENGTH:
                        raise OverflowError
                    texts = [text + more + gap for text in texts for more in part]
                yield from texts

    def bounded(node: Node) -> list[str]:
        if len(texts := list(islice(each(node), limit + 1))) > limit:
            raise OverflowError
        return texts

    try:
        texts = bounded(read_template(template).root)
    except OverflowError:
        return None
    return list(dict.fromkeys(tidy for text in texts if (tidy := " ".join(text.split()))))
