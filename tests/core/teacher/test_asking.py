import json

import pytest

from raf_core.data.bank import build_bank
from raf_core.data.examples import Example
from raf_core.data.notation import write_frame
from raf_core.data.signatures import Signature
from raf_core.data.slots import SlotSpec
from raf_core.teacher.language_model import Connection, Drafter, DraftingError, Reply, check_address
from raf_core.teacher.questions import labelling, writing
from raf_core.teacher.replies import check_reply
from tests.fixtures.language_model import SILENCE, completion, examples, failure, item, language_model, redirect

BANK = build_bank(
    [],
    ["[IN:X ]", "[IN:GO [SL:to [IN:HOME [SL:who ] ] ] ]"],
    slots={"SL:guests": SlotSpec("number"), "SL:outside": SlotSpec("boolean")},
    signatures={"IN:BOOK": Signature().taking(["SL:guests", "SL:outside", "SL:who"], ())},
)
AB = examples(item("a", "IN:X"), item("b", "IN:X"))
A, B, NO = (json.dumps(item(text, "IN:X")) for text in ("a", "b", "no"))


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setenv("RAF_DRAFTING_KEY", "sk-secret")
    monkeypatch.delenv("RAF_DRAFTING_URL", raising=False)
    monkeypatch.setattr("urllib3.Retry.sleep", lambda *_: None)


def drafted(server, address=None):
    question = writing(BANK, "[IN:X ]", 5, [])
    reply = Connection(Drafter(address or server.address, "tiny")).ask(question.prompt, question.schema, 500)
    return list(check_reply("tiny", question, reply, BANK).frames)


def test_the_key_goes_only_to_the_address_beside_it(monkeypatch):
    with language_model(AB) as ours, language_model(AB) as theirs:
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
    with language_model(AB) as server, language_model(failure(502, "proxy")) as proxy:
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
        language_model(AB) as other,
        language_model(redirect(status, other.address)) as server,
        pytest.raises(DraftingError, match=f"redirects to “{other.address}”"),
    ):
        drafted(server)
    assert not other.requests


def test_a_rate_limit_is_waited_out_and_a_wordy_reply_is_read():
    items = [item(text, "IN:X") for text in ("a  b", 7, "...", "[IN:X c ]")]
    with language_model(failure(429, "slow down"), completion(f"Sure!\n```json\n{json.dumps(items)}\n```")) as server:
        assert drafted(server) == ["a b"]
    assert [request["path"] for request in server.requests] == ["/v1/chat/completions"] * 2


def test_options_that_a_server_refuses_are_left_out_from_then_on():
    with language_model(*[failure(400, "unknown option")] * 2, AB) as server:
        connection = Connection(Drafter(server.address, "tiny"))
        connection.ask("Write.", {"type": "object"}, 500), connection.ask("Write.", {"type": "object"}, 70)
    first, _, *last = server.requests
    assert first["response_format"]["json_schema"]["schema"] == {"type": "object"}
    assert [(each.get("response_format"), each["max_tokens"]) for each in last] == [(None, 500), (None, 70)]


@pytest.mark.parametrize(
    "reply",
    [
        completion(f"<think>[{NO}]</think>[{A}, {B}]"),
        completion(f'Perhaps {{"examples": [{NO}]}}.\n</think>\n[{A}, {B}]'),
        completion(f"[THINK][{NO}][/THINK][{A}, {B}]"),
        completion(f'First [{NO}], so: {{"examples": [{A}, {B}]}}'),
        completion([{"type": "thinking", "text": f"[{NO}]"}, {"type": "text", "text": f"[{A}, {B}]"}]),
        completion(f'[{NO}]</think>```json\n{{"examples": [{A}, {B}, {NO[:-3]}', "length"),
    ],
)
def test_thoughts_and_half_an_example_are_not_read(reply):
    with language_model(reply) as server:
        assert drafted(server) == ["a", "b"]


@pytest.mark.parametrize(
    ("said", "outcome"),
    [
        (item("two [of] us, outside", "BOOK", ("guests", "two"), outside="true"), "[SL:outside [=true] ]"),
        (item("TWO [of] us, outside", "IN:BOOK", ("SL:who", "[of] us")), r"[SL:who \[of\] us ]"),
        (item("two [of] us, outside", "none"), "None"),
        (item("three of us", "IN:BOOK"), "a text that was not asked about"),
        (item("two [of] us, outside", "IN:PAY"), "a label that is not in the bank"),
        (item("two [of] us, outside", "IN:X", ("SL:guests", "two")), "a slot that its intent does not take"),
        (item("two [of] us, outside", "IN:BOOK", ("SL:guests", "2")), "words that its text lacks"),
        (item("two [of] us, outside", "IN:BOOK", ("SL:guests", "outside")), "words that their slot cannot hold"),
        (item("two [of] us, outside", "IN:BOOK", who="Ann"), "a value that its slot cannot imply"),
        (item("two [of] us, outside", "IN:BOOK", outside="perhaps"), "a value that its slot cannot imply"),
        (item("two [of] us, outside", "IN:BOOK") | {"slots": "guests"}, "a label that is not in the bank"),
    ],
)
def test_a_label_is_checked_against_the_bank_and_the_text(said, outcome):
    question = labelling(BANK, "label", [Example("two [of] us, outside", id="1")], list(BANK.takes), [])
    checked = check_reply("tiny", question, Reply(json.dumps([said]), False), BANK)
    results = [str(frame and write_frame(frame, text)) for text, frame in checked.frames.items()]
    (result,) = [*results, *checked.refused]
    assert outcome in result


def test_what_is_written_has_the_scenario_that_was_asked_for():
    inside = {"slot": "SL:to", "words": "", "value": "", "inside": item("", "IN:HOME", ("SL:who", "Ann"))}
    items = [item("go to Ann's", "IN:GO") | {"slots": [inside]}, item("just go", "IN:GO")]
    question = writing(BANK, "[IN:GO [SL:to [IN:HOME [SL:who ] ] ] ]", 2, [])
    checked = check_reply("tiny", question, Reply(json.dumps(items), False), BANK)
    assert [frame.scenario for frame in checked.frames.values()] == [question.scenario]
    assert checked.refused == {"another scenario than was asked for": 1}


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
        (completion('{"examples": [{"text": "cut sho', "length"), "length limit"),
        (completion('Let me think: ["no", "nor"], or', "length"), "length limit"),
        (completion(None, "length"), "length limit"),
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
    monkeypatch.setattr("raf_core.teacher.language_model.TIMEOUT_SECONDS", 0.3)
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
