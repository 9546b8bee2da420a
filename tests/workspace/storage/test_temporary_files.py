"""What a killed process leaves is removed, and nothing else."""

import os
import shutil

from raf_workspace.runs.records import get_run
from raf_workspace.storage import locks
from raf_workspace.storage.temporary_files import mark_run, scratch, sweep


def test_only_what_has_no_living_maker_is_swept(trained, tmp_path):
    tmp, out, run = trained.folder / "tmp", tmp_path / "out", get_run(trained).folder
    with scratch(trained, "package", beside=out), scratch(trained, "restore"):
        notes, outside = shutil.copytree(tmp, tmp_path / "notes"), shutil.copytree(out, tmp_path / "outside")
    assert list(tmp.iterdir()) == list(out.iterdir()) == []
    # Copies have no lock, just as after a kill.
    shutil.copytree(notes, tmp, dirs_exist_ok=True)
    shutil.copytree(outside, out, dirs_exist_ok=True)
    for folder in (tmp / "job-8", tmp / "job-9", out / "mine", trained.derived):
        folder.mkdir(parents=True, exist_ok=True)
    (tmp / ".raf-package-odd.path").write_text(str(out / "mine"))
    for name in ("7-aa", "8-bb"):
        shutil.copytree(run, trained.runs / name)
    mark_run(trained, "7-aa"), mark_run(trained, run.name)
    for name in (".old.part", ".new.part"):
        (trained.derived / name).touch()
    os.utime(trained.derived / ".old.part", (0, 0))

    running = locks.take(trained, "job-9")
    with scratch(trained, "backup", beside=out) as living:
        sweep(trained)
        assert set(out.iterdir()) == {out / "mine", living.parent}
        assert {path.name for path in tmp.iterdir()} == {"job-9", f"{living.parent.name}.path"}
    running.release()
    assert {path.name for path in trained.runs.iterdir()} == {run.name, "8-bb"}
    assert [path.name for path in trained.derived.glob("*.part")] == [".new.part"]


def test_temporary_files_that_no_workspace_knows_of_go_with_the_next_work_there(store, tmp_path):
    (tmp_path / "out" / ".raf-package-old" / "model").mkdir(parents=True)
    with scratch(store, "package", beside=tmp_path / "out"):
        pass
    assert list((tmp_path / "out").iterdir()) == []
