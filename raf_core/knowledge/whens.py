"""A day and a time of day put together, and the choice among their readings. Times here are those of a wall clock."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from raf_core.knowledge.clocks import find_clocks
from raf_core.knowledge.days import Days, calendar_step, is_whole_days, offset_of, read_days, stretch_of
from raf_core.knowledge.typed_values import SECONDS

# The hours that Recognizers-Text gives the parts of a day.
_PARTS = {"morning": (8, 12), "afternoon": (12, 16), "evening": (16, 20), "night": (20, 24)}
_PART = re.compile(
    r"(?:\b(?:in|at|of|during) )?(?:\bthe )?(?:\b(?P<edge>early|late|later) (?:in the )?)?"
    r"\b(?:(?P<which>this|last) |(?P<to>to)|over)?(?P<part>morning|afternoon|evening|night)\b"
)
_NOW = re.compile(r"(?:right |just )?now|right away|immediately|currently|(?:the|this) (?:moment|time)|present")
_LAST_SECOND = timedelta(days=1, seconds=-1)
_DAWN = 5  # Until this hour, "tonight" may be the night that began yesterday.
_EVENING = 18  # Until this hour, "at 12" is noon.
_EITHER_HALF = range(6, 10)
_LONGEST_UNDATED = timedelta(335)  # "May 14 to May 10" is a slip, not a year less four days.


class Time(NamedTuple):
    """A date or a moment, as both ``first`` and ``last``, or a period."""

    first: date
    last: date
    is_period: bool = False

    @property
    def start(self) -> datetime:
        return self.first if isinstance(self.first, datetime) else datetime.combine(self.first, time())

    @property
    def end(self) -> datetime:
        return self.last if isinstance(self.last, datetime) else datetime.combine(self.last, time()) + _LAST_SECOND


@dataclass(frozen=True)
class When:
    """What words say of a time: ``days``, ``clocks`` (likeliest first) or a ``part`` of the day, or all ``exactly``.

    ``number`` is a bare number, which beside another date is a day of the month.
    """

    days: Days | None = None
    clocks: tuple[timedelta, ...] = ()
    part: tuple[timedelta, timedelta] | None = None
    exactly: Time | None = None
    number: int | None = None

    @property
    def is_toss_up(self) -> bool:
        """Whether its hour is one, such as 7, at which people do as much in the morning as in the evening."""
        return len(self.clocks) == 2 and self.clocks[0].seconds // 3600 % 12 in _EITHER_HALF

    def around(self, anchor: datetime) -> list[Time]:
        """The readings on both sides of a moment, in order."""
        if self.exactly:
            return [self.exactly]
        runs = (
            self.days.around(anchor.date())
            if self.days
            else [(anchor.date() + timedelta(n),) * 2 for n in range(-2, 2)]
        )
        starts = [datetime.combine(first, time()) for first, _ in runs]
        if self.clocks:
            return sorted(Time(start + clock, start + clock) for start in starts for clock in self.clocks)
        if self.part:
            return [Time(start + self.part[0], start + self.part[1], True) for start in starts]
        return [Time(first, last, self.days.is_period) for first, last in runs] if self.days else []

    def likeliest(self, now: datetime, *, past: bool) -> list[Time]:
        """One reading for each way to understand the words, likeliest first."""
        ways = [replace(self, clocks=(clock,)) for clock in self.clocks] or [self]
        times = [nearest(readings, now, past=past) for way in ways if (readings := way.around(now))]
        if self.days:
            times.sort(key=lambda each: is_amiss(each, now, past=past))
            days = self.days.others
            if not self.days.runs and not self.days.day and times[0].start.date() == now.date():
                days = (now.date() + timedelta(-7 if past else 7),)  # "Wednesday", said on a Wednesday
            others = [replace(ways[0], days=Days(((day, day),))) for day in days]
            return times + [each for other in others for each in other.around(now)]
        if self.part and self.part[1] <= timedelta(hours=12) and not past and times[0].start <= now:
            # In the morning, people call it "this morning".
            return [Time(times[0].start + timedelta(1), times[0].end + timedelta(1), True), *times]
        is_noon = len(self.clocks) == 2 and self.clocks[0] // timedelta(hours=1) == 12 and now.hour < _EVENING
        return times if is_noon else sorted(dict.fromkeys(times), key=lambda each: abs(each.start - now))


def is_amiss(reading: Time, now: datetime, *, past: bool) -> bool:
    """Whether a reading lies wholly on the other side of now."""
    if past:
        return reading.start > now
    return reading.end <= now if reading.is_period else reading.end < now.replace(second=0, microsecond=0)


def nearest(readings: Sequence[Time], now: datetime, *, past: bool) -> Time:
    """The first reading that has not passed, or with ``past`` the last that has begun; else the nearest."""
    ordered = list(reversed(readings)) if past else list(readings)
    return next((each for each in ordered if not is_amiss(each, now, past=past)), ordered[-1])


def as_days(when: When, other: When) -> When:
    """The 7 of "June 3 to 7" is a day, and that of "3 pm to 7" an hour."""
    is_dated = other.days and not other.clocks and not other.part and (other.days.day or other.days.weekday is None)
    return When(Days(day=when.number)) if when.number and is_dated else when


def in_order(first: When, second: When, now: datetime, *, past: bool) -> list[tuple[Time, Time]]:
    """Readings of a start and an end, likeliest first. Each takes what it lacks from the other, by lying next to it."""
    first, second = as_days(first, second), as_days(second, first)
    may_be_one_day = all(each.days and (each.days.runs or each.days.month) for each in (first, second))

    def precedes(start: Time, end: Time) -> bool:
        is_one_day = start == end and not isinstance(start.first, datetime)
        return may_be_one_day if is_one_day else start.start < end.end

    def before(end: Time) -> list[Time]:
        return [start for start in first.around(end.start) if precedes(start, end)][-1:]

    # "Monday to March 20" starts on the Monday to come, but "the 10th to the 14th of May" starts in May.
    by_weekday = first.days and first.days.weekday is not None and not first.days.day
    stands_alone = (by_weekday and second.days and second.days.weekday is None) or not (first.days or second.clocks)
    pairs = set()
    for start in [*first.around(now), *(start for end in second.around(now) for start in before(end))]:
        for end in [end for end in second.around(start.start) if precedes(start, end)][:1]:
            pair = start if stands_alone else before(end)[0], end
            if not (second.days and second.days.month and end.start - pair[0].start > _LONGEST_UNDATED):
                pairs.add(pair)
    if past:
        pairs = {pair for pair in pairs if pair[1].start <= now} or pairs
    chosen = []
    for clock in first.clocks or (None,):
        ends = {start: end for start, end in sorted(pairs, key=lambda pair: pair[0].start) if _is_at(start, clock)}
        if ends:
            chosen.append((start := nearest(list(ends), now, past=past), ends[start]))
    chosen.sort(key=lambda pair: is_amiss(pair[0], now, past=past))
    # "March 3 to March 5", said on the 4th, is more likely under way than a year off.
    has_month = any(each.days and each.days.month for each in (first, second))
    under_way = [pair for pair in pairs if has_month and not stands_alone and pair[0].start < now < pair[1].end]
    return list(dict.fromkeys([*under_way[:1], *chosen]))


def _is_at(reading: Time, clock: timedelta | None) -> bool:
    return clock is None or (reading.start - clock).time() == time()


def later(now: datetime, lengths: Sequence[tuple[float, str]], sign: int = 1) -> datetime | None:
    """The wall clock after so long. Hours are real ones, even across a change of clocks; days keep the hour."""
    by_clock = [length for length in lengths if not is_whole_days([length])]
    if (step := calendar_step([length for length in lengths if length not in by_clock])) is None:
        return None
    seconds = sign * round(sum(count * SECONDS[unit] for count, unit in by_clock))
    return (
        ((now + step * sign).astimezone(UTC) + timedelta(seconds=seconds)).astimezone(now.tzinfo).replace(tzinfo=None)
    )


def read_when(text: str, now: datetime, locale: str) -> When | None:
    """English words for one time. A naive ``now`` is in the machine's zone."""
    text = " ".join(text.split())
    bare = re.sub(r"^(?:(?:at|around|about|on|in(?= the)) )+", "", text)
    if exact := _from_now(bare, now, locale):
        return When(exactly=exact)
    lengths, sign, base = offset_of(bare, locale)
    if lengths and not is_whole_days(lengths):
        when, step = read_when(base, now, locale), timedelta(seconds=sum(n * SECONDS[unit] for n, unit in lengths))
        return (
            replace(when, clocks=tuple(clock + sign * step for clock in when.clocks), number=None)
            if when and when.clocks
            else None
        )
    if own := re.fullmatch(r"(?:the )?(?:eod|end of(?: the day)?(?P<end>.*))|this time (?P<same>.+)", bare):
        days = read_days(own["end"] or own["same"] or "today", now.date(), locale)
        if days and not days.is_period:
            return When(days, (timedelta(hours=now.hour, minutes=now.minute) if own["same"] else _LAST_SECOND,))
    return _day_and_clock(text, now, locale)


