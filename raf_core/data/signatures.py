"""An intent's signature: the slots that it takes in any order, those that it needs, and the tool that it stands for."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from raf_core.data.examples import check_data
from raf_core.data.frames import SLOT, Frame, check_label
from raf_core.errors import KnowledgeError

_PROSE = ("description", "title", "default", "const", "enum", "examples")


@dataclass(frozen=True)
class Argument:
    """``path`` leads to its property in the tool's schema. Without one, a call names it by its slot."""

    slot: str
    required: bool = False
    path: tuple[str, ...] = ()

    @property
    def keys(self) -> tuple[str, ...]:
        return self.path or (self.slot[3:],)

    @property
    def name(self) -> str:
        return ".".join(self.keys)


@dataclass(frozen=True)
class Signature:
    """``tool`` is the imported definition, in MCP's form: a ``name``, an ``inputSchema``, and whatever else it had."""

    arguments: tuple[Argument, ...] = ()
    tool: Mapping[str, Any] | None = field(default=None, hash=False)

    @cached_property
    def by_slot(self) -> dict[str, Argument]:
        return {each.slot: each for each in self.arguments}

    @property
    def required(self) -> list[str]:
        return [each.slot for each in self.arguments if each.required]

    def scenarios(self, intent: str, booleans: Container[str] = ()) -> list[str]:
        """What it adds to a bank: the intent alone, and with each slot. A parser composes the rest.

        An optional boolean is implied, since the "with" of "with a garage" could as well be any other's word.
        """
        worded = (each.slot for each in self.arguments if each.required or each.slot not in booleans)
        return [Frame(intent, own).scenario for own in [(), *((Frame(slot),) for slot in worded)]]

    def allows(self, frame: Frame) -> bool:
        return all(child.is_leaf and child.label in self.by_slot for child in frame.children)

    def taking(self, slots: Iterable[str] | None, required: Iterable[str] | None) -> Signature:
        """With these slots and these required ones, where they are given. A required slot is taken too."""
        kept = list(self.by_slot if slots is None else slots)
        needed = [slot for slot in self.required if slot in kept] if required is None else list(required)
        arguments = (self.by_slot.get(slot) or Argument(_slot(slot)) for slot in dict.fromkeys([*kept, *needed]))
        return replace(self, arguments=tuple(replace(each, required=each.slot in needed) for each in arguments))

    def relabelled(self, names: Mapping[str, str]) -> Signature:
        """With these slots renamed. Of two that become one, the first stays."""
        arguments: dict[str, Argument] = {}
        for each in self.arguments:
            arguments.setdefault(slot := names.get(each.slot, each.slot), replace(each, slot=slot))
        return replace(self, arguments=tuple(arguments.values()))

    def without(self, is_unwanted: Callable[[str], bool]) -> Signature:
        """Without those of its tool's descriptions and listed values that are unwanted."""
        return replace(self, tool=_without(self.tool, is_unwanted))

    def prose(self) -> list[str]:
        """All that ``without`` would ask about."""
        texts: list[str] = []

        def note(text: str) -> bool:
            texts.append(text)
            return False

        self.without(note)
        return texts

    def to_dict(self) -> dict[str, Any]:
        return {"takes": list(map(_entry, self.arguments))} | ({"tool": dict(self.tool)} if self.tool else {})

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Signature:
        """Raises ``RafError`` if the data is not what ``to_dict`` gives."""
        tool, takes = data.get("tool"), data.get("takes", [])
        match tool:
            case None | {"name": str(), "inputSchema": dict()}:
                check_data(tool, "The tool")
            case _:
                raise KnowledgeError('A tool must have a "name" and an "inputSchema". Import its definition again.')
        return cls(tuple(map(_argument, takes if isinstance(takes, list) else [takes])), tool).relabelled({})


def _without(part: Any, is_unwanted: Callable[[str], bool], key: str = "") -> Any:
    def stays(name: str, each: Any) -> bool:
        return not (name in _PROSE and isinstance(each, str) and is_unwanted(each))

    if isinstance(part, list):
        return [_without(each, is_unwanted) for each in part if stays(key, each)]
    if isinstance(part, Mapping):
        return {name: _without(each, is_unwanted, name) for name, each in part.items() if stays(name, each)}
    return part


def _entry(argument: Argument) -> dict[str, Any]:
    said = {"label": argument.slot, "required": argument.required, "path": list(argument.path)}
    return {name: each for name, each in said.items() if each}


def _argument(entry: Any) -> Argument:
    match {"required": False, "path": []} | entry if isinstance(entry, dict) else None:
        case {"label": str(slot), "required": bool(required), "path": list(path)} if all(type(k) is str for k in path):
            return Argument(_slot(slot), required, tuple(path))
    raise KnowledgeError(f'An intent takes entries such as {{"label": "SL:city"}}, not {str(entry)[:60]}.')


def _slot(label: str) -> str:
    if not check_label(label).startswith(SLOT):
        raise KnowledgeError(f"An intent takes slots, and {label} is not one. Name a label that starts with {SLOT}.")
    return label
