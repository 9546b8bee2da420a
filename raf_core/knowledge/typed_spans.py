"""Where an utterance seems to hold a number, a duration, or a date or time, in digits or in English words.

This only points a model at likely spans, in microseconds. Their meaning is left to the libraries in ``typed_values``.
"""

from __future__ import annotations

import re
from functools import cache

GUESS = 0.5
"""The strength of a span that is as often something else, such as a bare number after "at"."""

PREPOSITIONS = ("at", "on", "for", "by", "until", "till", "from", "to", "around", "before", "after", "in", "of")

# In these patterns "~" stands for any run of whitespace.
_UNIT = "one|two|three|four|five|six|seven|eight|nine"
_TEEN = "ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
_TENS = "(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
_HYPHEN = r"(?:\s*-\s*|~)"
_SMALL = rf"(?:{_TENS}(?:{_HYPHEN}(?:{_UNIT})\b)?|{_TEEN}|{_UNIT}|zero|n[ao]ught)\b"
_SCALE = r"(?:hundred|thousand|[mb]illion|trillion|dozen|lakh|crore)s?\b"
_DIGITS = r"(?:\d{1,3}(?:\s\d{3}){1,4}(?![\d:])|\d+(?:[.,/]\d+){0,6})(?:[e^][+-]?\d+)?"
_WHOLE = (
    rf"(?:{_DIGITS}|{_SMALL}|(?:half~)?a(?=~{_SCALE}))(?:{_HYPHEN}{_SCALE}(?:~(?:and~)?(?:{_SMALL}|\d+(?=~{_SCALE})))?)*"
    rf"(?:~point(?:~(?:{_SMALL}|oh\b|\d+))+)?"
)
_NTH = (
    r"third|(?:four|fif|six|seven|eigh|nin|ten|eleven|twelf|(?:thir|four|fif|six|seven|eigh|nine)teen"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)tie)th"
)
_PART = rf"(?:half|halves|(?:quarter|(?:{_TENS}{_HYPHEN})?(?:{_NTH})|(?:hundred|thousand|[mb]illion|trillion)th)s?)\b"
_HALF = r"(?:~and~(?:a~)?(?:half|quarter)\b)"
_NUMBER = (
    rf"(?:(?:{_WHOLE}(?:\s?[¼-¾⅐-⅞]|(?:~and~(?:an?|{_SMALL}))?{_HYPHEN}{_PART}|~(?:over|out~of)~{_WHOLE})?"
    rf"|an?~{_PART})(?:~{_SCALE})?|[¼-¾⅐-⅞]|a~couple\b)"
)
_PERIOD = r"(?:(?:sec(?:ond)?|min(?:ute)?|hour|hr|day|night|week|fortnight|month|year)s?\b|(?<=\d)[hmsdw](?![a-z]))"
_LENGTH = (
    rf"(?:(?:{_WHOLE}{_HALF}?|a~couple)(?:~of|~more)?|half(?:~an?)?|(?:a~|three~)?quarters?(?:~of~an)?"
    rf"|an?(?:~few|~half)?){_HYPHEN}?{_PERIOD}"
)
_DURATION = rf"{_LENGTH}(?:(?:,?~and~|,?\s*){_LENGTH}){{0,4}}{_HALF}?"
_ORDINAL = rf"(?:\d\d?(?:st|nd|rd|th)|(?:(?:twen|thir)ty{_HYPHEN})?(?:first|second|{_NTH}))\b"
_MONTH = (
    r"(?:january|february|march|april|may|june|july|august|september|october|november|december"
    r"|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\b"
)
_WEEKDAY = r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)days?|mon|tues?|weds?|thu|thurs?|fri|weekends?|weekdays?)\b"
_DAYTIME = r"(?:morning|afternoon|evening|night)s?\b"
_HOLIDAY = (
    r"(?:christmas|xmas|easter|thanksgiving|halloween|(?:black|good)~friday|new~year(?:['’]?s)?)(?:~(?:eve|day))?\b"
    r"|(?:valentine|mother|father|independence|labou?r|memorial|boxing)(?:['’]?s)?~day\b"
)
_HOUR = rf"(?:\d\d?(?!\d)|(?:{_UNIT}|ten|eleven|twelve)\b)"
_CLOCK = rf"{_HOUR}(?:[:.]\d\d(?::\d\d)?|~(?:oh~(?:{_UNIT})\b|(?={_TENS}|{_TEEN}){_SMALL}))?"
_MERIDIEM = r"(?:\.?\s*(?:[ap]\.m\b\.?|[ap]\s?m\b|o['’\s]?clock\b)|(?<=:\d\d)[ap]\b)"
_YEAR = r"(?:(?:\s*,\s*|~(?:of~)?)(?:19|20)\d\d\b)"
_MOMENT = "|".join(
    [
        rf"(?:in|within)~{_DURATION}|{_DURATION}~(?:ago|later|from|after|before)\b",
        rf"(?:(?:half|(?:a~)?quarter|{_SMALL}|\d\d?)~(?:past|after)|(?:a~)?quarter~to)~{_HOUR}{_MERIDIEM}?",
        rf"(?:{_CLOCK}|\d{{3,4}}){_MERIDIEM}|{_CLOCK}(?=~(?:in~the~{_DAYTIME}|at~night|tonight|tomorrow))",
        r"\d\d?:\d\d(?::\d\d)?|\d{1,4}[-/.](?:\d\d?|[a-z]{3})[-/.]\d{1,4}|\d\d?/\d\d?",
        rf"{_MONTH}[-.,]?\s*(?:the~)?(?:{_ORDINAL}|\d\d?(?![\d:])){_YEAR}?",
        rf"(?:the~)?(?:{_ORDINAL}|\d\d?){_HYPHEN}(?:(?:day~)?of~)?{_MONTH}{_YEAR}?",
        r"(?:the~)?(?:(?:this|next|last|every|coming|following|previous|past)~)+"
        rf"(?:{_WEEKDAY}|{_DAYTIME}|{_MONTH}|{_HOLIDAY}|(?:day|week|month|year)\b|(?=\d))",
        rf"(?:{_HOLIDAY}){_YEAR}?|{_WEEKDAY}(?:~(?:the~)?{_ORDINAL}(?!~(?:of~)?{_MONTH}))?",
        rf"(?:in~the~|early~|late~)?{_DAYTIME}|(?:the~)?(?:day~(?:after|before)|end~of(?:~(?:the~)?day)?)\b",
        r"(?:today|tomorrow|tonight|yesterday|(?:right~)?now|noon|midday|midnight)\b",
    ]
)
_START = r"(?:(?<![a-z\d])|(?<=\d)(?=[a-z]))"
_SOURCES = {
    "number": rf"(?:(?<![\w-])-|\b(?:minus|negative)~)?(?:(?<!\d)(?=\d)|(?<![a-z])){_NUMBER}",
    "duration": _START + _DURATION,
    "moment": rf"{_START}(?:{_MOMENT})",
    "bare hour": rf"\b(?:at|for|by|until|till|around)~(?P<span>{_CLOCK})(?!{_HYPHEN}?{_PERIOD}|[.,]?\d)",
    "bare date": rf"\b(?:on|in|for|by|until)~(?P<span>the~{_ORDINAL}|{_MONTH})",
    "joint": r"[\s,]*(?:(?:at|on|of|by|around|for)~)?",
    "preposition": r"\b(?:at|on|for|by|until|till|around)~\Z",
}


