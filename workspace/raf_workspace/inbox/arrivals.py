"""Jobs that bring utterances to the inbox."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from raf_core.formats.reading import read_paths
from raf_core.progress import OnProgress
from raf_workspace.data.uploads import drop_upload, upload_paths
from raf_workspace.inbox.actions import add_utterances, count_lines
from raf_workspace.jobs.queue import FILES, Job, submit
from raf_workspace.storage.store import Store


def queue_utterances(store: Store, upload: str, options: Mapping[str, Any], pasted: str, domain: str) -> Job:
    """Add the texts of an upload, which is read with these keywords of ``read_paths``, and the pasted lines."""
    count_lines(pasted)
    params = {"upload": upload, "options": dict(options), "pasted": pasted, "domain": domain}
    return submit(store, "utterances", params, lane=FILES)


def add_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    params = job.params
    rows = read_paths(upload_paths(store, params["upload"]), **params["options"], on_progress=on_progress)
    counts = count_lines(params["pasted"])
    for example in rows.contents.examples:
        counts[example.text] += example.count
    delivery = add_utterances(store, counts, params["domain"], on_progress=on_progress)
    drop_upload(store, params["upload"])
    return delivery.to_dict()
