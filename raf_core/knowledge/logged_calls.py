"""From a call that a language model made to a frame: finding each argument's words in the request."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from raf_core.data.bank import Bank
from raf_core.data.frames import Frame, fit_frame
from raf_core.data.schemas import Property
from raf_core.data.signatures import Argument
from raf_core.data.slots import SlotSpec, check_phrase
from raf_core.data.tools import signature_of, tool_definition
from raf_core.data.words import Span, WordCutter
from raf_core.errors import KnowledgeError
from raf_core.knowledge.catalog import Catalog, catalog_of
from raf_core.knowledge.dates import Context, read_datetime, when_of
from raf_core.knowledge.folding import fold
from raf_core.knowledge.resolving import look_up
from raf_core.knowledge.typed_spans import PREPOSITIONS, typed_spans
from raf_core.knowledge.typed_values import SECONDS, read_count, read_duration
from raf_core.knowledge.units import currencies_of, unit_key
from raf_core.knowledge.whens import When

_DAYS_BEFORE = (1, 0, 2, 4, 6, 10, -1)  # When a request without a time of its own may have been made.
_STEM, _NEAR = 4, 4  # Letters that two forms of a word share; words between a value and its argument's name.
_PLACE_GOES_ON = re.compile(r",(?: [A-Z][A-Za-z.]+\b(?!['’])){1,2}")


@dataclass(frozen=True)
class Aligned:
    """``unplaced`` names the arguments that the frame lacks. ``synonyms`` has (slot, phrase, canonical value)."""

    frame: Frame
    unplaced: list[str]
    synonyms: list[tuple[str, str, str]]


class _Wanted(NamedTuple):
    argument: Argument
    given: Property
    value: Any


def align_call(text: str, intent: str, arguments: Mapping[str, Any], bank: Bank, now: datetime | None) -> Aligned:
    """A boolean, and a member of an enum that has no words, is implied. A default that has no words is left out."""
    schema, signature = tool_definition(bank, intent)["inputSchema"], signature_of(bank, intent)
    known, wanted, unplaced = {each.keys: each for each in signature.arguments}, [], []
    for path, value in _flat(arguments, known):
        given = Property.at(schema, path)
        for each in (it for it in (value if isinstance(value, list) else [value]) if not given.is_unset(it)):
            if path in known and isinstance(each, str | int | float):
                wanted.append(_Wanted(known[path], given, each))
            else:
                unplaced.append(".".join(path))
    spans, leaves, synonyms = _best_spans(text, wanted, bank, now), [], []
    for (argument, given, value), span in zip(wanted, spans, strict=True):
        spec = bank.slots.get(argument.slot, SlotSpec())
        if span:
            leaves.append(Frame(argument.slot, (), *span))
            synonyms += [(argument.slot, *pair) for pair in _synonyms(text[slice(*span)], value, spec, bank.locale)]
        elif str(value).lower() == str(given.schema.get("default")).lower():
            continue
        elif (implied := _implied(value, given, spec, bank.locale)) is not None:
            leaves.append(Frame(argument.slot, value=implied))
        else:
            unplaced.append(argument.name)
    return Aligned(fit_frame(text, Frame(intent, tuple(leaves))), list(dict.fromkeys(unplaced)), synonyms)


def _flat(arguments: Mapping[str, Any], known: Mapping[tuple[str, ...], Argument]) -> Iterator[tuple[Any, Any]]:
    waiting: list[tuple[tuple[str, ...], Any]] = [((key,), value) for key, value in arguments.items()]
    for path, value in waiting:
        if isinstance(value, dict) and path not in known:
            waiting += [((*path, key), each) for key, each in value.items()]
        else:
            yield path, value


def _best_spans(text: str, wanted: Sequence[_Wanted], bank: Bank, now: datetime | None) -> list[Span | None]:
    """The surest pairs go first, so the 2 of "2 baths" is left for the baths."""
    words, options = WordCutter()(text), []
    for at, (argument, given, value) in enumerate(wanted):
        spec = bank.slots.get(argument.slot, SlotSpec())
        for start, end, quality in _places(text, words, value, given, spec, bank.locale, now):
            options.append(
                (-quality - _named_beside(text, words, (start, end), given) / 10, start - end, start, at, end)
            )
    spans: list[Span | None] = [None] * len(wanted)
    for *_, start, at, end in sorted(options):
        if not spans[at] and not any(start < other[1] and other[0] < end for other in filter(None, spans)):
            spans[at] = start, end
    return spans


def _named_beside(text: str, words: Sequence[Span], span: Span, given: Property) -> float:
    """1 if the next word is like one of the argument's name, and less the further off such a word is."""
    solid = [(start, fold(text[start:end])) for start, end in words if text[start:end].isalpha()]
    after, before = [it for at, it in solid if at >= span[1]], [it for at, it in solid if at < span[0]][::-1]
    names = [name.removesuffix("s") for name in given.words if len(name) > 2 or name == "to"]
    beside = [
        (at + 1 + side / 2, word) for side, own in enumerate((after, before)) for at, word in enumerate(own[:_NEAR])
    ]
    return max((1 / far for far, word in beside if any(word.startswith(name) for name in names)), default=0)


