"""The Audit page: from a finding to its cure, and the queue from the keyboard."""

import csv
from pathlib import Path

from playwright.sync_api import expect

from raf_core.data.examples import make_example
from raf_workspace.audit.review import open_report, open_review
from raf_workspace.data.edits import add_example, delete_examples
from raf_workspace.data.examples import ExampleFilter, count_examples, get_example, list_examples
from raf_workspace.runs.records import list_runs
from tests.app.ui.editor import Editor
from tests.app.ui.lasso import CHART, listed, places
from tests.faults import RIGHT, WRONG, WRONG_TEXT, error_finding, plant_ambiguity, plant_error, save_findings


def press(app, key, then):
    app.page.keyboard.press(key)
    return app.see(then).idle()


def test_from_a_finding_to_its_map_fix_undo_fix_retrain_and_it_is_gone(serve, trained_store):
    store = trained_store
    wrong = plant_error(store)
    app = serve(store.folder, "audit")
    expect(app.main.locator(".raf-checks .skipped")).to_have_count(3)
    queue = app.main.locator(".raf-queue")
    app.click("Run audit").see("out of fold").idle()
    queue.get_by_role("button", name=WRONG_TEXT).click()
    app.see("The intent looks like IN:GET_WEATHER").idle()
    expect(app.main.locator(".raf-pair .marked")).to_have_text(["GET_DIRECTIONS", "GET_WEATHER"])

    press(app, "m", "Its example is ringed")
    assert (set(places(app)), listed(app)) == ({wrong.id}, {wrong.id})
    assert app.page.locator(CHART).evaluate("(chart) => chart.data.some((trace) => trace.name === 'rings')")
    expect(app.main.locator(".raf-legend button")).to_contain_text(["GET_WEATHER (LOCATION)"])
    app.click("Back to the finding")

    for key, notice, intent in (
        ("a", "Accept the", "WEATHER"),
        ("u", "Undone", "DIRECTIONS"),
        ("a", "Accept the", "WEATHER"),
    ):
        press(app, key, notice)
        assert get_example(store, wrong.id).gold.label == f"IN:GET_{intent}"

    app.go("Train").click("Train", within=app.main).see("Run 2").idle()
    assert len(list_runs(store)) == 2
    app.go("Audit").click("Audit again").see("held-out rows by Run 2").see("Decided (1)").idle()
    assert open_report(store).is_complete
    assert wrong.id not in {row.id for item in open_review(store).items for row in item.finding.examples}
    expect(queue.get_by_text(WRONG_TEXT)).to_have_count(0)


def test_the_queue_from_the_keyboard(serve, trained_store):
    store = trained_store
    ambiguity, wrong = plant_ambiguity(store), plant_error(store)
    odd = add_example(store, make_example("<b>Oslo</b> :red[x] $y$", WRONG, split="test"))
    gone = list_examples(store)[0]
    findings = ambiguity, error_finding(wrong, RIGHT), error_finding(odd, RIGHT, 0.5), error_finding(gone, "[IN:CALL ]")
    save_findings(store, *findings, statuses={"underfit_scenario": ("failed", "It broke.")})
    app = serve(store.folder, "audit").see("To review (4)").see("Underfit scenario: failed. It broke.")
    expect(app.main.locator(".raf-checks .failed")).to_have_count(1)

    press(app, "a", "This changes 1 test row")
    press(app, "o", "Change 3 examples")
    assert count_examples(store, ExampleFilter(label="SL:NAME")) == 3
    press(app, "y", "To review (3)")
    assert count_examples(store, ExampleFilter(label="SL:NAME")) == 0

    press(app, "j", "2 of 3")
    press(app, "j", "This is a test row")
    expect(app.main.locator(".raf-finding h2")).to_have_text(f"“{odd.text}” looks wrong.")
    press(app, "d", "To review (2)")
    app.main.locator(".raf-queue").get_by_role("button", name=WRONG_TEXT).click()
    app.see(f"“{WRONG_TEXT}” looks wrong.").idle().page.keyboard.press("e")
    Editor(app.page).name("IN:CALL").click("Save")
    app.see("To review (1)")
    assert get_example(store, wrong.id).gold.label == "IN:CALL"

    with app.page.expect_download() as download:
        app.click("Export CSV")
    with Path(download.value.path()).open(encoding="utf-8-sig", newline="") as file:
        assert {row["state"] for row in csv.DictReader(file)} == {"failed", "fixed", "open", "dismissed"}

    delete_examples(store, [gone.id])
    app.click("Decided (3)").see("Out of date (1)")
    app.main.locator(".raf-row", has_text="dismissed").get_by_role("button", name="Undo").click()
    app.see("Decided (2)")
    assert odd.id in {row.id for finding in open_report(store).findings for row in finding.examples}
