import asyncio
from dataclasses import dataclass, field

import pytest

from raf_app.server.fair_queue import FairQueue
from raf_core import Parse


@dataclass(eq=False)
class Echo:
    """Keeps the batches that it is given."""

    batches: list = field(default_factory=list)

    def __call__(self, texts):
        self.batches.append(texts)
        if "poison" in texts:
            raise ValueError("poison")
        return [Parse(text, None, 0.0) for text in texts]


def long_texts(name, count=50):
    return [f"{name} {number} ".ljust(2000, "x") for number in range(count)]


def run(scenario):
    async def start():
        await asyncio.wait_for(scenario(FairQueue(lambda size: None), Echo()), 30)

    asyncio.run(start())


def test_requests_share_a_batch_only_with_their_like():
    async def scenario(queue, echo):
        other, sent = Echo(), [["a"], ["a"], ["b"], ["c"]]
        answers = await asyncio.gather(*map(queue.submit, (echo, echo, echo, other), sent))
        assert [[parse.text for parse in answer] for answer in answers] == sent
        assert (echo.batches, other.batches) == ([["a", "b"]], [["c"]])

    run(scenario)


@pytest.mark.parametrize("rivals", [1, 40])
def test_a_short_request_overtakes_long_ones(rivals):
    async def scenario(queue, echo):
        sent = [long_texts(rival, 5) for rival in range(rivals)]
        pending = asyncio.gather(*(queue.submit(echo, texts) for texts in sent))
        await asyncio.sleep(0)
        await queue.submit(echo, ["short"])
        assert echo.batches.index(["short"]) <= 1
        assert [[parse.text for parse in answer] for answer in await pending] == sent

    run(scenario)


def test_a_single_text_does_not_wait_for_a_turn_full_of_another_request():
    async def scenario(queue, echo):
        many = queue.submit(echo, [f"text {number}" for number in range(200)])
        await asyncio.sleep(0)
        await queue.submit(echo, ["a single text"])
        assert len(echo.batches[0]) > 16
        assert "a single text" in echo.batches[1] and len(echo.batches[1]) <= 3
        await many

    run(scenario)


def test_a_stream_of_short_requests_does_not_starve_a_long_one():
    async def scenario(queue, echo):
        async def pester(name):
            while not long.done():
                await queue.submit(echo, [name])

        long = queue.submit(echo, long_texts("long", 2))
        await asyncio.gather(*(pester(f"client {number}") for number in range(100)))
        assert len(long.result()) == 2

    run(scenario)


def test_a_cancelled_request_gets_no_more_turns():
    async def scenario(queue, echo):
        abandoned = queue.submit(echo, long_texts("gone"))
        await asyncio.sleep(0)
        assert queue.waiting == 49
        abandoned.cancel()
        assert queue.waiting == 0
        await queue.submit(echo, long_texts("kept", 3))
        assert [batch[0][:4] for batch in echo.batches] == ["gone", "kept", "kept", "kept"]

    run(scenario)


def test_a_text_that_fails_spares_the_rest_of_its_batch():
    async def scenario(queue, echo):
        good, bad = queue.submit(echo, ["a", "b"]), queue.submit(echo, ["poison", "c"])
        assert [parse.text for parse in await good] == ["a", "b"]
        with pytest.raises(ValueError, match="poison"):
            await bad

    run(scenario)
