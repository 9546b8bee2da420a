"""What words for a time mean: a date, a moment, a period or a recurrence, in ISO 8601."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

from raf_core.knowledge.date_wording import date_wording, has_only_date_words
from raf_core.knowledge.days import is_whole_days
from raf_core.knowledge.recurrences import REPEATS, read_recurrence
from raf_core.knowledge.typed_spans import ZONE
from raf_core.knowledge.typed_values import Reading, read_lengths
from raf_core.knowledge.whens import Time, When, in_order, later, read_when

_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[Tt ]\d\d:\d\d\S*)?|(?:19|20)\d{6}")
_LEAD = re.compile(r"^(?:(?:for|by|to|until|till|of|from|starting|beginning(?! of)|exactly) )+")
_LINK = re.compile(r" (?:to|until|till?|through|thru|(?P<and>and)) | ?- ?")
_BOUND = re.compile(r"(?P<day>.*?)\b(?P<side>before|after|since|(?:no )?(?:later|earlier) than) (?P<when>.+)")
_ZONES = {
    "America/New_York": "et est edt eastern",
    "America/Chicago": "ct cst cdt central",
    "America/Denver": "mt mst mdt mountain",
    "America/Los_Angeles": "pt pst pdt pacific",
    "Europe/London": "bst",
    "Europe/Berlin": "cet cest",
    "Europe/Athens": "eet eest",
    "Asia/Tokyo": "jst",
    "Australia/Sydney": "aest aedt",
}
_MOST_WORDS, _MOST_LINKS = 20, 6  # Each way to cut more than this would take too long to try.
_ANY_MOMENT = datetime(2024, 1, 10, 12, tzinfo=UTC)  # In a leap year.


@dataclass(frozen=True)
class Context:
    """What a request adds to the words. ``half`` is "am" or "pm" where it hints at one, as "wake me" does."""

    now: datetime
    locale: str
    past: bool = False
    half: str = ""

    @property
    def wall(self) -> datetime:
        return self.now.replace(tzinfo=None)


def read_datetime(words: str, context: Context) -> Reading | None:
    """Times carry the offset of ``now`` if it has one, or that of the zone that they name."""
    with suppress(ValueError, OverflowError):
        if _ISO.fullmatch(words := words.strip()):
            moment = datetime.fromisoformat(words.upper()) if len(words) > 10 else date.fromisoformat(words)
            return Reading(_written(moment, context.now.tzinfo))
        text = date_wording(words, context.locale)
        return _in_zone(text, zone, context) if (zone := ZONE.search(text)) else _read(text, context)
    return None


@lru_cache(maxsize=16_384)
def is_datetime(words: str, locale: str) -> bool:
    """Whether all the words are about a time, whatever the clock says. A bare length, such as "10 minutes", is not."""
    text = date_wording(words, locale)
    if words != words.strip(",") or not has_only_date_words(text) or read_lengths(_LEAD.sub("", text), locale):
        return False
    context = Context(_ANY_MOMENT, locale)
    with suppress(ValueError, OverflowError):
        if _read(" ".join(ZONE.sub("", text).split()), context):
            return True
    return bool(when_of(words, context) or (_ISO.fullmatch(words) and read_datetime(words, context)))


def when_of(words: str, context: Context) -> When | None:
    """The words as one time that another may complete; None for a range, a repeat, or a time in another zone."""
    with suppress(ValueError, OverflowError):
        return _when(_LEAD.sub("", date_wording(words, context.locale)), context)
    return None


def reading_of(times: Sequence[Time], context: Context, *, is_ambiguous: bool = False) -> Reading | None:
    """The first of the times, with the rest as alternatives. A time that a change of clocks skips is left out."""
    zone = context.now.tzinfo
    real = [each for each in dict.fromkeys(times) if each.is_period or _exists(each.first, zone)]
    if not real:
        return None
    ends = [(_written(each.first, zone), _written(each.last, zone)) for each in real]
    others = tuple(
        {"from": a, "to": b} if each.is_period else a for each, (a, b) in zip(real[1:], ends[1:], strict=True)
    )
    value, period = (None, ends[0]) if real[0].is_period else (ends[0][0], None)
    return Reading(value, period, alternatives=others, is_ambiguous=is_ambiguous)


def read_alone(when: When, context: Context) -> Reading | None:
    times = when.likeliest(context.wall, past=context.past)
    if context.half and when.is_toss_up and not when.days:
        times.sort(key=lambda each: (each.start.hour < 12) != (context.half == "am"))
    is_open = when.is_toss_up and not context.half and when.days is not None
    is_open = is_open and all(each.start >= context.wall for each in times[:2]) != context.past
    return reading_of(times, context, is_ambiguous=is_open or bool(when.days and when.days.is_doubtful))


def lasting(words: str, start: Time, context: Context) -> Time | None:
    """The period of a length, such as "for two hours", from a start."""
    lengths = read_lengths(_LEAD.sub("", date_wording(words, context.locale)), context.locale)
    end = later(start.start.replace(tzinfo=context.now.tzinfo), lengths) if lengths else None
    if end is None or not (isinstance(start.first, datetime) or is_whole_days(lengths)):
        return None
    return Time(start.start.date(), end.date(), True) if is_whole_days(lengths) else Time(start.start, end, True)


def _when(text: str, context: Context) -> When | None:
    when = read_when(text, context.now, context.locale)
    if when and when.days and len(when.clocks) == 2 and context.half and when.clocks[0].seconds // 3600 % 12:
        return replace(when, clocks=tuple(sorted(when.clocks, reverse=context.half == "pm")))
    return when


def _read(text: str, context: Context) -> Reading | None:
    if len(re.findall(r"[a-z']+|\d+", text)) > _MOST_WORDS or len(_LINK.findall(text)) > _MOST_LINKS:
        return None
    if REPEATS.search(text):
        return read_recurrence(_LEAD.sub("", text), context.now, context.locale)
    is_range = re.search(r"\b(?:from|between)\b", text)
    if is_range and (period := _range(text, context)):
        return period
    if when := _when(rest := _LEAD.sub("", text), context):
        return read_alone(when, context)
    return (None if is_range else _range(rest, context)) or _bounded(rest, context) or _length(rest, context)


def _range(text: str, context: Context) -> Reading | None:
    for link in _LINK.finditer(text):
        if link["and"] and "between" not in text:
            continue
        first = _when(re.sub(r"^for |\b(?:from|between)\b(?! now)|^from ", " ", text[: link.start()]), context)
        if first and (second := _when(text[link.end() :], context)):
            pairs = in_order(first, second, context.wall, past=context.past)
            return reading_of([Time(start.first, end.last, True) for start, end in pairs], context)
    return None


def _bounded(text: str, context: Context) -> Reading | None:
    """ "Before 5 pm" has no start, and "tomorrow after 3" ends with the day."""
    said = _BOUND.fullmatch(text)
    when = _when(f"{said['day']} {'at ' if said['day'] else ''}{said['when']}", context) if said else None
    if not said or not when:
        return None
    zone, is_before = context.now.tzinfo, said["side"] in ("before", "earlier than", "no later than")

    def periods() -> Iterator[tuple[str | None, str | None]]:
        for each in when.likeliest(context.wall, past=context.past or said["side"] == "since"):
            day = (
                Time(each.start.date(), each.start.date())
                if when.days and when.clocks and said["side"] != "since"
                else None
            )
            step = timedelta(0 if isinstance(each.first, datetime) or said["side"] not in ("before", "after") else 1)
            if is_before:
                yield day and _written(day.start, zone), _written(each.first - step, zone)
            else:
                yield (
                    _written(each.first if said["side"] == "since" else each.last + step, zone),
                    day and _written(day.end, zone),
                )

    found = list(periods())
    return Reading(period=found[0], alternatives=tuple({"from": a, "to": b} for a, b in found[1:])) if found else None


def _length(text: str, context: Context) -> Reading | None:
    """ "For ten minutes" starts now, and "tomorrow at 3 for an hour" then."""
    start, _, length = text.rpartition(" for ")
    when = _when(start, context) if start else When(exactly=Time(context.wall, context.wall))
    starts = when.likeliest(context.wall, past=context.past) if when else []
    if context.past and not start:
        return None
    return reading_of([period for each in starts if (period := lasting(length, each, context))], context)


def _in_zone(text: str, said: re.Match[str], context: Context) -> Reading | None:
    name = said[0].split()[0]
    zone: tzinfo | None = next((ZoneInfo(key) for key, names in _ZONES.items() if name in names.split()), None)
    if offset := re.fullmatch(r"(?:utc|gmt)(?: ?([+-])(\d\d?)(?::?(\d\d))?)?", said[0]):
        ahead = timedelta(hours=int(offset[2] or 0), minutes=int(offset[3] or 0))
        zone = timezone(-ahead if offset[1] == "-" else ahead)
    if zone is None or "european" in said[0] or REPEATS.search(text):
        return None
    reading = _read(" ".join(ZONE.sub("", text).split()), replace(context, now=context.now.astimezone(zone)))
    first = reading and (reading.value or next(filter(None, reading.period or ()), None))
    if isinstance(first, str) and isinstance(zone, ZoneInfo) and len(name) in (3, 4):
        # "5 pm EST" in July may be standard time as said, or the summer time that is in force.
        in_force = datetime.fromisoformat(first).replace(tzinfo=zone).tzname() or ""
        return reading if in_force.lower() == name else None
    return reading


def _exists(moment: date, zone: tzinfo | None) -> bool:
    if not isinstance(moment, datetime):
        return True
    return moment.replace(tzinfo=zone).astimezone(UTC).astimezone(zone).replace(tzinfo=None) == moment


def _written(moment: date, zone: tzinfo | None) -> str:
    if isinstance(moment, datetime):
        return moment.replace(tzinfo=moment.tzinfo or zone).isoformat(timespec="seconds")
    return moment.isoformat()
