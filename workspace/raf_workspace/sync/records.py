"""Records: the lines of a synced folder. Each is a JSON object that stands alone, and its first key is its kind.

Equal content always gives the same line, so whole workspaces are compared as sets of lines. In the folder, an
example's line ends with an ``id`` too. That is no part of its record, and tells which row an edited line was.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from raf_core.audit.findings import Finding
from raf_core.data.examples import DEFAULT_DOMAIN, Example, check_data, check_domain, check_text, make_example
from raf_core.data.frames import INTENT, SLOT, check_label, relabel
from raf_core.data.locales import check_locale
from raf_core.data.notation import read_scenario
from raf_core.data.proposals import relabelled
from raf_core.data.rules import check_rule_name
from raf_core.data.signatures import Signature
from raf_core.data.slot_settings import PLAIN_SLOT, changed_settings, said_of_slot
from raf_core.data.slots import check_phrase
from raf_core.data.templates import check_template, rename_slots
from raf_core.formats.text.json_documents import json_text, member
from raf_core.knowledge.validation import check_schema
from raf_workspace.errors import WorkspaceError
from raf_workspace.storage.knowledge import LOCALE
from raf_workspace.storage.rows import content_id
from raf_workspace.sync.brackets import bracket_of, frame_of, values_of

Record = dict[str, Any]
Keys = dict[str, str | None]
"""Lines, each with its id in the folder if it is an example that has one."""

FIELDS = {
    "text": ("frame", "values", "split", "domain", "count", "pinned", "meta"),
    "scenario": ("domain",),
    "label": ("description", "values"),
    "slot": tuple(PLAIN_SLOT),
    "phrase": ("value", "of"),
    "phrasing": ("of",),
    "rule": ("template",),
    "setting": ("value",),
    "off_topic": (),
    "intent": ("takes", "tool"),
    "extra": ("domain", "item"),
    "dismissed": ("finding",),
    "renamed": ("to",),
}
LOOSE_FILES = {
    "text": "inbox.jsonl",
    "rule": "rules.jsonl",
    "setting": "settings.jsonl",
    "extra": "extras.jsonl",
    "dismissed": "decisions.jsonl",
    "renamed": "renames.jsonl",
}
TEMPLATE_FIELDS = ("phrasing", "template")
LABEL_FOLDERS = {INTENT: "intents", SLOT: "slots"}
_SHOWN_EXAMPLES = 3


def kind_of(record: Record) -> str:
    return next(iter(record))


def line_of(record: Record) -> str:
    return json_text(record)


def file_of(record: Record) -> str:
    """The file that a record belongs in. Each label has its own, so git branches rarely conflict."""
    kind = kind_of(record)
    if tree := record.get("frame") or record.get("scenario"):
        return _label_file(re.sub(r"\\(.)", r"\1", re.split(r"(?<!\\) ", tree[1:])[0]))
    return LOOSE_FILES.get(kind) or _label_file(record.get("of") or record[kind])


@lru_cache(maxsize=16_384)
def _label_file(label: str) -> str:
    """A name that every file system keeps as it is. Labels may share one."""
    name = re.sub(r"[^a-z0-9_]+", "-", label[3:].lower()).strip("-")[:60]
    if not name or not label.isascii() or re.fullmatch(r"con|prn|aux|nul|(com|lpt)\d", name):
        name = f"{name}-{content_id(label)[:6]}".lstrip("-")
    return f"{LABEL_FOLDERS[label[:3]]}/{name}.jsonl"


def example_record(example: Example, pinned: bool) -> Record:
    record: Record = {"text": example.text}
    if frame := example.frame:
        record["frame"] = bracket_of(frame, example.text)
        if values := values_of(frame, example.text):
            record["values"] = [{name: _sorted(said) for name, said in entry.items()} for entry in values]
    record |= {"split": example.split, "domain": example.domain}
    said = {"count": example.count if example.count > 1 else 0, "pinned": pinned and bool(frame), "meta": example.meta}
    return record | {name: _sorted(value) for name, value in said.items() if value}


def example_of(record: Record) -> Example:
    text, frame, values = member(record, "text", str), record.get("frame"), member(record, "values", list, [])
    return make_example(
        text,
        frame_of(frame, values, check_text(text)) if values and isinstance(frame, str) else frame,
        split=member(record, "split", str, "train"),
        domain=member(record, "domain", str, DEFAULT_DOMAIN),
        count=record.get("count", 1),
        meta=member(record, "meta", dict, None),
    )


def label_record(label: str, description: str, values: list[str]) -> Record:
    return {"label": label} | {name: said for name, said in (("description", description), ("values", values)) if said}


def slot_record(label: str, settings: Mapping[Any, Any]) -> Record:
    return {"slot": label} | said_of_slot(settings)


def signature_record(intent: str, signature: Signature) -> Record:
    return {"intent": intent, **signature.to_dict()}


def phrase_record(slot: str, phrase: str, canonical: str) -> Record:
    return {"phrase": phrase, **({} if canonical == phrase else {"value": canonical}), "of": slot}


def extra_record(format: str, domain: str, item: Any) -> Record:
    return {"extra": format, "domain": domain, "item": _sorted(item)}


def dismissal_record(finding: Mapping[str, Any]) -> Record:
    """Enough of the finding to show what was dismissed. Ids are left out, since each workspace has its own."""
    brief = Finding.from_dict({**finding, "examples": finding["examples"][:_SHOWN_EXAMPLES], "sides": [], "fixes": []})
    examples = [example_record(example, pinned=False) for example in brief.examples]
    guess = bracket_of(brief.guess, brief.examples[0].text) if brief.guess and examples else None
    return {"dismissed": brief.key, "finding": brief.to_dict() | {"guess": guess, "examples": examples}}


def finding_of(record: Record) -> dict[str, Any]:
    """A dismissal's finding, as the database holds it."""
    finding = record["finding"]
    examples = [example_of(example) for example in finding["examples"]]
    guess = make_example(examples[0].text, finding["guess"]).gold if finding.get("guess") and examples else None
    rows = [example.to_dict() | {"meta": example.meta} for example in examples]
    return {**finding, "key": record["dismissed"], "guess": guess and guess.to_dict(), "examples": rows}


