import shutil
from dataclasses import replace

import pytest

from raf_core.data.examples import make_example
from raf_core.data.frames import Frame
from raf_core.errors import FrameError
from raf_core.progress import ignore_progress
from raf_workspace.data.drafts import Edited
from raf_workspace.data.edits import add_examples, update_examples
from raf_workspace.data.examples import ExampleFilter, get_example, list_examples
from raf_workspace.data.labels import set_label
from raf_workspace.errors import StaleEdit
from raf_workspace.inbox.actions import accept, add_utterances, count_lines, discard
from raf_workspace.inbox.drafts import read_drafts
from raf_workspace.inbox.queue import keep_parsed, likeness, open_inbox, scenario_seeds
from raf_workspace.jobs.queue import cancel_job, insert_job
from raf_workspace.jobs.running import run_here
from raf_workspace.live.parser import live_parser
from raf_workspace.runs.records import TrainOptions
from raf_workspace.runs.training import train
from raf_workspace.storage.history import undo
from raf_workspace.storage.store import Store


@pytest.fixture
def store(tmp_path, small_examples):
    store = Store.open(tmp_path)
    add_examples(store, small_examples)
    return store


def waiting(store):
    return list_examples(store, ExampleFilter(labelled=False))


def test_lines_are_kept_as_typed_and_counted():
    assert count_lines(" rain [now] \r\n\r\nstop\nstop\na\u2028b") == {" rain [now] ": 1, "stop": 2, "a\u2028b": 1}
    with pytest.raises(FrameError, match=r"Line 3: .*limit"):
        count_lines("a\n\n" + "b" * 5000)


def test_the_services_log_can_be_pasted():
    line = '{"text": "caf\\u00e9 {now}", "served": {"time": "2026-03-04T10:00:00", "scenario": null, "is_new": false}}'
    assert count_lines(f"{line}\r\nweb-1  | {line}\nstop\n") == {"café {now}": 2, "stop": 1}
    for cut in (line[:40], line[30:]):
        with pytest.raises(FrameError, match="Line 2"):
            count_lines(f"{line}\n{cut}")
    with pytest.raises(FrameError, match="Upload it as a file"):
        count_lines('[\n {\n  "said": "hi"\n }\n]')


def test_known_utterances_are_left_out(store):
    add_examples(store, [make_example("secret test row", "[IN:A ]", split="test")])
    first = add_utterances(store, {"Stop": 2, "stop ": 1, "Secret  test row": 1})
    assert (first.added, first.waiting, first.annotated) == (1, 0, 1)
    assert [(row.text, row.count) for row in waiting(store)] == [("Stop", 3)]
    again = add_utterances(store, {"STOP": 1})
    assert (again.added, again.waiting, again.change) == (0, 1, None)


def test_decisions_are_undone_and_refused_when_stale(store):
    add_utterances(store, {"snow?": 1, "odd": 1})
    add_utterances(store, {"hail?": 1}, "mine")
    before = snow, odd, hail = waiting(store)
    frames = [Frame("IN:GET_WEATHER"), Frame("IN:NEW"), Frame("IN:GET_WEATHER")]
    change = accept(store, [(row, Edited(row.text, frame)) for row, frame in zip(before, frames, strict=True)])
    assert [get_example(store, row.id).domain for row in (snow, odd, hail)] == ["weather", "default", "mine"]
    with pytest.raises(StaleEdit):
        discard(store, [odd])
    undo(store, change.id)
    undo(store, discard(store, waiting(store)).id)
    assert waiting(store) == before


def test_a_scenario_without_examples_is_sought_by_its_descriptions(store):
    set_label(store, "IN:SUNSET", description="when the sun goes down")
    add_utterances(store, {"play jazz": 1, "when does the sun set": 1})
    inbox = open_inbox(store)
    ranked = likeness(store, inbox, scenario_seeds(store, "[IN:SUNSET [SL:LOCATION ] ]"))
    assert [inbox.texts[id] for id in ranked] == ["when does the sun set", "play jazz"]


def test_the_job_drafts_and_orders_and_edits_outdate_it(store, tiny_encoder):
    train(store, TrainOptions("quick", encoder=str(tiny_encoder), settings={"epochs": 15}))
    add_utterances(store, {"please please drive to Oslo": 1, "ring rain for the house on Lima": 1})
    easy, hard = waiting(store)
    params = {"newest": int(hard.id)}
    assert open_inbox(store).unparsed == 2

    # A job that the user stopped is not started again behind their back.
    with store.write() as db:
        stopped = str(insert_job(db, "inbox", params, "main", 0))
        db.exec_driver_sql("UPDATE jobs SET state = 'cancelled'")
    assert keep_parsed(store, open_inbox(store)) == cancel_job(store, stopped)

    run_here(store, "inbox", params, ignore_progress)
    inbox = open_inbox(store)
    assert list(inbox.texts) == [hard.id, easy.id]
    assert read_drafts(store, [easy])[easy.id].frame.scenario == "[IN:GET_DIRECTIONS [SL:DESTINATION ] ]"
    assert keep_parsed(store, inbox) is None
    live_parser(store)
    assert next(iter(likeness(store, inbox, ["drive to Rome"]))) == easy.id

    update_examples(store, [replace(hard, text="other words")])
    inbox = open_inbox(store)
    assert (list(inbox.texts), list(inbox.confidences)) == ([easy.id, hard.id], [easy.id])
    shutil.rmtree(store.derived)
    assert open_inbox(store).unparsed == 2
