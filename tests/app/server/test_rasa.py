"""The service as a Rasa bot's NLU. ``RAF_TEST_RASA`` names the ``rasa`` program of a Rasa 3.6 environment."""

import os
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest

from raf_app.server.rasa import payload_response, rasa_response
from raf_core import Frame, Parse
from raf_core.formats.reading import read_paths
from raf_core.pipeline.predictions import Candidate
from raf_workspace import Workspace
from tests.encoders import write_tiny_encoder
from tests.fixtures.servers import free_port, running, slim

BOT = Path(__file__).with_name("rasa_bot")
RECORDED = BOT / "requests.jsonl"
CONVERSATION = {
    "hello there": "Hello!",
    "a huge pizza with ham and a small one with olives": "The first is large, and the second has olives.",
    '/choose{"size": "small"}': "Now it is small.",
    "bring it from the shop to the office": "On its way to the office.",
    "when are you open": "We are open until ten.",
    "can i pay by card": "Cash or card.",
}
RECORDER = """
from raf_app.server import gate
async def record(request, read=gate._read_body):
    body = await read(request)
    with open({path!r}, "ab") as file:
        file.write(body + b"\\n")
    return body
gate._read_body = record
"""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    home, nlu = tmp_path_factory.mktemp("pizza"), BOT / "data" / "nlu.yml"
    texts = [example.text for example in read_paths([nlu]).contents.examples]
    encoder = write_tiny_encoder(tmp_path_factory.mktemp("encoder"), texts)
    workspace = Workspace.open(home / "workspace")
    workspace.import_files(nlu)
    workspace.train(encoder=str(encoder))
    workspace.package(home / "model")
    return home / "model"


def test_the_requests_that_rasa_sent_get_what_its_bot_needs(model):
    with running("serve", "--model", model, prelude=slim(), RAF_TOKEN="sesame") as client:

        def post(body, path="/model/parse"):
            return client.post(path, content=body, headers={"Content-Type": "application/json"})

        bodies = RECORDED.read_bytes().splitlines()
        greeting, order, button, delivery, hours, payment = (post(body).json() for body in bodies)
        strangers = [bodies[0].replace(b'"sesame"', token) for token in (b'"wrong"', b"null", rb'"\ud800"', b"[]")]
        assert {post(body).status_code for body in (*strangers, b"", b"[1]", b"[" * 100_000)} == {401}
        for text in ("", " \n"):
            blank = client.post("/model/parse", json={"text": text, "token": "sesame"}).json()
            assert (blank["text"], blank["intent"]["name"], blank["entities"]) == (text, "nlu_fallback", [])
        assert post(bodies[0], "/reload").status_code == 401

    def entities(answer, *keys):
        return [tuple(entity.get(key) for key in ("entity", "value", *keys)) for entity in answer["entities"]]

    names = [answer["intent"]["name"] for answer in (greeting, order, button, delivery, hours, payment)]
    assert names == ["greet", "order", "choose", "deliver", "faq", "faq"]
    assert entities(order, "group") == [
        ("size", "large", "1"),
        ("topping", "ham", "1"),
        ("size", "small", "2"),
        ("topping", "olives", "2"),
    ]
    assert entities(button) == [("size", "small")]
    assert entities(delivery, "role", "group") == [("place", "shop", "from", None), ("place", "office", "to", None)]
    assert hours["response_selector"]["all_retrieval_intents"] == ["faq"]
    actions = [answer["response_selector"]["faq"]["response"]["utter_action"] for answer in (hours, payment)]
    assert actions == ["utter_faq/opening_hours", "utter_faq/payment"]


