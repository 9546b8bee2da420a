"""Entering a finished run into the workspace, whole or not at all."""

from __future__ import annotations

import secrets
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sqlalchemy import insert

from raf_core.pipeline.predictions import Prediction
from raf_workspace.runs.files import flush, seal
from raf_workspace.storage import tables
from raf_workspace.storage.ledger import next_id
from raf_workspace.storage.rows import dump_frame
from raf_workspace.storage.settings import write_setting
from raf_workspace.storage.store import Store
from raf_workspace.storage.temporary_files import mark_run, sweep


def save_run(
    store: Store, folder: Path, record: Mapping[str, Any], predictions: Sequence[Prediction], *, activate: bool
) -> str:
    """Move a scratch ``folder`` of the workspace into ``runs``, and return the new run's id.

    ``record`` has the columns of ``runs`` but for the id, the time and the folder. ``predictions`` are kept with it.
    """
    said = [
        {"text": one.text, "frame": dump_frame(one.frame), "confidence": one.confidence, "familiarity": one.familiarity}
        for one in predictions
    ]
    seal(folder)
    try:
        with store.write() as db:
            id = next_id(db, "runs")
            # The random part keeps folders apart even when a backup of another workspace is restored over this one.
            name = f"{id}-{secrets.token_hex(4)}"
            db.execute(insert(tables.runs), {**record, "id": id, "created": time.time(), "folder": name})
            if said:
                db.execute(insert(tables.recorded_predictions).prefix_with("OR REPLACE").values(run_id=id), said)
            if activate:
                write_setting(db, "active_run", str(id))
            mark_run(store, name)
            store.runs.mkdir(exist_ok=True)
            folder.rename(store.runs / name)
            flush(store.runs)
    finally:
        sweep(store)
    return str(id)
