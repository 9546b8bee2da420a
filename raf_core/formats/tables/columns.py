"""Which column of a table holds what: as the user says, else by its name, else by what is in it."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from raf_core.data.frames import squeeze
from raf_core.data.notation import read_frame
from raf_core.errors import FormatError, FrameError
from raf_core.formats.collector import Collector, split_named
from raf_core.formats.contents import ColumnsError, Table
from raf_core.formats.tables.cells import holds_numbered_tags, holds_slots, in_brackets, is_frame
from raf_core.formats.text.json_documents import is_blank, json_text

COLUMN_ROLES = {
    "text": "The utterance",
    "frame": "Its frame, in bracket or JSON form",
    "intent": "Its intent's name, where there is no frame",
    "slots": "The slots that go with the intent: spans, BIO tags or marked-up text",
    "split": "train, eval or test",
    "domain": "The domain's name",
    "count": "How often the row occurs",
    "meta": "A JSON object to keep with the example",
}
SAMPLE_ROWS = 200

# Best first, as ``plain_name`` spells them.
_USUAL_NAMES = {
    "text": "text utterance utterances utt sentence sentences query question phrase trainingphrase trainingphrases "
    "usersays userinput userutterance userquery usermessage utterancetext example examples input message tokens words",
    "frame": "frame semanticparse seqlogical parse logicalform",
    "intent": "intent intentname intentlabel intents labeltext label category class labels cats accept choice choices",
    "slots": "slots annotutt sentenceannotation entities spans ents slotlabels slottags biotags nertags tags",
    "split": "split partition dataset subset set",
    "domain": "domain",
    "count": "count",
    "meta": "meta metadata",
}
_ROLE_OF = {name: (role, rank) for role, names in _USUAL_NAMES.items() for rank, name in enumerate(names.split())}
_BOOKKEEPING = re.compile(r"(?i)(^|[\W_])id$|time|date|^annotator$|^user$|^comments$|_at$")
_NOT_A_LABEL = re.compile(r"[\d\s:./TZ+-]*|[\da-fA-F-]{16,}")
_SHOWN_ROWS = 8


def plain_name(column: str) -> str:
    """A column's name without case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", column.casefold())


def usual_role(column: str) -> str | None:
    return _ROLE_OF.get(plain_name(column), (None,))[0]


def cell_at(record: Mapping[str, Any], column: str) -> Any:
    """A record's value in a column, which may be a dotted path; None if it has none."""
    cell: Any = record
    for key in [column] if column in record else column.split("."):
        if isinstance(cell, list) and key.isdecimal():
            cell = dict(enumerate(cell)).get(int(key[:9]))
        else:
            cell = cell.get(key) if isinstance(cell, dict) else None
    return None if is_blank(cell) else cell


def check_roles(columns: Mapping[str, str]) -> None:
    for role in columns:
        if role not in COLUMN_ROLES:
            raise FormatError(f"A column cannot be read as {role!r}. Use one of: {', '.join(COLUMN_ROLES)}.")