@pytest.mark.skipif("RAF_TEST_RASA" not in os.environ, reason="RAF_TEST_RASA does not name a Rasa 3.6")
def test_a_real_rasa_bot_holds_a_conversation(model, tmp_path):
    bot, heard, port = shutil.copytree(BOT, tmp_path / "bot"), tmp_path / "heard.jsonl", free_port()
    rasa = os.environ["RAF_TEST_RASA"]
    there = {"cwd": bot, "env": os.environ | {"RASA_TELEMETRY_ENABLED": "false", "PYTHONPATH": ""}}
    subprocess.run([rasa, "train", "core"], check=True, **there)
    with running("serve", "--model", model, prelude=RECORDER.format(path=str(heard)), RAF_TOKEN="sesame") as nlu:
        (bot / "endpoints.yml").write_text(f"nlu:\n  url: {nlu.base_url}\n  token: sesame\n")
        server = psutil.Popen([rasa, "run", "--interface", "127.0.0.1", "--port", str(port)], **there)
        try:
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=120) as user:
                while server.poll() is None:
                    with suppress(httpx.ConnectError):
                        user.get("/")
                        break
                    time.sleep(0.5)
                replies = [
                    user.post("/webhooks/rest/webhook", json={"sender": "guest", "message": text}).json()
                    for text in CONVERSATION
                ]
        finally:
            with suppress(psutil.NoSuchProcess):
                for process in (*server.children(recursive=True), server):
                    process.kill()
    assert [[message["text"] for message in reply] for reply in replies] == [[text] for text in CONVERSATION.values()]
    assert replies[1][0]["buttons"][0]["payload"] == list(CONVERSATION)[2]
    assert heard.read_text() == RECORDED.read_text()


@pytest.mark.parametrize(
    ("text", "name", "confidence", "entities"),
    [
        ("/restart", "restart", 1, []),
        (' /pick@0.4{"n": [1, 2], "ok": true} ', "pick", 0.4, [("n", 1), ("n", 2), ("ok", True)]),
        ("/pick@7", "pick", 1, []),
        ("/pick@1.2.3", "pick", 0, []),
        ("/pick{size: large}", "pick", 1, []),
        ('/pick{"n": NaN}', "pick", 1, []),
        (r'/pick{"n": "\ud800"}', "pick", 1, []),
        ("/Make Appointment", "Make Appointment", 1, []),
        ("/faq/hours", "faq", 1, []),
    ],
)
def test_a_payload_is_read_as_rasa_reads_it(text, name, confidence, entities):
    answer = payload_response(text, {"IN:Make Appointment", "IN:faq/hours"})
    assert answer["intent"] == {"name": name, "confidence": confidence}
    assert [(entity["entity"], entity["value"]) for entity in answer["entities"]] == entities


@pytest.mark.parametrize("text", ["/", "/ what is this", "/usr/bin", "a /b", '/{"a": 1}'])
def test_prose_may_begin_with_a_slash(text):
    assert payload_response(text, {"IN:greet"}) is None


def test_a_retrieval_intent_gathers_the_probability_of_its_responses():
    odds = {"IN:faq/hours": 0.375, "IN:a/b/c": 0.25, "IN:chat/joke": 0.25, "IN:faq/price": 0.125}
    candidates = tuple(Candidate(Frame(label), 0, probability) for label, probability in odds.items())
    answer = rasa_response(Parse("open?", Frame("IN:faq/hours"), 0.4, candidates), odds)
    assert [tuple(one.values()) for one in answer["intent_ranking"]] == [("faq", 0.5), ("a/b/c", 0.25), ("chat", 0.25)]
    selector = answer["response_selector"]
    assert selector["all_retrieval_intents"] == ["chat", "faq"]
    assert [tuple(one.values()) for one in selector["faq"]["ranking"]] == [("faq/hours", 0.75), ("faq/price", 0.25)]
    assert selector["default"]["response"]["utter_action"] == "utter_faq/hours"
    declined = rasa_response(Parse("xkq", None, 0.0, candidates), odds)
    assert [one["name"] for one in declined["intent_ranking"]] == ["nlu_fallback", "faq", "a/b/c", "chat"]
