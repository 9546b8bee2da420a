"""Examples: utterances with their frames, splits and domains."""

from __future__ import annotations

import hashlib
import json
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from raf_core.data.expectations import Expectation
from raf_core.data.frames import Frame, filling, fit_frame, squeeze, tree_html
from raf_core.data.limits import MAX_COUNT, MAX_FRAME_DEPTH, MAX_LABEL_LENGTH, MAX_UTTERANCE_LENGTH
from raf_core.data.notation import read_frame
from raf_core.errors import FrameError

SPLITS = ("train", "eval", "test")
DEFAULT_DOMAIN = "default"
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")
_CONTROL = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_KEY_ENCODER = json.JSONEncoder(sort_keys=True, check_circular=False)


@dataclass(frozen=True)
class Example:
    """An utterance with its frame, which is None while it is unlabelled.

    ``count`` is how often the source repeats it; scores are weighted by it. ``id`` is given by a workspace.
    """

    text: str
    frame: Frame | None = None
    split: str = "train"
    domain: str = DEFAULT_DOMAIN
    count: int = 1
    meta: Mapping[str, Any] | None = field(default=None, hash=False)
    id: str | None = field(default=None, compare=False)

    @property
    def gold(self) -> Frame:
        """The frame of an example that is known to be labelled."""
        if self.frame is None:
            raise FrameError(f"The utterance {self.text[:60]!r} has no frame yet. Annotate it first.")
        return self.frame

    @property
    def expectation(self) -> Expectation:
        """The context that it was said in, which its metadata holds."""
        return Expectation.read(self.meta)

    @property
    def asked(self) -> str:
        """All that its parse depends on: the text, and the context if it has one."""
        return "\n".join([self.text, *(label for own in self.expectation for label in own)]) if self.meta else self.text

    def to_dict(self) -> dict[str, Any]:
        """The JSON form, without the metadata."""
        row = {"id": self.id, "text": self.text, "frame": self.frame and self.frame.to_dict()}
        return {**row, "split": self.split, "domain": self.domain, "count": self.count}

    def _repr_html_(self) -> str:
        return tree_html(self.frame, self.text)


def unlabelled(rows: Iterable[Example]) -> list[Example]:
    """The rows as requests: each text in its context, with no frame."""
    return [Example(row.text, meta=row.meta) for row in rows]


def text_key(text: str) -> str:
    """What two utterances share when they count as the same text: all but case and whitespace."""
    return squeeze(text).casefold()


def folded_filling(text: str, leaf: Frame) -> str:
    """A leaf's ``filling`` in any case of its words. The case of an implied value counts."""
    return filling(text, leaf) if leaf.is_implied else text_key(leaf.text_in(text))


def check_length(text: str) -> str:
    """Return the utterance, or raise ``FrameError`` if it is too long."""
    if len(text) > MAX_UTTERANCE_LENGTH:
        raise FrameError(
            f"The utterance has {len(text):,} characters; the limit is {MAX_UTTERANCE_LENGTH:,}. Split or shorten it."
        )
    return text


def check_text(text: str) -> str:
    """Return the utterance untouched, or raise ``FrameError`` if it cannot be one."""
    if not text.strip():
        raise FrameError("The utterance is empty. Give it some words.")
    if match := _UNSTORABLE.search(check_length(text)):
        raise FrameError(
            f"Character {match.start() + 1} of the utterance (U+{ord(match[0]):04X}) is not text. "
            "Remove it, or save the source as UTF-8."
        )
    return text


def check_domain(domain: str) -> str:
    """The domain's name without spaces around it, or ``FrameError`` if it cannot be one."""
    if not domain.strip() or len(domain) > MAX_LABEL_LENGTH or _CONTROL.search(domain.strip()):
        raise FrameError(f"The domain {domain[:60]!r} is not a name. Give one, such as weather.")
    return domain.strip()


def check_data(data: Any, what: str) -> None:
    """Raise ``FrameError`` unless a value or metadata can be stored as JSON, and read again."""
    level = [data]
    for _ in range(MAX_FRAME_DEPTH):
        below: list[Any] = []
        for item in level:
            if isinstance(item, Mapping):
                below += [*item, *item.values()]
            elif isinstance(item, list | tuple):
                below += item
            elif not _is_json_scalar(item):
                raise FrameError(f"{what} holds {ascii(item)[:40]}, which cannot be stored. Remove it.")
        if not (level := below):
            return
    raise FrameError(f"{what} nests more than {MAX_FRAME_DEPTH} levels deep. Flatten it.")


def _is_json_scalar(item: Any) -> bool:
    if isinstance(item, str):
        return not _SURROGATE.search(item)
    return item is None or isinstance(item, int) or (isinstance(item, float) and math.isfinite(item))


def make_example(
    text: str,
    frame: Frame | Mapping[str, Any] | str | None = None,
    *,
    split: str = "train",
    domain: str = DEFAULT_DOMAIN,
    count: int = 1,
    meta: Mapping[str, Any] | None = None,
) -> Example:
    """A checked example from outside input, whose frame may be a tree, its JSON form or a bracket string."""
    check_text(text)
    if split not in SPLITS:
        raise FrameError(f"The split {split!r} is unknown. Use train, eval or test.")
    domain = check_domain(domain)
    if type(count) is not int or not 1 <= count <= MAX_COUNT:
        raise FrameError(f"The count {count!r} must be a whole number from 1 to {MAX_COUNT:,}.")
    if isinstance(frame, str):
        frame = read_frame(frame, text)
    elif frame is not None:
        frame = fit_frame(text, frame if isinstance(frame, Frame) else Frame.from_dict(frame))
    for node in frame.walk() if frame else ():
        if node.value is not None or node.meta:
            check_data([node.value, node.meta], f"The value or metadata of {node.label}")
    if meta:
        check_data(meta, "The metadata")
    return Example(text, frame, split, domain, count, meta or None)


def identity(example: Example) -> str:
    """A digest of what identifies an example: its text, frame, split and domain.

    Only leaves' spans count, so the same frame from a source without inner spans is the same example.
    Workspaces store this digest: changing it needs a migration.
    """
    frame = None if example.frame is None else _essence(example.frame)
    key = _KEY_ENCODER.encode([example.text, frame, example.split, example.domain])
    return hashlib.blake2b(key.encode(), digest_size=16).hexdigest()


def _essence(node: Frame) -> list[Any]:
    span = [node.start, node.end] if node.is_leaf and node.start != node.end else None
    return [node.label, span, node.value, node.meta or None, [_essence(child) for child in node.children]]


def count_by_split(examples: Iterable[Example]) -> dict[str, int]:
    """How many rows each split has, repeats included."""
    counts = dict.fromkeys(SPLITS, 0)
    for example in examples:
        counts[example.split] += example.count
    return counts
