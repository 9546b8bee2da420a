"""The Data page's Sync tab."""

from raf_workspace.data.examples import ExampleFilter, count_examples
from raf_workspace.data.labels import set_label


def test_sync_writes_the_folder_takes_its_edits_in_and_shows_conflicts(serve, filled):
    set_label(filled, "IN:CALL", description="phone someone")
    app = serve(filled.folder, "data", view="sync").see("both ways").click("Sync").see("files updated")
    call = filled.folder / "synced" / "intents" / "call.jsonl"
    call.write_text(call.read_text().replace("phone someone", "<u>ring</u> up") + '{"text": "from the folder"}\n')
    set_label(filled, "IN:CALL", description="dial")
    app.click("Sync").see("1 conflict").see("<u>ring</u> up").see("dial").see("1 added, 1 changed")
    assert count_examples(filled, ExampleFilter(search="from the folder")) == 1
    call.write_text("<<<<<<< HEAD\n")
    app.click("Sync").see("line 1, has a conflict marker")
