"""The store of predictions: what pages read after an edit, and how it is brought up to date."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from raf_core.data.examples import Example
from raf_core.data.frames import Frame
from raf_workspace.data.edits import add_example, update_examples
from raf_workspace.data.examples import ExampleFilter, list_examples
from raf_workspace.data.labels import set_label
from raf_workspace.data.values import Value, add_values, set_slot
from raf_workspace.evaluation import refreshing
from raf_workspace.evaluation.metrics import current_metrics
from raf_workspace.evaluation.predictions import parser_version, predictions_key, stored_predictions
from raf_workspace.evaluation.refreshing import Backlog, Wanted, keep_current, keep_rows_current
from raf_workspace.jobs.queue import cancel_job, submit
from raf_workspace.jobs.running import claim, execute
from raf_workspace.live.parser import live_parser
from raf_workspace.predictions import table
from raf_workspace.runs.records import delete_run
from raf_workspace.storage.history import undo
from raf_workspace.storage.settings import set_parser_settings
from tests.predictions import answer_with
from tests.workspace.contents import annotated

EVAL = ExampleFilter(split="eval")


@pytest.fixture
def no_worker(monkeypatch):
    monkeypatch.setattr("raf_workspace.jobs.queue._wake_workers", lambda store: None)


def work(store):
    return execute(store, *claim(store, "main"))


def stored_rows(store):
    with closing(sqlite3.connect(store.derived / "predictions.sqlite")) as db:
        return db.execute("SELECT count(*) FROM predictions").fetchone()[0]


def test_the_digest_follows_content_and_not_history(trained):
    row, first = list_examples(trained, ExampleFilter(split="train"))[0], parser_version(trained, None)
    for edit in (
        lambda: update_examples(trained, [replace(row, frame=Frame("IN:CALL"))]),
        lambda: set_label(trained, "IN:CALL", description="phone someone"),
        lambda: add_values(trained, "SL:LOCATION", [Value("Oslo", "OSL")]),
        lambda: set_slot(trained, "SL:DATE_TIME", type="datetime"),
    ):
        change = edit()
        assert parser_version(trained, None) != first
        undo(trained, change.id)
        assert parser_version(trained, None) == first
    add_example(trained, annotated("[IN:NOVEL sing ]", split="eval"))
    set_parser_settings(trained, threshold=0.5)
    assert parser_version(trained, None) == first
    set_parser_settings(trained, strict=True)
    assert parser_version(trained, None) != first


def test_after_an_edit_predictions_are_stale_and_an_undo_finds_the_old_ones(trained):
    live_parser(trained)
    assert (current_metrics(trained).caption, keep_current(trained)) == ("not scored yet", Backlog())
    before, key = current_metrics(trained), predictions_key(trained)
    add_example(trained, annotated("[IN:STOP never mind ]"))
    stale = current_metrics(trained)
    assert (before.stale, stale.stale, stale.exact_match) == (False, True, before.exact_match)
    assert predictions_key(trained) != key
    live_parser(trained)
    rows = list_examples(trained, EVAL)
    keep_rows_current(trained, Wanted.as_shown(rows[:2]))
    assert [one.stale for one in stored_predictions(trained, None, rows[:3])] == [False, False, True]
    undo(trained)
    assert not current_metrics(trained).stale


def test_many_rows_take_a_job_that_gives_way_to_other_work(trained, no_worker, monkeypatch):
    monkeypatch.setattr(refreshing, "AT_ONCE", 20)
    monkeypatch.setattr(refreshing, "CHUNK", 10)
    backlog = keep_current(trained, None, None)
    assert (backlog.waiting, keep_current(trained, None, None).job.id) == (90, backlog.job.id)
    claimed = claim(trained, "main")
    other = submit(trained, "backup", {"runs": False})
    execute(trained, *claimed)
    backlog = keep_current(trained, None, None)
    assert (backlog.waiting, work(trained).id) == (80, other.id)
    cancel_job(trained, backlog.job.id)
    assert keep_current(trained, None, None).job.state == "cancelled"
    add_example(trained, Example("hm"))
    keep_current(trained, None, None)
    work(trained)
    assert keep_current(trained, None, None) == Backlog()


def test_the_store_is_bounded_and_loses_nothing_that_pages_show(trained, monkeypatch):
    rows, of_the_run = list_examples(trained, EVAL), stored_rows(trained)
    answer_with(trained, None, rows, [row.frame for row in rows])
    for number in range(2 * table.KEPT):
        set_label(trained, "IN:CALL", description=f"call {number}")
        answer_with(trained, None, rows[:1], [None])
    assert stored_rows(trained) - of_the_run == len(rows) - 1 + table.KEPT
    assert all(stored_predictions(trained, None, rows))

    monkeypatch.setattr(table, "_SPARE_ROWS", 0)
    gone = [Example(f"text {number}") for number in range(1000)]
    answer_with(trained, None, gone, [None] * len(gone))
    assert stored_rows(trained) - of_the_run == 2 * table.KEPT * 90
    delete_run(trained, "1")
    assert stored_rows(trained) == 2 * table.KEPT * 90


def test_a_damaged_or_deleted_store_is_made_again(trained):
    live_parser(trained)
    for spoil in (lambda path: path.write_bytes(b"not a database" * 1000), lambda path: shutil.rmtree(path.parent)):
        spoil(trained.derived / "predictions.sqlite")
        assert current_metrics(trained).unscored == 18
        assert (keep_current(trained), current_metrics(trained).unscored) == (Backlog(), 0)
