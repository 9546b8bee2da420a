"""The number, sum of money, duration, or yes or no that words mean. Every word must be read, or there is no value."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from raf_core.data.locales import conventions, language_of
from raf_core.data.words import WordCutter
from raf_core.knowledge.folding import phrase_key, plain
from raf_core.knowledge.glossary import in_english
from raf_core.knowledge.lexicon import is_real, word_lists
from raf_core.knowledge.numerals import numerals_of
from raf_core.knowledge.recognizers import recognize_number
from raf_core.knowledge.typed_spans import NUMBER_WORDS
from raf_core.knowledge.units import CENT, PENNY, currencies_of, own_currency, unit_key, units_of

Value = str | int | float | bool
SECONDS = {
    "second": 1,
    "minute": 60,
    "hour": 3600,
    "day": 86_400,
    "week": 604_800,
    "month": 2_592_000,
    "year": 31_536_000,
}

_LEAD = re.compile(r"^(?:(?:at|on|for|by|to|until|till|of|about|around|roughly|approximately|exactly) )+")
_DIGITS = re.compile(r"\d{1,3}(?:,\d\d)+,\d{3}|\d{1,3}(?P<group>[,.' ])\d{3}(?:(?P=group)\d{3})*|\d*")
_SCALES = {"k": 10**3, "grand": 10**3, "bn": 10**9, "mio": 10**6, "lakh": 10**5, "lakhs": 10**5, "crore": 10**7}
_MONEY_SCALES = {"m": 10**6, "mil": 10**6, "mm": 10**6, "b": 10**9}
_LENGTH_UNIT = re.compile(
    r"(?<![a-z])(?:(?P<second>sec(?:ond)?s?)|(?P<minute>min(?:ute)?s?)|(?P<hour>h(?:ou)?rs?)|(?P<day>days?|nights?)"
    r"|(?P<week>w(?:ee)?ks?)|(?P<fortnight>fortnights?)|(?P<month>months?|mos?)|(?P<year>y(?:ea)?rs?))(?![a-z])\.?"
)
_LETTER_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


class Reading(NamedTuple):
    """What a leaf's words mean, in the fields of a ``Frame``. It ``is_ambiguous`` if none is clearly likeliest."""

    value: Value | None = None
    period: tuple[str | None, str | None] | None = None
    rrule: str | None = None
    unit: str | None = None
    alternatives: tuple[Any, ...] = ()
    is_ambiguous: bool = False


def read_boolean(words: str, locale: str) -> Reading | None:
    key, lists = phrase_key(plain(words)), word_lists().get(language_of(locale), {})
    for value, name in ((True, "yes"), (False, "no")):
        if key == str(value).lower() or key in map(phrase_key, lists.get(name, ())):
            return Reading(value)
    return None


@lru_cache(maxsize=16_384)
def read_number(words: str, locale: str, *, money: bool = False) -> Reading | None:
    """A number, with the unit or currency beside it. With ``money``, no other unit is read."""
    text = plain(words).removesuffix(".")
    if (number := _number(text, locale)) is not None:
        return Reading(number)
    if below := re.fullmatch(r"(?:- ?|minus |negative )([^- ].*)|(.+) below(?: zero)?", text):
        size = read_number(below[1] or below[2], locale, money=money)
        return (
            size._replace(value=-size.value)
            if size and isinstance(size.value, int | float) and size.value >= 0
            else None
        )
    readers = [_money] if money else [_money, _measure] if own_currency(locale) == "GBP" else [_measure, _money]
    return next((reading for reader in readers if (reading := reader(text, locale))), None)


def read_count(words: str, locale: str, *, money: bool = False) -> Reading | None:
    """``read_number``, for words known to hold one: they may have a preposition, and name what is counted."""
    text = _LEAD.sub("", plain(words)) if language_of(locale) == "en" else plain(words)
    if reading := read_number(text, locale, money=money):
        return reading
    count, _, noun = text.rpartition(" ")
    if (
        money
        or not noun.isalpha()
        or noun in ("am", "pm", "less", "plus")
        or (number := _number(count, locale)) is None
    ):
        return None
    is_numeric = NUMBER_WORDS.fullmatch(noun) or _number(noun, locale) or _scale(noun, locale) or noun in _MONEY_SCALES
    return None if is_numeric or count in ("a", "an") or not is_real(noun, language_of(locale)) else Reading(number)


