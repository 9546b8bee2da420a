"""The Data page: bringing files in, correcting rows, and taking them out again."""

import zipfile
from dataclasses import replace

from openpyxl import Workbook
from playwright.sync_api import expect

from raf_core.data.examples import make_example
from raf_core.data.notation import read_frame
from raf_workspace.data.edits import add_examples, update_examples
from raf_workspace.data.examples import ExampleFilter, count_examples, get_example, list_examples
from raf_workspace.storage import locks
from raf_workspace.storage.store import Store
from tests.app.ui.editor import Editor


def figures(app):
    return {
        tile.locator("span").inner_text(): tile.locator("b").inner_text()
        for tile in app.main.locator(".raf-stat").all()
    }


def test_import_previews_maps_columns_and_exports(serve, tmp_path):
    with zipfile.ZipFile(tmp_path / "rows.zip", "w") as archive:
        archive.writestr(
            "rows.csv",
            "text,frame\n"
            "stop it,[IN:PAUSE ]\nstop it,[IN:PAUSE ]\nstop it,[IN:CANCEL ]\n"
            "rain in Oslo,[IN:GET_WEATHER [SL:LOCATION Oslo ]\n"
            "go to my home,[IN:GO [SL:PLACE [IN:HOME [SL:OWNER my ] ] ] ]\n",
        )
    app = serve(tmp_path / "workspace", "data", view="import")
    store = Store.open(tmp_path / "workspace")

    app.upload(tmp_path / "rows.zip").see("Rejected rows").idle()
    assert figures(app) == {
        "New examples": "3",
        "New labels": "6",
        "Duplicates": "1",
        "Conflicts": "1",
        "Rejected": "1",
    }
    rejected = app.main.locator("tr", has_text="never closed").locator("td")
    assert rejected.all_inner_texts()[:2] == ["rows.zip/rows.csv", "5"]
    expect(app.page.get_by_role("button", name="Import 3 examples")).to_be_disabled()
    app.page.get_by_text("Leave out the 1 rejected row").click()
    app.click("Import 3 examples").see("Imported rows.zip", app.notice)
    assert sorted(app.rows()) == ["go to my home", "stop it", "stop it"]

    (tmp_path / "odd.csv").write_text(
        "alpha;beta;gamma\nhello there;good morning all;a b\nbye for now;see you later;c d\n"
    )
    app.click("Import").upload(tmp_path / "odd.csv").see("It is not clear which column")
    app.choose("Text column", "beta").choose("Intent column", "gamma").click("Import 2 examples").see("5 examples")
    assert [(row.text, row.gold.label) for row in list_examples(store)[3:]] == [
        ("good morning all", "IN:a b"),
        ("see you later", "IN:c d"),
    ]

    app.click("Export").choose("Format", "Rasa").click("Prepare the file").see("What this format cannot hold")
    assert "Nested frames" in app.page.get_by_test_id("stAlert").inner_text()
    assert b"good morning all" in app.download("Download")


def test_rows_are_found_and_changed(serve, tmp_path, small_examples):
    store = Store.open(tmp_path)
    add_examples(store, [replace(example, split="train") for example in small_examples])
    app = serve(tmp_path, "data")
    newest_first = [example.text for example in reversed(small_examples)]
    assert app.rows() == newest_first[:20]
    app.page.get_by_role("button", name="Next").click()
    assert app.see("21–40 of 90").idle().rows() == newest_first[20:40]

    app.fill("Search", "OSLO").choose("Filter by domain", "weather")
    wanted = [row.text for row in reversed(small_examples) if "Oslo" in row.text and row.domain == "weather"]
    assert app.rows() == wanted
    app.page.reload()
    assert app.see(f"{len(wanted)} examples").idle().rows() == wanted

    app.click("Pin or unpin", app.main.locator(".raf-row").first).see("pinned")
    assert [row.text for row in list_examples(store, ExampleFilter(pinned=True))] == wanted[:1]
    app.page.get_by_label("Select all on this page").check()
    app.click("Delete", app.main.locator(".raf-bulk")).see("No example matches")
    assert count_examples(store) == 90 - len(wanted)
    assert app.click("Undo").see("Undone").rows() == wanted

    app.click("Hold out rows").click("Hold out").see("Undo", app.notice)
    assert 10 <= count_examples(store, ExampleFilter(split="eval")) <= 15
    expect(app.page.get_by_test_id("stPopoverBody")).to_have_count(0)
    app.idle().click("Hold out rows").click("Hold out").see("No rows were moved", app.notice)
    expect(app.page.get_by_test_id("stPopoverBody")).to_have_count(0)


