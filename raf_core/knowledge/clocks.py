"""Times of day in English, as people say them and speech recognisers write them: "6.45", "615 pm", "seven oh five"."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from raf_core.knowledge.folding import phrase_key
from raf_core.knowledge.numerals import numerals_of
from raf_core.knowledge.typed_spans import SPELLED

_EARLIEST = 6  # With nothing else to go by, an hour before this is in the afternoon.
_LAST_OF_THE_NIGHT = 4  # "Tonight at 4" is after midnight, and "tonight at 5" is not.
_FRACTIONS = {"quarter": 15, "half": 30}
_COUNT = rf"(?:\d\d?(?!\d)|{SPELLED})"
_HOUR = rf"(?P<hour>noon|midday|midnight|(?:oh |zero )?{_COUNT})"
_MARK = r"(?P<mark> ?o'clock| hours| hrs| ?h\b)?(?:\.? ?(?P<half>am|pm)\b|(?<=\d)(?P<letter>[ap])\b)?(?: ?-?ish)?"
_FORMS = [
    re.compile(rf"(?<![\w:/.'])(?:{form}){_MARK}(?![\w:/']|\.\d)")
    for form in (
        rf"(?:an? |1 (?=quarter))?(?P<by>quarter|half|{_COUNT})(?P<unit> min(?:ute)?s?)?"
        rf" (?P<way>past|after|to|till?|before|of) {_HOUR}",
        rf"{_HOUR}(?: o'clock)? (?P<way>and|minus) (?:a |1 (?=quarter))?(?P<by>quarter|half|{_COUNT})",
        rf"(?P<by>half) {_HOUR}",
        rf"{_HOUR}(?P<colon>[:.]|h)(?P<minute>\d\d)(?::(?P<second>\d\d))?",
        rf"{_HOUR}(?P<joint> o'clock |[ -])"
        rf"(?P<minute>hundred|(?:oh|o|zero)[ -]{_COUNT}|\d\d(?!\d)|{SPELLED})(?: minute)?",
        r"(?P<hour>\d\d?)(?P<minute>\d\d)",
        rf"(?:12 |twelve )(?=noon|mid){_HOUR}",
        _HOUR,
    )
]


class Clock(NamedTuple):
    """A time of day found in a text, and the ``rest`` of that text.

    ``half`` is "am", "pm", "24" where the hour can only be as written, or empty. ``minutes`` may be negative.
    It ``is_marked`` if the words can be nothing but a time.
    """

    hour: int
    minutes: float
    half: str
    is_marked: bool
    rest: str

    def readings(self, part: str = "") -> tuple[timedelta, ...]:
        """Times after a day's start, likeliest first. A night goes past 24 hours. None fits "7 pm in the morning"."""
        low = self.hour % 12
        if self.half == "24" and not (part and 0 < self.hour < 12):
            hours = [self.hour] if self.hour < 24 else [24, 0]
        elif self.half in ("am", "pm"):
            hours = [low + 12 * (self.half == "pm")]
        else:
            hours = [low + 12, low] if low < _EARLIEST else [low, low + 12]
        if part == "morning":
            hours = [hour for hour in hours if hour < 12]
        elif part == "afternoon":
            hours = [hour for hour in hours if 12 <= hour < 24]
        elif part:
            late = [hour % 24 + 24 for hour in hours if hour % 24 <= (_LAST_OF_THE_NIGHT if part == "night" else 0)]
            hours = late[:1] or [hour for hour in hours if hour > 12]
        return tuple(timedelta(hours=hour, minutes=self.minutes) for hour in hours)


def find_clocks(text: str) -> Iterator[Clock]:
    """Each way to read some words of the text as a time of day, the longer forms first."""
    for form in _FORMS:
        start = 0
        while match := form.search(text, start):
            start = match.start() + 1
            if clock := _clock(match):
                yield clock


def _clock(match: re.Match[str]) -> Clock | None:
    said = {name: words for name, words in match.groupdict().items() if words}
    before, after = match.string[: match.start()], match.string[match.end() :]
    hour, minute, way = _count(said["hour"]), _count(said.get("minute", "0")), said.get("way", "")
    half = said.get("half") or {"a": "am", "p": "pm"}.get(said.get("letter", ""), "")
    is_named, follows_at = said["hour"] in ("noon", "midday", "midnight"), bool(re.search(r"\b(?:at|around) $", before))
    by = _FRACTIONS.get(said.get("by", "")) or _count(said.get("by", "0"))
    if hour > 24 or max(minute, by, int(said.get("second", 0))) > 59 or (hour == 24 and minute):
        return None
    if "joint" in said and (
        (said["joint"] == "-" and said["minute"].isdecimal()) or _count(f"{said['hour']} {said['minute']}") < 99
    ):
        return None  # "10-12" is a range, and "twenty two" is one number.
    if "joint" in said and minute < 10 and not re.match(r"0|o[h -]|zero|hundred", said["minute"]):
        return None
    if way and said["by"] not in _FRACTIONS and "unit" not in said:
        # "9 to 5" is a range, "7 and 8" a list, and "the 5 of 6" nothing.
        is_round = by in (5, 10, 20, 25) and (follows_at or not said["by"].isdecimal())
        if way == "of" or (way == "and" and "o'clock" not in match[0]) or (way.startswith("t") and not is_round):
            return None
    if said.get("mark", "").strip() in ("hours", "hrs") and "minute" not in said:
        return None
    if hour > 12 or hour == 0 or is_named:
        if half == ("am" if 12 <= hour < 24 else "pm"):
            return None
        half = "24"
    elif (not half and re.match(r"0|oh |zero ", said["hour"])) or (not half and said.get("minute") == "hundred"):
        half = "24"
    sign = -1 if way in ("to", "til", "till", "before", "of", "minus") else 1
    is_marked = bool({"mark", "half", "letter", "by", "colon"} & said.keys()) or is_named or follows_at
    minutes = minute + sign * by + int(said.get("second", 0)) / 60
    return Clock(hour, minutes, half, is_marked, f"{re.sub(r'(?:at|around|about) $', '', before)} {after}")


def _count(words: str) -> int:
    """99 where the words are no number."""
    words = re.sub(r"^(?:oh|o|zero)[ -]", "", words)
    if words.isdecimal():
        return int(words)
    named = {"noon": 12, "midday": 12, "midnight": 24, "hundred": 0}
    return named[words] if words in named else int(numerals_of("en-US").cardinal(phrase_key(words)) or 99)
