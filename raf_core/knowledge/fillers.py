"""Words to put in a template's slots."""

from __future__ import annotations

import heapq
import re
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import cycle
from random import Random
from typing import Any

from raf_core.data.bank import Bank
from raf_core.data.descriptions import first_sentence, split_examples
from raf_core.data.locales import conventions, language_of
from raf_core.data.slots import SlotSpec
from raf_core.knowledge.glossary import words_for
from raf_core.knowledge.lexicon import word_lists
from raf_core.knowledge.matching import pattern_spans
from raf_core.knowledge.numerals import numerals_of
from raf_core.knowledge.units import own_currency

_POOL = 64
_TYPED = {
    "number": "1|2|3|4|7|12|15|20|45|68|100|one|two|three|four|five|six|ten|eighteen|thirty|forty five|seventy two",
    "duration": "5 minutes|10 minutes|45 seconds|1 hour|2 hours|20 mins|3 days|ten minutes|thirty seconds|an hour"
    "|half an hour|two hours|twenty five minutes|a week|1 hour and 15 minutes|one minute",
    "datetime": "7 pm|6:30|8am|noon|six|9:15 am|seven thirty|ten o'clock|tomorrow|today|tonight|friday|next monday"
    "|tomorrow morning|this evening|tomorrow at 7|saturday at 8 pm|march 3rd|at 5 pm|at noon|at 7:45|on tuesday"
    "|on june 12|in 20 minutes|in two hours|next week|this weekend|from 3 to 5pm|every monday",
    "money": "$5|$20|$49.99|$1,200|£40|€15|10 dollars|250 euros|75 cents|twenty dollars"
    "|five hundred pounds|50 bucks|30|100",
    "boolean": "yes|no|on|off|true|false",
}
_FREE_TEXT = (
    *(
        "i will be ten minutes late",
        "buy milk and eggs on the way home",
        "can you call me back tonight",
        "happy birthday",
    ),
    *("the meeting has moved to friday, see you there", "thanks for your help", "do not wait up", "water the plants"),
    *("where did you leave the keys", "it stopped working after the update and now it will not start"),
)
_COUNTS = (1, 2, 3, 4, 7, 12, 15, 20, 45, 68, 100)


def fillers(bank: Bank, label: str) -> tuple[str, ...]:
    """Sample words for a slot, from its phrases, type, pattern and example values; else its description."""
    spec = bank.slots.get(label, SlotSpec())
    known = _from_spec(spec, bank.locale)
    if not (spec.closed and known):
        meaning, named = split_examples(bank.describe(label))
        known = (*known, *bank.values.get(label, ()), *named) or (
            _FREE_TEXT if spec.type == "free-text" else (first_sentence(meaning),)
        )
    return tuple(dict.fromkeys(known))


def pick(options: Iterable[str], seed: str) -> str:
    """Choose an option by rendezvous hashing, so that adding an option leaves most picks as they were."""
    salt = zlib.crc32(seed.encode()) * 2 + 1
    return max(options, key=lambda option: (_checksum(option) + 1) * salt * 0x9E3779B97F4A7C15 % 2**64)


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode())


def _from_spec(spec: SlotSpec, locale: str) -> tuple[str, ...]:
    listed = heapq.nsmallest(_POOL, spec.phrases, key=_checksum)
    typed = _of_type(spec.type, locale) if spec.is_typed and not (spec.closed and listed) else ()
    return (*listed, *typed, *(_from_pattern(spec.pattern) if spec.pattern else ()))


@lru_cache(maxsize=64)
def _of_type(slot_type: str, locale: str) -> Sequence[str]:
    """English has a list of samples. Another language's are written by Babel."""
    if language_of(locale) == "en":
        return _TYPED[slot_type].split("|")
    from babel import dates, numbers, units

    where, lists = conventions(locale), word_lists().get(language_of(locale), {})
    if slot_type == "boolean":
        samples = [*lists.get("yes", ["true"])[:3], *lists.get("no", ["false"])[:3]]
    elif slot_type == "number":
        samples = [*map(str, _COUNTS), *filter(None, map(numerals_of(locale).spelled, _COUNTS))]
    elif slot_type == "money":
        code = own_currency(locale) or "EUR"
        samples = [*(numbers.format_currency(count, code, locale=where) for count in _COUNTS), "30", "100"]
    elif slot_type == "duration":
        lengths = zip(_COUNTS, cycle(("hour", "day", "minute", "second", "minute")))
        samples = [units.format_unit(count, f"duration-{unit}", locale=where) for count, unit in lengths]
    else:
        moments = [datetime(2000, month, 2 * month, 5 + month, 15 * (month % 4)) for month in range(1, 13, 2)]
        samples = [dates.format_skeleton(form, each, locale=where) for each in moments for form in ("Hm", "MMMMd")]
        samples += [*where.days["format"]["wide"].values(), *words_for(("today", "tomorrow"), locale)]
    return [" ".join(sample.split()) for sample in samples]


class _Brief(Random):
    """Keeps a pattern's open repeats short, and gives up on one whose repeats nest too deep."""

    draws = 0

    def randint(self, a: int, b: int) -> int:
        self.draws += 1
        if self.draws > 1000:
            raise OverflowError
        return super().randint(a, min(b, a + 4))

    def choice(self, seq: Any) -> Any:
        # rstr offers a negated class in a set's order, which differs from one process to the next.
        return super().choice(sorted(option for option in seq if str(option).isalnum()) or seq)


@lru_cache(maxsize=256)
def _from_pattern(pattern: str) -> tuple[str, ...]:
    from rstr import Xeger

    writer, samples = Xeger(_Brief(0)), []
    # rstr knows only the standard library's syntax, and not all of that.
    with suppress(re.error, KeyError, ValueError, IndexError, OverflowError, RecursionError):
        for _ in range(12):
            sample = " ".join(writer.xeger(pattern).split())
            if len(sample) <= 60 and sample.isprintable() and pattern_spans(pattern, sample) == [(0, len(sample))]:
                samples.append(sample)
    return tuple(samples)
