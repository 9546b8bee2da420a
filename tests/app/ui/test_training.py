"""Training and parsing when things are missing or go wrong."""

from playwright.sync_api import expect

from raf_app.ui.navigation import PAGES
from raf_workspace.data.edits import add_examples
from raf_workspace.jobs.queue import latest_job
from raf_workspace.runs.records import list_runs
from raf_workspace.storage.store import Store


def test_every_page_of_an_empty_workspace_says_what_to_do(serve, server, tmp_path):
    app = serve(tmp_path)
    requested = []
    app.page.on("request", lambda request: requested.append(request.url))
    for page in PAGES:
        if page.group is not None:
            app.go(page.title)
            assert app.main.locator(".raf-empty p").count(), page.title
            assert not app.page.get_by_test_id("stAlertContentError").count(), page.title
    assert all(url.startswith((server.url, "data:", "blob:")) for url in requested)


def test_a_bad_encoder_then_a_cancel_then_a_single_scenario(serve, tmp_path, small_examples, tiny_encoder):
    store = Store.open(tmp_path / "workspace")
    add_examples(store, [row for row in small_examples if "will it rain" in row.text and row.split == "train"])
    (tmp_path / "not-a-model").mkdir()
    app = serve(store.folder, "train").see("12 train examples in 1 scenario").see("There are no eval rows")
    app.page.get_by_text("Advanced options").click()

    app.fill("Encoder", str(tmp_path / "not-a-model")).click("Train").see("Training failed")
    expect(app.page.get_by_test_id("stAlertContentError")).to_contain_text(str(tmp_path / "not-a-model"))
    failed = latest_job(store, "train")
    app.click("Retry").see("Training failed")
    assert latest_job(store, "train").id != failed.id

    app.fill("Encoder", str(tiny_encoder)).fill("Settings", "epocs=3").see("has no setting 'epocs'")
    app.fill("Settings", "epochs=3000").click("Train").see("Training loss").see("left")
    app.click("Cancel").see("Training was cancelled")
    assert not list_runs(store)

    app.fill("Settings", "epochs=20").click("Train").see("Finished").click("Try it")
    app.fill("Utterance", "will it rain in Rome").see("You are looking at Run 1").see("matches an example")
    expect(app.page.locator(".st-key-raf-answer .raf-span")).to_have_text("Rome")
    app.fill("Utterance", "x" * 2001).see("the limit is 2,000")
