"""The Map page, worked with a real mouse."""

import io
import math
from functools import partial

from PIL import Image
from playwright.sync_api import expect

from raf_core.analysis.projection import project
from raf_core.data.examples import make_example
from raf_workspace.data.edits import add_example, add_examples
from raf_workspace.data.examples import ExampleFilter, count_examples, example_ids, get_examples
from raf_workspace.data.labels import rename_label
from raf_workspace.jobs.running import run_here
from raf_workspace.maps.drawing import draw_map
from raf_workspace.runs.records import get_run, list_runs
from tests.app.ui.lasso import CHART, lasso, listed, places

CALL = "[IN:CALL [SL:CONTACT ] [SL:CONTACT ] ]"
ODD = '<b>x</b> <a href="y">z</a> &amp; $a$ %{x} #000001'


def test_lasso_a_cluster_then_relabel_move_and_delete_it(serve, trained_store):
    store = trained_store
    draw_map(store, get_run(store))
    app = serve(store.folder, "map", run=1).see("held-out predictions")
    assert len(places(app, markers=True)) == 6
    calls = set(example_ids(store, ExampleFilter(scenario=CALL)))
    assert lasso(app, calls) == listed(app) == calls

    dialog = app.page.get_by_role("dialog")
    app.click("Relabel…").choose("Becomes", "PHONE", within=dialog).click("Relabel 15 examples", within=dialog)
    app.see("IN:CALL as IN:PHONE in 15 examples").see("predicted wrong")
    assert set(example_ids(store, ExampleFilter(label="IN:PHONE"))) == listed(app) == calls
    app.click("Undo", within=app.notice).see("Undone")
    assert count_examples(store, ExampleFilter(label="IN:PHONE")) == 0

    spared = app.main.locator(".raf-row").first.get_attribute("data-id")
    app.main.get_by_role("button", name="Leave out").first.click()
    app.see("14 examples selected").idle()
    app.click("Move…").choose("To split", "test", within=dialog).click("Move 14 examples", within=dialog)
    app.see("14 examples to test").idle()
    assert set(example_ids(store, ExampleFilter(split="test"))) == calls - {spared}
    app.click("Delete…").see("This changes 14 test rows").click("Delete 14 examples", within=dialog).see("76 examples")
    assert [example.id for example in get_examples(store, calls)] == [spared]


def test_a_large_map_is_drawn_with_webgl_and_works_as_a_small_one(serve, trained_store, small_examples, monkeypatch):
    store, texts = trained_store, [each.text for each in small_examples]
    add_examples(store, [make_example(f"{first} {second}") for first in texts[::2] for second in texts[:56]])
    monkeypatch.setattr("raf_workspace.maps.drawing.project", partial(project, landmarks=150))
    draw_map(store, get_run(store))
    app = serve(store.folder, "map", run=1, names=0, markers=0).see("held-out predictions")
    drawn, chart = places(app), app.page.locator(CHART)
    assert len(drawn) == 2_610
    assert (
        chart.evaluate("(chart) => chart._fullData.filter((it) => it.customdata).map((it) => it.type)")[0]
        == "scattergl"
    )
    expect(chart.locator(".no-webgl")).to_have_count(0)
    box, picture = chart.bounding_box(), Image.open(io.BytesIO(chart.screenshot())).convert("RGB")
    painted = [picture.getpixel((x - box["x"], y - box["y"])) != (255, 255, 255) for x, y in drawn.values()]
    assert sum(painted) > len(drawn) / 2

    inside = lasso(app, [min(drawn, key=drawn.get)])
    row = app.page.locator(".st-key-raf-selected .raf-row").first
    assert row.get_attribute("data-id") in inside
    row.hover()
    ring = chart.locator(".raf-ring").bounding_box()
    centre = ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2
    assert math.dist(centre, places(app)[row.get_attribute("data-id")]) < 2


