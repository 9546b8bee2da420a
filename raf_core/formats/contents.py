"""What readers give and writers take, whatever the format."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from raf_core.data.examples import Example
from raf_core.errors import FormatError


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
class Contents:
    """Data on its way into or out of a workspace.

    ``scenarios`` holds authored scenarios as (canonical bracket form, domain). ``descriptions`` and ``values``
    are handmade, by label. ``extras`` holds JSON data that the workbench does not model but keeps for export,
    such as Rasa's lookups, as (domain, format, item); equal items are kept once.
    """

    examples: list[Example] = field(default_factory=list)
    scenarios: list[tuple[str, str]] = field(default_factory=list)
    descriptions: dict[str, str] = field(default_factory=dict)
    values: dict[str, tuple[str, ...]] = field(default_factory=dict)
    extras: list[tuple[str, str, Mapping[str, Any]]] = field(default_factory=list)


@dataclass(frozen=True)
class Table:
    """A table's columns, the one that was taken for each role, and its first rows, for choosing a mapping."""

    file: str
    columns: tuple[str, ...]
    mapping: dict[str, str] = field(default_factory=dict)
    sample: list[dict[str, str]] = field(default_factory=list)


class NotData(FormatError):
    """A file holds nothing to import, and is passed over. The message says why, as a clause: "it is empty"."""


class ColumnsError(FormatError):
    """It is not clear which of a table's columns to read. ``table`` has what is needed to choose them."""

    def __init__(self, message: str, table: Table) -> None:
        super().__init__(message)
        self.table = table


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


@dataclass(frozen=True)
class Written:
    """How many examples were written, and a sentence for each kind of thing that the format could not hold."""

    written: int
    losses: list[str] = field(default_factory=list)
