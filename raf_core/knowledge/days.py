"""The days that English words may mean. Recognizers-Text reads the calendar, and its readings are checked here."""

from __future__ import annotations

import re
from calendar import monthrange
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import lru_cache
from typing import Any

from raf_core.data.locales import conventions
from raf_core.knowledge.folding import phrase_key
from raf_core.knowledge.glossary import MONTHS, WEEKDAYS
from raf_core.knowledge.numerals import numerals_of
from raf_core.knowledge.recognizers import recognize_date
from raf_core.knowledge.typed_values import SECONDS, read_lengths

WEEKDAY = r"\b(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tues?|weds?|thu|thurs?|fri|sat|sun)"
OFFSET = re.compile(
    r"(?:in|after) (?:about |around )?(?P<ahead>.+?)(?:'? time| from now)?|(?P<time>.+?)'? time"
    r"|(?P<length>.+?) (?:(?P<way>ago|later|back)|(?P<side>from|after|before) (?P<base>.+))"
)
STRETCH = re.compile(
    r"(?P<the>the )?(?:(?P<way>next|coming|upcoming|following|last|past|previous) "
    r"|(?P<within>within )(?:the next )?)(?P<length>.+)"
)
# The library is slow, so it is not asked about words that hold a time, a range or only numbers.
_NO_DATE = re.compile(r"\b(?:to|until|at|am|pm|and|every|for|from|between)\b|:|\?|^(?!\d{4}$)[\d ]*$|(?:\d+\D+){3}\d")
_NAMED = {
    "today": 0,
    "the day": 0,
    "all day": 0,
    "tomorrow": 1,
    "yesterday": -1,
    "day after tomorrow": 2,
    "day before yesterday": -2,
}
_EASTER = {
    "easter": 0,
    "easter sunday": 0,
    "easter day": 0,
    "easter monday": 1,
    "good friday": -2,
    "ash wednesday": -46,
}
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}  # The months that they start in.
_SOUTHERN = ("AR", "AU", "BO", "BR", "CL", "NA", "NZ", "PE", "PY", "UY", "ZA", "ZW")
_YEAR, _SEASON = timedelta(366), timedelta(92)

Run = tuple[date, date]


@dataclass(frozen=True)
class Days:
    """Either the ``runs`` of days that words may mean, first to last, or the fields of a date that comes round again.

    ``others`` has a less likely reading. It ``is_doubtful`` if the weekday that was said is not the date's.
    """

    runs: tuple[Run, ...] = ()
    weekday: int | None = None
    month: int | None = None
    day: int | None = None
    is_period: bool = False
    others: tuple[date, ...] = ()
    is_doubtful: bool = False

    def around(self, anchor: date) -> list[Run]:
        """The readings on both sides of a day, in order."""
        if self.runs:
            return list(self.runs)
        if self.day is None:
            week = anchor + timedelta((self.weekday or 0) - anchor.weekday())
            return [(week + timedelta(7 * step),) * 2 for step in (-1, 0, 1)]
        reach = 4 if self.month else 1  # February 29 may be years away.
        months = [self.month] if self.month else range(1, 13)
        years = range(anchor.year - reach, anchor.year + reach + 1)
        dates = (
            date(year, month, self.day) for year in years for month in months if self.day <= monthrange(year, month)[1]
        )
        return [(day, day) for day in dates if self.weekday in (None, day.weekday())]


def weekday_of(name: str) -> int:
    return [day[:3] for day in WEEKDAYS].index(name[:3])


def calendar_step(lengths: Sequence[tuple[float, str]]) -> Any:
    """A step in the calendar: a month after January 31 is February 28. There is none of 1.5 months."""
    from dateutil.relativedelta import relativedelta

    counts = {f"{unit}s": count for count, unit in lengths}
    months = 12 * counts.pop("years", 0) + counts.pop("months", 0)
    return relativedelta(months=int(months)) + timedelta(**counts) if months == int(months) else None


def is_whole_days(lengths: Sequence[tuple[float, str]]) -> bool:
    return all(
        SECONDS[unit] >= SECONDS["day"] and (unit in ("month", "year") or count % 1 == 0) for count, unit in lengths
    )


def offset_of(text: str, locale: str) -> tuple[tuple[tuple[float, str], ...], int, str]:
    """The lengths, the sign and the base of "2 days before Christmas". The base of "in 2 days" is "now"."""
    said = OFFSET.fullmatch(text)
    if not said or text.startswith("all "):
        return (), 0, ""
    length = re.sub(r"^(?:the )?(?=(?:day|week|month|year)$)", "1 ", said["ahead"] or said["time"] or said["length"])
    sign = -1 if said["way"] in ("ago", "back") or said["side"] == "before" else 1
    return read_lengths(length, locale), sign, said["base"] or "now"


