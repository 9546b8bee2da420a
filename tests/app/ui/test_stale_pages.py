"""A page must not act on what is no longer true: old drafts, other tabs' edits, double clicks and reloads.

The other tab is played by the test itself, through the same workspace.
"""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from raf_core.data.examples import make_example
from raf_workspace.data.edits import add_examples, delete_examples, pin_examples, update_examples
from raf_workspace.data.examples import ExampleFilter, count_examples, get_example, get_examples, list_examples
from raf_workspace.data.labels import list_labels, rename_label
from raf_workspace.data.scenarios import find_scenarios
from raf_workspace.inbox.actions import add_utterances
from raf_workspace.storage.settings import set_parser_settings
from tests.app.ui.editor import Editor

STORED = "[IN:RAIN rain in [SL:CITY Oslo ] today ]"
MARKED = "[IN:RAIN rain in [SL:CITY Oslo ] [SL:DAY today ] ]"


@pytest.fixture
def weather(store):
    rows = {"rain in Oslo today": "[IN:RAIN [SL:CITY Oslo ] ]", "snow on Friday": "[IN:SNOW [SL:DAY Friday ] ]"}
    add_examples(store, [make_example(text, frame, domain="weather") for text, frame in rows.items()])
    return store


def row(app, text):
    return app.main.locator(".raf-row", has_text=text).first


def reopen(app):
    expect(Editor(app.page).root).to_have_count(0)
    app.idle().click("Edit", row(app, "Oslo"))
    return Editor(app.page)


def test_an_example_opens_as_it_is_stored(serve, weather):
    app = serve(weather.folder, "data", edit="1")
    Editor(app.page).mark("today", "day").click("Cancel")
    reopen(app).shows(STORED).mark("today", "day").click("Save")
    app.see("Edited “rain in Oslo today”", app.notice).click("Undo", app.notice)
    editor = reopen(app).shows(STORED).mark("today", "day")

    # Esc leaves the selection, then warns, and only then discards.
    editor.press("Escape", "Escape")
    app.see("Press Esc again to discard")
    editor.press("Escape")
    reopen(app).shows(STORED).mark("today", "day")

    # While a link is followed, another tab saves the example and renames a label of the draft.
    app.click("Its scenario")
    theirs = make_example("hail in Oslo today", "[IN:RAIN [SL:CITY Oslo ] ]")
    update_examples(weather, [replace(get_example(weather, "1"), text=theirs.text, frame=theirs.frame)])
    rename_label(weather, "SL:DAY", "SL:DATE")
    app.back().see("changed elsewhere after you began")
    editor.shows(MARKED)
    for side, marked in {"theirs": "hail", "mine": "raintodayDAY"}.items():
        assert "".join(editor.root.locator(f"[data-part={side}] .differs").all_text_contents()) == marked
    editor.click("Keep mine").click("Save")
    app.see("Edited", app.notice)
    assert get_example(weather, "1").gold.scenario == "[IN:RAIN [SL:CITY ] [SL:DATE ] ]"


def test_another_tabs_edits_are_kept(serve, weather):
    app = serve(weather.folder, "data", edit="1")
    editor = Editor(app.page).mark("today", "day")
    update_examples(weather, [replace(get_example(weather, "1"), domain="climate")])
    rename_label(weather, "SL:DAY", "SL:DATE")
    editor.click("Save")
    app.see("Edited", app.notice)
    saved = get_example(weather, "1")
    assert (saved.domain, saved.gold.scenario) == ("climate", "[IN:RAIN [SL:CITY ] [SL:DATE ] ]")

    editor = reopen(app).name("snow")
    delete_examples(weather, ["1"])
    editor.click("Save")
    app.see("was deleted elsewhere after you opened it")
    expect(editor.root.get_by_role("button", name="Add it again")).to_be_visible()
    expect(editor.status).to_have_text("Not saved yet")
    assert count_examples(weather) == 1
    editor.click("Cancel")
    expect(editor.root).to_have_count(0)

    app.idle()
    update_examples(weather, [replace(get_example(weather, "2"), split="eval")])
    app.click("Delete", row(app, "snow")).see("was changed elsewhere", app.notice)
    assert get_examples(weather, ["2"])

    app.follow("scenarios", view="labels")
    rename_label(weather, "SL:DATE", "SL:WHEN")
    app.fill("Description of DATE", "a day").see("renamed or removed elsewhere", app.notice)
    app.click("New scenario").choose("Intent", "SNOW").choose("Add a slot", "WHEN").choose("Add a slot", "DEPTH")
    assert app.page.evaluate("window.onbeforeunload !== null")
    rename_label(weather, "IN:SNOW", "IN:SLEET")
    app.click("Add 1 scenario").see("Added the scenario", app.notice)
    assert [info.label for info in list_labels(weather)] == ["IN:SLEET", "SL:DEPTH", "SL:WHEN"]
    assert app.idle().page.evaluate("window.onbeforeunload === null")


