"""From a tool list to calls, and the teacher, in the browser."""

from playwright.sync_api import expect

from raf_core.data.examples import Example
from raf_workspace.data.bank import read_bank
from raf_workspace.data.edits import add_examples
from raf_workspace.data.examples import ExampleFilter, list_examples
from tests.fixtures.language_model import SILENCE, examples, item, language_model
from tests.fixtures.tools import CALLS, TOOLS, taught, write


def test_tools_are_imported_and_tried_in_a_conversation(serve, store, tmp_path):
    app = serve(store.folder, "data", view="import")
    app.upload(write(tmp_path / "tools.json", {"tools": TOOLS}), write(tmp_path / "calls.jsonl", CALLS))
    app.see("3 new or changed tools").see("model-labelled").idle().click("Import 6 examples").see(
        "Imported 2 files", app.notice
    )
    app.follow("label", label="IN:book_table", view="slots").see("How many people will eat.").choose("Needs", "time")
    app.see("SL:time (required)", app.notice)
    assert read_bank(store).signatures["IN:book_table"].required == ["SL:city", "SL:guests", "SL:time"]

    app.follow("playground", text="table for 3 in Rome").see('book_table(city="Rome", guests=3)').see("is needed")
    app.choose("Asked for", "guests").fill("Utterance", "5").see("book_table(guests=5)")
    app.page.reload()
    app.see("book_table(guests=5)").click("Save as an example").click("Save").see("Added “5”", app.notice)
    (saved,) = (row for row in list_examples(store) if row.text == "5")
    assert saved.expectation.slots == ("SL:guests",)


def test_the_teacher_labels_the_inbox(serve, store, tmp_path):
    taught(store.folder)
    paid = item("send $5 to Cy", "IN:send_money", ("SL:amount", "$5"), ("SL:name:send_money", "Cy"))
    mistaken = item("a table for 2 in Bern", "IN:make_playlist")
    add_examples(store, [Example(each["text"]) for each in (paid, mistaken)])
    app = serve(store.folder, "inbox", view="teacher").see("There is no teacher")
    with language_model(SILENCE, examples(paid, mistaken)) as model:
        app.page.get_by_label("Address").fill(model.address)
        app.fill("Model", "tiny").see("This address gets no key").fill("Write", "0").see("2 labels: about")
        assert not model.requests
        app.click("Send").see("Asking tiny")
        app.click("Cancel", app.main.locator("[class*=st-key-raf-job]", has_text="tiny")).see("Teaching was cancelled")
        app.click("Send").see("labelled 2 inbox rows", app.notice)
    app.see("Below is the teacher's frame")
    expect(app.main.locator(".raf-row").first).to_contain_text("teacher and parser differ")
    app.click("Accept 1 agreed").see("Accepted “send $5 to Cy”", app.notice)
    assert [row.text for row in list_examples(store, ExampleFilter(labelled=False))] == [mistaken["text"]]