def stretch_of(text: str, locale: str) -> tuple[tuple[tuple[float, str], ...], int]:
    """The lengths and the sign of "the next 3 days" or "the past hour". "Next week" is a calendar week instead."""
    said = STRETCH.fullmatch(text)
    if not said:
        return (), 0
    is_rolling = said["within"] or said["way"] == "past" or (said["the"] and said["way"] in ("next", "last"))
    units = "minute|hour|week|fortnight|month|year" if is_rolling else "minute|hour|fortnight"
    length = re.sub(rf"^(?=(?:{units})\b)", "1 ", said["length"])
    return read_lengths(length, locale), -1 if said["way"] in ("last", "past", "previous") else 1


@lru_cache(maxsize=4096)
def read_days(text: str, today: date, locale: str) -> Days | None:
    text = re.sub(
        r"^(?:(?:on|of|for|during|over|all day|-) )+|(?: (?:on|of|-|all day|holiday))+$", "", " ".join(text.split())
    )
    bare = re.sub(r"^(?:in )?(?:the )?", "", text)
    if (step := _NAMED.get(text, _NAMED.get(bare))) is not None:
        return _one(today + timedelta(step))
    if day := _day_of_month(bare):
        return Days(day=day)
    if named := re.fullmatch(
        rf"(?:(this|(?:this )?(?:up)?coming|next|following|last|previous|(?:this )?past) )?({WEEKDAY})\.?", bare
    ):
        return _weekday(weekday_of(named[2]), (named[1] or "").split(" ")[-1], today)
    if re.fullmatch(r"(?:this )?(?:(?:up)?coming )?weekend", bare):
        saturdays = Days(weekday=5).around(today)
        return Days(tuple((first, first + timedelta(1)) for first, _ in saturdays), is_period=True)
    if season := re.fullmatch(rf"(?:(this|next|last) )?({'|'.join(_SEASONS)})(?: season|time)?", bare):
        return _season(_SEASONS[season[2]], season[1], today, locale)
    around = re.fullmatch(
        r"(week|weekend) of (.+)|(?!next|last|following|previous|past)(.+?) (?:long )?(weekend)", bare
    )
    if around and (days := read_days(around[2] or around[3], today, locale)) and not days.is_period:
        return Days(tuple(_around(first, around[1] or around[4]) for first, _ in days.around(today)), is_period=True)
    if feast := re.fullmatch(rf"(?:(this|next|last|previous) )?({'|'.join(_EASTER)})(?: (\d{{4}}))?", bare):
        return _easter(_EASTER[feast[2]], feast[1], feast[3], today)
    if counted := _counted(text, today, locale):
        return counted
    if (named := re.search(rf"{WEEKDAY}\b\.?", bare)) and not re.match(
        r"(?:easter|first|second|third|fourth|last|\d\w\w) ", bare
    ):
        rest = re.sub(r"^(?:this|next|coming) $", "", bare[: named.start()]) + bare[named.end() :]
        number = rest.strip().removeprefix("the ")
        days = Days(day=int(number)) if number.isdecimal() and 12 < int(number) < 32 else read_days(rest, today, locale)
        if days:
            dated = _on_weekday(days, weekday_of(named[0]), today)
            return (
                None if dated and dated.is_doubtful and OFFSET.fullmatch(rest.strip(" ").removesuffix(" on")) else dated
            )
    bare = re.sub(r"^all (?=week|month|year)", "this ", re.sub(r"new year'?s?$", "new year's day", bare))
    days = _recognized(bare, today) or _recognized(re.sub(r"^(?:this (?:coming )?|coming )", "", bare), today)
    if days and days.month and re.match(r"this (?!coming)", bare):
        # "This March 1", said on the 4th, has just gone by.
        recent = tuple(run for run in days.around(today) if timedelta(0) < today - run[0] < _SEASON / 3)
        return Days(recent) if recent else days
    return days


def _one(day: date) -> Days:
    return Days(((day, day),))


def _day_of_month(words: str) -> int | None:
    """That of "23rd" or "twenty third"."""
    digits = re.fullmatch(r"(\d\d?)(?:st|nd|rd|th)", words)
    day = int(digits[1]) if digits else numerals_of("en-US").ordinal(phrase_key(words))
    return day if day and day < 32 else None


def _around(day: date, stretch: str) -> Run:
    """The week or the weekend of a day. A Monday's weekend is the one before it."""
    monday = day - timedelta(day.weekday() or 7 * (stretch == "weekend"))
    return min(day, monday + timedelta(5 * (stretch == "weekend"))), max(day, monday + timedelta(6))


def _weekday(weekday: int, which: str, today: date) -> Days:
    """ "Next Friday" is that of next week, though some mean the one to come. Likewise "last Monday"."""
    ahead = today + timedelta((weekday - today.weekday() - 1) % 7 + 1)
    behind = today - timedelta((today.weekday() - weekday - 1) % 7 + 1)
    this_week = today + timedelta(weekday - today.weekday())
    if which in ("", "this"):
        return Days(weekday=weekday)
    if which in ("coming", "upcoming", "past"):
        return replace(_one(behind if which == "past" else ahead), weekday=weekday)
    day, nearest = (
        (this_week + timedelta(7), ahead) if which in ("next", "following") else (this_week - timedelta(7), behind)
    )
    return replace(_one(day), weekday=weekday, others=(nearest,) if nearest != day else ())


