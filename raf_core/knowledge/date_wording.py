"""Words for a time, in any language and spelling, as the tidy English that the readers of dates expect."""

from __future__ import annotations

import re
from functools import lru_cache

from raf_core.data.locales import conventions, language_of
from raf_core.knowledge.days import WEEKDAY
from raf_core.knowledge.folding import plain
from raf_core.knowledge.glossary import MONTHS, WEEKDAYS, in_english
from raf_core.knowledge.lexicon import is_real, word_lists
from raf_core.knowledge.typed_spans import NUMBER_WORDS, ZONE

_UNIT = r"(?:second|minute|hour|day|week|month|year)"
_MONTH = rf"(?:{'|'.join(month[:3] for month in MONTHS)})[a-z]*"
# Word order and idiom that English lacks.
_FOREIGN = [
    (r"half to (?=hour|minute|day)", "half "),
    (r"(?<=half)-|(?<=half) (?=of )|(?<=\d) (?=th\b)", " "),
    (
        r"((?:\bin|\bfor|every|next|last|^ago) (?:[\d.,]+ )?(?:half |quarter of )?hour)\|clock"
        r"|(hour)\|clock(?= ago| later)",
        r"\1\2",
    ),
    (r"hour\|clock", "o'clock"),
    (rf"^ago (.*{_UNIT})$", r"\1 ago"),
    (r"\b(quarter|\d+)( minute)? ago (?=\d)", r"\1 minute to "),
    (r"\b(quarter|\d+)( minute)? in (?=\d)", r"\1 minute past "),
    (r"quarter minute", "quarter"),
    (r"^ago ", "before "),
    (rf"(?:the )?\b(week|weekend|month|year|{WEEKDAY}) (next|last)\b(?! (?:week|month))", r"\2 \1"),
    (r"\bthe (next|last) (?=week|month|year)", r"\1 "),
    (rf"({WEEKDAY}|every) tomorrow", r"\1 morning"),
    (r"\bat the\b", "at"),
    (r"^(?:of|from)(?: the)? (.+?) at (?!.* to )", r"from \1 to "),
    (r"^of (?=.+ to )", "from "),
    (r"\b(between|and|to|from) the (?=\d+\b)", r"\1 "),
    (r"(?<![\d.])(\d\d?)(?:\.(?!\d)| th\b)", r"\1th"),
    (r"\bof (?=\d{4})", ""),
    (rf"\b({_MONTH} \d\d?) day\b", r"\1"),
]
_TIDY = [
    (r"(?<![a-z])([ap])(?:\. ?m\b\.?| m\b|m\.)", r"\1m"),
    (r"\bo ?['\"`]? ?clock", "o'clock"),
    (r"[,()]|\.$", " "),
    (r"@ ?", "at "),
    (r"\b(?:tmrw?|tomm?orow|tommorrow)\b", "tomorrow"),
    (r"\btonite\b", "tonight"),
    (rf"\b(today|tomorrow|tonight|yesterday|weekend|week|month|{WEEKDAY})'s\b", r"\1"),
    (r"\b(today|tomorrow|tonight|yesterday)s\b|\b((?:this|next|last) (?:week|month|weekend))s\b", r"\1\2"),
    (rf"\b((?:this|next|last) {WEEKDAY})s\b", r"\1"),
    (rf"({_MONTH} \d\d?\w*)( ?(?:-|to) ?\d\d?\w*) +(\d{{4}})$", r"\1 \3\2"),
]
_NUMERIC_DATE = re.compile(
    r"(?<![\d/.:-])(\d\d?)(?P<mark>[/.-])(\d\d?)(?:(?P=mark)(\d{4}|\d\d)|(?P<stop>\.))?(?![\d:/]|\.\d)"
)
_SPELLED_OUT = (
    *(*WEEKDAYS, *MONTHS, "tomorrow", "tonight", "yesterday"),
    *("morning", "afternoon", "evening", "weekend", "minutes", "midnight"),
)
_LOOSE_END = re.compile(
    r"^(?:and|s)\b|(?:\b(?:a|an|and|at|between|by|for|from|in|of|on|the|to|until|every|next|this|around)|-)$"
)


@lru_cache(maxsize=16_384)
def date_wording(words: str, locale: str) -> str:
    """Numeric dates come out with the month first, whatever the locale's order."""
    text = in_english(plain(words), locale).text
    for pattern, replacement in _FOREIGN if language_of(locale) != "en" else ():
        text = re.sub(pattern, replacement, text)
    text = _NUMERIC_DATE.sub(lambda said: _month_first(said, locale), text)
    for pattern, replacement in _TIDY:
        text = re.sub(pattern, replacement, text)
    return re.sub(r"[a-z]{6,}", lambda word: _respelled(word[0]), " ".join(text.split()))


def has_only_date_words(text: str) -> bool:
    """A quick test of a ``date_wording``, which most other words fail."""
    words = re.findall(r"[^\W\d]+|\?", ZONE.sub("", text))
    return not _LOOSE_END.search(text) and all(map(_is_date_word, words))


@lru_cache(maxsize=16_384)
def _is_date_word(word: str) -> bool:
    known = {*word_lists()["en"]["date_words"].split(), *_SPELLED_OUT}
    return word in known or word.removesuffix("s") in known or bool(NUMBER_WORDS.fullmatch(word))


@lru_cache(maxsize=16_384)
def _respelled(word: str) -> str:
    """ "Wendesday" is Wednesday."""
    from rapidfuzz.distance import OSA

    near = (
        [] if _is_date_word(word) else [name for name in _SPELLED_OUT if OSA.distance(word, name, score_cutoff=1) == 1]
    )
    return near[0] if len(near) == 1 and not is_real(word, "en", near[0]) else word


def _month_first(said: re.Match[str], locale: str) -> str:
    first, mark, second, year = int(said[1]), said["mark"], int(said[3]), said[4]
    pattern = conventions(locale).date_formats["short"].pattern
    before, after = said.string[: said.start()], said.string[said.end() :]
    if not year and mark != "/":
        # "6-9" is a range and "6.45" a time, unless the words around them or the locale's habits make them a date.
        is_time = re.search(r"\b(?:at|around) $", before) or re.match(
            r" ?(?:[ap]\.?m\b|o'clock|h\b|hour|minute|day|week)", after
        )
        is_dated = re.search(r"\bon (?:the )?$", before) or (
            mark == "." and ("." in pattern or len(said[3]) == 1 or first > 23)
        )
        if is_time or not is_dated:
            return said[0]
    if year and len(year) == 2 and pattern.startswith("y"):
        return f"{second}/{year}/20{first:02}"
    is_day_first = pattern.index("d") < pattern.index("M") or bool(year and pattern.startswith("y") and mark == ".")
    month, day = (second, first) if is_day_first else (first, second)
    # Where the locale's order gives no date, as with 22/04 in the United States, the other does.
    month, day = (day, month) if month > 12 else (month, day)
    return said[0] if not 0 < month < 13 or not 0 < day < 32 else f"{month}/{day}{f'/{year}' if year else ''}"
