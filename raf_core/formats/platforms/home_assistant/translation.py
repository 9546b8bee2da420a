"""hassil's templates as ours.

hassil writes ``{list:slot}``, and the list says what fills the slot. Ours say that themselves, and how they say it
depends on all that fills the slot elsewhere. So every template is first passed to ``use``, and then to ``translate``.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import count
from typing import Any

from raf_core.data.frames import check_label
from raf_core.data.limits import MAX_RULE_DEPTH
from raf_core.data.rules import check_rule_name, check_rules
from raf_core.data.templates import ANY_WORDS, Range, check_template, slot_reference, template_rules, write_scalar
from raf_core.errors import FrameError, TemplateError
from raf_core.formats.annotations.spans import bare_name, slot_label
from raf_core.formats.catalogs import Entity
from raf_core.formats.platforms.home_assistant.lists import Filler, Values

_REFERENCE = re.compile(r"\\.|\{@?(?P<list>[^{}:]+)(?::@?(?P<slot>[^{}]+))?\}|<(?P<rule>[^<>=]+)>")
_LONGEST_WRITTEN_OUT = 200  # characters of a block's own rule; a longer one becomes a rule under a new name


def unused_name(name: str, is_taken: Callable[[str], bool]) -> str:
    return next(it for number in count(1) if not is_taken(it := name + f"_{number}" * (number > 1)))


def rules_under(template: str, rules: Mapping[str, Any]) -> dict[str, str]:
    """The rules that a template uses at any depth, checked."""
    used: dict[str, str] = {}
    waiting = list(template_rules(template))
    while waiting:
        if (name := waiting.pop()) in used:
            continue
        if name not in rules:
            raise FrameError(f"The rule <{name[:40]}> is not defined in any of the files. Add it to expansion_rules.")
        try:
            used[check_rule_name(name)] = check_template(as_text(rules[name]))
        except (FrameError, TemplateError) as error:
            raise FrameError(f"In the rule <{name[:40]}>: {error}") from None
        waiting += template_rules(used[name])
    check_rules(used)
    return used


def as_text(template: Any) -> str:
    if not isinstance(template, str):
        raise FrameError("YAML does not read this template as text. Put it in quotes.")
    return str(template)


def lists_in(template: str) -> Iterator[tuple[str, str]]:
    """The (list, slot label) of each reference. A capture, which hassil keeps for the response, is a slot too."""
    for match in _REFERENCE.finditer(template):
        if match["list"]:
            yield match["list"].strip(), check_label(slot_label(match["slot"] or match["list"]))


def localised(
    template: str, rules: dict[str, Any], own_rules: Mapping[str, Any], own_lists: Mapping[str, Callable[[str], str]]
) -> str:
    """The template of a block that has rules and lists of its own, in terms of shared ones. It may add to ``rules``.

    ``own_lists`` writes a reference to each of its lists, given the slot. Shared rules see them too.
    """
    written: dict[str, str] = {}

    def opened(text: str, depth: int) -> str:
        return _REFERENCE.sub(lambda match: reference(match, depth), text)

    def reference(match: re.Match[str], depth: int) -> str:
        if match["list"] and match["list"].strip() in own_lists:
            return own_lists[match["list"].strip()](match["slot"] or match["list"])
        name = (match["rule"] or "").strip()
        if name not in written and (name in own_rules or name in rules) and depth < MAX_RULE_DEPTH:
            written[name] = match[0]
            body = as_text(own_rules.get(name, rules.get(name)))
            if (new := opened(body, depth + 1)) != body or name in own_rules:
                if len(new := check_template(new)) <= _LONGEST_WRITTEN_OUT:
                    written[name] = f"({new})"
                else:
                    rules[shared := unused_name(name, lambda it: rules.get(it, new) != new)] = new
                    written[name] = f"<{shared}>"
        return written.get(name, match[0])

    return opened(template, 0) if own_rules or own_lists else template


class Translation:
    """``lists`` has each list by name, and must be complete before anything is translated."""

    def __init__(self) -> None:
        self.lists: dict[str, Filler] = {}
        self.slots: defaultdict[str, dict[str, None]] = defaultdict(dict)
        """The names of the lists that fill each slot."""

    def use(self, template: str) -> None:
        for name, slot in lists_in(template):
            self.slots[slot][name] = None

    def translate(self, template: str) -> str:
        def reference(match: re.Match[str]) -> str:
            for name, slot in lists_in(match[0]):
                filler = self.lists[name]
                return slot_reference(slot, self._label(name, slot) if isinstance(filler, Values) else filler)
            return match[0]

        return _REFERENCE.sub(reference, template)

    def entities(self) -> Iterator[tuple[str, Entity]]:
        """What is known of each slot, and of each list that has a label of its own."""
        for slot, names in self.slots.items():
            if (type := self._type(slot)) != "text":
                yield slot, Entity("", type=type)
            for name in names:
                if isinstance(values := self.lists[name], Values) and values.pairs:
                    label = self._label(name, slot)
                    pairs = [(phrase, it if isinstance(it, str) else write_scalar(it)) for phrase, it in values.pairs]
                    is_alone = label != slot or len(names) == 1
                    type = values.type if is_alone else "text"
                    yield label, Entity(name, pairs, type=type, closed=is_alone and not values.is_open)

    def _type(self, slot: str) -> str:
        fillers = [self.lists[name] for name in self.slots[slot]]
        types = {
            "number" if isinstance(it, Range) else it.type if isinstance(it, Values) else "free-text" for it in fillers
        }
        return types.pop() if len(types) == 1 else "text"

    def _own_list(self, slot: str) -> str | None:
        """The list that becomes the slot's phrases. Beside a range, a list of numbers would take every number too."""
        names = [name for name in self.slots[slot] if self.lists[name] != ANY_WORDS]
        if len(names) > 1:
            is_text = self._type(slot) == "text"
            return next((it for it in names if is_text and slot_label(it) == slot), None)
        return next(iter(names), None)

    def _label(self, name: str, slot: str) -> str:
        """The label whose phrases are this list's."""
        values = self.lists[name]
        if self._own_list(slot) == name or (isinstance(values, Values) and not values.pairs):
            return slot
        label = slot_label(name)
        return slot_label(unused_name(bare_name(label), lambda it: slot_label(it) in self.slots))
