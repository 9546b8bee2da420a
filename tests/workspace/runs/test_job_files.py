"""A job file, run with only the training libraries, and its result."""

import json
import re
import shutil
import subprocess
import tomllib
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from raf_core import RafError
from raf_core.data.bank import Bank
from raf_core.data.slots import SlotSpec
from raf_core.portable.job_file import requirements
from raf_core.portable.result_file import is_result
from raf_core.training.request import TrainingRequest
from raf_workspace import Workspace
from raf_workspace.data.edits import add_example
from raf_workspace.runs.job_files import export_job_file, import_result
from raf_workspace.runs.records import TrainOptions, activate_run, list_runs, rename_run
from raf_workspace.storage.store import Store
from tests.core.recipes.tuning_data import FAST
from tests.fixtures.servers import running
from tests.workspace.contents import annotated

TUNING = {"epochs": 1, "size": 48, "learning_rate": 0.03, "tuning_epochs": 20, "encoder_learning_rate": 0.003}


@pytest.fixture(scope="module")
def quick_result(trained_folder, quick_options, bare_python, tmp_path_factory):
    """The result of a job that goes on from run 1, which the same bytes in any copy of that workspace can take in."""
    home = tmp_path_factory.mktemp("travelled")
    store = Store.open(shutil.copytree(trained_folder, home / "workspace"))
    export_job_file(
        store, home / "job.zip", replace(quick_options, recipe="blend", encoder=None, parent="1", name="far")
    )
    ended = subprocess.run([bare_python, "job.zip", "result.zip"], cwd=home, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    assert sorted(path.name for path in home.iterdir()) == ["job.zip", "result.zip", "workspace"]
    return home / "result.zip"


def test_the_bare_python_has_no_workbench_and_the_job_asks_for_the_declared_libraries(bare_python):
    names = ("raf_core", "raf_workspace", "sqlalchemy", "streamlit", "onnxruntime", "pandas")
    code = f"import importlib.util as u; print([name for name in {names} if u.find_spec(name)])"
    assert subprocess.check_output([bare_python, "-P", "-c", code], text=True).strip() == "[]"
    declared = json.dumps(tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text()))
    bank = Bank((), slots={"SL:A": SlotSpec("number", False, "x", {"y": "y"})}, phrasings=(("IN:A", "a"),))
    needed = requirements(TrainingRequest([], [], bank))
    assert {"rstr>=4", "babel>=2.14", "dateparser>=1.2"} < set(needed)
    assert [line for line in needed if f'"{line}' not in declared] == []


def test_a_result_becomes_a_run_of_its_jobs_snapshot_once(trained, quick_result, raf):
    add_example(trained, annotated("[IN:NOVEL sing a song ]"))
    assert raf("run", "import", quick_result, "--workspace", trained.folder, "--json").json["run"] == "2"
    run = import_result(trained, quick_result)
    assert (run.id, run.name, run.active, run.revision, run.train_rows, run.options.parent) == (
        "2",
        "far",
        True,
        1,
        72,
        "1",
    )
    assert Workspace.open(trained.folder).evaluate(run=run.id).to_dict()["exact_match"] == run.exact_match >= 0.8

    rename_run(trained, run.id, "renamed")
    activate_run(trained, "1")
    assert import_result(trained, quick_result, "another name").id == run.id
    assert [(run.name, run.active) for run in list_runs(trained)] == [("renamed", False), ("", True)]