def read_duration(words: str, locale: str) -> Reading | None:
    """Seconds. A month counts as 30 days and a year as 365."""
    text = _LEAD.sub("", in_english(plain(words), locale).text).removeprefix("in ")
    if clock := re.fullmatch(r"(\d\d?):([0-5]\d)", text):
        minutes = 60 * int(clock[1]) + int(clock[2])
        return Reading(60 * minutes, alternatives=(minutes,), is_ambiguous=True)
    lengths = read_lengths(text.replace("|clock", "").replace("half to ", "half "), locale)
    return Reading(_simplest(sum(_exact(count) * SECONDS[unit] for count, unit in lengths))) if lengths else None


@lru_cache(maxsize=16_384)
def read_lengths(text: str, locale: str) -> tuple[tuple[float, str], ...]:
    """The counts and units of a duration in English words, such as ((1, "hour"), (30, "minute"))."""
    if clock := re.fullmatch(r"(\d+):([0-5]\d):([0-5]\d)", text):
        return tuple(zip(map(int, clock.groups()), ("hour", "minute", "second"), strict=True))
    text = re.sub(r"(?<=\d) ?([smhdw])(?![a-z])", lambda unit: f" {_LETTER_UNITS[unit[1]]} ", text)
    text = re.sub(
        r"^(?:an )?(?:extra|additional) (?=\S+ \S)|^another (?=\S+ \S)|(?<=\w) (?:more|extra)\b(?! than)", "", text
    )
    lengths: list[tuple[float, str]] = []
    reached = 0
    for match in _LENGTH_UNIT.finditer(text):
        said, unit = text[reached : match.start()].strip(" -"), str(match.lastgroup)
        count = _length_count(re.sub(r"^,? ?(?:and )?", "", said) if lengths else said, locale)
        if count is None or count < 0:
            return ()
        lengths.append((2 * count, "week") if unit == "fortnight" else (count, unit))
        reached = match.end()
    if lengths and (rest := re.sub(r"^,? ?(?:and )?", "", text[reached:].strip())):
        # "An hour and a half" adds to the last unit, and "an hour and ten" goes on to the next.
        count, unit = None if rest in ("a", "an") else _length_count(rest, locale), lengths[-1][1]
        smaller = {"hour": "minute", "minute": "second"}.get(unit)
        if count and 0 < count < 1:
            return (*lengths[:-1], (lengths[-1][0] + count, unit))
        return (*lengths, (count, smaller)) if count and smaller and count in range(1, 60) else ()
    is_whole = not text[reached:].strip() and len({unit for _, unit in lengths}) == len(lengths)
    return tuple(lengths) if is_whole else ()


def _length_count(said: str, locale: str) -> float | None:
    said = re.sub(r"(?<=\w)(?: of)?(?:[ -](?:an?)| of)$|(?<=half) 1$|(?<=quarter) of 1$", "", said)
    said = re.sub(
        r"^(?:1 )?(half|quarter)$|(?<=and )(?:1 )?(half|quarter)$", lambda part: f"a {part[1] or part[2]}", said
    )
    if said in ("all", "another", "a full", "a whole"):
        return 1
    if re.search(r"(?:first|second|third|\dst|\dnd|\drd|th)$", said) and not re.search(r"\b(?:a|one) ", said):
        return None  # "The third day" is no length.
    return number if (number := _digits(said, locale)) is not None else _number(said, "en-US")


