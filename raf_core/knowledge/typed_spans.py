"""Where an utterance seems to hold words of a type. Another language is searched in its English gloss.

This only points a model at likely spans, in microseconds. Their meaning is left to ``typed_values`` and ``dates``.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from functools import cache, lru_cache
from itertools import pairwise

from raf_core.data.bank import DEFAULT_LOCALE
from raf_core.data.locales import language_of
from raf_core.data.words import WordCutter
from raf_core.knowledge.glossary import in_english
from raf_core.knowledge.lexicon import word_lists
from raf_core.knowledge.units import CENT, PENNY, currencies_of, unit_key

GUESS = 0.5
"""The strength of a span that is as often something else, such as a bare number after "at"."""

PREPOSITIONS = ("at", "on", "for", "by", "until", "till", "from", "to", "around", "before", "after", "in", "of")

# In these patterns "~" stands for any run of whitespace.
_UNIT = "one|two|three|four|five|six|seven|eight|nine"
_TEEN = "ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
_TENS = "(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
_HYPHEN = r"(?:\s*-\s*|~)"
_SMALL = rf"(?:{_TENS}(?:{_HYPHEN}(?:{_UNIT})\b)?|{_TEEN}|{_UNIT}|zero|n[ao]ught)\b"
_SCALE = r"(?:(?:hundred|thousand|[mb]illion|trillion|dozen|lakh|crore)s?|grand)\b"
_DIGITS = r"(?:\d{1,3}(?:\s\d{3}){1,4}(?![\d:])|(?:(?<![\w.])\.)?\d+(?:[.,/]\d+){0,6})(?:[e^][+-]?\d+|(?:k|bn)\b)?"
_WHOLE = (
    rf"(?:{_DIGITS}|{_SMALL}|(?:half~)?a(?=~{_SCALE}))(?:{_HYPHEN}{_SCALE}(?:~(?:and~)?(?:{_SMALL}|\d+(?=~{_SCALE})|(?<=and\s)\d\d?\b))?)*"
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
    rf"|an?~{_PART})(?:~{_SCALE})?|[¼-¾⅐-⅞]|a~couple\b)(?:(?:\s?°[cf]?|~degrees?)?~below(?:~zero\b|\b(?!~\w)))?"
)
_PERIOD = r"(?:(?:sec(?:ond)?|min(?:ute)?|hour|hr|day|night|week|fortnight|month|year)s?\b|(?<=\d)[hmsdw](?![a-z]))"
_LENGTH = (
    rf"(?:(?:{_WHOLE}{_HALF}?|a~couple)(?:~of|~more)?|half(?:~an?)?|(?:a~|three~)?quarters?(?:~of~an)?"
    rf"|an?(?:~few|~half)?){_HYPHEN}?{_PERIOD}"
)
_DURATION = rf"{_LENGTH}(?:(?:,?~and~|,?\s*){_LENGTH}){{0,4}}{_HALF}?"
_MINUTES_OVER = rf"(?:(?:(?<=hour)|(?<=hours))~(?:and~)?(?:\d\d?\b|{_SMALL})(?!~?[\w:%]))?"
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
_CLOCK = (
    rf"(?:{_HOUR}|(?:{_TEEN})(?=~(?:{_TENS}|fifteen|oh~)))"
    rf"(?:[:.]\d\d(?::\d\d)?|~(?:[0-5]\d(?![\d:])|oh~(?:{_UNIT})\b|(?={_TENS}|{_TEEN}){_SMALL}))?"
)
_MERIDIEM = r"(?:\.?\s*(?:[ap]\.m\b\.?|[ap]\s?m\b|o['’\"\s]?clock\b|hour\|clock)|(?<=:\d\d)[ap]\b)"
_YEAR = r"(?:(?:\s*,\s*|~(?:of~)?)(?:19|20)\d\d\b)"
_ZONE = (
    r"\b(?:(?:utc|gmt)(?:\s?[+-]\d\d?(?::?\d\d)?)?|[ecmp][sd]?t|[cew]es?t|[bijkhn]st|a[ecw][sd]t|nz[sd]t|msk|sgt|hkt"
    r"|(?:eastern|central|mountain|pacific)(?:~european)?(?:~standard|~daylight)?(?:~time)?)\b"
)
_REPEAT = (
    rf"(?:every|each)~(?:other~)?(?:(?:\d+~|{_SMALL}~)?{_PERIOD}|{_DAYTIME}"
    rf"|{_WEEKDAY}(?:(?:,|,?~and|~through|~to)~{_WEEKDAY})*)"
    r"|(?:everyday|(?:dai|night|hour|week|month|year)ly)\b"
)
_MOMENT = "|".join(
    [
        _REPEAT,
        rf"(?:the~)?(?:next|last|past)~{_DURATION}|(?:the~)?rest~of~(?:the~|this~)?(?:day|week|month|year)\b",
        rf"(?:in|within)~{_DURATION}|{_DURATION}~(?:ago|later|from|after|before)\b",
        rf"(?:(?:half|(?:a~)?quarter|{_SMALL}|\d\d?)~(?:past|after)|(?:(?:a~)?quarter|half|five|ten|twenty(?:~five)?)~to)~{_HOUR}{_MERIDIEM}?",
        rf"(?:{_CLOCK}|\d{{3,4}}){_MERIDIEM}|{_CLOCK}(?=~(?:in~the~{_DAYTIME}|at~night|(?:tonight|tomorrow)\b(?!~at\b)))",
        r"\d\d?:\d\d(?::\d\d)?|\d{1,4}[-/.](?:\d\d?|[a-z]{3})[-/.]\d{1,4}|\d\d?/\d\d?",
        rf"{_MONTH}[-.,]?\s*(?:the~)?(?:{_ORDINAL}|\d\d?(?![\d:])){_YEAR}?",
        rf"(?:the~)?(?:{_ORDINAL}|\d\d?\.?){_HYPHEN}(?:(?:day~)?of~)?{_MONTH}{_YEAR}?",
        rf"(?:the~)?{_ORDINAL}~of~(?:this|next|last|the)~month\b",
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
    "duration": _START + _DURATION + _MINUTES_OVER,
    "moment": rf"{_START}(?:{_MOMENT})",
    # A zone that no library knows, such as "Tokyo time", must still keep a time from being read as local.
    "zone": rf"\s*\(?(?:{_ZONE}|(?:in~)?(?-i:(?:[A-Z][a-z]+~){{1,2}}|[A-Z]{{2,3}}~)time\b)\)?",
    "bare start": rf"\b(?:from|between)~(?P<span>(?:the~)?{_ORDINAL}|{_CLOCK})"
    r"(?=\s*(?:[-–]|(?:to|until|till|and)\b))",
    "bare hour": rf"\b(?:at|for|by|until|till|around)~(?P<span>{_CLOCK})(?!{_HYPHEN}?{_PERIOD}|[.,]?\d)"
    # The 2 of "a table for 2 tomorrow at 7" is no hour.
    rf"(?!~(?:[a-z]+~){{0,2}}at~(?:{_HOUR}|noon))",
    "range": r"\b(?:from|between)~\Z",
    "link": r"\s*(?:[-–]|to|until|till|through|and)\s*",
    "bare date": rf"\b(?:on|in|for|by|until|to)~(?P<span>the~{_ORDINAL}|{_MONTH})",
    "pm": r"\s*p[. ]?m\b",
    "counted": r"~(?!this\b|thanks\b)[a-z]{2,}s\b",
    "joint": r"[\s,]*(?:(?:at|on|of|by|around|for)~)?",
    "clock": rf"{_DAYTIME}|\b(?:noon|midday|midnight|past|quarter|half)\b|\d:\d|{_MERIDIEM}|\A{_CLOCK}\Z",
    "article": rf"the~(?={_ORDINAL}~\w)",
    "preposition": r"\b(?:at|on|for|by|until|till|around)~\Z",
}


SPELLED = rf"\b{_SMALL}".replace(_HYPHEN, "[ -]")
"""A number below a hundred in English words, as a pattern for tidy text."""
ZONE = re.compile(_ZONE.replace("~", " "))
NUMBER_WORDS = re.compile(
    rf"(?:[\d.,/^+\- ]|(?<=\d)e(?=[-+\d])|(?<![a-z])(?>(?:{_TENS}|{_TEEN}|{_UNIT}|{_SCALE}|{_PART}"
    r"|zero|n[ao]ught|firsts?|second|an?|and"
    r"|point|oh|minus|negative|over|out|of|couple|pair|single|the|st|nd|rd|th)\b))++".replace("~", " ")
)
"""Matches a tidy text that has only the words of English numbers."""


@cache
def _compiled(name: str) -> re.Pattern[str]:
    return re.compile(_SOURCES[name].replace("~", r"\s+"), re.IGNORECASE)


def widened(text: str, start: int, end: int, slot_type: str, locale: str) -> tuple[int, int]:
    """The span, together with the rest of any expression of the type that it holds only a part of."""
    kinds = ("number", "money") if slot_type in ("number", "money") else (slot_type,)
    for first, last, strength in (span for kind in kinds for span in typed_spans(text, kind, locale)):
        if strength == 1 and first < end and start < last:
            start, end = min(start, first), max(end, last)
    zone = _compiled("zone").match(text, end) if slot_type == "datetime" and language_of(locale) == "en" else None
    return start, zone.end() if zone else end


def range_spans(text: str, locale: str) -> list[tuple[int, int]]:
    """Pairs of times such as "from 3 to 5 pm", which one slot may hold whole."""
    glossed = in_english(text, locale)
    return [
        glossed.origin(opening.start(), second[1])
        for first, second in pairwise(_datetimes(glossed.text))
        if _compiled("link").fullmatch(glossed.text, first[1], second[0])
        and (opening := _compiled("range").search(glossed.text, max(0, first[0] - 10), first[0]))
    ]


def part_spans(text: str, part: str, locale: str) -> list[tuple[int, int, float]]:
    """As ``typed_spans``, for only the days or only the times of day."""
    glossed = in_english(text, locale)
    spans = _datetimes(glossed.text, part == "clock")
    return [(*glossed.origin(start, end), strength) for start, end, strength in spans]


def opens_with_an_article(text: str, start: int, end: int) -> bool:
    """Some mark "the 5th of May", and some "5th of May"."""
    return bool(_compiled("article").match(text, start, end))


def follows_a_preposition(text: str, start: int) -> bool:
    return bool(_compiled("preposition").search(text, max(0, start - 8), start))


@lru_cache(maxsize=1024)
def typed_spans(text: str, slot_type: str, locale: str = DEFAULT_LOCALE) -> list[tuple[int, int, float]]:
    """(start, end, strength) for each likely span of a type, without the preposition before it."""
    if slot_type == "boolean":
        return [(*match.span(), GUESS) for match in _yes_or_no(language_of(locale)).finditer(text)]
    if slot_type == "money":
        return _sums(text, locale)
    glossed = in_english(text, locale)
    if slot_type == "datetime":
        spans = _datetimes(glossed.text)
    else:
        spans = [(*match.span(), 1.0) for match in _compiled(slot_type).finditer(glossed.text)]
    return [(*glossed.origin(start, end), strength) for start, end, strength in spans]


@cache
def _yes_or_no(language: str) -> re.Pattern[str]:
    lists = word_lists().get(language, {})
    words = sorted({"true", "false", *lists.get("yes", ()), *lists.get("no", ())}, key=lambda word: (-len(word), word))
    return re.compile(rf"(?<![a-z'’])(?:{'|'.join(map(re.escape, words))})(?![a-z])", re.IGNORECASE)


def _sums(text: str, locale: str) -> list[tuple[int, int, float]]:
    """Numbers with the currency beside them, and the cents after that. A bare number is a guess."""
    sums: list[tuple[int, int, float]] = []
    numbers, words = typed_spans(text, "number", locale), WordCutter()(text)
    currencies = currencies_of(locale) if numbers else {}
    for start, end, _ in numbers:
        at = bisect_left(words, (start,))
        # Before a number, a currency is a symbol or a code in capitals: "won 20" is no sum.
        before = [it for it, _ in words[max(0, at - 2) : at] if text[it:start] == text[it:start].upper()]
        first = next((it for it in before if unit_key(text[it:start]) in currencies), start)
        end += bool(first < start and re.match(r"[mb]\b", text[end : end + 2], re.IGNORECASE))
        at = bisect_left(words, (end,))
        after = [] if _compiled("pm").match(text, end) else words[at : at + 2]
        last = next((stop for _, stop in reversed(after) if unit_key(text[end:stop]) in currencies), end)
        gap = text[sums[-1][1] : start].lower().split() if sums and sums[-1][2] == 1 else None
        if currencies.get(unit_key(text[end:last])) in (CENT, PENNY):
            goes_on = gap in ([], ["and"])
        else:  # The 50 of "20 dollars 50", but not the 2 of "20 dollars 2 times".
            is_bare = last == end and text[start:end] != "a" and not _compiled("counted").match(text, end)
            goes_on = gap == [] and is_bare and not text[sums[-1][1] - 1].isdecimal()
        if goes_on:
            sums[-1] = (sums[-1][0], last, 1.0)
        else:
            sums.append((first, last, 1.0 if (first, last) != (start, end) else GUESS))
    return sums


def _datetimes(text: str, clocks: bool | None = None) -> list[tuple[int, int, float]]:
    """Runs of pieces such as "next friday", "at", "7 pm". With ``clocks``, of only those that are times, or are not."""
    sure = [
        (match.start(), match.start() + len(match[0].rstrip()), 1.0) for match in _compiled("moment").finditer(text)
    ]
    guesses = [
        (*match.span("span"), GUESS)
        for name in ("bare hour", "bare date", "bare start")
        for match in _compiled(name).finditer(text)
    ]
    runs: list[tuple[int, int, float]] = []
    for start, end, strength in sorted([*sure, *guesses], key=lambda span: (span[0], -span[1])):
        if clocks is not None:
            is_inside = any(a <= start and end <= b and b - a > end - start for a, b, _ in sure)
            if is_inside or bool(_compiled("clock").search(text[start:end])) != clocks:
                continue
        gap = text[runs[-1][1] : start] if runs else ""
        # "tomorrow for two" is not a time.
        if runs and _compiled("joint").fullmatch(gap) and (strength == 1 or "for" not in gap.lower()):
            runs[-1] = (runs[-1][0], max(end, runs[-1][1]), max(strength, runs[-1][2]))
        elif runs and end <= runs[-1][1]:
            continue
        else:
            runs.append((start, end, strength))
    return runs
