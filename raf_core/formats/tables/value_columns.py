"""Which columns of a table of values hold the phrases, their canonical values and their synonyms."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from raf_core.formats.annotations.spans import bare_name
from raf_core.formats.collector import Collector
from raf_core.formats.contents import ColumnsError, Table
from raf_core.formats.tables.columns import find_column, plain_name, shown_rows

VALUE_ROLES = {
    "header": "Whether the first row names the columns",
    "phrase": "The words that people say",
    "value": "What a parse returns for them. With no phrase column, people say this too",
    "synonyms": "More words for the same value. Numbered columns after this one are read too",
}
# Best first, as ``plain_name`` spells them.
_PHRASE_NAMES = ("phrase", "name", "title", "text", "label", "word", "words", "term", "said")
_SYNONYM_NAMES = re.compile(r"(synonym|alias)\d*|(syn|variant|alternative|phrase)\d+")
_LIST_NAMES = ("phrases", "synonyms", "aliases", "variants", "alternatives")
_VALUE_NAMES = (
    *("canonical", "canonicalvalue", "canonicalform", "referencevalue", "value", "values", "means", "meaning"),
    *("keyword", "code", "sku", "key", "id"),
)


@dataclass(frozen=True)
class ValueColumns:
    phrase: str | None
    value: str | None
    synonyms: list[str]

    @property
    def value_is_said(self) -> bool:
        """Beside nothing but synonyms, the value is the usual word for the thing."""
        return not self.phrase and not any(_stem(name).startswith("phrase") for name in self.synonyms)


def holds_lists(column: str) -> bool:
    return _stem(column) in _LIST_NAMES


def holds_synonyms(column: str) -> bool:
    return holds_lists(column) or bool(_SYNONYM_NAMES.fullmatch(plain_name(column)))


def known_headings(cells: Sequence[str], slot: str) -> int:
    """How many different usual headings are among the cells."""
    usual = {*_PHRASE_NAMES, *_VALUE_NAMES, "slot", *_own_names(slot)}
    return len({plain_name(cell) for cell in cells if plain_name(cell) in usual or holds_synonyms(cell)})


def choose_value_columns(
    out: Collector, slot: str, names: list[str], sample: list[Any], header: str | None
) -> ValueColumns:
    """``header`` is yes or no, empty if that is in doubt, and None for JSON. Raises ``ColumnsError`` if unclear."""
    asked = {role: name for role, name in out.columns.items() if role != "header"}
    given = {role: find_column(name, names, sample) if name else "" for role, name in asked.items()}
    usual = _usual_columns(slot, [name for name in names if name not in given.values()], sample, bool(given))
    phrase = given.get("phrase", usual.phrase) or None
    value = given.get("value", None if given.get("phrase") else usual.value) or None
    synonyms = usual.synonyms
    if "synonyms" in given:
        following = names[names.index(first) :] if (first := given["synonyms"]) in names else []
        synonyms = [it for it in following if _stem(it) in ("", _stem(following[0])) and it not in (phrase, value)]
    chosen = {"phrase": phrase, "value": value, "synonyms": next(iter(synonyms), None)}
    mapping = {role: name for role, name in chosen.items() if name}
    missing = [asked[role] for role, name in given.items() if name is None]
    advice = "Choose which holds the phrases, their canonical values and any synonyms"
    advice += " (--column phrase=NAME --column value=NAME --column synonyms=NAME)."
    columns = f"Its columns are {', '.join(repr(name[:40]) for name in names[:20])}."
    problem = ""
    if header == "":
        problem = "Its first row looks unlike the others. Say whether it is a header (--header or --no-header)."
    elif missing:
        problem = f"It has no column {missing[0]!r}. {columns} {advice}"
    elif not mapping:
        problem = f"It is not clear which column holds the phrases. {columns} {advice}"
    mapping |= {} if header is None else {"header": header}
    out.tables.append(table := Table(out.source.name, tuple(names), mapping, shown_rows(names, sample)))
    if problem:
        raise ColumnsError(problem, table)
    filled = [name for name in names if any(row.get(name) for row in sample) and plain_name(name) != "slot"]
    if filled[1:]:
        said = " and ".join(map(repr, filter(None, (phrase, *synonyms)))) or repr(value)
        out.note(f"The phrases are from the column {said}" + (f", and their values from {value!r}." if value else "."))
    if unused := [repr(name[:40]) for name in filled if name not in (phrase, value, *synonyms)]:
        out.note(f"{'These columns were' if unused[1:] else 'This column was'} left out: {', '.join(unused[:12])}.")
    return ValueColumns(phrase, value, synonyms)


def _usual_columns(slot: str, names: list[str], sample: list[Any], some_given: bool) -> ValueColumns:
    if all(map(str.isdecimal, names)):
        if names[2:] and not some_given and all(row.get("1") == row.get("2") for row in sample):
            return ValueColumns(None, "1", names[1:])  # Dialogflow's CSV repeats the value as its first synonym.
        if set(names) <= {"1", "2"}:
            return ValueColumns(next(iter(names), None), next(iter(names[1:]), None), [])
        return ValueColumns(None, None, [])
    plain = {plain_name(name): name for name in reversed(names)}
    synonyms = [name for name in names if holds_synonyms(name)]
    # The columns with no heading after one of synonyms hold more of them.
    synonyms += [name for name in names[names.index(synonyms[-1]) :] if name.isdecimal()] if synonyms else []
    free = {key: name for key, name in plain.items() if name not in synonyms}
    phrase = next((free[key] for key in ("phrase", *_own_names(slot), *_PHRASE_NAMES) if key in free), None)
    value = next((free[key] for key in _VALUE_NAMES if free.get(key, phrase) != phrase), None)
    if not (phrase or value) and len(free) == 1:
        phrase = next(iter(free.values()))
    elif (
        len(names) == 2 and not (phrase or synonyms or "slot" in plain) and (not value or plain_name(value) != "value")
    ):
        # As with no header: the phrase, then its value.
        value = value or names[1]
        phrase = next(name for name in names if name != value)
    return ValueColumns(phrase, value, synonyms)


def _own_names(slot: str) -> tuple[str, ...]:
    name = plain_name(bare_name(slot))
    return (name, f"{name}s", f"{name[:-1]}ies") if name else ()


def _stem(column: str) -> str:
    return re.sub(r"\d+$", "", plain_name(column))