def _number(text: str, locale: str) -> int | float | None:
    """A number with no unit."""
    if not text:
        return None
    if (number := _digits(text, locale)) is not None:
        return number
    scaled = re.fullmatch(r"(.*[\d ]) ?([^\W\d]+)", text)
    if scaled and (scale := _scale(scaled[2], locale)):
        said = scaled[1].strip()
        if count := _number(said, locale) if scaled[2] in _SCALES else _digits(said, locale):
            return _simplest(_exact(count) * scale)
    is_english = language_of(locale) == "en"
    if is_english and not NUMBER_WORDS.fullmatch(text):
        return None
    if fraction := re.fullmatch(r"(?:(\d+) )?(\d+)/(\d+)", text):
        return _simplest(int(fraction[1] or 0) + int(fraction[2]) / int(fraction[3])) if int(fraction[3]) else None
    return _english(text) if is_english else _spelled(text, locale)


def _english(text: str) -> int | float | None:
    # The library takes a couple for three.
    text = re.sub(r"\b(?:a )?(?:couple|pair)(?: of)?", "2", re.sub(r"^an?(?: single)?$", "1", text))
    text = re.sub(r"^half$", "a half", re.sub(r"^(?:n[ao]ught |oh )?point ", "zero point ", text))
    if (number := _digits(text, "en-US")) is not None or (number := _spelled(text, "en-US")) is not None:
        return number
    # It misreads some fractions beside other numbers, so those are read in two parts.
    scaled = re.fullmatch(r"(.*(?:half|quarters?))(?: of)?(?: a)? (dozen|hundred|thousand|[mb]illion)", text)
    if scaled and (count := _english(scaled[1])) and (scale := _english(f"one {scaled[2]}")):
        return _simplest(_exact(count) * _exact(scale)) if count < 1000 else None
    scaled = re.fullmatch(
        r"(.+ (dozen|thousand|[mb]illion)) and ((?:a|one|two|three|four|five) (?:half|quarters?|thirds?|\w+ths?))", text
    )
    if scaled and (whole := _english(scaled[1])) and (part := _english(scaled[3])):
        return _simplest(_exact(whole) + _exact(part) * _exact(_english(f"one {scaled[2]}") or 0))
    if re.search(r"(?:hundred|thousand|illion) (?:and )?\d", text) and not re.search(r"[./,]|\d{4}", text):
        return _spelled(
            re.sub(r"\d+", lambda digits: numerals_of("en-US").spelled(int(digits[0])) or "", text), "en-US"
        )
    mixed = re.fullmatch(r"(\d+|[a-z]+ty[ -][a-z]+|[a-z]+) and (.*(?:half|quarters?|thirds?|ths?))", text)
    if mixed and (whole := _english(mixed[1])) and (part := _english(mixed[2])) and 0 < part < 1:
        return _simplest(_exact(whole) + _exact(part))
    # It also reads two numbers in a row as their sum.
    if re.search(r"\d \d|\^\d{4}", text) and "/" not in text:
        return None
    return None if (found := recognize_number(text)) is None else _simplest(found)


def _spelled(text: str, locale: str) -> int | float | None:
    if re.search(r"\d\W+\d|,", text):
        return None
    numerals, key = numerals_of(locale), phrase_key(text)
    sign = next((word for word in (numerals.minus, "minus") if word and key.startswith(word)), "")
    rest = re.sub(r"^\D+", "", text) if sign and key[len(sign) :].isdecimal() else ""
    digits = rest or numerals.cardinal(key.removeprefix(sign))
    if digits is None:
        return None if text.startswith("-") else numerals.ordinal(key)
    return _simplest(Decimal(digits) * (-1 if sign or text.startswith("-") else 1)) if digits[-1].isdecimal() else None


