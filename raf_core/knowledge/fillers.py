"""Words to put in a template's slots."""

from __future__ import annotations

import heapq
import re
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from random import Random
from typing import Any

from raf_core.data.bank import Bank
from raf_core.data.descriptions import split_examples
from raf_core.data.slots import SlotSpec
from raf_core.knowledge.matching import pattern_spans

_POOL = 64
_TYPED = {
    "number": "1|2|3|4|7|12|15|20|45|68|100|one|two|three|four|five|six|ten|eighteen|thirty|forty five|seventy two",
    "duration": "5 minutes|10 minutes|45 seconds|1 hour|2 hours|20 mins|3 days|ten minutes|thirty seconds|an hour"
    "|half an hour|two hours|twenty five minutes|a week|1 hour and 15 minutes|one minute",
    "datetime": "7 pm|6:30|8am|noon|six|9:15 am|seven thirty|ten o'clock|tomorrow|today|tonight|friday|next monday"
    "|tomorrow morning|this evening|tomorrow at 7|saturday at 8 pm|march 3rd|at 5 pm|at noon|at 7:45|on tuesday"
    "|on june 12|in 20 minutes|in two hours",
}


def fillers(bank: Bank, label: str) -> tuple[str, ...]:
    """Sample words for a slot, from its phrases, type, pattern and example values; else its description."""
    spec = bank.slots.get(label, SlotSpec())
    known = _from_spec(spec)
    if not (spec.closed and known):
        meaning, named = split_examples(bank.describe(label))
        known = (*known, *bank.values.get(label, ()), *named) or (meaning,)
    return tuple(dict.fromkeys(known))


def pick(options: Iterable[str], seed: str) -> str:
    """Choose an option by rendezvous hashing, so that adding an option leaves most picks as they were."""
    salt = zlib.crc32(seed.encode()) * 2 + 1
    return max(options, key=lambda option: (_checksum(option) + 1) * salt * 0x9E3779B97F4A7C15 % 2**64)


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode())


def _from_spec(spec: SlotSpec) -> tuple[str, ...]:
    listed = heapq.nsmallest(_POOL, spec.phrases, key=_checksum)
    typed = _TYPED[spec.type].split("|") if spec.type in _TYPED and not (spec.closed and listed) else ()
    return (*listed, *typed, *(_from_pattern(spec.pattern) if spec.pattern else ()))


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