def test_malformed_and_stale_edits_are_refused_and_kept(serve, tmp_path):
    app = serve(tmp_path, "data")
    store, editor = Store.open(tmp_path), Editor(app.page)
    app.see("No examples yet").click("Write an example")
    editor.write("rain in Oslo today").brackets.fill("[IN:GET_WEATHER [SL:LOCATION Oslo ]")
    editor.click("Add")
    app.see("IN:GET_WEATHER is never closed")
    assert not count_examples(store)
    editor.brackets.fill("[IN:GET_WEATHER [SL:LOCATION Oslo ] ]")
    editor.click("Add")
    app.see("rain in Oslo today", app.notice).idle()
    editor.click("Close")
    expect(editor.root).to_have_count(0)

    app.idle().click("Edit")
    editor.mark("today", "DATE")
    theirs = replace(get_example(store, "1"), frame=read_frame("[IN:GET_RAIN ]", "rain in Oslo today"))
    update_examples(store, [theirs])
    editor.click("Save")
    app.see("nothing was saved").idle()
    editor.shows("[IN:GET_WEATHER rain in [SL:LOCATION Oslo ] [SL:DATE today ] ]")
    assert get_example(store, "1").frame == theirs.frame

    editor.click("Keep mine").click("Save")
    expect(editor.root).to_have_count(0)
    assert get_example(store, "1").gold.scenario == "[IN:GET_WEATHER [SL:LOCATION ] [SL:DATE ] ]"


def test_each_sheet_of_a_workbook_has_its_own_columns(serve, store, tmp_path):
    book = Workbook()
    for cells in (["text", "intent"], ["stop it", "pause"]):
        book.active.append(cells)
    second = book.create_sheet("More")
    for cells in (
        ["alpha", "beta", "gamma"],
        ["hello there", "good morning all", "a b"],
        ["bye now", "see you", "c d"],
    ):
        second.append(cells)
    book.save(tmp_path / "book.xlsx")
    busy_worker = locks.take(store, "worker-files", 1)
    app = serve(store.folder, "data", view="import").upload(tmp_path / "book.xlsx").see("Waiting to start")
    app.page.get_by_role("button", name="Cancel", exact=True).click()
    app.see("Reading was cancelled")
    busy_worker.release()
    app.idle().click("Read again").see("sheet More, which is passed")
    app.choose("Text column", "beta").choose("Intent column", "gamma").click("Import 3 examples").see("Imported")
    assert [row.text for row in list_examples(store)] == ["stop it", "good morning all", "see you"]


def test_working_down_a_list_and_adding_to_a_scenario(serve, store):
    add_examples(store, [make_example("helo"), *(make_example(f"row {n}", "[IN:greet ]") for n in range(20))])
    app = serve(store.folder, "data", edit="2")
    editor = Editor(app.page)
    app.page.get_by_text("After saving, go to the next example").click()
    app.idle()
    editor.brackets.fill("[IN:Greet [SL:N 0 ] ]")
    editor.click("Save")
    expect(editor.text).to_have_value("helo")
    assert get_example(store, "2").gold.scenario == "[IN:greet [SL:N ] ]"

    app.see("21–21 of 21").idle()
    editor.write("hello", suggestion=True).click("Save the text only")
    expect(editor.root).to_have_count(0)
    assert (get_example(store, "1").text, get_example(store, "1").frame) == ("hello", None)

    app.idle().follow("scenario", scenario="[IN:greet ]").click("Add an example")
    editor.write("good day").shows("[IN:greet good day ]").press("Enter")
    app.see("Added “good day”", app.notice).follow("scenarios", view="new").choose("Intent", "in:GREET")
    app.see("1 scenario, 0 new")
