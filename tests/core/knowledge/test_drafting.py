import pytest

from raf_core.knowledge.drafting import Drafter, DraftingError, check_address, draft_batches
from tests.fixtures.language_model import completion, failure, language_model


def drafted(server, count=2, key=""):
    batches = draft_batches(Drafter(server.address, "tiny", key), "Write.", count, known=["Known one"])
    return [text for batch in batches for text in batch]


def test_a_rate_limit_is_waited_out_and_a_wordy_reply_is_read(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-another")
    wordy = '<think>["no"]</think>Sure!\n```json\n{"utterances": ["a  b", 7, "", "known one.", "[IN:X c ]"]}\n```'
    with language_model(failure(429, "slow down"), completion(wordy), completion(["A b", "c", "d"])) as server:
        assert drafted(server) == ["a b", "c"]
    assert {request["authorization"] for request in server.requests} == {"Bearer none"}
    assert [request["path"] for request in server.requests] == ["/v1/chat/completions"] * 3


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (failure(401, "Incorrect key sk-secret"), "RAF_DRAFTING_KEY"),
        (failure(404, "model tiny not found"), "model tiny not found.*model's name"),
        (failure(429, "quota of sk-secret"), "rate limit"),
        ((502, "<html>"), "status 502"),
        (completion('{"utterances": ["cut sho'), "no new utterances"),
        (completion(None), "no new utterances"),
        ((200, '{"choices": []}'), "no new utterances"),
        ((200, "[1]"), "no new utterances"),
        ((200, "<html>"), "no new utterances"),
    ],
)
def test_a_failure_says_what_to_do_and_never_the_key(reply, message):
    with language_model(reply) as server, pytest.raises(DraftingError, match=message) as error:
        drafted(server, key="sk-secret")
    assert "sk-secret" not in str(error.value)
    assert len(server.requests) <= 3


def test_a_server_that_hangs_up_cannot_be_reached():
    with language_model() as server, pytest.raises(DraftingError, match="cannot be reached"):
        server.RequestHandlerClass = lambda *_: None
        drafted(server)


def test_an_address_is_tidied_and_holds_no_secret():
    assert check_address(" https://llm.invalid/v1/chat/completions/ ") == "https://llm.invalid/v1"
    for address in ("llm.invalid:80", "http://llm.invalid:x", "https://me:pw@llm.invalid", "http://llm.invalid?key=pw"):
        with pytest.raises(DraftingError) as error:
            check_address(address)
        assert "pw" not in str(error.value)
