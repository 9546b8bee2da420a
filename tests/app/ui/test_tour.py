"""The README's tour, on the real demo with the default encoder."""

import re

from playwright.sync_api import expect

from raf_workspace.data.examples import ExampleFilter, count_examples, list_examples
from raf_workspace.demo import seed_demo
from raf_workspace.runs.records import TrainOptions
from raf_workspace.runs.training import train
from tests.app.ui.editor import Editor
from tests.app.ui.lasso import places

UNMARKED = ExampleFilter(search="Is it going to rain on Tuesday evening?")
UNNAMED = ExampleFilter(search="new wake up alarm at 9:05")


def test_the_tour(serve, tmp_path):
    store = seed_demo(tmp_path / "demo")
    # The demo's own first training takes as long as the one in the last step.
    train(store, TrainOptions(recipe="live"))
    app = serve(store.folder, "playground").fill("Utterance", "take me to grandma's house").see("runners-up")
    expect(app.main.locator(".st-key-raf-answer .raf-span .raf-span .raf-span")).to_have_text("grandma")
    app.fill("Utterance", "let me doze for ninety minutes and blast some jazz in the sunroom")
    app.see("5400").see("conservatory")

    def press(key, then):
        app.idle().page.keyboard.press(key)
        return app.see(then).idle()

    app.go("Audit").see("wrong annotations probably remain").idle()
    heading = app.main.locator(".raf-finding h2")
    expect(heading).to_have_text("“wake up” is marked as SL:ALARM_NAME in 14 rows but unmarked in 10 rows.")
    press("m", "Side of the finding · click")
    sides = app.main.locator(".raf-legend button")
    expect(sides).to_contain_text(["Marked as SL:ALARM_NAME14", "Unmarked10"])
    assert len(places(app)) > 24
    app.page.set_viewport_size({"width": 1280, "height": 800})
    app.back().see("Settle…")
    for part in ("findings", "picture", "finding"):
        expect(app.main.locator(f".st-key-raf-{part}")).to_be_in_viewport(ratio=1)

    row = app.main.locator(".raf-concordance label", has_text="alarm at 9:05")
    point = app.main.locator(f'.raf-picture [data-id="{row.get_attribute("data-id")}"]').first
    row.hover()
    expect(point).to_have_class(re.compile("linked"))
    row.click()
    app.click("Settle them…").see("Change 1 example").see("If applied:")
    press("y", "Decided (1)")
    assert "SL:ALARM_NAME" in list_examples(store, UNNAMED)[0].gold.scenario
    press("u", "Decided (0)")
    expect(heading).to_contain_text("unmarked in 10 rows")
    press("a", "Change 10 examples")
    press("y", "Decided (1)")

    expect(heading).to_contain_text("IN:IDENTIFY_SONG has")
    expect(heading).to_contain_text("only 2 train rows")
    missed = app.main.locator(".raf-evidence", has_text="Parsed as").locator(".raf-utterance").all_text_contents()
    dialog = app.page.get_by_role("dialog")
    for _ in range(3):  # The findings are being updated, and a run of the page that is under way can swallow the key.
        if not dialog.count():
            app.idle().page.keyboard.press("w")
            app.page.wait_for_timeout(2000)
    why = app.see("held-out prediction").idle().page.get_by_role("dialog").locator(".raf-rows.for .head")
    assert why.locator(".raf-utterance").text_content() in missed
    expect(why.locator(".raf-intent")).not_to_have_text("IDENTIFY_SONG")
    app.page.keyboard.press("Escape")
    expect(why).to_have_count(0)
    editor = Editor(app.idle().follow("data", edit="new").page)
    editor.write("name this tune").name("IDENTIFY_SONG").click("Add")
    app.see("name this tune", app.notice)
    assert count_examples(store, ExampleFilter(label="IN:IDENTIFY_SONG", split="train")) == 3

    app.go("Audit").main.locator(".raf-queue").get_by_role("button", name=UNMARKED.search).click()
    app.see("“Tuesday evening” is unmarked but looks like SL:DATE_TIME")
    for key, decided, slots in (("a", 2, 2), ("u", 1, 1), ("d", 2, 1)):
        press(key, f"Decided ({decided})")
        assert len(list_examples(store, UNMARKED)[0].gold.children) == slots

    app.go("Train").click("Train", within=app.main).see("Compare with the run before")
    app.click("Compare with the run before").see("Fixed")
