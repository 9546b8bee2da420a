"""What readers give and writers take, whatever the format."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from posixpath import commonpath
from typing import Any

from raf_core.data.examples import Example
from raf_core.data.rules import SKIP_WORDS, check_rules, wordings
from raf_core.data.signatures import Signature
from raf_core.data.slots import SlotSpec
from raf_core.data.templates import check_template, escape_template
from raf_core.errors import FormatError, KnowledgeError

_MOST_SKIP_WORDS = 1_000


@dataclass(frozen=True)
class Remark:
    """Something said about a place in a file: why a row was refused, or what was changed or left out."""

    file: str
    line: int | None
    reason: str

    def __str__(self) -> str:
        return f"{self.file}{'' if self.line is None else f', line {self.line}'}: {self.reason}"

    def about(self, prefix: str) -> Remark:
        return Remark(self.file, self.line, prefix + self.reason)


@dataclass(frozen=True)
class LoggedCall:
    """A ``model``'s call for an unlabelled example. ``earlier`` has what was said before it in the conversation."""

    example: Example
    name: str
    arguments: Mapping[str, Any]
    model: str
    now: datetime | None = None
    earlier: str = ""


@dataclass(frozen=True)
class Contents:
    """Data on its way into or out of a workspace.

    ``scenarios`` holds authored scenarios as (canonical bracket form, domain). ``descriptions`` and ``values``
    are handmade, by label. ``extras`` holds JSON data that the workbench does not model but keeps for export,
    such as Rasa's responses, as (domain, format, item); equal items are kept once.

    ``slots``, ``phrasings`` as (intent, template), ``rules``, ``off_topic`` and ``signatures`` are as in a bank. A
    spec holds a phrase's first canonical value, and ``shared_phrases`` any others, as (slot, phrase, canonical value).
    ``locale`` is empty unless the files state one.

    ``tools``, each with its domain, and ``calls`` become the rest once the workspace's labels are known. A changed
    tool then leaves the old specs of the slots that it ``redefined``, and any that ``moved``, as (intent, old, new).
    """

    examples: list[Example] = field(default_factory=list)
    scenarios: list[tuple[str, str]] = field(default_factory=list)
    descriptions: dict[str, str] = field(default_factory=dict)
    values: dict[str, tuple[str, ...]] = field(default_factory=dict)
    extras: list[tuple[str, str, Mapping[str, Any]]] = field(default_factory=list)
    slots: dict[str, SlotSpec] = field(default_factory=dict)
    shared_phrases: list[tuple[str, str, str]] = field(default_factory=list)
    phrasings: list[tuple[str, str]] = field(default_factory=list)
    off_topic: list[str] = field(default_factory=list)
    rules: dict[str, str] = field(default_factory=dict)
    locale: str = ""
    signatures: dict[str, Signature] = field(default_factory=dict)
    tools: list[tuple[dict[str, Any], str]] = field(default_factory=list)
    calls: list[LoggedCall] = field(default_factory=list)
    redefined: dict[str, SlotSpec] = field(default_factory=dict)
    moved: list[tuple[str, str, str]] = field(default_factory=list)


def merged_rules(old: Mapping[str, str], new: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """Both sets of rules, and the names of the old ones that the new replace. Skip words add up instead."""
    rules = {**old, **new}
    if SKIP_WORDS in old and SKIP_WORDS in new:
        rules[SKIP_WORDS] = _either(old[SKIP_WORDS], new[SKIP_WORDS], rules)
    return rules, [name for name in new if name != SKIP_WORDS and old.get(name, new[name]) != new[name]]


def _either(old: str, new: str, rules: Mapping[str, str]) -> str:
    """A template with the wordings of both, to which joining ``new`` again adds nothing."""
    try:
        check_rules(rules, [old])
        olds, news = (wordings(template, rules, _MOST_SKIP_WORDS) for template in (old, new))
    except KnowledgeError:  # They use rules that are defined elsewhere.
        olds = news = None
    if olds is None or news is None:
        return old if new == old or f"({new})" in old else check_template(f"({old})|({new})")
    if not (more := [escape_template(words) for words in news if words not in olds]):
        return old
    return new if set(olds) <= set(news) else check_template("|".join([f"({old})" if ";" in old else old, *more]))


def catalog_rows(contents: Contents) -> Iterator[tuple[str, str, str]]:
    """Every listed phrase, as (slot, phrase, canonical value)."""
    for slot, spec in contents.slots.items():
        yield from ((slot, phrase, value) for phrase, value in spec.phrases.items())
    yield from contents.shared_phrases


@dataclass(frozen=True)
class Table:
    """A table's columns, the one that was taken for each role, and its first rows, for choosing a mapping.

    ``sheet`` is empty unless the file has several.
    """

    file: str
    columns: tuple[str, ...]
    mapping: dict[str, str] = field(default_factory=dict)
    sample: list[dict[str, str]] = field(default_factory=list)
    sheet: str = ""
    was_read: bool = True

    @property
    def name(self) -> str:
        return table_name(self.file, self.sheet)


def table_name(file: str, sheet: str) -> str:
    return f"{file}, sheet {sheet}" if sheet else file


class NotData(FormatError):
    """A file holds nothing to import, and is passed over. The message says why, as a clause: "it is empty"."""


class ColumnsError(FormatError):
    """It is not clear which of a table's columns to read. ``table`` has what is needed to choose them.

    ``tables`` has it together with its file's other tables, such as the sheets of a workbook.
    """

    def __init__(self, message: str, table: Table, tables: list[Table] | None = None) -> None:
        super().__init__(message)
        self.table, self.tables = table, tables or [table]


@dataclass(frozen=True)
class ImportedRows:
    """The result of reading some files. Repeats among the examples are already folded into their counts.

    ``formats`` gives the format of each file that was read, and ``rows`` counts the valid rows before folding.
    """

    contents: Contents
    formats: dict[str, str] = field(default_factory=dict)
    rows: int = 0
    rejected: list[Remark] = field(default_factory=list)
    notes: list[Remark] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)

    @property
    def place(self) -> str:
        """Where a remark on the whole import points: the folder that its files share, else the first file."""
        return commonpath(self.formats or [""]) or next(iter(self.formats), "")


@dataclass(frozen=True)
class Written:
    """How many examples were written, and a sentence for each kind of thing that the format could not hold."""

    written: int
    losses: list[str] = field(default_factory=list)
