"""The three-way merge of a sync, on sets of lines. Only the lines in which the sides differ are read."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass

from raf_core.data.examples import identity
from raf_core.data.templates import template_rules
from raf_core.errors import FrameError, KnowledgeError
from raf_core.wording import quoted
from raf_workspace.storage.rows import content_id
from raf_workspace.sync.agreements import Agreed, first_key
from raf_workspace.sync.erased import Erased, without_erased
from raf_workspace.sync.fingerprints import Fingerprint, fingerprint, relabelled, successors
from raf_workspace.sync.records import TEMPLATE_FIELDS, Keys, Record, checked, example_of, kind_of, line_of, with_labels

RENAME, _RULE = '{"renamed"', '{"rule"'
_EDITABLE = ("text", "label", "slot", "intent", "rule", "setting", "dismissed", "renamed")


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
    """What both sides should hold. ``names`` gives each renamed label its name of today."""

    lines: Keys
    conflicts: list[SyncConflict]
    names: dict[str, str]

    def fates(self, side: Keys) -> dict[str, str | None]:
        """What each of a side's lines that is not kept has become; None if it is deleted."""
        if not (leaving := sorted(side.keys() - self.lines.keys())):
            return {}
        renamed = {line: _renamed(line, self.names) for line in leaving}
        olds = {line: json.loads(new) | {"id": side[line]} for line, new in renamed.items() if new not in self.lines}
        coming = self.lines.keys() - side.keys() - set(renamed.values())
        edited = successors(olds, {line: json.loads(line) | {"id": self.lines[line]} for line in coming})
        return {line: edited.get(line) if line in olds else renamed[line] for line in leaving}


def merge(base: Mapping[str, Agreed], unsure: Set[str], mine: Keys, theirs: Keys, erased: Sequence[Erased]) -> Merged:
    """Merge ``mine``, the workspace, and ``theirs``, the folder, given the lines of their ``Agreement``."""
    shared = {content_id(line): line for line in mine.keys() & theirs.keys() if not line.startswith(RENAME)}
    common = {line: theirs[line] or mine[line] for id, line in shared.items() if id in base}
    olds = {id: old for id, old in base.items() if id not in shared}
    missing = unsure - set(map(content_id, theirs)) if unsure else unsure
    old_renames = {id: olds.pop(id) for id in list(olds) if "renamed" in olds[id].marks}
    moves = ({line: side[line] for line in side if line.startswith(RENAME)} for side in (mine, theirs))
    names, conflicts = _merge_renames(old_renames, missing, *moves)
    today = {old: _last_name(old, names) for old in names}
    # With the renames applied to all three, they are no edits, and reach what the other side made meanwhile.
    olds = {id: old._replace(marks=relabelled(old.marks, today)) for id, old in olds.items()}
    ours, others = (
        {_renamed(line, today): key for line, key in side.items() if not (line in common or line.startswith(RENAME))}
        for side in (mine, theirs)
    )
    lines, more = _merge_lines(common, olds, missing, ours, others)
    more += _keep_used_rules(lines, ours, others)
    if erased:
        for line in lines.keys() - mine.keys() - ours.keys():
            key, record = lines.pop(line), without_erased(json.loads(line), erased)
            lines |= {line_of(record): key} if record else {}
        more = [conflict for conflict in more if all(without_erased(one, erased) == one for one in conflict.folder)]
    lines |= dict.fromkeys(line_of({"renamed": old, "to": new}) for old, new in names.items())
    return Merged(with_distinct_keys(lines, mine), conflicts + more, today)


def _merge_lines(
    common: Keys, olds: Mapping[str, Agreed], missing: Set[str], mine: Keys, theirs: Keys
) -> tuple[Keys, list[SyncConflict]]:
    """The folder may lack the old lines in ``missing`` though nobody deleted them."""
    marks = {line: fingerprint(json.loads(line)) for line in ({*mine, *theirs} if olds else ())}
    line_with = {tuple(mark.items()): line for line, mark in marks.items()}
    kept = {
        id: line for id, old in olds.items() if id not in missing and (line := line_with.get((*old.marks.items(),)))
    }
    base = set(kept.values())
    wanted = (mine.keys() - (base - theirs.keys())) | (theirs.keys() - base)
    lines = {line: theirs.get(line) or mine.get(line) for line in wanted} | common
    gone = {id: old.marks | {"id": old.key} for id, old in olds.items() if id not in kept}
    gone = {id: old for id, old in gone.items() if kind_of(old) in _EDITABLE}
    my_edits, their_edits = (
        successors(gone, {line: marks[line] | {"id": side[line]} for line in side.keys() - base - other.keys()})
        for side, other in (((mine, theirs), (theirs, mine)) if gone else (({}, {}),) * 2)
    )
    conflicts = []
    for id in gone:
        ours, others = ([json.loads(edits[id])] if id in edits else [] for edits in (my_edits, their_edits))
        if ours and others:
            joined, clashes = _merge_fields(olds[id].marks, ours[0], others[0])
            if joined:
                del lines[my_edits[id]], lines[their_edits[id]]
                lines[line_of(joined)] = theirs[their_edits[id]] or olds[id].key
            if clashes:
                conflicts.append(_conflict(ours, others, "folder" if joined else "both"))
        elif (ours or others) and id not in missing:
            conflicts.append(_conflict(ours, others, "workspace" if ours else "folder"))
    reported = {(conflict.kind, conflict.name) for conflict in conflicts}
    conflicts += (one for one in _join_rivals(lines, common, base, theirs) if (one.kind, one.name) not in reported)
    return lines, sorted((one for one in conflicts if one.kind != "dismissed"), key=lambda one: (one.kind, one.name))


