"""The Inbox, History and Runs pages, and a whole domain built with them."""

import re
from dataclasses import replace

from playwright.sync_api import expect

from raf_core.data.examples import make_example
from raf_core.data.frames import Frame
from raf_workspace.data.edits import add_example, add_examples, delete_examples, pin_examples, update_examples
from raf_workspace.data.examples import ExampleFilter, count_examples, get_example, get_examples, list_examples
from raf_workspace.data.labels import set_label
from raf_workspace.evaluation.comparison import compare_runs
from raf_workspace.inbox.actions import add_utterances
from raf_workspace.runs.records import TrainOptions, active_run, list_runs
from raf_workspace.runs.training import train
from raf_workspace.storage.store import Store
from tests.app.ui.editor import Editor

NESTED = "[IN:GO [SL:PLACE [IN:HOME [SL:OWNER ] ] ] ]"
WAITING = ExampleFilter(labelled=False)


def row(app, text):
    return app.main.locator(".raf-row", has_text=text).first


def test_a_nested_domain_from_nothing(serve, tmp_path, tiny_encoder):
    """No file is read and no bracket is typed."""
    app = serve(tmp_path, "scenarios")
    store, editor = Store.open(tmp_path), Editor(app.page)
    app.click("Build the first scenario").choose("Intent", "GO").choose("Add a slot", "PLACE").click("Nest an intent")
    app.choose("Nested intent", "HOME").choose("Add a nested slot", "OWNER").click("Add 1 scenario")
    app.click("Intents and slots").fill("Description of OWNER", "whose home it is").see("Described SL:OWNER")

    def annotate(text):
        editor.name("go")
        if "house" in text:
            editor.mark(text[text.index("the house") :], "place").click("Nest an intent").name("home")
        editor.mark(text.split()[-1], "owner" if "house" in text else "place")

    app.go("Data").click("Write an example")
    for text in ("drive to Oslo", "drive to Rome", "drive to the house of mum", "drive to the house of dad", "eval"):
        if text == "eval":
            app.choose("Split", "eval", app.page.locator(".st-key-raf-editing"))
            text = "hey drive to the house of grandma"
        editor.write(text)
        annotate(text)
        editor.click("Add")
        app.see(text, app.notice).idle()
    assert count_examples(store, ExampleFilter(scenario=NESTED)) == 3

    app.go("Train").page.get_by_text("Advanced options").click()
    app.fill("Encoder", str(tiny_encoder)).fill("Settings", "epochs=40").click("Train").see("Finished")

    app.go("Inbox").click("Paste or upload")
    pasted = ["drive to the house of grandma", "please drive to Lima", "drive to Oslo", "xkq zzv plf"]
    pasted.append('{"text": "ring mum", "served": {"scenario": null, "is_new": false}}')
    app.page.get_by_label("Utterances, one a line").fill("\n".join(pasted))
    app.click("Add to the inbox").see("Left out 1 already annotated").see("Is this right?").idle()
    app.click("Discard", row(app, "xkq")).see("Review (3)")
    app.click("Correct", row(app, "ring mum"))
    expect(editor.text).to_have_value("ring mum")
    while editor.root.locator(".canvas .node").count():
        editor.press("Escape", "ArrowDown", "Delete")
    editor.press("Escape").name("call").mark("mum", "who").shows("[IN:CALL ring [SL:WHO mum ] ]").press("Enter")
    app.see("Review (2)").idle().page.get_by_label("Select all on this page").check()
    app.click("Accept", app.main.locator(".raf-bulk")).see("The inbox is empty")
    assert count_examples(store, ExampleFilter(split="train", labelled=True)) == 7

    app.go("Train").click("Train", within=app.main).see("Compare with the run before")
    app.click("Compare with the run before").see("95% interval")
    assert [(run.train_rows, run.scenarios > 2) for run in list_runs(store)] == [(7, True), (4, False)]
    comparison = compare_runs(store, "1", "2")
    assert comparison.n == 1
    expect(app.main.locator(".raf-stat", has_text="Difference").locator("b")).to_have_text(
        f"{100 * comparison.difference:+.1f}"
    )
    app.click("Edits between (4)").see("Accept 2 utterances from the inbox").see("Discard “xkq zzv plf”")


def test_the_inbox_without_a_run(serve, tmp_path):
    marked_up = "<b>rain</b> in **Oslo** for $5 or $6"
    (tmp_path / "log.csv").write_text(f"at,text\n1,play some jazz\n2,{marked_up}\n3,stop\n4,more jazz now\n5,stop\n")
    app = serve(tmp_path / "workspace", "inbox", view="add")
    store, editor = Store.open(tmp_path / "workspace"), Editor(app.page)
    app.upload(tmp_path / "log.csv").see("4 different utterances").click("Add to the inbox").see("Annotate this")
    assert app.idle().rows() == ["play some jazz", marked_up, "stop", "more jazz now"]

    editor.press("Alt+s")
    expect(editor.text).to_have_value(marked_up)
    expect(editor.query).to_be_focused()
    editor.press("Alt+x")
    app.see(marked_up, app.notice)
    expect(editor.text).to_have_value("stop")
    app.idle()

    # Another tab annotates the open utterance. The save is refused, and nothing typed here is lost.
    editor.name("pause")
    update_examples(store, [replace(get_example(store, "3"), frame=Frame("IN:CANCEL"))])
    editor.press("Enter")
    app.see("nothing was saved").see("What differs is marked").idle()
    expect(editor.root.locator(".version .differs")).to_have_text(["CANCEL", "PAUSE"])
    editor.shows("[IN:PAUSE stop ]").click("Keep mine").click("Accept")
    expect(editor.text).to_have_value("more jazz now")
    assert (get_example(store, "3").gold.label, get_example(store, "3").count) == ("IN:PAUSE", 2)

    add_utterances(store, {"wake me up": 1, "jazz": 1})
    app.idle().click("Find more like this", row(app, "more jazz now")).see("More like")
    assert app.idle().rows() == ["more jazz now", "jazz", "play some jazz", "wake me up"]
    app.click("All at once").click("Discard all 4").see("The inbox is empty")
    app.click("Undo", app.notice)
    assert count_examples(store, WAITING) == 4