def _places(
    text: str, words: Sequence[Span], value: Any, given: Property, spec: SlotSpec, locale: str, now: datetime | None
) -> Iterator[tuple[int, int, float]]:
    if spec.type == "boolean" or isinstance(value, bool):
        return
    if spec.phrases:
        for first, last, listed in catalog_of(spec).scan(text, words, locale):
            if (listed.value or "").casefold() == str(value).casefold():
                yield words[first][0], words[last - 1][1], listed.strength
    if spec.type == "datetime":
        yield from _dates(text, str(value), given.layout or "", locale, now)
    elif spec.is_typed:
        yield from _numbers(text, value, given, spec.type, locale)
    else:
        yield from _names(text, words, str(value), spec.closed, locale)
        yield from _currencies(text, words, str(value), locale)


def _names(
    text: str, words: Sequence[Span], name: str, is_choice: bool, locale: str
) -> Iterator[tuple[int, int, float]]:
    """The name itself, its part before a comma, its initials, and for a choice another form of its word."""
    head = name.partition(",")[0].strip()
    for said in re.finditer(rf"(?<!\w){re.escape(name.strip())}(?!\w)", text, re.IGNORECASE):
        yield *said.span(), 1.0
    for first, last, listed in Catalog({name: name, head or name: head}).scan(text, words, locale):
        start, end = words[first][0], words[last - 1][1]
        more = _PLACE_GOES_ON.match(text, end) if listed.value != name else None
        yield start, more.end() if more else end, listed.strength * (0.95 if listed.value == name else 0.9)
    initials = "".join(word[0] for word in head.split()).upper()
    for start, end in words:
        word = text[start:end]
        if len(initials) > 1 and word.isupper() and initials in (word, word[:-1]):
            yield start, end, 0.5
        elif is_choice and name.isalpha() and _is_kin(fold(word), fold(name)):
            yield start, end, 0.4


def _currencies(text: str, words: Sequence[Span], code: str, locale: str) -> Iterator[tuple[int, int, float]]:
    """A currency's code is said by its name or its sign."""
    for at, (start, _) in enumerate(words) if re.fullmatch("[A-Z]{3}", code) else ():
        for _, end in words[at : at + 3]:
            if currencies_of(locale).get(unit_key(text[start:end])) == code:
                yield start, end, 0.6


def _is_kin(word: str, name: str) -> bool:
    stem = name[: max(_STEM, len(name) - 2)]
    return len(stem) >= _STEM and word.startswith(stem)


def _numbers(text: str, value: Any, given: Property, type: str, locale: str) -> Iterator[tuple[int, int, float]]:
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return
    per_unit = SECONDS.get(given.time_unit or "")
    for start, end, _ in typed_spans(text, "duration", locale) if per_unit or type == "duration" else ():
        if (reading := read_duration(text[start:end], locale)) and reading.value == number * (per_unit or 1):
            yield start, end, 1.0
    for start, end, _ in typed_spans(text, "money" if type == "money" else "number", locale):
        if (reading := read_count(text[start:end], locale, money=type == "money")) and reading.value == number:
            yield start, end, 0.9


