import os

import pytest

from raf_core.data.examples import Example
from raf_core.data.proposals import proposed
from raf_core.teacher.language_model import DraftingError
from raf_workspace.data.edits import add_examples, update_examples
from raf_workspace.data.examples import ExampleFilter, list_examples
from raf_workspace.data.labels import rename_label
from raf_workspace.inbox.queue import open_inbox
from raf_workspace.jobs.queue import get_job
from raf_workspace.storage import locks
from raf_workspace.teacher.opinions import read_opinions
from raf_workspace.teacher.running import queue_teaching
from tests.fixtures.language_model import SILENCE, completion, examples, failure, item, language_model
from tests.fixtures.machines import wait_for
from tests.fixtures.tools import call, taught, write

PAID = item("send $5 to Cy", "IN:send_money", ("SL:amount", "$5"), ("SL:name:send_money", "Cy"))
MISTAKEN = item("a table for 2 in Bern", "IN:make_playlist")
PLAYLIST = item("a rock playlist", "IN:make_playlist", ("SL:genres", "rock"))


@pytest.fixture
def workspace(store, tmp_path):
    workspace = taught(store.folder)
    add_examples(store, [Example(text) for text in (PAID["text"], MISTAKEN["text"], "tell me a joke", "pay Zed $1")])
    workspace.import_files(
        write(tmp_path / "test.jsonl", [call("pay Zed $1", "send_money", amount=1, name="Zed") | {"split": "test"}])
    )
    return workspace


def test_its_frames_wait_for_a_person_and_differences_come_first(workspace, store, monkeypatch):
    with pytest.raises(DraftingError, match="no teacher"):
        workspace.plan_teaching()
    lie = item("send money", "IN:send_money", ("SL:amount", "$9"))
    replies = (
        examples(PAID, MISTAKEN, item("tell me a joke", "none")),
        examples(PLAYLIST, lie),
        failure(500, "sk-secret"),
    )
    with language_model(*replies) as server:
        monkeypatch.setenv("RAF_DRAFTING_KEY", "sk-secret")
        monkeypatch.setenv("RAF_DRAFTING_URL", server.address)
        workspace.set_teacher(server.address, "tiny")
        plan = workspace.plan_teaching(write=20, label=10)
        assert not server.requests
        id = queue_teaching(store, plan).id
        wait_for(lambda: not get_job(store, id).active)
    wait_for(lambda: not locks.is_held(store, "worker-drafting"), 10)  # No worker stays behind with this key.

    result = get_job(store, id).result
    assert (result["labelled"], result["written"], sum(result["refused"].values())) == (3, 1, 1)
    assert "status 500" in result["note"]
    assert [each["messages"][0]["content"] for each in server.requests[:3]] == [it.prompt for it in plan.questions]
    assert "Zed" not in str(server.requests) and "called Dusk" in str(server.requests)
    assert not [path for path in store.folder.rglob("*") if path.is_file() and b"sk-secret" in path.read_bytes()]
    assert len(list_examples(store, ExampleFilter(split="train", labelled=True))) == 6
    assert not workspace.plan_teaching(write=0).questions

    rename_label(store, "IN:send_money", "IN:PAY")
    workspace.accept_agreed()
    rows = {row.text: row for row in list_examples(store)}
    assert (rows[PAID["text"]].gold.label, rows[PAID["text"]].origin) == ("IN:PAY", "model")
    assert rows[PAID["text"]].meta == {"model_labelled": "tiny"}
    assert rows[PLAYLIST["text"]].meta["model_written"] == "tiny"
    assert proposed(rows[MISTAKEN["text"]])
    workspace.plan_teaching()
    assert next(iter(open_inbox(store).texts.values())) == MISTAKEN["text"]


def test_it_keeps_to_its_budget_and_to_what_is_held_out(workspace, store, raf):
    with language_model(examples(PLAYLIST, tokens=3000)) as server:
        workspace.set_teacher(server.address, "tiny")
        assert workspace.plan_teaching(write=100, label=0, budget=4000).tokens <= 4000
        assert "Add --yes" in raf("--workspace", store.folder, "teacher", "ask").out and not server.requests
        done = raf(
            "--workspace", store.folder, "--json", "teacher", "ask", "--label", 0, "--budget", 4000, "--yes"
        ).json
        assert (len(server.requests), done["tokens"]) == (1, 3000) and "budget ran out" in done["note"]
        assert server.requests[0]["max_tokens"] < 4000

        plan = workspace.plan_teaching(write=0)
        (row,) = list_examples(store, ExampleFilter("joke"))
        update_examples(store, [type(row)(**vars(row) | {"split": "test"})])
        assert not workspace.teach(plan).rows and len(server.requests) == 1


@pytest.mark.parametrize(("reply", "message"), [(completion(None, refusal="No."), "refused"), (SILENCE, "in time")])
def test_a_teacher_that_refuses_or_hangs_changes_nothing(workspace, store, monkeypatch, reply, message):
    monkeypatch.setattr("raf_core.teacher.language_model.TIMEOUT_SECONDS", 0.3)
    revision = store.revision()
    with language_model(reply) as server, pytest.raises(DraftingError, match=message):
        workspace.set_teacher(server.address, "tiny")
        workspace.teach(workspace.plan_teaching(label=0))
    assert store.revision() == revision


def test_the_audit_gets_a_second_opinion_without_showing_its_own(workspace, store, tmp_path):
    good = [call(f"send ${n} to Ann", "send_money", amount=n, name="Ann") for n in range(1, 9)]
    good += [call(f"make a {it} playlist", "make_playlist") for it in ("new", "long", "short", "quiet", "loud", "fine")]
    workspace.import_files(write(tmp_path / "more.jsonl", [*good, call("send $9 to Ann", "make_playlist")]))
    workspace.audit()
    with language_model(examples(item("send $9 to Ann", "IN:send_money"))) as server:
        workspace.set_teacher(server.address, "tiny")
        assert workspace.teach(workspace.plan_teaching(write=0, label=0, audit=5)).opinions == 1
    assert '"send $9 to Ann", "intent"' not in server.requests[0]["messages"][0]["content"]
    assert read_opinions(store)["send $9 to Ann"].frame.label == "IN:send_money"


@pytest.mark.skipif(not os.environ.get("RAF_TEST_TEACHER"), reason="RAF_TEST_TEACHER names no server")
def test_a_real_small_model_is_asked_and_checked(workspace, store):
    """So small a model gets most frames wrong. Each of its items must be either kept as a proposal or refused."""
    workspace.set_teacher(os.environ["RAF_TEST_TEACHER"], "HuggingFaceTB/SmolLM2-135M-Instruct")
    done = workspace.teach(workspace.plan_teaching(write=2, label=1))
    waiting = list_examples(store, ExampleFilter(labelled=False))
    assert done.rows + sum(done.refused.values()) >= 2 and done.tokens > 500, done
    assert sum("proposal" in (row.meta or {}) for row in waiting) == done.rows
