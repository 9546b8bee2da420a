"""Recognising an erased text in a folder's lines, from only its length and its hash."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from raf_core.data.signatures import Signature
from raf_workspace.storage.rows import content_id, fold
from raf_workspace.storage.scrubbing import cleaned_template
from raf_workspace.sync.records import Record, kind_of, label_record, signature_record

Erased = tuple[int, str]
_HOLDERS = ("text", "phrase", "phrasing", "extra", "dismissed")
_NAMES = ("frame", "guess", "scenario", "label", "of", "split", "domain", "extra", "dismissed", "kind", "key")


def erased_mark(text: str) -> Erased:
    return len(fold(text)), content_id(fold(text))


def without_erased(record: Record, erased: Sequence[Erased]) -> Record | None:
    """A label, rule or signature without its parts that hold an erased text. None for another record with one."""
    if kind_of(record) == "rule" and _holds(record["template"], erased):
        return record | {"template": cleaned_template(record["template"], lambda text: _holds(text, erased))}
    if kind_of(record) == "intent":
        signature = Signature.from_dict(record).without(lambda text: _holds(text, erased))
        return signature_record(record["intent"], signature)
    if kind_of(record) == "label":
        values = [value for value in record.get("values", []) if not _holds(value, erased)]
        return label_record(record["label"], record.get("description", ""), values)
    return None if kind_of(record) in _HOLDERS and _holds(record, erased) else record


def _holds(data: Any, erased: Sequence[Erased]) -> bool:
    if isinstance(data, dict):
        return any(_holds(value, erased) for name, value in data.items() if name not in _NAMES)
    if isinstance(data, list):
        return any(_holds(value, erased) for value in data)
    text = fold(data) if isinstance(data, str) else ""
    return any(content_id(text[at : at + size]) == id for size, id in erased for at in range(len(text) - size + 1))