def _from_now(text: str, now: datetime, locale: str) -> Time | None:
    wall = now.replace(tzinfo=None)
    if _NOW.fullmatch(text):
        return Time(wall, wall)
    if re.fullmatch(r"later (?:on )?today|(?:the )?(?:rest|remainder) of (?:the day|today)", text):
        return Time(wall, datetime.combine(wall, time()) + _LAST_SECOND, True)
    lengths, sign, base = offset_of(text, locale)
    if lengths and base == "now" and not is_whole_days(lengths) and (moment := later(now, lengths, sign)):
        return Time(moment, moment)
    lengths, sign = stretch_of(text, locale)
    if lengths and not is_whole_days(lengths) and (moment := later(now, lengths, sign)):
        return Time(min(wall, moment), max(wall, moment), True)
    return None


def _day_and_clock(text: str, now: datetime, locale: str) -> When | None:
    today, part, hours, implied = now.date(), "", None, None
    if said := _PART.search(text):
        part, text = said["part"], f"{text[: said.start()]} {text[said.end() :]}"
        start, end = (timedelta(hours=hour) for hour in _PARTS[part])
        middle, end = (start + end) / 2, min(end, _LAST_SECOND)
        hours = (start, end) if not said["edge"] else (start, middle) if said["edge"] == "early" else (middle, end)
        if said["which"] or said["to"]:
            back = (1,) if said["which"] == "last" else (1, 0) if part == "night" and now.hour < _DAWN else (0,)
            implied = Days(tuple((today - timedelta(days),) * 2 for days in back))
        if (again := _PART.search(text)) and again["part"] == part:  # "Tomorrow morning at 7 in the morning"
            text = text.replace(again[0], " ")

    def dated(rest: str, when: When) -> When | None:
        if re.fullmatch(r"(?: |\b(?:at|on|for|around|about|sharp|exactly|later)\b)*", rest):
            return replace(when, days=implied)
        days = read_days(re.sub(r"^ *(?:later|at) |\b(?:at|sharp) *$", "", rest), today, locale)
        if not days or (days.is_period and (when.clocks or when.part)):
            return None
        return None if implied and implied.runs[-1] not in days.around(today) else replace(when, days=implied or days)

    clocks = list(find_clocks(text))
    for clock in (clock for clock in clocks if clock.is_marked):
        if when := dated(clock.rest, When(clocks=clock.readings(part))):
            return when if when.clocks else None
    number = re.fullmatch(r"(?:the )?(\d\d?)", text.strip()) if not part else None
    is_year = re.fullmatch(r"(?:in )?(?:19[7-9]|20[0-5])\d", text.strip())
    is_clock = not is_year and any(not clock.rest.strip() for clock in clocks)
    if not number and not is_clock and (when := dated(text, When(part=hours))):
        return when if when.days or when.part else None
    day = int(number[1]) if number and 0 < int(number[1]) < 32 else None
    # Beside a date, digits may be its year or the end of a range instead.
    for clock in (
        clock for clock in clocks if not clock.is_marked and not re.search(r"(?<!\d)(?:19|20)\d\d$|\d ?- ?\d", text)
    ):
        if (when := dated(clock.rest, When(clocks=clock.readings(part), number=day))) and when.clocks:
            return when
    return When(number=day) if day else None
