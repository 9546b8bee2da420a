import pytest

from raf_core.data.examples import make_example
from raf_core.data.notation import read_annotated
from raf_core.knowledge.language_model import DraftingError
from raf_workspace.data.edits import add_examples
from raf_workspace.data.examples import ExampleFilter, list_examples
from raf_workspace.data.labels import rename_label
from raf_workspace.drafting import drafting_prompt, queue_drafting, set_drafter, written_for
from raf_workspace.jobs.queue import get_job
from raf_workspace.storage import locks
from tests.fixtures.language_model import completion, failure, language_model
from tests.fixtures.machines import wait_for

RAIN = "[IN:RAIN [SL:CITY ] ]"


def test_drafts_wait_in_the_inbox_marked_as_model_written(store, monkeypatch):
    monkeypatch.setenv("RAF_DRAFTING_KEY", "sk-secret")
    rows = {"train": "[IN:RAIN rain in [SL:CITY Oslo ] ]", "test": "[IN:RAIN wet in [SL:CITY Lima ] ]"}
    add_examples(store, [make_example(*read_annotated(row), split=split) for split, row in rows.items()])
    with pytest.raises(DraftingError, match="off"):
        queue_drafting(store, RAIN)

    replies = completion(["Rain in Oslo", "wet in Lima", "is Bern wet"]), failure(400, "bad sk-secret")
    with language_model(*replies) as server:
        monkeypatch.setenv("RAF_DRAFTING_URL", server.address)
        set_drafter(store, server.address, "tiny")
        shown = drafting_prompt(store, RAIN)
        id = queue_drafting(store, RAIN, 5, shown).id
        wait_for(lambda: not get_job(store, id).active)

    # No worker stays behind with this key.
    wait_for(lambda: not locks.is_held(store, "worker-drafting"), 10)
    job = get_job(store, id)
    assert job.state == "done", job.error
    assert job.result["added"] == 1 and "status 400" in job.result["note"]
    assert "rain in Oslo" in shown and "Lima" not in shown
    assert server.requests[0]["messages"] == [{"role": "user", "content": f"{shown}\nWrite 5."}]
    assert server.requests[0]["headers"]["Authorization"] == "Bearer sk-secret"
    [draft] = list_examples(store, ExampleFilter(labelled=False))
    assert (draft.text, draft.meta["model_written"]) == ("is Bern wet", "tiny")
    assert not [path for path in store.folder.rglob("*") if path.is_file() and b"sk-secret" in path.read_bytes()]

    rename_label(store, "SL:CITY", "SL:TOWN")
    assert written_for(store, draft).scenario == "[IN:RAIN [SL:TOWN ] ]"
