"""What each release stored still opens, whole. ``make.py`` wrote the zips."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
from sqlalchemy import update

from raf_core import Parser
from raf_core.formats.reading import read_paths
from raf_workspace import Workspace
from raf_workspace.audit.review import open_review
from raf_workspace.data.examples import ExampleFilter, example_ids, get_example
from raf_workspace.evaluation.metrics import current_metrics
from raf_workspace.runs.job_files import import_result
from raf_workspace.runs.records import list_runs
from raf_workspace.storage.history import change_edits, undo
from raf_workspace.storage.settings import parser_settings
from raf_workspace.storage.store import Store
from raf_workspace.storage.tables import synced
from raf_workspace.upkeep.backups import restore
from tests.workspace.contents import content

HERE = Path(__file__).parent
RELEASES = sorted(path.stem for path in HERE.glob("*.zip"))
LATER = [name for name in RELEASES if name != "0.1.0"]  # That one had no sync and no job files.


@pytest.fixture(params=RELEASES)
def release(request, tmp_path, monkeypatch):
    zipfile.ZipFile(HERE / f"{request.param}.zip").extractall(tmp_path)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    # Another process exports the encoder.
    for name, value in {
        "RAF_ENCODERS": tmp_path / "exports",
        "HF_HUB_CACHE": tmp_path / "hub",
        "HF_HUB_OFFLINE": 1,
    }.items():
        monkeypatch.setenv(name, str(value))
    return tmp_path, json.loads((tmp_path / "expected.json").read_text())


def holds_the_exported_domain(workspace, folder):
    workspace.export(folder / "again")
    now, then = (read_paths([folder / name]).contents for name in ("again", "domain"))
    assert now == then
    assert now.slots["SL:city:to"].phrases == {"Rome": "ROM"}
    return len(then.examples) == 19 and bool(then.slots and then.values and then.scenarios)


def test_runs_and_packages_parse_as_they_did(release):
    folder, expected = release
    assert len(expected["parses"]) >= 5
    for model, frames in expected["parses"].items():
        parses = Parser.load(folder / model).parse_many(frames, abstain=False)
        assert {parse.text: parse.frame.to_dict() for parse in parses} == frames, model


def test_the_workspace_is_whole_and_can_be_worked_on(release):
    folder, expected = release
    workspace, store = Workspace.open(folder / "workspace"), Store.open(folder / "workspace")
    assert holds_the_exported_domain(workspace, folder)
    assert [run.name for run in list_runs(store)] == expected.get("runs", ["quick", "finetune", "span-pointer"])
    assert [decision.key for decision in open_review(store).decisions] == [expected["dismissed"]]
    assert (example_ids(store, ExampleFilter(pinned=True)), parser_settings(store).threshold) == (["2"], 0.05)
    assert (store.revision(), get_example(store, "3").count) == (expected["revision"], 5)
    assert workspace.evaluate().scores.exact_match == 1  # The live parser, with the active run's weights.
    undo(store)
    assert get_example(store, "3").count == 1
    assert workspace.train(parent="quick", settings={"epochs": 1}).exact_match == 1


def test_runs_keep_their_scores_though_their_files_are_lost(release):
    store = Store.open(release[0] / "workspace")
    runs = [run for run in list_runs(store) if run.scores]
    shutil.rmtree(store.runs)
    assert len(runs) >= 3
    for run in runs:
        now = current_metrics(store, run)
        assert (now.rows, now.exact_match, now.stale) == (run.scores["n"], run.exact_match, True), run.name
    assert all(current_metrics(store, run).examples for run in list_runs(store) if run.imported)


@pytest.mark.parametrize("release", ["0.1.0"], indirect=True)
def test_a_migrated_lookup_belongs_to_its_import_and_old_changes_can_be_undone(release):
    store = Store.open(release[0] / "workspace")
    edits = change_edits(store, "1")
    assert sorted(edit.kind for edit in edits.items) == ["example", "value"]
    assert edits.total == 2
    for change in range(store.revision(), 0, -1):
        undo(store, str(change))
    assert not any(content(store).values())


@pytest.mark.parametrize("release", LATER, indirect=True)
def test_the_result_of_a_training_job_becomes_a_run(release):
    folder, _ = release
    # The zip of 0.2.0 has no result, so that release wrote one for it afterwards.
    path = folder / "result.zip" if (folder / "result.zip").exists() else HERE / "results" / "0.2.0.zip"
    run = import_result(Store.open(folder / "workspace"), path)
    assert (run.name, run.options.recipe, run.active, run.exact_match) == ("elsewhere", "blend", True, 1)


@pytest.mark.parametrize("release", LATER, indirect=True)
def test_a_synced_folder_is_read_and_its_last_agreement_holds(release):
    folder, _ = release
    copy = shutil.copytree(folder / "synced", folder / "copy")
    Workspace.open(folder / "new").sync(copy)
    assert Workspace.open(folder / "new").sync(copy).files == []
    assert holds_the_exported_domain(Workspace.open(folder / "new"), folder)
    store = Store.open(folder / "workspace")
    with store.write() as db:
        db.execute(update(synced).values(folder=str((folder / "synced").resolve())))
    (folder / "synced" / "inbox.jsonl").unlink()
    assert Workspace(store).sync(folder / "synced").change.removed == 1


@pytest.mark.parametrize("way", ["export", "backup"])
def test_an_export_and_a_backup_come_back(release, way):
    folder, _ = release
    if way == "export":
        Workspace.open(folder / "new").import_files(folder / "domain")
    else:
        restore(folder / "new", folder / "backup.zip")
    assert holds_the_exported_domain(Workspace.open(folder / "new"), folder)
