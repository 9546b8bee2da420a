"""The number, duration or moment that a span means, as Microsoft's Recognizers-Text reads English.

The library finds whatever it can inside a text. A value is given only where what it found covers the whole span, so
that "ten past 9 in the evening" has none rather than 21:00.
"""

from __future__ import annotations

import decimal
import math
import re
import threading
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import cache, lru_cache
from typing import Any, NamedTuple

_LONGEST = 100  # characters; the library's patterns slow down on long texts
_LEAD = re.compile(r"^(?:(?:at|on|for|by|to|until|till|of|about|around|exactly) )+")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_MEASURE = re.compile(r"^[$€£] ?| ?(?:%|percent|per cent|°[cf]?|degrees?)$")
_VAGUE = re.compile(r"\b(?:few|several|some|many)\b")
_OFFSET = re.compile(
    r"in (?P<ahead>.+?)(?:'? time)?|(?P<length>.+?) (?:(?P<way>ago|later)|(?P<side>from|after|before) (?P<base>.+))"
)
_LOCK = threading.Lock()


class _Piece(NamedTuple):
    """``kind`` is the library's name, such as ``date`` or ``duration``. ``readings`` are those of an ambiguous text."""

    kind: str
    readings: tuple[str, ...]
    timex: str


@lru_cache(maxsize=4096)
def read_number(words: str) -> int | float | None:
    text = _MEASURE.sub("", _LEAD.sub("", _plain(words)))
    if text.isdecimal():
        return int(text)
    if text in ("a", "an", "a single"):
        return 1
    for model in ("number", "ordinal"):
        if len(pieces := _pieces(model, text)) == 1:
            with suppress(ValueError):
                return _simplest(float(pieces[0].readings[0]))
    return None


@lru_cache(maxsize=4096)
def read_duration(words: str) -> int | float | None:
    """Seconds. A month counts as 30 days and a year as 365."""
    lengths = _lengths(_LEAD.sub("", _plain(words)).removeprefix("in "))
    return _simplest(sum(float(piece.readings[0]) for piece in lengths)) if lengths else None


def read_datetime(words: str, now: datetime) -> str | None:
    """An ISO 8601 date, or date and time in the zone of ``now``. A period, such as "next week", has none.

    Of several readings, as of "friday" or "at six", this is the first that has not passed.
    """
    try:
        moment = _moment(_LEAD.sub("", _plain(words)), now.replace(tzinfo=None))
    except (ValueError, OverflowError):
        return None
    if isinstance(moment, datetime):
        return moment.replace(tzinfo=moment.tzinfo or now.tzinfo).isoformat(timespec="seconds")
    return moment.isoformat() if moment else None


@lru_cache(maxsize=4096)
def _moment(text: str, now: datetime) -> date | None:
    if re.fullmatch(r"\d{4}-\d\d-\d\d(?:[t ]\d\d:\d\d\S*)?|(?:19|20)\d{6}", text):
        return datetime.fromisoformat(text.upper()) if len(text) > 10 else date.fromisoformat(text)
    if (offset := _OFFSET.fullmatch(text)) and (lengths := _lengths(offset["ahead"] or offset["length"])):
        base = now if offset["base"] in (None, "now") else _moment(offset["base"], now)
        sign = -1 if offset["way"] == "ago" or offset["side"] == "before" else 1
        return _shifted(base, lengths, sign, keep_time=base is not now) if base else None
    text = re.sub(r"^(\d\d?)\.(\d\d)$", r"\1:\2", text)
    # A bare "six" or "the 3rd" is a time or a date only with its preposition, which the span may have left out.
    for lead in ("", "at ", "on "):
        readings = sorted(_readings(_pieces("datetime", lead + text, now), now))
        if re.search(r"(?<![a-z])a\.?m\b", text):
            readings = [reading for reading in readings if not isinstance(reading, datetime) or reading.hour < 12]
        if readings:
            ahead = (when for when in readings if when >= (now if isinstance(when, datetime) else now.date()))
            return next(ahead, readings[-1])
    return None


