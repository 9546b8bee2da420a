import pytest

from raf_core.knowledge.drafting import draft_batches
from raf_core.knowledge.language_model import Drafter, DraftingError, check_address
from tests.fixtures.language_model import SILENCE, completion, failure, language_model, redirect


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setenv("RAF_DRAFTING_KEY", "sk-secret")
    monkeypatch.delenv("RAF_DRAFTING_URL", raising=False)
    monkeypatch.setattr("urllib3.Retry.sleep", lambda *_: None)


def drafted(server, count=2, address=None):
    batches = draft_batches(Drafter(address or server.address, "tiny"), "Write.", count, known=["Known one"])
    return [text for batch in batches for text in batch]


def test_the_key_goes_only_to_the_address_beside_it(monkeypatch):
    with language_model(completion(["a", "b"])) as ours, language_model(completion(["a", "b"])) as theirs:
        drafted(ours)
        monkeypatch.setenv("RAF_DRAFTING_URL", f"{ours.address}/")
        drafted(ours)
        drafted(ours, address=f"{ours.address}/../other")
        drafted(theirs)
    sent = [request["headers"].get("Authorization") for request in ours.requests + theirs.requests]
    assert sent == [None, "Bearer sk-secret", None, None]


def test_nothing_ambient_is_sent_and_no_proxy_hears_a_call_to_this_machine(monkeypatch, tmp_path):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "CUSTOM_HEADERS"):
        monkeypatch.setenv(f"OPENAI_{name}", "X-Other: ambient")
    (tmp_path / "netrc").write_text("default login ambient password ambient\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with language_model(completion(["a", "b"])) as server, language_model(failure(502, "proxy")) as proxy:
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
            monkeypatch.setenv(name, proxy.address.removesuffix("/v1"))
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        drafted(server)
        drafted(server, address=server.address.replace("127.0.0.1", "localhost"))
    assert not proxy.requests
    assert not any(word in str(server.requests) for word in ("ambient", "Authorization"))


@pytest.mark.parametrize("status", [302, 307, 308])
def test_a_redirect_is_not_followed(status):
    with (
        language_model(completion(["a", "b"])) as other,
        language_model(redirect(status, other.address)) as server,
        pytest.raises(DraftingError, match=f"redirects to “{other.address}”"),
    ):
        drafted(server)
    assert not other.requests


def test_a_rate_limit_is_waited_out_and_a_wordy_reply_is_read():
    wordy = 'Sure!\n```json\n{"utterances": ["a  b", 7, "", "...", "known one.", "[IN:X c ]"]}\n```'
    with language_model(failure(429, "slow down"), completion(wordy), completion(["A b", "c", "d"])) as server:
        assert drafted(server) == ["a b", "c"]
    assert [request["path"] for request in server.requests] == ["/v1/chat/completions"] * 3


@pytest.mark.parametrize(
    "reply",
    [
        completion('<think>["no", "nor"]</think>["a", "b"]'),
        completion('Perhaps {"utterances": ["no", "nor"]}.\n</think>\n["a", "b"]'),
        completion('[THINK]["no", "nor"][/THINK]["a", "b"]'),
        completion('First ["no", "nor"], so: {"utterances": ["a", "b"]}'),
        completion([{"type": "thinking", "text": '["no", "nor"]'}, {"type": "text", "text": '["a", "b"]'}]),
        completion('["no"]</think>```json\n{"utterances": ["a", "b", "cut sho', "length"),
    ],
)
def test_thoughts_and_half_an_utterance_are_no_drafts(reply):
    with language_model(reply) as server:
        assert next(draft_batches(Drafter(server.address, "tiny"), "Write.", 5)) == ["a", "b"]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (failure(401, "Incorrect key sk-secret"), "refused the key.*RAF_DRAFTING_URL.*RAF_DRAFTING_KEY"),
        (failure(404, "model tiny not found"), "model tiny not found.*model's name"),
        (failure(429, "quota of sk-secret"), "rate limit"),
        ((502, "<html>"), "status 502"),
        (failure(200, "no credit for sk-secret"), "reported an error, “no credit for …”"),
        ((200, '{"error": "out of memory"}'), "reported an error, “out of memory”"),
        (completion(None, refusal="I will not."), "refused, saying “I will not.”"),
        (completion(None, "content_filter"), "content filter"),
        (completion("Sorry, I can't."), "said “Sorry, I can't.” in place of a list"),
        (completion('<think>["no", "nor"]'), "said nothing"),
        (completion('{"utterances": ["cut sho', "length"), "length limit"),
        (completion('Let me think: ["no", "nor"], or', "length"), "length limit"),
        (completion(None, "length"), "length limit"),
        (completion(["known one"]), "only repeated"),
        ((200, '{"choices": []}'), "Check that the address"),
        ((200, "[1]"), "Check that the address"),
        ((200, "<html>"), "Check that the address"),
    ],
)
def test_a_failure_says_what_to_do_and_never_the_key(reply, message, monkeypatch):
    with language_model(reply) as server, pytest.raises(DraftingError, match=message) as error:
        monkeypatch.setenv("RAF_DRAFTING_URL", server.address)
        drafted(server)
    assert "sk-secret" not in str(error.value)
    assert ("address" in str(error.value)) == ("address" in message or reply[0] in (401, 404))
    assert len(server.requests) <= 3


def test_a_garbled_key_is_not_quoted(monkeypatch):
    monkeypatch.setenv("RAF_DRAFTING_KEY", "sk-sec\nret")
    with language_model(SILENCE) as server, pytest.raises(DraftingError, match="Copy the key again"):
        monkeypatch.setenv("RAF_DRAFTING_URL", server.address)
        drafted(server)


def test_a_silent_server_is_asked_once(monkeypatch):
    monkeypatch.setattr("raf_core.knowledge.language_model.TIMEOUT_SECONDS", 0.3)
    with language_model(SILENCE) as server, pytest.raises(DraftingError, match="did not answer in time"):
        drafted(server)
    assert len(server.requests) <= 1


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