def _season(month: int, which: str | None, today: date, locale: str) -> Days:
    month = (month + 5) % 12 + 1 if conventions(locale).territory in _SOUTHERN else month
    starts = [date(today.year + step, month, 1) for step in range(-2, 3)]
    runs = [(first, first + calendar_step([(3, "month")]) - timedelta(1)) for first in starts]
    if which == "next":
        runs = [run for run in runs if run[0] > today][:1]
    elif which == "last":
        runs = [run for run in runs if run[1] < today][-1:]
    return Days(tuple(runs), is_period=True)


def _easter(after: int, which: str | None, year: str | None, today: date) -> Days:
    """Recognizers-Text lacks the feasts that move with Easter."""
    from dateutil.easter import easter

    dates = [
        easter(each) + timedelta(after) for each in ([int(year)] if year else range(today.year - 1, today.year + 2))
    ]
    if which in ("last", "previous"):
        dates = [day for day in dates if day < today][-1:] or dates
    return Days(tuple((day, day) for day in dates))


def _counted(text: str, today: date, locale: str) -> Days | None:
    """Days counted from today or from another date."""
    lengths, sign = stretch_of(text.removeprefix("in "), locale)
    if lengths and is_whole_days(lengths) and (step := calendar_step(lengths)):
        ends = today, today + step * sign
        return Days(((min(ends), max(ends)),), is_period=True)
    lengths, sign, said = offset_of(text, locale)
    if not lengths or not is_whole_days(lengths) or not (step := calendar_step(lengths)):
        return None
    base = _one(today) if said == "now" else read_days(said, today, locale)
    if not base or base.is_period:
        return None
    runs = base.around(today)
    if base.weekday is not None:  # "A week from Monday" counts from the Monday to come.
        runs = [run for run in runs if run[0] >= today][:1] or runs
    return Days(tuple((first + step * sign,) * 2 for first, _ in runs))


def _on_weekday(days: Days, weekday: int, today: date) -> Days | None:
    """ "Tuesday the 13th", "Friday, May 8" or "Monday of next week"."""
    if days.is_period:
        dates = [
            first + timedelta((weekday - first.weekday()) % 7)
            for first, last in days.runs
            if last - first < timedelta(7)
        ]
        runs = tuple((day, day) for day, (_, last) in zip(dates, days.runs, strict=False) if day <= last)
        return Days(runs, weekday) if runs else None
    if days.day is None and not days.runs:
        return None
    if days.day and not days.month:
        return replace(days, weekday=weekday)
    near = [run for run in days.around(today) if len(days.runs) == 1 or -_SEASON <= run[0] - today <= _YEAR]
    fitting = tuple(run for run in near if run[0].weekday() == weekday)
    return Days(fitting, weekday) if fitting else replace(days, is_doubtful=True)


def _recognized(text: str, today: date) -> Days | None:
    if (said := re.fullmatch(rf"(.+?) (?:(?:day )?of )?({'|'.join(MONTHS)})(?: (?:of )?(\d{{4}}))?", text)) and (
        nth := _day_of_month(said[1])
    ):
        text = (
            f"{said[2]} {nth} {said[3] or ''}".strip()
        )  # The library misses some ordinals, and takes others for holidays.
    if text == "day" or _NO_DATE.search(text):
        return None
    readings = recognize_date(f"the {text}" if text in ("week", "month", "year") else text, today)
    if not readings or any(each.get("Mod") not in (None, "start", "mid", "end") for each in readings):
        return None
    kind, timex = readings[0]["type"], readings[0]["timex"]
    if kind == "date" and (fields := re.fullmatch(r"XXXX-(\d\d)-(\d\d)", timex)):
        month, day = map(int, fields.groups())
        return Days(month=month, day=day) if 0 < month < 13 and 0 < day <= monthrange(2000, month)[1] else None
    if kind == "daterange" and not readings[0].get("Mod") and (fields := re.fullmatch(r"XXXX-(\d\d)", timex)):
        month, years = int(fields[1]), range(today.year - 1, today.year + 2)
        return Days(tuple((date(y, month, 1), date(y, month, monthrange(y, month)[1])) for y in years), is_period=True)
    if kind == "date" and all(each.get("value", "")[:1].isdecimal() for each in readings):
        return Days(tuple((date.fromisoformat(each["value"]),) * 2 for each in readings))
    # Its ranges between two dates can end before they start, so those are read one end at a time.
    if (
        kind == "daterange"
        and all({"start", "end"} <= each.keys() for each in readings)
        and (timex[0] != "(" or "rest" in text)
    ):
        after = timedelta(timex[0] != "(")
        runs = tuple((date.fromisoformat(each["start"]), date.fromisoformat(each["end"]) - after) for each in readings)
        return Days(runs, is_period=True) if all(first <= last for first, last in runs) else None
    return None
