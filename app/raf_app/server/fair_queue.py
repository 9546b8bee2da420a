"""Sharing the processor among requests, by fair queueing.

Each request's next text is due at the virtual time when it would be done if all waiting requests were served at equal
speed. A turn takes the texts that are due first, whoever sent them, and parses them as one batch. So a short request
waits for about one turn, and a long one is never starved.
"""

from __future__ import annotations

import asyncio
import heapq
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Protocol

from raf_core.pipeline.predictions import Parse

_TEXT_COST = 20  # What a text costs however short it is, in characters.
_TURN_COST = 1000  # About 16 ordinary utterances; a larger batch is hardly faster.


class ParseMany(Hashable, Protocol):
    """Parses texts. Requests share a batch only if theirs are equal."""

    def __call__(self, texts: list[str]) -> list[Parse]: ...


@dataclass(eq=False)
class _Request:
    parse_many: ParseMany
    texts: Sequence[str]
    answer: asyncio.Future[list[Parse]]
    parses: list[Parse] = field(default_factory=list)


class FairQueue:
    """Use it from one event loop. ``on_batch`` hears how many texts each batch had."""

    def __init__(self, on_batch: Callable[[int], None]) -> None:
        self._on_batch = on_batch
        self._due: list[tuple[float, int, _Request, int]] = []
        self._clock, self._arrivals = 0.0, count()
        self._worker: asyncio.Task[None] | None = None

    @property
    def waiting(self) -> int:
        """How many texts have yet to get a turn."""
        return sum(len(request.texts) - index for *_, request, index in self._due if not request.answer.done())

    def submit(self, parse_many: ParseMany, texts: Sequence[str]) -> asyncio.Future[list[Parse]]:
        """The parses of one or more texts. Cancel the future to drop those that are still waiting."""
        request = _Request(parse_many, texts, asyncio.get_running_loop().create_future())
        self._schedule(request, 0, self._clock)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return request.answer

    def _schedule(self, request: _Request, index: int, start: float) -> None:
        if index < len(request.texts):
            heapq.heappush(self._due, (start + _cost(request.texts[index]), next(self._arrivals), request, index))

    async def _work(self) -> None:
        # Parsing is bound by the processor, so parsing two batches at once would only double the memory.
        while self._due:
            for parse_many, batch in self._next_turn().items():
                await self._parse(parse_many, batch)

    def _next_turn(self) -> dict[ParseMany, list[tuple[_Request, str]]]:
        batches: defaultdict[ParseMany, list[tuple[_Request, str]]] = defaultdict(list)
        spent, answers_one = 0, False
        while self._due:
            due, _, request, index = self._due[0]
            if request.answer.done():
                heapq.heappop(self._due)
                continue
            cost, is_last = _cost(request.texts[index]), index + 1 == len(request.texts)
            # Once the turn will answer a request, a text that answers none would only delay it.
            if (spent and spent + cost > _TURN_COST) or (answers_one and not is_last):
                break
            spent, answers_one = spent + cost, answers_one or is_last
            self._clock += cost / len(self._due)
            heapq.heappop(self._due)
            self._schedule(request, index + 1, due)
            batches[request.parse_many].append((request, request.texts[index]))
        return batches

    async def _parse(self, parse_many: ParseMany, batch: list[tuple[_Request, str]]) -> None:
        texts = list(dict.fromkeys(text for _, text in batch))
        try:
            parses = dict(zip(texts, await asyncio.to_thread(parse_many, texts), strict=True))
        except Exception as error:
            if len(batch) > 1:  # One client's text must not fail the others.
                for one in batch:
                    await self._parse(parse_many, [one])
            elif not batch[0][0].answer.done():
                batch[0][0].answer.set_exception(error)
            return
        self._on_batch(len(texts))
        for request, text in batch:
            request.parses.append(parses[text])
            if len(request.parses) == len(request.texts) and not request.answer.done():
                request.answer.set_result(request.parses)


def _cost(text: str) -> int:
    return _TEXT_COST + len(text)
