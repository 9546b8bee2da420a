"""Between the database's rows and the values that callers see."""

from __future__ import annotations

import hashlib
import json
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from itertools import islice
from typing import Any, Generic, TypeVar

from raf_core.data.examples import Example, identity
from raf_core.data.frames import Frame, filling
from raf_core.data.signatures import Signature
from raf_core.data.templates import template_slots
from raf_core.errors import FrameError

T = TypeVar("T")
Row = dict[str, Any]
ORIGINS = ("imported", "typed", "corrected", "accepted", "model")
"""How a frame came to be. ``corrected`` and ``accepted`` began as drafts, and ``model`` is a language model's."""


@dataclass(frozen=True)
class StoredExample(Example):
    """An example as read from a workspace. Its ``version`` tells what an edited copy changed, however old it is.

    ``origin`` is one of ``ORIGINS`` where it is known, and ``draft_confidence`` how sure the parser was of its draft.
    """

    id: str = field(default="", compare=False)
    version: int = field(default=0, compare=False)
    pinned: bool = field(default=False, compare=False)
    origin: str | None = field(default=None, compare=False)
    draft_confidence: float | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Page(Generic[T]):
    """Some of the ``total`` things that match a query."""

    items: list[T]
    total: int


def fold(text: str) -> str:
    """The form in which texts are searched: one case, one Unicode spelling and single spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def answer(text: str, frame: Frame | None) -> int | None:
    """A hash that is equal for two frames of one text if they match exactly. Changing it needs a migration."""
    if frame is None:
        return None
    key = "\n".join([frame.scenario, *(filling(text, leaf) for leaf in frame.leaves())])
    return int.from_bytes(hashlib.blake2b(key.encode(), digest_size=8).digest(), "big", signed=True)


def content_id(*lines: str) -> str:
    """An id made by hashing a row's texts. Changing it needs a migration."""
    return hashlib.blake2b("\n".join(lines).encode(), digest_size=10).hexdigest()


def to_json(data: Any) -> str:
    try:
        return json.dumps(data, separators=(",", ":"))
    except (TypeError, ValueError) as error:
        raise FrameError(f"Values and metadata must be JSON data: {error}.") from error


def dump_frame(frame: Frame | None) -> str | None:
    return None if frame is None else to_json(frame.to_dict())


@lru_cache(maxsize=25_000)  # Pages and refits read the same rows again after every edit.
def load_frame(source: str | None) -> Frame | None:
    return None if source is None else _trusted_frame(json.loads(source))


def _trusted_frame(node: Row) -> Frame:
    children = tuple(map(_trusted_frame, node["children"]))
    return Frame(node["label"], children, node.get("start"), node.get("end"), node.get("value"), node.get("meta"))


def example_row(example: Example) -> Row:
    """The columns of an example, but for its id, revision, shape and origin."""
    return {
        "text": example.text,
        "frame": dump_frame(example.frame),
        "split": example.split,
        "domain": example.domain,
        "count": example.count,
        "meta": to_json(dict(example.meta)) if example.meta else None,
        "identity": identity(example),
        "answer": answer(example.text, example.frame),
        "folded": fold(example.text),
    }


def phrase_row(slot: str, phrase: str, canonical: str) -> Row:
    id = content_id(slot, phrase, canonical)
    return {"id": id, "label": slot, "phrase": phrase, "canonical": canonical, "folded": fold(phrase)}


def phrasing_row(intent: str, template: str) -> Row:
    slots = to_json(template_slots(template))
    return {"id": content_id(intent, template), "label": intent, "template": template, "slots": slots}


def rule_row(name: str, template: str) -> Row:
    return {"id": name, "template": template, "slots": to_json(template_slots(template))}


def signature_row(intent: str, signature: Signature) -> Row:
    return {"id": intent, "signature": to_json(signature.to_dict()), "slots": to_json(list(signature.by_slot))}


@lru_cache(maxsize=4096)
def load_signature(source: str) -> Signature:
    return Signature.from_dict(json.loads(source))


def extra_row(position: int, domain: str, format: str, item: Mapping[str, Any]) -> Row:
    id = hashlib.blake2b(json.dumps([domain, format, item], sort_keys=True).encode(), digest_size=16).hexdigest()
    return {"id": id, "position": position, "domain": domain, "format": format, "item": to_json(item)}


def stored_example(row: Mapping[Any, Any]) -> StoredExample:
    meta = json.loads(row["meta"]) if row["meta"] else None
    return StoredExample(
        *(row["text"], load_frame(row["frame"]), row["split"], row["domain"], row["count"], meta),
        id=str(row["id"]),
        version=row.get("revision", 0),
        pinned=bool(row.get("pinned")),
        origin=row["origin"],
        draft_confidence=row["draft_confidence"],
    )


def number(id: str | int | None) -> int:
    """The number behind an id; one that matches no row if it is not an id at all."""
    digits = str(id)
    return int(digits) if digits.isascii() and digits.isdigit() and len(digits) < 19 else -1


def moment(seconds: float) -> datetime:
    """A stored time, in the machine's time zone."""
    return datetime.fromtimestamp(seconds, UTC).astimezone()


def chunks(items: Iterable[T], size: int = 900) -> Iterator[list[T]]:
    """Lists short enough for the ``IN`` clause of any SQLite."""
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk
