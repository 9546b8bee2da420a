"""The Map, Audit and Errors pages never act on, or return to, a state that is no longer true."""

import math
from dataclasses import replace

from playwright.sync_api import expect

from raf_workspace.audit import decisions
from raf_workspace.data.edits import update_examples
from raf_workspace.data.examples import ExampleFilter, count_examples, example_ids, list_examples
from raf_workspace.evaluation.scoring import evaluate
from raf_workspace.maps.drawing import draw_map
from raf_workspace.maps.regrouping import relabelled
from raf_workspace.runs.records import get_run
from tests.app.ui.editor import Editor
from tests.app.ui.lasso import CHART, lasso, listed, places
from tests.faults import RIGHT, error_finding, plant_ambiguity, plant_error, save_findings

CALL = "[IN:CALL [SL:CONTACT ] [SL:CONTACT ] ]"


def test_scenario_space_outlasts_a_relabel_and_its_undo_and_a_marker_selects_only_on_a_click(serve, trained_store):
    store = trained_store
    app = serve(store.folder, "map", view="scenario")
    app.page.set_viewport_size({"width": 1280, "height": 800})
    app.choose("Scenario", "CALL (CONTACT, CONTACT)")
    inside, dialog = lasso(app), app.page.get_by_role("dialog")
    app.main.evaluate("(main) => main.scrollTo(0, 0)")
    expect(app.main.get_by_role("button", name="Relabel…")).to_be_in_viewport(ratio=1)
    app.click("Relabel…").choose("Becomes", "in:phone", within=dialog).click(f"Relabel {len(inside)} examples")
    assert set(example_ids(store, ExampleFilter(label="IN:phone"))) == inside
    app.see(f"{len(inside)} more that you selected").click("Undo", within=app.notice).see("Showing 15 examples")
    assert listed(app) == inside
    assert app.address() == ("map", {"view": "scenario", "scenario": CALL})
    expect(app.main.get_by_role("combobox", name="Scenario")).to_have_value("CALL (CONTACT, CONTACT) · 15")

    with_lasso = app.page.locator(CHART).element_handle()
    app.click("Close", within=app.notice).click("Clear")  # The notice may lie over the marker.
    with_lasso.wait_for_element_state("hidden")  # A new chart takes its place.
    marker, points = places(app, markers=True)[CALL], places(app)
    inside = lasso(app, [CALL, min(points, key=lambda id: math.dist(points[id], marker))])
    assert listed(app) == inside < set(points)
    aim = "(chart, key) => { chart._hoverdata = [{ customdata: key }]; chart.click(); }"  # A point may lie over it.
    app.page.locator(CHART).evaluate(aim, CALL)
    app.see("15 examples selected").see("by the marker of CALL")


def test_a_lasso_on_a_filtered_map_is_still_the_selection_after_an_undo(serve, trained_store):
    store = trained_store
    draw_map(store, get_run(store))
    update_examples(store, relabelled(list_examples(store, ExampleFilter(split="eval")), "IN:GET_WEATHER", "IN:ODD"))
    app = serve(store.folder, "map", run=1, split="eval", wrong=1).see("examples listed")
    expect(app.main.get_by_role("button", name="Relabel…")).to_have_count(0)
    shown, inside = set(places(app)), lasso(app)
    assert inside < shown
    app.click("Relabel…").click("Use the predicted frames").click(f"Relabel {len(inside)} examples")
    assert count_examples(store, ExampleFilter(label="IN:ODD")) == 9 - len(inside)
    app.see("0 examples selected")
    expect(app.main.get_by_role("button", name="Relabel…")).to_have_count(0)
    app.click("Undo", within=app.notice).see(f"{len(inside)} examples selected")
    assert listed(app) == inside

    app.main.get_by_role("button", name="Edit").first.click()
    expect(Editor(app.page).root).to_be_visible()
    app.idle().click("Clear").see("examples listed")
    expect(Editor(app.page).root).to_have_count(0)


def test_back_returns_to_the_page_just_left_and_links_carry_the_split_and_the_run(serve, trained_store):
    store = trained_store
    calls = list_examples(store, ExampleFilter(scenario=CALL, split="train"))[:2]
    update_examples(store, [replace(example, split="test") for example in calls])
    evaluate(store, get_run(store), split="test")
    draw_map(store, get_run(store))
    app = serve(store.folder, "errors", run=1).click("test")
    app.main.locator("tbody").get_by_role("link", name="CALL").last.click()
    app.see("2 examples,").idle().main.get_by_role("button", name="Edit").first.click()
    expect(Editor(app.page).root).to_be_visible()
    left = app.idle().address()

    app.click("Show on the map").see("Showing 2 of 15 examples").click("All utterances").see("Showing 2 of 90")
    assert app.address() == ("map", {"view": "all", "run": "1", "split": "test"})
    app.back().see("Showing 2 of 15 examples").back().see("2 examples,")
    assert app.address() == left
    app.back().see("Retrieval mistakes")
    assert app.address() == ("errors", {"run": "1", "split": "test"})
    app.main.get_by_role("link", name="Exact match").click()
    app.see("All figures").idle()
    expect(Editor(app.page).root).to_have_count(0)

    app.page.set_viewport_size({"width": 390, "height": 800})
    for page in ("errors", "overview", "audit", "map"):
        assert not app.follow(page).spills()


def test_the_audit_says_so_when_the_finding_that_was_left_has_gone(serve, trained_store):
    store = trained_store
    ambiguity, error = plant_ambiguity(store), error_finding(plant_error(store), RIGHT)
    save_findings(store, ambiguity, error)
    app = serve(store.folder, "audit").see("To review (2)")
    app.page.keyboard.press("a")
    app.see("This changes 1 test row").idle().page.keyboard.press("Escape")
    app.see("Settle…").idle().page.keyboard.press("m")
    app.see("Back to the finding").idle()
    decisions.dismiss(store, ambiguity)
    app.click("Back to the finding").see("The finding that you opened was dismissed").see(error.reason)
    app.back().back().see("The finding that you opened was dismissed")
