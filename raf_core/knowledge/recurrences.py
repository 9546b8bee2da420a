"""Repeats, such as "every other Monday at 7", as the rules of RFC 5545."""

from __future__ import annotations

import re
from datetime import datetime, timedelta

from raf_core.knowledge.days import WEEKDAY, weekday_of
from raf_core.knowledge.typed_values import SECONDS, Reading, read_lengths
from raf_core.knowledge.whens import When, read_when

REPEATS = re.compile(
    rf"\b(?:every|each|everyday|(?:dai|night|hour|week|biweek|fortnight|month|year|annual)ly|once an?|weekdays|weekends"
    rf"|mornings|afternoons|evenings|{WEEKDAY}(?<=day)(?:s| nights))\b"
)
_CODES = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
_FREQUENCIES = {unit: f"{unit}ly".upper().replace("DAY", "DAI") for unit in SECONDS}
_ADVERBS = {"daily": "day", "everyday": "day", "nightly": "night", "annually": "year"}
_PLACES = {"first": 1, "1st": 1, "second": 2, "2nd": 2, "third": 3, "3rd": 3, "fourth": 4, "4th": 4, "last": -1}
_INTERVAL = re.compile(
    r"(?:\bof )?\b(?:every|each|once an?) (?:single )?"
    r"((?:[\w.]+ ){0,3}?(?:sec(?:ond)?|min(?:ute)?|hour|day|week|fortnight|month|year)s?)\b"
)
_DAYS = re.compile(
    rf"(?P<first>{WEEKDAY})s?(?:(?: ?- ?| (?:to|through|thru|till|until) )(?P<last>{WEEKDAY})s?)?\b"
    r"|\bweek ?(?P<kind>day|end)s?\b"
)


def read_recurrence(text: str, now: datetime, locale: str) -> Reading | None:
    """English words that ``REPEATS`` has found. The rule says only what they say, so it has no start."""
    text = re.sub(r"\b(?:everyday|(?:dai|night|annual)ly)\b", lambda word: f"every {_ADVERBS[word[0]]}", text)
    text = re.sub(r"\b(hour|week|fortnight|month|year)ly\b", r"every \1", text)
    text = re.sub(r"\b(morning|afternoon|evening|night)s\b", r"\1", text)
    text = re.sub(r"\bevery half(?: an)? hour", "every 30 minutes", text).replace("week day", "weekday")
    rule: dict[str, object] = {}
    if placed := re.search(rf"\b({'|'.join(_PLACES)}) ({WEEKDAY}|day) (?:of|in) (?:the|every|each) month\b", text):
        place, text = _PLACES[placed[1]], text.replace(placed[0], " ")
        field = {"BYMONTHDAY": place} if placed[2] == "day" else {"BYDAY": f"{place}{_CODES[weekday_of(placed[2])]}"}
        rule = {"FREQ": "MONTHLY", **field}
    elif interval := _INTERVAL.search(text):
        lengths = read_lengths(re.sub(r"^(?=\w+$)", "1 ", re.sub(r"^(?:other|second) ", "2 ", interval[1])), locale)
        if len(lengths) != 1 or lengths[0][0] % 1 or lengths[0][0] < 1:
            return None
        rule, text = (
            {"FREQ": _FREQUENCIES[lengths[0][1]], "INTERVAL": int(lengths[0][0])},
            text.replace(interval[0], " "),
        )
    elif re.search(r"\bevery (?:other|second) ", text):
        rule, text = {"INTERVAL": 2}, re.sub(r"\bevery (?:other|second) ", " ", text)
    text, *until = (
        re.split(r"\b(?:until|till|through) (?!\w+days? *$)|\buntil ", text, maxsplit=1)
        if not _spans_days(text)
        else [text]
    )
    weekdays = sorted({day for said in _DAYS.finditer(text) for day in _weekdays(said)})
    rest = re.sub(r"\b(?:every|each|and|on|of|the(?= *$))\b", " ", _DAYS.sub(" ", text)).strip()
    when = read_when(rest, now, locale) if rest.removeprefix("the").strip() else When()
    end = read_when(until[0], now, locale) if until else None
    if not when or when.exactly or (until and not (end and end.days)) or (when.number and not when.clocks):
        return None
    wall = now.replace(tzinfo=None)
    if when.days and when.days.is_period and when.days.runs[0][0] <= now.date() <= when.days.runs[0][1] and not end:
        when, end = When(), when  # "Every day this week"
    if when.days:
        if not when.days.day or weekdays or "BYDAY" in rule:
            return None
        rule = {
            "FREQ": "YEARLY" if when.days.month else "MONTHLY",
            **rule,
            "BYMONTH": when.days.month,
            "BYMONTHDAY": when.days.day,
        }
    if weekdays and rule.get("FREQ") == "DAILY" and rule["INTERVAL"] == 1:
        del rule["FREQ"]
    # "Every two" lacks its unit, and is no time of day.
    is_a_time = not when.number and (len(when.clocks) == 1 or (when.clocks and " " in rest))
    if not (rule.get("FREQ") or weekdays or when.part or is_a_time):
        return None
    if rule.get("FREQ") in ("SECONDLY", "MINUTELY", "HOURLY") and (when.clocks or when.part):
        return None
    rule = {"FREQ": "WEEKLY" if weekdays else "DAILY", **rule}
    last = end.likeliest(wall, past=False)[0].end if end else None
    rules = [_written(rule, weekdays, clock, last) for clock in when.clocks or (None,)]
    # "Every morning" names no hour, and "every day at 7" could be either.
    return Reading(rrule=rules[0], alternatives=tuple(rules[1:]), is_ambiguous=bool(when.part) or when.is_toss_up)


def _spans_days(text: str) -> bool:
    return any(said["last"] for said in _DAYS.finditer(text))


def _weekdays(said: re.Match[str]) -> list[int]:
    if said["kind"]:
        return [5, 6] if said["kind"] == "end" else [0, 1, 2, 3, 4]
    first = weekday_of(said["first"])
    return [(first + step) % 7 for step in range((weekday_of(said["last"] or said["first"]) - first) % 7 + 1)]


def _written(rule: dict[str, object], weekdays: list[int], clock: timedelta | None, last: datetime | None) -> str:
    fields = {name: value for name, value in rule.items() if (name, value) != ("INTERVAL", 1)}
    if weekdays:
        fields["BYDAY"] = ",".join(_CODES[(day + (clock.days if clock else 0)) % 7] for day in weekdays)
    if clock is not None:
        fields |= {"BYHOUR": clock.seconds // 3600, "BYMINUTE": clock.seconds // 60 % 60}
    fields["UNTIL"] = last and last.strftime("%Y%m%dT%H%M%S")
    return ";".join(f"{name}={value}" for name, value in fields.items() if value is not None)