def run_in_two_processes(python):
    torchrun = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]
    ended = subprocess.run([python, *torchrun, "job.zip", "result.zip"], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr


def test_a_tuned_job_trains_under_torchrun_and_ships(filled, tiny_encoder, bare_python, raf):
    settings = [f"--set={name}={value}" for name, value in TUNING.items()]
    options = ["--recipe", "tuned", "--encoder", tiny_encoder, *settings]
    raf("job", "export", "job.zip", *options, "--workspace", filled.folder)
    run_in_two_processes(bare_python)
    run = import_result(filled, Path("result.zip"))
    assert run.device == "CPU × 2"
    assert run.exact_match == pytest.approx(run.settings["tuned_exact_match"], abs=0.001)
    assert run.exact_match > run.settings["frozen_exact_match"]
    assert Workspace.open(filled.folder).package("model").agreement == 1


def test_a_job_killed_half_way_resumes_under_torchrun_and_ships(filled, tiny_encoder, bare_python, raf, tmp_path):
    add_example(filled, annotated("[IN:CALL a secret row ]", split="test"))
    encoder = shutil.copytree(tiny_encoder, tmp_path / "encoder")
    settings = [f"--set={name}={value}" for name, value in (FAST | {"epochs": 6, "checkpoint_seconds": 0}).items()]
    options = ["--recipe", "finetune", "--preset", "small", "--encoder", encoder, *settings]
    raf("job", "export", "job.zip", *options, "--workspace", filled.folder)
    assert b"secret" not in zipfile.ZipFile("job.zip").read("job.json")
    shutil.rmtree(encoder)

    with subprocess.Popen([bare_python, "job.zip", "result.zip"], stderr=subprocess.PIPE, text=True) as alone:
        assert any(line.startswith("Training, round 2") for line in alone.stderr)
        alone.kill()
    (first_round,) = Path("result.zip.work").rglob("round-1.safetensors")
    # Only a resumed run can know of this mark on its curve.
    first_round.write_bytes(re.sub(rb'"epoch": 0\.5,', b'"epoch": 0.4,', first_round.read_bytes(), count=1))
    run_in_two_processes(bare_python)
    assert not Path("result.zip.work").exists()

    run = import_result(filled, Path("result.zip"))
    assert run.device == "CPU × 2"
    assert 0.4 in [point["epoch"] for point in run.curve]
    assert run.exact_match >= 0.7
    assert Workspace.open(filled.folder).package("model").agreement == 1
    with running("serve", "--model", tmp_path / "model") as client:
        answer = client.post("/parse", json={"text": "drive to Rome"})
    assert answer.json()["frame"]["label"] == "IN:GET_DIRECTIONS"


def test_a_result_that_is_not_right_is_refused(trained, store, quick_result, tmp_path):
    with zipfile.ZipFile(quick_result) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    facts = json.loads(members["result.json"])

    def changed(files=None, **fields):
        with zipfile.ZipFile(path := tmp_path / "changed.zip", "w") as archive:
            for name, content in (members | {"result.json": json.dumps(facts | fields)} | (files or {})).items():
                archive.writestr(name, content)
        return path

    def listing(name):
        with zipfile.ZipFile(path := tmp_path / "listing.zip", "w") as archive:
            archive.writestr("result.json", json.dumps(facts | {"files": {name: ""}}))
            archive.writestr(name, b"x")
        return path

    (cut := tmp_path / "cut.zip").write_bytes(quick_result.read_bytes()[:9000])
    for make, message in [
        (lambda: cut, "damaged or incomplete"),
        (lambda: quick_result.with_name("job.zip"), "is the job itself"),
        (lambda: changed({"model/head.safetensors": b"0"}), "head.safetensors has changed"),
        (lambda: listing("model/../../escaped.json"), "which no model has"),
        (lambda: listing("model/weights.pkl"), "which no model has"),
        (lambda: changed(format_version=2), "newer version"),
        (lambda: changed(record=facts["record"] | {"curve": [{}]}), "its curve lacks"),
        (lambda: changed(origin={"options": {"seed": "x"}}), "does not say rightly"),
    ]:
        assert is_result(make())
        with pytest.raises(RafError, match=message):
            import_result(trained, make())
    with pytest.raises(RafError, match="other examples or scenarios"):
        import_result(store, quick_result)
    assert (len(list_runs(trained)), list((trained.folder / "tmp").iterdir())) == (1, [])
    assert not is_result(Path(__file__))


def test_bad_options_write_no_job(filled, tmp_path):
    with pytest.raises(RafError, match="one process"):
        export_job_file(filled, tmp_path / "out" / "job.zip", TrainOptions(processes=2))
    assert not (tmp_path / "out").exists()