def choose_columns(out: Collector, names: Sequence[str], sample: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    """The column for each role, which is also recorded in ``out.tables``. Raises ``ColumnsError`` if it is unclear."""
    given = {role: find_column(str(column), names, sample) if column else "" for role, column in out.columns.items()}
    missing = [out.columns[role] for role, column in given.items() if column is None]
    # One mapping serves a whole import, in which other tables may have the usual names.
    mapping = {} if missing else {role: column or "" for role, column in given.items()}
    out.used_columns |= bool(mapping)
    asked = bool(mapping)
    if mapping.get("intent"):
        mapping.setdefault("frame", "")
    problem = _add_by_name(mapping, names, sample)
    guessed = _add_by_content(mapping, names, sample, spans_too=not asked)
    mapping = {role: mapping[role] for role in COLUMN_ROLES if mapping.get(role)}
    shown = shown_rows(names, sample)
    problem = problem or _what_is_missing(mapping, names, sample, asked)
    out.tables.append(table := Table(out.source.name, tuple(names), mapping, shown, out.sheet, not problem))
    if problem:
        raise columns_error(f"It has no column {missing[0]!r}." if missing else problem, table)
    if guessed:
        out.note(f"Going by their contents, {' and '.join(f'{mapping[role]!r} is the {role}' for role in guessed)}.")
    return mapping


def shown_rows(names: Sequence[str], sample: Sequence[Mapping[str, Any]]) -> list[dict[str, str]]:
    return [{name: _as_text(cell_at(row, name)) for name in names} for row in sample[:_SHOWN_ROWS]]


def columns_error(problem: str, table: Table) -> ColumnsError:
    listed = ", ".join(repr(name[:40]) for name in table.columns[:20]) + ("…" if table.columns[20:] else "")
    return ColumnsError(
        f"{problem} Its columns are {listed}. Choose which holds the text, and which the intent or frame "
        "(--column text=NAME --column intent=NAME).",
        table,
    )


def find_column(column: str, names: Sequence[str], sample: Sequence[Mapping[str, Any]]) -> str | None:
    if column in names or any(cell_at(row, column) is not None for row in sample):
        return column
    if alike := [name for name in names if plain_name(name) == plain_name(column)]:
        return alike[0]
    return dict(zip(map(str, range(1, len(names) + 1)), names, strict=True)).get(column)


def _values(sample: Sequence[Mapping[str, Any]], name: str) -> list[Any]:
    return [value for row in sample if (value := cell_at(row, name)) not in (None, "")]


def _holds_frames(sample: Sequence[Mapping[str, Any]], name: str) -> bool:
    values = _values(sample, name)
    return sum(map(is_frame, values)) * 2 > len(values)


def _add_by_name(mapping: dict[str, str], names: Sequence[str], sample: Sequence[Mapping[str, Any]]) -> str | None:
    """Fill the open roles from the usual names. Returns the problem, if two columns have the same claim to one."""
    problem = None
    usual = [name for name in names if usual_role(name) and name not in mapping.values()]
    for name in sorted(usual, key=lambda name: _ROLE_OF[plain_name(name)][1]):
        role, values = _ROLE_OF[plain_name(name)][0], _values(sample, name)
        if role == "intent" and _holds_frames(sample, name):
            role = "frame"
        elif role == "intent" and (holds_slots(values) or holds_numbered_tags(values)):
            role = "slots"
        elif (role == "intent" and values and all(value == [] for value in values)) or (
            plain_name(name) == "tags" and not (holds_slots(values) or holds_numbered_tags(values))
        ):
            continue
        if role == "split" and plain_name(name) != "split" and not all(split_named(str(it)) for it in values):
            continue
        if role not in mapping:
            mapping[role] = name
            twins = [other for other in names if plain_name(re.sub(r" \(\d+\)$", "", other)) == plain_name(name)]
            if any(_values(sample, twin) not in ([], values) for twin in twins):
                problem = f"More than one column is called {name!r}."
    return problem


def _add_by_content(
    mapping: dict[str, str], names: Sequence[str], sample: Sequence[Mapping[str, Any]], *, spans_too: bool
) -> list[str]:
    """Find the frame or spans column by its cells, if only one fits, and then the text column that matches it."""
    guessed = []
    if "frame" not in mapping:
        frames = [name for name in names if name not in mapping.values() and _holds_frames(sample, name)]
        if len(frames) == 1:
            mapping["frame"] = frames[0]
            guessed.append("frame")
    if "text" not in mapping and (frame := mapping.get("frame")):
        others = [name for name in names if name not in mapping.values() and not _holds_frames(sample, name)]
        texts = [name for name in others if _fits(sample[:50], name, frame)]
        # A table may hold the utterance twice, as it was said and as tokens.
        if texts and all(len({squeeze(str(cell_at(row, name))) for name in texts}) == 1 for row in sample[:10]):
            mapping["text"] = texts[0]
            guessed.insert(0, "text")
    if spans_too and not mapping.keys() & {"frame", "slots"}:
        free = [name for name in names if name not in mapping.values() and usual_role(name) != "text"]
        spans = [name for name in free if name != "sents" and holds_slots(_values(sample, name))]
        if len(spans) == 1:
            mapping["slots"] = spans[0]
            guessed.append("slots")
    is_bare = not mapping.keys() & {"text", "frame", "intent"} and all(map(str.isdecimal, names))
    if is_bare and (pair := _text_and_intent([name for name in names if name not in mapping.values()], sample)):
        mapping["text"], mapping["intent"] = pair
        guessed += ["text", "intent"]
    return guessed


def _text_and_intent(names: Sequence[str], sample: Sequence[Mapping[str, Any]]) -> tuple[str, str] | None:
    """Of the two columns of words in a table with no header, the one of utterances has more words, and varies more."""
    columns = {name: [str(value) for value in _values(sample, name)] for name in names}
    sizes = {
        name: (sum(len(cell.split()) for cell in cells), len(set(cells)))
        for name, cells in columns.items()
        if not all(map(_NOT_A_LABEL.fullmatch, cells))
    }
    if len(sizes) != 2:
        return None
    intent, text = sorted(sizes, key=sizes.__getitem__)
    return (text, intent) if sizes[text] != sizes[intent] and sizes[text][1] >= sizes[intent][1] else None


def _fits(sample: Sequence[Mapping[str, Any]], text: str, frame: str) -> bool:
    fitting = 0
    for row in sample:
        words, bracket = cell_at(row, text), cell_at(row, frame)
        try:
            fitting += bool(
                isinstance(words, str)
                and isinstance(bracket, str)
                and words
                and read_frame(in_brackets(bracket), words)
            )
        except FrameError:
            continue
    return fitting * 4 > len(sample) * 3


def _what_is_missing(
    mapping: dict[str, str], names: Sequence[str], sample: Sequence[Mapping[str, Any]], asked: bool
) -> str | None:
    if "text" not in mapping:
        return "It is not clear which column holds the utterances."
    if asked or mapping.keys() & {"frame", "intent"}:
        return None
    for name in names:
        # Beside spans, further lists are a tool's own, such as its tokens and relations.
        values = [
            it for it in _values(sample, name) if isinstance(it, str) or not ("slots" in mapping or usual_role(name))
        ]
        if name not in mapping.values() and any(may_be_label(name, value) for value in values):
            return (
                f"No column is called intent or frame, though {name[:40]!r} might be one. "
                f"(To take the utterances unlabelled, choose only {mapping['text']!r} as the text.)"
            )
    return None


def may_be_label(name: str, value: Any) -> bool:
    """Whether a part of a file that was not understood may say what its utterances mean."""
    if _BOOKKEEPING.search(name):
        return False
    return (
        not _NOT_A_LABEL.fullmatch(value) if isinstance(value, str) else bool(value and isinstance(value, dict | list))
    )


def _as_text(value: Any) -> str:
    text = "" if value is None else value if isinstance(value, str) else json_text(value)
    return text[:200].encode(errors="backslashreplace").decode()
