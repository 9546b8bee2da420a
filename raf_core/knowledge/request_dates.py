"""The dates of one request, read in its tense and in the light of one another."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from raf_core.data.locales import language_of
from raf_core.data.words import Span
from raf_core.knowledge.dates import Context, lasting, read_alone, read_datetime, reading_of, when_of
from raf_core.knowledge.glossary import in_english
from raf_core.knowledge.lexicon import word_lists
from raf_core.knowledge.typed_values import Reading
from raf_core.knowledge.whens import When, as_days, in_order, is_amiss

_SUBJECT = r"(?:i|we|you|he|she|they|it|who|what|that|which)(?:'ve| have| has)?(?: just| already| last)?"
_TENSES = re.compile(
    r"\b(?:(?P<future>will|shall|won't|\w+'ll|going to|gonna|remind|(?:re)?schedule|book|reserve|set|wake|due|expect\w*"
    r"|(?:want|need|like|have|had|supposed|meant)(?:ed|s)? to"
    r"|(?:was|were) (?:wondering|hoping|thinking|planning|looking)"
    r"|wanted|needed|booked|scheduled|planned|reserved)"
    rf"|(?:did|was|were)(?:n'?t)?|had|history"
    r"|(?:have|has) (?:i|we|you|it) (?:\w+[^e]ed|been|spent|paid|bought|sent|done)"
    rf"|{_SUBJECT} (?:\w+[^e]ed|spent|paid|bought|sold|sent|made|took|went|got|came"
    r"|ate|ran|slept|saw|left|won|lost|wrote|drove|met|gave))\b"
)
_HALVES = {"am": re.compile(r"\b(?:wake|get up|breakfast)\b"), "pm": re.compile(r"\b(?:dinner|supper)\b")}
_MOVES = re.compile(
    r"\b(?:move|change|reschedule|shift|push|postpone|switch|swap|bring|update|edit|reset|adjust|instead|verschieb\w*|änder\w*)\b"
)
_RANGE = re.compile(r"(?:\b(?:to|until|till?|through|thru)|[-–—])(?: (?:the|on|at))* *$")
_ENDING = re.compile(r"\b(?:return|back|check\w* ?out|end(?:s|ing)?\b|finish|drop\w* (?:\w+ )?off|until|till)")
_END_SLOT = re.compile(r"(?<![a-z])(?:end|to|until|return|check_?out|drop_?off)(?![a-z])")


class DateLeaf(NamedTuple):
    """``words`` are what is read, which for a listed phrase is its canonical value."""

    label: str
    span: Span
    words: str
    prefer: str


def read_dates(leaves: Sequence[DateLeaf], text: str, now: datetime, locale: str) -> list[Reading | None]:
    """A reading for each of some sibling leaves, which are in text order."""
    contexts = [_context(leaf, text, now, locale) for leaf in leaves]
    words = [_with_preposition(leaf, text, locale) for leaf in leaves]
    readings = [read_datetime(*each) for each in zip(words, contexts, strict=True)]
    if len(leaves) > 1:
        with suppress(ValueError, OverflowError):
            return _together(leaves, words, contexts, list(readings), text)
    return readings


def _context(leaf: DateLeaf, text: str, now: datetime, locale: str) -> Context:
    half = next((half for half, hint in _HALVES.items() if hint.search(text.lower())), "")
    past = _is_past(text, leaf.span, language_of(locale)) if leaf.prefer == "auto" else leaf.prefer == "past"
    return Context(now, locale, past, half)


def _is_past(text: str, span: Span, language: str) -> bool:
    """The last verb before the date decides, or else the first after it."""
    if language != "en":
        return not {*re.findall(r"\w+", text.lower())}.isdisjoint(word_lists().get(language, {}).get("past", ()))
    before, after = (part.lower().replace("’", "'") for part in (text[: span[0]], text[span[1] :]))
    verbs = [*_TENSES.finditer(before)][-1:] or [*_TENSES.finditer(after)][:1]
    # What was done "for Monday" is still to come.
    is_plan = before.endswith("for ") or text[span[0] : span[1]].lower().startswith("for ")
    return bool(verbs) and not verbs[0]["future"] and not is_plan


def _with_preposition(leaf: DateLeaf, text: str, locale: str) -> str:
    """ "On 12.05" is a date and "at 12.05" a time, though the span lacks that word."""
    said = re.search(r"(\w+) $", text[: leaf.span[0]])
    gloss = in_english(said[1].lower(), locale).text if said else ""
    is_number = gloss in ("on", "at") and re.fullmatch(r"\d+\.\d+\.?|\d{4}", leaf.words)
    is_telling = is_number or (
        gloss in ("from", "between") and re.search(r" (?:to|and) ", in_english(leaf.words.lower(), locale).text)
    )
    return f"{said[1]} {leaf.words}" if said and is_telling else leaf.words


def _together(
    leaves: Sequence[DateLeaf],
    words: Sequence[str],
    contexts: Sequence[Context],
    readings: list[Reading | None],
    text: str,
) -> list[Reading | None]:
    whens = [when_of(*each) for each in zip(words, contexts, strict=True)]
    moves = bool(_MOVES.search(text.lower()))
    links = {at: _link(first, second, text, contexts[at].locale) for at, (first, second) in enumerate(pairwise(leaves))}
    ranged = {end for at, link in links.items() if link == "range" for end in (at, at + 1)}
    # A time of day with no day of its own is on the request's one day.
    days = [at for at, when in enumerate(whens) if when and when.days and not when.days.is_period and not when.clocks]
    if len(days) == 1 and days[0] not in ranged and (day := whens[days[0]]):
        for at, when in enumerate(whens):
            if when and not when.days and (when.clocks or when.part):
                joined = when_of(f"{words[days[0]]} {words[at]}", contexts[at]) if day.part else None
                whens[at] = dated = joined if joined and joined.clocks else replace(when, days=day.days, number=None)
                readings[at] = read_alone(dated, contexts[at])
                if not day.part and (times := dated.likeliest(contexts[at].wall, past=contexts[at].past)):
                    readings[days[0]] = _on_the_day_of(times[0].start, day, readings[days[0]], contexts[at])
    for at, link in links.items():
        first, second, context = whens[at], whens[at + 1], contexts[at]
        if first and not second and (starts := first.likeliest(context.wall, past=context.past)):
            if period := lasting(words[at + 1], starts[0], context):
                readings[at + 1] = reading_of([period], context)
        elif first and second and link and not moves and not (link != "range" and _is_day_and_time(first, second)):
            start, end = (at + 1, at) if link == "reversed" else (at, at + 1)
            pairs = in_order(
                *((second, first) if link == "reversed" else (first, second)), context.wall, past=context.past
            )
            if pairs:
                readings[start] = _doubting(reading_of([pair[0] for pair in pairs], context), whens[start])
            readings[end] = _doubting(reading_of([pair[1] for pair in pairs], context), whens[end])
        elif first and second:
            first, second = as_days(first, second), as_days(second, first)
            if _completes(first, second, moves=moves):
                readings[at + 1] = _beside(second, first, context)
            elif _completes(second, first, moves=False):
                readings[at] = _beside(first, second, context)
    return readings


def _link(first: DateLeaf, second: DateLeaf, text: str, locale: str) -> str:
    """ "range" for "from A to B", "ordered" where B is an end by other words, "reversed" where A is, or nothing."""
    before = in_english(text[: first.span[0]].lower(), locale).text[-24:]
    between = in_english(text[first.span[1] : second.span[0]].lower(), locale).text
    opening = in_english(text[second.span[0] : second.span[1]].lower(), locale).text.partition(" ")[0]
    is_between = before.rstrip().endswith(("between", "between the")) and between.strip().startswith("and")
    if is_between or _RANGE.search(between) or _RANGE.fullmatch(opening):
        return "range"
    first_ends, second_ends = (
        bool(_END_SLOT.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", leaf.label).lower())) for leaf in (first, second)
    )
    if first_ends != second_ends:
        return "ordered" if second_ends else "reversed"
    if _ENDING.search(between):
        return "ordered"
    return "reversed" if _ENDING.search(before) and first.label != second.label else ""


def _is_day_and_time(first: When, second: When) -> bool:
    return bool(first.clocks) != bool(second.clocks) and not (first.number or second.number)


def _completes(full: When, part: When, *, moves: bool) -> bool:
    """Whether one time has what the other leaves out: the month of "the 23rd", or the day of "at 5"."""
    if not part.days:
        return bool(part.clocks and full.clocks and (moves or full.days or len(full.clocks) < len(part.clocks)))
    lacks_month = bool(part.days.day and not part.days.month)
    return bool(full.days and not part.days.runs and (moves or (lacks_month and (full.days.month or full.days.runs))))


def _beside(when: When, other: When, context: Context) -> Reading | None:
    """The reading nearest to another time, and in its month or on its day if there is one."""
    anchor = other.likeliest(context.wall, past=context.past)[0].start
    times = when.around(anchor)
    times = [each for each in times if not is_amiss(each, context.wall, past=context.past)] or times
    shared = 10 if not when.days else 7 if when.days.day and not when.days.month else 0
    times.sort(key=lambda each: (str(each.start)[:shared] != str(anchor)[:shared], abs(each.start - anchor)))
    return reading_of(times[: max(1, len(when.clocks))], context)


def _on_the_day_of(moment: datetime, day: When, reading: Reading | None, context: Context) -> Reading | None:
    """ "Wednesday" beside "9 am" is next week's, once today's 9 am has passed."""
    same = [each for each in day.around(moment) if each.start.date() == moment.date()]
    return (
        reading_of(same, context) if same and day.days and not day.days.runs and not day.days.is_doubtful else reading
    )


def _doubting(reading: Reading | None, when: When | None) -> Reading | None:
    return reading._replace(is_ambiguous=True) if reading and when and when.days and when.days.is_doubtful else reading
