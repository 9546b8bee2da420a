"""``raf serve`` and the workbench's password, as real processes on loopback."""

import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from raf_app.server.bodies import MAX_BATCH
from raf_app.server.gate import MAX_BODY_BYTES
from raf_core import Parser
from raf_core.data.slots import SlotSpec
from raf_core.pipeline.model_folder import read_config, read_model_folder, write_model_folder
from raf_workspace.data.edits import add_example
from tests.fixtures.servers import running, slim
from tests.workspace.contents import annotated

TEXT = "will it rain in Oslo"


@pytest.fixture(scope="module")
def client(packaged):
    with running("serve", "--model", packaged, prelude=slim()) as started:
        yield started


def test_it_answers_as_the_parser_does(client, packaged):
    expected = Parser.load(packaged).parse(TEXT).to_dict()
    with ThreadPoolExecutor(8) as clients:
        answers = list(clients.map(lambda _: client.post("/parse", json={"text": TEXT}).json(), range(24)))
    assert answers == [expected] * 24
    batch = client.post("/parse", json={"texts": ["ring mum and dad", TEXT], "abstain": False}).json()
    assert [answer["frame"]["label"] for answer in batch] == ["IN:CALL", "IN:GET_WEATHER"]
    assert client.get("/health").json() == {"status": "ok", "scenarios": 6}
    assert set(client.get("/openapi.json").json()["paths"]) == {"/parse", "/model/parse", "/health"}


def test_each_client_gets_values_for_its_own_moment(packaged, tmp_path):
    model = shutil.copytree(packaged, tmp_path / "model")
    manifest, bank = read_model_folder(model)
    slots = {"SL:LOCATION": SlotSpec(phrases={"Oslo": "OSL"}), "SL:DATE_TIME": SlotSpec(type="datetime")}
    write_model_folder(model, manifest, replace(bank, slots=slots), read_config(model, manifest))
    # The first two are one moment, in two time zones.
    tomorrows = {"2026-03-02T23:00+00:00": "2026-03-03", "2026-03-03T01:00+02:00": "2026-03-04"}
    tomorrows |= {"2024-02-28T09:00": "2024-02-29"}
    text = "forecast for Oslo tomorrow"
    with running("serve", "--model", model, prelude=slim()) as client, ThreadPoolExecutor(8) as clients:

        def ask(now):
            return client.post("/parse", json={"text": text, "now": now})

        for now, answer in zip([*tomorrows] * 8, clients.map(ask, [*tomorrows] * 8), strict=True):
            (frame,) = answer.json()["frames"]
            assert [leaf["value"] for leaf in frame["children"]] == ["OSL", tomorrows[now]]
        for refused, reason in ((ask("teatime"), "ISO 8601"), (ask(""), "ISO 8601"), (ask(5), "now")):
            assert refused.status_code == 422
            assert reason in refused.json()["detail"]
        assert client.post("/model/parse", json={"text": text}).json()["entities"][0]["value"] == "OSL"
        schemas = client.get("/openapi.json").json()["components"]["schemas"]
        assert set(schemas["Answer"]["properties"]) == set(answer.json())


def test_it_answers_in_rasas_shape(client):
    answer = client.post("/model/parse", json={"text": TEXT, "message_id": "1"}).json()
    assert answer["intent"] == answer["intent_ranking"][0]
    assert answer["intent"]["name"] == "GET_WEATHER"
    assert [[e[key] for key in ("entity", "start", "end", "value")] for e in answer["entities"]] == [
        ["LOCATION", 16, 20, "Oslo"]
    ]


