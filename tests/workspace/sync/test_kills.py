"""A sync is killed before each of its file operations and commits in turn."""

import os
import shutil
import sys
from contextlib import closing
from itertools import count

import pytest
from sqlalchemy import Engine, event, select

from raf_workspace.data.edits import add_examples, delete_examples
from raf_workspace.data.examples import list_examples
from raf_workspace.data.labels import get_label, rename_label
from raf_workspace.storage.store import Store
from raf_workspace.storage.tables import synced
from raf_workspace.sync.syncing import sync
from tests.workspace.contents import annotated
from tests.workspace.sync.sides import change, files, retype, row, settle

KILLED = 9


def is_killed(home, folder, step):
    """Sync in a process that ends at once, with no cleaning up, before that step. False if there are fewer steps."""
    if child := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code in (0, KILLED)
        return code == KILLED
    steps = count()

    def take_step(*_):
        if next(steps) == step:
            os._exit(KILLED)

    def watch(name, arguments):
        is_write = name == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        is_change = is_write or name in ("os.rename", "os.remove", "os.mkdir", "shutil.rmtree")
        if is_change and str(arguments[0]).startswith(str(folder)):
            take_step()

    try:
        store = Store.open(home)
        sys.addaudithook(watch)
        event.listen(Engine, "commit", take_step)
        sync(store, folder)
        os._exit(0)
    finally:
        os._exit(1)


def each_kill(pair, folder, tmp_path):
    """Both workspaces, in each distinct state that a kill of the first one's sync leaves them and the folder in."""
    for store in pair:
        store.close()
    kept = {path: shutil.copytree(path, tmp_path / "kept" / path.name) for path in (folder, *(s.folder for s in pair))}
    states = []
    for step in count():
        for path, copy in kept.items():
            shutil.rmtree(path)
            shutil.copytree(copy, path)
        if not is_killed(pair[0].folder, folder, step):
            assert len(states) > 8
            return
        with closing(pair[0]), closing(pair[1]):
            Store.open(pair[0].folder).close()  # Opening sweeps.
            assert not list(folder.glob(".*"))
            with pair[0].read() as db:
                state = files(folder), db.scalars(select(synced.c.name)).all()
            if state not in states:
                states.append(state)
                yield pair


@pytest.mark.skipif(not hasattr(os, "fork"), reason="It needs fork.")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("first", [0, 1], ids=["same workspace next", "other workspace next"])
def test_a_sync_that_is_killed_at_any_step_loses_and_doubles_nothing(pair, folder, tmp_path, first):
    mine, _ = pair
    rename_label(mine, "IN:go", "IN:travel")
    rename_label(mine, "SL:city", "SL:town")
    change(mine, "Oslo", frame=annotated("[IN:stop to Oslo now ]").frame)
    change(mine, "never", frame=annotated("[IN:travel never mind ]").frame)
    delete_examples(mine, [row(mine, "Bern")])
    add_examples(mine, [annotated("[IN:stop enough ]"), annotated("[IN:stop whoa ]")])
    retype(folder, '"to Rome now"', '"off to Rome"')
    (folder / "inbox.jsonl").write_text('{"text": "halt", "frame": "[IN:stop ]"}')
    for sides in each_kill(pair, folder, tmp_path):
        change(mine, "Lima", count=2)
        delete_examples(mine, [row(mine, "whoa")])
        assert settle(sides[first], sides[1 - first], folder) == []
        assert sorted((one.text, one.frame.scenario, one.count) for one in list_examples(mine)) == [
            ("enough", "[IN:stop ]", 1),
            ("halt", "[IN:stop ]", 1),
            ("never mind", "[IN:travel ]", 1),
            ("off to Rome", "[IN:travel [SL:town ] ]", 1),
            ("to Lima now", "[IN:travel [SL:town ] ]", 2),
            ("to Oslo now", "[IN:stop ]", 1),
        ]
        assert get_label(mine, "SL:town").description == "a town"
