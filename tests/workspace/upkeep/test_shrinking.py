import pytest

from raf_workspace.data.edits import add_example, add_examples, delete_examples
from raf_workspace.data.examples import examples_at
from raf_workspace.errors import NotFound
from raf_workspace.runs.records import get_run
from raf_workspace.status import status
from raf_workspace.storage.history import undo
from tests.workspace.contents import annotated, content


def test_shrinking_keeps_the_history_unless_told_and_always_the_runs_snapshots(raf, trained):
    snapshot = examples_at(trained, get_run(trained).revision)
    add_examples(trained, [annotated(f"[IN:A {'word ' * 300} {index} ]") for index in range(300)])
    undo(trained, str(trained.revision()))
    deleted = delete_examples(trained, ["1", "2"])
    kept = raf("shrink", "--workspace", trained.folder, "--json").json
    assert (kept["after"] < kept["before"] * 0.7, kept["forgotten"]) == (True, 0)
    undo(trained, undo(trained, deleted.id).id)

    before, revision = content(trained), trained.revision()
    forgot = raf("shrink", "--forget-history", "--workspace", trained.folder, "--json").json
    assert (forgot["after"] < kept["after"] - 900_000, forgot["forgotten"]) == (True, revision)
    assert (content(trained), examples_at(trained, get_run(trained).revision)) == (before, snapshot)
    assert (trained.revision() > revision, status(trained).edits_since_run) == (True, 1)
    with pytest.raises(NotFound):
        undo(trained, deleted.id)
    add_example(trained, annotated("[IN:A later ]"))
    undo(trained, str(trained.revision()))
    assert content(trained) == before