@pytest.mark.parametrize("path", ["/parse", "/model/parse"])
@pytest.mark.parametrize(
    ("body", "status", "reason"),
    [
        (b"", 422, "Send JSON"),
        (b'{"text": ', 422, "Send JSON"),
        (b"\xff\xfe{", 400, "body"),
        (b"[" * 100_000, 400, "body"),
        (b'["rain"]', 422, "Send JSON"),
        (b"{}", 422, "text"),
        (b'{"text": 5}', 422, "text"),
        (rb'{"text": "a\ud800"}', 422, "utterance"),
        (b'{"text": "%s"}' % (b"a " * 50_000), 422, "characters"),
        (b" " * (MAX_BODY_BYTES + 1), 413, "fewer texts"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_bad_request_is_refused_with_a_reason(client, path, body, status, reason):
    answer = client.post(path, content=body, headers={"Content-Type": "application/json"})
    assert answer.status_code == status
    assert reason in answer.json()["detail"]


def test_a_bad_batch_is_refused_with_a_reason(client):
    assert "empty" in client.post("/parse", json={"text": "  "}).json()["detail"]
    for texts, reason in (([], "at least 1"), (["a"] * (MAX_BATCH + 1), "at most"), ([TEXT, " "], "Text 2")):
        answer = client.post("/parse", json={"texts": texts})
        assert answer.status_code == 422
        assert reason in answer.json()["detail"]


def test_without_a_token_it_answers_only_to_loopback_names(client):
    assert client.get("/health", headers={"Host": "rebound.example"}).status_code == 403


def test_a_workspace_is_served_behind_a_token_follows_saves_and_keeps_no_utterance(trained):
    with running("serve", "--workspace", trained.folder, RAF_TOKEN="sesame") as guarded:

        def status(**options):
            return guarded.post("/parse", json={"text": TEXT}, **options).status_code

        assert [status(), status(params={"token": "wrong"})] == [401, 401]
        assert [status(headers={"Authorization": "Bearer sesame"}), status(params={"token": "sesame"})] == [200, 200]
        statuses = [guarded.get("/health"), guarded.get("/metrics"), guarded.post("/reload")]
        assert [answer.status_code for answer in statuses] == [200, 401, 401]
        assert guarded.post("/reload", params={"token": "sesame"}).json()["scenarios"] == 6

        add_example(trained, annotated("[IN:STOP never mind ]"))
        asked = {"texts": ["never mind", "ring my secret agent"]}
        assert guarded.post("/parse", json=asked, params={"token": "sesame"}).json()[0]["scenario"] == "[IN:STOP ]"
    assert not any(b"secret agent" in path.read_bytes() for path in trained.folder.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("command", "secret"), [("serve", "RAF_TOKEN"), ("ui", "RAF_PASSWORD"), ("demo", "RAF_PASSWORD")]
)
def test_another_address_needs_a_secret(raf, command, secret):
    assert f"Set {secret}" in raf(command, "--host", "127.0.0.2", code=1).err


def test_a_busy_port_is_a_clear_error(raf, packaged):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        for command in (["ui"], ["serve", "--model", packaged]):
            assert "already in use" in raf(*command, "--port", busy.getsockname()[1], code=1).err


def test_a_password_guards_the_workbenchs_pages_and_socket(store):
    with running("ui", "--workspace", store.folder, RAF_PASSWORD="sésame") as browser:
        stream = f"ws://127.0.0.1:{browser.base_url.port}/_stcore/stream"
        assert browser.get("/").status_code == 401
        assert browser.get("/", auth=("me", "wrong")).status_code == 401
        with pytest.raises(InvalidStatus, match="403"):
            connect(stream, proxy=None)
        assert browser.get("/", auth=("me", "sésame")).status_code == 200
        assert browser.get("/data").status_code == 200
        cookies = {"Cookie": "; ".join(f"{name}={value}" for name, value in browser.cookies.items())}
        with connect(stream, additional_headers=cookies, proxy=None) as opened:
            assert opened.ping().wait(30)


def test_the_workbench_refuses_other_origins_without_looking_up_its_own_address(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".streamlit").mkdir()
    (tmp_path / ".streamlit" / "config.toml").write_text('server.corsAllowedOrigins = ["https://proxy.invalid"]')
    mock = """from streamlit import net_util
net_util.get_external_ip = net_util.get_internal_ip = lambda: open("asked", "w").close()"""
    with running("ui", "--workspace", store.folder, prelude=mock) as browser:
        port = browser.base_url.port
        stream = f"ws://127.0.0.1:{port}/_stcore/stream"
        for origin in ("http://stranger.invalid", f"http://localhost:{port + 1}", "http://127.0.0.1", "null"):
            with pytest.raises(InvalidStatus, match="403"):
                connect(stream, origin=origin, proxy=None)
            assert not (tmp_path / "asked").exists()
            assert browser.get("/_stcore/host-config", headers={"Origin": origin}).status_code == 403
        for origin in (f"http://127.0.0.1:{port}", "https://proxy.invalid"):
            with connect(stream, origin=origin, proxy=None) as opened:
                assert opened.ping().wait(30)
    assert not (tmp_path / "asked").exists()
