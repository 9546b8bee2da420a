"""What may fill a slot: a type, a pattern, and phrases with their canonical values."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple

import regex
from regex import _regex_core as syntax

from raf_core.data.limits import MAX_PATTERN_LENGTH, MAX_PATTERN_SIZE, MAX_PHRASE_LENGTH
from raf_core.errors import KnowledgeError, PatternError
from raf_core.wording import quoted

SLOT_TYPES = ("text", "number", "datetime", "duration", "boolean", "money", "free-text")
PREFERENCES = ("auto", "past", "future")
_NOT_TEXT = regex.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")
_ANCHORS = regex.compile(r"(?<=^(?:\(\?[a-z]+\))?)(?:\^|\\A)|(?<!\\)(?:\$|\\Z)$")
_SPACED = r"[\p{Latin}\p{Greek}\p{Cyrillic}\p{N}]"
_EDGE = rf"(?:(?<!{_SPACED})|(?!{_SPACED}))"


@dataclass(frozen=True)
class SlotSpec:
    """``phrases`` maps each phrase to its canonical value. A ``closed`` slot takes nothing that is not described here.

    A phrase that two canonical values share maps to the empty string, and so resolves to neither.
    ``min`` and ``max`` bound a number. ``prefer`` says which way a date is read; ``auto`` follows the request's tense.
    ``part`` says that a date is only a day, or only a time of day. No author sets it; it follows from a signature.
    Specs key caches, so ``phrases`` must not be changed afterwards.
    """

    type: str = "text"
    closed: bool = False
    pattern: str = ""
    phrases: Mapping[str, str] = field(default_factory=dict, repr=False)
    min: float | None = None
    max: float | None = None
    prefer: str = "auto"
    part: Literal["", "day", "clock"] = ""

    @property
    def is_typed(self) -> bool:
        """Whether its words are read as a number, a date or the like."""
        return self.type not in ("text", "free-text")

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((self.type, self.closed, self.pattern, self.min, self.max, sum(map(hash, self.phrases.items()))))

    def to_dict(self) -> dict[str, Any]:
        settings = {name: getattr(self, name) for name in ("type", "closed", "pattern", "min", "max", "prefer")}
        return settings | {"phrases": dict(self.phrases)} | ({"part": self.part} if self.part else {})

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> SlotSpec:
        later = {name: data[name] for name in ("min", "max", "prefer", "part") if name in data}
        return cls(check_type(data["type"]), bool(data["closed"]), data["pattern"], dict(data["phrases"]), **later)


class Problem(NamedTuple):
    """Why a program cannot act on a slot of a parse."""

    slot: str
    kind: Literal["missing", "unlisted", "out_of_range", "unresolved", "ambiguous"]


def check_type(name: str) -> str:
    """Return the type's name, or raise ``KnowledgeError``."""
    if name not in SLOT_TYPES:
        raise KnowledgeError(f"There is no slot type {quoted(name)}. Choose from {', '.join(SLOT_TYPES)}.")
    return name


def check_phrase(phrase: str) -> str:
    """A phrase or a canonical value with its whitespace tidied, or ``KnowledgeError`` if it cannot be one."""
    tidy = " ".join(phrase.split())
    if not tidy:
        raise KnowledgeError("The phrase is empty. Give it some words.")
    if len(tidy) > MAX_PHRASE_LENGTH:
        raise KnowledgeError(
            f"The phrase {quoted(tidy, 40)} is longer than {MAX_PHRASE_LENGTH} characters. Shorten it."
        )
    if not tidy.isprintable() and (match := _NOT_TEXT.search(tidy)):
        raise KnowledgeError(
            f"Character {match.start() + 1} of the phrase {tidy[:40]!r} (U+{ord(match[0]):04X}) is not text. Remove it."
        )
    return tidy


def check_pattern(pattern: str) -> str:
    """Return the regular expression, or raise ``PatternError``. An empty one means that the slot has none."""
    if pattern:
        compile_pattern(pattern)
    return pattern


@lru_cache(maxsize=1024)
def compile_pattern(pattern: str) -> regex.Pattern[str]:
    """The pattern as it is searched for: in any case, as whole words, and anywhere in spite of ``^`` and ``$``."""
    if len(pattern) > MAX_PATTERN_LENGTH:
        problem = f"The pattern is longer than {MAX_PATTERN_LENGTH:,} characters. List its phrases as values instead"
        raise PatternError(problem, pattern, MAX_PATTERN_LENGTH)
    if match := regex.search(r"[\x00\ud800-\udfff]", pattern):
        raise PatternError("The pattern holds a character that is not text. Remove it", ascii(pattern), match.start())
    searched = f"{_EDGE}(?:{_ANCHORS.sub('', pattern)}){_EDGE}"
    try:
        check_repeats(pattern, searched)
        if regex.fullmatch(pattern, "", timeout=1):
            raise PatternError("The pattern matches empty text. Make it need at least one character", pattern, 0)
        return regex.compile(searched, regex.IGNORECASE)
    except (regex.error, RecursionError, ValueError, KeyError, TimeoutError, MemoryError) as error:
        problem = f"The pattern is not a usable regular expression: {getattr(error, 'msg', error)}. Correct it"
        raise PatternError(problem, pattern, min(getattr(error, "pos", None) or 0, len(pattern))) from error


def check_repeats(pattern: str, searched: str = "") -> None:
    """Compiling writes repeats out, and nested ones multiply, before any time limit applies."""
    if max(_size(_parsed(pattern, 0)), _size(_parsed(searched, regex.IGNORECASE))) > MAX_PATTERN_SIZE:
        counts = [(int(count[1]), count.start(1)) for count in regex.finditer(r"\{(\d+)", pattern)]
        problem = "The pattern repeats too often. Lower its counts, or nest fewer repeats"
        raise PatternError(problem, pattern, max(counts, default=(0, 0))[1])


def _parsed(pattern: str, flags: int) -> Any:
    """The tree that ``regex`` would compile. Only its own parser knows every comment, set and flag that it allows."""
    while True:
        source, info = syntax.Source(pattern), syntax.Info(flags, chr, {})
        source.ignore_space, info.guess_encoding = bool(info.flags & regex.VERBOSE), regex.UNICODE
        try:
            tree = syntax._parse_pattern(source, info)
        except syntax._UnscopedFlagSet:
            flags = info.global_flags
            continue
        if not source.at_end():
            raise regex.error("unbalanced parenthesis", pattern, source.pos)
        info.flags |= regex.UNICODE
        tree.fix_groups(pattern, False, False)
        return tree.optimise(info, False)


def _size(node: Any) -> int:
    """How many nodes a pattern has with its repeats written out: those that must occur, and one for the rest."""
    parts = [it for part in vars(node).values() for it in (part if isinstance(part, list | tuple) else [part])]
    inside = sum(_size(part) for part in parts if isinstance(part, syntax.RegexBase))
    return 1 + inside * (node.min_count + 1 if isinstance(node, syntax.GreedyRepeat) else 1)
