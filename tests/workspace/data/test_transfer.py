"""Importing, exporting, holding out, and seeding the demo."""

import json
import subprocess
import sys
from collections import Counter, defaultdict
from dataclasses import replace

import pytest

from raf_core.data.examples import Example, identity, text_key
from raf_core.errors import Cancelled
from raf_workspace import Workspace
from raf_workspace.data.edits import add_examples, delete_examples
from raf_workspace.data.examples import list_examples
from raf_workspace.data.labels import set_label
from raf_workspace.data.scenarios import add_scenarios, find_scenarios
from raf_workspace.data.splitting import KEPT_IN_TRAIN, hold_out
from raf_workspace.data.transfer import ImportRefused, export, read_contents
from raf_workspace.demo import seed_demo
from raf_workspace.errors import NotFound, WorkspaceError
from raf_workspace.status import status
from raf_workspace.storage.store import Store
from raf_workspace.storage.temporary_files import sweep
from tests.workspace.contents import annotated, assert_counts_are_true, content

STOPS = "text,intent\nstop it,pause\nstop it,pause\nstop it,cancel\n"
RASA = """\
version: "3.1"
nlu:
- intent: fly
  examples: |
    - fly to [Oslo](city)
- lookup: city
  examples: |
    - Rome
    - Lima
- regex: zip
  examples: |
    - \\d{5}
"""


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def test_repeats_become_a_count_and_importing_again_changes_nothing(store, write):
    workspace, path = Workspace.open(store.folder), write("stops.csv", STOPS)
    report = workspace.import_files(path)
    assert (report.added, report.duplicates, report.conflict_count) == (2, 1, 1)
    assert (report.new_labels, report.new_scenarios) == (["IN:cancel", "IN:pause"], 2)
    assert [frame.label for frame in report.conflicts[0].frames] == ["IN:pause", "IN:cancel"]
    assert [row.count for row in list_examples(store)] == [2, 1]
    again = workspace.import_files(path)
    assert (again.added, again.duplicates, again.change, store.revision()) == (0, 3, None, 1)


def test_the_preview_says_what_the_import_then_does(store, write):
    add_examples(store, [annotated("[IN:halt stop it ]", split="train")])
    workspace, path, before = Workspace.open(store.folder), write("stops.csv", STOPS), content(store)
    preview = workspace.import_files(path, split="test", dry_run=True)
    assert content(store) == before
    assert (preview.other_split, len(preview.conflicts[0].frames)) == (2, 3)
    assert replace(workspace.import_files(path, split="test"), change=None) == preview


def test_invalid_rows_stop_an_import_unless_they_are_skipped(store, write):
    frames = ["[IN:A ]", "[IN:A [SL:X absent ] ]", "[IN:A"]
    path = write("rows.jsonl", "".join(json.dumps({"text": "hi", "frame": frame}) + "\n" for frame in frames))
    workspace = Workspace.open(store.folder)
    with pytest.raises(ImportRefused, match="2 invalid rows") as refusal:
        workspace.import_files(path)
    assert ([remark.line for remark in refusal.value.rejected], store.revision()) == ([2, 3], 0)
    report = workspace.import_files(path, skip_invalid=True)
    assert (report.added, len(report.rejected)) == (1, 2)


def test_an_import_cancelled_while_saving_leaves_nothing(store, write):
    def cancel(progress):
        if progress.stage == "Saving" and progress.done:
            raise Cancelled

    before, path = content(store), write("many.csv", "text,intent\n" + "".join(f"row {i},a\n" for i in range(2100)))
    with pytest.raises(Cancelled):
        Workspace.open(store.folder).import_files(path, on_progress=cancel)
    assert content(store) == before


def test_what_is_not_modelled_is_kept_once_and_exported(store, write, tmp_path):
    workspace, path = Workspace.open(store.folder), write("nlu.yml", RASA)
    workspace.import_files(path)
    assert workspace.import_files(path).change is None
    assert workspace.export(tmp_path / "out.yml").losses == []
    written = (tmp_path / "out.yml").read_text(encoding="utf-8")
    assert [written.count(piece) for piece in ("lookup: city", "- Lima", "regex: zip", "\\d{5}")] == [1, 1, 1, 1]


