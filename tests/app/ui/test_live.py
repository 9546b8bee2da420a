"""Pages on the live parser: no training first, and a word on what each save did."""

import sqlite3
from contextlib import closing

from playwright.sync_api import expect

from raf_core.data.examples import make_example
from raf_core.data.frames import Frame
from raf_workspace.data.edits import add_example, add_examples, pin_examples
from raf_workspace.data.examples import list_examples
from raf_workspace.data.labels import get_label, rename_label, set_label
from raf_workspace.data.phrasings import add_phrasings
from raf_workspace.data.values import Value, add_values, set_slot
from raf_workspace.runs.records import activate_run, active_run, list_runs
from raf_workspace.storage.settings import write_setting
from tests.app.ui.editor import Editor


def test_pages_show_the_parse_that_the_command_gives_after_an_edit(serve, trained_store, raf):
    store, text = trained_store, "will it rain in Oslo"
    add_example(store, make_example(text, "[IN:SUNSET ]", split="eval"))
    app = serve(store.folder, "errors", label="IN:SUNSET").see("Predicted")
    predicted = app.main.locator(".raf-row .detail .raf-frame")
    expect(predicted.locator(".raf-intent")).to_have_text("GET_WEATHER")

    rename_label(store, "IN:GET_WEATHER", "IN:FORECAST")
    frame = Frame.from_dict(raf("--workspace", store.folder, "--json", "parse", "--no-abstain", text).json["frame"])
    assert frame.label == "IN:FORECAST"

    def shows_it(place):
        expect(place.locator(".raf-intent")).to_have_text("FORECAST")
        expect(place.locator(".raf-span")).to_have_text([leaf.text_in(text) for leaf in frame.leaves()])

    app.follow("errors", label="IN:SUNSET")
    shows_it(predicted)
    app.idle().click("Why?")
    shows_it(app.page.get_by_role("dialog").locator(".raf-rows.for .head"))
    app.follow("playground", text=text)
    shows_it(app.main.locator(".st-key-raf-answer"))


def test_from_a_description_to_a_broken_pin(serve, store):
    app = serve(store.folder, "playground").see("Add a scenario first")
    answer = app.main.locator(".st-key-raf-answer")
    app.click("Build a scenario").choose("Intent", "REFUND").click("Add 1 scenario")
    set_label(store, "IN:REFUND", description="ask for my money back")
    add_phrasings(store, "IN:ORDER", ["(order|get me) {count} pizzas with {topping}"])
    set_slot(store, "SL:count", type="number")
    add_values(store, "SL:topping", [Value("peppers", "PEP"), Value("ham", "HAM")])

    app.go("Playground").fill("Utterance", "I want my money back").see("Why")
    expect(answer.locator(".raf-intent")).to_have_text("REFUND")
    expect(app.main.locator(".raf-row", has_text="description").first).to_contain_text("ask for my money back")
    app.fill("Utterance", "order twenty two pizzas with peppers")
    expect(answer.locator(".raf-value b")).to_have_text(["22", '"PEP"'])
    app.fill("Utterance", "order two pizzas with ham and ask for my money back").see("2 requests")
    expect(answer.locator(".raf-intent")).to_have_text(["ORDER", "REFUND"])
    app.fill("Utterance", "order twenty two pizzas with peppers").click("Save as an example")
    Editor(app.page).click("Save")
    app.see("Added “order twenty two", app.notice)
    assert [leaf.value for leaf in list_examples(store)[0].gold.leaves()] == [None, None]

    add_example(store, make_example("the driver was rude", "[IN:COMPLAIN ]"))
    pinned = add_example(store, make_example("the driver was so rude", "[IN:COMPLAIN ]", split="eval"))
    pin_examples(store, [pinned.id])
    box = app.follow("label", label="IN:REFUND").page.get_by_label("Description of REFUND", exact=True)
    box.fill("ask to get my money back")
    app.see("attracts 0").see("If applied:")
    assert get_label(store, "IN:REFUND").description != "ask to get my money back"
    box.press("Enter")
    app.see("No parse changed", app.notice).follow("data", split="train", label="IN:COMPLAIN").click("Delete")
    app.see("A pin broke: “the driver was so rude”", app.notice).see("1 broken", app.notice)
    app.click("Show", app.notice).see("Open them in Data")
    assert not list_runs(store)

    # The update is held up at the feature cache. The page says so, and stays usable.
    with closing(sqlite3.connect(next(store.cache.glob("*.sqlite")))) as cache:
        cache.execute("BEGIN IMMEDIATE")
        add_examples(store, [make_example(f"words that were never encoded {n}", "[IN:REFUND ]") for n in range(5)])
        app.follow("playground").see("The parser is 1 change behind").see("Or start from one of your examples")
    expect(app.main.get_by_text("1 change behind")).to_have_count(0)


def test_the_playground_names_the_phrasing_and_follows_training(serve, trained_store):
    store, run = trained_store, active_run(trained_store)
    with store.write() as db:
        write_setting(db, "active_run", None)
    add_phrasings(store, "IN:STOP", ["stop the {area} fan for {1..9:hours} hours <domain=fan>"])
    add_values(store, "SL:area", [Value("hall", "HALL")])
    app = serve(store.folder, "playground", text="stop the hall fan for 12 hours").see("stop the {area} fan")
    answer = app.main.locator(".st-key-raf-answer")
    expect(answer.locator(".raf-problem")).to_contain_text("outside its range")
    app.fill("Utterance", "stop the hall fan for 2 hours").see("matches a phrasing")
    expect(answer.locator(".raf-implied")).to_have_text(["domain = fan"])
    expect(answer.locator(".raf-value b")).to_have_text(['"HALL"', "2"])

    activate_run(store, run.id)
    expect(app.page.locator(".raf-place")).to_contain_text(run.title)
    app.idle().click("Save as an example")
    Editor(app.page).click("Save")
    app.see("Added “stop the hall", app.notice)
    assert [leaf.value for leaf in list_examples(store)[-1].gold.leaves()] == [None, None, "fan"]
    app.see("matches an example").fill("Utterance", "stop the hall fan for 3 hours")
    answer.get_by_role("link", name="stop the {area} fan").click()
    assert app.idle().address() == ("label", {"label": "IN:STOP", "view": "phrasings"})
