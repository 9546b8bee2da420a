import pytest

from raf_core.errors import Cancelled, FormatError
from raf_workspace.data.examples import count_examples
from raf_workspace.data.labels import set_label
from raf_workspace.data.transfer_jobs import Exported, find_export, keep_previewed
from raf_workspace.data.uploads import keep_upload, upload_paths
from raf_workspace.jobs.running import run_here

ROWS = b"text,frame\nrain in Oslo,[IN:RAIN [SL:CITY Oslo ] ]\nstop,[IN:A ]\nstop,[IN:B ]\nbad,[IN:\n"


def test_uploads_stay_in_their_folder_under_their_own_names(store):
    upload = keep_upload(store, [("../a.txt", b"1"), ("C:\\b\\A.txt", b"2"), ("..", b"3")])
    paths = upload_paths(store, upload)
    assert {path.name: path.read_bytes() for path in paths} == {"a.txt": b"1", "A.txt": b"2", "upload": b"3"}
    assert all(path.is_relative_to(store.derived / "uploads" / upload) for path in paths)


def test_a_preview_writes_nothing_and_a_cancelled_import_can_be_done_again(store):
    params = {"upload": keep_upload(store, [("rows.csv", ROWS)]), "options": {}}
    run_here(store, "preview", params)
    preview = keep_previewed(store, **params)
    assert (preview.report.added, preview.rejected, preview.texts, preview.splits) == (3, 1, 2, {"train": 3})
    assert preview.rows[0].gold.leaves()[0].text_in(preview.rows[0].text) == "Oslo"
    assert [frame.label for frame in preview.report.conflicts[0].frames] == ["IN:A", "IN:B"]

    def cancel(progress):
        if progress.stage == "Saving":
            raise Cancelled

    with pytest.raises(Cancelled):
        run_here(store, "import", params | {"skip": True}, cancel)
    assert count_examples(store) == 0
    assert run_here(store, "import", params | {"skip": True}).result == {"change": "1"}
    assert count_examples(store) == 3
    with pytest.raises(FormatError, match="Upload them again"):
        upload_paths(store, params["upload"])


def test_an_export_is_offered_only_until_the_workspace_changes(filled):
    options = {"format": "descriptions", "split": None, "domain": None}
    set_label(filled, "SL:CONTACT", description="a person")
    run_here(filled, "export", options)
    export = find_export(filled, options)
    assert isinstance(export, Exported)
    assert export.path.name == "descriptions.csv"
    assert b"a person" in export.path.read_bytes()
    set_label(filled, "SL:CONTACT", description="someone")
    assert find_export(filled, options) is None