def checked(data: Any) -> Record:
    """The record for what a line says, however it is spelled. Raises ``RafError`` if it says nothing valid."""
    kind = next((kind for kind in FIELDS if kind in data), None) if isinstance(data, dict) else None
    if kind is None:
        raise WorkspaceError(f"A line must be a JSON object with one of the keys {', '.join(FIELDS)}.")
    if unknown := sorted(data.keys() - {kind, *FIELDS[kind]}):
        raise WorkspaceError(f"A line with the key {kind} has no key {unknown[0]!r}. Correct or remove it.")
    name = member(data, kind, str)
    match kind:
        case "text":
            return example_record(example_of(data), _flag(data, "pinned"))
        case "scenario":
            domain = check_domain(member(data, "domain", str, DEFAULT_DOMAIN))
            return {kind: read_scenario(name).scenario, "domain": domain}
        case "label":
            values = [_words(str(value)) for value in member(data, "values", list, [])]
            description = _words(member(data, "description", str, ""))
            return label_record(check_label(name), description, list(dict.fromkeys(filter(None, values))))
        case "slot":
            given = {key: member(data, key, str, PLAIN_SLOT[key]) for key in ("type", "pattern", "prefer")}
            given |= {"closed": _flag(data, "closed"), "min": data.get("min"), "max": data.get("max")}
            return slot_record(_label(name, SLOT), changed_settings(PLAIN_SLOT, given))
        case "phrase":
            canonical = check_phrase(member(data, "value", str, name))
            return phrase_record(_label(member(data, "of", str), SLOT), check_phrase(name), canonical)
        case "phrasing":
            return {kind: check_template(name), "of": _label(member(data, "of", str), INTENT)}
        case "rule":
            return {kind: check_rule_name(name), "template": check_template(member(data, "template", str))}
        case "setting":
            if name != LOCALE:
                raise WorkspaceError(f"There is no setting {name[:40]!r}. The only one that is synced is {LOCALE}.")
            return {kind: name, "value": check_locale(member(data, "value", str))}
        case "off_topic":
            return {kind: _label(name, INTENT)}
        case "intent":
            if (signature := Signature.from_dict(data)).tool:
                check_schema(signature.tool["inputSchema"])
            return signature_record(_label(name, INTENT), signature)
        case "extra":
            check_data(data, "The item")
            return extra_record(name, check_domain(member(data, "domain", str)), member(data, "item", dict))
        case "renamed":
            return {kind: check_label(name), "to": _label(member(data, "to", str), name[:3])}
    try:
        return dismissal_record(finding_of(data))
    except (KeyError, TypeError, ValueError):
        raise WorkspaceError("The finding of this dismissal is damaged. Remove the line.") from None


def with_labels(record: Record, names: dict[str, str]) -> Record:
    """The record with the labels in ``names`` replaced."""
    kind = kind_of(record)
    if kind == "text":
        return example_record(relabelled(example_of(record), names), "pinned" in record)
    if kind == "intent":
        return signature_record(
            names.get(intent := str(record[kind]), intent), Signature.from_dict(record).relabelled(names)
        )
    if kind == "scenario":
        return record | {kind: relabel(read_scenario(record[kind]), names).scenario}
    record = record | {field: rename_slots(record[field], names) for field in TEMPLATE_FIELDS if field in record}
    key = kind if kind in ("label", "slot", "off_topic") else "of"
    return record | {key: names[record[key]]} if record.get(key) in names else record


def _flag(data: Record, key: str) -> bool:
    if not isinstance(flag := data.get(key, False), bool):
        raise WorkspaceError(f'"{key}" must be true or false.')
    return flag


def _label(label: str, prefix: str) -> str:
    if not check_label(label).startswith(prefix):
        raise WorkspaceError(f"{label} cannot stand here. Name a label that starts with {prefix}.")
    return label


def _words(text: str) -> str:
    return check_text(text).strip() if text.strip() else ""


def _sorted(data: Any) -> Any:
    """JSON data with its keys in order, so that equal data is written alike."""
    return json.loads(json.dumps(data, sort_keys=True))