def test_a_draft_outlives_a_reload_and_a_silent_server(serve, weather):
    app, warnings = serve(weather.folder, "data", edit="1"), []
    editor = Editor(app.page).mark("today", "day")
    app.page.once("dialog", lambda dialog: (warnings.append(dialog.type), dialog.accept()))
    app.page.reload()
    expect(editor.shows(MARKED).status).to_have_text("Your unsaved draft, as you left it")
    assert warnings == ["beforeunload"]

    # The save is lost on its way, and the editor's patience is cut short.
    app.idle().page.evaluate("""() => {
        const [send, later] = [WebSocket.prototype.send, window.setTimeout];
        WebSocket.prototype.send = () => {};
        window.setTimeout = (work, wait) => later(work, wait === 10000 ? 300 : wait);
        window.mend = () => ([WebSocket.prototype.send, window.setTimeout] = [send, later]);
    }""")
    editor.click("Save")
    app.see("The workbench has not answered")
    expect(editor.status).not_to_have_text("Saving…")
    app.page.evaluate("() => { mend(); }")
    editor.click("Save")
    app.see("Edited", app.notice)
    assert get_example(weather, "1").gold.scenario == "[IN:RAIN [SL:CITY ] [SL:DAY ] ]"

    app.idle()
    row(app, "snow").get_by_role("button", name="Delete").dblclick(delay=150)
    app.see("Deleted “snow on Friday”", app.notice).idle()
    assert count_examples(weather) == 1
    assert len(app.click("Undo", app.notice).see("Undone").rows()) == 2


def test_the_inbox_saves_what_it_shows(serve, trained_store):
    store, texts = trained_store, ["drive to Lima now", "is it cold in Rome now", "ring dad now", "ring mum now"]
    add_utterances(store, dict.fromkeys(texts, 1))
    app = serve(store.folder, "inbox", order="newest")
    editor = Editor(app.page)
    expect(app.see("Is this right?").main.get_by_text("Ordering the inbox")).to_have_count(0)

    editor.brackets.fill("[IN:CALL [SL:WHEN now ] ]")
    # The press takes the focus from the editor, whose correction then reaches the list while the button is still down.
    row(app.idle(), "ring mum").get_by_role("button", name="Accept").click(delay=1500)
    app.see("Review (3)").idle()
    app.click("Accept", row(app, "Lima")).see("Review (2)")
    saved = {example.text: example for example in list_examples(store, ExampleFilter(search=" now"))}
    assert (saved[texts[3]].gold.scenario, saved[texts[3]].origin) == ("[IN:CALL [SL:WHEN ] ]", "corrected")
    assert saved[texts[0]].origin == "accepted"
    assert 0 < saved[texts[0]].draft_confidence <= 1

    app.idle().click("Find more like this", row(app, "ring dad")).see("More like")
    editor.root.get_by_role("button", name="Discard").dblclick(delay=150)
    app.see("Discarded “ring dad now”", app.notice).see("Review (1)").idle().see("More like")
    assert app.rows() == [texts[1]]
    assert not app.main.get_by_test_id("stAlert").count()
    app.click("Undo", app.notice).see("Review (2)")


def test_inbox_drafts_keep_to_the_bank(serve, trained_store):
    store = trained_store
    add_utterances(store, {"ring mum and dad and grandma": 1})
    app = serve(store.folder, "inbox")
    expect(app.main.locator(".raf-row").get_by_text("new scenario")).to_be_visible()
    set_parser_settings(store, strict=True)
    app.follow("inbox", order="newest")
    expect(app.main.locator(".raf-row").get_by_text("new scenario")).to_have_count(0)
    bank = {info.scenario for info in find_scenarios(store).items}
    app.idle().click("Accept", app.main.locator(".raf-row")).see("The inbox is empty")
    assert list_examples(store)[-1].gold.scenario in bank


def test_a_held_out_utterance_stays_held_out_and_a_declined_pin_fails(serve, trained_store):
    held = list_examples(trained_store, ExampleFilter(split="eval"))[0]
    app = serve(trained_store.folder, "playground", text=held.text).see("Confidence")
    app.click("Save as an example").see("cannot be saved as a train example")
    Editor(app.page).click("Save")
    app.see("is held out in eval")
    assert count_examples(trained_store) == 90
    app.click(f"Edit example {held.id}")
    expect(Editor(app.page).text).to_have_value(held.text)

    # A pin with the right frame does not pass if the parser declines it.
    pin_examples(trained_store, [held.id])
    set_parser_settings(trained_store, threshold=1)
    app.follow("data", run="1", only="pinned")
    expect(app.main.locator(".raf-row .raf-tag.bad")).to_have_text("pinned")
    expect(app.main.locator(".raf-row")).to_contain_text("declined")