def test_search_legend_hover_and_neighbours_keep_users_text_as_text(serve, trained_store):
    store = trained_store
    odd = add_example(store, make_example(ODD, {"label": "IN:<i>odd</i>"}))
    draw_map(store, get_run(store))
    add_example(store, make_example("later", "[IN:CALL ]"))
    app = serve(store.folder, "map", run=1).see("This map lacks 1 point").see("held-out predictions")

    legend = app.main.locator(".raf-legend")
    legend.get_by_role("button", name="CALL").click()
    app.see("15 examples listed")
    assert set(places(app)) == listed(app) == set(example_ids(store, ExampleFilter(scenario=CALL)))
    legend.get_by_role("button", name="CALL").click()
    app.see("Showing 91 examples").fill("Search", "&AMP;").see("1 example listed")
    expect(legend.get_by_role("button")).to_have_text(["<i>odd</i>1"])

    (place,) = places(app).values()
    app.page.mouse.move(*place)
    expect(app.page.locator(".hovertext")).to_contain_text(ODD)
    app.page.mouse.click(*place)
    app.see("Nearest neighbours")
    assert listed(app) == {odd.id}
    expect(app.page.locator(".st-key-raf-neighbours .raf-row")).to_have_count(10)


def test_the_growth_view_and_the_errors_page(serve, trained_store):
    store = trained_store
    app = serve(store.folder, "map", view="growth", domain="weather").see("Would more data help?")
    run_here(store, "growth", {"domain": "weather"})
    add_example(store, make_example("will it rain in Oslo", "[IN:SUNSET ]", split="eval"))
    app.go("Map").click("Growth").choose("Domain", "weather").see("This was measured 1 edit ago").see("Learning curve")
    expect(app.main.locator(".raf-step b")).to_have_text(["With 2 examples", "With 14 examples", "With 36 examples"])
    expect(app.main.locator(".js-plotly-plot")).to_have_count(4)
    app.see("With so few, one row is worth")

    app.go("Errors")
    app.click("test").see("No test examples").click("eval").see("1 example: no train row has the scenario")
    rows = app.main.locator(".raf-row")
    app.main.get_by_role("link", name="SUNSET taken for GET_WEATHER").click()
    expect(rows).to_have_count(1)
    expect(rows).to_contain_text("Predicted")
    app.click("← All figures").click("Slot").main.get_by_role("link", name="CONTACT", exact=True).last.click()
    expect(rows).to_have_count(count_examples(store, ExampleFilter(split="eval", label="SL:CONTACT")))

    app.click("Stress tests").click("Run the tests").see("Failures:").idle()
    intent = rows.first.locator(".raf-intent").first.inner_text()
    rename_label(store, f"IN:{intent}", "IN:RENAMED")
    app.main.get_by_role("button", name="Pin").first.click()
    app.see("The workspace has changed since these tests")
    app.see("Pinned", app.notice)
    assert count_examples(store, ExampleFilter(pinned=True, label="IN:RENAMED")) == 1


def test_with_no_run_uncovered_traffic_becomes_a_scenario_and_slots_are_settled_on_their_map(serve, filled):
    things = "parcel package delivery shipment letter order box goods".split()  # noqa: SIM905
    add_examples(filled, [make_example(f"track my {thing} shipping status") for thing in things])
    unmarked = [f"ring mum and {name}" for name in ("Ann", "Bob", "Cy", "Di", "Ed", "Flo")]
    add_examples(filled, [make_example(text, f"[IN:CALL [SL:CONTACT {text[13:]} ] ]") for text in unmarked])
    app = serve(filled.folder).see("on 18 eval examples").see("Label 8 utterances")
    app.go("Map").see("No scenario covers these").idle()
    expect(app.main.locator(".leads").get_by_role("button", name="shipping status")).to_be_visible()
    app.main.locator(".annotation", has_text="shipping status").click()
    app.fill("Intent", "track").click("Label 8 examples").see("IN:track", app.notice)
    assert count_examples(filled, ExampleFilter(label="IN:track")) == 8
    expect(app.main.locator(".leads")).to_have_count(0)

    app.click("Slot space").see("Gold slot").idle().main.locator(".raf-legend").get_by_text(
        "Unmarked", exact=True
    ).click()
    app.see("6 spans listed").idle().main.get_by_role("button", name="Why?").first.click()
    app.see("Words that decide it").page.keyboard.press("Escape")
    app.idle().click("Select 6").click("Mark as…").choose("As", "SL:CONTACT").click("Change 6 examples")
    assert count_examples(filled, ExampleFilter(scenario=CALL)) == 21
    assert not list_runs(filled)