def _join_rivals(lines: Keys, common: Keys, base: Set[str], theirs: Keys) -> list[SyncConflict]:
    """What may be there only once can be there twice: added on both sides, merged by a rename, or left by git."""
    changed = set(map(_head, lines.keys() - common.keys()))
    near = [line for line in lines if _head(line) in changed] if changed else []
    sizes, conflicts = Counter(map(_head, near)), []
    for rivals in _rivals(line for line in near if sizes[_head(line)] > 1):
        rivals.sort(key=lambda record: (line_of(record) in theirs, line_of(record) not in base))
        joined, clashes = rivals[0], list[str]()
        for rival in rivals[1:]:
            # Rival examples have one text and frame, however that is spelled.
            both, more = _merge_fields({}, joined | {name: rival[name] for name in {"frame"} & rival.keys()}, rival)
            joined, clashes = both or rival, clashes + more
        keys = [lines.pop(line_of(rival)) for rival in rivals]
        lines[line_of(joined)] = next(filter(None, reversed(keys)), None)
        if clashes:
            conflicts.append(_conflict(rivals[:-1], rivals[-1:], "folder"))
    return conflicts


def _merge_fields(base: Fingerprint, mine: Record, theirs: Record) -> tuple[Record | None, list[str]]:
    """The record with the changes of both, and the fields that both changed, in which ``theirs`` stands.

    There is no such record if both changed an example's text or its frame, or if the frame does not fit the text.
    """
    joined, clashes, my_marks, their_marks = {}, [], fingerprint(mine), fingerprint(theirs)
    for name in {**theirs, **mine}:
        old, ours, other = base.get(name), my_marks.get(name), their_marks.get(name)
        if ours != old and other not in (old, ours):
            clashes.append(name)
        if (value := (mine if other == old else theirs).get(name)) is not None:
            joined[name] = value
    try:
        return None if {"text", "frame"} & set(clashes) else checked(joined), clashes
    except FrameError:
        return None, ["frame"]
    except KnowledgeError:  # A slot's settings do not go together, such as one's minimum and the other's maximum.
        return theirs, ["type"]


def _keep_used_rules(lines: Keys, mine: Keys, theirs: Keys) -> list[SyncConflict]:
    """Put back the rules that one side removed and a template still uses."""
    removed = [line for line in (*mine, *theirs) if line.startswith(_RULE) and line not in lines]
    spare = {json.loads(line)["rule"]: line for line in removed}
    waiting = [json.loads(line) for line in lines if line.startswith((_RULE, '{"phrasing"'))] if spare else []
    for record in waiting:
        spare.pop(record.get("rule"), None)
    conflicts = []
    for record in waiting:
        for name in template_rules(next(record[field] for field in TEMPLATE_FIELDS if field in record)):
            if line := spare.pop(name, None):
                lines[line] = None
                waiting.append(rule := json.loads(line))
                conflicts.append(
                    _conflict([rule], [], "workspace") if line in mine else _conflict([], [rule], "folder")
                )
    return conflicts


def _conflict(mine: list[Record], theirs: list[Record], kept: str) -> SyncConflict:
    kind = kind_of(record := (mine or theirs)[0])
    return SyncConflict("example" if kind == "text" else kind, record[kind], mine, theirs, kept)


def with_distinct_keys(lines: Keys, mine: Container[str]) -> Keys:
    """Give each example an id of its own. Of a line and its copy, the workspace's keeps the one that they share."""
    keys, taken = dict.fromkeys(lines), set()
    examples = (line for line in lines if line.startswith('{"text"'))
    for line in sorted(examples, key=lambda line: (not lines[line], line not in mine, line)):
        key = lines[line] or first_key(content_id(line))
        while key in taken:
            key = first_key(content_id(key, line))
        taken.add(key)
        keys[line] = key
    return keys


def _head(line: str) -> str:
    """The start of a line, which all lines about one subject share."""
    return line.partition('", "')[0].removesuffix('"}')


def _rivals(lines: Iterable[str]) -> list[list[Record]]:
    """Groups of records, of each of which a workspace can hold only one."""
    groups: defaultdict[Hashable, list[Record]] = defaultdict(list)
    for record in map(json.loads, sorted(lines)):
        if (kind := kind_of(record)) in _EDITABLE:
            groups[kind, identity(example_of(record)) if kind == "text" else record[kind]].append(record)
    return [group for group in groups.values() if len(group) > 1]


def _merge_renames(
    olds: Mapping[str, Agreed], missing: Set[str], mine: Keys, theirs: Keys
) -> tuple[dict[str, str], list[SyncConflict]]:
    lines, conflicts = _merge_lines({}, olds, missing, mine, theirs)
    conflicts = [conflict for conflict in conflicts if conflict.workspace and conflict.folder]
    for conflict in conflicts:
        lines[line_of({"renamed": conflict.workspace[0]["to"], "to": conflict.folder[0]["to"]})] = None
    # Where each side merged one label into the other, the folder's way stands.
    names: dict[str, str] = {}
    for record in map(json.loads, sorted(lines, key=lambda line: (line not in theirs, line))):
        if record["renamed"] not in names and _last_name(record["to"], names) != record["renamed"]:
            names[record["renamed"]] = record["to"]
    return names, conflicts


def _last_name(label: str, names: dict[str, str]) -> str:
    while label in names:
        label = names[label]
    return label


def _renamed(line: str, names: dict[str, str]) -> str:
    return line_of(with_labels(json.loads(line), names)) if names else line