def _readings(pieces: list[_Piece], now: datetime) -> Iterator[date]:
    kinds = {piece.kind: piece.readings for piece in pieces}
    if len(kinds) != len(pieces):
        return
    if set(kinds) == {"date"}:
        yield from map(date.fromisoformat, kinds["date"])
    elif set(kinds) == {"datetime"}:
        yield from map(datetime.fromisoformat, kinds["datetime"])
    elif set(kinds) in ({"time"}, {"date", "time"}):
        days = [date.fromisoformat(day) for day in kinds.get("date", ())] or [now.date(), now.date() + timedelta(1)]
        yield from (datetime.combine(day, time.fromisoformat(clock)) for day in days for clock in kinds["time"])


def _shifted(base: date, lengths: list[_Piece], sign: int, *, keep_time: bool) -> date | None:
    from datedelta import datedelta

    moment = base if isinstance(base, datetime) else datetime.combine(base, time())
    for piece in lengths:
        if whole := re.fullmatch(r"P(\d+)([MY])", piece.timex):
            moment += datedelta(months=sign * int(whole[1]) * (12 if whole[2] == "Y" else 1))
        elif re.fullmatch(r"P[^T]*[MY]", piece.timex):
            return None
        else:
            moment += timedelta(seconds=sign * float(piece.readings[0]))
    by_clock = any(piece.timex.startswith("PT") for piece in lengths)
    if not isinstance(base, datetime):
        return None if by_clock else moment.date()
    return moment if by_clock or keep_time else moment.date()


def _lengths(text: str) -> list[_Piece]:
    text = re.sub(r"(?<=\d) ?([smhdw])(?![a-z])", lambda unit: f" {_UNITS[unit[1]]} ", text)
    text = re.sub(r"^another |(?<=\w) more(?= (?!than)\w)", "", text)
    text = re.sub(r"^(?:a )?quarter (?:of an )?hour\b", "15 minutes", " ".join(text.split()))
    pieces = _pieces("datetime", _LEAD.sub("", text))
    return pieces if all(piece.kind == "duration" for piece in pieces) else []


def _plain(words: str) -> str:
    text = unicodedata.normalize("NFKC", re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", words)).lower()
    text = " ".join(text.replace("⁄", "/").replace("’", "'").replace("−", "-").split()).rstrip("?!, ")
    # The library takes a couple, like a few, for three.
    return "" if len(text) > _LONGEST or _VAGUE.search(text) else re.sub(r"\b(?:a )?(?:couple|pair)(?: of)?", "2", text)


def _simplest(number: float) -> int | float | None:
    if not math.isfinite(number):
        return None
    return int(number) if number == int(number) and abs(number) < 1e16 else number


def _pieces(model: str, text: str, now: datetime = datetime(2000, 1, 1)) -> list[_Piece]:
    """What the library reads in a text, or nothing if it leaves words unread or cannot resolve a part."""
    if not text:
        return []
    # It sets the precision of the thread's decimals, and does not promise to be safe across threads.
    with _LOCK, decimal.localcontext(prec=15):
        results = _model(model).parse(text, now) if model == "datetime" else _model(model).parse(text)
    pieces, unread = [], text
    for result in results:
        options = (result.resolution or {}).get("values") or [result.resolution or {}]
        readings = tuple(
            str(option["value"]) for option in options if option.get("value", "not resolved") != "not resolved"
        )
        if not readings or any(option.get("Mod") for option in options):
            return []
        pieces.append(_Piece(result.type_name.rpartition(".")[2], readings, options[0].get("timex", "")))
        unread = unread.replace(result.text.strip(), " ", 1)
    spare = r"(?:[ ,.]|\b(?:and|at|on|the|for|an?)\b)*" if model == "datetime" else r"(?:the)? *\.?"
    return pieces if re.fullmatch(spare, unread) else []


@cache
def _model(name: str) -> Any:
    # Python warns of the library's source as it compiles it.
    with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
        from recognizers_date_time import DateTimeRecognizer
        from recognizers_number import NumberRecognizer

    if name == "datetime":
        return DateTimeRecognizer("en-us", lazy_initialization=False).get_datetime_model()
    recognizer = NumberRecognizer("en-us", lazy_initialization=False)
    return recognizer.get_number_model() if name == "number" else recognizer.get_ordinal_model()