@cache
def _compiled(name: str) -> re.Pattern[str]:
    return re.compile(_SOURCES[name].replace("~", r"\s+"), re.IGNORECASE)


def widened(text: str, start: int, end: int, slot_type: str) -> tuple[int, int]:
    """The span, together with the rest of any expression of the type that it holds only a part of."""
    for first, last, strength in typed_spans(text, slot_type):
        if strength == 1 and first < end and start < last:
            start, end = min(start, first), max(end, last)
    return start, end


def follows_a_preposition(text: str, start: int) -> bool:
    return bool(_compiled("preposition").search(text, max(0, start - 8), start))


def typed_spans(text: str, slot_type: str) -> list[tuple[int, int, float]]:
    """(start, end, strength) for each likely span of a type, without the preposition before it."""
    if slot_type == "datetime":
        return _datetimes(text)
    return [(*match.span(), 1.0) for match in _compiled(slot_type).finditer(text)]


def _datetimes(text: str) -> list[tuple[int, int, float]]:
    """Runs of pieces such as "next friday", "at", "7 pm"."""
    sure = [
        (match.start(), match.start() + len(match[0].rstrip()), 1.0) for match in _compiled("moment").finditer(text)
    ]
    guesses = [
        (*match.span("span"), GUESS) for name in ("bare hour", "bare date") for match in _compiled(name).finditer(text)
    ]
    runs: list[tuple[int, int, float]] = []
    for start, end, strength in sorted([*sure, *guesses], key=lambda span: (span[0], -span[1])):
        gap = text[runs[-1][1] : start] if runs else ""
        # "tomorrow for two" is not a time.
        if runs and _compiled("joint").fullmatch(gap) and (strength == 1 or "for" not in gap.lower()):
            runs[-1] = (runs[-1][0], max(end, runs[-1][1]), max(strength, runs[-1][2]))
        elif runs and end <= runs[-1][1]:
            continue
        else:
            runs.append((start, end, strength))
    return runs