def _digits(text: str, locale: str) -> int | float | None:
    """The locale decides only where both conventions fit, as they do ``1.500``. ``19,5`` is 19.5 everywhere."""
    said = re.fullmatch(r"(?:([-+])|(minus )) ?([\d.,' ]*\d)|([\d.,' ]*\d)", text)
    if not said:
        return None
    body, sign = said[3] or said[4], "-" if said[1] == "-" or said[2] else ""
    if body.isdecimal():
        return int(sign + body)
    from babel.numbers import get_decimal_symbol

    whole, point, places = re.split(r"([.,])(?=\d+$)|$", body, maxsplit=1)
    is_point = point == get_decimal_symbol(conventions(locale)) or whole == "0" or not _DIGITS.fullmatch(body)
    if point and is_point and point not in whole and _DIGITS.fullmatch(whole):
        return _simplest(Decimal(f"{sign}{re.sub(r'[^0-9]', '', whole)}.{places}"))
    return int(sign + re.sub(r"\D", "", body)) if _DIGITS.fullmatch(body) else None


def _scale(word: str, locale: str) -> int | None:
    return _SCALES.get(word) or _scale_words(locale).get(unit_key(word))


@lru_cache(maxsize=16)
def _scale_words(locale: str) -> dict[str, int]:
    """Such as "Millionen", after digits."""
    forms = conventions(locale).compact_decimal_formats["long"].values()
    patterns = [(form.pattern, int(size)) for sizes in forms for size, form in sizes.items()]
    return {unit_key(pattern.replace("0", "")): size for pattern, size in patterns if pattern.count("0") == 1}


def _cuts(text: str) -> Iterator[tuple[str, str]]:
    """Each way to cut the text in two between words."""
    return ((text[:start].strip(" -"), text[start:]) for start, _ in WordCutter()(text)[1:])


def _measure(text: str, locale: str) -> Reading | None:
    for said, name in _cuts(text):
        if (unit := units_of(locale).get(unit_key(name))) and (number := _number(said, locale)) is not None:
            return Reading(-number if text.startswith("-") else number, unit=unit)
    return None


def _money(text: str, locale: str) -> Reading | None:
    if whole := _sum(text, locale):
        count, code = whole
        if code not in (CENT, PENNY):
            return Reading(count, unit=code)
        own = own_currency(locale)
        return Reading(_simplest(_exact(count) / 100), unit="GBP" if code == PENNY else None if own == "GBP" else own)
    for first, second in _cuts(text):
        if (whole := _sum(first, locale)) and whole[1] not in (CENT, PENNY) and isinstance(whole[0], int):
            second = re.sub(rf"^(?:and|con|{re.escape(numerals_of(locale).joint)}) ", "", second)
            cents, code = _sum(second, locale) or (None if first[-1].isdecimal() else _number(second, locale), CENT)
            if isinstance(cents, int) and 0 < cents < 100 and code in (CENT, PENNY) and second not in ("a", "an"):
                return Reading(_simplest(whole[0] + Decimal(cents) / 100), unit=whole[1])
    return None


def _sum(text: str, locale: str) -> tuple[int | float, str] | None:
    """A number with a currency before it, after it, or both, as in "$5 CAD"."""
    currencies = currencies_of(locale)
    for first, second in _cuts(text):
        before, after = currencies.get(unit_key(first)), currencies.get(unit_key(second))
        if before and text.startswith(f"{first}-"):
            second = f"-{second}" if not second.startswith("-") else second
        if before and (rest := _sum(second, locale)) and rest[1] not in (CENT, PENNY):
            return rest
        after = None if second == "p" and text.endswith(" p") else after  # That of "5 p.m."
        said, code = (second, before) if before not in (None, CENT, PENNY) else (first.removesuffix(" of"), after)
        scaled = re.fullmatch(r"(.*\d) ?([a-z]+)", said)
        said, scale = (scaled[1], _MONEY_SCALES[scaled[2]]) if scaled and scaled[2] in _MONEY_SCALES else (said, 1)
        if (
            code
            and (number := _number(said, locale)) is not None
            and (total := _simplest(_exact(number) * scale)) is not None
        ):
            return total, code
    return None


def _exact(number: float) -> Decimal:
    return Decimal(str(number))


def _simplest(number: float | Decimal) -> int | float | None:
    if not math.isfinite(number):
        return None
    return int(number) if number == int(number) and abs(float(number)) < 1e16 else float(number)