def test_a_group_becomes_a_scenario(serve, trained_store):
    store, strangers = trained_store, [f"zzzz qwfp {number}" for number in range(4)]
    add_utterances(store, dict.fromkeys([*strangers, "is it cold today please", "drive to Lima now"], 1))
    app = serve(store.folder, "inbox", scenario="[IN:GET_DIRECTIONS [SL:DESTINATION ] ]")
    assert app.see("New scenarios (1)").idle().rows()[0] == "drive to Lima now"

    app.click("New scenarios (1)").see("4 utterances unlike anything the parser knows")
    app.fill("Name of the new intent", "CODE").click("Add the scenario").see("One group")
    Editor(app.page).press("Enter")
    app.see("Review (5)").idle().click("All at once").click("Accept 3 drafts").see("Review (2)")
    assert sorted(row.text for row in list_examples(store, ExampleFilter(scenario="[IN:CODE ]"))) == strangers


def test_history_shows_before_and_after_and_undoes(serve, tmp_path):
    store, text = Store.open(tmp_path, source="command"), "<i>rain</i> in *Oslo* $1$"
    first = add_example(store, make_example(text, "[IN:<u>A</u> ]"))
    update_examples(store, [replace(first, frame=make_example(text, "[IN:B [SL:CITY Oslo ] ]").frame, split="test")])
    set_label(store, "SL:CITY", description="<b>a</b> **town** $x$")
    add_examples(store, [make_example(f"row {number}", "[IN:B ]") for number in range(25)])
    delete_examples(store, ["2"])
    app = serve(tmp_path, "history")

    def change(id):
        return app.main.locator(f'.raf-change[data-id="{id}"]')

    expect(change(2).locator(".raf-utterance")).to_have_text([text, text])
    expect(change(2).locator(".raf-intent")).to_have_text(["<u>A</u>", "B"])
    expect(change(2)).to_contain_text("1 test row")
    expect(change(3)).to_contain_text("<b>a</b> **town** $x$")

    app.click("Undo", change(1)).see("Undo change 2 first", app.notice)
    app.click("Undo", change(2))
    expect(change(2)).to_contain_text("undone by 6")
    assert get_example(store, first.id) == first
    app.click("Redo", change(6)).see("Redone:", app.notice)
    assert get_example(store, first.id).split == "test"

    # The advice leads to the end, not round to an undo of its own making.
    app.click("Undo", change(1))
    app.click("Undo", change(re.search(r"Undo change (\d+) first", app.notice.inner_text())[1]))
    app.click("Undo", change(1)).see("Undone: Add", app.notice)
    assert not get_examples(store, [first.id])

    app.choose("Made by", "A page")
    expect(app.main.locator(".raf-change")).to_have_count(4)
    app.open("history").click("See before and after", change(4)).see("1–20 of 25").see("row 19")


def test_runs_are_compared_named_activated_and_deleted(serve, trained_store, tiny_encoder):
    store = trained_store
    calls = list_examples(store, ExampleFilter(label="IN:CALL"))
    pin_examples(store, [next(row.id for row in calls if row.split == "eval")])
    delete_examples(store, [row for row in calls if row.split == "train"])
    train(store, TrainOptions(encoder=str(tiny_encoder), settings={"epochs": 15}))
    comparison = compare_runs(store, "1", "2")
    app = serve(store.folder, "runs")

    def run(id):
        return app.main.locator("tbody tr", has=app.page.locator("b", has_text=f"Run {id}"))

    expect(run(2)).to_contain_text("breaks 1 of 1")
    expect(run(1)).to_contain_text("passes 1")
    app.see(f"95% interval {100 * comparison.low:+.1f} to {100 * comparison.high:+.1f}").click(
        f"Broken ({len(comparison.broken)})"
    )
    broken = app.main.locator(".raf-row").filter(visible=True)
    expect(broken.first).to_contain_text("pinned")
    expect(broken.filter(has_text="ring")).to_have_count(3)

    app.choose("Rows", "train").see("95% interval")
    expect(app.main.locator(".raf-stat", has_text="Examples").locator("b")).to_have_text("60")

    app.idle().click("Rename", run(1)).fill("Name", "<b>with</b> *calls* $1$")
    expect(run(1)).to_contain_text("Run 1: <b>with</b> *calls* $1$")
    app.idle().click("Activate", run(1)).see("now uses the weights of Run 1")
    expect(run(1).get_by_role("button", name="To delete this run, activate another first")).to_be_disabled()
    app.page.set_viewport_size({"width": 1280, "height": 800})
    expect(app.page.locator(".raf-place dd").last).to_be_in_viewport(ratio=1)
    app.click("Delete", run(2)).click("Delete it").see("Deleted Run 2")
    expect(run(1).get_by_role("button", name="Delete", exact=True)).to_be_enabled()
    assert [each.id for each in list_runs(store)] == [active_run(store).id] == ["1"]