def test_a_whole_domain_goes_out_and_comes_back(filled, write, tmp_path):
    Workspace.open(filled.folder).import_files(write("nlu.yml", RASA), domain="errands")
    add_examples(filled, [Example("not annotated yet", domain="errands", count=4)])
    add_scenarios(filled, ["[IN:TEXT [SL:CONTACT ] ]"], "errands")
    set_label(filled, "SL:CONTACT", description="a person", values=["Ann"])
    set_label(filled, "SL:LOCATION", description="belongs to weather")
    set_label(filled, "IN:PLANNED")
    export(filled, tmp_path / "errands", format="domain", domain="errands")
    Workspace.open(tmp_path / "copy").import_files(tmp_path / "errands")
    wanted, copied = read_contents(filled, domain="errands"), read_contents(Store.open(tmp_path / "copy"))
    assert {identity(row): row.count for row in copied.examples} == {
        identity(row): row.count for row in wanted.examples
    }
    assert replace(copied, examples=[]) == replace(wanted, examples=[])
    assert copied.descriptions == {"IN:PLANNED": "", "SL:CONTACT": "a person"}


def test_export_selects_rows_and_refuses_slips(filled, tmp_path):
    assert export(filled, tmp_path / "eval.jsonl", split="eval", domain="weather").written == 9
    assert 0 < export(filled, tmp_path / "few.jsonl", spis=2).written < 15
    with pytest.raises(NotFound, match="errands, weather"):
        export(filled, tmp_path / "none.jsonl", domain="wether")
    with pytest.raises(WorkspaceError, match="own database"):
        export(filled, filled.database, format="jsonl")


def test_holding_out_keeps_texts_together_and_scenarios_in_train(store):
    add_examples(store, [annotated(f"[IN:{name} {name} {index} ]") for name in "AB" for index in range(40)])
    add_examples(store, [annotated(f"[IN:C a  {index} ]") for index in range(20)])
    add_examples(store, [annotated(f"[IN:RARE rare {index} ]") for index in range(KEPT_IN_TRAIN)])
    add_examples(store, [Example("unlabelled")])
    hold_out(store, eval_share=0.2, test_share=0.1)
    rows, splits = list_examples(store), defaultdict(set)
    for row in rows:
        splits[text_key(row.text)].add(row.split)
    assert all(len(of_text) == 1 for of_text in splits.values())
    sizes = Counter(row.split for row in rows)
    assert (sizes["eval"], sizes["test"]) == (pytest.approx(21, abs=1), pytest.approx(10, abs=1))
    infos = {info.scenario: info for info in find_scenarios(store).items}
    assert all(info.train >= KEPT_IN_TRAIN for info in infos.values())
    assert min(infos["[IN:A ]"].eval, infos["[IN:B ]"].eval) >= 5
    assert rows[-1].split == "train"
    assert hold_out(store, eval_share=0.2, test_share=0.1) is None
    with pytest.raises(WorkspaceError, match="less than 1"):
        hold_out(store, eval_share=15)


def test_the_demo_is_seeded_once_and_never_over_other_work(filled, tmp_path):
    demo = seed_demo(tmp_path / "demo")
    assert status(demo).examples >= 600
    assert read_contents(demo).descriptions
    assert_counts_are_true(demo)
    delete_examples(demo, ["1"])
    assert seed_demo(demo.folder).revision() == 2
    with pytest.raises(WorkspaceError, match="other work"):
        seed_demo(filled.folder)
    assert status(filled).examples == 90


def test_a_killed_export_leaves_no_utterances_behind(filled, tmp_path):
    script = """import os, pathlib, sys
from raf_workspace.data.transfer import export
from raf_workspace.storage.store import Store
store = Store.open(sys.argv[1])
pathlib.Path.replace = lambda *_: os._exit(9)
export(store, sys.argv[2])"""
    target = tmp_path / "out" / "rows.jsonl"
    assert subprocess.run([sys.executable, "-c", script, filled.folder, target], check=False).returncode == 9
    assert any(path.is_file() and b"Oslo" in path.read_bytes() for path in target.parent.rglob("*"))
    sweep(filled)
    assert list(target.parent.iterdir()) == []
