"""The Train page: its form, the papers' recipes, and other machines."""

import io
import os
import re
import zipfile
from dataclasses import replace
from unittest.mock import patch

from playwright.sync_api import expect

from raf_core import Parser
from raf_core.portable.runner import run
from raf_core.progress import ignore_progress
from raf_workspace.data.edits import add_example
from raf_workspace.data.scenarios import add_scenarios
from raf_workspace.jobs.queue import latest_job
from raf_workspace.runs.records import activate_run, get_run, list_runs, rename_run
from raf_workspace.runs.training import queue_training, train
from tests.core.recipes.tuning_data import FAST
from tests.fixtures.machines import wait_for
from tests.workspace.contents import annotated


def field(app, label):
    return app.page.get_by_label(label, exact=True).and_(app.page.locator("input"))


def test_an_update_keeps_what_the_form_shows_and_nothing_else(serve, trained, quick_options):
    def edit(text):
        add_example(trained, annotated(f"[IN:GET_WEATHER {text} ]", domain="weather"))

    train(trained, replace(quick_options, domain="weather", seed=7, spis=9, settings={"epochs": 2, "dropout": 0.2}))
    edit("any snow")
    app = serve(trained.folder, "train").see("train examples of weather").see("seed 7 · dropout=0.2 · epochs=2")
    app.click("Update the active run").see("no edits since Run 3")
    assert get_run(trained).options == replace(
        get_run(trained, "2").options, parent="2", encoder=None, settings={"epochs": "2", "dropout": "0.2"}
    )

    # Another tab activates another run while the form is folded: it must begin again, as that run.
    app.page.get_by_text("Advanced options").click()
    app.fill("Settings", "epochs=3")
    app.page.get_by_text("Advanced options").click()
    activate_run(trained, "1")
    app.click("Train").see("since Run 1")
    assert latest_job(trained, "train").result == {"run": "3"}
    app.page.get_by_text("Advanced options").click()
    expect(field(app, "Settings")).to_have_value("epochs=20 learning_rate=0.01 size=48")

    # The head's size comes with the weights, so an update cannot drop it, as it can the rate.
    app.fill("Settings", "epochs=1")
    expect(app.page.get_by_role("button", name="Update the active run").last).to_be_disabled()
    app.fill("Settings", "epochs=1 size=48").click("Update the active run").see("no edits since Run 4")
    options = get_run(trained).options
    assert (options.parent, options.domain, options.seed) == ("1", None, 0)
    assert options.settings == {"epochs": "1", "size": "48"}

    edit("any hail")
    app.page.set_viewport_size({"width": 390, "height": 800})
    for place in ("here", "ssh", "file"):
        assert not app.follow("train", where=place).see("1 edit since").spills()


def test_scenarios_are_enough_and_the_page_says_which_recipe_and_why(serve, store, tiny_encoder):
    add_scenarios(store, ["[IN:STOP ]", "[IN:GET_WEATHER [SL:LOCATION ] ]"])
    app = serve(store.folder, "train").see("2 scenarios").see("live on CPU. With 0 train examples")
    app.page.get_by_text("Advanced options").click()
    app.fill("Encoder", str(tiny_encoder)).fill("Settings", "epochs=2").see("or choose live").fill("Settings", "")
    app.click("Train").see("no edits since Run 1")
    assert get_run(store).options.recipe == "live"

    app.fill("Encoder", str(tiny_encoder / "absent")).page.get_by_text(re.compile("not a GPU|Check the GPU")).click()
    app.click("Try every recipe").see("Package agrees").see("there is no such folder")
    assert len(list_runs(store)) == 1


def test_the_papers_recipes_are_trained_and_shipped(serve, filled, tiny_encoder, tmp_path):
    app = serve(filled.folder, "train")
    typed = " ".join(f"{name}={value}" for name, value in (FAST | {"epochs": 6}).items())
    for number, recipe in enumerate(("finetune", "span-pointer"), 1):
        app.page.get_by_text("Advanced options").click()
        app.choose("Recipe", recipe).choose("Preset", "MiniLM, for a CPU")
        app.fill("Encoder", str(tiny_encoder)).fill("Settings", typed)
        if recipe == "finetune":
            app.click("Estimate the time").see("by a measured estimate").click("Train")
        else:
            app.click("Train without an estimate")
        app.see(f"no edits since Run {number}").go("Ship").click("Package").see("Packaged just now")
        zipfile.ZipFile(io.BytesIO(app.download("Download"))).extractall(tmp_path / recipe)
        parse = Parser.load(tmp_path / recipe / "model").parse("drive to Rome", abstain=False)
        assert (get_run(filled).options.recipe, parse.frame.label) == (recipe, "IN:GET_DIRECTIONS")
        app.go("Train")


def test_over_ssh_with_a_cancel_and_a_dropped_connection(serve, trained, quick_options, machine, monkeypatch):
    # The worker that this starts knows the test's SSH config, and stays for the page's jobs.
    monkeypatch.setenv("RAF_WORKER_IDLE", "300")
    queue_training(trained, quick_options, replace(machine.remote, python="python-that-is-not"))
    app = serve(trained.folder, "train", where="ssh").see("box cannot run")
    expect(field(app, "Host")).to_have_value("box")
    app.fill("Host", "-oProxyCommand=x").see("is not a host").fill("Host", "box")
    app.fill("Its Python", machine.remote.python).page.get_by_text("Advanced options").click()

    app.fill("Settings", "epochs=2000").click("Train").see("Training, on box").see("Training loss")
    job = machine.job()
    app.page.get_by_text("Log", exact=True).click()
    app.see("Loading the encoder, on box").click("Cancel").see("Training was cancelled")
    assert not machine.left()
    wait_for(lambda: not job.is_running() or job.status() == "zombie")

    app.fill("Settings", "epochs=20 size=48 learning_rate=0.01").click("Train")
    wait_for(lambda: any((folder / "log").is_file() for folder in machine.left()))
    machine.unplug()
    app.see("The connection to box was lost")
    wait_for(lambda: (machine.left()[0] / "result.zip").is_file())
    machine.start()
    app.see("on CPU at box")
    assert (len(list_runs(trained)), machine.left()) == (2, [])
    assert get_run(trained).exact_match >= 0.8


def test_a_job_file_goes_out_and_its_result_comes_back(serve, trained, tmp_path):
    app = serve(trained.folder, "train").click("A job file").click("Make the job file").see("Download the job")
    with app.page.expect_download() as pending:
        app.page.get_by_text("Download the job").click()
    pending.value.save_as(tmp_path / "job.zip")
    app.upload(tmp_path / "job.zip").see("job.zip is the job itself")
    with patch.dict(os.environ):
        run(tmp_path / "job.zip", tmp_path / "result.zip", ignore_progress)
    app.idle().upload(tmp_path / "result.zip").see("no edits since Run 2")
    assert get_run(trained).scores["n"] == 18
    rename_run(trained, "2", "renamed")
    app.idle().upload(tmp_path / "result.zip").see("result.zip was here already, as run 2")
