"""The demo workspace."""

from __future__ import annotations

import json
from dataclasses import replace
from os import PathLike
from pathlib import Path

from platformdirs import user_data_path

from raf_core.data.slots import SlotSpec
from raf_core.formats.reading import read_paths
from raf_workspace.data.transfer import import_reading
from raf_workspace.errors import WorkspaceError
from raf_workspace.jobs.queue import latest_job, retry_job
from raf_workspace.maps.drawing import queue_map
from raf_workspace.runs.records import list_runs
from raf_workspace.runs.training import queue_training
from raf_workspace.storage.history import list_changes
from raf_workspace.storage.store import Store

DEMO_DATA = Path(__file__).parent / "demo_data"
_NAME = "the demo data"


def demo_folder() -> Path:
    """Where the demo lives unless a workspace is named."""
    return user_data_path("raf-workbench", appauthor=False) / "demo"


def seed_demo(folder: str | PathLike[str]) -> Store:
    """Open the demo workspace, filling it if it has never held anything. One that holds other work is refused."""
    store = Store.open(folder, source="command")
    if not store.revision():
        rows = read_paths(sorted(DEMO_DATA.glob("*.jsonl")))
        descriptions, knowledge = (
            json.loads((DEMO_DATA / name).read_text(encoding="utf-8"))
            for name in ("descriptions.json", "knowledge.json")
        )
        contents = replace(
            rows.contents,
            descriptions=descriptions,
            slots={label: SlotSpec.from_dict(spec) for label, spec in knowledge["slots"].items()},
            phrasings=[(intent, template) for intent, template in knowledge["phrasings"]],
        )
        import_reading(store, replace(rows, contents=contents, formats={_NAME: "jsonl"}))
    if list_changes(store, until=1).items[0].summary != f"Import {_NAME}":
        raise WorkspaceError(
            f"The workspace in {store.folder} holds other work, so the demo was not added to it. Open it with "
            "`raf ui`, or give the demo a new folder with --workspace."
        )
    return store


def open_demo(folder: str | PathLike[str]) -> Store:
    """``seed_demo``, and start its first map and training, or try that training again if it failed."""
    store = seed_demo(folder)
    job = latest_job(store, "train")
    if job is None:
        queue_map(store, None)  # The live parser needs no training, so the map comes first.
        queue_training(store)
    elif job.state == "failed" and not list_runs(store):
        retry_job(store, job.id)
    return store
