"""The context of an utterance: the slots that the bot has just asked for, and the intents that are open."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from raf_core.errors import FrameError

CONTEXT_KEYS = ("expect", "intents")
"""Where an example's metadata holds its context."""


class Expectation(NamedTuple):
    slots: tuple[str, ...] = ()
    intents: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.slots or self.intents)

    @classmethod
    def of(cls, slots: Iterable[str] | str = (), intents: Iterable[str] | str = ()) -> Expectation:
        return cls(*(tuple(sorted({names} if isinstance(names, str) else set(names))) for names in (slots, intents)))

    @classmethod
    def read(cls, meta: Mapping[str, Any] | None) -> Expectation:
        """Other tools' metadata may hold anything under these keys, so only lists of labels count."""
        if not meta:
            return NOTHING
        listed = (each if isinstance(each := meta.get(key), list) else [] for key in CONTEXT_KEYS)
        pairs = zip(listed, ("SL:", "IN:"), strict=True)
        return cls.of(*([it for it in own if isinstance(it, str) and it.startswith(prefix)] for own, prefix in pairs))

    def into(self, meta: Mapping[str, Any] | None) -> dict[str, Any] | None:
        """The metadata with this context in place of its own."""
        old = Expectation.read(meta)
        kept = {key: each for key, each in (meta or {}).items() if not (key in CONTEXT_KEYS and old)}
        return kept | {key: list(own) for key, own in zip(CONTEXT_KEYS, self, strict=True) if own} or None

    def relabelled(self, names: Mapping[str, str]) -> Expectation:
        return Expectation.of(*([names.get(label, label) for label in own] for own in self))


NOTHING = Expectation()


def typed_names(value: Any, key: str) -> list[str]:
    """The names in a file's ``expect`` or ``intents``: a list, or a text with commas."""
    names = value.split(",") if isinstance(value, str) else value or []
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise FrameError(f'"{key}" must be a list of names, but is {str(value)[:40]}.')
    return [name.strip() for name in names if name.strip()]
