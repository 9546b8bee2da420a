"""The three-way merge of a sync, on sets of lines. Only the lines in which the sides differ are read."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Set
from dataclasses import dataclass

from raf_core.data.examples import identity
from raf_core.wording import quoted
from raf_workspace.sync.records import Record, checked, example_of, kind_of, line_of, with_labels

RENAME = '{"renamed"'
_ONE_A_SUBJECT = ("label", "slot", "dismissed", "renamed")
_Groups = defaultdict[tuple[str, str], list[Record]]


@dataclass(frozen=True)
class SyncConflict:
    """Both sides changed one thing in different ways. A side with no record deleted it.

    ``kept`` is the side that now stands: ``both``, ``workspace`` or ``folder``.
    """

    kind: str
    name: str
    workspace: list[Record]
    folder: list[Record]
    kept: str

    @property
    def outcome(self) -> str:
        return "Both are kept; delete the wrong one." if self.kept == "both" else f"The {self.kept}'s version stands."

    def __str__(self) -> str:
        noun = "label" if self.kind == "renamed" else self.kind
        return f"Both sides changed the {noun} {quoted(self.name)}. {self.outcome}"


@dataclass(frozen=True)
class Merged:
    lines: set[str]
    conflicts: list[SyncConflict]


def merge(base: Set[str], mine: Set[str], theirs: Set[str]) -> Merged:
    """What both should hold, given what they last agreed on. ``mine`` is the workspace, and ``theirs`` the folder."""
    common = set(base & mine & theirs)
    sides = [set(side - common) for side in (base, mine, theirs)]
    renames = _merge_renames(*({line for line in side if line.startswith(RENAME)} for side in (base, mine, theirs)))
    common = {line for line in common if not line.startswith(RENAME)}
    names = _final_names(renames.lines)
    # With the renames applied to all three, they are no edits, and reach what the other side made meanwhile.
    base, mine, theirs = ({_renamed(line, names) for line in side if not line.startswith(RENAME)} for side in sides)
    rest = _merge_lines(common, base - common, mine - common, theirs - common)
    return Merged(rest.lines | renames.lines, renames.conflicts + rest.conflicts)


def _merge_lines(common: set[str], base: Set[str], mine: Set[str], theirs: Set[str]) -> Merged:
    lines = common | (mine - (base - theirs)) | (theirs - base)
    gone = base - mine - theirs
    edited = set(map(_head, gone))
    my_new, their_new = (
        _by_subject(line for line in new if _head(line) in edited)
        for new in (mine - base - theirs, theirs - base - mine)
    )
    conflicts: dict[tuple[str, str], SyncConflict] = {}
    for subject, olds in _by_subject(gone).items():
        ours, others = my_new[subject], their_new[subject]
        if len(olds) == len(ours) == len(others) == 1:
            joined, clashes = _merge_fields(olds[0], ours[0], others[0])
            if "frame" not in clashes:
                lines -= {line_of(ours[0]), line_of(others[0])}
                lines.add(line_of(joined))
            if clashes:
                conflicts[subject] = SyncConflict(*subject, ours, others, "both" if "frame" in clashes else "folder")
        elif ours or others:
            kept = "both" if ours and others else "workspace" if ours else "folder"
            conflicts[subject] = SyncConflict(*subject, ours, others, kept)
    # What may be there only once can be there twice: added on both sides, merged by a rename, or left by git.
    changed = set(map(_head, lines - common - (base & mine & theirs)))
    near = [line for line in lines if _head(line) in changed] if changed else []
    sizes = Counter(map(_head, near))
    for subject, records in _by_subject(line for line in near if sizes[_head(line)] > 1).items():
        for rivals in _rivals(records):
            rivals.sort(key=lambda record: (line_of(record) in theirs, line_of(record) not in base))
            joined, clashes = rivals[0], []
            for rival in rivals[1:]:
                joined, more = _merge_fields({}, joined, rival)
                clashes += more
            lines -= set(map(line_of, rivals))
            lines.add(line_of(joined))
            if clashes:
                conflicts.setdefault(subject, SyncConflict(*subject, rivals[:-1], rivals[-1:], "folder"))
    return Merged(lines, [conflicts[subject] for subject in sorted(conflicts) if subject[0] != "dismissed"])


def _merge_fields(base: Record, mine: Record, theirs: Record) -> tuple[Record, list[str]]:
    """The record with the changes of both, and the fields that both changed, in which ``theirs`` stands."""
    joined, clashes = {}, []
    for name in {**theirs, **mine}:
        old, ours, other = base.get(name), mine.get(name), theirs.get(name)
        if ours != old and other not in (old, ours):
            clashes.append(name)
        if (value := ours if other == old else other) is not None:
            joined[name] = value
    return checked(joined), clashes


def _by_subject(lines: Iterable[str]) -> _Groups:
    """The records that can be edited, by their kind and what they are about. The others only come and go."""
    groups: _Groups = defaultdict(list)
    for record in map(json.loads, sorted(lines)):
        if (kind := kind_of(record)) in ("text", *_ONE_A_SUBJECT):
            groups["example" if kind == "text" else kind, record[kind]].append(record)
    return groups


def _head(line: str) -> str:
    """The start of a line, which all lines about one subject share."""
    return line.partition('", "')[0].removesuffix('"}')


def _rivals(records: list[Record]) -> list[list[Record]]:
    """Group one subject's records. The records in a group conflict: a workspace can hold only one of them."""
    groups: defaultdict[Hashable, list[Record]] = defaultdict(list)
    for record in records if len(records) > 1 else ():
        groups[identity(example_of(record)) if kind_of(record) == "text" else None].append(record)
    return [group for group in groups.values() if len(group) > 1]


def _merge_renames(base: set[str], mine: set[str], theirs: set[str]) -> Merged:
    merged = _merge_lines(set(), base, mine, theirs)
    conflicts = [conflict for conflict in merged.conflicts if conflict.workspace and conflict.folder]
    for conflict in conflicts:
        merged.lines.add(line_of({"renamed": conflict.workspace[0]["to"], "to": conflict.folder[0]["to"]}))
    # Where each side merged one label into the other, the folder's way stands.
    names: dict[str, str] = {}
    for record in map(json.loads, sorted(merged.lines, key=lambda line: (line not in theirs, line))):
        if record["renamed"] not in names and _last_name(record["to"], names) != record["renamed"]:
            names[record["renamed"]] = record["to"]
    return Merged({line_of({"renamed": old, "to": new}) for old, new in names.items()}, conflicts)


def _final_names(renames: set[str]) -> dict[str, str]:
    names = {record["renamed"]: record["to"] for record in map(json.loads, renames)}
    return {old: _last_name(old, names) for old in names}


def _last_name(label: str, names: dict[str, str]) -> str:
    while label in names:
        label = names[label]
    return label


def _renamed(line: str, names: dict[str, str]) -> str:
    return line_of(with_labels(json.loads(line), names)) if names else line
