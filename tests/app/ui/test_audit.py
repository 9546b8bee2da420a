"""The Audit page's queue, from the keyboard. The tour's test runs a real audit."""

import csv
from pathlib import Path

from playwright.sync_api import expect

from raf_core.data.examples import make_example
from raf_workspace.audit.review import open_report
from raf_workspace.data.edits import add_example, delete_examples
from raf_workspace.data.examples import ExampleFilter, count_examples, get_example, list_examples
from raf_workspace.storage import locks
from tests.app.ui.editor import Editor
from tests.faults import RIGHT, WRONG, WRONG_TEXT, error_finding, plant_ambiguity, plant_error, save_findings


def press(app, key, then):
    app.page.keyboard.press(key)
    return app.see(then).idle()


def test_the_queue_from_the_keyboard(request, serve, trained_store):
    store = trained_store
    ambiguity, wrong = plant_ambiguity(store), plant_error(store)
    odd = add_example(store, make_example("<b>Oslo</b> :red[x] $y$", WRONG, split="test"))
    gone = list_examples(store)[0]
    findings = ambiguity, error_finding(wrong, RIGHT), error_finding(odd, RIGHT, 0.5), error_finding(gone, "[IN:CALL ]")
    save_findings(store, *findings, statuses={"underfit_scenario": ("failed", "It broke.")})
    # With the worker's place taken, the audit that follows each edit never replaces these findings.
    request.addfinalizer(locks.take(store, "worker-main").release)
    app = serve(store.folder, "audit").see("To review (4)").see("Underfit scenario: failed. It broke.")
    expect(app.main.locator(".raf-checks .failed")).to_have_count(1)

    press(app, "a", "This changes 1 test row")
    press(app, "o", "Change 3 examples")
    assert count_examples(store, ExampleFilter(label="SL:NAME")) == 3
    press(app, "y", "To review (3)")
    assert count_examples(store, ExampleFilter(label="SL:NAME")) == 0

    app.see("Updating the findings")
    press(app, "j", "2 of 3")
    press(app, "j", "This is a test row")
    expect(app.main.locator(".raf-finding h2")).to_have_text(f"“{odd.text}” looks wrong.")
    press(app, "w", "Why this parse?")
    for key in "dak":
        app.page.keyboard.press(key)
    app.idle().see("Why this parse?").see("To review (3)").page.keyboard.press("Escape")
    expect(app.page.get_by_role("dialog")).to_have_count(0)
    press(app, "d", "To review (2)")
    app.main.locator(".raf-queue").get_by_role("button", name=WRONG_TEXT).click()
    app.see(f"“{WRONG_TEXT}” looks wrong.").idle().page.keyboard.press("e")
    Editor(app.page).name("IN:CALL").click("Save")
    app.see("To review (1)")
    assert get_example(store, wrong.id).gold.label == "IN:CALL"

    with app.page.expect_download() as download:
        app.click("More").click("Export CSV")
    app.page.keyboard.press("Escape")
    with Path(download.value.path()).open(encoding="utf-8-sig", newline="") as file:
        assert {row["state"] for row in csv.DictReader(file)} == {"failed", "fixed", "open", "dismissed"}

    delete_examples(store, [gone.id])
    app.click("Decided (3)").see("Out of date (1)")
    app.main.locator(".raf-row", has_text="dismissed").get_by_role("button", name="Undo").click()
    app.see("Decided (2)")
    assert odd.id in {row.id for finding in open_report(store).findings for row in finding.examples}
