"""``raf serve`` as whoever runs it sees it: rude clients, metrics, reloads and the traffic log."""

import json
import shutil
import socket
import stat
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families

from raf_app.server.bodies import MAX_BATCH
from raf_core.data.limits import MAX_UTTERANCE_LENGTH
from raf_workspace.data.examples import list_examples
from raf_workspace.inbox.queue import open_inbox
from tests.fixtures.servers import projects, running, slim

TEXT = "will it rain in Oslo"
HEAD = b"POST /parse HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
IMPATIENT = """from raf_app import connections
from raf_app.server import gate
connections.HEADER_SECONDS = gate.BODY_SECONDS = 1"""


@pytest.fixture(scope="module")
def home(tmp_path_factory, packaged):
    home = tmp_path_factory.mktemp("served")
    (home / "current").symlink_to(packaged)
    return home


@pytest.fixture(scope="module")
def client(home):
    with running(
        "serve", "--model", home / "current", "--log", home / "log.jsonl", prelude=slim() + IMPATIENT
    ) as started:
        yield started


def metric(client, name, **labels):
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples if sample.name == name]
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def connect(client):
    return socket.create_connection(("127.0.0.1", client.base_url.port), 30)


def test_the_largest_batch_takes_turns_and_is_dropped_when_its_client_goes(client):
    texts = [f"{number} {TEXT * 100}"[:MAX_UTTERANCE_LENGTH] for number in range(MAX_BATCH)]
    body, before = json.dumps({"texts": texts}).encode(), metric(client, "raf_batch_size_sum")
    with connect(client) as greedy:
        greedy.sendall(HEAD % len(body) + body)
        wait_until(lambda: metric(client, "raf_waiting_utterances"))
        assert client.post("/parse", json={"text": TEXT}).json()["frame"]["label"] == "IN:GET_WEATHER"
        assert metric(client, "raf_waiting_utterances") > MAX_BATCH / 2
    wait_until(lambda: metric(client, "raf_requests_total", route="/parse", status="499"))
    assert metric(client, "raf_waiting_utterances") == 0
    assert metric(client, "raf_batch_size_sum") - before < MAX_BATCH / 2


def test_slow_clients_lose_their_connections_and_an_idle_one_keeps_its_own(client):
    def ask(connection):
        connection.sendall(b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n")
        answer = b""
        while not answer.endswith(b"}"):
            answer += connection.recv(1000) or pytest.fail("The connection was closed.")

    with connect(client) as idle, connect(client) as silent, connect(client) as cut, connect(client) as dripping:
        ask(idle)
        ask(dripping)
        cut.sendall(HEAD % 100 + b'{"text"')
        dripping.sendall(b"GET /health HTTP/1.1\r\nX-Slow: ")
        with pytest.raises(ConnectionError):
            for _ in range(300):
                dripping.sendall(b"a")
                time.sleep(0.1)
        assert silent.recv(1000) == b""
        assert cut.recv(1000).startswith(b"HTTP/1.1 408")
        ask(idle)


def test_metrics_count_requests_and_intents_and_hold_no_text(client):
    def counts():
        return [
            metric(client, "raf_parses_total", intent="IN:CALL"),
            metric(client, "raf_requests_total", route="/parse", status="200"),
            metric(client, "raf_requests_total", route="/parse", status="422"),
            metric(client, "raf_requests_total", route="other", status="404"),
            metric(client, "raf_request_seconds_count", route="/parse"),
        ]

    before = counts()
    client.post("/parse", json={"texts": ["ring mum and dad"] * 3, "abstain": False})
    client.post("/parse", json={})
    client.get("/dad")
    assert [new - old for new, old in zip(counts(), before, strict=True)] == [3, 1, 1, 1, 2]
    assert "dad" not in client.get("/metrics").text


def test_a_reload_drops_no_request_and_a_bad_one_changes_nothing(client, home, packaged):
    def reload(folder, **options):
        (home / "next").symlink_to(folder)
        (home / "next").replace(home / "current")
        return client.post("/reload", **options)

    def keep_asking():
        answers = []
        while not stop.is_set() or not answers:
            answers.append(client.post("/parse", json={"texts": [TEXT] * 40}))
        return answers

    # The same model, but one that declines everything.
    shy, stop = shutil.copytree(packaged, home / "shy"), threading.Event()
    manifest = json.loads((shy / "parser.json").read_text())
    manifest["config"]["threshold"] = 2
    (shy / "parser.json").write_text(json.dumps(manifest))
    with ThreadPoolExecutor(2) as pool:
        askers = [pool.submit(keep_asking) for _ in range(2)]
        try:
            assert reload(shy, headers={"Origin": "http://localhost:1"}).status_code == 403
            refused = reload(home / "missing")
            assert refused.status_code == 409
            assert "missing is not a folder" in refused.json()["detail"]
            assert client.post("/parse", json={"text": TEXT}).json()["frame"]
            assert reload(shy).json() == {"status": "ok", "scenarios": 6}
            assert client.post("/parse", json={"text": TEXT}).json()["frame"] is None
            assert reload(packaged).status_code == 200
        finally:
            stop.set()
    for answer in (answer for asker in askers for answer in asker.result()):
        assert answer.status_code == 200
        assert len({one["scenario"] for one in answer.json()}) == 1


def test_the_log_is_private_and_can_be_moved_away_or_fail(client, home):
    log = home / "log.jsonl"
    log.rename(home / "old.jsonl")
    answers = client.post("/parse", json={"texts": [TEXT, "ring\nTromsø"]}).json()
    lines = [json.loads(line) for line in log.read_text(encoding="utf-8").splitlines()]
    assert [(line["text"], line["served"]["scenario"]) for line in lines] == [
        (answer["text"], answer["scenario"]) for answer in answers
    ]
    assert stat.S_IMODE(log.stat().st_mode) == 0o600
    log.unlink()
    log.mkdir()
    assert client.post("/parse", json={"text": TEXT}).status_code == 200
    log.rmdir()


def test_an_imported_log_puts_the_doubtful_first(client, home, raf, trained):
    (home / "log.jsonl").unlink(missing_ok=True)
    sure, doubtful = "hey will it rain in Oslo today", "xkq zzv plf"
    first, second, _ = client.post("/parse", json={"texts": [sure, doubtful, sure]}).json()
    assert first["confidence"] > second["confidence"]
    raf("import", home / "log.jsonl", "--workspace", trained.folder)
    waiting = [example for example in list_examples(trained) if example.frame is None]
    assert {example.text: example.count for example in waiting} == {sure: 2, doubtful: 1}
    assert list(open_inbox(trained).texts.values()) == [doubtful, sure]


def test_a_log_that_cannot_be_written_is_refused_at_the_start(raf, packaged):
    assert "nowhere/log.jsonl" in raf("serve", "--model", packaged, "--log", "nowhere/log.jsonl", code=1).err


def test_the_serving_install_is_a_part_of_the_whole():
    whole, serving = projects()
    assert serving["version"] == f"{whole['version']}+serving"
    assert set(serving["dependencies"]) < set(whole["dependencies"])
