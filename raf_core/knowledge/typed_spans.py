"""Where an utterance seems to hold a number, a duration, or a date or time, in digits or in English words.

This only points a model at likely spans, in microseconds. Their meaning is left to the libraries in ``typed_values``.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

GUESS = 0.5
"""The strength of a span that is as often something else, such as a bare number after "at"."""

PREPOSITIONS = ("at", "on", "for", "by", "until", "till", "from", "to", "around", "before", "after", "in", "of")

_UNIT = "one|two|three|four|five|six|seven|eight|nine"
_TEEN = "ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
_TENS = "(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
_SMALL = rf"(?:{_TENS}(?:[ -](?:{_UNIT})\b)?|{_TEEN}|{_UNIT}|zero)\b"
_SCALE = r"(?:hundred|thousand|million|billion|dozen)\b"
_HALF = r"(?: and a (?:half|quarter)\b)"
_NUMBER = (
    rf"(?:(?:\d+(?:[.,/]\d+)*|{_SMALL}|(?:half )?a(?= {_SCALE}))(?: {_SCALE}(?: (?:and )?{_SMALL})?)*"
    rf"(?: point(?: (?:{_UNIT}|zero)\b)+|{_HALF})?|a couple\b)"
)
_PERIOD = r"(?:(?:sec(?:ond)?|min(?:ute)?|hour|hr|day|night|week|fortnight|month|year)s?\b|(?<=\d)[hms](?![a-z]))"
_LENGTH = rf"(?:{_NUMBER}(?: of| more)?|half(?: an?)?|(?:a )?quarter(?: of an)?|an?(?: few| half)?)[ -]?{_PERIOD}"
_DURATION = rf"{_LENGTH}(?:(?:,? and |,? )?{_LENGTH})*{_HALF}?"
_ORDINAL = (
    r"(?:\d\d?(?:st|nd|rd|th)|(?:(?:twen|thir)ty[ -])?(?:first|second|third|(?:four|fif|six|seven|eigh|nin)th)"
    r"|(?:ten|eleven|twelf|(?:thir|four|fif|six|seven|eigh|nine)teen|twentie|thirtie)th)\b"
)
_MONTH = (
    r"(?:january|february|march|april|may|june|july|august|september|october|november|december"
    r"|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\b"
)
_WEEKDAY = r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)days?|tues?|thurs?|fri|weekends?|weekdays?)\b"
_DAYTIME = r"(?:morning|afternoon|evening|night)s?\b"
_HOUR = rf"(?:\d\d?(?!\d)|(?:{_UNIT}|ten|eleven|twelve)\b)"
_CLOCK = rf"{_HOUR}(?:[:.]\d\d(?::\d\d)?| (?:oh (?:{_UNIT})\b|(?={_TENS}|{_TEEN}){_SMALL}))?"
_MOMENT = "|".join(
    [
        rf"(?:in|within) {_DURATION}|{_DURATION} (?:ago|later|from now|from|after|before)\b",
        rf"(?:half|(?:a )?quarter|{_SMALL}|\d\d?) (?:past|after) {_HOUR}(?: ?[ap]m\b)?|(?:a )?quarter to {_HOUR}",
        rf"{_CLOCK} ?(?:[ap]\.m\b\.?|[ap] ?m\b|o['’ ]?clock\b|(?=in the {_DAYTIME}|at night|tonight|tomorrow))",
        r"\d\d?:\d\d(?::\d\d)?|\d{4}-\d\d-\d\d|\d\d?/\d\d?(?:/\d{2,4})?|\d\d?\.\d\d?\.\d{4}",
        rf"(?:{_MONTH}\.? (?:the )?(?:{_ORDINAL}|\d\d?(?![\d:]))|(?:the )?(?:{_ORDINAL}|\d\d?) (?:of )?{_MONTH})"
        r"(?:,? \d{4})?",
        rf"(?:(?:this|next|last|every|coming) )+(?:{_WEEKDAY}|{_DAYTIME}|{_MONTH}|(?:day|week|month|year)\b)",
        rf"{_WEEKDAY}(?: the {_ORDINAL})?|(?:in the )?{_DAYTIME}|(?:the )?day (?:after|before)\b",
        r"(?:today|tomorrow|tonight|yesterday|(?:right )?now|noon|midday|midnight|christmas(?: eve| day)?|easter)\b",
    ]
)
_START = r"(?:(?<![a-z\d])|(?<=\d)(?=[a-z]))"
_SOURCES = {
    "number": rf"(?:(?<![\w-])-|\bminus )?(?:(?<!\d)(?=\d)|(?<![a-z])){_NUMBER}",
    "duration": _START + _DURATION,
    "moment": rf"{_START}(?:{_MOMENT})",
    "bare hour": rf"\b(?:at|for|by|until|till|around) (?P<span>{_CLOCK})(?![ -]?{_PERIOD}|[.,]?\d)",
    "bare date": rf"\b(?:on|in|for|by|until) (?P<span>the {_ORDINAL}|{_MONTH})",
    "joint": r"[ ,]*(?:(?:at|on|of|by|around|for) )?",
    "preposition": r"\b(?:at|on|for|by|until|till|around) \Z",
}


@cache
def _compiled(name: str) -> re.Pattern[str]:
    return re.compile(_SOURCES[name].replace("[ ", "[\\s").replace("’ ]", "’\\s]").replace(" ", r"\s"), re.IGNORECASE)


def typed_spans(text: str, slot_type: str) -> Iterator[tuple[int, int, float]]:
    """(start, end, strength) for each likely span of a type.

    Some annotate "at 7 pm" and some "7 pm", so a time or a duration is also given with its preposition.
    """
    if slot_type == "datetime":
        spans = _datetimes(text)
    else:
        spans = [(*match.span(), 1.0) for match in _compiled(slot_type).finditer(text)]
    for start, end, strength in spans:
        yield start, end, strength
        if slot_type != "number" and (lead := _compiled("preposition").search(text, max(0, start - 8), start)):
            yield lead.start(), end, strength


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
