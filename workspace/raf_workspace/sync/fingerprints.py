"""A record without its words: enough to tell later which of its fields were changed, also after labels are renamed."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from typing import Any

from raf_core.data.templates import rename_slots, template_slots
from raf_core.formats.text.json_documents import json_text
from raf_workspace.storage.rows import content_id
from raf_workspace.sync.records import TEMPLATE_FIELDS, Record, kind_of

Fingerprint = dict[str, str]
"""For each field, a hash of all but its labels, and then each label on a line of its own."""

_LABEL_FIELDS = ("label", "slot", "off_topic", "intent", "of", "renamed", "to")
_LABEL = re.compile(r"(?<!\S)\[((?:[^\s\\]|\\.)+)")
# How a record is recognised after an edit, surest first. A copied line has its original's id.
_LIKENESSES: tuple[Callable[[Record], Hashable], ...] = (
    lambda record: record.get("id") and (record["id"], record.get("text")),
    lambda record: record.get("id"),
    lambda record: (*_subject(record), record.get("split"), record.get("domain")),
    lambda record: _subject(record),
)


def fingerprint(record: Record) -> Fingerprint:
    return {name: _mark(name, value, kind_of(record)) for name, value in record.items()}


def labels_in(mark: str) -> list[str]:
    """The labels in one field of a fingerprint."""
    return mark.split("\n")[1:]


def relabelled(marks: Fingerprint, names: Mapping[str, str]) -> Fingerprint:
    return {name: "\n".join(names.get(part, part) for part in mark.split("\n")) for name, mark in marks.items()}


def successors(olds: Mapping[str, Record], news: Mapping[str, Record]) -> dict[str, str]:
    """Which of the new records each old one has become. Both are records or both fingerprints, with their ids."""
    found: dict[str, str] = {}
    for likeness in _LIKENESSES:
        taken, waiting = set(found.values()), defaultdict(list)
        for name in sorted(news.keys() - taken, reverse=True):
            waiting[likeness(news[name])].append(name)
        for name, old in olds.items():
            if name not in found and (alike := likeness(old)) and waiting.get(alike):
                found[name] = waiting[alike].pop()
    return found


def _subject(record: Record) -> tuple[Hashable, ...]:
    return kind_of(record), record[kind_of(record)], record.get("of")


def _mark(name: str, value: Any, kind: str) -> str:
    labels: list[str] = []
    if name in _LABEL_FIELDS:
        labels, value = [value], ""
    elif name in ("frame", "scenario"):
        labels = [re.sub(r"\\(.)", r"\1", label) if "\\" in label else label for label in _LABEL.findall(value)]
        value = _LABEL.sub("[", value)
    elif name in TEMPLATE_FIELDS:
        labels = list(template_slots(value))
        value = rename_slots(value, dict.fromkeys(labels, "SL:_"))
    elif (kind, name) in (("text", "values"), ("intent", "takes")):
        labels, value = [entry["label"] for entry in value], [entry | {"label": ""} for entry in value]
    return "\n".join([content_id(value if isinstance(value, str) else json_text(value))[:12], *labels])