def _dates(text: str, value: str, layout: str, locale: str, now: datetime | None) -> Iterator[tuple[int, int, float]]:
    """Words that give the value as of ``now``, or else as of some day shortly before it."""
    if not (moment := _moment(value, layout)):
        yield from ((*said.span(), 1.0) for said in re.finditer(re.escape(value), text, re.IGNORECASE))
        return
    day, clock = moment
    base = datetime.fromisoformat(day or "2024-01-10")
    nows = [now] if now else [base - timedelta(days) for days in _DAYS_BEFORE if 1900 < base.year < 3000]

    def share(start: int, end: int) -> float:
        contexts = [
            Context(each, locale, is_past) for each in nows for is_past in (False, each > base)[: 1 + (not now)]
        ]
        readings = (read_datetime(text[start:end], context) for context in contexts)
        values = ([it.value or (it.period and not clock and it.period[0]), *it.alternatives] for it in readings if it)
        hits = [
            any(isinstance(it, str) and it.startswith(day) and it[11:].startswith(clock) for it in own)
            for own in values
        ]
        return sum(hits) / max(len(contexts), 1)

    for start, end, _ in typed_spans(text, "datetime", locale):
        for span in _parts(text, start, end, bool(day), bool(clock), Context(base, locale)):
            if found := share(*span):
                yield *span, 1 + found
                break


def _parts(text: str, start: int, end: int, day: bool, clock: bool, context: Context) -> Iterator[Span]:
    """The run of words, longest first, that says just what is wanted: "at 5 pm" of "tomorrow at 5 pm" for a clock."""
    words = [(start + a, start + b) for a, b in WordCutter()(text[start:end])]
    edges = [each for each in words if text[slice(*each)].isalnum() and text[slice(*each)].lower() not in PREPOSITIONS]
    runs = sorted(((a[0], b[1]) for at, a in enumerate(edges) for b in edges[at:]), key=lambda run: run[0] - run[1])

    def fits(when: When | None) -> bool:
        return when is not None and (bool(when.exactly) or ((bool(when.days) <= day) and bool(when.clocks) == clock))

    whole = when_of(text[start:end], context)
    if not fits(whole):
        yield from (run for run in runs[:40] if fits(when_of(text[slice(*run)], context)))
    if not (whole and day and not clock and not (whole.days or whole.exactly or whole.part)):  # "For 3" is no day.
        yield start, end


def _moment(value: str, layout: str) -> tuple[str, str] | None:
    """A logged value's day and its hour and minute, in ISO 8601. Either may be empty."""
    if clock := re.fullmatch(r"(\d\d?):(\d\d)(?::\d\d\S*)?", value):
        return "", f"{int(clock[1]):02}:{clock[2]}"
    for read in (lambda: datetime.strptime(value, layout), lambda: datetime.fromisoformat(value)):
        with suppress(ValueError):
            written = read().isoformat()
            return "" if written.startswith("1900") else written[:10], written[11:16] if ":" in value else ""
    return None


def _implied(value: Any, given: Property, spec: SlotSpec, locale: str) -> str | float | None:
    """The value as an example implies it; None where only words can give one."""
    if spec.type == "boolean" or isinstance(value, bool):
        return {"true": True, "false": False}.get(str(value).lower())
    if spec.type == "number" and str(value) in map(str, given.choices):
        return int(number) if (number := float(value)).is_integer() else number
    listed = look_up(spec, str(value), locale) if spec.closed else None
    return listed.value if listed else None


def _synonyms(words: str, value: Any, spec: SlotSpec, locale: str) -> Iterator[tuple[str, str]]:
    """What the slot must list for these words, and for the value's own name, to give the value."""
    if spec.type != "text" or not isinstance(value, str) or words.casefold() == value.casefold():
        return
    for phrase in dict.fromkeys([words, value.partition(",")[0], value]):
        if not look_up(spec, phrase, locale):
            with suppress(KnowledgeError):
                yield check_phrase(phrase), check_phrase(value)
