"""The Data page's Sync tab."""

import shutil
from dataclasses import replace

from playwright.sync_api import expect

from raf_workspace.data.edits import update_examples
from raf_workspace.data.examples import ExampleFilter, count_examples, list_examples
from raf_workspace.data.labels import set_label


def test_sync_previews_takes_edits_in_shows_conflicts_and_asks_before_a_mass_deletion(serve, filled, tmp_path):
    set_label(filled, "IN:CALL", description="phone someone")
    app = serve(filled.folder, "data", view="sync").see("both ways")
    box, folder = app.main.get_by_role("textbox", name="Folder"), tmp_path / "domain"
    box.fill(str(tmp_path))
    app.click("Sync").see("holds other files")
    box.fill(str(folder))
    app.click("Sync").see("files updated")
    assert not (filled.folder / "synced").exists()

    call, first = folder / "intents" / "call.jsonl", list_examples(filled, ExampleFilter(label="IN:CALL"))[0]
    edited = call.read_text().replace("phone someone", "<u>ring</u> up")
    edited = edited.replace(f'"{first.text}", "frame": "[IN:CALL', f'"{first.text}", "frame": "[IN:RING')
    call.write_text(edited + '{"text": "from the folder"}\n')
    set_label(filled, "IN:CALL", description="dial")
    update_examples(filled, [replace(first, frame=replace(first.frame, label="IN:DIAL"))])
    app.click("Preview").see("What a sync would do").see("from the folder").see("2 conflicts")
    expect(app.main.locator(".raf-intent.marked")).to_have_count(2)
    assert count_examples(filled, ExampleFilter(search="from the folder")) == 0
    app.click("Sync").see("The last sync").see("<u>ring</u> up").see("2 added, 1 changed")
    assert count_examples(filled, ExampleFilter(search="from the folder")) == 1

    before = count_examples(filled, ExampleFilter())
    shutil.rmtree(folder / "intents")
    app.click("Sync").see(f"This would delete {before - 1} examples")
    assert count_examples(filled, ExampleFilter()) == before
    app.click("Delete them and sync").see("Deleted from the workspace").see("See or undo it")
    assert count_examples(filled, ExampleFilter()) == 1
    (folder / "inbox.jsonl").write_text("<<<<<<< HEAD\n")
    app.click("Sync").see("line 1, has a conflict marker")
